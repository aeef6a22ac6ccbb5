package kube

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// unit is an Android that the farm has.
type unit struct {
	// changed is told whenever its Observation differs.
	changed func(news string)
	station *station // while its pod runs; guarded by Runtime.mu
	// fresh says that this daemon made its pod, and has not yet heard how the tunnel fared. Only Ensure uses it.
	fresh bool
}

// station is the sidecar of one pod.
type station struct {
	*pair.Station
	pod types.UID
}

// podName has a part of the uid, so that farms which share a namespace never meet.
func podName(plan runtime.Plan) string { return fmt.Sprintf("sf-android-%d-%.6s", plan.ID, plan.UID) }

// Watch implements runtime.Keeper.
func (r *Runtime) Watch(plan runtime.Plan, changed func(news string)) {
	r.mu.Lock()
	r.units[podName(plan)] = &unit{changed: changed}
	r.mu.Unlock()
	if r.ranBefore(r.life, plan) {
		r.follow()
	}
}

// Forget implements runtime.Keeper.
func (r *Runtime) Forget(plan runtime.Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.units, podName(plan))
}

// unit returns that of the pod with a name, or nil. None is forgotten while Ensure runs.
func (r *Runtime) unit(name string) *unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.units[name]
}

func (r *Runtime) allUnits() []*unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.units))
}

// stationOf returns the station of the pod with a name, or nil.
func (r *Runtime) stationOf(name string) *station {
	r.mu.Lock()
	defer r.mu.Unlock()
	if u := r.units[name]; u != nil {
		return u.station
	}
	return nil
}

// running returns the station of an Android, or says that it has none.
func (r *Runtime) running(plan runtime.Plan) (*station, error) {
	if s := r.stationOf(podName(plan)); s != nil {
		return s, nil
	}
	return nil, api.Errorf(api.CodeDeviceUnavailable, "the pod of Android %d is not running; `sf start %[1]d` starts it", plan.ID)
}

// hold makes a station an Android's, and follows it for as long as it lasts.
func (r *Runtime) hold(name string, s *station) {
	r.mu.Lock()
	u := r.units[name]
	u.station = s
	r.mu.Unlock()
	r.wg.Go(func() {
		s.Follow(u.changed)
		u.changed("")
	})
	r.judge(name) // for what ended before it was held
}

// release lets go of an Android's station.
func (r *Runtime) release(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if u := r.units[name]; u != nil && u.station != nil {
		u.station.End(pair.ErrReleased)
		u.station = nil
	}
}

// errLost ends a station whose node is lost. Its pod may be running still.
var errLost = errors.New("its node is lost")

// judge ends a station whose pod is of no more use.
func (r *Runtime) judge(name string) {
	s := r.stationOf(name) // first, so that only what is seen after its start can end it
	if s == nil {
		return
	}
	pod := r.cached(name)
	if pod != nil && pod.UID != s.pod {
		pod = nil
	}
	if lost(pod) {
		s.End(errLost)
	} else if err := death(pod, s.Prepared()); err != nil {
		s.End(err)
	}
}
