package server

import (
	"context"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	// eventGap is the least time between two updates, in which changes merge.
	eventGap = 50 * time.Millisecond
	// gapPerAndroid lengthens it after a task on many Androids, which is sent whole each time.
	gapPerAndroid = 200 * time.Microsecond
)

type eventsQuery struct {
	Heartbeat int `query:"heartbeat" default:"15" minimum:"1" maximum:"3600" doc:"After this many seconds of silence comes an update with nothing in it."`
}

func (s *Server) addEventRoutes() {
	mountSocket(s, route{id: "events", pattern: "GET /api/events", scope: api.ScopeRead, audited: true, summary: "Follow changes over a WebSocket of Event messages"},
		protocol{messages: []any{api.Event{}}, terse: true},
		func(ctx context.Context, k *socket, in *eventsQuery) error {
			changes := s.Events.Subscribe()
			defer changes.Close()
			feed := feed{s: s, socket: k, shown: map[int]bool{}, gap: time.Duration(in.Heartbeat) * time.Second}
			feed.silence = time.NewTimer(feed.gap)
			defer feed.silence.Stop()
			err := feed.everything(ctx, api.EventHello, nil)
			for err == nil {
				select {
				case <-changes.Ready():
					err = feed.update(ctx, changes.Take())
					_ = pause.For(ctx, feed.rest) // the next turn sees why it ended
				case <-feed.silence.C:
					err = feed.send(ctx, emptyUpdate())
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
	// silence fires when it has heard nothing for gap. A browser cannot see pings,
	// so only a message tells it that the connection lives.
	silence *time.Timer
	gap     time.Duration
	rest    time.Duration // is due after the last update
}

// hears reports whether a caller may read what a topic is about.
func hears(caller *auth.Caller, topic api.Topic) bool {
	if caller.Lease() != "" { // it is not to learn when others do what
		return false
	}
	switch topic {
	case api.TopicApps, api.TopicDatasets, api.TopicRecordings, api.TopicPrograms, api.TopicFlows, api.TopicProfiles,
		api.TopicSchedules, api.TopicNetwork, api.TopicHelpers, api.TopicWindows, api.TopicSnapshots, api.TopicListen, api.TopicCamera:
		return caller.Has(api.ScopeRead)
	case api.TopicBackups, api.TopicModels, api.TopicApprovals, api.TopicPilot, api.TopicLeases, api.TopicWorkdirs:
		return caller.Has(api.ScopeRead)
	case api.TopicFixes, api.TopicImages, api.TopicUsage:
		return caller.Has(api.ScopeRead) && caller.ReachesAll()
	case api.TopicValues, api.TopicConversations:
		return caller.Has(api.ScopeOperate)
	default:
		return caller.Has(api.ScopeAdmin)
	}
}

func emptyUpdate() api.Event {
	return api.Event{Type: api.EventUpdate, Instances: []api.Instance{}, Removed: []int{}, Tasks: []api.Task{}}
}

func (f *feed) everything(ctx context.Context, kind api.EventType, topics []api.Topic) (err error) {
	e := api.Event{Type: kind, Removed: []int{}, Changed: topics}
	if e.Instances, err = f.s.Farm.List(f.caller, "all"); err != nil {
		return err
	}
	if e.Tasks, err = f.s.Tasks.List(ctx, f.caller, task.Filter{Active: true}); err != nil {
		return err
	}
	clear(f.shown)
	return f.send(ctx, e)
}

func (f *feed) update(ctx context.Context, changes event.Changes) error {
	e := emptyUpdate()
	f.rest = eventGap
	e.Changed = slices.DeleteFunc(changes.Topics, func(topic api.Topic) bool { return !hears(f.caller, topic) })
	if changes.Overflow {
		return f.everything(ctx, api.EventResync, e.Changed)
	}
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
			f.rest = max(f.rest, time.Duration(t.Total)*gapPerAndroid)
		}
	}
	if err := f.caller.Err(); err != nil || len(e.Instances)+len(e.Removed)+len(e.Tasks)+len(e.Changed) == 0 {
		return err
	}
	return f.send(ctx, e)
}

func (f *feed) send(ctx context.Context, e api.Event) error {
	for _, instance := range e.Instances {
		f.shown[instance.ID] = true
	}
	if slices.Contains(e.Changed, api.TopicApprovals) {
		if list, err := f.s.Gate.Approvals(ctx, f.caller, api.ApprovalPending, 1); err == nil {
			e.Approvals = &list.Pending
		}
	}
	f.silence.Reset(f.gap)
	return f.socket.send(ctx, e)
}
