package docker

import (
	"context"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/runtime"
)

// CheckAddress implements runtime.Networker.
func (r *Runtime) CheckAddress(ctx context.Context, plan runtime.Plan) error {
	s, err := r.running(plan)
	if err != nil {
		return err
	}
	return s.CheckAddress(ctx, plan.ID, r.opts.Config().Network.VPN.PublicIPURL)
}

// Rotate implements runtime.Networker.
func (r *Runtime) Rotate(ctx context.Context, plan runtime.Plan) error {
	s, err := r.running(plan)
	if err != nil {
		return err
	}
	return s.Rotate(ctx, plan, r.opts.Exits)
}

// Drill implements runtime.Networker.
func (r *Runtime) Drill(ctx context.Context, plan runtime.Plan, send func() error) (sidecar.Drill, error) {
	s, err := r.running(plan)
	if err != nil {
		return sidecar.Drill{}, err
	}
	return s.Drill(ctx, plan.ID, send)
}
