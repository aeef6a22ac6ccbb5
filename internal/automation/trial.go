package automation

import (
	"context"
	"io"
	"path"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/suite"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// trial is an attempt at a case, from when it is handed to an Android until it ends.
type trial struct {
	planned
	seat     *seat
	position int // of its case in the run

	number  int // in the run; 0 until it begins
	started time.Time
	ended   bool
	journal journal

	// secret says that the screen may have shown one. noVideo is why video is nil, if it was wanted.
	secret  bool
	video   *api.Artifact
	noVideo string
}

// begin stores that the case is under way. If the daemon dies from now on, the
// case is reported as interrupted, and not taken for one that never started.
func (t *trial) begin() {
	if t.number != 0 {
		return
	}
	t.enrol()
	t.seat.run.ledger.record(t.seat.life, t, false, api.Attempt{
		Android: t.seat.job.Android, Started: t.started, State: api.CaseFailed,
		Kind: api.FailureDevice, Code: api.CodeInterrupted, Message: task.ErrInterrupted.Message,
	})
	if !t.seat.run.single() {
		t.show(api.Progress{})
	}
}

func (t *trial) enrol() {
	if t.number == 0 {
		t.number, t.started = t.seat.run.ledger.nextNumber(), store.Now()
	}
}

// show says how far the case has got. In a run of many, the steps counted are the cases.
func (t *trial) show(p api.Progress) {
	if r := t.seat.run; !r.single() {
		p.Case = t.name
		p.Step, p.Steps = r.queue.Progress()
	}
	t.seat.job.Report(p)
}

// keep stores a file with the run, within the run's limits. Call it before end,
// and list the result in the attempt.
func (t *trial) keep(name string, data []byte) (api.Artifact, error) {
	if ending := path.Ext(name); ending == ".txt" || ending == ".log" {
		data = t.seat.run.ledger.s.Vault.Masker().Bytes(data)
	}
	return t.keepFrom(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// keepFrom is keep for a file that fill streams.
func (t *trial) keepFrom(name string, fill func(io.Writer) error) (api.Artifact, error) {
	t.enrol()
	return t.seat.run.ledger.keep(t, name, fill)
}

// end stores the attempt. It fills in Android, and Started if that is not set.
func (t *trial) end(a api.Attempt) {
	if t.ended {
		return
	}
	st, r := t.seat, t.seat.run
	t.enrol()
	t.ended, a.Android = true, st.job.Android
	if a.Started.IsZero() {
		a.Started = t.started
	}
	if a.State == api.CaseFailed {
		st.blame(&a)
	}
	t.attachVideo(&a)
	a = mask.Value(r.s.Vault.Masker(), a)
	r.ledger.record(st.life, t, true, a)
	t.journal.discard()
	if r.single() {
		r.mu.Lock()
		r.last[a.Android] = a
		r.mu.Unlock()
	}
	if suite.Broke(a) {
		st.broken = errorOf(a)
	}
	r.queue.Report(a.Android, t.position, api.Attempt{State: a.State, Kind: a.Kind, Code: a.Code, Aborted: a.Aborted})
}

// blame corrects an attempt that failed because the run or the Android was stopped under it.
func (st *seat) blame(a *api.Attempt) {
	switch cause := context.Cause(st.Context()); {
	case task.Interrupted(st.life):
		a.Kind, a.Code, a.Message = api.FailureDevice, api.CodeInterrupted, task.ErrInterrupted.Message
	case st.life.Err() != nil:
		a.Kind, a.Code, a.Message = "", api.CodeCancelled, context.Cause(st.life).Error()
	case cause != nil:
		a.Kind, a.Code, a.Message = api.FailureDevice, api.CodeOf(cause), cause.Error()
	case a.Kind == "":
		a.Kind = api.FailureTest
	}
}
