package pilot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/automation/teach"
)

var errHoldsAtReplay = errors.New("the check still holds when the app is opened again, so a replay proves nothing; use --clear-data if the run changes what the app keeps")

// prove cuts a run whose check holds, and returns the steps that have passed a replay.
func (r *run) prove(ctx context.Context) (kept []int, err error) {
	aside := func(format string, args ...any) ([]int, error) {
		return r.all(), unverified{api.Errorf(api.CodeCommandFailed, format, args...)}
	}
	if r.goal.own == nil {
		if err := r.take.Make(ctx, r.goal.expectation()); err != nil {
			return aside("the check held, but could not be recorded: %w", err)
		}
	}
	if kept = r.all(); !r.mission.Uncut {
		var failure error
		if kept, failure, err = r.shorten(ctx); err != nil {
			return aside("the check held, but %w", err)
		} else if kept == nil {
			return aside("the check held, but no replay passed: %w", failure)
		}
	}
	if r.proving {
		r.check.Store(r.goal)
	}
	r.reached(kept)
	return kept, nil
}

// shorten returns nil and the last failure if no replay passes.
func (r *run) shorten(ctx context.Context) (kept []int, failure, err error) {
	hops := make([]atlas.Hop, len(r.steps))
	for i, s := range r.steps {
		hops[i] = s.hop(i)
	}
	patience := cmp.Or(r.mission.ReplayTimeout, r.service.opts.Config().Automation.StepTimeout.Duration())
	kept, err = atlas.Shorten(hops, func(kept []int) (bool, error) {
		r.Replays++
		r.enter(api.PilotReplaying, "")
		began := time.Now()
		if failure = r.replay(ctx, patience, r.cut(kept)); failure == nil {
			// What follows only tries to do with less, and often fails. No step needs longer than all did.
			patience = min(patience, time.Second+2*time.Since(began))
		}
		if ctx.Err() != nil || lostDevice(failure) || errors.Is(failure, errHoldsAtReplay) {
			return false, failure
		}
		return failure == nil, nil
	})
	return kept, failure, err
}

// cut returns some steps as a recording, which ends with the expectation if that has been recorded.
func (r *run) cut(kept []int) teach.Cut {
	if len(r.take.Steps()) > len(r.steps) {
		kept = append(slices.Clone(kept), len(r.steps))
	}
	return r.take.Cut(kept)
}

// replay plays a cut as a program from a clean start, and fails unless that makes the check hold.
func (r *run) replay(ctx context.Context, patience time.Duration, cut teach.Cut) error {
	holds := func() (bool, error) {
		s, err := r.read(ctx)
		if err != nil || r.outside(s) != nil {
			return false, err
		}
		return r.goal.holds(ctx, r.handle, s)
	}
	if err := r.begin(ctx, true); err != nil {
		return err
	}
	// A first screen that cannot be read shows nothing, and a key or a position may lead on from it.
	if already, err := holds(); already {
		return errHoldsAtReplay
	} else if _, unreadable := errors.AsType[stuck](err); err != nil && !unreadable {
		return err
	}
	if err := r.take.Replay(ctx, patience, cut); err != nil {
		return err
	}
	if held, err := holds(); held || err != nil {
		return err
	}
	return errors.New("its steps were made, and the check did not hold")
}

// reached tells the Steerer which steps were kept, if it knows them all.
func (r *run) reached(kept []int) {
	var calls []int
	told := 0
	for i, s := range r.steps {
		if slices.Contains(kept, i) {
			if calls = append(calls, told); !s.told {
				return
			}
		}
		if s.told {
			told++
		}
	}
	r.steerer.Reached(calls)
}
