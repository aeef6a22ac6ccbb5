package client

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// Bridge says which coding agents can be given a task, or why none can.
func (c *Client) Bridge(ctx context.Context) (api.Bridge, error) {
	return get[api.Bridge](ctx, c, "/api/bridge", nil)
}

// SubmitAgentTask gives a coding agent a task. CancelTask ends it.
func (c *Client) SubmitAgentTask(ctx context.Context, req api.AgentRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/bridge/tasks", req))
}

// AgentTasks lists the coding agents' tasks, newest first.
func (c *Client) AgentTasks(ctx context.Context) (api.TaskList, error) {
	return get[api.TaskList](ctx, c, "/api/bridge/tasks", nil)
}

// AgentTask returns a coding agent's task, with what it has said and changed so far.
func (c *Client) AgentTask(ctx context.Context, id string) (api.AgentTask, error) {
	return get[api.AgentTask](ctx, c, "/api/bridge/tasks/"+segment(id), nil)
}

// FlowPlaces says which workdirs have each flow that failed in a run.
func (c *Client) FlowPlaces(ctx context.Context, run string) (api.FlowPlaceList, error) {
	return get[api.FlowPlaceList](ctx, c, "/api/bridge/runs/"+segment(run), nil)
}
