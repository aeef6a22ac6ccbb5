package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (s *Server) addValueRoutes() {
	handle(s, route{id: "list-values", pattern: "GET /api/automation/values", scope: api.ScopeOperate, summary: "List the values and pools"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.ValueList, error) {
			return s.Catalog.Values(ctx, caller)
		})
	handle(s, route{id: "set-value", pattern: "PUT /api/automation/values/shared/{name}", scope: api.ScopeAdmin, summary: "Store a shared value"},
		func(ctx context.Context, caller *auth.Caller, in *byNameWith[api.ValueRequest]) (api.Value, error) {
			return s.Catalog.SetValue(ctx, caller, in.Name, in.Body.Value)
		})
	handle(s, route{id: "remove-value", pattern: "DELETE /api/automation/values/shared/{name}", scope: api.ScopeAdmin, summary: "Remove a shared value"},
		func(ctx context.Context, caller *auth.Caller, in *byName) (api.Value, error) {
			return s.Catalog.RemoveValue(ctx, caller, in.Name)
		})

	handle(s, route{id: "list-instance-values", pattern: "GET /api/automation/values/instances/{id}", scope: api.ScopeOperate, summary: "List an Android's values"},
		func(ctx context.Context, caller *auth.Caller, in *OneAndroid) (api.InstanceValues, error) {
			return s.Catalog.AndroidValues(ctx, caller, in.ID)
		})
	handle(s, route{id: "set-instance-value", pattern: "PUT /api/automation/values/instances/{id}/{name}", scope: api.ScopeOperate, summary: "Store a value of one Android"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneAndroid
			Name string `path:"name"`
			Body api.ValueRequest
		},
		) (api.Value, error) {
			return s.Catalog.SetAndroidValue(ctx, caller, in.ID, in.Name, in.Body.Value)
		})
	handle(s, route{id: "remove-instance-value", pattern: "DELETE /api/automation/values/instances/{id}/{name}", scope: api.ScopeOperate, summary: "Remove a value of one Android"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneAndroid
			Name string `path:"name"`
		},
		) (api.Value, error) {
			return s.Catalog.RemoveAndroidValue(ctx, caller, in.ID, in.Name)
		})

	handle(s, route{id: "list-pools", pattern: "GET /api/automation/values/pools", scope: api.ScopeOperate, summary: "List the pools"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.PoolList, error) {
			return s.Catalog.Pools(ctx, caller)
		})
	handle(s, route{id: "get-pool", pattern: "GET /api/automation/values/pools/{name}", scope: api.ScopeOperate, summary: "Count the lines of a pool"},
		func(ctx context.Context, caller *auth.Caller, in *byName) (api.Pool, error) {
			return s.Catalog.Pool(ctx, caller, in.Name)
		})
	handle(s, route{id: "add-to-pool", pattern: "POST /api/automation/values/pools/{name}", scope: api.ScopeAdmin, summary: "Add lines to a pool"},
		func(ctx context.Context, caller *auth.Caller, in *byNameWith[api.PoolRequest]) (api.PoolAddition, error) {
			return s.Catalog.AddLines(ctx, caller, in.Name, in.Body)
		})
	handle(s, route{id: "remove-pool", pattern: "DELETE /api/automation/values/pools/{name}", scope: api.ScopeAdmin, summary: "Remove a pool"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			Name   string `path:"name"`
			Forget bool   `query:"forget" doc:"Also forget which lines it has issued, so that they can be added again."`
		},
		) (api.PoolRemoval, error) {
			return s.Catalog.RemovePool(ctx, caller, in.Name, in.Forget)
		})
}
