package farm

import (
	"cmp"
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/runtime"
)

// Net returns an Android's network. With refresh, one that runs first asks for
// its public address.
func (f *Farm) Net(ctx context.Context, caller *auth.Caller, id int, refresh bool) (api.NetStatus, error) {
	a, networker, err := f.networkerOf(caller, api.ScopeRead, "look at an Android's network", id)
	if err != nil {
		return api.NetStatus{}, err
	}
	if plan, runs := a.runningPlan(); refresh && runs {
		if err := networker.CheckAddress(ctx, plan); err != nil {
			return api.NetStatus{}, err
		}
	}
	return *a.view(f.opts.Config()).Net, nil
}

// Rotate moves a running Android to another VPN exit.
func (f *Farm) Rotate(ctx context.Context, caller *auth.Caller, id int) (api.NetStatus, error) {
	a, networker, err := f.networkerOf(caller, api.ScopeOperate, "change an Android's exit", id)
	if err != nil {
		return api.NetStatus{}, err
	}
	plan, runs := a.runningPlan()
	if !runs {
		return api.NetStatus{}, notRunning(id)
	}
	if err := networker.Rotate(ctx, plan); err != nil {
		return api.NetStatus{}, err
	}
	return *a.view(f.opts.Config()).Net, nil
}

// Drill is runtime.Networker.Drill, for an Android whose Instance has a Net.
func (h *Handle) Drill(ctx context.Context, send func() error) (sidecar.Drill, error) {
	_, networker, err := h.android.farm.networkerOf(h.caller, api.ScopeOperate, "try an Android's kill switch", h.android.id)
	if err := cmp.Or(h.Err(), err); err != nil {
		return sidecar.Drill{}, err
	}
	return networker.Drill(ctx, h.session.plan, send)
}

func (f *Farm) networkerOf(caller *auth.Caller, need api.Scope, what string, id int) (*android, runtime.Networker, error) {
	a, err := f.find(caller, need, what, id)
	if err != nil {
		return nil, nil, err
	}
	networker, ok := a.runtime.(runtime.Networker)
	if !ok {
		return nil, nil, api.Errorf(api.CodeRefused, "Android %d is %s, whose network the farm does not control", id, a.info.Noun)
	}
	return a, networker, nil
}

// runningPlan returns the plan that the Android was started with, if it is up.
func (a *android) runningPlan() (runtime.Plan, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil || !a.session.occupies {
		return runtime.Plan{}, false
	}
	return a.session.plan, true
}
