package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// outcome is a result that has not been rendered for a model yet.
type outcome struct {
	tool.Result
	state api.CallState
	// problem is an error's message, which may quote a device.
	problem string
}

func (no *refusal) outcome() outcome {
	return outcome{Result: tool.Result{Text: "Nothing ran. " + no.text}, state: api.CallRefused, problem: no.problem}
}

// launch runs a call in the background, until the agent's grant or the daemon ends. It needs g.mu.
func (g *Gate) launch(c *call) {
	ctx, cancel := c.caller.Bind(g.life)
	c.abandon = func() { cancel(context.Canceled) }
	c.move(api.CallRunning)
	steps, leave := c.steps, c.leave
	g.work.Go(func() {
		defer cancel(nil)
		var o outcome
		if c.isPlan() {
			o = g.runPlan(ctx, c, steps, leave)
		} else {
			o = g.run(ctx, c, steps[0], leave)
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.finish(c, o)
	})
}

// stillAllowed judges a step again at the moment that it runs: the token, the
// policy and the rules may all have changed while it waited.
func (g *Gate) stillAllowed(c *call, s step) *refusal {
	if err := g.opts.Recheck(c.caller); err != nil {
		return refuse(whyToken, "The token has ended: %v.", err)
	}
	cfg := &g.opts.Config().AI
	return cmp.Or(closedDoor(cfg, c.mcp), barred(cfg, c.caller, s.tool), outsidePlan(cfg, c.plan, c.tool), g.forbidden(cfg, s))
}

// run takes one step, and waits for the task that it starts.
func (g *Gate) run(ctx context.Context, c *call, s step, leave string) outcome {
	if no := g.stillAllowed(c, s); no != nil {
		g.auditRefusal(c.origin, s.tool.Name, []step{s}, no, leave)
		return no.outcome()
	}
	env := tool.Env{Caller: Lent(c.caller), Session: &c.session.memory, Shown: c.card != nil && !c.isPlan(), Midway: s.midway}
	if s.Admin {
		env.Caller = c.caller.Lend(api.ScopeAdmin)
	}
	result, err := failure.Contain(func() (tool.Result, error) { return s.Run(ctx, env, s.within) })

	entry := api.AuditEntry{Status: http.StatusOK, Androids: s.Androids.IDs(), Task: result.Task, Detail: "ran: " + leave}
	if err != nil {
		entry.Status, entry.Detail = failure.Describe(err).Code.Status(), "failed: "+leave
	} else if result.Failed {
		entry.Detail = "failed: " + leave
	}
	entry.Detail += g.places(s)
	g.audit(c.origin, s.tool.Name, entry)

	if err == nil && result.Finish != nil {
		result, err = g.awaitTask(c, result)
	}
	switch {
	case err != nil:
		text, problem := explain(s.tool.Name+" failed", err)
		return outcome{Result: tool.Result{Text: text, Task: result.Task}, state: api.CallFailed, problem: problem}
	case result.Failed:
		return outcome{Result: result, state: api.CallFailed}
	default:
		return outcome{Result: result, state: api.CallDone}
	}
}

// awaitTask returns the result of a task. It waits also for a call that was abandoned, so that the card tells the truth.
func (g *Gate) awaitTask(c *call, begun tool.Result) (tool.Result, error) {
	g.started(c, begun.Task)
	ctx, release := c.caller.Bind(g.life)
	defer release(nil)
	result, err := failure.Contain(func() (tool.Result, error) { return begun.Finish(ctx) })
	result.Task = cmp.Or(result.Task, begun.Task)
	return result, cmp.Or(context.Cause(ctx), err)
}

// started notes the task that a call now waits for.
func (g *Gate) started(c *call, task string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c.task = task
	if c.card != nil {
		c.card.Outcome = &api.ApprovalOutcome{State: api.CallRunning, Task: task}
		g.publish(c.card)
	}
	c.move(api.CallRunning)
}

// finish ends a call. It needs g.mu.
func (g *Gate) finish(c *call, o outcome) {
	c.result, c.task = o, cmp.Or(o.Task, c.task)
	if c.card != nil {
		if c.card.State == api.ApprovalApproved {
			c.card.Outcome = &api.ApprovalOutcome{State: o.state, Text: g.line(o.Text, maxSummary), Task: c.task}
			if o.state != api.CallDone {
				c.card.Outcome.Detail = g.line(cmp.Or(o.problem, o.Device), maxSummary)
			}
		}
		g.publish(c.card)
		delete(g.requests, c.card.ID)
	}
	c.steps = nil // they may hold a whole file
	c.move(o.state)
}

// audit records one decision. A line names the tool, the Androids and a workdir's path, and no other argument.
func (g *Gate) audit(from origin, name string, entry api.AuditEntry) {
	entry.Method, entry.Path, entry.Caller, entry.Address = "TOOL", name, from.label, from.address
	g.opts.Audit(from.caller, entry)
}

func (g *Gate) auditRefusal(from origin, name string, steps []step, no *refusal, note string) {
	detail := strings.TrimSuffix(fmt.Sprintf("refused (%s): %s", no.why.word, note), ": ")
	g.audit(from, name, api.AuditEntry{Status: no.why.status, Androids: androidsOf(steps).IDs(), Detail: detail + g.places(steps...)})
}

// places says which files of workdirs some steps are about, to end a line of the audit log.
func (g *Gate) places(steps ...step) (text string) {
	for _, s := range steps {
		if s.Workdir != "" {
			text += "; " + strings.TrimSuffix(s.Workdir+":"+g.line(s.Path, maxLabel), ":")
		}
	}
	return text
}

func androidsOf(steps []step) farm.Chosen {
	all := farm.Chosen{}
	for _, s := range steps {
		maps.Copy(all, s.Androids)
	}
	return all
}
