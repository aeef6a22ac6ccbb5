package client

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// Models lists the model profiles.
func (c *Client) Models(ctx context.Context) (api.ModelList, error) {
	return get[api.ModelList](ctx, c, "/api/ai/models", nil)
}

// TestModel makes real requests of a profile's model, and reports each check.
func (c *Client) TestModel(ctx context.Context, name string) (api.ModelTest, error) {
	return post[api.ModelTest](ctx, c, "/api/ai/models/"+segment(name)+"/test", nil)
}
