package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	maxSteps    = 20
	planExample = `{"calls":["start_androids {\"selector\":\"1\"}","launch_app {\"selector\":\"1\",\"package\":\"com.android.settings\"}"]}`
)

// planTool has no Prepare: the gate prepares each of its calls.
var planTool = tool.Tool{Tool: api.Tool{
	Name: api.PlanTool, Class: api.ToolDestructive, Toolset: api.ToolsetFarm, OpenWorld: true,
	Description: "Plan mode is on: tools that change anything run only through this one. The owner approves the list as one; " +
		"the farm runs it in order and stops at the first failure. Each call is checked now, so it can name only Androids that exist now.",
	InputSchema: json.RawMessage(`{"type":"object","properties":{"calls":{"type":"array","items":{"type":"string"},` +
		`"description":"1 to 20 calls, each a tool's name and then its arguments as JSON: stop_androids {\"selector\":\"1\"}"}},"required":["calls"]}`),
}}

// proposal is one call of a plan, as it was sent.
type proposal struct {
	Tool      string          `json:"tool"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// parsePlan takes each call as the schema has it, or as the object that models also send.
func parsePlan(arguments json.RawMessage) ([]proposal, error) {
	var plan struct{ Calls []json.RawMessage }
	if json.Unmarshal(arguments, &plan) != nil || len(plan.Calls) == 0 || len(plan.Calls) > maxSteps {
		return nil, fmt.Errorf("calls must be a list of 1 to %d calls", maxSteps)
	}
	calls := make([]proposal, len(plan.Calls))
	for i, raw := range plan.Calls {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		name, rest, hasArguments := strings.Cut(text, "{")
		p := proposal{Tool: strings.TrimSpace(name), Arguments: json.RawMessage("{}")}
		valid := true
		if p.Tool == "" {
			valid = json.Unmarshal([]byte(text), &p) == nil
		} else if hasArguments {
			p.Arguments = json.RawMessage("{" + rest)
			valid = json.Valid(p.Arguments)
		}
		if p.Tool = cmp.Or(p.Tool, p.Name); !valid || p.Tool == "" {
			return nil, fmt.Errorf("call %d is not a tool's name followed by a JSON object", i+1)
		}
		calls[i] = p
	}
	return calls, nil
}

// preparePlan freezes every call of a plan. One that would be refused refuses the whole.
func (g *Gate) preparePlan(ctx context.Context, agent *auth.Caller, env tool.Env, arguments json.RawMessage) ([]step, *refusal) {
	calls, err := parsePlan(arguments)
	if err != nil {
		return nil, refuse(whyArguments, "The plan cannot be read: %v. Send it like this: %s", err, planExample)
	}
	cfg := &g.opts.Config().AI
	at := func(i int, no *refusal) *refusal {
		no.text = fmt.Sprintf("The plan was not proposed, because of its call %d. %s", i+1, no.text)
		return no
	}
	steps := make([]step, len(calls))
	for i, p := range calls {
		t, no := g.find(agent, p.Tool)
		if no != nil {
			return nil, at(i, no)
		}
		if t.Name == api.PlanTool {
			return nil, at(i, refuse(whyArguments, "A plan cannot hold a plan; list its calls instead."))
		}
		if no := barred(cfg, agent, t.Tool); no != nil {
			return nil, at(i, no)
		}
		steps[i], no = prepare(ctx, env, t, p.Arguments)
		if slices.ContainsFunc(steps[:i], func(s step) bool { return s.Writes }) && (no != nil || steps[i].Frozen) {
			no = cmp.Or(no, refuse(whyArguments, "It would use the files as they are now."))
			no.text += " A plan does not see its own changes to files, so put what depends on them in a second plan."
		}
		if no != nil {
			return nil, at(i, no)
		}
		steps[i].midway = i < len(calls)-1
		afterLaunch(steps[:i], steps[i])
	}
	// One step opens an app and the next taps in it, so input may reach any app that the card names.
	apps := packagesOf(steps)
	for i := range steps {
		if steps[i].Packages != nil {
			steps[i].within = apps
		}
		if no := g.forbidden(cfg, steps[i]); no != nil {
			return steps, at(i, no)
		}
	}
	return steps, nil
}

// afterLaunch has input that follows the opening of an app name that app. Its own
// preview is of the screen as it is now, whose app the plan would otherwise be let into.
func afterLaunch(earlier []step, s step) {
	if !s.OnScreen || s.Packages == nil {
		return
	}
	opened := map[int]string{}
	for _, e := range earlier {
		for id := range e.Androids {
			if opened[id] = cmp.Or(e.Opens, opened[id]); e.OnScreen && e.Packages == nil { // as HOME does, it leaves the app
				delete(opened, id)
			}
		}
	}
	var apps []string
	for id := range s.Androids {
		apps = append(apps, opened[id])
	}
	if !slices.Contains(apps, "") {
		// The system's bars are where they are, whichever app is in front.
		s.Packages, s.Label = slices.DeleteFunc(s.Packages, func(app string) bool { return app != element.SystemUI }), ""
	}
	s.Packages = append(s.Packages, slices.DeleteFunc(apps, func(app string) bool { return app == "" })...)
}

// runPlan takes the steps in order, as far as the first that does not succeed.
func (g *Gate) runPlan(ctx context.Context, c *call, steps []step, leave string) outcome {
	var own, theirs []string
	all := outcome{state: api.CallDone}
	for i, s := range steps {
		var o outcome
		if ctx.Err() != nil {
			o = refuse(whyExpired, "The plan was interrupted.").outcome()
		} else {
			o = g.run(ctx, c, s, leave)
		}
		own = append(own, strings.TrimSpace(fmt.Sprintf("%d. %s (%s). %s", i+1, g.line(s.Summary, maxSummary), o.state, o.Text)))
		if o.Device != "" {
			theirs = append(theirs, fmt.Sprintf("From call %d:\n%s", i+1, o.Device))
		}
		if o.Image != nil {
			all.Image, all.ImageType = o.Image, o.ImageType
		}
		if o.state != api.CallDone {
			if all.state, all.problem = api.CallFailed, o.problem; i == 0 {
				all.state = o.state
			}
			all.Text = fmt.Sprintf("The plan stopped at call %d of %d; those after it did not run.", i+1, len(steps))
			break
		}
	}
	all.Text = cmp.Or(all.Text, "The whole plan ran.") + "\n" + strings.Join(own, "\n")
	all.Device = strings.Join(theirs, "\n")
	return all
}

func (g *Gate) planSummary(steps []step) string {
	var parts []string
	for i, s := range steps {
		parts = append(parts, fmt.Sprintf("%d. %s", i+1, s.Summary))
	}
	return g.line("Run a plan: "+strings.Join(parts, "; "), maxSummary)
}

func worst(steps []step) api.ToolClass {
	for _, class := range []api.ToolClass{api.ToolDestructive, api.ToolChange} {
		if slices.ContainsFunc(steps, func(s step) bool { return s.tool.Class == class }) {
			return class
		}
	}
	return api.ToolRead
}

func packagesOf(steps []step) []string {
	all := []string{}
	for _, s := range steps {
		all = append(all, s.Packages...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
