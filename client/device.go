package client

import (
	"context"
	"iter"

	"github.com/superfarm/superfarm/api"
)

// DeviceInfo asks a booted Android about itself.
func (c *Client) DeviceInfo(ctx context.Context, id int) (api.DeviceInfo, error) {
	return get[api.DeviceInfo](ctx, c, instancePath(id)+"/info", nil)
}

// Screenshot returns a PNG of an Android's screen.
func (c *Client) Screenshot(ctx context.Context, id int) ([]byte, error) {
	return c.getBytes(ctx, instancePath(id)+"/screenshot")
}

// ScreenOptions adjusts Screen.
type ScreenOptions struct {
	Find string // list only what matches this element, such as "id:title"
	All  bool   // list every node, not only what a person could read or act on
	// Selectors adds to each element what a flow writes to mean it alone.
	Selectors bool
}

// Screen lists what an Android shows.
func (c *Client) Screen(ctx context.Context, id int, o ScreenOptions) (api.Screen, error) {
	return get[api.Screen](ctx, c, instancePath(id)+"/screen", query{"find": o.Find, "all": o.All, "selectors": o.Selectors})
}

// LogcatOptions narrows Logcat.
type LogcatOptions struct {
	Lines    int    // at most this many
	Priority string // the lowest to keep: V, D, I, W, E or F
	Package  string // only this app's lines
	Filter   string // only lines that hold this text
}

// Logcat returns the end of Android's log.
func (c *Client) Logcat(ctx context.Context, id int, o LogcatOptions) (api.Logcat, error) {
	return get[api.Logcat](ctx, c, instancePath(id)+"/logcat", query{"lines": o.Lines, "priority": o.Priority, "package": o.Package, "filter": o.Filter})
}

// FollowLogcat yields the last tail entries of Android's log, 200 if that is 0, and
// then its new lines. The last pair has the error that ended them, which may be that of ctx.
func (c *Client) FollowLogcat(ctx context.Context, id, tail int) iter.Seq2[api.LogLines, error] {
	return follow[api.LogLines](ctx, c, instancePath(id)+"/logcat/follow", query{"tail": tail})
}

// Shell runs a command on the selected Androids. The task's Output has what it printed.
func (c *Client) Shell(ctx context.Context, r api.ShellRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/shell", r))
}

// ShellOutput returns what a shell task printed.
func (c *Client) ShellOutput(ctx context.Context, taskID string) (api.ShellOutputs, error) {
	return get[api.ShellOutputs](ctx, c, "/api/shell/"+segment(taskID)+"/output", nil)
}

// Tap touches one point.
func (c *Client) Tap(ctx context.Context, r api.TapRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/input/tap", r)
}

// LongPress holds one point.
func (c *Client) LongPress(ctx context.Context, r api.LongPressRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/input/long-press", r)
}

// Swipe drags from one point to another.
func (c *Client) Swipe(ctx context.Context, r api.SwipeRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/input/swipe", r)
}

// TypeText types into the focused field.
func (c *Client) TypeText(ctx context.Context, r api.TextRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/input/text", r)
}

// PressKey presses a key.
func (c *Client) PressKey(ctx context.Context, r api.KeyRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/input/key", r)
}

// SetLocale sets the language.
func (c *Client) SetLocale(ctx context.Context, r api.LocaleRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/locale", r))
}

// SetTimezone sets the time zone.
func (c *Client) SetTimezone(ctx context.Context, r api.TimezoneRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/timezone", r))
}

// SetGeo sets a test location.
func (c *Client) SetGeo(ctx context.Context, r api.GeoRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/geo", r))
}

// SetProxy sets or clears Android's HTTP proxy.
func (c *Client) SetProxy(ctx context.Context, r api.ProxyRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/proxy", r))
}

// SetAnimations turns animations on or off.
func (c *Client) SetAnimations(ctx context.Context, r api.ToggleRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/animations", r))
}

// SetDarkMode turns the dark theme on or off.
func (c *Client) SetDarkMode(ctx context.Context, r api.ToggleRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/dark-mode", r))
}

// SetFontScale sets the size of text.
func (c *Client) SetFontScale(ctx context.Context, r api.FontScaleRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/font-scale", r))
}

// SetClipboard puts a text on the clipboard.
func (c *Client) SetClipboard(ctx context.Context, r api.ClipboardRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/clipboard", r))
}

// OpenURL opens a link.
func (c *Client) OpenURL(ctx context.Context, r api.OpenURLRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/open-url", r))
}

// Wake turns the screen on.
func (c *Client) Wake(ctx context.Context, r api.Selection) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/wake", r))
}

// Reboot reboots Android.
func (c *Client) Reboot(ctx context.Context, r api.RebootRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/device/reboot", r))
}
