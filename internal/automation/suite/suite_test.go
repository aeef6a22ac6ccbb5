package suite

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

var (
	passed      = api.Attempt{State: api.CasePassed}
	skipped     = api.Attempt{State: api.CaseSkipped}
	failed      = api.Attempt{State: api.CaseFailed, Kind: api.FailureTest}
	crashed     = api.Attempt{State: api.CaseFailed, Kind: api.FailureCrash}
	broke       = api.Attempt{State: api.CaseFailed, Kind: api.FailureDevice}
	aborted     = api.Attempt{State: api.CaseFailed, Kind: api.FailureTest, Aborted: true}
	cancelled   = api.Attempt{State: api.CaseFailed, Code: api.CodeCancelled}
	interrupted = api.Attempt{State: api.CaseFailed, Kind: api.FailureDevice, Code: api.CodeInterrupted}
)

// rig plays a run on the clock of a synctest bubble: a case lasts its Cost.
type rig struct {
	Options
	cases []Case
	// outcome is how attempt number n, from 0, of a case ends on an Android. If nil, all pass.
	outcome func(android, index, n int) api.Attempt
	// busy is how long an Android is away at first.
	busy map[int]time.Duration
	// stopAfter, if above 0, is how many cases of a batch are run before the rest are handed back.
	stopAfter int

	mu         sync.Mutex
	log        []string // "case@android", as attempts begin
	tries      map[int]int
	now, most  int // Androids at work
	took       time.Duration
	batchSizes []int
}

func (r *rig) play(ctx context.Context) []Standing {
	q, began := New(r.Options), time.Now()
	r.tries = map[int]int{}
	q.Open(r.cases)
	var wg sync.WaitGroup
	for _, id := range r.Androids {
		wg.Go(func() {
			defer q.Leave(id)
			if d := r.busy[id]; d > 0 {
				q.Away(id)
				select {
				case <-time.After(d):
				case <-q.Done():
				}
			}
			for batch := q.Next(ctx, id, nil); len(batch) > 0 && r.work(q, id, batch); batch = q.Next(ctx, id, nil) {
				continue
			}
		})
		synctest.Wait()
	}
	wg.Wait()
	<-q.Done()
	r.took = time.Since(began)
	return q.Standings(Anywhere)
}

func (r *rig) work(q *Queue, id int, batch []int) (well bool) {
	locked := func(do func()) {
		r.mu.Lock()
		defer r.mu.Unlock()
		do()
	}
	locked(func() { r.now, r.most, r.batchSizes = r.now+1, max(r.most, r.now+1), append(r.batchSizes, len(batch)) })
	defer locked(func() { r.now-- })
	if r.stopAfter > 0 {
		batch = batch[:min(len(batch), r.stopAfter)]
	}
	for _, i := range batch {
		attempt := passed
		locked(func() {
			if r.log = append(r.log, fmt.Sprintf("%d@%d", i, id)); r.outcome != nil {
				attempt = r.outcome(id, i, r.tries[i])
			}
			r.tries[i]++
		})
		time.Sleep(r.cases[i].Cost)
		if q.Report(id, i, attempt); Broke(attempt) && r.cases[i].Android == Anywhere {
			return false
		}
	}
	return true
}

// anywhere returns cases that last so many seconds.
func anywhere(seconds ...int) (cases []Case) {
	for _, s := range seconds {
		cases = append(cases, Case{Android: Anywhere, Cost: time.Duration(s) * time.Second})
	}
	return cases
}

func inOrder(cases []Case, count int) []Case {
	for i := range count {
		cases[i].InOrder = true
	}
	return cases
}

func states(standings []Standing) string {
	var all []api.CaseState
	for _, s := range standings {
		all = append(all, s.State)
	}
	return fmt.Sprint(all)
}

