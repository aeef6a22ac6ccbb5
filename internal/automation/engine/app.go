package engine

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func (r *run) launch(ctx context.Context, a flow.Launch) error {
	pkg := a.Package.Expand(r.values)
	err := r.command(ctx, func() error {
		if a.Fresh {
			if err := r.device.ForceStop(ctx, pkg); err != nil {
				return err
			}
		}
		_, err := r.device.Launch(ctx, pkg, a.Activity.Expand(r.values))
		return err
	})
	if err != nil {
		return err
	}
	r.app = pkg
	if a.Wait == nil {
		return nil
	}
	return r.waitFor(ctx, a.Wait)
}

func (r *run) stopApp(ctx context.Context, a flow.StopApp) error {
	pkg := a.Package.Expand(r.values)
	if pkg == r.app {
		r.app = ""
	}
	return r.command(ctx, func() error { return r.device.ForceStop(ctx, pkg) })
}

// command starts or stops an app. Unlike input, that comes to the same when
// done twice, so it is done again after a lost connection.
func (r *run) command(ctx context.Context, do func() error) error {
	r.stir()
	err := r.await(ctx, func() error {
		err := do()
		if code := api.CodeOf(err); err != nil && code != api.CodeDeviceUnavailable {
			return &failure{message: err.Error(), cause: err, absent: code == api.CodeNotFound}
		}
		return err
	})
	if err != nil {
		return err
	}
	return sleep(ctx, r.Settle)
}
