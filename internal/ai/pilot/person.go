package pilot

import (
	"cmp"
	"context"
	"errors"
	"image"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/automation/train"
)

// takeOver is a person's order, like those that resolve a run.
const takeOver api.Resolution = "take over"

// errAborted is in the error of a run that ends its Android's later runs too.
var errAborted = errors.New("aborted")

// choose is next, which a person may cut short by taking over.
func (r *run) choose(ctx context.Context) (steer.Action, error) {
	if r.seat == nil {
		return r.next(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	wanted := make(chan *order, 1)
	go func() {
		wanted <- r.seat.awaitTakeover(ctx)
		cancel()
	}()
	a, err := r.next(ctx)
	cancel()
	if o := <-wanted; o != nil {
		r.seat.accept(*o)
		return a, errTakeover
	}
	return a, err
}

// attend leaves the run to a person. Its clock stands still meanwhile, and another Android may work.
func (r *run) attend(ctx context.Context, why error) error {
	defer r.clock.Pause()()
	r.seat.leaveSlot()
	action, err := takeOver, error(nil)
	if !errors.Is(why, errTakeover) {
		action, err = r.await(ctx, why)
	}
	if action == takeOver {
		action, err = r.lend(ctx)
		why = errors.New("it had been taken over")
	}
	switch r.bad, r.idle = 0, 0; {
	case err != nil:
		return err
	case action == api.Skip:
		return api.Errorf(cmp.Or(api.CodeOf(why), api.CodeCommandFailed), "skipped by a person: %v", why)
	case action == api.Abort:
		return api.Errorf(cmp.Or(api.CodeOf(why), api.CodeCommandFailed), "%w by a person: %v", errAborted, why)
	}
	if err := r.seat.takeSlot(ctx, func() { r.enter(api.PilotQueued, "") }); err != nil {
		return err
	}
	r.enter(api.PilotRunning, "")
	return nil
}

// patience shows that the run waits for a person, and returns when it stops.
func (r *run) patience(state api.PilotState, reason string) (time.Duration, <-chan time.Time) {
	patience := r.service.opts.Config().Automation.AttentionTimeout.Duration()
	r.seat.waitUntil(time.Now().UTC().Add(patience))
	r.enter(state, reason)
	return patience, time.After(patience)
}

func (r *run) await(ctx context.Context, why error) (api.Resolution, error) {
	patience, over := r.patience(api.PilotNeedsAttention, why.Error())
	select {
	case o := <-r.seat.orders:
		r.seat.accept(o)
		return o.action, nil
	case <-over:
		return "", limitf("%w, as nobody answered in %v, which is automation.attention_timeout: %v", errAborted, patience, why)
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// lend records what a person does, until the run is handed back or its check holds.
func (r *run) lend(ctx context.Context) (api.Resolution, error) {
	loan := r.take.Lend(r.seat.session.ID)
	defer loan.End()
	r.lent = true
	for {
		var end error
		patience, over := r.patience(api.PilotTakenOver, "")
		select {
		case o := <-r.seat.orders:
			if r.seat.accept(o); o.action != takeOver {
				return o.action, nil
			}
		case o := <-loan.Orders():
			loan.Serve(ctx, o, func(made api.RecordedStep) { end = r.follow(ctx, made) })
		case <-over:
			end = limitf("%w, as it was taken over and then left alone for %v, which is automation.attention_timeout", errAborted, patience)
		case <-ctx.Done():
			end = context.Cause(ctx)
		}
		if end != nil {
			return "", end
		}
	}
}

// follow notes a person's step. A person may cross other apps, and screens that cannot be read.
func (r *run) follow(ctx context.Context, made api.RecordedStep) error {
	r.confide(r.take.Typed(true))
	r.made(actionOf(made, r.now), api.PilotAction{Kind: string(made.Kind), Words: made.Intent, By: api.ByPerson, Outcome: api.PilotUnseen})
	err := r.look(ctx)
	if _, unreadable := errors.AsType[stuck](err); unreadable {
		return nil
	}
	if err == nil && r.outside(r.now) == nil {
		err = r.judge(ctx)
	}
	if errors.Is(err, errReached) {
		r.enter(api.PilotReplaying, "")
	}
	return err
}

// actionOf returns a recorded step as the Steerer knows actions. It has no Kind if its element is not known.
func actionOf(s api.RecordedStep, on *scene) steer.Action {
	a := steer.Action{Kind: steer.Kind(s.Kind)}
	at := image.Pt(s.Device[0], s.Device[1])
	switch s.Kind {
	case api.TaughtTap, api.TaughtLongPress:
		if a.Row = rowAt(on, at, func(r *view.Row) bool { return !r.Node.Scrollable }); a.Row == nil {
			a.Kind = ""
		}
	case api.TaughtType:
		a.Text, a.Value = s.Text, strings.TrimPrefix(s.Dynamic, train.VaultPrefix)
		if a.Row = rowAt(on, at, func(r *view.Row) bool { return r.Node.Editable }); a.Row == nil {
			a.Kind = ""
		}
	case api.TaughtSwipe:
		if a.Direction = string(train.Heading(s.TaughtStep)); s.Scroll != "" {
			a.Kind, a.Direction, a.Row = steer.Scroll, s.Scroll, rowAt(on, at, func(r *view.Row) bool { return r.Node.Scrollable })
		}
	case api.TaughtKey:
		a.Key = strings.ToLower(s.Key)
	case api.TaughtAssert:
		a.Kind = steer.Wait
	}
	return a
}

// rowAt returns the last drawn of the rows at a point that pass a test, or nil.
func rowAt(on *scene, p image.Point, test func(*view.Row) bool) (found *view.Row) {
	if on == nil {
		return nil
	}
	for _, row := range on.Listing.Rows {
		if p.In(row.Node.Bounds) && test(row) {
			found = row
		}
	}
	return found
}
