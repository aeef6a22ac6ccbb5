package schedule

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
)

// rig is a Service on a real database, in a bubble whose time starts at midnight
// UTC, with a farm that only notes the runs.
type rig struct {
	*Service
	t         *testing.T
	db        *sql.DB
	authority *auth.Authority
	owner     *auth.Caller
	began     time.Time
	halt      func()

	mu       sync.Mutex
	cfg      config.Config
	skew     time.Duration // how far the clock has been set
	takes    time.Duration // each run
	bootedAt time.Duration
	androids []api.Instance // in place of two that nobody leases
	onRun    func() error
	runs     []started
	audited  []string
}

type started struct {
	at, ends time.Duration
	by       string
	request  api.RunRequest
}

func inBubble(t *testing.T, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, db: storetest.Open(t), cfg: *config.Default(), began: time.Now()}
		var err error
		if r.authority, err = auth.Open(t.Context(), r.db, func() (string, error) { return "sesame", nil }); err != nil {
			t.Fatal(err)
		}
		r.owner, _ = r.authority.Authenticate("sesame")
		r.serve()
		test(r)
		r.halt()
	})
}

func (r *rig) serve() {
	r.Service = New(Options{DB: r.db, Runs: fakes{r}, Catalog: fakes{r}, Farm: fakes{r}, Tasks: fakes{r}, Audit: fakes{r}, Authority: r.authority, Log: slog.New(slog.DiscardHandler),
		Config: func() *config.Config {
			r.mu.Lock()
			defer r.mu.Unlock()
			return new(r.cfg)
		}})
	r.zone, r.now = time.UTC, func() time.Time {
		r.mu.Lock()
		defer r.mu.Unlock()
		return store.Now().Add(r.skew)
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { r.Run(ctx) })
	r.halt = func() { cancel(); wg.Wait() }
}

// set changes the rig while the service is at rest.
func (r *rig) set(change func()) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) until(d time.Duration) {
	time.Sleep(d - time.Since(r.began))
	synctest.Wait()
}

func (r *rig) add(by *auth.Caller, every float64, cron string) api.Schedule {
	r.t.Helper()
	sc, err := r.Add(r.t.Context(), by, api.ScheduleRequest{ScheduleTerms: api.ScheduleTerms{
		Name: "n", Target: "login", Selector: "all", Every: every, Cron: cron, DryRun: true, Variables: map[string]string{"a": "b"},
	}})
	if err != nil {
		r.t.Fatal(err)
	}
	return sc
}

func (r *rig) get(i int) api.Schedule {
	r.t.Helper()
	list, err := r.List(r.t.Context(), r.owner)
	if err != nil {
		r.t.Fatal(err)
	}
	return list.Schedules[i]
}

func (r *rig) enable(id string, on bool) error {
	_, err := r.Change(r.t.Context(), r.owner, id, api.SchedulePatchRequest{Enabled: &on})
	return err
}

// ranAt checks when the runs began, by the time that has really passed.
func (r *rig) ranAt(want string) {
	r.t.Helper()
	var got []string
	r.set(func() {
		for _, run := range r.runs {
			got = append(got, run.at.String())
		}
	})
	if got := strings.Join(got, " "); got != want {
		r.t.Errorf("it ran at [%s], want [%s]", got, want)
	}
}

func (r *rig) token(name string, ttl time.Duration) *auth.Caller {
	r.t.Helper()
	made, err := r.authority.CreateToken(r.t.Context(), r.owner, auth.Terms{Name: name, Scope: api.ScopeOperate, TTL: ttl})
	if err != nil {
		r.t.Fatal(err)
	}
	caller, _ := r.authority.Authenticate(made.Token)
	return caller
}

type fakes struct{ r *rig }

func (fakes) CheckScheduled(context.Context, *auth.Caller, farm.Chosen, api.RunRequest) error {
	return nil
}
func (fakes) CheckNotSecret(string) error                    { return nil }
func (fakes) Pick(*auth.Caller, string) (farm.Chosen, error) { return farm.Chosen{1: "a"}, nil }

