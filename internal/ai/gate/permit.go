package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Permission is what a coding agent asks before it uses a tool of its own.
type Permission struct {
	Task, Agent, Workdir string
	// Kind is the protocol's word for the tool, such as edit or execute. Title and Detail are the agent's own.
	Kind, Title, Detail string
}

// permissionTool is destructive, and so never remembered: the farm cannot see what the agent's tool does.
var permissionTool = api.Tool{Name: api.PermissionTool, Class: api.ToolDestructive}

// Permit puts a permission before a person, whatever the policy, as a request of the
// task's owner. It returns nil once that is approved. asked is told the request's id.
func (g *Gate) Permit(ctx context.Context, owner *auth.Caller, p Permission, asked func(id string)) error {
	c, no := g.askPermission(owner, p)
	if no != nil {
		g.auditRefusal(c.origin, api.PermissionTool, c.steps, no, "")
		return errors.New(no.text)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	asked(c.card.ID)
	defer context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.expire(c, "", "the coding agent no longer waits for it")
	})()
	for !c.ended() {
		changed := c.changed
		g.mu.Unlock()
		<-changed
		g.mu.Lock()
	}
	if c.forget(); len(c.session.calls) == 0 && !c.session.ended {
		g.end(c.session, "")
	}
	switch {
	case c.state == api.CallDone:
		return nil
	case c.card.State == api.ApprovalApproved:
		return errors.New(c.result.Text)
	}
	return fmt.Errorf("%s: %s", c.card.State, cmp.Or(c.card.Reason, "no reason was given"))
}

func (g *Gate) askPermission(owner *auth.Caller, p Permission) (*call, *refusal) {
	title, preview := g.line(p.Title, maxSummary), p.Detail
	if len(p.Title) > maxSummary {
		preview = p.Title + "\n" + preview
	}
	s := step{tool: permissionTool, Action: &tool.Action{
		Summary:   fmt.Sprintf("Let the coding agent %s use a tool of the kind %s, in its copy of the workdir %s (task %s)", p.Agent, p.Kind, p.Workdir, p.Task),
		Arguments: tool.Encode(map[string]string{"kind": p.Kind, "title": p.Title, "detail": p.Detail}),
		Abridged:  tool.Encode(map[string]string{"kind": p.Kind, "title": title}),
		Workdir:   p.Workdir, Preview: preview,
		Run: func(context.Context, tool.Env, []string) (tool.Result, error) {
			return tool.Result{Text: "The coding agent may go on."}, nil
		},
	}}
	c := &call{
		origin: origin{caller: owner, label: "bridge: " + p.Agent}, handle: newHandle(), changed: make(chan struct{}),
		tool: permissionTool, summary: g.line(s.Summary, maxSummary), steps: []step{s},
	}
	no := g.stillAllowed(c, s)
	if no != nil {
		return c, no
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() != nil {
		return c, refuse(whyExpired, "The daemon is stopping.")
	}
	if c.session, no = g.enter(owner, "task "+p.Task); no == nil {
		no = g.request(c)
	}
	if no == nil {
		c.session.keep(c)
	}
	return c, no
}
