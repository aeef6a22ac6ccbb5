package server

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (s *Server) addMCPRoutes() {
	handle(s, route{id: "mcp-info", pattern: "GET /api/mcp/info", scope: api.ScopeAdmin, summary: "Say how an assistant connects"},
		func(context.Context, *auth.Caller, *none) (api.MCPInfo, error) {
			return s.MCP.Info(s.Config().AI.MCP), nil
		})

	handle(s, route{id: "list-oauth-grants", pattern: "GET /api/mcp/grants", scope: api.ScopeAdmin, summary: "List what OAuth clients were allowed"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.OAuthGrantList, error) {
			return s.OAuth.Grants(ctx, caller)
		})
	handle(s, route{id: "revoke-oauth-grant", pattern: "DELETE /api/mcp/grants/{name}", scope: api.ScopeAdmin, summary: "Revoke an OAuth client's grant"},
		func(ctx context.Context, caller *auth.Caller, in *byName) (api.OAuthGrant, error) {
			return s.OAuth.Revoke(ctx, caller, in.Name)
		})

	handle(s, route{id: "get-totp", pattern: "GET /api/mcp/totp", scope: api.ScopeAdmin, summary: "Say whether consent takes a TOTP code"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.TOTPState, error) {
			return s.OAuth.TOTP(caller)
		})
	handle(s, route{id: "enrol-totp", pattern: "POST /api/mcp/totp", scope: api.ScopeAdmin, secret: true, summary: "Make a TOTP seed"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.TOTPEnrolment, error) {
			return s.OAuth.EnrolTOTP(caller)
		})
	post(s, route{id: "confirm-totp", pattern: "POST /api/mcp/totp/confirm", scope: api.ScopeAdmin, summary: "Confirm a TOTP seed with a code"},
		func(_ context.Context, caller *auth.Caller, in api.TOTPCode) (api.TOTPState, error) {
			return s.OAuth.ConfirmTOTP(caller, in.Code)
		})
	handle(s, route{id: "remove-totp", pattern: "DELETE /api/mcp/totp", scope: api.ScopeAdmin, summary: "Remove the TOTP seed"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.TOTPState, error) {
			return s.OAuth.RemoveTOTP(caller)
		})
	s.addOAuthRoutes()
}

// addOAuthRoutes mounts what `sf mcp --http` relays. Each has its proof in its body.
func (s *Server) addOAuthRoutes() {
	post(s, route{id: "oauth-register", pattern: "POST /api/oauth/clients", scope: scopePublic, secret: true, status: http.StatusCreated, summary: "Register an OAuth client"},
		func(ctx context.Context, _ *auth.Caller, in api.OAuthRegistration) (api.OAuthClient, error) {
			return s.OAuth.Register(ctx, in)
		})
	post(s, route{id: "oauth-check", pattern: "POST /api/oauth/check", scope: scopePublic, secret: true, summary: "Check a request for consent"},
		func(ctx context.Context, _ *auth.Caller, in api.OAuthRequest) (api.OAuthQuestion, error) {
			return s.OAuth.Check(ctx, in)
		})
	post(s, route{id: "oauth-consent", pattern: "POST /api/oauth/consent", scope: scopePublic, secret: true, summary: "Consent to a client's request"},
		func(ctx context.Context, _ *auth.Caller, in api.OAuthConsent) (api.OAuthCode, error) {
			code, err := s.OAuth.Consent(ctx, in)
			if api.CodeOf(err) == api.CodeUnauthorized {
				err = s.countFailure(exchangeOf(ctx), err)
			}
			return code, err
		})
	post(s, route{id: "oauth-token", pattern: "POST /api/oauth/token", scope: scopePublic, secret: true, summary: "Trade a code or a refresh token for tokens"},
		func(ctx context.Context, _ *auth.Caller, in api.OAuthExchange) (api.OAuthTokens, error) {
			return s.OAuth.Exchange(ctx, in)
		})
	post(s, route{id: "oauth-revoke", pattern: "POST /api/oauth/revoke", scope: scopePublic, secret: true, summary: "Revoke the grant of an OAuth token"},
		func(ctx context.Context, _ *auth.Caller, in api.OAuthRevocation) (api.OAuthRevoked, error) {
			return api.OAuthRevoked{}, s.OAuth.RevokeToken(ctx, in.Token)
		})
}
