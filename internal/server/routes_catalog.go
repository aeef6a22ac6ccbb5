package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (s *Server) addCatalogRoutes() {
	post(s, route{id: "validate-flow", pattern: "POST /api/automation/flows/validate", scope: api.ScopeRead, summary: "List the mistakes in a flow"},
		func(_ context.Context, caller *auth.Caller, req api.ValidateRequest) (api.Validation, error) {
			return s.Catalog.Validate(caller, req)
		})
}
