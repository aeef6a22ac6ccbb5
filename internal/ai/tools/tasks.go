package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// longestWait leaves a call time to answer before the gate would with a handle.
const longestWait = 40 * time.Second

func (d *Deps) taskTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolRead, "get_task", "The state and results of a task, or of a call that is waiting.", openWorld), d.getTask),
		tool.Typed(about(api.ToolRead, "wait_for_task", "Wait for a task or an approval to end. It may answer early; then call it again.", openWorld), d.waitForTask),
		tool.Typed(about(api.ToolRead, "list_tasks", "List recent tasks, newest first."), d.listTasks),
		tool.Typed(about(api.ToolChange, "cancel_task", "Cancel a task.", idempotent), d.cancelTask),
	}
}

type taskArgs struct {
	TaskID string `json:"task_id" limit:"64"`
}

// find returns the task, and leaves its id in one spelling.
func (a *taskArgs) find(ctx context.Context, d *Deps, env tool.Env) (api.Task, error) {
	t, err := d.Tasks.Summary(ctx, env.Caller, a.TaskID)
	if err == nil {
		a.TaskID = t.ID
	}
	return t, err
}

func (d *Deps) getTask(ctx context.Context, env tool.Env, a *taskArgs) (*tool.Action, error) {
	return d.readTask(ctx, env, a, "Read task ", 0)
}

type waitArgs struct {
	taskArgs
	TimeoutSeconds float64 `json:"timeout_seconds" default:"30" range:"0..120"`
}

func (d *Deps) waitForTask(ctx context.Context, env tool.Env, a *waitArgs) (*tool.Action, error) {
	return d.readTask(ctx, env, &a.taskArgs, "Wait for task ", patience(a.TimeoutSeconds))
}

func patience(seconds float64) time.Duration {
	return min(time.Duration(seconds*float64(time.Second)), longestWait)
}

func (d *Deps) readTask(ctx context.Context, env tool.Env, a *taskArgs, what string, wait time.Duration) (*tool.Action, error) {
	if _, err := a.find(ctx, d, env); err != nil {
		return nil, err
	}
	return act(what+a.TaskID, nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		waiting, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		_ = d.Tasks.Wait(waiting, env.Caller, a.TaskID, nil) // what is wrong, the reading says too
		t, err := d.withOutput(ctx, env, a.TaskID)
		return d.describeTask(t), err
	}), nil
}

// withOutput returns a task with the output that an agent may read. The Assistant
// has its asker's name, and must not read by that what the asker ran in a shell.
func (d *Deps) withOutput(ctx context.Context, env tool.Env, id string) (api.Task, error) {
	t, err := d.Tasks.Get(ctx, env.Caller, id)
	if !env.Caller.IsAgent() && !memoryOf(env).started(id) {
		maps.DeleteFunc(t.Output, func(_ int, o api.Output) bool { return o.Shell != nil })
	}
	return t, err
}

type listTasksArgs struct {
	ActiveOnly bool `json:"active_only,omitempty"`
	Limit      int  `json:"limit" default:"20" range:"1..200"`
}

func (d *Deps) listTasks(_ context.Context, _ tool.Env, a *listTasksArgs) (*tool.Action, error) {
	return act("List the tasks", nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		tasks, err := d.Tasks.List(ctx, env.Caller, task.Filter{Active: a.ActiveOnly, Limit: a.Limit})
		var lines []string
		for _, t := range tasks {
			line := fmt.Sprintf("%s %s %q by %s", t.ID, t.State, t.Title, t.Owner)
			if len(t.Targets) > 0 {
				line += " on " + ranges(t.Targets)
			}
			if len(t.Failed) > 0 {
				line += ", failed on " + ranges(t.Failed)
			}
			lines = append(lines, line)
		}
		return listed(lines, "Tasks", "There are no such tasks."), err
	}), nil
}

func (d *Deps) cancelTask(ctx context.Context, env tool.Env, a *taskArgs) (*tool.Action, error) {
	t, err := a.find(ctx, d, env)
	if err != nil {
		return nil, err
	}
	chosen := farm.Chosen{}
	for _, id := range t.Targets {
		if in, err := d.Farm.Get(env.Caller, id); err == nil {
			chosen[id] = in.UID
		}
	}
	return act(fmt.Sprintf("Cancel task %s (%s), which %q started", t.ID, t.Kind, t.Owner), chosen, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		t, err := d.Tasks.Cancel(ctx, env.Caller, t.ID)
		if t.State.Ended() {
			return tool.Result{Text: fmt.Sprintf("Task %s is %s.", t.ID, t.State)}, err
		}
		return tool.Result{Text: fmt.Sprintf("Task %s was told to stop. wait_for_task waits until it has.", t.ID)}, err
	}), nil
}

// starter starts a task on the Androids that a selector picks.
type starter func(ctx context.Context, caller *auth.Caller, selector string) (api.Task, error)

// onEach prepares a task on the chosen Androids. In summary, {} stands for them.
func (d *Deps) onEach(env tool.Env, target *some, summary string, start starter) (*tool.Action, error) {
	chosen, err := d.choose(env, &target.Selector)
	if err != nil {
		return nil, err
	}
	before, after, _ := strings.Cut(summary, "{}")
	return d.task(before+whom(target.Selector, chosen)+after, chosen, start), nil
}

func (d *Deps) task(summary string, chosen farm.Chosen, start starter) *tool.Action {
	return act(summary, chosen, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		if err := d.present(env, chosen); err != nil {
			return tool.Result{}, err
		}
		started, err := start(ctx, env.Caller, frozen(chosen))
		if err != nil {
			return tool.Result{}, err
		}
		gone := slices.DeleteFunc(chosen.IDs(), func(id int) bool { return slices.Contains(started.Targets, id) })
		return d.follow(env, started, gone), nil
	})
}

// follow is the result of a call that has started a task. gone are the Androids that were deleted before it could.
func (d *Deps) follow(env tool.Env, started api.Task, gone []int) tool.Result {
	memoryOf(env).start(started.ID)
	return tool.Result{Text: fmt.Sprintf("Task %s has started.", started.ID), Task: started.ID, Finish: func(ctx context.Context) (tool.Result, error) {
		if err := d.Tasks.Wait(ctx, env.Caller, started.ID, nil); err != nil {
			return tool.Result{}, err
		}
		ended, err := d.Tasks.Get(ctx, env.Caller, started.ID)
		if err != nil {
			return tool.Result{}, err
		}
		result := d.describeTask(ended)
		result.Task, result.Failed = ended.ID, !ended.OK() || len(gone) > 0
		if len(gone) > 0 {
			result.Text += fmt.Sprintf(" Left out, having been deleted meanwhile: %s.", ranges(gone))
		}
		return result, nil
	}}
}
