package docker

import (
	"context"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/runtime"
)

// running returns the station of an Android, or says that it has none.
func (r *Runtime) running(plan runtime.Plan) (*station, error) {
	if s := r.stationOf(r.unit(plan.UID)); s != nil {
		return s, nil
	}
	return nil, api.Errorf(api.CodeDeviceUnavailable, "the containers of Android %d are not running; `sf start %[1]d` starts them", plan.ID)
}

// Connect implements runtime.Runtime.
func (r *Runtime) Connect(ctx context.Context, plan runtime.Plan) (adb.Conn, error) {
	s, err := r.running(plan)
	if err != nil {
		return nil, err
	}
	key, err := r.opts.Key()
	if err != nil {
		return nil, err
	}
	conn, err := s.Connect(ctx, plan.ID, key)
	if err != nil && s.Life.Err() != nil {
		mourning, cancel := uncancelled(ctx)
		defer cancel()
		return nil, r.mourn(mourning, plan, s)
	}
	return conn, err
}

// Prepare implements runtime.Keeper.
func (r *Runtime) Prepare(ctx context.Context, plan runtime.Plan, d *device.Device) error {
	s, err := r.running(plan)
	if err != nil {
		return err
	}
	return s.Prepare(ctx, d, plan, r.opts.Config(), r.borrowers)
}

// Diagnose implements runtime.Keeper.
func (r *Runtime) Diagnose(ctx context.Context, plan runtime.Plan) string {
	boxes, _ := r.look(ctx, r.unit(plan.UID))
	switch android := boxes[roleAndroid]; {
	case android == nil:
		return ""
	case android.state.Paused:
		return fmt.Sprintf("it is paused; `docker unpause %s` lets it go on", android.name)
	case android.state.OOMKilled:
		return "the kernel killed some of its processes for lack of memory; raise resources.memory_mb"
	default:
		return redroid.ExplainHang(r.logOf(ctx, android.id))
	}
}