func (f fakes) Auditing() bool { return f.r.opts.Config().Server.AuditLog }

func (f fakes) Record(by *auth.Caller, e api.AuditEntry) {
	f.r.mu.Lock()
	defer f.r.mu.Unlock()
	f.r.audited = append(f.r.audited, strings.Join([]string{by.Name(), e.Method, e.Path, e.Task, e.Detail}, " "))
}

func (f fakes) List(*auth.Caller, string) ([]api.Instance, error) {
	f.r.mu.Lock()
	defer f.r.mu.Unlock()
	if f.r.androids != nil {
		return f.r.androids, nil
	}
	if time.Since(f.r.began) < f.r.bootedAt {
		return []api.Instance{{State: api.StateBooted}, {State: api.StateStarting}}, nil
	}
	return []api.Instance{{State: api.StateBooted}, {State: api.StateStopped}}, nil
}

func (f fakes) Run(_ context.Context, caller *auth.Caller, req api.RunRequest) (api.Task, error) {
	f.r.mu.Lock()
	defer f.r.mu.Unlock()
	at := time.Since(f.r.began)
	f.r.runs = append(f.r.runs, started{at, at + f.r.takes, caller.Name(), req})
	if f.r.onRun != nil {
		if err := f.r.onRun(); err != nil {
			f.r.runs = f.r.runs[:len(f.r.runs)-1]
			return api.Task{}, err
		}
	}
	return api.Task{ID: fmt.Sprint("t", len(f.r.runs))}, nil
}

func (f fakes) Summary(_ context.Context, _ *auth.Caller, id string) (api.Task, error) {
	f.r.mu.Lock()
	defer f.r.mu.Unlock()
	var n int
	_, _ = fmt.Sscanf(id, "t%d", &n)
	switch since := time.Since(f.r.began) - f.r.runs[n-1].ends; {
	case since < 0:
		return api.Task{State: api.TaskRunning}, nil
	case since > time.Minute:
		return api.Task{}, api.Errorf(api.CodeNotFound, "forgotten")
	}
	return api.Task{State: api.TaskDone, Message: "1 of 1 ok"}, nil
}

func TestAnIntervalKeepsItsBeat(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.until(7 * time.Second)
		r.add(r.owner, 40, "")
		r.until(130 * time.Second)
		r.ranAt("47s 1m27s 2m7s")
		if got := r.runs[0].request; got.Kind != api.RunFlow || got.Name != "login" || got.Selector != "all" || !got.DryRun || got.Variables["a"] != "b" {
			t.Errorf("it asked for %+v", got)
		}
		if got := r.get(0); got.Runs != 3 || got.Last.Task != "t3" || got.Last.Outcome != api.SchedulePassed || got.Next.Sub(r.began) != 167*time.Second {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAnOutcomeOutlastsItsTask(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add(r.owner, 0, "5 0 * * *")
		r.until(20 * time.Minute)
		r.ranAt("5m0s")
		if got := r.get(0).Last; got.Outcome != api.SchedulePassed || got.Detail != "1 of 1 ok" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestOverlapsAreSkippedAndCounted(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.set(func() { r.takes = 70 * time.Second })
		r.add(r.owner, 30, "")
		r.until(125 * time.Second)
		r.ranAt("30s 2m0s")
		if got := r.get(0); got.Skipped != 2 || !strings.Contains(got.SkipReason, "t1") || got.LastSkip.Sub(r.began) != 90*time.Second || got.Last.Outcome != api.ScheduleRunning {
			t.Errorf("got %+v", got)
		}
	})
}

func TestARefusedRunIsShownAndTriedAgain(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add(r.owner, 30, "")
		r.set(func() { r.onRun = func() error { return api.Errorf(api.CodeNotFound, "no such flow") } })
		r.until(31 * time.Second)
		if got := r.get(0); got.Last.Outcome != api.ScheduleRefused || got.Last.Detail != "no such flow" || got.Runs != 0 {
			t.Errorf("got %+v", got)
		}
		r.set(func() { r.onRun = nil })
		r.until(61 * time.Second)
		r.ranAt("1m0s")
	})
}

