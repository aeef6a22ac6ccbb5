package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (s *Server) addHostRoutes() {
	handle(s, route{id: "doctor", pattern: "GET /api/system/doctor", scope: api.ScopeRead, summary: "Check the host"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			Fresh bool `query:"fresh" doc:"Check again, even if that was done in the last half minute."`
		},
		) (api.DoctorReport, error) {
			return s.Hosting.Doctor(ctx, caller, in.Fresh)
		})
	handle(s, route{id: "capacity", pattern: "GET /api/system/capacity", scope: api.ScopeRead, summary: "Estimate how many Androids the host and the cluster run"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			Workload string `query:"workload" enum:"video,light" default:"video"`
		},
		) (api.Capacity, error) {
			return s.Hosting.CapacityWithCluster(ctx, caller, in.Workload)
		})
	handle(s, route{id: "list-gpus", pattern: "GET /api/system/gpus", scope: api.ScopeRead, summary: "List the host's graphics cards"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.GPUList, error) {
			return s.Hosting.GPUs(caller)
		})
	handle(s, route{id: "usage", pattern: "GET /api/system/usage", scope: api.ScopeRead, summary: "See what the host and its Androids use"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			Last int `query:"last" minimum:"0" doc:"Only this many of the newest samples."`
		},
		) (api.Usage, error) {
			return s.Usage.Read(ctx, caller, in.Last)
		})
	handle(s, route{id: "host-metrics", pattern: "GET /api/system/metrics", scope: api.ScopeRead, summary: "Say how busy the host is"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.HostMetrics, error) {
			return s.Hosting.Metrics(caller)
		})
}
