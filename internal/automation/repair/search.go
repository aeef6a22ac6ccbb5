package repair

import (
	"context"
	"errors"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/engine"
)

// search looks for the first step at which the flow can go on.
type search struct {
	*Job
	// refused holds where the flow could go on, and then failed.
	refused map[arrival]bool
	// arrivals are those of the latest screen that had any, the earliest step first.
	arrivals []arrival
	// held is the first way on that would skip a value. A form's Save is there before
	// its renamed field is filled, so the Pilot gets its chance to fill it.
	held *shortcut
}

// arrival is a step that can be taken on a screen.
type arrival struct {
	step   int
	screen string
}

type shortcut struct {
	actions []api.RecordedStep
	// first and last are the steps that could be taken after them.
	first, last int
	tried       bool
}

// leg lets the Pilot set out once. It returns nil and no error if it may do better next time.
func (s *search) leg(ctx context.Context) (*Proposal, error) {
	s.say("letting the Pilot go on from %s", named(s.Flow.Steps, s.broken))
	actions, err := s.android.Pilot(ctx, Leg{Begin: s.begin, Arrived: s.arrived})
	if err != nil && !errors.As(err, new(StrandedError)) {
		return nil, err
	}
	// A screen that comes only once, such as an app's news, has gone by the time of a replay.
	if c, ok := dismissal(s.broken, actions); ok && s.arrivals[0].step == s.broken && (err != nil || s.Clears) {
		if p, err := s.prove(ctx, c); p != nil || err != nil {
			return p, err
		}
	}
	// If the Pilot found no use for the value either, its field has gone.
	if h := s.held; h != nil && !h.tried && (err != nil || s.loses(s.arrivals[0].step, actions)) {
		h.tried = true
		if p, err := s.try(ctx, h.first, h.actions); p != nil || err != nil {
			return p, err
		}
	}
	if err != nil {
		return nil, err
	}
	for _, a := range s.arrivals {
		if p, err := s.try(ctx, a.step, actions); p != nil || err != nil {
			return p, err
		}
		s.refused[a] = true
	}
	return nil, nil
}

func (s *search) try(ctx context.Context, resume int, actions []api.RecordedStep) (*Proposal, error) {
	for _, c := range changes(s.Flow.Steps, s.broken, resume, actions) {
		// Going back must not cost a value that the plain change keeps.
		if len(c.lost(s.Flow.Steps)) > 0 && !s.loses(resume, actions) {
			continue
		}
		if p, err := s.prove(ctx, c); p != nil || err != nil {
			return p, err
		}
	}
	return nil, nil
}

func (s *search) loses(resume int, actions []api.RecordedStep) bool {
	return len(newChange(s.Flow.Steps, s.broken, resume, actions).lost(s.Flow.Steps)) > 0
}

func (s *search) begin(ctx context.Context) error {
	report, err := s.playGuarded(ctx, s.Flow, s.broken)
	if appsFault(ctx, report) {
		return api.Errorf(api.CodeCommandFailed, "line %d (%s), which passed before, now fails: %s. If what the last play left in the app is in the way, add --clear-data",
			report.Failure.Line, report.Failure.Summary, report.Failure.Message)
	}
	return err
}

func (s *search) arrived(ctx context.Context, actions []api.RecordedStep, screen string) (bool, error) {
	probe := &engine.Probe{Flow: s.Flow, From: s.broken, To: s.limit}
	if _, err := s.android.Play(ctx, s.Flow, probe); err != nil {
		return false, err
	}
	var arrivals []arrival
	var skipping []int
	for _, step := range probe.Ready {
		switch a := (arrival{step, screen}); {
		case s.refused[a], step == s.broken && len(actions) == 0:
		case s.loses(step, actions) && (s.held == nil || step <= s.held.last):
			skipping = append(skipping, step)
		default:
			arrivals = append(arrivals, a)
		}
	}
	if len(skipping) > 0 && s.held == nil {
		s.held = &shortcut{actions: slices.Clone(actions), first: skipping[0], last: slices.Max(skipping)}
	}
	if len(arrivals) > 0 {
		s.arrivals = arrivals
	}
	return len(arrivals) > 0, nil
}
