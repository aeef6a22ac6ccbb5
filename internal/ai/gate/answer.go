package gate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// mayAnswer is the rule that no agent says yes for itself.
func mayAnswer(caller *auth.Caller) error {
	return caller.Require(api.ScopeAdmin, "answer a request for approval")
}

// mayElicit is the one exception to mayAnswer, which the owner has to switch on.
func (g *Gate) mayElicit(caller *auth.Caller, c *call) error {
	switch {
	case !g.opts.Config().AI.MCP.Elicitation:
		return api.Errorf(api.CodeForbidden, "answers are not taken from an MCP client while ai.mcp.elicitation is off; answer at %s", c.card.Link)
	case identify(caller) != identify(c.caller):
		return api.Errorf(api.CodeForbidden, "a client can pass on an answer only to its own request")
	case c.tool.Name == api.PermissionTool:
		return api.Errorf(api.CodeForbidden, "%s is a coding agent's request, so only an admin can answer it, at %s", c.card.ID, c.card.Link)
	case c.card.Admin:
		return api.Errorf(api.CodeForbidden, "%s would run with an admin's rights, so only an admin can answer it, at %s", c.card.ID, c.card.Link)
	}
	return nil
}

// answer calls do, under g.mu, with a request that is pending and that the caller may see.
func (g *Gate) answer(ctx context.Context, caller *auth.Caller, id string, do func(*call) error) (api.Approval, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.requests[id]
	// Timers stand still while a machine sleeps; the calendar does not.
	if c != nil && !time.Now().Before(c.card.Expires) {
		g.expire(c, "", "nobody answered in time")
	}
	card, err := g.Approval(ctx, caller, id)
	if err != nil {
		return card, err
	}
	if c == nil || c.state != api.CallPending {
		return api.Approval{}, api.Errorf(api.CodeConflict, "%s is %s already, and a request is answered once; the agent can ask again", id, card.State).With("state", card.State)
	}
	if err := do(c); err != nil {
		return api.Approval{}, err
	}
	return g.view(caller, *c.card), nil
}

// Approve says yes to a request, and starts what it describes.
func (g *Gate) Approve(ctx context.Context, caller *auth.Caller, id string, req api.ApproveRequest) (api.Approval, error) {
	if err := mayAnswer(caller); err != nil {
		return api.Approval{}, err
	}
	return g.answer(ctx, caller, id, func(c *call) error {
		standing, err := g.standing(c, caller, req)
		if err != nil {
			return err
		}
		return g.approve(c, caller.Name(), false, standing)
	})
}

// approve needs g.mu. It stores the answer first, so that nothing runs of which the history has no word.
func (g *Gate) approve(c *call, by string, throughClient bool, standing *grant) error {
	card := *c.card
	card.State, card.Answered, card.AnsweredBy, card.ThroughClient = api.ApprovalApproved, store.Now(), by, throughClient
	card.Outcome = &api.ApprovalOutcome{State: api.CallRunning}
	if standing != nil && standing.Kind == api.GrantInput {
		card.Granted = &api.InputGrant{Packages: standing.Packages, Androids: standing.chosen.IDs(), Expires: standing.Expires}
	} else if standing != nil {
		card.Remembered = true
	}
	if err := g.update(&card); err != nil {
		return fmt.Errorf("%s is still pending, since the answer could not be stored: %w", card.ID, err)
	}
	*c.card = card
	c.disarm()
	if standing != nil {
		c.session.grants = append(c.session.grants, standing)
	}
	if c.leave = card.ID + " approved by " + by; throughClient {
		c.leave += " through its client"
	}
	if !c.isPlan() {
		// The card named these apps, and another may have come to the front since.
		c.steps[0].within = c.steps[0].Packages
	}
	g.journal(c.card)
	g.opts.Events.Changed(api.TopicApprovals)
	g.launch(c)
	return nil
}

// Deny says no to a request. The agent is told the reason.
func (g *Gate) Deny(ctx context.Context, caller *auth.Caller, id, reason string) (api.Approval, error) {
	if err := mayAnswer(caller); err != nil {
		return api.Approval{}, err
	}
	return g.answer(ctx, caller, id, func(c *call) error {
		g.deny(c, caller.Name(), reason)
		return nil
	})
}

func (g *Gate) deny(c *call, by, reason string) {
	no := refuse(whyDenied, "The owner denied this: %s\n", c.summary)
	if reason = g.line(strings.TrimSpace(reason), maxSummary); reason != "" {
		no.text += "Their reason: " + reason + "\n"
	}
	no.text += "Do not ask again or try another way, unless the user tells you to."
	g.close(c, api.ApprovalDenied, by, reason, no)
}

// Elicited takes the answer that the user of an MCP client gave to that client's own request.
func (g *Gate) Elicited(ctx context.Context, caller *auth.Caller, id string, yes bool) (api.Approval, error) {
	return g.answer(ctx, caller, id, func(c *call) error {
		if err := g.mayElicit(caller, c); err != nil {
			return err
		}
		if yes {
			return g.approve(c, caller.Name(), true, nil)
		}
		c.card.ThroughClient = true
		g.deny(c, caller.Name(), "")
		return nil
	})
}

// Cancel withdraws a request: the caller's own or, for an admin, any.
func (g *Gate) Cancel(ctx context.Context, caller *auth.Caller, id string) (api.Approval, error) {
	return g.answer(ctx, caller, id, func(c *call) error {
		g.expire(c, caller.Name(), "it was withdrawn")
		// Who withdraws its own call knows how that ended, so the same call again is a new one.
		c.delivered = c.delivered || caller == c.caller
		return nil
	})
}

// expire ends a request with no answer, if it is pending. It needs g.mu.
func (g *Gate) expire(c *call, by, reason string) {
	if c.state == api.CallPending {
		g.close(c, api.ApprovalExpired, by, reason, refuse(whyExpired, "The request %s has ended: %s. If it is still wanted, ask the user to watch for it, and call again.", c.card.ID, reason))
	}
}

func (g *Gate) close(c *call, state api.ApprovalState, by, reason string, no *refusal) {
	c.card.State, c.card.Answered, c.card.AnsweredBy, c.card.Reason = state, store.Now(), by, reason
	c.disarm()
	g.journal(c.card)
	g.auditRefusal(c.origin, c.tool.Name, c.steps, no, strings.TrimSuffix(c.card.ID+" by "+by, " by "))
	g.finish(c, no.outcome())
}

// Wait returns a request once it is no longer pending, or when ctx ends.
func (g *Gate) Wait(ctx context.Context, caller *auth.Caller, id string) (api.Approval, error) {
	g.mu.Lock()
	card, err := g.Approval(ctx, caller, id)
	c := g.requests[id]
	if err != nil || c == nil || c.state != api.CallPending {
		g.mu.Unlock()
		return card, err
	}
	changed := c.changed
	g.mu.Unlock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
	return g.Approval(ctx, caller, id)
}
