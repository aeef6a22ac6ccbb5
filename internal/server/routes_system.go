package server

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/version"
)

func (s *Server) addSystemRoutes() {
	handle(s, route{id: "health", pattern: "GET /api/health", scope: scopePublic, summary: "Say that the daemon answers"},
		func(context.Context, *auth.Caller, *none) (api.Health, error) {
			return api.Health{OK: true, Version: version.Version}, nil
		})

	handle(s, route{id: "system", pattern: "GET /api/system", scope: api.ScopeRead, summary: "Describe the farm"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.System, error) {
			instances, err := s.Farm.List(caller, "all")
			system := api.System{Name: s.Config().FarmName, Version: version.Version, Started: s.started, Runtimes: s.Farm.Runtimes(), Androids: map[api.State]int{}}
			for _, instance := range instances {
				system.Androids[instance.State]++
			}
			return system, err
		})

	handle(s, route{id: "list-device-profiles", pattern: "GET /api/device-profiles", scope: api.ScopeRead, summary: "List the screens that device.profile can name"},
		func(context.Context, *auth.Caller, *none) (api.DeviceProfileList, error) {
			return api.DeviceProfileList{Profiles: redroid.Presets()}, nil
		})

	document := sync.OnceValues(s.Document)
	stream(s, route{id: "openapi", pattern: "GET /api/openapi.json", scope: scopeAny, produces: "application/json", summary: "Describe this API"},
		func(x *exchange, _ *none) error {
			text, err := document()
			if err == nil {
				_, err = x.w.Write(text)
			}
			return err
		})

	metrics := promhttp.HandlerFor(s.Metrics.registry, promhttp.HandlerOpts{})
	stream(s, route{id: "metrics", pattern: "GET /metrics", scope: api.ScopeRead, produces: "text/plain", summary: "Read metrics for Prometheus"},
		func(x *exchange, _ *none) error {
			if !x.caller.ReachesAll() {
				return api.Errorf(api.CodeForbidden, "the metrics are of the whole farm, and this token is held to some Androids")
			}
			metrics.ServeHTTP(x.w, x.r)
			return nil
		})
}

// Document returns the OpenAPI document. Huma closes every object to further
// fields, which is true of requests, but answers gain fields from release to release.
func (s *Server) Document() ([]byte, error) {
	var doc map[string]any
	text, err := json.Marshal(s.api.OpenAPI())
	if err == nil {
		err = json.Unmarshal(text, &doc)
	}
	if err != nil {
		return nil, err
	}
	for name, schema := range doc["components"].(map[string]any)["schemas"].(map[string]any) {
		if !strings.HasSuffix(name, "Request") {
			delete(schema.(map[string]any), "additionalProperties")
		}
	}
	// OpenAPI has no word for a parameter that takes the rest of a path, and would read the dots as part of its name.
	paths := map[string]any{}
	for path, item := range doc["paths"].(map[string]any) {
		paths[strings.ReplaceAll(path, "...}", "}")] = item
	}
	doc["paths"] = paths
	return json.MarshalIndent(doc, "", "  ")
}
