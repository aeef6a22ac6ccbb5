package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// How much of a coding agent's report a model gets: the last events, and the start of each text.
const (
	maxReportEvents = 30
	maxReportText   = 4000
)

func (d *Deps) usingTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolRead, "get_agent_task", "What a coding agent has said and changed so far.", forFiles, openWorld), d.getAgentTask),
		tool.Typed(about(api.ToolChange, "install_from_workdir", "Install an APK or a bundle that lies in a workdir.", forFiles, idempotent, openWorld), d.installFromWorkdir),
		tool.Typed(about(api.ToolChange, "add_app_from_url", "Add an APK or a bundle to the library, from url or file. install_app then installs it.", forFiles, openWorld), d.addAppFromURL),
		// A flow can erase an app's data, and an agent may have written this one.
		tool.Typed(about(api.ToolDestructive, "run_from_workdir", "Run a flow of a workdir, or a folder of them. run_status gives the report.", forFiles, openWorld), d.runFromWorkdir),
		tool.Typed(about(api.ToolDestructive, "submit_agent_task", "Have a coding agent do what prompt says in a workdir, or mend the flow that failed in run and then run it again.", forFiles, openWorld), d.submitAgentTask),
	}
}

type installFileArgs struct {
	file
	some
}

func (d *Deps) installFromWorkdir(ctx context.Context, env tool.Env, a *installFileArgs) (*tool.Action, error) {
	if err := d.settle(env, &a.file); err != nil {
		return nil, err
	}
	chosen, err := d.choose(env, &a.Selector)
	if err != nil {
		return nil, err
	}
	app, err := d.Workdirs.App(ctx, env.Caller, a.Workdir, a.Path)
	if err != nil {
		return nil, quoting(err)
	}
	summary := fmt.Sprintf("Install %q from %s on %s, and grant its permissions", app.ID(), &a.file, whom(a.Selector, chosen))
	action := d.task(summary, chosen, func(ctx context.Context, caller *auth.Caller, selector string) (api.Task, error) {
		started, err := d.Workdirs.Install(ctx, caller, a.Workdir, api.WorkdirInstallRequest{WorkdirPath: api.WorkdirPath{Path: a.Path}, Selector: selector}, app.Build())
		return started.Task, err
	})
	action.App, action.Frozen = app.Package, true
	return a.mark(action), nil
}

func (d *Deps) addAppFromURL(_ context.Context, env tool.Env, a *link) (*tool.Action, error) {
	address, err := a.address()
	if err != nil {
		return nil, err
	}
	req := api.FetchAppRequest{URL: address}
	from, err := d.Apps.CheckFetch(env.Caller, req)
	if err != nil {
		return nil, err
	}
	return act(fmt.Sprintf("Add the app at %q to the library, in place of any build with its id", from), nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		added, err := d.Apps.Fetch(ctx, env.Caller, req)
		return tool.Result{Text: "It is in the library.", Device: fmt.Sprintf("app_id=%s package=%s", added.App.ID, added.App.Package)}, err
	}), nil
}

type runFileArgs struct {
	file
	some
	runOptions
}

func (d *Deps) runFromWorkdir(ctx context.Context, env tool.Env, a *runFileArgs) (*tool.Action, error) {
	if err := d.settle(env, &a.file); err != nil {
		return nil, err
	}
	chosen, err := d.choose(env, &a.Selector)
	if err != nil {
		return nil, err
	}
	run, err := d.Workdirs.Freeze(ctx, env.Caller, a.Workdir, api.WorkdirRunRequest{
		WorkdirPath: api.WorkdirPath{Path: a.Path}, Selector: frozen(chosen), Variables: a.Variables, DryRun: a.DryRun,
	})
	if err != nil {
		return nil, quoting(err)
	}
	what := fmt.Sprintf("the flow %s", &a.file)
	if run.Flows > 1 {
		what = fmt.Sprintf("the %d flows of %s", run.Flows, &a.file)
	}
	action := d.playing(run, what, whom(a.Selector, chosen), chosen, a.runOptions, "run_from_workdir")
	action.App, action.Preview = tool.AnyApp, run.Text()
	return a.mark(action), nil
}

type agentArgs struct {
	Workdir   string            `json:"workdir,omitempty" limit:"64"`
	Prompt    string            `json:"prompt,omitempty" limit:"32768" content:""`
	Run       string            `json:"run,omitempty" limit:"64" doc:"The task id of a run that failed"`
	Agent     string            `json:"agent,omitempty" limit:"64"`
	Folder    string            `json:"folder,omitempty" limit:"1024" doc:"The part of the workdir that it gets"`
	Flow      string            `json:"flow,omitempty" limit:"1024" doc:"With run, the flow's path"`
	Variables map[string]string `json:"variables,omitempty" limit:"2048" doc:"With run, for the new run"`
}

func (d *Deps) submitAgentTask(ctx context.Context, env tool.Env, a *agentArgs) (*tool.Action, error) {
	order, err := d.Bridge.Prepare(ctx, env.Caller, api.AgentRequest{
		Agent: a.Agent, Workdir: a.Workdir, Folder: a.Folder, Prompt: a.Prompt, Run: a.Run, Flow: a.Flow, Variables: a.Variables,
	})
	if err != nil {
		return nil, quoting(err)
	}
	a.Agent, a.Workdir, a.Folder, a.Flow = order.Agent, order.Workdir, order.Folder, order.Flow
	where := &file{Workdir: order.Workdir, Path: order.Folder}
	summary := fmt.Sprintf("Let the coding agent %s change, make and delete files under %s", order.Agent, where)
	var chosen farm.Chosen
	if order.Run != "" {
		if chosen, err = d.chooseOne(env, order.Android); err != nil {
			return nil, err
		}
		summary += fmt.Sprintf(", to mend the flow of %s, and then run that on Android %d", order.Run, order.Android)
	}
	action := act(summary, chosen, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		started, err := order.Start(ctx, env.Caller)
		if err != nil {
			return tool.Result{}, err
		}
		return d.follow(env, started, nil), nil
	})
	if action.Preview, action.Writes = order.Prompt, true; order.Run != "" {
		action.App = tool.AnyApp
	}
	return where.mark(action), nil
}

func (d *Deps) getAgentTask(ctx context.Context, env tool.Env, a *taskArgs) (*tool.Action, error) {
	if _, err := a.find(ctx, d, env); err != nil {
		return nil, err
	}
	return act("Read task "+a.TaskID, nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		t, err := d.Bridge.Get(ctx, env.Caller, a.TaskID)
		t.Task.Outcome = &api.Output{Agent: t.Report}
		return d.describeTask(t.Task), err
	}), nil
}

func (d *Deps) reportLines(r *api.AgentReport) (lines []string) {
	for _, e := range r.Events[max(0, len(r.Events)-maxReportEvents):] {
		lines = append(lines, strings.TrimSpace(e.Kind+" "+e.Approval)+": "+d.cut(e.Text, maxReportText))
	}
	for _, c := range r.Changes {
		lines = append(lines, fmt.Sprintf("%s %s applied=%t\n%s", c.Kind, shownPath(c.Path), c.Applied, d.cut(c.Diff, maxReportText)))
	}
	if r.Rerun != "" {
		lines = append(lines, "The flow was run again as "+r.Rerun)
	}
	return lines
}
