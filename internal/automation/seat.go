package automation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/live"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	// awaitPoll is how often an Android that is busy or booting is looked at.
	awaitPoll = 100 * time.Millisecond
	// headStart is how long an Android that does not answer leaves the listing of cases to others.
	headStart = 5 * time.Second
)

// seat is one Android's place in a run. One goroutine uses it at a time.
type seat struct {
	// Handle is the Android, while a plan's list or run is being called.
	*farm.Handle
	// warnings says what the device's last check found, short of a fault.
	warnings []string

	run       *run
	job       *task.Job
	life      context.Context // the job's, which outlasts a Handle's
	installed bool
	restored  bool
	broken    error // what an attempt blamed on the Android
	complaint string

	// recording is nil in a run without video. Once hurried, no case waits for it to begin.
	recording *live.Recording
	hurried   bool
}

// complain fails the run for something that belongs to no case. The report says it once, however many Androids do.
func (st *seat) complain(message string) {
	st.complaint = message
	st.run.ledger.complain(st.life, message)
}

// say shows what the Android is doing outside any case.
func (st *seat) say(message string) { st.job.Say(message) }

// serve runs cases until there are no more for this Android, or says why it cannot.
func (st *seat) serve(ctx context.Context) error {
	q, id := st.run.queue, st.job.Android
	defer q.Leave(id)
	defer st.cut()
	if err := st.await(ctx); err != nil || !q.Needs(id) {
		return err
	}
	if more, err := st.list(ctx); !more {
		return err
	}
	for ctx.Err() == nil {
		batch := q.Next(ctx, id, st.job.Wanted())
		if len(batch) == 0 {
			break
		}
		if err := st.reset(ctx); err != nil {
			return err
		}
		if err := st.use(ctx, func(ctx context.Context) error { return st.try(ctx, batch) }); err != nil {
			return err
		}
		if st.run.sharded() {
			st.job.Report(api.Progress{State: api.RunQueued, Message: "waiting for more"})
		}
	}
	return nil
}

// await waits for an Android that is busy or booting, for as long as the run
// may and still needs it.
func (st *seat) await(ctx context.Context) error {
	r, id := st.run, st.job.Android
	patience := time.Duration(r.WaitFor * float64(time.Second))
	overdue, turn, said := time.After(patience), st.job.Turn(), ""
	for patience > 0 && r.queue.Needs(id) {
		code, obstacle := api.CodeDeviceUnavailable, "booting"
		select {
		case <-st.job.Turn():
			android, _ := r.s.Farm.Get(r.caller, id)
			if android.State != api.StateStarting && android.State != api.StateRunning {
				return nil
			}
			if android.LastError != "" {
				obstacle = "reconnecting"
			}
			turn = nil
		default:
			code, obstacle = api.CodeBusy, "busy with task "+r.s.Tasks.Holder(id)
		}
		if said != obstacle {
			said = obstacle
			r.queue.Away(id)
			st.job.Report(api.Progress{State: api.RunQueued, Message: "waiting: it is " + obstacle})
		}
		select {
		case <-turn:
		case <-time.After(awaitPoll):
		case <-r.queue.Done():
			r.queue.Leave(id)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-overdue:
			return api.Errorf(code, "Android %d was still %s after %s; to wait longer, raise --wait-for", id, obstacle, patience)
		}
	}
	return nil
}

// list has the cases listed, unless another Android has done that. It reports
// whether there are any.
func (st *seat) list(ctx context.Context) (more bool, fault error) {
	r := st.run
	if r.list != nil {
		st.greet(ctx)
	}
	select {
	case r.listing <- struct{}{}:
		defer func() { <-r.listing }()
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	if r.listed || r.listErr != nil {
		return r.listed, nil
	}
	fault = st.use(ctx, func(ctx context.Context) error {
		st.say("listing the cases")
		cases, err := r.list(ctx, st)
		if err == nil {
			err = r.enter(ctx, cases)
		}
		if code := api.CodeOf(err); code == api.CodeValidation || code == api.CodeNotFound {
			r.listErr, err = err, nil
		}
		return err
	})
	if r.listErr != nil {
		r.ledger.complain(ctx, r.listErr.Error())
		r.queue.Open(nil)
	} else if r.listed {
		r.ledger.save(ctx, true)
	}
	return r.listed, fault
}

// greet returns once the Android answers, so that all the others do not wait for
// a list from one that hangs. What is wrong with it comes out when it is used.
func (st *seat) greet(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, headStart)
	defer cancel()
	_ = st.run.s.Farm.With(ctx, st.run.caller, st.job.Android, farm.Act, func(ctx context.Context, h *farm.Handle) error {
		_, err := h.Device().Probe(ctx)
		return err
	})
}

// use calls do with the Android in hand and ready.
func (st *seat) use(ctx context.Context, do func(context.Context) error) error {
	r := st.run
	_, err := r.s.Farm.Work(r.caller, r.chosen, farm.Act, func(ctx context.Context, h *farm.Handle, _ *task.Job) (string, error) {
		st.Handle = h
		if err := st.ready(ctx); err != nil {
			return "", err
		}
		return "", do(ctx)
	})(ctx, st.job)
	return err
}

func (st *seat) ready(ctx context.Context) (err error) {
	if st.run.dryRun {
		return nil
	}
	if !st.installed {
		st.say("checking the device")
	}
	if st.warnings, err = st.Device().Prepare(ctx); err != nil || st.installed {
		return err
	}
	st.run.ledger.describe(st.job.Android, st.Probe())
	for _, a := range st.run.apps {
		warnings, err := st.ensure(ctx, a)
		if err != nil {
			return err
		}
		st.warnings = append(st.warnings, warnings...)
	}
	st.installed = true
	return nil
}

// try runs a batch, and sees that each attempt which began has an end.
func (st *seat) try(ctx context.Context, batch []int) error {
	st.roll()
	trials := make([]*trial, len(batch))
	for i, position := range batch {
		c := st.run.ledger.caseAt(position)
		trials[i] = &trial{planned: planned{name: c.Name, class: c.Class, tags: c.Tags}, seat: st, position: position}
	}
	_, err := failure.Contain(func() (struct{}, error) { return struct{}{}, st.run.run(ctx, st, trials) })
	if fault, ok := errors.AsType[*failure.PanicError](err); ok {
		st.run.s.Log.Error("a run panicked", "task", task.FormatID(st.run.ledger.id), "android", st.job.Android, "panic", fault.Value, "stack", string(fault.Stack))
	}
	err = cmp.Or(context.Cause(ctx), err)
	progressed := false
	for _, t := range trials {
		if t.number != 0 && !t.ended {
			t.end(unfinished(err))
		}
		progressed = progressed || t.ended
	}
	if !progressed && err == nil {
		trials[0].end(unfinished(nil)) // or the same batch would come back for ever
	}
	if st.run.sharded() {
		return cmp.Or(err, st.broken)
	}
	return err
}

// unfinished is an attempt that its runner gave no end, for a fault or for no reason.
func unfinished(fault error) api.Attempt {
	if fault == nil {
		return api.Attempt{State: api.CaseFailed, Kind: api.FailureTest, Message: "it ended without a result"}
	}
	e := failure.Describe(fault)
	return api.Attempt{State: api.CaseFailed, Kind: api.FailureDevice, Code: e.Code, Message: e.Message}
}
