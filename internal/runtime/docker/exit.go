package docker

import (
	"context"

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
