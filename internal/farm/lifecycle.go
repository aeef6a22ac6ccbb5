package farm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

var actions = []api.Action{api.ActionStart, api.ActionStop, api.ActionRestart, api.ActionRecreate, api.ActionDelete}

// request is what a task stores, so that the next daemon can go on with it.
type request struct {
	change
	Chosen Chosen `json:"chosen"`
}

// Act starts a task that starts, stops, restarts, recreates or deletes Androids.
func (f *Farm) Act(ctx context.Context, caller *auth.Caller, req api.BulkRequest) (api.Task, error) {
	chosen, err := f.Select(caller, req.Selector)
	if err != nil {
		return api.Task{}, err
	}
	if !slices.Contains(actions, req.Action) {
		return api.Task{}, api.Errorf(api.CodeValidation, "action: use start, stop, restart, recreate or delete")
	}
	c := change{Action: req.Action, KeepData: req.KeepData, NoBackup: req.NoBackup, Force: req.Force}
	r := request{change: c, Chosen: chosen}
	spec := task.Spec{Kind: string(c.Action), Title: string(c.Action), Targets: chosen.IDs(), Hold: task.HoldLife, Resume: r}
	return f.opts.Tasks.Start(ctx, caller, spec, f.work(caller, r))
}

// Resume returns the work of an Act task that an earlier daemon left unfinished.
func (f *Farm) Resume(params json.RawMessage) (task.Work, error) {
	var r request
	err := json.Unmarshal(params, &r)
	return f.work(auth.Daemon(), r), err
}

func (f *Farm) work(caller *auth.Caller, r request) task.Work {
	return func(ctx context.Context, job *task.Job) (string, error) {
		a, c := f.byID(job.Android), r.change
		switch gone := !r.Chosen.has(a); {
		case gone && c.Action == api.ActionDelete:
			return "deleted", nil // by the daemon that began this task
		case gone:
			return "", deleted(job.Android)
		case c.Action == api.ActionStop:
			return "stopped", a.order(ctx, c)
		case c.Action == api.ActionDelete:
			return a.delete(ctx, caller, job, c)
		default:
			return a.bringUp(ctx, job, c)
		}
	}
}

// deletion says what deleting leaves behind.
func (a *android) deletion(c change) string {
	switch rec := a.record(); {
	case a.info.Attached:
		return "detached; the device itself is untouched"
	case rec.spec.DataVolume != "":
		return fmt.Sprintf("deleted; the adopted volume %s is kept", rec.spec.DataVolume)
	case c.KeepData && rec.started:
		return fmt.Sprintf("deleted; `sf create --runtime %s --data-volume %s` takes up its data", rec.runtime, rec.volume)
	default:
		return "deleted"
	}
}

func (a *android) bringUp(ctx context.Context, job *task.Job, c change) (string, error) {
	wasRunning := a.record().running
	if a.keeper == nil { // which has steps before that
		job.Say("booting")
	}
	if err := a.order(ctx, c); err != nil {
		return "", err
	}
	err := a.awaitVerdict(ctx, job.Say)
	cancelled := err != nil && ctx.Err() != nil && !task.Interrupted(ctx)
	if (cancelled || api.CodeOf(err) == api.CodeOverCapacity) && !wasRunning {
		// A start that is cancelled, or finds no room, leaves the Android as it found it.
		if err := a.order(context.WithoutCancel(ctx), change{Action: api.ActionStop}); err != nil {
			return "", err
		}
	}
	detail := []string{"booted"}
	if a.keeper != nil {
		detail = append(detail, a.view(a.farm.opts.Config()).Warnings...)
	}
	return strings.Join(detail, "; "), err
}

// awaitVerdict waits until the Android has booted, or has failed to.
func (a *android) awaitVerdict(ctx context.Context, report func(step string)) error {
	var state api.State
	var verdict error
	for step, shown := "", ""; ; shown = step {
		err := a.await(ctx, func() bool {
			// One that the restart policy has left down is stopped, and still has its error.
			if state = a.state; state == api.StateError || state == api.StateStopped && a.lastErr != nil {
				verdict = a.lastErr
			}
			if a.session != nil {
				step = a.session.step
			}
			return state == api.StateBooted || verdict != nil || step != shown
		})
		if err != nil || verdict != nil || state == api.StateBooted {
			return cmp.Or(err, verdict)
		}
		report(step)
	}
}
