package client

import (
	"context"
	"net/http"

	"github.com/superfarm/superfarm/api"
)

// Instances lists the Androids that selector chooses, or all if it is empty.
func (c *Client) Instances(ctx context.Context, selector string) (api.InstanceList, error) {
	return get[api.InstanceList](ctx, c, "/api/instances", query{"selector": selector})
}

// Instance returns one Android, with its Spec.
func (c *Client) Instance(ctx context.Context, id int) (api.Instance, error) {
	return get[api.Instance](ctx, c, instancePath(id), nil)
}

// Create makes Androids, stopped.
func (c *Client) Create(ctx context.Context, r api.CreateRequest) (api.InstanceList, error) {
	return post[api.InstanceList](ctx, c, "/api/instances", r)
}

// Attach adds phones, emulators and other devices that already run.
func (c *Client) Attach(ctx context.Context, r api.AttachRequest) (api.Attached, error) {
	return post[api.Attached](ctx, c, "/api/instances/attach", r)
}

// Patch changes one Android's Spec.
func (c *Client) Patch(ctx context.Context, id int, r api.PatchRequest) (api.Instance, error) {
	return send[api.Instance](ctx, c, http.MethodPatch, instancePath(id), r)
}

// BulkPatch changes the Spec of every selected Android, or of none.
func (c *Client) BulkPatch(ctx context.Context, r api.BulkPatchRequest) (api.InstanceList, error) {
	return send[api.InstanceList](ctx, c, http.MethodPatch, "/api/instances", r)
}

// Bulk starts, stops, restarts, recreates or deletes the selected Androids.
func (c *Client) Bulk(ctx context.Context, r api.BulkRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/instances/bulk", r))
}

// Clone makes Androids with the settings of another. The new ones are the task's targets.
func (c *Client) Clone(ctx context.Context, id int, r api.CloneRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, instancePath(id)+"/clone", r))
}

// Import makes an Android from a copy of a /data folder. The new one is the task's target.
func (c *Client) Import(ctx context.Context, r api.ImportRequest) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, "/api/instances/import", r))
}

// Start boots an Android.
func (c *Client) Start(ctx context.Context, id int) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, instancePath(id)+"/start", nil))
}

// Stop stops an Android and keeps its data.
func (c *Client) Stop(ctx context.Context, id int) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, instancePath(id)+"/stop", nil))
}

// Restart stops an Android and boots it again.
func (c *Client) Restart(ctx context.Context, id int) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, instancePath(id)+"/restart", nil))
}

// Recreate rebuilds everything of an Android but its data.
func (c *Client) Recreate(ctx context.Context, id int) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, instancePath(id)+"/recreate", nil))
}

// DeleteOptions adjusts Delete.
type DeleteOptions struct {
	KeepData bool // keep the data volume
	Force    bool // drop the record even if the runtime cannot clean up
}

// Delete removes an Android from the farm.
func (c *Client) Delete(ctx context.Context, id int, o DeleteOptions) (api.Task, error) {
	q := query{"keep_data": o.KeepData, "force": o.Force}
	return task(call[api.TaskAnswer](ctx, c, request{method: http.MethodDelete, path: instancePath(id), query: q}))
}

// Logs returns the last things that happened to an Android.
func (c *Client) Logs(ctx context.Context, id, tail int) (api.InstanceLog, error) {
	return get[api.InstanceLog](ctx, c, instancePath(id)+"/logs", query{"tail": tail})
}

// Reverse lets apps on the selected Androids reach a server, or ends that.
func (c *Client) Reverse(ctx context.Context, r api.ReverseRequest) (api.Results, error) {
	return post[api.Results](ctx, c, "/api/reverse", r)
}

// Selftest checks what the farm assumes of a device. The task's Output has the report.
func (c *Client) Selftest(ctx context.Context, id int) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, instancePath(id)+"/selftest", nil))
}

// SimFaults lists the ways in which a simulated Android can be told to misbehave.
func (c *Client) SimFaults(ctx context.Context) (api.SimFaultList, error) {
	return get[api.SimFaultList](ctx, c, "/api/sim/faults", nil)
}
