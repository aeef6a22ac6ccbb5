package bench

import (
	"bytes"
	"context"
	"errors"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// rig is a scratch farm with the one Android of a session.
type rig struct {
	*scratch
	android int
}

func (r *rig) selector() string { return strconv.Itoa(r.android) }

// boot starts an Android with the screen that a goal was made for.
func (r *rig) boot(ctx context.Context, g *goal) error {
	spec := api.Spec{AndroidVersion: "14", Width: new(720), Height: new(1280), DPI: new(320)}
	if g.recording != nil {
		spec.Width, spec.Height, spec.DPI = new(1080), new(2280), new(440)
	}
	made, err := r.Farm.Create(ctx, auth.Daemon(), api.CreateRequest{Runtime: api.RuntimeSim, Template: spec})
	if err != nil {
		return err
	}
	r.android = made[0].ID
	started, err := r.Farm.Act(ctx, auth.Daemon(), api.BulkRequest{Action: api.ActionStart, Selector: r.selector()})
	if err != nil {
		return err
	}
	return r.await(ctx, started)
}

// install makes a goal's app open where the goal begins.
func install(ctx context.Context, d *device.Device, g *goal) error {
	if g.recording == nil {
		return nil
	}
	packed, err := g.recording.Pack()
	if err != nil {
		return err
	}
	return d.Install(ctx, bytes.NewReader(packed), int64(len(packed)), device.InstallOptions{Grant: true})
}

// await waits for a task, and says why it did not succeed.
func (r *rig) await(ctx context.Context, t api.Task) error {
	t, err := r.Tasks.Await(ctx, auth.Daemon(), t.ID)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil || t.OK():
		return err
	case len(t.Failed) > 0:
		return errors.New(t.Results[t.Failed[0]].Detail)
	}
	return errors.New(t.Error)
}
