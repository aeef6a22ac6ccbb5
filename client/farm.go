package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"regexp"

	"github.com/superfarm/superfarm/api"
)

// Health checks that the daemon answers. It needs no token.
func (c *Client) Health(ctx context.Context) (api.Health, error) {
	return get[api.Health](ctx, c, "/api/health", nil)
}

// Me returns what the Client's token allows.
func (c *Client) Me(ctx context.Context) (api.Grant, error) {
	return get[api.Grant](ctx, c, "/api/auth/me", nil)
}

// SignInCode makes a code with which one browser can sign in, soon, with the Client's grant.
func (c *Client) SignInCode(ctx context.Context) (api.SignInCode, error) {
	return post[api.SignInCode](ctx, c, "/api/auth/code", nil)
}

// System describes the farm.
func (c *Client) System(ctx context.Context) (api.System, error) {
	return get[api.System](ctx, c, "/api/system", nil)
}

// OpenAPI returns the API's OpenAPI document.
func (c *Client) OpenAPI(ctx context.Context) (json.RawMessage, error) {
	return get[json.RawMessage](ctx, c, "/api/openapi.json", nil)
}

// Metrics returns the daemon's metrics in the text format of Prometheus.
func (c *Client) Metrics(ctx context.Context) ([]byte, error) {
	return c.getBytes(ctx, "/metrics")
}

func (c *Client) getBytes(ctx context.Context, path string) ([]byte, error) {
	var body bytes.Buffer
	if _, err := c.download(ctx, request{method: http.MethodGet, path: path}, &body, maxAnswerBytes); err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

// Config returns the settings, or only those that differ from their defaults.
func (c *Client) Config(ctx context.Context, changedOnly bool) (api.ConfigView, error) {
	return get[api.ConfigView](ctx, c, "/api/config", query{"changed": changedOnly})
}

// PatchConfig changes settings.
func (c *Client) PatchConfig(ctx context.Context, r api.ConfigPatch) (api.ConfigView, error) {
	return send[api.ConfigView](ctx, c, http.MethodPatch, "/api/config", r)
}

// ConfigSchema describes every setting.
func (c *Client) ConfigSchema(ctx context.Context) (api.SettingList, error) {
	return get[api.SettingList](ctx, c, "/api/config/schema", nil)
}

// Tokens lists the named tokens.
func (c *Client) Tokens(ctx context.Context) (api.TokenList, error) {
	return get[api.TokenList](ctx, c, "/api/tokens", nil)
}

// CreateToken makes a named token.
func (c *Client) CreateToken(ctx context.Context, r api.TokenRequest) (api.NewToken, error) {
	return post[api.NewToken](ctx, c, "/api/tokens", r)
}

// RevokeToken ends a named token, and returns what it allowed.
func (c *Client) RevokeToken(ctx context.Context, name string) (api.Grant, error) {
	// The name goes in the URL, which logs keep.
	if regexp.MustCompile(`(?i)[0-9a-f]{64}`).MatchString(name) {
		return api.Grant{}, api.Errorf(api.CodeValidation, "that is a token itself, and was not sent; revoke it by its name, which `sf token ls` shows")
	}
	return send[api.Grant](ctx, c, http.MethodDelete, "/api/tokens/"+segment(name), nil)
}

// ADBKeys lists the keys that may use the daemon's ADB ports.
func (c *Client) ADBKeys(ctx context.Context) (api.ADBKeyList, error) {
	return get[api.ADBKeyList](ctx, c, "/api/adb/keys", nil)
}

// TrustADBKey lets a key use the daemon's ADB ports.
func (c *Client) TrustADBKey(ctx context.Context, r api.TrustRequest) (api.ADBKey, error) {
	return post[api.ADBKey](ctx, c, "/api/adb/keys", r)
}

// UntrustADBKey undoes TrustADBKey.
func (c *Client) UntrustADBKey(ctx context.Context, name string) (api.ADBKey, error) {
	return send[api.ADBKey](ctx, c, http.MethodDelete, "/api/adb/keys/"+segment(name), nil)
}

// Audit returns the newest entries of the audit log, or of the log of requests
// without a valid token.
func (c *Client) Audit(ctx context.Context, limit int, anonymous bool) (api.AuditList, error) {
	return get[api.AuditList](ctx, c, "/api/audit", query{"limit": limit, "anonymous": anonymous})
}

// VerifyAudit checks that the audit log is as it was written.
func (c *Client) VerifyAudit(ctx context.Context) (api.AuditVerdict, error) {
	return get[api.AuditVerdict](ctx, c, "/api/audit/verify", nil)
}
