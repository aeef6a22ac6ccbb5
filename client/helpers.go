package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

// Helpers lists the programs that the farm puts on Androids, and whether it has them.
func (c *Client) Helpers(ctx context.Context) (api.HelperList, error) {
	return get[api.HelperList](ctx, c, "/api/helpers", nil)
}

// FetchHelper downloads what is lacking of a helper from its makers.
func (c *Client) FetchHelper(ctx context.Context, name string) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/helpers/"+segment(name)+"/fetch", nil))
}

// AddHelper stores one of a helper's files, or its makers' archive of them, and
// returns that helper. Any other content is refused.
func (c *Client) AddHelper(ctx context.Context, file Upload) (api.Helper, error) {
	return upload[api.Helper](ctx, c, "/api/helpers", query{}, file)
}

// RemoveHelper deletes the farm's copy of a helper. Androids keep theirs.
func (c *Client) RemoveHelper(ctx context.Context, name string) (api.Helper, error) {
	return send[api.Helper](ctx, c, http.MethodDelete, "/api/helpers/"+segment(name), nil)
}
