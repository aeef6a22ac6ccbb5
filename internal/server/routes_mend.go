package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type oneFix struct {
	ID string `path:"id"`
}

func (s *Server) addMendRoutes() {
	handle(s, route{id: "list-fixes", pattern: "GET /api/automation/fixes", scope: api.ScopeRead, summary: "List the learned fixes"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.LearnedFixList, error) {
			return s.Mend.Fixes(caller)
		})
	handle(s, route{id: "forget-fixes", pattern: "DELETE /api/automation/fixes", scope: api.ScopeAdmin, summary: "Forget every learned fix"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.LearnedFixList, error) {
			return s.Mend.ForgetAll(caller)
		})
	handle(s, route{id: "forget-fix", pattern: "DELETE /api/automation/fixes/{id}", scope: api.ScopeAdmin, summary: "Forget a learned fix"},
		func(_ context.Context, caller *auth.Caller, in *oneFix) (api.LearnedFixList, error) {
			return s.Mend.Forget(caller, in.ID)
		})
	handle(s, route{id: "recovery-model", pattern: "GET /api/automation/llm", scope: api.ScopeRead, summary: "Check the model that helps a stuck run"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.RecoveryModel, error) {
			return s.Mend.Model(ctx, caller)
		})
}
