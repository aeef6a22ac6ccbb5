package gate

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	maxLabel   = 120
	maxPreview = 40_000
)

// request makes a call wait for a person. It needs g.mu.
func (g *Gate) request(c *call) *refusal {
	if c.session.agent.count(api.CallPending) >= maxPending {
		return refuse(whyLimit, "This token has %d requests waiting for approval, which is the limit. Wait for them with wait_for_task, or withdraw one with cancel_task.", maxPending)
	}
	life := g.opts.Config().AI.ApprovalTimeoutSeconds.Duration()
	card := g.describe(c)
	card.Created = store.Now()
	card.Expires = card.Created.Add(life)
	if err := g.insert(card); err != nil {
		return refuse(whyStorage, "The farm could not store the request for approval: %v. Tell the user.", failure.Describe(err))
	}
	c.card, g.requests[card.ID] = card, c
	g.previews.Store(card.ID, g.previewsOf(c.steps))
	c.move(api.CallPending)

	ctx, release := c.caller.Bind(g.life)
	timer := time.NewTimer(life)
	c.disarm = func() { timer.Stop(); release(nil); g.previews.Delete(card.ID) }
	g.work.Go(func() {
		reason := "nobody answered in time"
		select {
		case <-timer.C:
		case <-ctx.Done():
			reason = context.Cause(ctx).Error()
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.expire(c, "", reason)
	})

	g.audit(c.origin, c.tool.Name, api.AuditEntry{Status: http.StatusAccepted, Androids: androidsOf(c.steps).IDs(), Detail: "asked: " + card.ID})
	g.opts.Events.Changed(api.TopicApprovals)
	offer(g.news, struct{}{})
	g.tell(card)
	offer(g.questions, c)
	return nil
}

// offer sends unless the channel is full.
func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// describe words a call's card. Of the agent's own words, only its label and its session's name are on it.
func (g *Gate) describe(c *call) *api.Approval {
	card := &api.Approval{State: api.ApprovalPending, Token: c.caller.Name(), Caller: c.label, Session: g.line(c.session.name, 4*maxName)}
	for _, s := range c.steps {
		arguments := s.Arguments
		if s.Abridged != nil {
			arguments = s.Abridged
		}
		card.Steps = append(card.Steps, api.ApprovalCall{
			Tool: s.tool.Name, Class: s.tool.Class, Summary: g.line(s.Summary, maxSummary), Arguments: g.shown(arguments), Workdir: s.Workdir,
			Androids: g.named(s.Androids), Packages: g.lines(packagesOf([]step{s})), Label: g.line(s.Label, maxLabel), Admin: s.Admin,
		})
	}
	if c.isPlan() {
		card.ApprovalCall = api.ApprovalCall{
			Tool: c.tool.Name, Class: c.tool.Class, Summary: c.summary, Arguments: json.RawMessage("{}"), Androids: g.named(androidsOf(c.steps)),
			Packages: g.lines(packagesOf(c.steps)), Admin: slices.ContainsFunc(c.steps, func(s step) bool { return s.Admin }),
		}
		return card
	}
	card.ApprovalCall, card.Steps = card.Steps[0], nil
	card.CanRemember = lasting(c.steps[0])
	card.CanGrant = card.CanRemember && len(card.Packages) > 0
	return card
}

func (g *Gate) previewsOf(steps []step) (previews []string) {
	for _, s := range steps {
		previews = append(previews, cut(visible(g.opts.Mask(s.Preview), "\n\t"), maxPreview))
	}
	return previews
}

func (g *Gate) lines(texts []string) (clean []string) {
	for _, text := range texts {
		clean = append(clean, g.line(text, maxPackage))
	}
	return clean
}

func (g *Gate) named(chosen farm.Chosen) []api.NamedAndroid {
	names := map[int]string{}
	all, _ := g.opts.Farm.List(auth.Daemon(), "all") // without names, the ids still say which
	for _, android := range all {
		names[android.ID] = android.Name
	}
	list := []api.NamedAndroid{}
	for _, id := range chosen.IDs() {
		list = append(list, api.NamedAndroid{ID: id, Name: g.line(names[id], maxLabel)})
	}
	return list
}
