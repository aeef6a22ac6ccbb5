package client

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// Apps lists an Android's packages, or only those that did not come with it.
func (c *Client) Apps(ctx context.Context, id int, thirdParty bool) (api.AppList, error) {
	return get[api.AppList](ctx, c, instancePath(id)+"/apps", query{"third_party": thirdParty})
}

// SideloadOptions adjusts Sideload.
type SideloadOptions struct {
	NoGrant   bool // leave the app to ask for its permissions
	Downgrade bool // allow a lower version than the one installed
}

// Sideload installs an APK on the selected Androids.
func (c *Client) Sideload(ctx context.Context, selector string, apk Upload, o SideloadOptions) (api.Installation, error) {
	q := query{"selector": selector, "no_grant": o.NoGrant, "downgrade": o.Downgrade}
	return upload[api.Installation](ctx, c, "/api/apps/sideload", q, apk)
}

// AddSimApp installs a recorded app on the selected simulated Androids: an app
// model, one screen dump, or a DroidBot folder as a zip named NAME.zip.
func (c *Client) AddSimApp(ctx context.Context, selector string, recording Upload) (api.Installation, error) {
	return upload[api.Installation](ctx, c, "/api/sim/apps", query{"selector": selector}, recording)
}

// LaunchApp opens an app.
func (c *Client) LaunchApp(ctx context.Context, r api.LaunchRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/launch", r))
}

// StopApp ends an app by force.
func (c *Client) StopApp(ctx context.Context, r api.AppRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/stop", r))
}

// ClearApp deletes an app's data.
func (c *Client) ClearApp(ctx context.Context, r api.AppRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/clear", r))
}

// UninstallApp removes an app.
func (c *Client) UninstallApp(ctx context.Context, r api.UninstallRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/uninstall", r))
}
