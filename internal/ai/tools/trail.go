package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/automation/catalog"
)

// step is one thing that an agent did on an Android.
type step struct {
	// text is the step as a flow has it, unless launch or lacks is set.
	text   string
	launch string // the app that it opened
	lacks  string // the tool, if a flow has no step for it

	byPlace     bool   // it names no element
	scrollsDown bool   // it was a swipe up the screen's one list
	inList      string // its element, if that lay in such a list
}

// writeFlow returns a trail as a flow.
func writeFlow(description string, trail []step) string {
	var head, steps strings.Builder
	if description != "" {
		fmt.Fprintf(&head, "description: %q\n", description)
	}
	if i := slices.IndexFunc(trail, func(s step) bool { return s.launch != "" }); i >= 0 {
		fmt.Fprintf(&head, "package: %q\n", trail[i].launch)
	}
	for i := 0; i < len(trail); i++ {
		text, end := trail[i].text, i
		for end < len(trail) && trail[end].scrollsDown {
			end++
		}
		switch {
		case trail[i].launch != "":
			// A replay finds the app wherever the last one left it.
			text = fmt.Sprintf("launch: {package: %q, fresh: %t}", trail[i].launch, i == 0)
		case end > i && end < len(trail) && trail[end].inList != "":
			// How far a swipe goes differs from screen to screen.
			text, i = fmt.Sprintf("scroll_to: %s\n    max_swipes: %d", trail[end].inList, min(max(10, 3*(end-i)), 50)), end-1
		}
		steps.WriteString("  - " + text + "\n")
	}
	return head.String() + "steps:\n" + steps.String()
}

type saveArgs struct {
	one
	Name        string `json:"name" doc:"Of a-z, 0-9 and -"`
	Description string `json:"description,omitempty"`
	Last        int    `json:"last,omitempty" range:"0..200" doc:"Save only this many of the last actions"`
	Overwrite   bool   `json:"overwrite,omitempty" doc:"Replace a flow of that name"`
}

func (d *Deps) saveFlow(_ context.Context, env tool.Env, a *saveArgs) (*tool.Action, error) {
	if err := catalog.CheckFlowName(a.Name); err != nil {
		return nil, err
	}
	chosen, err := d.chooseOne(env, a.ID)
	if err != nil {
		return nil, err
	}
	trail, err := savable(memoryOf(env).trail(chosen[a.ID]), a.Last)
	if err != nil {
		return nil, err
	}
	flows, text := d.Automation.Catalog, writeFlow(a.Description, trail)
	summary := fmt.Sprintf("Save the last %d %s on Android %d as the flow %q", len(trail), plural(len(trail), "action", "actions"), a.ID, a.Name)
	var was *string
	switch old, err := flows.Flow(env.Caller, a.Name); {
	case api.CodeOf(err) == api.CodeNotFound:
	case err != nil:
		return nil, err
	case !a.Overwrite:
		return nil, api.Errorf(api.CodeRefused, "there is a flow %s already; choose another name, or give overwrite: true if the user wants it replaced", a.Name)
	default:
		was, summary = &old.Text, summary+", replacing the flow of that name"
	}
	action := act(summary, chosen, func(_ context.Context, env tool.Env) (tool.Result, error) {
		saved, err := flows.SwapFlow(env.Caller, a.Name, text, was)
		said := fmt.Sprintf("Saved %d %s as the flow %s. run_flow replays it, as does `sf auto run %[3]s all` with no model.", saved.Steps, plural(saved.Steps, "step", "steps"), a.Name)
		if trail[0].launch == "" {
			said += " It does not begin with launch_app, so it needs the screen on which you began."
		}
		if slices.ContainsFunc(trail, func(s step) bool { return s.byPlace }) {
			said += " Some taps go by position, since nothing there had a name."
		}
		return tool.Result{Text: said, Device: text}, err
	})
	action.Admin = was != nil || !env.Caller.ReachesAll()
	return action, nil
}

// savable returns the last steps of a trail, or all for 0, if a flow can have them.
func savable(trail []step, last int) ([]step, error) {
	if len(trail) == 0 {
		return nil, api.Errorf(api.CodeRefused, "you have done nothing on this Android in this session; begin with launch_app, act, check the result with wait_for_element, and then save")
	}
	if last > 0 {
		trail = trail[max(len(trail)-last, 0):]
	}
	for i, s := range slices.Backward(trail) {
		if s.lacks != "" {
			return nil, api.Errorf(api.CodeRefused, "%s cannot be saved as a step; save only what followed it, with last: %d, or begin again with launch_app", s.lacks, max(len(trail)-i-1, 1))
		}
	}
	return trail, nil
}
