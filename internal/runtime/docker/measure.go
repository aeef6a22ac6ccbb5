package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/internal/runtime"
)

// Measure implements runtime.Meter, for the Android's container without its sidecar.
func (r *Runtime) Measure(ctx context.Context, plan runtime.Plan) (runtime.Reading, error) {
	u := r.unit(plan.UID)
	r.mu.Lock()
	android := u.boxes[roleAndroid]
	r.mu.Unlock()
	if !android.runs() {
		return runtime.Reading{}, nil
	}
	answer, err := r.engine.ContainerStats(ctx, android.id, client.ContainerStatsOptions{})
	if err != nil {
		return runtime.Reading{}, r.explain(err)
	}
	defer answer.Body.Close()
	var stats container.StatsResponse
	if err := json.NewDecoder(answer.Body).Decode(&stats); err != nil {
		return runtime.Reading{}, r.explain(err)
	}
	// As `docker stats` counts: without the cache that the kernel can drop, which the two versions of cgroups name differently.
	memory := stats.MemoryStats.Usage
	if cache := cmp.Or(stats.MemoryStats.Stats["total_inactive_file"], stats.MemoryStats.Stats["inactive_file"]); cache < memory {
		memory -= cache
	}
	return runtime.Reading{At: stats.Read, CPU: time.Duration(stats.CPUStats.CPUUsage.TotalUsage), Memory: int64(memory)}, nil
}
