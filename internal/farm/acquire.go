package farm

import (
	"cmp"
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Use is what a caller wants a device for.
type Use int

const (
	// Look changes nothing: the screen, the log, the list of apps.
	Look Use = iota
	// Act runs commands that the farm words: input, apps, settings, flows.
	Act
	// Shell hands the caller adbd's own rights: commands, files, sockets.
	Shell
	// Root is Shell as the superuser.
	Root
)

func (u Use) needs() (api.Scope, string) {
	switch u {
	case Look:
		return api.ScopeRead, "look at an Android"
	case Act, Shell:
		return api.ScopeOperate, "act on an Android"
	default:
		return api.ScopeAdmin, "use root"
	}
}

// Permit refuses a caller whose scope does not allow the use on any Android. It
// lets a request be refused whole before Acquire would refuse each part.
func (u Use) Permit(caller *auth.Caller) error { return caller.Require(u.needs()) }

// Acquire is the one check between a caller and a device. Whatever the door,
// nothing reaches a device but through a Handle. Release it when done.
func (f *Farm) Acquire(ctx context.Context, caller *auth.Caller, id int, use Use) (*Handle, error) {
	need, what := use.needs()
	a, err := f.find(caller, need, what, id)
	if err != nil {
		return nil, err
	}
	if use == Look && caller.Has(api.ScopeAdmin) {
		return a.acquire(ctx, caller, use, forever)
	}
	t := a.present()
	if err := t.refuse(caller, id); err != nil {
		return nil, err
	}
	return a.acquire(ctx, caller, use, t)
}

// AcquireShared is Acquire for a server that the daemon runs for all who hold a handle
// of their own. It is revoked when the Android changes hands, with what it remembers.
func (f *Farm) AcquireShared(ctx context.Context, id int) (*Handle, error) {
	a, err := f.find(auth.Daemon(), api.ScopeRead, "", id)
	if err != nil {
		return nil, err
	}
	return a.acquire(ctx, auth.Daemon(), Act, a.present())
}

func (a *android) acquire(ctx context.Context, caller *auth.Caller, use Use, t *tenure) (*Handle, error) {
	a.mu.Lock()
	s := a.session
	a.mu.Unlock()
	if s == nil {
		return nil, notRunning(a.id)
	}
	life, revoke := caller.Bind(ctx)
	untie := context.AfterFunc(s.life, func() { revoke(context.Cause(s.life)) })
	vacate := context.AfterFunc(t.life, func() { revoke(cmp.Or(caller.Err(), context.Cause(t.life))) })
	h := &Handle{android: a, session: s, caller: caller, use: use, life: life, tenure: t, release: func() { untie(); vacate(); revoke(nil) }}
	if _, err := h.link(life); err != nil {
		h.Release()
		return nil, err
	}
	return h, nil
}

// AcquireChosen is Acquire for one of the Androids that a selector picked earlier.
func (f *Farm) AcquireChosen(ctx context.Context, caller *auth.Caller, chosen Chosen, id int, use Use) (*Handle, error) {
	h, err := f.Acquire(ctx, caller, id, use)
	if err == nil && !chosen.has(h.android) {
		h.Release()
		return nil, deleted(id)
	}
	return h, err
}

// AwaitChosen returns once a chosen Android is connected and booted, be it stopped now.
func (f *Farm) AwaitChosen(ctx context.Context, chosen Chosen, id int) error {
	a := f.byID(id)
	if !chosen.has(a) {
		return deleted(id)
	}
	return a.await(ctx, func() bool {
		s := a.session
		return s != nil && s.life.Err() == nil && s.link != nil && s.link.conn.Err() == nil
	})
}

// ScreenError turns device_unavailable into the code that a viewer shows: screen_booting or screen_offline.
func (f *Farm) ScreenError(id int, err error) error {
	if api.CodeOf(err) != api.CodeDeviceUnavailable {
		return err
	}
	code := api.CodeScreenOffline
	if android, _ := f.Get(auth.Daemon(), id); android.State == api.StateStarting || android.State == api.StateRunning {
		code = api.CodeScreenBooting
	}
	return api.Errorf(code, "%w", err)
}

// With calls do with a Handle and its context. If the handle was revoked under
// do, the error says that instead of what broke as a result.
func (f *Farm) With(ctx context.Context, caller *auth.Caller, id int, use Use, do func(context.Context, *Handle) error) error {
	h, err := f.Acquire(ctx, caller, id, use)
	if err != nil {
		return err
	}
	defer h.Release()
	if err = do(h.life, h); err != nil && h.Err() != nil {
		return h.Err()
	}
	return err
}

// Work returns a task's work that calls do with a Handle on each chosen Android.
func (f *Farm) Work(caller *auth.Caller, chosen Chosen, use Use, do func(context.Context, *Handle, *task.Job) (string, error)) task.Work {
	return func(ctx context.Context, job *task.Job) (detail string, err error) {
		err = f.With(ctx, caller, job.Android, use, func(ctx context.Context, h *Handle) (err error) {
			if !chosen.has(h.android) {
				return deleted(job.Android)
			}
			detail, err = do(ctx, h, job)
			return err
		})
		return detail, err
	}
}
