package docker

import (
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// Observe implements runtime.Keeper.
func (r *Runtime) Observe(plan runtime.Plan) runtime.Observation {
	w, u := wishFor(plan, r.opts.Config()), r.unit(plan.UID)
	r.mu.Lock()
	boxes, s := u.boxes, u.station
	r.mu.Unlock()

	seen := pair.AtRest(plan, w.Wish, w.Net)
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
	if s == nil || s.Life.Err() != nil {
		return seen
	}

	status := s.Status()
	seen.Warnings = append(seen.Warnings, s.Warnings()...)
	if status.Net.Mode == api.NetGateway {
		status.Net.Tunnel = r.gatewayTunnel(status.Net.Gateway)
	}
	seen.Net, seen.GPU, seen.Stale = &status.Net, &android.facts.GPU, android.labels[labelPlan] != pair.Digest(w)
	seen.Warnings = append(seen.Warnings, pair.NetworkWarning(status.Net), r.keyWarning(u, status.Net), status.Problem, r.relays.Fault(plan.ID))
	seen.Warnings = slices.DeleteFunc(seen.Warnings, func(w string) bool { return w == "" })
	return seen
}

// keyWarning is for a WireGuard key in two tunnels.
func (r *Runtime) keyWarning(u *unit, net api.NetStatus) string {
	if net.Provider != api.ProviderWireGuard || !slices.ContainsFunc(r.allUnits(), func(other *unit) bool {
		s := r.stationOf(other)
		return other != u && s != nil && s.Status().Net.Profile == net.Profile
	}) {
		return ""
	}
	return pair.SharedKey(net.Profile)
}
