package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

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
		if _, err := d.present(env, chosen); err != nil {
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
	return tool.Result{Text: fmt.Sprintf("Task %s has started.", started.ID), Task: started.ID, Finish: func(ctx context.Context) (tool.Result, error) {
		if err := d.Tasks.Wait(ctx, env.Caller, started.ID, nil); err != nil {
			return tool.Result{}, err
		}
		ended, err := d.Tasks.Get(ctx, env.Caller, started.ID)
		if err != nil {
			return tool.Result{}, err
		}
		result := describeTask(ended)
		result.Task, result.Failed = ended.ID, !ended.OK() || len(gone) > 0
		if len(gone) > 0 {
			result.Text += fmt.Sprintf(" Left out, having been deleted meanwhile: %s.", ranges(gone))
		}
		return result, nil
	}}
}

// describeTask keeps all that a task says of itself for Device: its title and details may quote apps.
func describeTask(t api.Task) tool.Result {
	text := fmt.Sprintf("Task %s (%s) is %s", t.ID, t.Kind, t.State)
	if t.Total > 0 {
		text += fmt.Sprintf(": it succeeded on %d of %d Androids", len(t.Results)-len(t.Failed), t.Total)
	}
	if len(t.Failed) > 0 {
		text += ", and failed on " + ranges(t.Failed)
	}
	text += "."
	if !t.State.Ended() {
		text += " wait_for_task waits for its end."
	}
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(t.Results)) {
		lines = append(lines, fmt.Sprintf("%d: %s", id, t.Results[id].Detail))
	}
	return tool.Result{Text: text, Device: strings.Join(lines, "\n")}
}
