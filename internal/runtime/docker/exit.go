package docker

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/runtime"
)

// CheckAddress implements runtime.Networker.
func (r *Runtime) CheckAddress(ctx context.Context, plan runtime.Plan) error {
	s, err := r.running(plan)
	if err != nil || s.current().Net.Mode == api.NetNone {
		return err
	}
	status, err := s.client.PublicAddress(ctx, r.opts.Config().Network.VPN.PublicIPURL)
	if err != nil {
		return api.Errorf(api.CodeUnavailable, "asking the sidecar of Android %d: %w", plan.ID, err)
	}
	s.learn(status)
	return nil
}

// Rotate implements runtime.Networker. Only the sidecar's Config changes.
func (r *Runtime) Rotate(ctx context.Context, plan runtime.Plan) error {
	s, err := r.running(plan)
	if err != nil {
		return err
	}
	s.steering.Lock()
	defer s.steering.Unlock()
	want, before := exit.Wanted(plan.Spec.Network, r.opts.Config().Network), s.current().Net
	switch {
	case before.Mode == api.NetGateway:
		return api.Errorf(api.CodeRefused, "Android %d leaves through the gateway %s, whose exit all its members share; "+
			"give that another profile with `sf gateway add`, and then run `sf gateway up`", plan.ID, before.Gateway)
	case before.Mode != api.NetVPN:
		return api.Errorf(api.CodeRefused, "Android %d has no VPN of its own to rotate: its network mode is %s", plan.ID, before.Mode)
	case want.Mode != api.NetVPN:
		return api.Errorf(api.CodeRefused, "the network mode of Android %d has changed since it started; `sf restart %[1]d` applies that", plan.ID)
	}
	config, err := r.opts.Exits.Rotate(ctx, plan.ID, want, before)
	if err != nil {
		return err
	}
	if err := s.configure(ctx, config); err != nil {
		return err
	}
	if now := s.current().Net; now.Tunnel != nil && now.Tunnel.State != api.TunnelUp {
		return api.Errorf(api.CodeUnavailable, "Android %d was moved, but %s", plan.ID, describe(now))
	} else if now.Profile == before.Profile && now.Tunnel != nil && now.Tunnel.Server == config.VPN.Avoid {
		return api.Errorf(api.CodeRefused, "Android %d reconnected to %s, the only server of the profile %s that answers, and it may have no other profile; "+
			"import more with `sf vpn import`, or unpin this one", plan.ID, now.Tunnel.Server, now.Profile)
	}
	return nil
}
