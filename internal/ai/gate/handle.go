package gate

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// wish is how an agent wants its answer.
type wish struct {
	// patience ends the wait for a person or a task, and limit any wait.
	patience, limit time.Time
	chars           int
	submit, joined  bool
}

func (w *wish) shorten(seconds float64) {
	if seconds < time.Until(w.patience).Seconds() {
		w.patience = time.Now().Add(time.Duration(max(0, seconds) * float64(time.Second)))
	}
}

// follow waits for a call as long as was wished, and says how far it has come.
func (g *Gate) follow(ctx context.Context, c *call, w wish) (api.CallResult, error) {
	for {
		g.mu.Lock()
		until, changed, ended := w.limit, c.changed, c.ended()
		if c.known || c.card != nil || c.task != "" {
			until = w.patience
		}
		g.mu.Unlock()
		if ended || !time.Now().Before(until) || ctx.Err() != nil {
			return g.deliver(ctx, c, w)
		}
		timer := time.NewTimer(time.Until(until))
		select {
		case <-changed:
		case <-timer.C:
		case <-ctx.Done():
		}
		timer.Stop()
	}
}

// deliver words a call's state. If nobody is there to hear it, it stays undelivered, and a retry gets it.
func (g *Gate) deliver(ctx context.Context, c *call, w wish) (api.CallResult, error) {
	g.mu.Lock()
	if ctx.Err() != nil {
		if c.glance() && !c.known {
			c.abandon()
			c.forget()
		}
		g.mu.Unlock()
		return api.CallResult{}, context.Cause(ctx)
	}
	result, o := c.progress()
	if c.ended() {
		c.delivered, c.result.Image, c.result.File = true, nil, nil
		if !c.known {
			c.forget()
		}
	} else {
		c.known, c.submitted = true, w.submit
	}
	g.mu.Unlock()
	if w.joined {
		o.Text = "This is your earlier call with the same arguments; it was not made again.\n" + o.Text
	}
	result.Text = g.render(o, w.chars)
	return result, nil
}

func (c *call) forget() {
	c.session.calls = slices.DeleteFunc(c.session.calls, func(other *call) bool { return other == c })
}

// progress returns how far a call has come, and what is to be rendered as its text. It needs Gate.mu.
func (c *call) progress() (api.CallResult, outcome) {
	result := api.CallResult{State: c.state, Tool: c.tool.Name, Class: c.tool.Class, Summary: c.summary, Task: c.task}
	if c.card != nil {
		result.Approval = c.card.ID
	}
	if c.ended() {
		if len(c.result.Image) > 0 {
			result.Image, result.ImageType = c.result.Image, c.result.ImageType
		}
		result.File = c.result.File
		return result, c.result
	}
	result.Handle = c.handle
	text := "Still running: " + c.summary
	if c.state == api.CallPending {
		// It names no command: an agent with a shell of the owner's would be tempted to run it.
		text = fmt.Sprintf("Nothing has run yet. This waits for the owner's approval: %s\nOnly the user may answer. Give them this link: %s\nIt expires in %.0f s.",
			c.summary, c.card.Link, max(0, time.Until(c.card.Expires).Seconds()))
	} else if c.task != "" {
		text += "\nIts task is " + c.task + "."
	}
	return result, outcome{Result: tool.Result{Text: fmt.Sprintf("%s\nDo not repeat the call: get its result from wait_for_task with task_id %q.", text, c.handle)}}
}

// Await waits for the call behind a handle of req's session, for as long as it
// takes. Unless watch is nil, it is told how far the call has come: at first, and
// whenever it stops waiting for a person or starts a task. The end of ctx ends
// only the wait. Of req, only Session and MaxChars count.
func (g *Gate) Await(ctx context.Context, caller *auth.Caller, req api.CallRequest, handle string, watch func(api.CallResult)) (api.CallResult, error) {
	ctx, release := caller.Bind(ctx)
	defer release(nil)
	g.mu.Lock()
	c := g.lookup(caller, req.Session, func(c *call) bool { return c.handle == handle })
	g.mu.Unlock()
	if c == nil {
		return api.CallResult{}, api.Errorf(api.CodeNotFound, "this session has no call %.40q", handle)
	}
	for {
		g.mu.Lock()
		changed, ended := c.changed, c.ended()
		result, o := c.progress()
		g.mu.Unlock()
		if ended || ctx.Err() != nil {
			return g.deliver(ctx, c, wish{chars: req.MaxChars})
		}
		if watch != nil {
			result.Text = g.render(o, req.MaxChars)
			watch(result)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Abandon gives up the call behind a handle. A pending one is withdrawn, and a
// running one is interrupted, though a task that it has started goes on. The
// same call after it is a new call.
func (g *Gate) Abandon(caller *auth.Caller, session, handle string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c := g.lookup(caller, session, func(c *call) bool { return c.handle == handle }); c != nil {
		g.expire(c, caller.Name(), "it was withdrawn")
		if c.delivered = true; c.abandon != nil {
			c.abandon()
		}
	}
}

// intercept answers the tools for tasks when they name a call of the gate's own.
func (g *Gate) intercept(ctx context.Context, from origin, t api.Tool, req api.CallRequest, w wish) (_ api.CallResult, ours bool, _ error) {
	if t.Name != "wait_for_task" && t.Name != "get_task" && t.Name != "cancel_task" {
		return api.CallResult{}, false, nil
	}
	arguments, _ := decode(req.Arguments).(map[string]any)
	id, _ := arguments["task_id"].(string)
	if id = strings.TrimSpace(id); id == "" {
		return api.CallResult{}, false, nil
	}
	g.mu.Lock()
	c := g.lookup(from.caller, req.Session, func(c *call) bool {
		// One who follows the task instead of the handle must get the call's result
		// too, or the next call like it would pass for a retry.
		follows := c.task == id && c.joinable() && (t.Name == "wait_for_task" || t.Name == "get_task" && c.ended())
		return follows || c.handle == id || c.card != nil && c.card.ID == id
	})
	var no *refusal
	switch {
	case c == nil && !strings.HasPrefix(id, handlePrefix):
		g.mu.Unlock()
		return api.CallResult{}, false, nil
	case c == nil:
		no = refuse(whyArguments, "This session has no call %.40q. Handles end with their session and with the daemon, and what was pending then never runs. Look at list_tasks and at the farm before you repeat the call.", id)
	case t.Name == "cancel_task" && c.state == api.CallRunning && c.task != "":
		no = refuse(whyArguments, "That call has started a task, and will start no more. To stop the task too, call cancel_task with task_id %q.", c.task)
		c.abandon()
	case t.Name == "cancel_task" && c.state == api.CallRunning:
		c.abandon()
	case t.Name == "cancel_task":
		g.expire(c, from.caller.Name(), "it was withdrawn")
	}
	g.mu.Unlock()
	if no != nil {
		return g.turnAway(from, t, nil, no, w), true, nil
	}
	g.audit(from, t.Name, api.AuditEntry{Status: http.StatusOK, Detail: c.handle})
	if t.Name == "get_task" {
		w.shorten(0)
	} else if seconds, err := strconv.ParseFloat(fmt.Sprint(arguments["timeout_seconds"]), 64); err == nil {
		w.shorten(seconds)
	} else {
		w.shorten(30)
	}
	result, err := g.follow(ctx, c, w)
	return result, true, err
}
