package client

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// StartTests runs the tests of a test APK that [Client.UploadForRuns] has sent.
// The task is a run, and [Client.RunReport] has its results.
func (c *Client) StartTests(ctx context.Context, r api.TestRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/automation/tests", r))
}
