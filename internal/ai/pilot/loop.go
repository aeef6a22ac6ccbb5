package pilot

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
)

const (
	// maxBad is how many bad answers or refused actions in a row need a person.
	maxBad = 3
	// maxClaims is how many unconfirmed claims to be done set a run aside.
	maxClaims = 2
)

// These end a turn, and are no failures.
var (
	errReached  = errors.New("the check holds")
	errTakeover = errors.New("a person takes over")
)

// stuck is why a run needs a person.
type stuck struct{ error }

func (s stuck) Unwrap() error { return s.error }

// loop takes turns until the check holds, or else says why the run ends.
func (r *run) loop(ctx context.Context) error {
	for {
		err := cmp.Or(context.Cause(ctx), r.handle.Err())
		if err == nil {
			err = r.turn(ctx)
		}
		if _, needs := errors.AsType[stuck](err); (needs || errors.Is(err, errTakeover)) && r.seat != nil {
			err = r.attend(ctx, err)
		}
		if errors.Is(err, errReached) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// turn reads the screen, and does what the Steerer makes of it.
func (r *run) turn(ctx context.Context) error {
	if err := r.survey(ctx); err != nil {
		return err
	}
	spent := limitf("the goal was not reached in %d steps, which is the limit; --max-steps raises it", r.limits.MaxSteps)
	switch {
	case r.own >= r.limits.MaxSteps && r.goal != nil: // without one, the model may yet say that it is done
		return spent
	case r.idle >= r.limits.MaxNoProgress:
		return limitf("%d actions in a row made no progress, which is ai.pilot.max_no_progress", r.idle)
	case r.bad >= maxBad:
		return stuck{api.Errorf(api.CodeRefused, "%d answers in a row were invalid or refused; the last: %s", r.bad, r.Actions[len(r.Actions)-1].Detail)}
	}
	a, err := r.choose(ctx)
	switch {
	case errors.Is(err, steer.ErrBadAnswer):
		r.bad++
		r.list(api.PilotAction{Words: "no valid answer", By: api.ByModel, Outcome: api.PilotInvalid, Detail: err.Error()})
		return nil
	case err != nil:
		return err
	case a.Kind == steer.Done:
		return r.claim(ctx, a)
	case a.Kind == steer.GiveUp:
		r.list(listing(a, api.PilotAccepted, ""))
		who := map[bool]string{false: "the model", true: "the Pilot"}[a.Own]
		return api.Errorf(api.CodeCommandFailed, "%s gave up: %s", who, cmp.Or(r.discreet(a.Reason), "it gave no reason"))
	case r.own >= r.limits.MaxSteps:
		return spent
	}
	return r.act(ctx, a)
}

// survey reads the screen. It returns errReached if the check holds there.
func (r *run) survey(ctx context.Context) error {
	if err := r.look(ctx); err != nil {
		return err
	}
	if err := r.outside(r.now); err != nil {
		return err
	}
	return r.judge(ctx)
}

func (r *run) judge(ctx context.Context) error {
	already := api.Errorf(api.CodeRefused, "%w", ErrHoldsAlready)
	if r.goal == nil {
		// Another run may have bound this one to its evidence.
		if r.goal = r.check.Load(); r.goal == nil {
			return nil
		} else if r.goal.evidence && r.goal.isOn(r.start) {
			return already
		}
	}
	switch holds, err := r.goal.holds(ctx, r.handle, r.now); {
	case !holds || err != nil:
		return err
	case !r.acted() && r.lent && r.start != r.now:
		return api.Errorf(api.CodeRefused, "the check came to hold with no recorded step; after a takeover, drive with `sf auto record` or on the session's page")
	case !r.acted():
		return already
	}
	return errReached
}

// acted reports whether the run has done more than wait for its app to open.
func (r *run) acted() bool {
	return slices.ContainsFunc(r.steps, func(s *step) bool { return s.action.Kind != steer.Wait || r.mission.Begin != nil })
}

// claim holds a model's word that it is done against a fresh reading.
func (r *run) claim(ctx context.Context, a steer.Action) (err error) {
	if r.goal == nil {
		if err := r.bind(ctx); err != nil {
			return err
		}
	}
	why := "the goal is not reached yet"
	if err = r.survey(ctx); err == nil && r.goal == nil && r.acted() {
		if r.goal, why = evidenceIn(a.Row, r.start, r.now); r.goal != nil {
			r.list(listing(a, api.PilotAccepted, ""))
			return errReached
		}
	}
	r.unbind()
	if errors.Is(err, errReached) {
		r.list(listing(a, api.PilotAccepted, ""))
	}
	if err != nil {
		return err
	}
	r.steerer.Refused(a, why)
	r.list(listing(a, api.PilotRefused, why))
	if r.claims++; r.claims >= maxClaims {
		return unverified{api.Errorf(api.CodeCommandFailed, "the model said %d times that it was done, and the screen did not confirm it: %s", r.claims, why)}
	}
	return nil
}

// bind waits for the run that is proving its evidence, since that will bind this one if it passes.
func (r *run) bind(ctx context.Context) error {
	defer r.clock.Pause()()
	select {
	case r.binding <- struct{}{}:
		r.proving = true
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *run) unbind() {
	if r.proving {
		r.proving = false
		<-r.binding
	}
}
