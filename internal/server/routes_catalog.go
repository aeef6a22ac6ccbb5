package server

import (
	"context"
	"encoding/json"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (s *Server) addCatalogRoutes() {
	s.addFlowRoutes()
	s.addAppProfileRoutes()
	s.addAppRuleRoutes()
	s.addValueRoutes()
}

func (s *Server) addFlowRoutes() {
	handle(s, route{id: "list-flows", pattern: "GET /api/automation/flows", scope: api.ScopeRead, summary: "List the stored and the built-in flows"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.FlowList, error) {
			return s.Catalog.Flows(caller)
		})
	handle(s, route{id: "get-flow", pattern: "GET /api/automation/flows/{name}", scope: api.ScopeRead, summary: "Read a flow"},
		func(_ context.Context, caller *auth.Caller, in *byName) (api.Flow, error) {
			return s.Catalog.Flow(caller, in.Name)
		})
	handle(s, route{id: "get-example-flow", pattern: "GET /api/automation/flows/examples/{name}", scope: api.ScopeRead, summary: "Read a built-in flow"},
		func(_ context.Context, caller *auth.Caller, in *byName) (api.Flow, error) {
			return s.Catalog.Flow(caller, "examples/"+in.Name)
		})
	handle(s, route{id: "save-flow", pattern: "PUT /api/automation/flows/{name}", scope: api.ScopeAdmin, summary: "Check and store a flow"},
		func(_ context.Context, caller *auth.Caller, in *byNameWith[api.FlowRequest]) (api.Flow, error) {
			return s.Catalog.SaveFlow(caller, in.Name, in.Body.Text)
		})
	handle(s, route{id: "remove-flow", pattern: "DELETE /api/automation/flows/{name}", scope: api.ScopeAdmin, summary: "Remove a stored flow"},
		func(_ context.Context, caller *auth.Caller, in *byName) (api.Flow, error) {
			return s.Catalog.RemoveFlow(caller, in.Name)
		})
	post(s, route{id: "validate-flow", pattern: "POST /api/automation/flows/validate", scope: api.ScopeRead, summary: "List the mistakes in a flow"},
		func(_ context.Context, caller *auth.Caller, req api.ValidateRequest) (api.Validation, error) {
			return s.Catalog.Validate(caller, req)
		})
	handle(s, route{id: "flow-schema", pattern: "GET /api/automation/flows/schema", scope: api.ScopeRead, summary: "Read the JSON Schema of a flow"},
		func(context.Context, *auth.Caller, *none) (json.RawMessage, error) { return flow.Schema(), nil })
}

// OneApp is the path of an app's profile. It is exported as OneAndroid is.
type OneApp struct {
	Package string `path:"package" example:"com.example.shop"`
}

type appWith[T any] struct {
	OneApp
	Body T
}

func (s *Server) addAppProfileRoutes() {
	handle(s, route{id: "list-app-profiles", pattern: "GET /api/automation/profiles", scope: api.ScopeRead, summary: "List the profiles of apps"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.AppProfileList, error) {
			return s.Catalog.ListProfiles(caller)
		})
	handle(s, route{id: "get-app-profile", pattern: "GET /api/automation/profiles/{package}", scope: api.ScopeRead, summary: "Read an app's profile"},
		func(_ context.Context, caller *auth.Caller, in *OneApp) (api.AppProfile, error) {
			return s.Catalog.Profile(caller, in.Package)
		})
	handle(s, route{id: "save-app-profile", pattern: "PUT /api/automation/profiles/{package}", scope: api.ScopeAdmin, summary: "Check and store an app's profile"},
		func(_ context.Context, caller *auth.Caller, in *appWith[api.AppProfileRequest]) (api.AppProfile, error) {
			return s.Catalog.SaveProfile(caller, in.Package, in.Body)
		})
	handle(s, route{id: "remove-app-profile", pattern: "DELETE /api/automation/profiles/{package}", scope: api.ScopeAdmin, summary: "Remove an app's profile"},
		func(_ context.Context, caller *auth.Caller, in *OneApp) (api.AppProfile, error) {
			return s.Catalog.RemoveProfile(caller, in.Package)
		})
	handle(s, route{id: "app-profile-schema", pattern: "GET /api/automation/profiles/schema", scope: api.ScopeRead, summary: "Read the JSON Schema of a profile"},
		func(context.Context, *auth.Caller, *none) (json.RawMessage, error) { return flow.ProfileSchema(), nil })
}

func (s *Server) addAppRuleRoutes() {
	change := func(id, method, path, summary string) route {
		return route{id: id, pattern: method + " /api/automation/profiles/{package}/" + path, scope: api.ScopeAdmin, summary: summary}
	}
	handle(s, change("set-role", "PUT", "roles/{role}", "Name an element of an app"),
		func(_ context.Context, caller *auth.Caller, in *struct {
			OneApp
			Role string `path:"role"`
			Body api.ElementRequest
		},
		) (api.AppProfile, error) {
			return s.Catalog.SetRole(caller, in.Package, in.Role, in.Body.Selector)
		})
	handle(s, change("teach-role", "POST", "teach", "Name the element at a point of a screen"),
		func(ctx context.Context, caller *auth.Caller, in *appWith[api.TeachRoleRequest]) (api.TaughtRole, error) {
			return s.Catalog.Teach(ctx, caller, in.Package, in.Body)
		})
	handle(s, change("remove-role", "DELETE", "roles/{role}", "Remove a role"),
		func(_ context.Context, caller *auth.Caller, in *struct {
			OneApp
			Role string `path:"role"`
		},
		) (api.AppProfile, error) {
			return s.Catalog.RemoveRole(caller, in.Package, in.Role)
		})
	handle(s, change("add-overlay", "POST", "overlays", "Add a rule for a pop-up"),
		func(_ context.Context, caller *auth.Caller, in *appWith[api.OverlayRequest]) (api.AppProfile, error) {
			return s.Catalog.AddOverlay(caller, in.Package, in.Body.Rule)
		})
	handle(s, change("remove-overlay", "DELETE", "overlays/{name}", "Remove a rule for a pop-up"),
		func(_ context.Context, caller *auth.Caller, in *struct {
			OneApp
			Name string `path:"name"`
		},
		) (api.AppProfile, error) {
			return s.Catalog.RemoveOverlay(caller, in.Package, in.Name)
		})
	handle(s, change("add-never-tap", "POST", "never-tap", "Put an element on the never-tap list"),
		func(_ context.Context, caller *auth.Caller, in *appWith[api.ElementRequest]) (api.AppProfile, error) {
			return s.Catalog.AddNeverTap(caller, in.Package, in.Body.Selector)
		})
	handle(s, change("remove-never-tap", "DELETE", "never-tap/{index}", "Take an element off the never-tap list"),
		func(_ context.Context, caller *auth.Caller, in *struct {
			OneApp
			Index int `path:"index" doc:"Counted from 0."`
		},
		) (api.AppProfile, error) {
			return s.Catalog.RemoveNeverTap(caller, in.Package, in.Index)
		})
}
