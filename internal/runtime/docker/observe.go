package docker

import (
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/runtime"
)

// Observe implements runtime.Keeper.
func (r *Runtime) Observe(plan runtime.Plan) runtime.Observation {
	w, u := wishFor(plan, r.opts.Config()), r.unit(plan.UID)
	r.mu.Lock()
	boxes, s := u.boxes, u.station
	r.mu.Unlock()

	seen := runtime.Observation{Screen: w.Screen, Net: new(w.Net.Status())}
	if unused := w.Net.Unused(plan.Spec.Network); len(unused) > 0 {
		seen.Warnings = []string{"its network mode is " + w.Net.Mode + ", which ignores " + strings.Join(unused, ", ") + "; change network.mode to use that"}
	}
	for _, role := range []string{roleAndroid, roleNet} {
		if b := boxes[role]; b != nil {
			seen.Containers = append(seen.Containers, api.Container{Name: b.name, Role: role, State: string(b.state.Status)})
		}
	}
	android := boxes[roleAndroid]
	if android == nil {
		return seen
	}
	if r.opts.Config().Docker.NamePrefix != r.opts.Prefix {
		seen.Warnings = append(seen.Warnings, "docker.name_prefix has changed, and stays "+r.opts.Prefix+" until every Android that was made with that is removed and the daemon restarted")
	}
	seen.Simulated, seen.Image, seen.Contents = android.facts.Simulated, android.facts.Image, &android.facts.Contents
	if s == nil || s.life.Err() != nil {
		return seen
	}

	s.mu.Lock()
	status := s.status
	seen.Warnings = slices.Concat(seen.Warnings, s.warnings, s.unprepared)
	s.mu.Unlock()
	if status.Net.Mode == api.NetGateway {
		status.Net.Tunnel = r.gatewayTunnel(status.Net.Gateway)
	}
	seen.Net, seen.GPU, seen.Stale = &status.Net, &android.facts.GPU, android.labels[labelPlan] != digestOf(w)
	seen.Warnings = append(seen.Warnings, networkWarning(status.Net), r.keyWarning(u, status.Net), status.Problem, r.relays.Fault(plan.ID))
	seen.Warnings = slices.DeleteFunc(seen.Warnings, func(w string) bool { return w == "" })
	return seen
}

func networkWarning(net api.NetStatus) string {
	switch {
	case net.Tunnel == nil || net.Tunnel.State == api.TunnelUp:
		return ""
	case net.Killswitch:
		return "it is offline: " + describe(net)
	default:
		return "its traffic leaves directly, as its kill switch is off: " + describe(net)
	}
}

// keyWarning is for a WireGuard key in two tunnels: its server answers only the one that spoke last.
func (r *Runtime) keyWarning(u *unit, net api.NetStatus) string {
	if net.Provider != api.ProviderWireGuard || !slices.ContainsFunc(r.allUnits(), func(other *unit) bool {
		s := r.stationOf(other)
		return other != u && s != nil && s.current().Net.Profile == net.Profile
	}) {
		return ""
	}
	return "another tunnel has its WireGuard profile " + net.Profile + ", so both lose packets; give each a profile of its own, or share a gateway"
}
