package farm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Safety keeps a copy of an Android's data before something that may lose it.
type Safety interface {
	SafetyBackup(ctx context.Context, caller *auth.Caller, d *Data, reason api.BackupReason) (archive string, err error)
}

// SetSafety must be called before any task runs.
func (f *Farm) SetSafety(s Safety) { f.safety = s }

// atRisk reports whether a risky action calls for a safety backup.
func (d *Data) atRisk() bool {
	f := d.a.farm
	return f.safety != nil && f.opts.Config().Backup.AutoBeforeRisky && d.Info().Exists
}

// Safeguard makes a safety backup if one is called for. It returns words to add
// to a task's result, which are empty or begin with "; ". Without force, a backup
// that fails is an error. Call it inside WhileStopped, if the data is to be replaced.
func (d *Data) Safeguard(ctx context.Context, caller *auth.Caller, reason api.BackupReason, force bool) (note string, err error) {
	if !d.atRisk() {
		return "", nil
	}
	archive, err := d.a.farm.safety.SafetyBackup(ctx, caller, d, reason)
	if err != nil {
		return d.unguarded(ctx, err, force)
	}
	return "; its data was first backed up as " + archive, nil
}

func (d *Data) unguarded(ctx context.Context, why error, force bool) (note string, err error) {
	switch message := failure.Describe(why).Message; {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(why, ErrNoData):
		return "", nil
	case force:
		d.a.note(slog.LevelWarn, "going on without a safety backup: %s", message)
		return "; WITHOUT a safety backup, which failed: " + message, nil
	default:
		return "", api.Errorf(api.CodeNeedsForce, "Android %d is left as it is, since its safety backup failed: %s; --force goes on without one", d.a.id, message)
	}
}

// delete removes the Android, once the data that goes with it has been backed up.
func (a *android) delete(ctx context.Context, caller *auth.Caller, job *task.Job, c change) (detail string, err error) {
	detail, started := a.deletion(c), a.record().started
	d, err := a.data(job.Say)
	if err == nil {
		d.own = true // an adopted volume stays
	}
	if err != nil || c.KeepData || c.NoBackup || !d.atRisk() || a.keeper != nil && a.keeper.Absent(ctx, a.record().plan(a.farm.opts.Config())) {
		return detail, a.order(ctx, c)
	}
	var note string
	if release, failed := a.keepDownAs(ctx, "stopped to be deleted"); failed != nil {
		note, err = d.unguarded(ctx, failed, c.Force)
	} else {
		if note, err = d.Safeguard(ctx, caller, api.BeforeDelete, c.Force); err == nil {
			// If the daemon is killed, the next one must not back up what is half removed.
			err = a.rewrite(ctx, func(r *record) { r.running, r.started = false, false })
		}
		release()
	}
	if err != nil {
		return "", err
	}
	if err := a.order(ctx, c); err != nil {
		// One that is interrupted is the next daemon's to finish.
		if !task.Interrupted(ctx) && a.rewrite(context.WithoutCancel(ctx), func(r *record) { r.started = started }) == nil {
			a.update(func() {
				if a.state == api.StateMissing {
					a.state = a.restingState()
				}
			})
		}
		return "", err
	}
	return detail + note, nil
}

// beforeVersionChange backs up Androids in a task, and returns what to say of each.
// The change was forced, so it goes on without a backup that fails: the data is
// untouched until the next start.
func (f *Farm) beforeVersionChange(ctx context.Context, caller *auth.Caller, changing Chosen) (map[int]api.Result, error) {
	spec := task.Spec{Kind: api.TaskBackup, Title: "back up before a change of version", Hold: task.HoldLife, Parallel: copiesAtOnce}
	for id := range changing {
		if d, err := f.Data(caller, changing, id, nil); err == nil && d.atRisk() {
			spec.Targets = append(spec.Targets, id)
		}
	}
	if len(spec.Targets) == 0 {
		return nil, nil
	}
	t, err := f.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		d, err := f.Data(caller, changing, job.Android, job.Say)
		if err != nil {
			return "", err
		}
		note, err := d.Safeguard(ctx, caller, api.BeforeVersionChange, true)
		return "the new version applies at its next start" + note, err
	})
	if err == nil {
		t, err = f.opts.Tasks.Await(ctx, caller, t.ID)
	}
	if err == nil && !t.OK() {
		err = api.Errorf(api.CodeCancelled, "nothing was changed, since the backups of task %s did not run to their end", t.ID)
	}
	if err != nil {
		return nil, fmt.Errorf("backing up before the change of version: %w", err)
	}
	return t.Results, nil
}
