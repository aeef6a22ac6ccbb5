package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

func netPath(kind, name string) string { return "/api/net/" + kind + "/" + segment(name) }

// Profiles lists the VPN profiles.
func (c *Client) Profiles(ctx context.Context) (api.ProfileList, error) {
	return get[api.ProfileList](ctx, c, "/api/net/profiles", nil)
}

// ImportProfiles stores a VPN profile, or all those in a zip. A profile whose
// name another has gets a number, or with replace takes the other's place.
func (c *Client) ImportProfiles(ctx context.Context, file Upload, replace bool) (api.ProfileImport, error) {
	return upload[api.ProfileImport](ctx, c, "/api/net/profiles", query{"replace": replace}, file)
}

// RemoveProfile deletes a VPN profile. One that is in use takes force.
func (c *Client) RemoveProfile(ctx context.Context, name string, force bool) (api.Profile, error) {
	return call[api.Profile](ctx, c, request{method: http.MethodDelete, path: netPath("profiles", name), query: query{"force": force}})
}

// Credentials lists the names of the credentials for VPNs and proxies.
func (c *Client) Credentials(ctx context.Context) (api.CredentialsList, error) {
	return get[api.CredentialsList](ctx, c, "/api/net/credentials", nil)
}

// SetCredentials stores a user name and a password.
func (c *Client) SetCredentials(ctx context.Context, name string, r api.CredentialsRequest) (api.Credentials, error) {
	return send[api.Credentials](ctx, c, http.MethodPut, netPath("credentials", name), r)
}

// RemoveCredentials deletes credentials. Those that are in use take force.
func (c *Client) RemoveCredentials(ctx context.Context, name string, force bool) (api.Credentials, error) {
	return call[api.Credentials](ctx, c, request{method: http.MethodDelete, path: netPath("credentials", name), query: query{"force": force}})
}

// Gateways lists the shared gateways.
func (c *Client) Gateways(ctx context.Context) (api.GatewayList, error) {
	return get[api.GatewayList](ctx, c, "/api/net/gateways", nil)
}

// SetGateway defines a gateway, in place of any of that name.
func (c *Client) SetGateway(ctx context.Context, name string, r api.GatewayRequest) (api.Gateway, error) {
	return send[api.Gateway](ctx, c, http.MethodPut, netPath("gateways", name), r)
}

// RemoveGateway stops and deletes a gateway. One that is in use takes force.
func (c *Client) RemoveGateway(ctx context.Context, name string, force bool) (api.Gateway, error) {
	return call[api.Gateway](ctx, c, request{method: http.MethodDelete, path: netPath("gateways", name), query: query{"force": force}})
}

// GatewayUp starts a gateway.
func (c *Client) GatewayUp(ctx context.Context, name string) (api.Gateway, error) {
	return post[api.Gateway](ctx, c, netPath("gateways", name)+"/up", nil)
}

// GatewayDown stops a gateway. One with running members takes force.
func (c *Client) GatewayDown(ctx context.Context, name string, force bool) (api.Gateway, error) {
	return call[api.Gateway](ctx, c, request{method: http.MethodPost, path: netPath("gateways", name) + "/down", query: query{"force": force}})
}

// Net returns an Android's network. With refresh it first asks for its public address.
func (c *Client) Net(ctx context.Context, id int, refresh bool) (api.NetStatus, error) {
	return get[api.NetStatus](ctx, c, instancePath(id)+"/net", query{"refresh": refresh})
}

// NetStatus is Net for the selected Androids; "" selects those that run.
func (c *Client) NetStatus(ctx context.Context, selector string, refresh bool) (api.NetList, error) {
	return get[api.NetList](ctx, c, "/api/net/status", query{"selector": selector, "refresh": refresh})
}

// Rotate moves running Androids to other VPN exits.
func (c *Client) Rotate(ctx context.Context, r api.RotateRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/net/rotate", r))
}
