package lease

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

// elementPatience is how long an action waits for its element. The holder has just seen the screen.
const elementPatience = 3 * time.Second

// quote makes another's words safe to put among ours.
func (s *Service) quote(text string) string {
	return strconv.Quote(excerpt.Cut(auth.Redact(s.opts.Masker().Text(text)), 300))
}

// Observe reads a leased Android's screen: its elements and, if asked, its picture.
func (s *Service) Observe(ctx context.Context, caller *auth.Caller, id string, req api.ObserveRequest) (api.Observation, error) {
	return s.step(ctx, caller, id, req, nil)
}

// Act makes one input, and returns the screen that it leaves.
func (s *Service) Act(ctx context.Context, caller *auth.Caller, id string, req api.ActRequest) (api.Observation, error) {
	return s.step(ctx, caller, id, req.ObserveRequest, &req.Move)
}

func (s *Service) step(ctx context.Context, caller *auth.Caller, id string, req api.ObserveRequest, input *api.Move) (seen api.Observation, err error) {
	l, holdings, err := s.working(caller, id, req.Android)
	switch {
	case err != nil:
		return seen, err
	case len(holdings) > 1:
		return seen, invalid("android: the lease %s has %d, so say which", l.ID, len(holdings))
	case req.Screenshot && l.Package != "":
		return seen, api.Errorf(api.CodeForbidden, "a handle gets no picture, since one would show notifications and other apps")
	}
	h, step := holdings[0], api.Step{Road: ownRoad, What: "observe", Androids: []int{holdings[0].ID}}
	defer s.attend(l)()
	var m *move
	if input != nil {
		step.What = "act"
		m, err = newMove(*input, l.Package, func(tree *uitree.Tree) error { return s.screenForHumans(l, tree) })
	}
	if err == nil {
		err = s.opts.Farm.With(ctx, l.hands, h.ID, farm.Act, func(ctx context.Context, handle *farm.Handle) (err error) {
			h.turn.Lock()
			defer h.turn.Unlock()
			seen, err = s.see(ctx, l, handle, m, req.Screenshot)
			return err
		})
	}
	if m != nil {
		step.Input = m.shown()
	}
	if err != nil {
		err = s.explain(l, err)
		step.Error = failure.Describe(err).Message
		s.note(l, step, nil)
		return api.Observation{}, err
	}
	seen.Step = s.note(l, step, &seen)
	return seen, nil
}

// explain gives the lease's own state as the cause, where that is what cut the work off.
func (s *Service) explain(l *lease, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.State == api.LeaseAttention {
		return l.waitsForOwner()
	}
	e := failure.Describe(err)
	return api.Errorf(e.Code, "%s", s.opts.Masker().Text(e.Message))
}

// see makes a move, if there is one, and then reads the screen.
func (s *Service) see(ctx context.Context, l *lease, h *farm.Handle, m *move, picture bool) (seen api.Observation, err error) {
	seen.Android = h.Instance().ID
	control.Rouse(ctx, h)
	var tree *uitree.Tree
	if m != nil {
		if tree, err = s.play(ctx, h, m); err != nil {
			return seen, err
		}
	}
	if tree == nil {
		if tree, err = h.Device().Dump(ctx); err != nil && m != nil {
			return seen, fmt.Errorf("the action was made, but %w", err)
		} else if err != nil {
			return seen, err
		}
	}
	if err := s.screenForHumans(l, tree); err != nil {
		return seen, err
	}
	if seen.Screen, err = s.list(tree); err != nil {
		return seen, err
	}
	if l.Package != "" {
		seen.Screen, seen.Outside = within(seen.Screen, l.Package)
	}
	if picture {
		seen.PNG, err = h.Device().Screenshot(ctx)
	}
	return seen, err
}

// list returns a screen's elements, with the farm's secrets masked.
func (s *Service) list(tree *uitree.Tree) (api.Screen, error) {
	view, _ := element.NewView("", false, false) // there is nothing to parse
	screen, err := view.Of(tree)
	return mask.Value(s.opts.Masker(), screen), err
}

func (s *Service) play(ctx context.Context, h *farm.Handle, m *move) (*uitree.Tree, error) {
	if in := h.Instance(); in.Busy != "" {
		return nil, api.Errorf(api.CodeBusy, "task %s is using Android %d; wait for it", in.Busy, in.ID)
	}
	options, err := s.runs.EngineOptions(h)
	if err != nil {
		return nil, err
	}
	options.StepTimeout = min(options.StepTimeout, elementPatience)
	if m.only != "" {
		options.Profiles = restraints(options.Profiles, m.only)
	}
	_, err = engine.Play(ctx, h.Device(), m, options)
	return m.after, cmp.Or(m.refused, err)
}

// restraints returns one app's profile without its pop-ups, since closing one may be a tap in another app.
func restraints(all flow.Profiles, pkg string) flow.Profiles {
	if all[pkg] == nil {
		return nil
	}
	own := *all[pkg]
	own.Overlays = nil
	return flow.Profiles{pkg: &own}
}

// screenForHumans calls the owner if a session's app shows what only a person should answer.
func (s *Service) screenForHumans(l *lease, tree *uitree.Tree) error {
	if l.Package == "" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	what, label := humanCheck(tree, l.Package, l.excused)
	if what == "" {
		return nil
	}
	l.suspect = label
	s.summon(l, what)
	return l.waitsForOwner()
}

// within returns what a handle may see of a screen: one app, without what its fields hold.
func within(screen api.Screen, pkg string) (_ api.Screen, outside bool) {
	// Field by field, so that whatever else a screen has, or gains, is withheld.
	shown := api.Screen{Width: screen.Width, Height: screen.Height, Rotation: screen.Rotation, Elements: []api.Element{}}
	if screen.Package != pkg {
		return shown, true
	}
	shown.Package = pkg
	for _, e := range screen.Elements {
		if e.Editable {
			e.Text = ""
		}
		if e.Package == pkg {
			shown.Elements = append(shown.Elements, e)
		}
	}
	return shown, false
}
