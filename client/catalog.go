package client

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/superfarm/superfarm/api"
)

const (
	flowsPath       = "/api/automation/flows"
	appProfilesPath = "/api/automation/profiles"
)

func appProfilePath(pkg string) string { return appProfilesPath + "/" + segment(pkg) }

// Flows lists the stored and the built-in flows.
func (c *Client) Flows(ctx context.Context) (api.FlowList, error) {
	return get[api.FlowList](ctx, c, flowsPath, nil)
}

// Flow returns a stored or a built-in flow, with its text.
func (c *Client) Flow(ctx context.Context, name string) (api.Flow, error) {
	return get[api.Flow](ctx, c, flowsPath+"/"+segment(name), nil)
}

// SaveFlow stores a flow, in place of any of that name, unless it has a mistake.
func (c *Client) SaveFlow(ctx context.Context, name, text string) (api.Flow, error) {
	return send[api.Flow](ctx, c, http.MethodPut, flowsPath+"/"+segment(name), api.FlowRequest{Text: text})
}

// RemoveFlow deletes a stored flow, and returns it as it was.
func (c *Client) RemoveFlow(ctx context.Context, name string) (api.Flow, error) {
	return send[api.Flow](ctx, c, http.MethodDelete, flowsPath+"/"+segment(name), nil)
}

// FlowSchema returns the JSON Schema of a flow.
func (c *Client) FlowSchema(ctx context.Context) (json.RawMessage, error) {
	return get[json.RawMessage](ctx, c, flowsPath+"/schema", nil)
}

// AppProfiles lists the profiles of apps.
func (c *Client) AppProfiles(ctx context.Context) (api.AppProfileList, error) {
	return get[api.AppProfileList](ctx, c, appProfilesPath, nil)
}

// AppProfile returns an app's profile, with its text.
func (c *Client) AppProfile(ctx context.Context, pkg string) (api.AppProfile, error) {
	return get[api.AppProfile](ctx, c, appProfilePath(pkg), nil)
}

// SaveAppProfile stores the whole of an app's profile, unless it has a mistake.
func (c *Client) SaveAppProfile(ctx context.Context, pkg string, r api.AppProfileRequest) (api.AppProfile, error) {
	return send[api.AppProfile](ctx, c, http.MethodPut, appProfilePath(pkg), r)
}

// RemoveAppProfile deletes an app's profile, and returns it as it was.
func (c *Client) RemoveAppProfile(ctx context.Context, pkg string) (api.AppProfile, error) {
	return send[api.AppProfile](ctx, c, http.MethodDelete, appProfilePath(pkg), nil)
}

// AppProfileSchema returns the JSON Schema of a profile.
func (c *Client) AppProfileSchema(ctx context.Context) (json.RawMessage, error) {
	return get[json.RawMessage](ctx, c, appProfilesPath+"/schema", nil)
}

// SetRole names an element in an app's profile. The element is a string or a map, as in a flow.
func (c *Client) SetRole(ctx context.Context, pkg, role string, element any) (api.AppProfile, error) {
	return send[api.AppProfile](ctx, c, http.MethodPut, appProfilePath(pkg)+"/roles/"+segment(role), api.ElementRequest{Selector: element})
}

// TeachRole is SetRole for the element at a point of an Android's screen.
func (c *Client) TeachRole(ctx context.Context, pkg string, r api.TeachRoleRequest) (api.TaughtRole, error) {
	return post[api.TaughtRole](ctx, c, appProfilePath(pkg)+"/teach", r)
}

// RemoveRole takes a role out of an app's profile.
func (c *Client) RemoveRole(ctx context.Context, pkg, role string) (api.AppProfile, error) {
	return send[api.AppProfile](ctx, c, http.MethodDelete, appProfilePath(pkg)+"/roles/"+segment(role), nil)
}

// AddOverlay adds a rule for a pop-up to an app's profile, in place of any of its name.
func (c *Client) AddOverlay(ctx context.Context, pkg string, rule api.OverlayRule) (api.AppProfile, error) {
	return post[api.AppProfile](ctx, c, appProfilePath(pkg)+"/overlays", api.OverlayRequest{Rule: rule})
}

// RemoveOverlay takes a rule for a pop-up out of an app's profile.
func (c *Client) RemoveOverlay(ctx context.Context, pkg, name string) (api.AppProfile, error) {
	return send[api.AppProfile](ctx, c, http.MethodDelete, appProfilePath(pkg)+"/overlays/"+segment(name), nil)
}

// AddNeverTap puts an element on an app's never-tap list.
func (c *Client) AddNeverTap(ctx context.Context, pkg string, element any) (api.AppProfile, error) {
	return post[api.AppProfile](ctx, c, appProfilePath(pkg)+"/never-tap", api.ElementRequest{Selector: element})
}

// RemoveNeverTap takes an entry, counted from 0, off an app's never-tap list.
func (c *Client) RemoveNeverTap(ctx context.Context, pkg string, index int) (api.AppProfile, error) {
	return send[api.AppProfile](ctx, c, http.MethodDelete, appProfilePath(pkg)+"/never-tap/"+strconv.Itoa(index), nil)
}
