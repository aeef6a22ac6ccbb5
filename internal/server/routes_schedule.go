package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// OneSchedule is the path of a schedule. It is exported as OneAndroid is.
type OneSchedule struct {
	ID string `path:"id" example:"s1"`
}

func (s *Server) addScheduleRoutes() {
	handle(s, route{id: "list-schedules", pattern: "GET /api/automation/schedules", scope: api.ScopeRead, summary: "List the schedules"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.ScheduleList, error) {
			return s.Schedules.List(ctx, caller)
		})
	post(s, route{id: "add-schedule", pattern: "POST /api/automation/schedules", scope: api.ScopeOperate, status: http.StatusCreated, summary: "Add a schedule"},
		s.Schedules.Add)
	handle(s, route{id: "change-schedule", pattern: "PATCH /api/automation/schedules/{id}", scope: api.ScopeOperate, summary: "Change, enable or disable a schedule"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneSchedule
			Body api.SchedulePatchRequest
		},
		) (api.Schedule, error) {
			return s.Schedules.Change(ctx, caller, in.ID, in.Body)
		})
	handle(s, route{id: "remove-schedule", pattern: "DELETE /api/automation/schedules/{id}", scope: api.ScopeOperate, summary: "Remove a schedule"},
		func(ctx context.Context, caller *auth.Caller, in *OneSchedule) (api.Schedule, error) {
			return s.Schedules.Remove(ctx, caller, in.ID)
		})
}
