package client

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// Doctor checks the daemon's host. Unless fresh, the report may be half a minute old.
func (c *Client) Doctor(ctx context.Context, fresh bool) (api.DoctorReport, error) {
	return get[api.DoctorReport](ctx, c, "/api/system/doctor", query{"fresh": fresh})
}

// Capacity estimates how many Androids the host runs under a workload: video,
// for which "" also stands, or light.
func (c *Client) Capacity(ctx context.Context, workload string) (api.Capacity, error) {
	return get[api.Capacity](ctx, c, "/api/system/capacity", query{"workload": workload})
}

// GPUs lists the host's graphics cards, and the Androids on each.
func (c *Client) GPUs(ctx context.Context) (api.GPUList, error) {
	return get[api.GPUList](ctx, c, "/api/system/gpus", nil)
}

// HostMetrics says how busy the host is.
func (c *Client) HostMetrics(ctx context.Context) (api.HostMetrics, error) {
	return get[api.HostMetrics](ctx, c, "/api/system/metrics", nil)
}

// Usage returns what the host and its Androids use, with the last samples of the
// host, or all that are kept if last is 0.
func (c *Client) Usage(ctx context.Context, last int) (api.Usage, error) {
	return get[api.Usage](ctx, c, "/api/system/usage", query{"last": last})
}

// DeviceProfiles lists the screens that device.profile can name.
func (c *Client) DeviceProfiles(ctx context.Context) (api.DeviceProfileList, error) {
	return get[api.DeviceProfileList](ctx, c, "/api/device-profiles", nil)
}
