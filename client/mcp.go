package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

// MCPInfo says how an assistant connects to the farm.
func (c *Client) MCPInfo(ctx context.Context) (api.MCPInfo, error) {
	return get[api.MCPInfo](ctx, c, "/api/mcp/info", nil)
}

// OAuthGrants lists what OAuth clients were allowed.
func (c *Client) OAuthGrants(ctx context.Context) (api.OAuthGrantList, error) {
	return get[api.OAuthGrantList](ctx, c, "/api/mcp/grants", nil)
}

// RevokeOAuthGrant ends a grant, with its access token and its refresh token.
func (c *Client) RevokeOAuthGrant(ctx context.Context, name string) (api.OAuthGrant, error) {
	return send[api.OAuthGrant](ctx, c, http.MethodDelete, "/api/mcp/grants/"+segment(name), nil)
}

// TOTP says whether consent takes a code from an authenticator app.
func (c *Client) TOTP(ctx context.Context) (api.TOTPState, error) {
	return get[api.TOTPState](ctx, c, "/api/mcp/totp", nil)
}

// EnrolTOTP makes a seed, which counts once ConfirmTOTP has had a code of it.
func (c *Client) EnrolTOTP(ctx context.Context) (api.TOTPEnrolment, error) {
	return post[api.TOTPEnrolment](ctx, c, "/api/mcp/totp", nil)
}

// ConfirmTOTP completes an enrolment.
func (c *Client) ConfirmTOTP(ctx context.Context, code string) (api.TOTPState, error) {
	return post[api.TOTPState](ctx, c, "/api/mcp/totp/confirm", api.TOTPCode{Code: code})
}

// RemoveTOTP forgets the seed.
func (c *Client) RemoveTOTP(ctx context.Context) (api.TOTPState, error) {
	return send[api.TOTPState](ctx, c, http.MethodDelete, "/api/mcp/totp", nil)
}

// RegisterOAuthClient registers an OAuth client. Like the four below, it takes no token.
func (c *Client) RegisterOAuthClient(ctx context.Context, r api.OAuthRegistration) (api.OAuthClient, error) {
	return post[api.OAuthClient](ctx, c, "/api/oauth/clients", r)
}

// CheckOAuthRequest checks a request for consent, and says what to ask the owner.
func (c *Client) CheckOAuthRequest(ctx context.Context, r api.OAuthRequest) (api.OAuthQuestion, error) {
	return post[api.OAuthQuestion](ctx, c, "/api/oauth/check", r)
}

// ConsentOAuth allows a request, and returns the code for its client.
func (c *Client) ConsentOAuth(ctx context.Context, r api.OAuthConsent) (api.OAuthCode, error) {
	return post[api.OAuthCode](ctx, c, "/api/oauth/consent", r)
}

// ExchangeOAuth trades a code or a refresh token for tokens.
func (c *Client) ExchangeOAuth(ctx context.Context, r api.OAuthExchange) (api.OAuthTokens, error) {
	return post[api.OAuthTokens](ctx, c, "/api/oauth/token", r)
}

// RevokeOAuthToken ends the grant that a token belongs to. One that belongs to none is no error.
func (c *Client) RevokeOAuthToken(ctx context.Context, token string) error {
	_, err := post[api.OAuthRevoked](ctx, c, "/api/oauth/revoke", api.OAuthRevocation{Token: token})
	return err
}

// WithToken returns a Client that has another token, and shares c's connections.
func (c *Client) WithToken(token string) *Client {
	other := *c
	other.token = token
	return &other
}
