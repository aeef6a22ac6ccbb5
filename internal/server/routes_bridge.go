package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

func (s *Server) addBridgeRoutes() {
	reading := func(id, path, summary string) route {
		return route{id: id, pattern: "GET /api/bridge" + path, scope: api.ScopeRead, summary: summary}
	}
	handle(s, reading("get-bridge", "", "Say which coding agents can be given a task"),
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.Bridge, error) {
			return s.Bridge.Status(ctx, caller)
		})
	postTask(s, operate("submit-agent-task", "bridge/tasks", "Give a coding agent a task"), s.Bridge.Submit)
	handle(s, reading("list-agent-tasks", "/tasks", "List the coding agents' tasks"),
		func(ctx context.Context, caller *auth.Caller, in *taskQuery) (api.TaskList, error) {
			return s.Bridge.List(ctx, caller, task.Filter{Active: in.Active, Limit: in.Limit})
		})
	handle(s, reading("get-agent-task", "/tasks/{task}", "Read what a coding agent has said and changed"),
		func(ctx context.Context, caller *auth.Caller, in *byTask) (api.AgentTask, error) {
			return s.Bridge.Get(ctx, caller, in.Task)
		})
	handle(s, reading("find-failed-flow", "/runs/{task}", "Say which workdirs have each flow that failed in a run"),
		func(ctx context.Context, caller *auth.Caller, in *byTask) (api.FlowPlaceList, error) {
			return s.Bridge.Places(ctx, caller, in.Task)
		})
}
