// Package control acts on Androids for a caller: commands, input, apps, files,
// settings and the screen. Each action is defined here once, for every door.
package control

import (
	"context"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Service is the actions.
type Service struct {
	Farm   *farm.Farm
	Tasks  *task.Manager
	Events *event.Hub
	Config func() *config.Config
	// SpoolDir holds an upload while several Androids read it.
	SpoolDir string

	mu   sync.Mutex
	open map[held]int
}

// action is a task whose jobs each hold their Android for one use.
type action struct {
	task.Spec
	use farm.Use
	do  func(context.Context, *farm.Handle, *task.Job) (detail string, err error)
}

// start runs an action on the Androids that a selector picks.
func (s *Service) start(ctx context.Context, caller *auth.Caller, selector string, a action) (api.Task, error) {
	chosen, err := s.Farm.Select(caller, selector)
	if err != nil {
		return api.Task{}, err
	}
	return s.startOn(ctx, caller, chosen, a)
}

func (s *Service) startOn(ctx context.Context, caller *auth.Caller, chosen farm.Chosen, a action) (api.Task, error) {
	a.Targets = chosen.IDs()
	return s.Tasks.Start(ctx, caller, a.Spec, s.Farm.Work(caller, chosen, a.use, a.do))
}

// simple starts an action that is one call to the device.
func (s *Service) simple(ctx context.Context, caller *auth.Caller, selector, kind, title, detail string, do func(context.Context, *device.Device) error) (api.Task, error) {
	return s.start(ctx, caller, selector, action{
		Spec: task.Spec{Kind: kind, Title: title},
		use:  farm.Act,
		do: func(ctx context.Context, h *farm.Handle, _ *task.Job) (string, error) {
			return detail, do(ctx, h.Device())
		},
	})
}

// ask reads something from one Android while the caller waits.
func ask[T any](ctx context.Context, s *Service, caller *auth.Caller, id int, use farm.Use, read func(context.Context, *farm.Handle) (T, error)) (answer T, err error) {
	err = s.Farm.With(ctx, caller, id, use, func(ctx context.Context, h *farm.Handle) (err error) {
		answer, err = read(ctx, h)
		return err
	})
	return answer, err
}

// Rouse turns on a screen that went off by itself. A lock that takes a secret
// is left for the caller's own input, so a failure here is not the caller's.
func Rouse(ctx context.Context, h *farm.Handle) {
	if h.Sleeps() && h.Probe().Android {
		_ = h.Device().Wake(ctx)
	}
}
