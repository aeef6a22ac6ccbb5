package server

import (
	"context"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// eventGap is the least time between two updates, in which changes merge.
const eventGap = 50 * time.Millisecond

func (s *Server) addEventRoutes() {
	mountSocket(s, route{id: "events", pattern: "GET /api/events", scope: api.ScopeRead, audited: true, summary: "Follow changes over a WebSocket of Event messages"},
		protocol{messages: []any{api.Event{}}, terse: true},
		func(ctx context.Context, k *socket, _ *none) error {
			changes := s.Events.Subscribe()
			defer changes.Close()
			feed := feed{s: s, socket: k, shown: map[int]bool{}}
			err := feed.everything(ctx, api.EventHello)
			for err == nil {
				select {
				case <-changes.Ready():
					err = feed.update(ctx, changes.Take())
					time.Sleep(eventGap)
				case <-ctx.Done():
					err = context.Cause(ctx)
				}
			}
			return err
		})
}

// feed words changes for one caller, who hears only of what it may read.
type feed struct {
	*socket
	s     *Server
	shown map[int]bool // the Androids that it has heard of
}

func (f feed) everything(ctx context.Context, kind api.EventType) (err error) {
	e := api.Event{Type: kind, Removed: []int{}}
	if e.Instances, err = f.s.Farm.List(f.caller, "all"); err != nil {
		return err
	}
	if e.Tasks, err = f.s.Tasks.List(ctx, f.caller, task.Filter{Active: true}); err != nil {
		return err
	}
	clear(f.shown)
	return f.send(ctx, e)
}

func (f feed) update(ctx context.Context, changes event.Changes) error {
	if changes.Overflow {
		return f.everything(ctx, api.EventResync)
	}
	e := api.Event{Type: api.EventUpdate, Instances: []api.Instance{}, Removed: []int{}, Tasks: []api.Task{}}
	for _, id := range changes.Androids {
		if instance, err := f.s.Farm.Get(f.caller, id); err == nil {
			instance.Spec = nil
			e.Instances = append(e.Instances, instance)
		} else if f.shown[id] {
			e.Removed = append(e.Removed, id)
			delete(f.shown, id)
		}
	}
	for _, id := range changes.Tasks {
		if t, err := f.s.Tasks.Summary(ctx, f.caller, id); err == nil {
			e.Tasks = append(e.Tasks, t)
		}
	}
	if err := f.caller.Err(); err != nil || len(e.Instances)+len(e.Removed)+len(e.Tasks) == 0 {
		return err
	}
	return f.send(ctx, e)
}

func (f feed) send(ctx context.Context, e api.Event) error {
	for _, instance := range e.Instances {
		f.shown[instance.ID] = true
	}
	return f.socket.send(ctx, e)
}
