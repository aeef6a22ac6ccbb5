package kube

import (
	"context"

	"github.com/superfarm/superfarm/internal/runtime"
)

// ranBefore reports whether an Android may have anything in the cluster.
func (r *Runtime) ranBefore(ctx context.Context, plan runtime.Plan) bool {
	known, err := r.known.Get(ctx, plan.ID)
	return known != "" || err != nil
}

// Absent implements runtime.Keeper.
func (r *Runtime) Absent(ctx context.Context, plan runtime.Plan) bool {
	if r.ranBefore(ctx, plan) {
		return false
	}
	_, err := r.open(ctx)
	return err != nil && ctx.Err() == nil
}

// Stop implements runtime.Runtime. A stopped Android is only its claim.
func (r *Runtime) Stop(ctx context.Context, plan runtime.Plan) error {
	r.release(podName(plan))
	if !r.ranBefore(ctx, plan) {
		return nil
	}
	l, err := r.open(ctx)
	if err != nil {
		return err
	}
	return r.remove(ctx, l, podName(plan))
}

// Remove implements runtime.Runtime.
func (r *Runtime) Remove(ctx context.Context, plan runtime.Plan, keepData bool) error {
	if err := r.Stop(ctx, plan); err != nil || !r.ranBefore(ctx, plan) {
		return err
	}
	if !keepData {
		return r.Drop(ctx, runtime.Volume{Name: plan.OwnVolume, Owner: plan.UID})
	}
	if own, err := r.linked.Load().Claims.Get(ctx, plan.OwnVolume); own != nil || err != nil {
		return err
	}
	return r.volumes.Set(ctx, plan.ID, "") // it may start afresh
}