func TestTwoThatWantTheSameAndroidsTakeTurns(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.set(func() {
			r.onRun = func() error {
				if n := len(r.runs); n > 1 && r.runs[n-2].at == r.runs[n-1].at {
					return api.Errorf(api.CodeBusy, "busy")
				}
				return nil
			}
		})
		r.add(r.owner, 0, "* * * * *")
		r.add(r.owner, 0, "* * * * *")
		r.until(4 * time.Minute)
		for _, got := range []api.Schedule{r.get(0), r.get(1)} {
			if got.Runs != 2 || got.Skipped != 2 || got.Last.Outcome != api.SchedulePassed {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestOneRunCatchesUpOnceItsAndroidsHaveBooted(t *testing.T) {
	for want, bootedAt := range map[string]time.Duration{
		"1m0s 1h0m0s 1h1m0s 1h2m0s 1h3m0s": 0,
		"1m0s 1h1m40s 1h2m40s":             time.Hour + 100*time.Second,
		"1m0s 1h3m0s":                      24 * time.Hour, // it waits for performance.boot_timeout
	} {
		t.Run(want, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				r.add(r.owner, 60, "")
				r.until(90 * time.Second)
				r.halt()
				r.until(time.Hour)
				r.bootedAt = bootedAt
				r.serve()
				r.until(time.Hour + 3*time.Minute)
				r.ranAt(want)
			})
		})
	}
}

func TestADueTimeIsNotServedAgainAfterACrash(t *testing.T) {
	for want, undo := range map[string]bool{"1m0s": false, "1m0s 1m1s": true} {
		t.Run(want, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				sc := r.add(r.owner, 60, "")
				r.set(func() { r.onRun = func() error { runtime.Goexit(); return nil } }) // once the run has begun
				r.until(61 * time.Second)
				r.halt()
				r.onRun = nil
				if undo { // the control: as if the next due time had not been stored first
					_ = r.save(t.Context(), &sc)
				}
				r.serve()
				r.until(100 * time.Second)
				r.ranAt(want)
				if got := r.get(0).Last; !undo && (got.Outcome != api.ScheduleUnknown || !strings.Contains(got.Detail, "daemon stopped")) {
					t.Errorf("got %+v", got)
				}
			})
		})
	}
}

func TestNothingRunsThatCannotBeStored(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add(r.owner, 30, "")
		readOnly := func(on bool) {
			if _, err := r.db.Exec(fmt.Sprint("PRAGMA query_only = ", on)); err != nil {
				t.Fatal(err)
			}
		}
		readOnly(true)
		r.until(100 * time.Second)
		r.ranAt("")
		readOnly(false)
		r.until(110 * time.Second)
		r.ranAt("1m45s")
	})
}

func TestAClockThatIsSet(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, c := range []struct {
		about string
		every float64
		cron  string
		by    time.Duration // at 14m50s, which is noticed at 15m1s: naps of 15 s follow the look at the first run's outcome
		want  string
	}{
		{"an interval, forward", 600, "", year, "10m0s 15m1s 25m1s 35m1s"},
		{"an interval, back", 600, "", -year, "10m0s 25m1s 35m1s"},
		{"cron, forward", 0, "*/10 * * * *", year, "10m0s 15m1s 20m0s 30m0s 40m0s"},
		{"cron, a little back", 0, "*/10 * * * *", -12 * time.Minute, "10m0s 32m0s"},
		{"cron, far back", 0, "*/10 * * * *", -year, "10m0s 20m0s 30m0s 40m0s"},
	} {
		t.Run(c.about, func(t *testing.T) {
			inBubble(t, func(r *rig) {
				r.add(r.owner, c.every, c.cron)
				r.until(15*time.Minute - 10*time.Second)
				r.set(func() { r.skew = c.by })
				r.until(40 * time.Minute)
				r.ranAt(c.want)
			})
		})
	}
}

