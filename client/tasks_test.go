package client_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
)

// script answers each request with the next step, and returns the queries so far.
func script(t *testing.T, steps ...func(http.ResponseWriter)) (*client.Client, func() []string) {
	var (
		mu      sync.Mutex
		queries []string
	)
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		queries = append(queries, r.URL.RawQuery)
		steps[min(len(queries), len(steps))-1](w)
	}, client.WithPatience(0))
	return c, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return queries
	}
}

func taskAt(revision int64, state api.TaskState) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		reply(w, http.StatusOK, api.TaskAnswer{Task: api.Task{ID: "t1", Revision: revision, State: state}})
	}
}

func TestWaitTaskReportsEachChangeOnce(t *testing.T) {
	c, queries := script(t, taskAt(1, api.TaskQueued), taskAt(2, api.TaskRunning), taskAt(2, api.TaskRunning), taskAt(3, api.TaskDone))
	var seen []int64
	task, err := c.WaitTask(t.Context(), "t1", func(task api.Task) { seen = append(seen, task.Revision) })
	if err != nil || !task.OK() {
		t.Fatalf("got %+v, %v", task, err)
	}
	if diff := cmp.Diff([]int64{1, 2, 3}, seen); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"", "wait=0.04", "wait=0.04", "after=2&wait=30"}, queries()); diff != "" {
		t.Error(diff)
	}
}

func TestFollowTaskAsksForLess(t *testing.T) {
	large := func(w http.ResponseWriter) {
		reply(w, http.StatusOK, api.TaskAnswer{Task: api.Task{ID: "t1", Revision: 1, State: api.TaskRunning, Total: 500}})
	}
	old := func(w http.ResponseWriter) { refuse(w, api.Errorf(api.CodeValidation, "unknown query parameter")) }
	c, queries := script(t, large, old, taskAt(2, api.TaskDone))
	if task, err := c.FollowTask(t.Context(), "t1", func(api.Task) {}); err != nil || !task.OK() {
		t.Fatalf("got %+v, %v", task, err)
	}
	if diff := cmp.Diff([]string{"brief=true", "brief=true&wait=0.1", "wait=0.1"}, queries()); diff != "" {
		t.Error(diff)
	}
}

func TestWaitTaskRidesOutARestart(t *testing.T) {
	stopping := func(w http.ResponseWriter) { refuse(w, api.Errorf(api.CodeUnavailable, "stopping")) }
	gone := func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	c, _ := script(t, taskAt(1, api.TaskRunning), stopping, gone, gone, taskAt(2, api.TaskFailed))
	if task, err := c.WaitTask(t.Context(), "t1", nil); err != nil || task.State != api.TaskFailed {
		t.Errorf("got %+v, %v", task, err)
	}
}

func TestWaitTaskStopsAtARefusal(t *testing.T) {
	c, queries := script(t, taskAt(1, api.TaskRunning), func(w http.ResponseWriter) { refuse(w, api.Errorf(api.CodeUnauthorized, "revoked")) })
	task, err := c.WaitTask(t.Context(), "t1", nil)
	if api.CodeOf(err) != api.CodeUnauthorized || task.Revision != 1 || len(queries()) != 2 {
		t.Errorf("got %+v, %v after %d requests", task, err, len(queries()))
	}
}

func TestEvents(t *testing.T) {
	sent := []api.Event{{Type: api.EventHello, Instances: make([]api.Instance, 1000)}, {Type: api.EventUpdate, Removed: []int{3}}}
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil || r.Header.Get("Authorization") != "Bearer secret" {
			t.Errorf("got %v with %v", err, r.Header)
			return
		}
		for _, event := range sent {
			if err := wsjson.Write(r.Context(), conn, event); err != nil {
				t.Error(err)
			}
		}
		conn.Close(websocket.StatusPolicyViolation, "")
	}, client.WithPatience(0))
	var (
		got []api.Event
		end error
	)
	for event, err := range c.Events(t.Context()) {
		if end = err; err == nil {
			got = append(got, event)
		}
	}
	if diff := cmp.Diff(sent, got); diff != "" || api.CodeOf(end) != api.CodeUnauthorized {
		t.Errorf("ended with %v\n%s", end, diff)
	}
}
