package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (s *Server) addSecretRoutes() {
	handle(s, route{id: "list-secrets", pattern: "GET /api/secrets", scope: api.ScopeAdmin, summary: "List the secrets, without their values"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.SecretList, error) {
			return s.Secrets.List(caller)
		})
	// A replay would keep a digest of the request, by which the value could be guessed.
	handle(s, route{id: "set-secret", pattern: "PUT /api/secrets/{name}", scope: api.ScopeAdmin, secret: true, summary: "Store a secret, or take bindings from one"},
		func(_ context.Context, caller *auth.Caller, in *byNameWith[api.SecretRequest]) (api.Secret, error) {
			return s.Secrets.Set(caller, in.Name, in.Body)
		})
	handle(s, route{id: "remove-secret", pattern: "DELETE /api/secrets/{name}", scope: api.ScopeAdmin, summary: "Remove a secret or a model key"},
		func(_ context.Context, caller *auth.Caller, in *byName) (api.Secret, error) {
			return s.Secrets.Remove(caller, in.Name)
		})
	handle(s, route{id: "resolve-secret", pattern: "POST /api/secrets/{name}/resolve", scope: api.ScopeAdmin, secret: true, summary: "Read back a resolvable secret"},
		func(_ context.Context, caller *auth.Caller, in *byName) (api.SecretValue, error) {
			return s.Secrets.Resolve(caller, in.Name)
		})
}
