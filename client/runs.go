package client

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// StartRun runs a flow on the selected Androids. The task's Output has the reports.
func (c *Client) StartRun(ctx context.Context, r api.RunRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/automation/runs", r))
}

// Runs lists the runs of flows, newest first.
func (c *Client) Runs(ctx context.Context) (api.TaskList, error) {
	return get[api.TaskList](ctx, c, "/api/automation/runs", nil)
}

// Run returns one run as it is now.
func (c *Client) Run(ctx context.Context, taskID string) (api.Task, error) {
	return task(get[api.TaskAnswer](ctx, c, "/api/automation/runs/"+segment(taskID), nil))
}

// CancelRun asks a run to stop.
func (c *Client) CancelRun(ctx context.Context, taskID string) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/automation/runs/"+segment(taskID)+"/cancel", nil))
}

// ValidateFlow checks a flow without running it.
func (c *Client) ValidateFlow(ctx context.Context, r api.ValidateRequest) (api.Validation, error) {
	return post[api.Validation](ctx, c, "/api/automation/flows/validate", r)
}
