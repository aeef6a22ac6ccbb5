package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Scratch is a farm of simulated Androids that no door leads to. So a user's
// selector never meets a bench's Android, and all that it stores goes in one step.
type Scratch struct {
	Farm  *farm.Farm
	Tasks *task.Manager
	Runs  *automation.Service
	Teach *teach.Service
	Pilot *pilot.Service
	// Close ends its tasks and Androids, and removes its files.
	Close func()
}

// rig is a scratch farm on which one session is played at a time.
type rig struct {
	*Scratch
	androids map[bool]*android // by whether it plays recordings
	datasets int
}

type android struct {
	id  int
	app *goal // the last whose app was installed
}

func (a *android) selector() string { return strconv.Itoa(a.id) }

// android returns a running one with the screen that a goal was made for.
func (r *rig) android(ctx context.Context, g *goal) (*android, error) {
	recorded := g.recording != nil
	if a := r.androids[recorded]; a != nil {
		return a, nil
	}
	spec := api.Spec{AndroidVersion: "14", Width: new(720), Height: new(1280), DPI: new(320)}
	if recorded {
		spec.Width, spec.Height, spec.DPI = new(1080), new(2280), new(440)
	}
	made, err := r.Farm.Create(ctx, auth.Daemon(), api.CreateRequest{Runtime: api.RuntimeSim, Template: spec})
	if err != nil {
		return nil, err
	}
	a := &android{id: made[0].ID}
	r.androids[recorded] = a
	started, err := r.Farm.Act(ctx, auth.Daemon(), api.BulkRequest{Action: api.ActionStart, Selector: a.selector()})
	if err != nil {
		return nil, err
	}
	return a, r.await(ctx, started)
}

// install makes a goal's app open where the goal begins.
func (a *android) install(ctx context.Context, d *device.Device, g *goal) error {
	if g.recording == nil || a.app != nil && a.app.app == g.app && a.app.recording.Opening() == g.recording.Opening() {
		return nil
	}
	packed, err := g.recording.Pack()
	if err != nil {
		return err
	}
	a.app = g
	return d.Install(ctx, bytes.NewReader(packed), int64(len(packed)), device.InstallOptions{Grant: true, Downgrade: true})
}

// await waits for a task, and says why it did not succeed.
func (r *rig) await(ctx context.Context, t api.Task) error {
	if err := cmp.Or(r.Tasks.Wait(ctx, auth.Daemon(), t.ID, nil), ctx.Err()); err != nil {
		return err
	}
	t, err := r.Tasks.Summary(ctx, auth.Daemon(), t.ID)
	switch {
	case err != nil || t.OK():
		return err
	case len(t.Failed) > 0:
		return errors.New(t.Results[t.Failed[0]].Detail)
	}
	return errors.New(t.Error)
}
