package channel

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// gather is how long changes are collected, so that a gateway's hundred members make one notice.
const gather = 2 * time.Second

// A watcher remembers which troubles it has told of, so that each is told once however often the farm tries again.
type watcher struct {
	*Service
	failed, down map[string]bool        // by uid
	waiting      map[string]bool        // by task and Android
	stuck        map[string]api.Tenancy // by uid
}

func (s *Service) watch(ctx context.Context, changes *event.Subscription) {
	defer changes.Close()
	w := watcher{Service: s}
	for pause.For(ctx, gather) == nil {
		changes.Take()
		if len(s.all()) == 0 {
			w = watcher{Service: s}
		} else {
			w.look(ctx)
		}
		select {
		case <-ctx.Done():
		case <-changes.Ready():
		}
	}
}

func (w *watcher) look(ctx context.Context) {
	// What cannot be read now is read at the next change.
	if androids, err := w.sources.Androids(); err == nil {
		w.lookAtAndroids(androids)
		w.lookAtLeases(androids)
	}
	if tasks, err := w.sources.Tasks(ctx); err == nil {
		w.lookAtTasks(tasks)
	}
}

func (w *watcher) lookAtAndroids(androids []api.Instance) {
	failed, down := map[string]bool{}, map[string]bool{}
	var failing, falling, rising []api.NoticeAndroid
	for _, a := range androids {
		if a.State != api.StateError && !a.State.Up() {
			continue
		}
		failed[a.UID] = a.State == api.StateError || w.failed[a.UID] && a.State != api.StateBooted
		if failed[a.UID] && !w.failed[a.UID] {
			failing = w.with(failing, a.ID, a.LastError)
		}
		var tunnel api.Tunnel
		if a.Net != nil && a.Net.Tunnel != nil {
			tunnel = *a.Net.Tunnel
		}
		down[a.UID] = tunnel.State == api.TunnelDown || w.down[a.UID] && tunnel.State != api.TunnelUp
		switch {
		case down[a.UID] && !w.down[a.UID]:
			guard := "its kill switch is off"
			if a.Net.Killswitch {
				guard = "its kill switch holds"
			}
			falling = w.with(falling, a.ID, fmt.Sprintf("%s; %s: %s", guard, tunnel.Fault, tunnel.Detail))
		case !down[a.UID] && w.down[a.UID]:
			rising = w.with(rising, a.ID, "")
		}
	}
	w.failed, w.down = failed, down
	w.tell(news{kind: api.NoticeAndroidFailed, group: api.EventsFailures, subject: "androids", page: "androids"}, failing, "the farm cannot run %s, and keeps trying")
	w.tell(news{kind: api.NoticeTunnelDown, group: api.EventsTunnels, subject: "tunnels", page: "network"}, falling, "the tunnel of %s is down")
	w.tell(news{kind: api.NoticeTunnelUp, group: api.EventsTunnels, subject: "tunnels", page: "network"}, rising, "the tunnel of %s is up again")
}

func (w *watcher) lookAtLeases(androids []api.Instance) {
	stuck, fresh := map[string]api.Tenancy{}, map[api.TenancyState][]api.NoticeAndroid{}
	for _, a := range androids {
		if t := a.Lease; t != nil && (t.State == api.TenancyAttention || t.State == api.TenancySetAside) {
			if stuck[a.UID] = *t; w.stuck[a.UID] != *t {
				fresh[t.State] = w.with(fresh[t.State], a.ID, "the lease "+t.Lease+": "+t.Reason)
			}
		}
	}
	w.stuck = stuck
	w.tell(news{kind: api.NoticeAttention, group: api.EventsAttention, subject: "leases", page: "leases"}, fresh[api.TenancyAttention], "a lease waits for the farm's owner on %s")
	w.tell(news{kind: api.NoticeAndroidFailed, group: api.EventsFailures, subject: "leases", page: "leases"}, fresh[api.TenancySetAside], "the farm has set %s aside, as a reset failed")
}

func (w *watcher) lookAtTasks(tasks []api.Task) {
	waiting := map[string]bool{}
	for _, t := range tasks {
		var stuck []api.NoticeAndroid
		for _, id := range slices.Sorted(maps.Keys(t.Progress)) {
			p := t.Progress[id]
			if p.State != api.RunNeedsAttention {
				continue
			}
			turn := fmt.Sprint(t.ID, " ", id, " ", p.Until.UnixMilli())
			if waiting[turn] = true; p.Attention != nil {
				p.Message = p.Attention.Message
			}
			if !w.waiting[turn] {
				stuck = w.with(stuck, id, p.Message)
			}
		}
		if stuck != nil {
			w.tell(w.aboutTask(t, api.NoticeAttention, api.EventsAttention), stuck, "the task "+t.ID+" waits for a person on %s")
		}
	}
	w.waiting = waiting
}

// tell posts news of some Androids, if there are any. The summary has a place for them.
func (s *Service) tell(n news, androids []api.NoticeAndroid, summary string) {
	which := fmt.Sprintf("%d Androids", len(androids))
	switch len(androids) {
	case 0:
		return
	case 1:
		which = fmt.Sprint("Android ", androids[0].ID)
	}
	n.data.Summary, n.data.Androids = fmt.Sprintf(summary, which), androids
	s.post(n)
}
