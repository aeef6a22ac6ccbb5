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
	seen.Warnings = append(seen.Warnings, networkWarning(status.Net), status.Problem, r.relays.Fault(plan.ID))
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
