package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

// agentView prints a coding agent's report as it grows.
type agentView struct {
	*app
	shown int // how many events
	now   api.AgentTask
}

func (a *app) submitAgentTask(ctx context.Context, req api.AgentRequest) error {
	t, err := begin(ctx, a.farm.SubmitAgentTask, req)
	if err != nil {
		return err
	}
	v := &agentView{app: a, now: api.AgentTask{Task: t}}
	if !a.noWait {
		a.notef("Task %s: %s", t.ID, t.Title)
		if err := v.follow(ctx); err != nil {
			_, err = a.giveUp(ctx, t, err)
			return err
		}
	}
	return a.reportTask(v.now, v.now.Task, v.showEnd)
}

func (a *app) showAgentTask(ctx context.Context, id string) (err error) {
	v := &agentView{app: a}
	if v.now, err = a.farm.AgentTask(ctx, id); err != nil {
		return err
	}
	if !a.wait {
		return a.answer(v.now, func() {
			t := v.now.Task
			a.Out.Linef("Task %s (%s) is %s: %s", t.ID, t.Title, t.State, hanging(cmp.Or(t.Error, t.Message), 2))
			v.showEvents(true)
			v.showChanges()
		})
	}
	if err := v.follow(ctx); err != nil {
		return err
	}
	return a.reportTask(v.now, v.now.Task, v.showEnd)
}

// follow prints each event until the task ends, and puts the agent's requests to an admin at the terminal.
func (v *agentView) follow(ctx context.Context) error {
	me, err := v.farm.Me(ctx)
	if err != nil {
		return err
	}
	id := v.now.Task.ID
	look := func(api.Task) {
		now, lost := v.farm.AgentTask(ctx, id)
		if err = lost; lost != nil {
			return
		}
		v.now = now
		for _, approval := range v.showEvents(now.Task.State.Ended()) {
			if me.Scope == api.ScopeAdmin && v.CanPrompt() {
				_ = v.askApproval(ctx, approval) // it can still be answered elsewhere
			} else if !now.Task.State.Ended() {
				v.notef("An admin answers that in the panel, or with: sf approvals approve|deny %s", approval)
			}
		}
	}
	_, lost := v.farm.WaitTask(ctx, id, look)
	return cmp.Or(lost, err)
}

// showEvents returns the requests for approval among the new ones. Unless all are wanted, it holds back a message that may grow.
func (v *agentView) showEvents(all bool) (approvals []string) {
	if v.now.Report == nil || !v.chatty() {
		return nil
	}
	for events := v.now.Report.Events; v.shown < len(events); v.shown++ {
		switch e := events[v.shown]; {
		case e.Kind == api.AgentSaid && v.shown == len(events)-1 && !all:
			return approvals
		case e.Kind == api.AgentSaid:
			v.Out.Linef("%s %s", v.Out.Paint(term.Dim, "says"), hanging(strings.TrimSpace(e.Text), 5))
		case e.Kind == api.AgentDid:
			v.Out.Linef("%s %s", v.Out.Paint(term.Dim, "does"), e.Text)
		case e.Kind == api.AgentAsked:
			v.Out.Linef("%s %s (%s)", v.Out.Paint(term.Yellow, "asks"), e.Text, e.Approval)
			approvals = append(approvals, e.Approval)
		default:
			v.Out.Linef("%s", hanging(e.Text, 2))
		}
	}
	return approvals
}

func (v *agentView) showChanges() {
	if v.now.Report == nil {
		return
	}
	for _, c := range v.now.Report.Changes {
		note := ""
		if !c.Applied {
			note = ", in its copy only"
		}
		v.Out.Linef("%s", v.Out.Paint(term.Bold, "The agent "+c.Kind+" "+c.Path+note))
		v.Out.Text(strings.TrimSuffix(c.Diff, "\n") + "\n")
	}
}

func (v *agentView) showEnd(t api.Task) {
	v.showChanges()
	v.showResults(t)
}
