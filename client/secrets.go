package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

const secretsPath = "/api/secrets"

func secretPath(name string) string { return secretsPath + "/" + segment(name) }

// Secrets lists the vault's entries, without their values.
func (c *Client) Secrets(ctx context.Context) (api.SecretList, error) {
	return get[api.SecretList](ctx, c, secretsPath, nil)
}

// SetSecret stores a secret, in place of any of that name. It cannot touch a model key.
func (c *Client) SetSecret(ctx context.Context, name string, req api.SecretRequest) (api.Secret, error) {
	return send[api.Secret](ctx, c, http.MethodPut, secretPath(name), req)
}

// RemoveSecret deletes a secret or a model key.
func (c *Client) RemoveSecret(ctx context.Context, name string) (api.Secret, error) {
	return send[api.Secret](ctx, c, http.MethodDelete, secretPath(name), nil)
}

// ResolveSecret reads back a secret that was stored as resolvable. Each reading is audited.
func (c *Client) ResolveSecret(ctx context.Context, name string) (api.SecretValue, error) {
	return post[api.SecretValue](ctx, c, secretPath(name)+"/resolve", nil)
}
