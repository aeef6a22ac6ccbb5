package tools

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (d *Deps) androidTools() []tool.Tool {
	return []tool.Tool{
		tool.Typed(about(api.ToolChange, "create_androids", "Create Androids. They are made stopped. Leave out what the user did not ask for."), d.createAndroids),
		tool.Typed(about(api.ToolChange, "set_android", "Change an Android's settings. Most apply at its next start.", idempotent), d.setAndroid),
		tool.Typed(about(api.ToolChange, "start_androids", "Start Androids and wait until they have booted.", idempotent), d.bringUp(api.ActionStart, "Start {}")),
		tool.Typed(about(api.ToolChange, "restart_androids", "Restart Androids. Their data is kept."), d.bringUp(api.ActionRestart, "Restart {}")),
		tool.Typed(about(api.ToolChange, "stop_androids", "Stop Androids. Their data is kept.", idempotent), d.bringDown(api.ActionStop, "Stop {}")),
		tool.Typed(about(api.ToolDestructive, "delete_androids", "Delete Androids with their apps and data."), d.bringDown(api.ActionDelete, "Delete {}, with all apps and data")),
	}
}

type startArgs struct {
	some
	Force bool `json:"force,omitempty" doc:"Even over the host's capacity"`
}

func (d *Deps) bringUp(action api.Action, summary string) func(context.Context, tool.Env, *startArgs) (*tool.Action, error) {
	return func(_ context.Context, env tool.Env, a *startArgs) (*tool.Action, error) {
		summary := summary
		if a.Force {
			summary += ", even over the host's capacity"
		}
		return d.onEach(env, &a.some, summary, d.lifecycle(action, a.Force))
	}
}

// bringDown takes no force, which would carry a deletion past a failed safety backup.
func (d *Deps) bringDown(action api.Action, summary string) func(context.Context, tool.Env, *some) (*tool.Action, error) {
	return func(_ context.Context, env tool.Env, a *some) (*tool.Action, error) {
		return d.onEach(env, a, summary, d.lifecycle(action, false))
	}
}

func (d *Deps) lifecycle(action api.Action, force bool) starter {
	return func(ctx context.Context, caller *auth.Caller, selector string) (api.Task, error) {
		return d.Farm.Act(ctx, caller, api.BulkRequest{Action: action, Selector: selector, Force: force})
	}
}
