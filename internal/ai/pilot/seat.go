package pilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// seat is one Android's part of a session.
type seat struct {
	session *session
	id      int
	orders  chan order
	// stopped ends when the Android alone is cancelled.
	stopped context.Context
	stop    context.CancelFunc

	// The session's lock guards these.
	runs  []api.PilotRun
	until time.Time

	// These are the job's own.
	job     *task.Job
	hasSlot bool
	// through says that it ended without the session being cancelled.
	through bool
	// accepted is the order that is answered once its effect shows.
	accepted *order
}

// order is what a person tells a run.
type order struct {
	action api.Resolution
	reply  chan<- error
}

func (x *session) newSeat(id int) *seat {
	st := &seat{session: x, id: id, orders: make(chan order)}
	st.stopped, st.stop = context.WithCancel(context.Background())
	for i := range x.Runs {
		st.runs = append(st.runs, api.PilotRun{N: i + 1, State: api.PilotQueued})
	}
	return st
}

// work makes the runs that are still to do.
func (st *seat) work(whole context.Context, job *task.Job) (string, error) {
	ctx, cancel := context.WithCancelCause(whole)
	defer cancel(nil)
	defer context.AfterFunc(st.stopped, func() { cancel(task.ErrCancelled) })()
	defer job.Release() // for the training
	defer st.leaveSlot()
	st.job = job
	err := st.fly(ctx)
	if _, due := st.due(); due && task.Interrupted(ctx) {
		return "", task.ErrInterrupted // the next daemon goes on
	}
	st.close(cmp.Or(context.Cause(ctx), err))
	if st.through = whole.Err() == nil || task.Interrupted(whole); !st.through {
		return "", context.Cause(whole)
	}
	return st.result()
}

// due returns the number of the next run.
func (st *seat) due() (n int, ok bool) {
	st.session.mu.Lock()
	defer st.session.mu.Unlock()
	i := slices.IndexFunc(st.runs, func(r api.PilotRun) bool { return !r.State.Ended() })
	return i + 1, i >= 0
}

// fly's error is why the later runs are not made.
func (st *seat) fly(ctx context.Context) error {
	x := st.session
	if _, due := st.due(); !due {
		return nil
	}
	if x.revived {
		limit := x.service.opts.Config().Performance.BootTimeout.Duration()
		patience, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if err := x.service.opts.Farm.AwaitChosen(patience, x.Chosen, st.id); err != nil {
			return api.Errorf(api.CodeDeviceUnavailable, "the daemon restarted, and Android %d did not come back: %v", st.id, err)
		}
	}
	_, err := x.service.opts.Farm.Work(x.caller, x.Chosen, farm.Act, func(ctx context.Context, h *farm.Handle, _ *task.Job) (string, error) {
		for n, due := st.due(); due; n, due = st.due() {
			if err := cmp.Or(st.takeSlot(ctx, func() {}), context.Cause(ctx), h.Err()); err != nil {
				return "", err
			}
			if m := x.flight.mending; m != nil {
				m.fly(ctx, st, h)
				break
			}
			o := x.flight.newRun(h, n, st).fly(ctx)
			if st.keep(o); errors.Is(o.Err, errAborted) {
				return "", api.Errorf(api.CodeCancelled, "run %d was aborted", n)
			}
		}
		return "", nil
	})(ctx, st.job)
	return err
}

// keep stores a run's recording where it belongs, and shows how the run ended.
func (st *seat) keep(o Outcome) {
	x, run := st.session, o.PilotRun
	var err error
	switch run.State {
	case api.PilotDone:
		run.Recording, err = x.service.opts.Teach.Keep(x.Destination, o.cut)
	case api.PilotUnverified:
		run.Recording = fmt.Sprint("u", run.N)
		err = writeJSON(st.asidePath(run.Recording), o.cut)
	}
	if err != nil {
		run.Recording, run.Reason = "", "its recording could not be kept: "+err.Error()
		if !errors.Is(err, teach.ErrFull) { // with so many, one more adds nothing
			run.State, run.VerifiedBy, run.Code = api.PilotFailed, "", cmp.Or(api.CodeOf(err), api.CodeInternal)
		}
	}
	if o.evidence != "" {
		x.change(func() { x.Success = cmp.Or(x.Success, o.evidence); x.save() })
	}
	st.show(run)
}

// close ends the runs that have not ended.
func (st *seat) close(why error) {
	why = cmp.Or[error](why, api.Errorf(api.CodeInternal, "the Pilot failed; the daemon's log says why"))
	st.session.change(func() {
		if st.telling().State.Ended() {
			return
		}
		for i := range st.runs {
			if r := &st.runs[i]; !r.State.Ended() {
				endRun(r, why)
			}
		}
		st.save()
	})
}

func endRun(r *api.PilotRun, why error) {
	r.State, r.Reason, r.Code, r.Finished = api.PilotFailed, why.Error(), cmp.Or(api.CodeOf(why), api.CodeCommandFailed), time.Now().UTC()
	if r.Code == api.CodeCancelled {
		r.State = api.PilotCancelled
	}
}

// result is the task's for this Android. It is a success if any run is verified.
func (st *seat) result() (string, error) {
	st.session.mu.Lock()
	defer st.session.mu.Unlock()
	view, telling := st.view(false), st.telling()
	if view.State == api.PilotDone {
		return view.Message, nil
	}
	return "", api.Errorf(telling.Code, "%s", view.Message)
}

// show makes a run's state known and stores it.
func (st *seat) show(run api.PilotRun) {
	x := st.session
	var message string
	x.change(func() {
		st.runs[run.N-1] = run
		st.save()
		message = st.view(false).Message
	})
	progress := api.Progress{Step: min(run.Steps, x.MaxSteps), Steps: x.MaxSteps, Message: message}
	if run.State == api.PilotNeedsAttention {
		progress.State = api.RunNeedsAttention
	}
	st.job.Report(progress)
	if o := st.accepted; o != nil {
		st.accepted = nil
		o.reply <- nil
	}
}

func (st *seat) accept(o order) { st.accepted = &o }

// awaitTakeover returns the order to take over, or nil once ctx has ended.
func (st *seat) awaitTakeover(ctx context.Context) *order {
	for {
		var o order
		select {
		case o = <-st.orders: // one that waits comes first, however quick the model is
		default:
			select {
			case o = <-st.orders:
			case <-ctx.Done():
				return nil
			}
		}
		if o.action == takeOver {
			return &o
		}
		o.reply <- st.notNow(o.action, api.PilotRunning)
	}
}

func (st *seat) waitUntil(until time.Time) {
	st.session.mu.Lock()
	defer st.session.mu.Unlock()
	st.until = until
}

// takeSlot waits until fewer than ai.pilot.max_parallel work. It calls waiting first, if it has to.
func (st *seat) takeSlot(ctx context.Context, waiting func()) error {
	if st.hasSlot {
		return nil
	}
	select {
	case st.session.slots <- struct{}{}:
	default:
		waiting()
		select {
		case st.session.slots <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	st.hasSlot = true
	return nil
}

func (st *seat) leaveSlot() {
	if st.hasSlot {
		st.hasSlot = false
		<-st.session.slots
	}
}
