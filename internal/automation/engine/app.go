package engine

import (
	"context"
	"slices"
)

// Launch opens an app: an activity of it or, for "", the one that its icon opens.
func (d *Driver) Launch(ctx context.Context, pkg, activity string) error {
	return d.LaunchBy(ctx, pkg, func() error {
		_, err := d.device.Launch(ctx, pkg, activity)
		return err
	})
}

// LaunchBy is Launch with a Command of the script's own.
func (d *Driver) LaunchBy(ctx context.Context, pkg string, start func() error) error {
	if !slices.Contains(d.launched, pkg) {
		d.launched = append(d.launched, pkg)
	}
	err := d.Command(ctx, start)
	if err == nil {
		d.app, d.visited = pkg, nil
	}
	return err
}

// StopApp force-stops an app.
func (d *Driver) StopApp(ctx context.Context, pkg string) error {
	if pkg == d.app {
		d.app = ""
	}
	return d.Command(ctx, func() error { return d.device.ForceStop(ctx, pkg) })
}
