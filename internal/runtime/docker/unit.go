package docker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/moby/moby/api/types/events"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/runtime"
)

const (
	pollPause   = 20 * time.Millisecond
	enginePause = 2 * time.Second // between attempts to hear from Docker again
)

// errStopped ends a station when one of its containers no longer runs.
var errStopped = errors.New("a container stopped")

// unit is what is known of one Android's containers, or of a gateway's.
type unit struct {
	uid string
	// changed is told whenever what follows differs.
	changed func(news string)
	// looking keeps an older look at Docker from replacing a newer one.
	looking sync.Mutex

	// Guarded by Runtime.mu:
	boxes   map[string]*box // by role
	station *station        // while it runs
	place   *placement      // from the start of a start until it stops
}

// Watch implements runtime.Keeper.
func (r *Runtime) Watch(plan runtime.Plan, changed func(news string)) {
	u := &unit{uid: plan.UID, changed: changed}
	r.mu.Lock()
	r.units[u.uid] = u
	r.mu.Unlock()
	if r.ranBefore(r.life, plan) {
		r.lookSoon(u)
	}
}

// Forget implements runtime.Keeper.
func (r *Runtime) Forget(plan runtime.Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.units, plan.UID)
}

// unit returns the unit with a uid. Of one that was removed, nothing is known.
func (r *Runtime) unit(uid string) *unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	if u := r.units[uid]; u != nil {
		return u
	}
	return &unit{uid: uid, changed: func(string) {}}
}

func (r *Runtime) allUnits() []*unit {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.units))
}

func (r *Runtime) stationOf(u *unit) *station {
	r.mu.Lock()
	defer r.mu.Unlock()
	return u.station
}

func (r *Runtime) ours() client.Filters {
	return client.Filters{}.Add("label", labelFarm+"="+r.opts.Prefix)
}

// look asks Docker for a unit's containers, and ends its station if one has stopped.
func (r *Runtime) look(ctx context.Context, u *unit) (map[string]*box, error) {
	r.following.Do(func() { r.wg.Go(r.followEvents) })
	u.looking.Lock()
	defer u.looking.Unlock()
	running := r.stationOf(u) // first, so that only what is seen after its start can end it
	list, err := r.engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: r.ours().Add("label", labelUID+"="+u.uid)})
	if err != nil {
		return nil, r.explain(err)
	}
	boxes := map[string]*box{}
	for _, item := range list.Items {
		// The list lags behind the event that says a container died.
		b, err := r.inspect(ctx, item.ID)
		if err != nil {
			return nil, err
		}
		if b != nil {
			boxes[b.labels[labelRole]] = b
		}
	}
	r.mu.Lock()
	u.boxes = boxes
	r.mu.Unlock()
	if running != nil && slices.ContainsFunc(running.boxes, func(b *box) bool { return !b.stillRuns(boxes) }) {
		running.End(errStopped)
	}
	u.changed("")
	return boxes, nil
}

// lookSoon looks in the background. If that fails, followEvents looks again
// when Docker is back.
func (r *Runtime) lookSoon(u *unit) {
	r.wg.Go(func() { _, _ = r.look(r.life, u) })
}

// followEvents looks at a unit whenever Docker reports a change to its containers.
func (r *Runtime) followEvents() {
	filters := r.ours().Add("type", string(events.ContainerEventType)).Add("event", "start", "die", "destroy", "pause", "unpause")
	for ; r.life.Err() == nil; _ = pause.For(r.life, enginePause) {
		stream := r.engine.Events(r.life, client.EventsListOptions{Filters: filters})
		if _, err := r.engine.Ping(r.life, client.PingOptions{}); err == nil {
			r.wg.Go(r.catchUp)
		}
		for listening := true; listening; {
			select {
			case event := <-stream.Messages:
				r.lookSoon(r.unit(event.Actor.Attributes[labelUID]))
			case err := <-stream.Err:
				r.opts.Log.Debug("not hearing from Docker", "error", err)
				listening = false
			}
		}
	}
}

// catchUp looks at every unit, for what happened while no events were heard.
func (r *Runtime) catchUp() {
	_ = r.sweepTools(r.life) // it is done again before any volume is used
	for _, u := range r.allUnits() {
		if _, err := r.look(r.life, u); err != nil {
			return
		}
	}
}
