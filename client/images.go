package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

func imagePath(version string) string { return "/api/images/" + segment(version) }

// Images lists the image of each version of Android, then every other that is pinned.
func (c *Client) Images(ctx context.Context) (api.ImageList, error) {
	return get[api.ImageList](ctx, c, "/api/images", nil)
}

// EnsureImage gets the image of a version of Android if it is absent. With
// update it asks the registry anyway, and fails if the image has changed.
func (c *Client) EnsureImage(ctx context.Context, version string, update bool) (api.Task, error) {
	return task(call[api.TaskAnswer](ctx, c, request{method: http.MethodPost, path: imagePath(version) + "/ensure", query: query{"update": update}}))
}

// BuildImage layers a version's overlay on its base, as the image that its Androids then start from.
func (c *Client) BuildImage(ctx context.Context, version string) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, imagePath(version)+"/build", nil))
}

// AddToOverlay stores an archive or a certificate for the builds of a version.
func (c *Client) AddToOverlay(ctx context.Context, version string, file Upload) (api.ImageOverlay, error) {
	return upload[api.ImageOverlay](ctx, c, imagePath(version)+"/overlay", query{}, file)
}

// RemoveFromOverlay deletes a file of a version's overlay.
func (c *Client) RemoveFromOverlay(ctx context.Context, version, name string) (api.ImageOverlay, error) {
	return send[api.ImageOverlay](ctx, c, http.MethodDelete, imagePath(version)+"/overlay/"+segment(name), nil)
}

// AcceptImage moves an image's pin to what its name stands for now.
func (c *Client) AcceptImage(ctx context.Context, r api.AcceptImageRequest) (api.ImageAccepted, error) {
	return post[api.ImageAccepted](ctx, c, "/api/images/accept", r)
}
