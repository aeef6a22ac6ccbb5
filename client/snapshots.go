package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

const snapshotsPath = "/api/snapshots"

// Snapshots lists the snapshots that this client's token may use.
func (c *Client) Snapshots(ctx context.Context) (api.SnapshotList, error) {
	return get[api.SnapshotList](ctx, c, snapshotsPath, nil)
}

// SaveSnapshot copies one Android's data under a name.
func (c *Client) SaveSnapshot(ctx context.Context, r api.SnapshotSaveRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, snapshotsPath, r))
}

// RestoreSnapshot replaces the data of the selected Androids with a snapshot's.
func (c *Client) RestoreSnapshot(ctx context.Context, name string, r api.SnapshotRestoreRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, snapshotsPath+"/"+segment(name)+"/restore", r))
}

// CreateFromSnapshot makes Androids with a snapshot's data. They are the task's targets.
func (c *Client) CreateFromSnapshot(ctx context.Context, name string, r api.CreateRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, snapshotsPath+"/"+segment(name)+"/create", r))
}

// RemoveSnapshot deletes a snapshot.
func (c *Client) RemoveSnapshot(ctx context.Context, name string) (api.Snapshot, error) {
	return send[api.Snapshot](ctx, c, http.MethodDelete, snapshotsPath+"/"+segment(name), nil)
}
