package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// maxSteps is how many of a run's last steps run_status lists.
const maxSteps = 40

func (d *Deps) flowTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolRead, "list_flows", "List the stored flows, which are scripts of steps in an app, with their variables."), d.listFlows),
		tool.Typed(about(api.ToolRead, "list_programs", "List the programs, which are flows trained from recordings."), d.listPrograms),
		tool.Typed(about(api.ToolRead, "run_status", "The steps of a run of a flow or a program, and where it failed.", openWorld), d.runStatus),
		tool.Typed(about(api.ToolChange, "run_flow", "Run a stored flow.", openWorld), d.run(api.RunFlow)),
		tool.Typed(about(api.ToolChange, "run_program", "Run a trained program.", openWorld), d.run(api.RunProgram)),
	}
}

func (d *Deps) listFlows(context.Context, tool.Env, *none) (*tool.Action, error) {
	return act("List the flows", nil, func(_ context.Context, env tool.Env) (tool.Result, error) {
		list, err := d.Automation.Catalog.Flows(env.Caller)
		var lines []string
		for _, f := range list.Flows {
			if !f.Valid {
				lines = append(lines, fmt.Sprintf("name=%s has a mistake, and cannot be run", f.Name))
				continue
			}
			lines = append(lines, fmt.Sprintf("name=%s steps=%d variables=[%s] %q", f.Name, f.Steps, strings.Join(d.variablesOf(f.Name), ", "), d.cut(f.Description, 200)))
		}
		return listed(lines, "Flows", "There are no flows."), err
	}), nil
}

// variablesOf names those that an agent can give a flow.
func (d *Deps) variablesOf(name string) (names []string) {
	stored := d.Automation.Catalog.FlowText
	text, _ := stored(name) // one that has just gone has none
	flows, err := bundle.Text(text, bundle.Options{Name: name, Stored: stored})
	if err != nil || flows.Flows[0].Own == nil {
		return nil
	}
	for _, v := range flows.Flows[0].Own.Variables {
		switch {
		case v.Secret || v.Local:
		case v.Required:
			names = append(names, v.Name+" (required)")
		default:
			names = append(names, v.Name)
		}
	}
	return names
}

func (d *Deps) listPrograms(context.Context, tool.Env, *none) (*tool.Action, error) {
	return act("List the programs", nil, func(_ context.Context, env tool.Env) (tool.Result, error) {
		list, err := d.Teach.Programs(env.Caller)
		var lines []string
		for _, p := range list.Programs {
			lines = append(lines, fmt.Sprintf("name=%s package=%s variables=[%s] %q", p.Slug, p.Package, strings.Join(p.Variables, ", "), d.cut(p.Goal, 200)))
		}
		return listed(lines, "Programs", "There are no programs; list_flows lists the flows."), err
	}), nil
}

type runArgs struct {
	some
	Name string `json:"name"`
	runOptions
}

type runOptions struct {
	Variables map[string]string `json:"variables,omitempty" limit:"2048"`
	DryRun    bool              `json:"dry_run,omitempty"`
}

func (d *Deps) run(kind string) func(context.Context, tool.Env, *runArgs) (*tool.Action, error) {
	return func(ctx context.Context, env tool.Env, a *runArgs) (*tool.Action, error) {
		chosen, err := d.choose(env, &a.Selector)
		if err != nil {
			return nil, err
		}
		run, err := d.Automation.Freeze(ctx, env.Caller, api.RunRequest{Selector: frozen(chosen), Kind: kind, Name: a.Name, Variables: a.Variables, DryRun: a.DryRun})
		if err != nil {
			return nil, err
		}
		what := fmt.Sprintf("the %s %q", kind, a.Name)
		return d.playing(run, what, whom(a.Selector, chosen), chosen, a.runOptions, "run_"+kind), nil
	}
}

// playing is the action that starts a run.
func (d *Deps) playing(run *automation.Frozen, what, where string, chosen farm.Chosen, o runOptions, name string) *tool.Action {
	summary := fmt.Sprintf("Run %s (%d %s) on %s", what, run.Steps, plural(run.Steps, "step", "steps"), where)
	if o.DryRun {
		summary += " as a dry run"
	}
	parts := []string{summary}
	for _, name := range slices.Sorted(maps.Keys(o.Variables)) {
		parts = append(parts, fmt.Sprintf("%q=%q", name, o.Variables[name]))
	}
	action := d.task(strings.Join(parts, ", "), chosen, func(ctx context.Context, caller *auth.Caller, _ string) (api.Task, error) {
		return run.Start(ctx, caller)
	})
	if action.Frozen = true; o.DryRun {
		return action
	}
	return d.onScreen(action, step{lacks: name})
}

func (d *Deps) runStatus(ctx context.Context, env tool.Env, a *taskArgs) (*tool.Action, error) {
	if _, err := a.find(ctx, d, env); err != nil {
		return nil, err
	}
	return act("Read run "+a.TaskID, nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		t, err := d.withOutput(ctx, env, a.TaskID)
		result := d.describeTask(t)
		// The steps of one Android stand for all: of one that failed, if any did.
		for _, id := range slices.Concat(t.Failed, t.Targets) {
			if report := t.Output[id].Run; report != nil {
				result.Device += fmt.Sprintf("\nThe steps on Android %d:", id)
				for _, s := range report.Steps[max(len(report.Steps)-maxSteps, 0):] {
					result.Device += fmt.Sprintf("\n%s%d. %s: %s", strings.Repeat(" ", s.Depth), s.Number, s.State, s.Summary)
				}
				return result, err
			}
		}
		if report, _, notRun := d.Automation.Report(ctx, env.Caller, a.TaskID); notRun == nil {
			result.Device += d.caseLines(report.Cases)
		}
		return result, err
	}), nil
}

// caseLines lists the flows of a run of many, with why each that failed did.
func (d *Deps) caseLines(cases []api.Case) (text string) {
	for _, c := range cases[:min(len(cases), maxLines)] {
		text += fmt.Sprintf("\n%s: %s (%s)", c.State, c.Name, c.Class)
		if last := len(c.Attempts) - 1; c.State == api.CaseFailed && last >= 0 && c.Attempts[last].Run != nil {
			a := c.Attempts[last]
			text += fmt.Sprintf(" on Android %d: %s", a.Android, forAgents(d.policy().WithoutFields(a.Message, a.Run.Failure)))
		}
	}
	return text
}