func TestADueTimeFollowsANewTimeZone(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add(r.owner, 0, "0 6 * * *")
		r.set(func() { r.zone = time.FixedZone("", 5*3600+1800) })
		r.until(31 * time.Minute)
		r.ranAt("30m0s")
	})
}

func TestADisabledScheduleMakesUpForNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		sc := r.add(r.owner, 60, "")
		if err := r.enable(sc.ID, false); err != nil || !r.get(0).Next.IsZero() {
			t.Fatal(err, r.get(0))
		}
		for _, at := range []time.Duration{200 * time.Second, 230 * time.Second} { // the second changes nothing
			r.until(at)
			if err := r.enable(sc.ID, true); err != nil {
				t.Fatal(err)
			}
		}
		r.until(270 * time.Second)
		if _, err := r.Remove(t.Context(), r.owner, "S1"); err != nil {
			t.Fatal(err)
		}
		r.until(time.Hour)
		r.ranAt("4m20s")
		if next := r.add(r.owner, 60, ""); next.ID != "s2" {
			t.Errorf("the next id is %s", next.ID)
		}
	})
}

func TestAScheduleEndsWithItsMakersGrant(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.set(func() { r.cfg.Server.AuthRequired = false })
		makers := []*auth.Caller{r.token("brief", 90*time.Second), r.token("ci", 0), auth.Admin(auth.AnonymousName), r.token("lasting", 0)}
		for _, maker := range makers {
			r.add(maker, 60, "")
		}
		r.until(100 * time.Second)
		if _, err := r.authority.RevokeToken(t.Context(), r.owner, "ci"); err != nil {
			t.Fatal(err)
		}
		namesake := r.token("ci", 0)
		r.set(func() { r.cfg.Server.AuthRequired = true })
		r.until(130 * time.Second)

		var by []string
		for _, run := range r.runs {
			by = append(by, run.by)
		}
		if want := []string{"brief", "ci", "anonymous", "lasting", "lasting"}; !slices.Equal(by, want) {
			t.Errorf("the runs were by %v", by)
		}
		for i, why := range []string{"the token brief expired", "the token ci was revoked", "without a token"} {
			got := r.get(i)
			if err := r.enable(got.ID, true); got.Enabled || !strings.Contains(got.Stopped, why) || api.CodeOf(err) != api.CodeRefused {
				t.Errorf("got %+v, and %v", got, err)
			}
		}
		if _, err := r.Remove(t.Context(), namesake, "s2"); api.CodeOf(err) != api.CodeForbidden {
			t.Errorf("a later token of the maker's name: %v", err)
		}
	})
}

func TestAScheduleSparesAndroidsThatAwaitTheOwner(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.set(func() {
			for i, state := range []api.TenancyState{api.TenancySetAside, api.TenancyAttention, api.TenancyBrokered} {
				r.androids = append(r.androids, api.Instance{ID: i + 1, State: api.StateBooted, Lease: &api.Tenancy{State: state}})
			}
		})
		r.add(r.owner, 60, "")
		r.until(time.Minute)
		r.set(func() { r.androids = r.androids[:2] })
		r.until(2 * time.Minute)
		r.set(func() { r.androids = []api.Instance{{ID: 1, State: api.StateBooted}} })
		r.until(3 * time.Minute)
		r.ranAt("1m0s 3m0s")
		if got := r.runs[0].request.Selector + " " + r.runs[1].request.Selector; got != "all,!1,!2 all" || r.get(0).Skipped != 1 {
			t.Errorf("it ran on %s, and is %+v", got, r.get(0))
		}
	})
}

func TestEachRunIsAudited(t *testing.T) {
	inBubble(t, func(r *rig) {
		r.add(r.token("ci", 0), 30, "")
		r.until(40 * time.Second)
		r.set(func() { r.cfg.Server.AuditLog = false })
		r.until(70 * time.Second)
		r.ranAt("30s 1m0s")
		if got := strings.Join(r.audited, ", "); got != "ci SCHEDULE s1 t1 flow login" {
			t.Errorf("got %q", got)
		}
	})
}
