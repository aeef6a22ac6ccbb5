package teach

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// Loan opens a Take to the recorder's routes, for its owner and admins.
type Loan struct {
	take    *Take
	session *session
}

// Order is a request to one of those routes, which waits for Loan.Serve.
type Order = order

// Lend begins a loan for the task that holds the take's Android.
func (t *Take) Lend(task string) *Loan {
	t.recording.Task = task
	r := t.recording
	l := &Loan{t, &session{
		android: r.Android, task: task, owner: r.Owner, started: r.Started, dataset: r.Dataset, id: r.ID, orders: make(chan order), ended: make(chan struct{}),
	}}
	l.show()
	return l
}

// show makes the steps so far known, without their pictures, which no route could find.
func (l *Loan) show() api.Recording {
	s, r := l.take.service, l.take.recording
	r.Steps = append([]api.RecordedStep{}, r.Steps...)
	for i := range r.Steps {
		r.Steps[i].Shot, r.Steps[i].ShotBox = "", [4]int{}
	}
	defer s.opts.Events.Changed(api.TopicRecordings)
	s.mu.Lock()
	defer s.mu.Unlock()
	l.session.lent, s.sessions[r.Android] = &r, l.session
	return r
}

// Orders gives each request as it comes.
func (l *Loan) Orders() <-chan Order { return l.session.orders }

// Serve does what an order says. If that made a step, it calls made before it answers.
func (l *Loan) Serve(ctx context.Context, o Order, made func(api.RecordedStep)) {
	before := len(l.take.Steps())
	err := o.do(ctx, &l.take.recorder)
	if steps := l.take.Steps(); len(steps) > before {
		made(steps[before])
	}
	o.reply <- outcome{l.show(), err}
}

// End closes the routes again.
func (l *Loan) End() { l.take.service.forget(l.session) }

func (r *recorder) notTheirs() error {
	return api.Errorf(api.CodeConflict, "this recording is a run of the Pilot, which cuts its mistakes out and ends it; hand it back, or cancel the session %s", r.recording.Task)
}
