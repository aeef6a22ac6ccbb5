package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

// promptGrant is how long the answer g grants input.
const promptGrant = 15 * time.Minute

// approvalCard is a request as a terminal shows it. Each line that is not the farm's says whose it is.
func approvalCard(out *term.Output, card api.Approval) []term.Styled {
	who := card.Token
	if card.Caller != "" {
		who += fmt.Sprintf(" (calling itself %q)", card.Caller)
	}
	lines := []term.Styled{term.Sprintf("%s %s asks:", out.Paint(term.Yellow, "? "+card.ID), who)}
	if card.Steps == nil {
		lines = append(lines, callLines(out, "", card.ApprovalCall)...)
	}
	for i, step := range card.Steps {
		lines = append(lines, callLines(out, fmt.Sprintf("%d. ", i+1), step)...)
	}
	if card.Advice != nil {
		lines = append(lines, adviceLine(card.Advice))
	}
	if card.State == api.ApprovalPending {
		return append(lines, term.Sprintf("  It expires at %s.", when(card.Expires)))
	}
	lines = append(lines, term.Sprintf("  It %s (%s).", verdict(card), when(card.Answered)))
	if o := card.Outcome; o != nil {
		lines = append(lines, term.Sprintf("  Outcome: %s", strings.TrimSpace(fmt.Sprintf("%s. %s", o.State, o.Text))))
		if o.Detail != "" {
			lines = append(lines, term.Sprintf("  Detail (untrusted): %q", o.Detail))
		}
	}
	return lines
}

func adviceLine(advice *api.Advice) term.Styled {
	return term.Sprintf("  Note from the model %s, which may be wrong: %q", advice.Model, advice.Note)
}

func callLines(out *term.Output, number string, c api.ApprovalCall) []term.Styled {
	class := out.Paint(term.Plain, c.Class)
	if c.Class == api.ToolDestructive {
		class = out.Paint(term.Red, c.Class)
	}
	lines := []term.Styled{
		term.Sprintf("  %s%s", number, out.Paint(term.Bold, c.Summary)),
		term.Sprintf("    Tool: %s (%s) %s", c.Tool, class, string(c.Arguments)),
	}
	var names []string
	for _, android := range c.Androids {
		names = append(names, fmt.Sprintf("%d %q", android.ID, android.Name))
	}
	if names != nil {
		lines = append(lines, term.Sprintf("    Androids: %s", strings.Join(names, ", ")))
	}
	if len(c.Packages) > 0 {
		lines = append(lines, term.Sprintf("    In: %s", strings.Join(c.Packages, ", ")))
	}
	if c.Label != "" {
		lines = append(lines, term.Sprintf("    The app calls it (untrusted): %q", c.Label))
	}
	if c.Preview != "" {
		lines = append(lines, term.Sprintf("    In the agent's words (untrusted):"))
		for line := range strings.Lines(c.Preview) {
			lines = append(lines, term.Sprintf("    | %s", strings.TrimSuffix(line, "\n")))
		}
	}
	if c.Admin {
		lines = append(lines, term.Sprintf("    %s", out.Paint(term.Red, "It would run with an admin's rights.")))
	}
	return lines
}

// verdict says how a request ended, to follow its id.
func verdict(card api.Approval) string {
	text := "was " + string(card.State) + " by " + card.AnsweredBy
	switch {
	case card.State == api.ApprovalExpired:
		return "has expired, as " + card.Reason
	case card.ThroughClient:
		return text + " through its MCP client"
	case card.Remembered:
		return text + ", and is remembered"
	case card.Granted != nil:
		return fmt.Sprintf("%s, with input in %s on %s until %s", text, strings.Join(card.Granted.Packages, ", "), androids(card.Granted.Androids), when(card.Granted.Expires))
	case card.Reason != "":
		return fmt.Sprintf("%s (%q)", text, card.Reason)
	}
	return text
}

func approvalState(out *term.Output, card api.Approval) term.Styled {
	switch {
	case card.State == api.ApprovalPending:
		return out.Paint(term.Yellow, card.State)
	case card.Outcome == nil:
		return out.Paint(term.Dim, card.State)
	case card.Outcome.State == api.CallDone:
		return out.Paint(term.Green, card.State)
	}
	return term.Sprintf("%s, %s", card.State, card.Outcome.State)
}

func namedIDs(list []api.NamedAndroid) (ids []int) {
	for _, android := range list {
		ids = append(ids, android.ID)
	}
	return ids
}

// askApproval shows a request on stderr and asks the person there, until they
// answer, leave it for later or it is no longer pending. It needs CanPrompt.
func (a *app) askApproval(ctx context.Context, id string) error {
	card, err := a.farm.Approval(ctx, id)
	if err != nil || card.State != api.ApprovalPending {
		return err
	}
	a.Err.Print(approvalCard(a.Err, card)...)
	question := "Approve? y, n [reason], l for later"
	if card.CanRemember {
		question += ", r to remember"
	}
	if card.CanGrant {
		question += fmt.Sprintf(", g for %.0f min of input", promptGrant.Minutes())
	}
	for card.State == api.ApprovalPending {
		asking, stop := a.untilNews(ctx, card)
		line, err := a.Decide(asking, question+":")
		overtaken := asking.Err() != nil
		stop()
		if err != nil && !overtaken {
			return err
		}
		if line = strings.TrimSpace(line); strings.EqualFold(line, "l") || strings.EqualFold(line, "later") {
			a.Err.Linef("  Left for later: `sf approvals approve|deny %s`, or %s", id, card.Link)
			return nil
		}
		if err == nil {
			err = a.sendAnswer(ctx, card, line)
			if api.CodeOf(err) == api.CodeValidation {
				a.warnf("%v", err)
			} else if err != nil && api.CodeOf(err) != api.CodeConflict { // which means that another was quicker
				return err
			}
		}
		advised := card.Advice != nil
		if card, err = a.farm.Approval(ctx, id); err != nil {
			return err
		}
		if card.Advice != nil && !advised {
			a.Err.Print(adviceLine(card.Advice))
		}
	}
	a.Err.Linef("  %s %s.", id, verdict(card))
	return nil
}

// sendAnswer acts on a typed line. One that is no answer does nothing.
func (a *app) sendAnswer(ctx context.Context, card api.Approval, line string) (err error) {
	word, reason, _ := strings.Cut(line, " ")
	switch word = strings.ToLower(word); {
	case word == "n" || word == "no":
		_, err = a.farm.Deny(ctx, card.ID, reason)
	case reason != "": // "y but not that one" is no yes
	case word == "y" || word == "yes":
		_, err = a.farm.Approve(ctx, card.ID, api.ApproveRequest{})
	case word == "r" && card.CanRemember:
		_, err = a.farm.Approve(ctx, card.ID, api.ApproveRequest{Remember: true})
	case word == "g" && card.CanGrant:
		_, err = a.farm.Approve(ctx, card.ID, api.ApproveRequest{Grant: &api.InputGrantRequest{Seconds: promptGrant.Seconds()}})
	}
	return err
}

// untilNews returns a context that ends when a request is answered elsewhere, expires or gets its note.
func (a *app) untilNews(ctx context.Context, card api.Approval) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		for {
			now, err := a.farm.WaitApproval(ctx, card.ID, 1)
			if err != nil {
				pause(ctx, time.Second) // or the question would be put again as fast as this fails
			}
			if err != nil || now.State != api.ApprovalPending || now.Advice != nil && card.Advice == nil {
				return
			}
		}
	}()
	return ctx, func() { cancel(); <-done }
}
