package pair

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/runtime"
)

// SharedKey is the warning for a WireGuard key in two tunnels: its server answers only the one that spoke last.
func SharedKey(profile string) string {
	return "another tunnel has its WireGuard profile " + profile + ", so both lose packets; give each a profile of its own, or share a gateway"
}

// CheckAddress has the sidecar of the Android with an id ask url for its public address.
func (s *Station) CheckAddress(ctx context.Context, id int, url string) error {
	if s.Status().Net.Mode == api.NetNone {
		return nil
	}
	status, err := s.client.PublicAddress(ctx, url)
	if err != nil {
		return api.Errorf(api.CodeUnavailable, "asking the sidecar of Android %d: %w", id, err)
	}
	s.learn(status)
	return nil
}

// Drill is sidecar.Client.Drill for the Android with an id.
func (s *Station) Drill(ctx context.Context, id int, send func() error) (sidecar.Drill, error) {
	found, err := s.client.Drill(ctx, send)
	if errors.Is(err, sidecar.ErrVersion) {
		err = api.Errorf(api.CodeRefused, "the sidecar of Android %d is too old to hold a drill; `sf restart %[1]d` replaces it", id)
	}
	return found, err
}

// Rotate moves an Android to another exit. Only the sidecar's Config changes.
func (s *Station) Rotate(ctx context.Context, plan runtime.Plan, exits *exit.Planner) error {
	s.steering.Lock()
	defer s.steering.Unlock()
	want, before := exit.Wanted(plan.Spec.Network, exits.Settings().Network), s.Status().Net
	switch {
	case before.Mode == api.NetGateway:
		return api.Errorf(api.CodeRefused, "Android %d leaves through the gateway %s, whose exit all its members share; "+
			"give that another profile with `sf gateway add`, and then run `sf gateway up`", plan.ID, before.Gateway)
	case before.Mode != api.NetVPN:
		return api.Errorf(api.CodeRefused, "Android %d has no VPN of its own to rotate: its network mode is %s", plan.ID, before.Mode)
	case want.Mode != api.NetVPN:
		return api.Errorf(api.CodeRefused, "the network mode of Android %d has changed since it started; `sf restart %[1]d` applies that", plan.ID)
	}
	config, err := exits.Rotate(ctx, plan.ID, want, before)
	if err != nil {
		return err
	}
	if err := s.Configure(ctx, config); err != nil {
		return err
	}
	if now := s.Status().Net; now.Tunnel != nil && now.Tunnel.State != api.TunnelUp {
		return api.Errorf(api.CodeUnavailable, "Android %d was moved, but %s", plan.ID, describe(now))
	} else if now.Profile == before.Profile && now.Tunnel != nil && now.Tunnel.Server == config.VPN.Avoid {
		return api.Errorf(api.CodeRefused, "Android %d reconnected to %s, the only server of the profile %s that answers, and it may have no other profile; "+
			"import more with `sf vpn import`, or unpin this one", plan.ID, now.Tunnel.Server, now.Profile)
	}
	return nil
}

// describe says in a sentence how a tunnel is doing, if there is one.
func describe(net api.NetStatus) string {
	way := "the VPN " + net.Profile
	switch net.Mode {
	case api.NetProxy:
		way = "the proxy " + net.Proxy
	case api.NetGateway:
		way = "the gateway " + net.Gateway
	}
	switch t := net.Tunnel; {
	case t == nil:
		return ""
	case t.State == api.TunnelUp:
		return fmt.Sprintf("%s is up, through %s", way, t.Server)
	case t.State == api.TunnelConnecting:
		return way + " is connecting"
	default:
		return fmt.Sprintf("%s is down (%s): %s", way, t.Fault, t.Detail)
	}
}

// NetworkWarning returns what there is to say of a tunnel that is not up, or "".
func NetworkWarning(net api.NetStatus) string {
	switch {
	case net.Tunnel == nil || net.Tunnel.State == api.TunnelUp:
		return ""
	case net.Killswitch:
		return "it is offline: " + describe(net)
	default:
		return "its traffic leaves directly, as its kill switch is off: " + describe(net)
	}
}

// AtRest returns what is known of an Android that does not run.
func AtRest(plan runtime.Plan, w Wish, net exit.Want) runtime.Observation {
	seen := runtime.Observation{Screen: w.Screen, Net: new(net.Status())}
	if unused := net.Unused(plan.Spec.Network); len(unused) > 0 {
		seen.Warnings = []string{"its network mode is " + net.Mode + ", which ignores " + strings.Join(unused, ", ") + "; change network.mode to use that"}
	}
	return seen
}