func TestSchedules(t *testing.T) {
	two := Options{Androids: []int{1, 2}, Parallel: 8}
	with := func(o Options, change func(*Options)) Options {
		change(&o)
		return o
	}
	retrying := with(two, func(o *Options) { o.Retries = 1 })
	when := func(attempt api.Attempt, is func(android, index, n int) bool) func(int, int, int) api.Attempt {
		return func(android, index, n int) api.Attempt {
			if is(android, index, n) {
				return attempt
			}
			return passed
		}
	}
	for name, c := range map[string]struct {
		rig         *rig
		log, states string
		seconds     int
	}{
		"longest first": {
			&rig{Options: two, cases: anywhere(1, 2, 4, 8)}, "[3@1 2@2 1@2 0@2]", "[passed passed passed passed]", 8,
		},
		"one slot stays with the Android that is set up": {
			&rig{Options: with(two, func(o *Options) { o.Parallel = 1 }), cases: anywhere(2, 1)}, "[0@1 1@1]", "[passed passed]", 3,
		},
		"a retry waits for another Android": {
			&rig{Options: retrying, cases: anywhere(9, 1), outcome: when(failed, func(_, i, n int) bool { return i == 1 && n == 0 })},
			"[0@1 1@2 1@1]", "[passed flaky]", 10,
		},
		"but not for one that is busy with another run": {
			&rig{Options: retrying, cases: anywhere(1), busy: map[int]time.Duration{1: time.Hour}, outcome: when(crashed, func(_, _, _ int) bool { return true })},
			"[0@2 0@2]", "[failed]", 2,
		},
		"one that comes late joins in": {
			&rig{Options: two, cases: anywhere(5, 4), busy: map[int]time.Duration{2: 2 * time.Second}}, "[0@1 1@2]", "[passed passed]", 6,
		},
		"a broken Android uses up no retry, and makes nothing flaky": {
			&rig{Options: two, cases: anywhere(3, 2, 1), outcome: when(broke, func(android, _, _ int) bool { return android == 2 })},
			"[0@1 1@2 1@1 2@1]", "[passed passed passed]", 6,
		},
		"with none left the rest are not run": {
			&rig{Options: two, cases: anywhere(3, 2, 1), outcome: when(broke, func(_, _, _ int) bool { return true })},
			"[0@1 1@2]", "[not_run not_run not_run]", 3,
		},
		"a case that breaks Androids is stopped": {
			&rig{Options: Options{Androids: []int{1, 2, 3, 4, 5}, Parallel: 1}, cases: anywhere(2, 1), outcome: when(broke, func(_, i, _ int) bool { return i == 0 })},
			"[0@1 0@2 0@3 1@4]", "[failed passed]", 7,
		},
		"what a person aborted is not tried again": {
			&rig{Options: retrying, cases: anywhere(1), outcome: when(aborted, func(_, _, _ int) bool { return true })}, "[0@1]", "[failed]", 1,
		},
		"a pinned case is tried again in place, in the order given": {
			&rig{Options: retrying, cases: []Case{{Android: 2, Cost: time.Second}, {Android: 2, Cost: 5 * time.Second}}, outcome: when(failed, func(_, i, n int) bool { return i+n == 0 })},
			"[0@2 0@2 1@2]", "[flaky passed]", 7,
		},
		"a sequence starts first and keeps its Android": {
			&rig{Options: retrying, cases: inOrder(anywhere(1, 2, 9, 8), 2), outcome: when(failed, func(_, i, n int) bool { return i == 1 && n == 0 })},
			"[0@1 2@2 1@1 1@1 3@1]", "[passed flaky passed passed]", 13,
		},
		"a sequence can stop at a failure": {
			&rig{Options: with(two, func(o *Options) { o.StopSequence = true }), cases: inOrder(anywhere(1, 1, 1, 5), 3), outcome: when(failed, func(_, i, _ int) bool { return i == 0 })},
			"[0@1 3@2]", "[failed not_run not_run passed]", 5,
		},
		"a sequence never changes Android in the middle": {
			&rig{Options: two, cases: inOrder(anywhere(1, 1, 1), 3), outcome: when(broke, func(_, i, _ int) bool { return i == 1 })},
			"[0@1 1@1]", "[passed not_run not_run]", 2,
		},
		"after a restart only what is due runs": {
			&rig{Options: two, cases: []Case{
				{Android: Anywhere, Attempts: []api.Attempt{passed}}, {Android: Anywhere, Attempts: []api.Attempt{interrupted}},
				{Android: Anywhere, Cost: time.Second}, {Android: 7},
			}},
			"[2@1]", "[passed failed passed not_run]", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				got := states(c.rig.play(t.Context()))
				if log := fmt.Sprint(c.rig.log); log != c.log || got != c.states || c.rig.took != time.Duration(c.seconds)*time.Second {
					t.Errorf("ran %s to %s in %s\nwant %s to %s in %ds", log, got, c.rig.took, c.log, c.states, c.seconds)
				}
			})
		})
	}
}

func TestBatchesShrinkSoThatAndroidsFinishTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{Options: Options{Androids: []int{1, 2, 3, 4}, Parallel: 4, Batch: 50}, cases: anywhere(slices.Repeat([]int{1}, 1000)...)}
		r.play(t.Context())
		if r.took > 251*time.Second || r.batchSizes[0] != 50 || len(r.batchSizes) > 60 {
			t.Errorf("took %s in batches of %v", r.took, r.batchSizes)
		}
	})
}

func TestAPausedAndroidLendsItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, q := t.Context(), New(Options{Androids: []int{1, 2}, Parallel: 1})
		q.Open([]Case{{Android: 1}, {Android: 2}})
		q.Next(ctx, 1, nil)
		second := make(chan []int, 1)
		go func() { second <- q.Next(ctx, 2, nil) }()
		if synctest.Wait(); len(second) > 0 {
			t.Fatal("two work in one slot")
		}
		resume, resumed := q.Pause(1), make(chan error, 1)
		<-second
		go func() { resumed <- resume(ctx) }()
		if synctest.Wait(); len(resumed) > 0 {
			t.Fatal("it resumed while the slot was taken")
		}
		q.Report(2, 1, passed)
		if rest := q.Next(ctx, 2, nil); rest != nil || <-resumed != nil {
			t.Errorf("Android 2 got %v", rest)
		}
	})
}

