package server

import (
	"context"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

type taskQuery struct {
	Active bool   `query:"active" doc:"Only those that have not ended."`
	Kind   string `query:"kind" example:"bench" doc:"Only those of this kind."`
	Limit  int    `query:"limit" minimum:"0" doc:"The most to return; all if left out."`
}

type taskWait struct {
	ID    string  `path:"id"`
	Wait  float64 `query:"wait" minimum:"0" maximum:"60" doc:"Seconds to wait for the task to end."`
	After string  `query:"after" pattern:"^-?[0-9]{1,18}$" doc:"With wait, answer as soon as the revision is not this one."`
	Brief bool    `query:"brief" doc:"Leave the output out until the task has ended. On many Androids it is most of the answer."`
}

func (s *Server) addTaskRoutes() {
	handle(s, route{id: "list-tasks", pattern: "GET /api/tasks", scope: api.ScopeRead, summary: "List tasks"},
		func(ctx context.Context, caller *auth.Caller, in *taskQuery) (api.TaskList, error) {
			tasks, err := s.Tasks.List(ctx, caller, task.Filter{Active: in.Active, Kind: in.Kind, Limit: in.Limit})
			return api.TaskList{Tasks: tasks}, err
		})

	handle(s, route{id: "get-task", pattern: "GET /api/tasks/{id}", scope: api.ScopeRead, summary: "Read a task, or wait for it"},
		func(ctx context.Context, caller *auth.Caller, in *taskWait) (api.TaskAnswer, error) {
			if in.Wait > 0 {
				var after *int64
				if revision, err := strconv.ParseInt(in.After, 10, 64); err == nil {
					after = &revision
				}
				patience, cancel := context.WithTimeout(ctx, time.Duration(in.Wait*float64(time.Second)))
				defer cancel()
				if err := s.Tasks.Wait(patience, caller, in.ID, after); err != nil {
					return api.TaskAnswer{}, err
				}
			}
			if in.Brief {
				if t, err := s.Tasks.Summary(ctx, caller, in.ID); err != nil || !t.State.Ended() {
					return taskAnswer(t, err)
				}
			}
			return taskAnswer(s.Tasks.Get(ctx, caller, in.ID))
		})

	handle(s, route{id: "cancel-task", pattern: "POST /api/tasks/{id}/cancel", scope: api.ScopeOperate, summary: "Cancel a task"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			ID string `path:"id"`
		},
		) (api.TaskAnswer, error) {
			return taskAnswer(s.Tasks.Cancel(ctx, caller, in.ID))
		})
}
