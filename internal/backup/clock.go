package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/schedule"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	// longestNap is how soon a changed setting, or a clock that was set, is noticed.
	longestNap = 5 * time.Second
	busyPoll   = 250 * time.Millisecond
	// batch is how many Androids one task of a round holds.
	batch       = 4
	maxFailures = 100
)

// patience is how long a round waits for Androids that are busy or booting.
var patience = 30 * time.Minute

func (s *Service) loadSchedule(ctx context.Context) (state api.BackupSchedule, err error) {
	err = s.opts.DB.QueryRowContext(context.WithoutCancel(ctx), `SELECT schedule FROM backup_state`).Scan(store.JSON{V: &state})
	return state, err
}

func (s *Service) saveSchedule(ctx context.Context, state api.BackupSchedule) error {
	defer s.changed()
	return store.Exec(ctx, s.opts.DB, `UPDATE backup_state SET schedule = ?`, store.JSON{V: state})
}

// follow gives the state the due time of the present settings. It reports whether that is a change.
func (s *Service) follow(state *api.BackupSchedule, now time.Time) (changed bool) {
	before, settings := *state, s.opts.Config().Backup
	state.Cron, state.Selector = settings.Schedule, settings.ScheduleSelector
	if cron, err := schedule.ParseCron(state.Cron); err != nil {
		state.Next = time.Time{}
	} else if state.Cron != before.Cron || state.Next.IsZero() || cron.Stale(state.Next, now) {
		state.Next = cron.Next(now)
	}
	return state.Cron != before.Cron || !state.Next.Equal(before.Next)
}

func (s *Service) scheduleView(ctx context.Context) (*api.BackupSchedule, error) {
	state, err := s.loadSchedule(ctx)
	if s.follow(&state, store.Now()); err != nil || state.Cron == "" {
		return nil, err
	}
	if _, err := schedule.ParseCron(state.Cron); err != nil {
		state.Failures = []string{err.Error()}
	}
	return &state, nil
}

// Run makes backups as backup.schedule says, until ctx ends. The next due time is
// stored before a round begins, so after any time down there is one round.
func (s *Service) Run(ctx context.Context) {
	for {
		nap, err := s.attend(ctx)
		if err != nil && ctx.Err() == nil {
			s.opts.Log.Error("cannot keep the schedule of backups", "error", failure.Describe(err))
		}
		if pause.For(ctx, nap) != nil {
			return
		}
	}
}

func (s *Service) attend(ctx context.Context) (nap time.Duration, err error) {
	state, err := s.loadSchedule(ctx)
	if err != nil {
		return longestNap, err
	}
	now := store.Now()
	if changed := s.follow(&state, now); changed || state.Running {
		if state.Running {
			state.Running, state.Failures = false, append(state.Failures, "the daemon stopped before the round had ended")
		}
		if err := s.saveSchedule(ctx, state); err != nil {
			return longestNap, err
		}
	}
	if state.Next.IsZero() {
		return longestNap, nil
	} else if now.Before(state.Next) {
		return min(longestNap, state.Next.Sub(now)), nil
	}
	state = api.BackupSchedule{Last: now, Running: true}
	s.follow(&state, now)
	if err := s.saveSchedule(ctx, state); err != nil {
		return longestNap, err
	}
	if (&round{Service: s, state: &state, caller: auth.Daemon()}).run(ctx); ctx.Err() != nil {
		state.Failures = append(state.Failures, "the daemon stopped before the round had ended")
	}
	state.Running = false
	s.follow(&state, store.Now())
	if cron, err := schedule.ParseCron(state.Cron); err == nil && ctx.Err() == nil {
		state.Next = cron.Next(store.Now()) // a long round is not followed at once by the next
	}
	return 0, s.saveSchedule(ctx, state)
}

// round is the backups of one due time: the farm's, and then each Android's.
type round struct {
	*Service
	state  *api.BackupSchedule
	caller *auth.Caller
}

func (r *round) failf(format string, args ...any) {
	line := fmt.Sprintf("%.500s", fmt.Sprintf(format, args...))
	r.opts.Log.Warn("a scheduled backup failed", "why", line)
	if len(r.state.Failures) < maxFailures {
		r.state.Failures = append(r.state.Failures, line)
	}
}

func (r *round) run(ctx context.Context) {
	t, err := r.startFarm(ctx, r.caller, api.BackupScheduled, "")
	r.await(ctx, t, err)

	chosen, err := r.opts.Farm.Pick(r.caller, r.state.Selector)
	if err != nil && len(r.opts.Farm.Definitions()) > 0 {
		r.failf("backup.schedule_selector: %v", err)
	}
	for giveUp := time.Now().Add(patience); len(chosen) > 0 && ctx.Err() == nil; {
		if ready := r.ready(chosen); len(ready) > 0 {
			if t, err := r.start(ctx, r.caller, ready, api.BackupScheduled); api.CodeOf(err) != api.CodeBusy {
				maps.DeleteFunc(chosen, func(id int, _ string) bool { return ready[id] != "" })
				r.await(ctx, t, err)
				continue
			}
		}
		if time.Now().After(giveUp) {
			for _, id := range chosen.IDs() {
				r.failf("Android %d: it stayed busy, or did not finish booting", id)
			}
			return
		}
		_ = pause.For(ctx, busyPoll) // the loop looks at ctx
	}
}

// ready returns the next few that nothing uses, and strikes off those with nothing to back up.
func (r *round) ready(chosen farm.Chosen) farm.Chosen {
	ready := farm.Chosen{}
	for _, id := range chosen.IDs() {
		d, _ := r.opts.Farm.Definition(id)
		switch in, err := r.opts.Farm.Get(r.caller, id); {
		case err != nil || d.UID != chosen[id] || !d.HasData():
			delete(chosen, id)
		case schedule.AwaitsOwner(in): // a backup would stop it, keep its holder's data, and push a good one out
			r.failf("Android %d: it is as a lease left it, and awaits the farm's owner; `sf ls` says why", id)
			delete(chosen, id)
		case in.Busy == "" && r.opts.Farm.Admit(r.caller, []int{id}) == nil && (in.State == api.StateBooted || !in.State.Up()):
			if ready[id] = d.UID; len(ready) == batch {
				return ready
			}
		}
	}
	return ready
}

// await notes how a task that was just started ends.
func (r *round) await(ctx context.Context, t api.Task, err error) {
	if err == nil {
		if r.opts.Admin.Auditing() {
			r.opts.Admin.Record(r.caller, api.AuditEntry{Method: "SCHEDULE", Path: "backup", Androids: t.Targets, Task: t.ID})
		}
		t, err = r.opts.Tasks.Await(ctx, r.caller, t.ID)
	}
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		r.failf("%s", failure.Describe(err).Message)
	case len(t.Targets) > 0:
		r.state.Made += len(t.Targets) - len(t.Failed)
		for _, id := range slices.Sorted(slices.Values(t.Failed)) {
			r.failf("Android %d: %s", id, t.Results[id].Detail)
		}
	case t.OK():
		r.state.Made++
	default:
		r.failf("the farm: %s", t.Message)
	}
	_ = r.saveSchedule(ctx, *r.state) // the round's end stores it again
}
