// Package suite shares out the cases of a run among its Androids. It knows
// nothing of flows, tests or devices, and starts no goroutine.
//
// One goroutine for each Android calls Next, runs the cases that it gets, and
// tells of each with Report, until Next gives none. One that stops sooner calls Leave.
package suite

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
)

// Anywhere is the Android of a case that any one of them may run.
const Anywhere = -1

// Case is a flow or a test. A Queue names each by its index.
type Case struct {
	// Android is the one that must run it, or Anywhere.
	Android int
	// Cost is how long it is likely to take. Cases for anywhere start longest
	// first, and the others in the order given.
	Cost time.Duration
	// InOrder makes it part of a sequence with the others of its Android that
	// have it. A sequence starts first, and runs unbroken on one Android.
	InOrder bool
	// Attempts holds those that were made before the daemon restarted.
	Attempts []api.Attempt
}

// Options is what a Queue needs.
type Options struct {
	Androids []int
	// Parallel is how many Androids work at once.
	Parallel int
	// Retries is how many more attempts a case gets after it failed.
	Retries int
	// Batch is the most cases that Next gives at once; 0 means 1.
	Batch int
	// StopSequence leaves the rest of a sequence unrun after a failure in it.
	StopSequence bool
}

// Queue holds the cases that have no verdict yet. It is safe for concurrent use.
type Queue struct {
	opts Options
	done chan struct{}

	mu      sync.Mutex
	opened  bool
	cases   []*entry
	shared  []*entry // waiting for any Android, in the order to start them
	left    int      // cases that are not settled
	sharded bool     // some case is for anywhere
	members []*member
	byID    map[int]*member
	working int
}

// entry is a case on its way to a verdict.
type entry struct {
	Case
	index int
	bound *member // the only one that can run it, if there is such a one
	next  *entry  // in its sequence
	why   string  // it was given up
}

type state int

const (
	idle     state = iota
	working        // has a batch, and one of the slots
	paused         // has a batch, and no slot
	resuming       // paused, and waiting for a slot
	away
	gone
)

// member is an Android.
type member struct {
	id    int
	state state
	own   []*entry // waiting for this one alone
	batch []*entry // given to it, and not reported yet
	taken bool     // Next has returned the batch
	warm  bool     // it has had a batch
	wake  chan struct{}
}

// New returns a Queue, which gives out nothing until Open.
func New(opts Options) *Queue {
	q := &Queue{opts: opts, done: make(chan struct{}), byID: map[int]*member{}}
	for _, id := range opts.Androids {
		q.byID[id] = &member{id: id, wake: make(chan struct{}, 1)}
		q.members = append(q.members, q.byID[id])
	}
	return q
}

// Open gives the Queue its cases. Call it once.
func (q *Queue) Open(cases []Case) {
	defer q.change()()
	q.opened, q.left = true, len(cases)
	var first []*entry
	tails := map[int]*entry{}
	for i, c := range cases {
		c.Attempts = slices.Clone(c.Attempts)
		e := &entry{Case: c, index: i}
		q.cases, q.sharded = append(q.cases, e), q.sharded || c.Android == Anywhere
		if c.Android != Anywhere {
			e.bound = q.member(c.Android)
		}
		if before := tails[c.Android]; c.InOrder && before != nil {
			before.next = e
		} else {
			first = append(first, e)
		}
		if c.InOrder {
			tails[c.Android] = e
		}
	}
	for _, e := range first {
		q.place(e)
	}
}

// Next waits until there are cases for an Android, and returns them. Those of
// its last batch that it did not report go back in the queue. It returns none
// once the Android has left or is needed no more, or ctx has ended.
//
// Closing wanted says that someone else waits for the Android. It then leaves
// instead of standing idle, if enough others remain.
func (q *Queue) Next(ctx context.Context, android int, wanted <-chan struct{}) []int {
	m, asked := q.byID[android], false
	for {
		batch, over := q.poll(m, asked)
		if over || len(batch) > 0 {
			return batch
		}
		select {
		case <-m.wake:
		case <-wanted:
			wanted, asked = nil, true
		case <-q.done:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (q *Queue) poll(m *member, wanted bool) (batch []int, over bool) {
	defer q.change()()
	if m.taken || m.state == away {
		q.handBack(m, idle)
		q.dispatch()
	}
	for _, e := range m.batch {
		batch, m.taken, m.warm = append(batch, e.index), true, true
	}
	// One to work and one for a retry, or to take over.
	spare := wanted && q.sharded && q.present() > 2
	if m.state == idle && q.opened && len(m.own) == 0 && (spare || !q.sharded) {
		m.state = gone
	}
	return batch, m.state == gone
}

// Report tells how an attempt at a case of the Android's batch ended.
func (q *Queue) Report(android, index int, attempt api.Attempt) {
	defer q.change()()
	m, e := q.byID[android], q.cases[index]
	m.batch = slices.DeleteFunc(m.batch, func(other *entry) bool { return other == e })
	attempt.Android = android
	e.Attempts = append(e.Attempts, attempt)
	q.place(e)
}

// Away says that an Android cannot work until it next calls Next, so that no
// case waits for it that another could run.
func (q *Queue) Away(android int) {
	defer q.change()()
	q.handBack(q.byID[android], away)
}

// Leave says that an Android will work no more. Cases that no other can run are given up.
func (q *Queue) Leave(android int) {
	defer q.change()()
	q.handBack(q.byID[android], gone)
}

// Pause lets another Android work in the place of one that is in the middle of
// a case, until resume has returned.
func (q *Queue) Pause(android int) (resume func(context.Context) error) {
	defer q.change()()
	m := q.byID[android]
	q.become(m, paused)
	return func(ctx context.Context) error {
		for {
			unlock := q.change()
			if m.state == paused {
				m.state = resuming
				q.dispatch()
			}
			granted := m.state != resuming
			unlock()
			if granted {
				return nil
			}
			select {
			case <-m.wake:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

// Needs reports whether there may still be work for an Android.
func (q *Queue) Needs(android int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	m := q.byID[android]
	return m.state != gone && (!q.opened || q.sharded && q.left > 0 || len(m.own)+len(m.batch) > 0)
}

// Done is closed when every case is settled, or every Android has left.
func (q *Queue) Done() <-chan struct{} { return q.done }

// Progress returns how many of the cases are settled, and how many there are.
func (q *Queue) Progress() (settled, total int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.cases) - q.left, len(q.cases)
}

// Standing is what has become of a case so far.
type Standing struct {
	Case
	Index int
	State api.CaseState
	// Why says why it was given up while it was still due an attempt.
	Why string
}

// Standings returns one for each case that an Android could have run or, for Anywhere, for all.
func (q *Queue) Standings(android int) (all []Standing) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, e := range q.cases {
		if android == Anywhere || e.Android == Anywhere || e.Android == android {
			all = append(all, Standing{Case: e.Case, Index: i, State: e.verdict(), Why: e.why})
		}
	}
	return all
}

func (e *entry) verdict() api.CaseState { return Verdict(e.Attempts, e.Android != Anywhere) }

// change locks the queue. Its result acts on what has changed, and unlocks it.
func (q *Queue) change() (unlock func()) {
	q.mu.Lock()
	return func() {
		defer q.mu.Unlock()
		q.dispatch()
		if q.opened && q.left > 0 || !q.opened && !q.deserted() {
			return
		}
		select {
		case <-q.done:
		default:
			close(q.done)
		}
	}
}

// member returns an Android. One that the Queue was not given has left.
func (q *Queue) member(id int) *member { return cmp.Or(q.byID[id], &member{id: id, state: gone}) }
