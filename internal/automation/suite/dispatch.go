package suite

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
)

// All in this file needs Queue.mu.

// place settles a case, or puts it where it waits for its next attempt.
func (q *Queue) place(e *entry) {
	switch {
	case e.enough(q.opts.Retries):
		q.settle(e)
	case e.bound == nil:
		q.shared = insert(q.shared, e)
	case e.bound.state != gone:
		e.bound.own = insert(e.bound.own, e)
	case e.Android == Anywhere:
		q.giveUp(e, fmt.Sprintf("it must follow the others of its sequence on Android %d, which was set aside", e.bound.id))
	default:
		q.giveUp(e, fmt.Sprintf("Android %d was set aside", e.bound.id))
	}
}

func insert(waiting []*entry, e *entry) []*entry {
	at, _ := slices.BinarySearchFunc(waiting, e, startsBefore)
	return slices.Insert(waiting, at, e)
}

func startsBefore(a, b *entry) int {
	switch {
	case a.InOrder && !b.InOrder:
		return -1
	case b.InOrder && !a.InOrder:
		return 1
	case a.Android == Anywhere && a.Cost != b.Cost:
		return cmp.Compare(b.Cost, a.Cost)
	}
	return cmp.Compare(a.index, b.index)
}

// settle ends a case that has had its attempts, and lets its sequence go on.
func (q *Queue) settle(e *entry) {
	q.left--
	switch {
	case e.next == nil:
	case q.opts.StopSequence && e.verdict() == api.CaseFailed:
		q.giveUp(e.next, "an earlier one in its sequence failed")
	default:
		e.next.bound = q.member(e.Attempts[len(e.Attempts)-1].Android)
		q.place(e.next)
	}
}

// giveUp ends a case, and the rest of its sequence.
func (q *Queue) giveUp(e *entry, why string) {
	for ; e != nil; e = e.next {
		e.why = why
		q.left--
	}
}

// become changes a member's state, and counts the slots.
func (q *Queue) become(m *member, to state) {
	if m.state == working {
		q.working--
	}
	if m.state = to; to == working {
		q.working++
		select {
		case m.wake <- struct{}{}:
		default:
		}
	}
}

// handBack takes a member's batch from it.
func (q *Queue) handBack(m *member, to state) {
	if m.state == gone {
		return
	}
	q.become(m, to)
	back := m.batch
	if m.batch, m.taken = nil, false; to == gone {
		back, m.own = append(back, m.own...), nil
	}
	for _, e := range back {
		q.place(e)
	}
}

func (m *member) present() bool { return m.state == idle || m.state == working }

func (q *Queue) present() (n int) {
	for _, m := range q.members {
		if m.present() {
			n++
		}
	}
	return n
}

func (q *Queue) deserted() bool {
	return !slices.ContainsFunc(q.members, func(m *member) bool { return m.state != gone })
}

// dispatch fills the free slots: first for those in the middle of a case, then
// for those that have worked already and so need no install.
func (q *Queue) dispatch() {
	if q.deserted() {
		for _, e := range q.shared {
			q.giveUp(e, "no Android was left to run it")
		}
		q.shared = nil
	}
	for _, due := range []func(*member) bool{
		func(m *member) bool { return m.state == resuming },
		func(m *member) bool { return m.state == idle && m.warm && q.fill(m) },
		func(m *member) bool { return m.state == idle && !m.warm && q.fill(m) },
	} {
		for _, m := range q.members {
			if q.working >= q.opts.Parallel {
				return
			}
			if due(m) {
				q.become(m, working)
			}
		}
	}
}

// fill gives a member a batch, if there is anything for it.
func (q *Queue) fill(m *member) bool {
	size := max(q.opts.Batch, 1)
	switch {
	case len(m.own) > 0:
		if m.own[0].InOrder {
			size = 1
		}
		size = min(size, len(m.own))
		m.batch, m.own = slices.Clone(m.own[:size]), m.own[size:]
	case len(q.shared) > 0:
		var cost, share time.Duration
		if size > 1 {
			share = q.share()
		}
		full := false
		q.shared = slices.DeleteFunc(q.shared, func(e *entry) bool {
			if full || !q.suits(m, e) {
				return false
			}
			m.batch, cost = append(m.batch, e), cost+max(e.Cost, 1)
			full = e.InOrder || len(m.batch) == size || cost >= share
			return true
		})
	}
	return len(m.batch) > 0
}

// share is how much of the waiting work one batch takes. Batches shrink as the
// queue does, so that the Androids finish together.
func (q *Queue) share() (cost time.Duration) {
	for _, e := range q.shared {
		cost += max(e.Cost, 1)
	}
	if workers := min(q.present(), q.opts.Parallel); workers > 1 {
		return cost / time.Duration(2*workers)
	}
	return cost
}

// suits reports whether no Android that is present has tried a case less often than m.
func (q *Queue) suits(m *member, e *entry) bool {
	tries := func(m *member) (n int) {
		for _, a := range e.Attempts {
			if a.Android == m.id {
				n++
			}
		}
		return n
	}
	mine := tries(m)
	return mine == 0 || !slices.ContainsFunc(q.members, func(other *member) bool { return other.present() && tries(other) < mine })
}
