package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

func (s *Server) addAutomationRoutes() {
	postTask(s, operate("run", "automation/runs", "Run a flow"), s.Automation.Run)
	handle(s, route{id: "list-runs", pattern: "GET /api/automation/runs", scope: api.ScopeRead, summary: "List runs"},
		func(ctx context.Context, caller *auth.Caller, in *taskQuery) (api.TaskList, error) {
			runs, err := s.Automation.Runs(ctx, caller, task.Filter{Active: in.Active, Limit: in.Limit})
			return api.TaskList{Tasks: runs}, err
		})
	handle(s, route{id: "get-run", pattern: "GET /api/automation/runs/{task}", scope: api.ScopeRead, summary: "Read a run and its reports"},
		func(ctx context.Context, caller *auth.Caller, in *byTask) (api.TaskAnswer, error) {
			return taskAnswer(s.Automation.Get(ctx, caller, in.Task))
		})
	handle(s, operate("cancel-run", "automation/runs/{task}/cancel", "Cancel a run"),
		func(ctx context.Context, caller *auth.Caller, in *byTask) (api.TaskAnswer, error) {
			return taskAnswer(s.Automation.Cancel(ctx, caller, in.Task))
		})
}
