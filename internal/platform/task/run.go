package task

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// saveRetry is how often the end of a task is offered to a database that refused it.
const saveRetry = 5 * time.Second

// run is a task in memory. Manager.mu guards what changes.
type run struct {
	record
	hold   Hold
	turns  map[int]*turn // not changed after launch
	cancel context.CancelCauseFunc
	ended  chan struct{}

	progress map[int]api.Progress
	unsaved  []outcome // results that the database has not taken
	revision int64
	changed  chan struct{} // closed and replaced at each change
}

func (m *Manager) launch(caller *auth.Caller, rec record, spec Spec, work Work) *run {
	ctx, cancel := caller.Bind(m.life)
	r := &run{
		record: rec, hold: spec.Hold, turns: map[int]*turn{}, cancel: cancel, ended: make(chan struct{}),
		progress: map[int]api.Progress{}, changed: make(chan struct{}),
	}
	pending := rec.pending()
	m.update(r, func() {
		m.live[r.id] = r
		for _, id := range pending {
			m.take(r, id)
			m.load[share{r.owner, id}]++
		}
	})
	m.wg.Go(func() {
		defer cancel(nil)
		outcomes := make(chan outcome, len(pending))
		m.fanOut(ctx, r, pending, spec.Parallel, work, outcomes)
		last, over := m.collect(ctx, r, len(pending), outcomes)
		if spec.Cleanup != nil {
			spec.Cleanup()
		}
		if over && spec.Over != nil {
			spec.Over(context.Cause(ctx))
		}
		if over {
			m.finish(ctx, r, last)
		}
	})
	return r
}

// fanOut works through the Androids in order, a few at a time.
func (m *Manager) fanOut(ctx context.Context, r *run, androids []int, parallel int, work Work, outcomes chan<- outcome) {
	queue := make(chan int, len(androids))
	for _, id := range androids {
		queue <- id
	}
	close(queue)
	for range min(len(androids), cmp.Or(parallel, len(androids))) {
		m.wg.Go(func() {
			for id := range queue {
				outcomes <- m.do(ctx, r, id, work)
			}
		})
	}
}

func (m *Manager) do(ctx context.Context, r *run, android int, work Work) outcome {
	job := &Job{
		Android: android, turn: cmp.Or(r.turns[android], noTurn),
		report: func(p api.Progress) {
			p = mask.Value(m.masker(), p)
			m.update(r, func() { r.progress[android] = p })
		},
		release: func() { m.update(r, func() { m.release(r, android) }) },
	}
	detail, err := "", ctx.Err()
	if err == nil {
		detail, err = failure.Contain(func() (string, error) { return work(ctx, job) })
	}
	if fault, ok := errors.AsType[*failure.PanicError](err); ok {
		m.Log.Error("a task panicked", "task", FormatID(r.id), "android", android, "panic", fault.Value, "stack", string(fault.Stack))
	} else if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	later := err != nil && Interrupted(ctx) && m.outlasts(r) && !job.Final
	masker := m.masker()
	if !job.Verbatim {
		job.Output = mask.Value(masker, job.Output)
	}
	return outcome{android: android, result: mask.Value(masker, failure.Result(detail, err)), output: job.Output, later: later}
}

func (m *Manager) masker() *mask.Masker {
	if m.Masker == nil {
		return nil
	}
	return m.Masker()
}

// collect stores outcomes as they come, all that are waiting in one commit. It
// holds back the last ones, to be stored with the task's end, unless the task
// is not over but left for the next daemon.
func (m *Manager) collect(ctx context.Context, r *run, count int, outcomes <-chan outcome) (last []outcome, over bool) {
	over = true
	for count > 0 {
		var batch []outcome
		for waiting := max(1, len(outcomes)); waiting > 0; waiting-- {
			count--
			if o := <-outcomes; o.later {
				over = false
			} else {
				batch = append(batch, o)
			}
		}
		if count == 0 && over {
			return batch, true
		}
		m.commit(ctx, r, batch, nil)
	}
	return nil, over
}

func (m *Manager) finish(ctx context.Context, r *run, last []outcome) {
	end := &ending{state: api.TaskDone, at: store.Now()}
	note := func(result api.Result) {
		switch {
		case result.Code == api.CodeInterrupted:
			end.state, end.err = api.TaskFailed, "the daemon stopped while this task ran"
		case !result.OK && ctx.Err() != nil && !Interrupted(ctx):
			end.state, end.err = api.TaskCancelled, context.Cause(ctx).Error()
		case result.Code == api.CodeCancelled && r.err != "": // under the last daemon
			end.state, end.err = api.TaskCancelled, r.err
		case !result.OK && r.onFarm():
			end.state, end.err = api.TaskFailed, result.Detail
		}
	}
	for _, result := range r.results {
		note(result)
	}
	for _, o := range last {
		note(o.result)
	}

	saved := m.commit(ctx, r, last, end)
	close(r.ended)
	t, _ := r.view(auth.Daemon(), nil)
	m.Log.Info("task ended", "task", t.ID, "kind", t.Kind, "owner", t.Owner, "state", t.State, "androids", t.Total, "failed", len(t.Failed))
	if m.Ended != nil {
		m.Ended(t)
	}
	// With the disk full the task is answered for from memory, until there is room.
	for !saved {
		select {
		case <-time.After(saveRetry):
			saved = m.commit(ctx, r, nil, end)
		case <-m.life.Done():
			m.commit(ctx, r, nil, end)
			return
		}
	}
	m.mu.Lock()
	delete(m.live, r.id)
	m.mu.Unlock()
}

// commit stores results, and the task's end if given, and then shows them.
func (m *Manager) commit(ctx context.Context, r *run, batch []outcome, end *ending) (saved bool) {
	unsaved := slices.Concat(r.unsaved, batch)
	err := save(ctx, m.DB, r.id, unsaved, end, m.Keep())
	if err == nil {
		unsaved = nil
	} else if len(batch) > 0 {
		m.Log.Error("cannot store a task's results", "task", FormatID(r.id), "error", failure.Describe(err))
	}
	m.update(r, func() {
		r.unsaved = unsaved
		for _, o := range batch {
			r.results[o.android] = o.result
			delete(r.progress, o.android)
			m.release(r, o.android)
			if key := (share{r.owner, o.android}); m.load[key] > 1 {
				m.load[key]--
			} else {
				delete(m.load, key)
			}
		}
		if end != nil {
			r.state, r.err, r.finished = end.state, end.err, end.at
		}
	})
	return err == nil
}

// update changes a task and wakes those who wait on it.
func (m *Manager) update(r *run, change func()) {
	m.mu.Lock()
	change()
	r.revision++
	close(r.changed)
	r.changed = make(chan struct{})
	m.mu.Unlock()
	m.Events.TaskChanged(FormatID(r.id))
}
