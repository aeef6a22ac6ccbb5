package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/runtime"
)

// Stop implements runtime.Runtime. The containers stay, with their logs, and
// keep `docker volume prune` from taking the data.
func (r *Runtime) Stop(ctx context.Context, plan runtime.Plan) error {
	u := r.unit(plan.UID)
	r.release(u)
	boxes, err := r.look(ctx, u)
	if err != nil {
		return r.unlessNeverRan(ctx, plan, err)
	}
	// Android first, while it is still behind its firewall.
	for _, role := range []string{roleAndroid, roleNet} {
		if err := r.halt(ctx, boxes[role]); err != nil {
			return err
		}
	}
	_, err = r.look(ctx, u)
	return errors.Join(err, r.vacate(plan))
}

// vacate gives back an Android's share of the host.
func (r *Runtime) vacate(plan runtime.Plan) error {
	r.release(r.unit(plan.UID))
	return r.relays.Release(plan.ID)
}

// Absent implements runtime.Keeper.
func (r *Runtime) Absent(ctx context.Context, plan runtime.Plan) bool {
	_, err := r.look(ctx, r.unit(plan.UID))
	return err != nil && ctx.Err() == nil && !r.ranBefore(ctx, plan)
}

// unlessNeverRan lets an Android be stopped and removed where Docker never was.
func (r *Runtime) unlessNeverRan(ctx context.Context, plan runtime.Plan, err error) error {
	if r.ranBefore(ctx, plan) {
		return err
	}
	return nil
}

// Remove implements runtime.Runtime.
func (r *Runtime) Remove(ctx context.Context, plan runtime.Plan, keepData bool) error {
	if _, err := r.look(ctx, r.unit(plan.UID)); err != nil {
		return r.unlessNeverRan(ctx, plan, err)
	}
	own, err := r.volume(ctx, plan.OwnVolume)
	if err != nil {
		return err
	}
	ours := own != nil && own.Labels[labelUID] == plan.UID
	if ours && !keepData && r.otherHome(own) != "" {
		return inOtherHome(own.Name, r.otherHome(own))
	}
	if err := r.Stop(ctx, plan); err != nil { // so that its VPN's server hears of it
		return err
	}
	if err := r.removeContainers(ctx, plan); err != nil {
		return err
	}
	switch {
	case keepData && own == nil: // it may start afresh
		return r.volumes.Set(ctx, plan.ID, "")
	case keepData && ours:
		return r.unanchor(ctx, own.Name)
	case keepData:
		return nil
	}
	boxes, err := r.look(ctx, r.unit(plan.UID))
	if err != nil {
		return err
	}
	if err := r.remove(ctx, slices.Collect(maps.Values(boxes))...); err != nil {
		return err
	}
	return r.Drop(ctx, runtime.Volume{Name: plan.OwnVolume, Owner: plan.UID})
}

// removeContainers removes an Android's pair.
func (r *Runtime) removeContainers(ctx context.Context, plan runtime.Plan) error {
	u := r.unit(plan.UID)
	r.release(u)
	boxes, err := r.look(ctx, u)
	if err == nil {
		err = r.remove(ctx, boxes[roleAndroid], boxes[roleNet])
	}
	if err == nil {
		_, err = r.look(ctx, u)
	}
	return errors.Join(err, r.vacate(plan))
}

// mourn returns nil while a station lasts. After that it stops what is left of
// the pair, and says what happened.
func (r *Runtime) mourn(ctx context.Context, plan runtime.Plan, s *station) error {
	cause := context.Cause(s.Life)
	if cause == nil {
		return nil
	}
	boxes, err := r.look(ctx, r.unit(plan.UID))
	if err != nil {
		r.release(r.unit(plan.UID))
		return err
	}
	kind := runtime.ErrDied
	var why string
	switch android, net := boxes[roleAndroid], boxes[roleNet]; {
	case android == nil || net == nil:
		why = "one of its containers was removed from outside the farm"
	case !android.state.Running && android.state.ExitCode == redroid.ExitReboot && s.Prepared():
		kind, why = runtime.ErrRebooted, "it was told to reboot"
	case !android.state.Running:
		why = redroid.ExplainExit(android.state.ExitCode, android.state.OOMKilled, r.logOf(ctx, android.id))
	case !net.state.Running:
		why = fmt.Sprintf("its network sidecar ended with the code %d, which cut it off; `docker logs %s` has its last words", net.state.ExitCode, net.name)
	case errors.Is(cause, errStopped):
		why = "one of its containers was restarted from outside the farm"
	default:
		why = "its network sidecar " + cause.Error()
	}
	died := api.Errorf(api.CodeDeviceUnavailable, "Android %d %w: %s", plan.ID, kind, why)
	return cmp.Or(r.Stop(ctx, plan), error(died))
}
