package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

const (
	// longestNap is how soon a clock that was set, or a machine that slept, is
	// noticed: timers know of neither.
	longestNap = 15 * time.Second
	bootPoll   = 250 * time.Millisecond
	// outcomePoll is how soon the end of a schedule's run is noted and announced.
	outcomePoll = time.Second
)

// Run starts each schedule when it is due, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for began := time.Now(); ; {
		waking := time.Since(began) < s.opts.Config().Performance.BootTimeout.Duration()
		nap := s.round(ctx, waking)
		if s.following {
			nap = min(nap, outcomePoll)
		}
		select {
		case <-time.After(nap):
		case <-s.changed:
		case <-ctx.Done():
			return
		}
	}
}

// round attends to every schedule, and returns how long to wait for the next
// round. While the farm is waking, a run waits for its Androids to boot.
func (s *Service) round(ctx context.Context, waking bool) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	list, err := load(ctx, s.opts.DB, `true`)
	if err != nil {
		s.opts.Log.Error("cannot read the schedules", "error", err)
		return longestNap
	}
	wake := s.now().Add(longestNap)
	s.following = false
	// Of two that want the same Androids, the one that has waited longer gets them.
	slices.SortStableFunc(list, func(a, b api.Schedule) int { return a.Last.Time.Compare(b.Last.Time) })
	for _, sc := range list {
		if ctx.Err() != nil {
			break // what is due is left for the next daemon
		}
		again, err := s.attend(ctx, &sc, waking)
		s.following = s.following || sc.Last.Outcome == api.ScheduleRunning
		if err != nil {
			s.opts.Log.Error("cannot keep a schedule", "schedule", sc.ID, "error", failure.Describe(err))
		} else if !again.IsZero() && again.Before(wake) {
			wake = again
		}
	}
	return wake.Sub(s.now())
}

// attend starts a schedule's run if it is due, and returns when to look again.
func (s *Service) attend(ctx context.Context, sc *api.Schedule, waking bool) (again time.Time, err error) {
	maker, now := s.refresh(ctx, sc), s.now()
	if sc.Next.IsZero() {
		return time.Time{}, nil
	}
	when, err := parseTiming(sc.ScheduleTerms, s.zone)
	switch due := !now.Before(sc.Next); {
	case err != nil:
	case due && waking && s.booting(maker, sc.Selector):
		return now.Add(bootPoll), nil
	case due:
		sc.Next = when.next(sc.Next, now)
		err = s.start(ctx, maker, sc, now)
	case when.stale(sc.Next, now):
		sc.Next = when.next(now, now)
		err = s.save(ctx, sc)
	}
	return sc.Next, err
}

// start serves a due time, which sc.Next has just left behind.
func (s *Service) start(ctx context.Context, maker *auth.Caller, sc *api.Schedule, now time.Time) error {
	last := sc.Last
	if last.Outcome == api.ScheduleRunning {
		skip(sc, now, "its last run, "+last.Task+", had not ended")
		return s.save(ctx, sc)
	}
	sc.Last = api.ScheduledRun{Time: now, Outcome: api.ScheduleUnknown, Detail: "the daemon stopped as it began this run; `sf auto runs` shows whether there was one"}
	if err := s.save(ctx, sc); err != nil {
		return err
	}
	switch t, err := s.run(ctx, maker, *sc); {
	case err == nil:
		sc.Last = api.ScheduledRun{Time: now, Task: t.ID, Outcome: api.ScheduleRunning}
		sc.Runs++
		if s.opts.Audit.Auditing() {
			s.opts.Audit.Record(maker, api.AuditEntry{Method: "SCHEDULE", Path: sc.ID, Androids: t.Targets, Task: t.ID, Detail: fmt.Sprint(sc.Kind, " ", sc.Target)})
		}
	case api.CodeOf(err) == api.CodeBusy:
		sc.Last = last
		skip(sc, now, "another task or a lease had its Androids")
	default:
		sc.Last = api.ScheduledRun{Time: now, Outcome: api.ScheduleRefused, Detail: fmt.Sprintf("%.1000s", failure.Describe(err).Message)}
		s.opts.Log.Warn("a schedule could not start its run", "schedule", sc.ID, "error", sc.Last.Detail)
	}
	return s.save(ctx, sc)
}

// AwaitsOwner reports whether an Android is as a lease's holder left it, until the farm's
// owner has seen to it. Admins may use such a one, but nothing that runs unattended should.
func AwaitsOwner(a api.Instance) bool {
	return a.Lease != nil && (a.Lease.State == api.TenancySetAside || a.Lease.State == api.TenancyAttention)
}

// run starts a schedule's run, on those of its Androids that do not await the owner.
func (s *Service) run(ctx context.Context, maker *auth.Caller, sc api.Schedule) (api.Task, error) {
	req := request(sc)
	androids, _ := s.opts.Farm.List(maker, sc.Selector) // starting the run reports the error
	if len(androids) > 0 && !slices.ContainsFunc(androids, func(a api.Instance) bool { return !AwaitsOwner(a) }) {
		return api.Task{}, api.Errorf(api.CodeBusy, "its Androids await the farm's owner")
	}
	for _, a := range androids {
		if AwaitsOwner(a) {
			req.Selector += fmt.Sprint(",!", a.ID)
		}
	}
	return s.opts.Runs.Run(ctx, maker, req)
}

func skip(sc *api.Schedule, now time.Time, why string) {
	sc.Skipped, sc.LastSkip, sc.SkipReason = sc.Skipped+1, now, why
}

func (s *Service) booting(maker *auth.Caller, selector string) bool {
	androids, _ := s.opts.Farm.List(maker, selector) // starting the run reports the error
	return slices.ContainsFunc(androids, func(a api.Instance) bool { return a.State.Up() && a.State != api.StateBooted })
}

// refresh notes that a schedule's last run has ended, or its maker's grant, and
// returns the maker. The outcome is copied because old tasks are forgotten.
func (s *Service) refresh(ctx context.Context, sc *api.Schedule) *auth.Caller {
	before := sc.ScheduleHistory
	if sc.Last.Outcome == api.ScheduleRunning {
		sc.Last.Outcome, sc.Last.Detail = outcome(s.opts.Tasks.Summary(ctx, auth.Daemon(), sc.Last.Task))
	}
	maker, err := s.maker(*sc)
	if err != nil && sc.Enabled {
		sc.Enabled, sc.Next, sc.Stopped = false, time.Time{}, whyEnded(err)
		s.opts.Log.Warn("a schedule has stopped", "schedule", sc.ID, "why", sc.Stopped)
	}
	if sc.ScheduleHistory != before {
		if err := s.save(ctx, sc); err != nil {
			s.opts.Log.Error("cannot store a schedule", "schedule", sc.ID, "error", err) // the next look finds the same
		}
	}
	return maker
}

func outcome(t api.Task, err error) (_ api.ScheduleOutcome, detail string) {
	switch {
	case api.CodeOf(err) == api.CodeNotFound:
		return api.ScheduleUnknown, "the farm no longer keeps the task"
	case err != nil || !t.State.Ended():
		return api.ScheduleRunning, ""
	case t.OK():
		return api.SchedulePassed, t.Message
	case t.State == api.TaskCancelled:
		return api.ScheduleCancelled, t.Message
	}
	return api.ScheduleFailed, cmp.Or(t.Error, t.Message)
}
