package client

import (
	"context"
	"io"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

// Apps lists an Android's packages, or only those that did not come with it.
func (c *Client) Apps(ctx context.Context, id int, thirdParty bool) (api.AppList, error) {
	return get[api.AppList](ctx, c, instancePath(id)+"/apps", query{"third_party": thirdParty})
}

// SideloadOptions adjusts Sideload.
type SideloadOptions struct {
	NoGrant    bool // leave the app to ask for its permissions
	Downgrade  bool // allow a lower version than the one installed
	AllLocales bool // install the splits of every language
	Ensure     bool // only where it is missing, older or another build
}

// Sideload installs an APK or a bundle on the selected Androids, without adding it to the library.
func (c *Client) Sideload(ctx context.Context, selector string, apk Upload, o SideloadOptions) (api.Installation, error) {
	q := query{"selector": selector, "no_grant": o.NoGrant, "downgrade": o.Downgrade, "all_locales": o.AllLocales, "ensure": o.Ensure}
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

// Library lists the apps that the farm keeps.
func (c *Client) Library(ctx context.Context) (api.Library, error) {
	return get[api.Library](ctx, c, "/api/apps/library", nil)
}

// AddApp adds an APK, XAPK, APKS, APKM or zip of splits to the library.
func (c *Client) AddApp(ctx context.Context, file Upload) (api.AddedApp, error) {
	return upload[api.AddedApp](ctx, c, "/api/apps/library", query{}, file)
}

// RemoveApp removes an app from the library, and from no Android.
func (c *Client) RemoveApp(ctx context.Context, id string) (api.LibraryApp, error) {
	return send[api.LibraryApp](ctx, c, http.MethodDelete, "/api/apps/library/"+segment(id), nil)
}

// AppIcon copies the icon of an app of the library to w: a PNG, WebP or JPEG.
func (c *Client) AppIcon(ctx context.Context, id string, w io.Writer) (int64, error) {
	return c.download(ctx, request{method: http.MethodGet, path: "/api/apps/library/" + segment(id) + "/icon"}, w, 1<<20)
}

// AppMatrix says which of the selected Androids has which version of which app.
func (c *Client) AppMatrix(ctx context.Context, selector string, detail bool) (api.AppMatrix, error) {
	return get[api.AppMatrix](ctx, c, "/api/apps/matrix", query{"selector": selector, "detail": detail})
}

// Permissions lists what an app on an Android asks for.
func (c *Client) Permissions(ctx context.Context, id int, pkg string) (api.PermissionList, error) {
	return get[api.PermissionList](ctx, c, instancePath(id)+"/apps/"+segment(pkg)+"/permissions", nil)
}

// InstallApp installs an app of the library.
func (c *Client) InstallApp(ctx context.Context, r api.InstallRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/install", r))
}

// EnsureApp installs an app of the library where it is missing, older or another build.
func (c *Client) EnsureApp(ctx context.Context, r api.EnsureRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/ensure", r))
}

// EnableApp lets a disabled app run again.
func (c *Client) EnableApp(ctx context.Context, r api.AppRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/enable", r))
}

// DisableApp hides an app, and keeps its data.
func (c *Client) DisableApp(ctx context.Context, r api.AppRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/disable", r))
}

// GrantPermission gives an app one of its permissions, or all.
func (c *Client) GrantPermission(ctx context.Context, r api.PermissionRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/grant", r))
}

// RevokePermission takes a permission from an app, or all.
func (c *Client) RevokePermission(ctx context.Context, r api.PermissionRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/apps/revoke", r))
}
