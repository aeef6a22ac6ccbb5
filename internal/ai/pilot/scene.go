package pilot

import (
	"context"
	"errors"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
)

// scene is a screen as it is, and as a model may see it.
type scene struct {
	steer.Sight
	tree  *uitree.Tree
	front device.Activity
}

var errChanged = errors.New("the screen changed before that could be done")

// stillInFront refuses a screen on which another app or a dialog has come or gone
// while the model thought. A key or a swipe would go to whatever is there.
func (s *scene) stillInFront(now *uitree.Tree) error {
	if now.Package() != s.tree.Package() || atlas.Floats(now) != atlas.Floats(s.tree) {
		return errChanged
	}
	return nil
}

func (r *run) policy() view.Policy {
	return view.Policy{Words: r.service.opts.Config().Automation.ForbiddenFieldWords, Mask: r.secrets().Text}
}

// read returns the screen at rest. One that cannot be read needs a person.
func (r *run) read(ctx context.Context) (*scene, error) {
	tree, front, err := r.take.Look(ctx)
	if err != nil {
		if ctx.Err() == nil && !lostDevice(err) {
			err = stuck{api.Errorf(api.CodeScreenError, "the screen cannot be read: %w", err)}
		}
		return nil, err
	}
	policy := r.policy()
	s := &scene{steer.Look(policy.List(tree), front.Name), tree, front}
	if r.model.vision {
		s.Picture = func(ctx context.Context) (view.Picture, error) {
			return policy.Picture(ctx, r.handle.Device(), r.service.opts.Config().AI.MaxScreenshotPX)
		}
	}
	return s, nil
}

// lostDevice reports whether the Android is the cause of an error, at any depth.
func lostDevice(err error) bool {
	switch e := err.(type) { //nolint:errorlint // the first code in the chain may be another
	case *api.Error:
		return e.Code == api.CodeDeviceUnavailable || lostDevice(e.Unwrap())
	case interface{ Unwrap() error }:
		return lostDevice(e.Unwrap())
	case interface{ Unwrap() []error }:
		return slices.ContainsFunc(e.Unwrap(), lostDevice)
	}
	return false
}

// look reads the screen, and makes it what the last step led to.
func (r *run) look(ctx context.Context) (err error) {
	if r.now, err = r.read(ctx); err != nil {
		return err
	}
	if len(r.steps) == 0 && r.start == nil {
		r.start = r.now
	}
	if n := len(r.steps); n > 0 && r.steps[n-1].after == nil {
		r.arrive(r.steps[n-1])
	}
	return nil
}

// outside returns an error unless a scene is of an app that the run may be in.
func (r *run) outside(s *scene) error {
	pkg := s.tree.Package()
	if pkg == r.mission.Request.Package || slices.Contains(r.others, pkg) {
		return nil
	} else if crash := engine.Crash(s.tree); crash != "" {
		return api.Errorf(api.CodeCommandFailed, "%s; `sf logs %d --logcat` shows why", crash, r.handle.Instance().ID)
	}
	return api.Errorf(api.CodeRefused, "the run left its app for %.100s; if that is on its way, add it to the allowed packages", pkg)
}
