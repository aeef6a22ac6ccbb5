package kube

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/kube/inpod"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// Observe implements runtime.Keeper.
func (r *Runtime) Observe(plan runtime.Plan) runtime.Observation {
	w, name := wishFor(plan, r.opts.Config()), podName(plan)
	seen, pod := pair.AtRest(plan, w.Wish, w.Net), r.cached(name)
	if pod == nil || r.checkOurs(r.linked.Load(), pod) != nil {
		return seen
	}
	var facts inpod.Facts
	if end := container(pod, rolePrepare).State.Terminated; end != nil {
		_ = json.Unmarshal([]byte(end.Message), &facts) // one that failed has left its log
	}
	seen.Node, seen.Simulated = pod.Spec.NodeName, facts.Simulated
	for _, c := range pod.Spec.Containers { // a webhook may have added others
		if c.Name == roleAndroid {
			seen.Image = c.Image
		}
	}
	for _, role := range []string{roleAndroid, roleNet} {
		seen.Containers = append(seen.Containers, api.Container{Name: name + "/" + role, Role: role, State: stateOf(pod, role)})
	}
	s := r.stationOf(name)
	if s == nil || s.Life.Err() != nil {
		return seen
	}
	status := s.Status()
	seen.Net, seen.Stale = &status.Net, pod.Labels[labelPlan] != pair.Digest(w)
	seen.Warnings = slices.Concat(seen.Warnings, s.Warnings(), []string{pair.NetworkWarning(status.Net), r.keyWarning(s, status.Net), status.Problem})
	if !facts.Shielded && !facts.Simulated {
		seen.Warnings = append(seen.Warnings, pair.Unshielded)
	}
	seen.Warnings = slices.DeleteFunc(seen.Warnings, func(w string) bool { return w == "" })
	return seen
}

// stateOf gives a container's state in Docker's words.
func stateOf(pod *corev1.Pod, role string) string {
	switch state := container(pod, role).State; {
	case lost(pod):
		return "unknown"
	case pod.DeletionTimestamp != nil:
		return "removing"
	case state.Running != nil:
		return "running"
	case state.Terminated != nil:
		return "exited"
	default:
		return "created"
	}
}

func (r *Runtime) keyWarning(own *station, net api.NetStatus) string {
	if net.Provider != api.ProviderWireGuard {
		return ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, u := range r.units {
		if u.station != nil && u.station != own && u.station.Status().Net.Profile == net.Profile {
			return pair.SharedKey(net.Profile)
		}
	}
	return ""
}