func TestIdleAndroidsGoToWhoeverWaitsButOneStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, wanted, left := New(Options{Androids: []int{1, 2, 3, 4}, Parallel: 4}), make(chan struct{}), make(chan int, 3)
		q.Open(anywhere(1))
		q.Next(t.Context(), 1, wanted)
		for id := 2; id <= 4; id++ {
			go func() {
				q.Next(t.Context(), id, wanted)
				left <- id
			}()
		}
		synctest.Wait()
		before := len(left)
		close(wanted)
		if synctest.Wait(); before != 0 || len(left) != 2 {
			t.Errorf("%d left before they were wanted, and %d after", before, len(left))
		}
		q.Report(1, 0, passed)
	})
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		attempts         []api.Attempt
		anywhere, pinned api.CaseState
	}{
		{nil, api.CaseNotRun, api.CaseNotRun},
		{[]api.Attempt{skipped}, api.CaseSkipped, api.CaseSkipped},
		{[]api.Attempt{crashed, passed}, api.CaseFlaky, api.CaseFlaky},
		{[]api.Attempt{broke, interrupted, passed}, api.CasePassed, api.CasePassed},
		{[]api.Attempt{failed, skipped}, api.CaseFailed, api.CaseFailed},
		{[]api.Attempt{failed, cancelled}, api.CaseFailed, api.CaseFailed},
		{[]api.Attempt{broke}, api.CaseNotRun, api.CaseFailed},
		{[]api.Attempt{cancelled}, api.CaseNotRun, api.CaseNotRun},
		{[]api.Attempt{interrupted}, api.CaseFailed, api.CaseFailed},
	} {
		if a, p := Verdict(c.attempts, false), Verdict(c.attempts, true); a != c.anywhere || p != c.pinned {
			t.Errorf("%+v: %s, and pinned %s", c.attempts, a, p)
		}
	}
}

func TestEveryCaseGetsExactlyOneVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := &rig{busy: map[int]time.Duration{}, stopAfter: rapid.IntRange(0, 2).Draw(t, "stopAfter"), Options: Options{
			Parallel: rapid.IntRange(1, 4).Draw(t, "parallel"), Retries: rapid.IntRange(0, 2).Draw(t, "retries"),
			Batch: rapid.IntRange(0, 4).Draw(t, "batch"), StopSequence: rapid.Bool().Draw(t, "stop"),
		}}
		for id := range rapid.IntRange(1, 5).Draw(t, "androids") {
			r.Androids, r.busy[id] = append(r.Androids, id), time.Duration(rapid.IntRange(-9, 9).Draw(t, "busy"))*time.Second
		}
		sharded := rapid.Bool().Draw(t, "sharded")
		var fates [][]api.Attempt
		for range rapid.IntRange(0, 20).Draw(t, "cases") {
			c := Case{Android: Anywhere, Cost: time.Duration(rapid.IntRange(0, 5).Draw(t, "cost")) * time.Second, InOrder: rapid.IntRange(0, 4).Draw(t, "inOrder") == 0}
			if !sharded {
				c.Android = rapid.SampledFrom(r.Androids).Draw(t, "android")
			}
			fate := rapid.SampledFrom([]api.Attempt{passed, passed, passed, passed, failed, failed, crashed, skipped, broke, aborted})
			r.cases, fates = append(r.cases, c), append(fates, rapid.SliceOfN(fate, 5, 5).Draw(t, "fate"))
		}
		r.outcome = func(_, index, n int) api.Attempt { return fates[index][n] }

		// A case that never settled would leave the bubble deadlocked.
		rapid.SyncTest(t, func(t *rapid.T) {
			standings := r.play(context.Background())
			if len(standings) != len(r.cases) || r.most > r.Parallel {
				t.Fatalf("%d standings; %d worked at once", len(standings), r.most)
			}
			lost := map[int]bool{}
			for _, s := range standings {
				for _, a := range s.Attempts {
					lost[a.Android] = lost[a.Android] || sharded && Broke(a)
				}
			}
			survivor := slices.ContainsFunc(r.Androids, func(id int) bool { return !lost[id] })
			for i, s := range standings {
				if enough := s.enough(r.Retries); enough == (s.Why != "") || len(s.Attempts) != r.tries[i] || s.Why != "" && survivor && !s.InOrder {
					t.Fatalf("case %d was tried %d times, and ended as %+v", i, r.tries[i], s)
				}
				for n, a := range s.Attempts {
					earlier := Case{Android: s.Android, Attempts: s.Attempts[:n]}
					if earlier.enough(r.Retries) || !sharded && a.Android != s.Android {
						t.Fatalf("case %d had attempt %d after its verdict, or on the wrong Android: %+v", i, n, s)
					}
				}
			}
		})
	})
}
