package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

const schedulesPath = "/api/automation/schedules"

// Schedules lists the schedules.
func (c *Client) Schedules(ctx context.Context) (api.ScheduleList, error) {
	return get[api.ScheduleList](ctx, c, schedulesPath, nil)
}

// AddSchedule makes a schedule, which runs with the rights of this client's token.
func (c *Client) AddSchedule(ctx context.Context, r api.ScheduleRequest) (api.Schedule, error) {
	return post[api.Schedule](ctx, c, schedulesPath, r)
}

// ChangeSchedule changes, enables or disables a schedule.
func (c *Client) ChangeSchedule(ctx context.Context, id string, r api.SchedulePatchRequest) (api.Schedule, error) {
	return send[api.Schedule](ctx, c, http.MethodPatch, schedulesPath+"/"+segment(id), r)
}

// RemoveSchedule deletes a schedule. A run that it has started goes on.
func (c *Client) RemoveSchedule(ctx context.Context, id string) (api.Schedule, error) {
	return send[api.Schedule](ctx, c, http.MethodDelete, schedulesPath+"/"+segment(id), nil)
}
