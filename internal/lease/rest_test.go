package lease

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/event"
)

func TestATaskBringsARoundOnlyWhileARequestIsQueued(t *testing.T) {
	aTask := func(h *event.Hub) { h.TaskChanged("t1") }
	for name, c := range map[string]struct {
		change func(*event.Hub)
		queued bool
		want   time.Duration
	}{
		"a task":            {aTask, false, longestNap},
		"a task, and queue": {aTask, true, 0},
		"an Android":        {func(h *event.Hub) { h.AndroidChanged(1) }, false, 0},
		"a topic":           {func(h *event.Hub) { h.Changed(api.TopicLeases) }, false, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var hub event.Hub
			changes, began := hub.Subscribe(), time.Now()
			c.change(&hub)
			(&Service{life: t.Context()}).rest(longestNap, c.queued, changes)
			if rested := time.Since(began); rested != c.want {
				t.Errorf("%s: it rested for %v, want %v", name, rested, c.want)
			}
		})
	}
}
