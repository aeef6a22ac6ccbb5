package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type byName struct {
	Name string `path:"name"`
}

func (s *Server) addAdminRoutes() {
	handle(s, route{id: "get-config", pattern: "GET /api/config", scope: api.ScopeAdmin, summary: "Read the settings"},
		func(_ context.Context, caller *auth.Caller, in *struct {
			Changed bool `query:"changed" doc:"Only those that differ from their defaults."`
		},
		) (api.ConfigView, error) {
			return s.Admin.Settings(caller, in.Changed)
		})
	post(s, route{id: "patch-config", pattern: "PATCH /api/config", scope: api.ScopeAdmin, summary: "Change settings"},
		func(ctx context.Context, caller *auth.Caller, req api.ConfigPatch) (api.ConfigView, error) {
			changed, err := s.Admin.ChangeSettings(caller, req.Patch)
			if err != nil {
				return api.ConfigView{}, err
			}
			exchangeOf(ctx).audit.Detail = strings.Join(changed, " ")
			return s.Admin.Settings(caller, false)
		})
	handle(s, route{id: "config-schema", pattern: "GET /api/config/schema", scope: api.ScopeRead, summary: "Describe every setting"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.SettingList, error) {
			return s.Admin.Schema(caller)
		})

	handle(s, route{id: "list-tokens", pattern: "GET /api/tokens", scope: api.ScopeAdmin, summary: "List the named tokens"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.TokenList, error) {
			tokens, err := s.Admin.Authority.Tokens(caller)
			return api.TokenList{Tokens: tokens}, err
		})
	post(s, route{id: "create-token", pattern: "POST /api/tokens", scope: api.ScopeAdmin, status: http.StatusCreated, secret: true, summary: "Make a named token"},
		s.Admin.CreateToken)
	handle(s, route{id: "revoke-token", pattern: "DELETE /api/tokens/{name}", scope: api.ScopeAdmin, summary: "Revoke a named token"},
		func(ctx context.Context, caller *auth.Caller, in *byName) (api.Grant, error) {
			return s.Admin.RevokeToken(ctx, caller, in.Name)
		})

	handle(s, route{id: "list-adb-keys", pattern: "GET /api/adb/keys", scope: api.ScopeAdmin, summary: "List the trusted ADB keys"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.ADBKeyList, error) {
			return s.Admin.Keys(caller)
		})
	post(s, route{id: "trust-adb-key", pattern: "POST /api/adb/keys", scope: api.ScopeAdmin, status: http.StatusCreated, summary: "Trust an ADB key"},
		s.Admin.Trust)
	handle(s, route{id: "untrust-adb-key", pattern: "DELETE /api/adb/keys/{name}", scope: api.ScopeAdmin, summary: "Remove an ADB key"},
		func(ctx context.Context, caller *auth.Caller, in *byName) (api.ADBKey, error) {
			return s.Admin.Untrust(ctx, caller, in.Name)
		})

	handle(s, route{id: "list-audit", pattern: "GET /api/audit", scope: api.ScopeAdmin, summary: "Read the audit log"},
		func(_ context.Context, caller *auth.Caller, in *struct {
			Limit     int  `query:"limit" default:"50" minimum:"1" maximum:"10000"`
			Anonymous bool `query:"anonymous" doc:"The log of requests that had no valid token."`
		},
		) (api.AuditList, error) {
			return s.Admin.AuditEntries(caller, in.Limit, in.Anonymous)
		})
	handle(s, route{id: "verify-audit", pattern: "GET /api/audit/verify", scope: api.ScopeAdmin, summary: "Verify the audit log"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.AuditVerdict, error) {
			return s.Admin.VerifyAudit(caller)
		})
}
