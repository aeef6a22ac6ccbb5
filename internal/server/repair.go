package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (s *Server) addRepairRoutes() {
	handle(s, route{id: "start-repair", pattern: "POST /api/ai/pilot/repairs", scope: api.ScopeOperate, status: http.StatusAccepted, summary: "Let the Pilot propose a change to a program that fails"},
		func(ctx context.Context, caller *auth.Caller, in *body[api.RepairRequest]) (api.PilotSession, error) {
			return s.Pilot.StartRepair(ctx, caller, in.Body)
		})
	handle(s, route{id: "apply-repair", pattern: "POST /api/ai/pilot/sessions/{id}/apply", scope: api.ScopeAdmin, summary: "Write the change that a repair proposes"},
		func(_ context.Context, caller *auth.Caller, in *OnePilotSession) (api.PilotSession, error) {
			return s.Pilot.ApplyRepair(caller, in.ID)
		})
}
