package server

import (
	"cmp"
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type byNameForced struct {
	Name  string `path:"name"`
	Force bool   `query:"force" doc:"Even if it is in use."`
}

type byNameWith[T any] struct {
	Name string `path:"name"`
	Body T
}

func (s *Server) addNetworkRoutes() {
	handle(s, route{id: "instance-net", pattern: "GET /api/instances/{id}/net", scope: api.ScopeRead, summary: "Read an Android's network"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			OneAndroid
			Refresh bool `query:"refresh" doc:"First ask for its public address."`
		},
		) (api.NetStatus, error) {
			return s.Network.Net(ctx, caller, in.ID, in.Refresh)
		})
	handle(s, route{id: "net-status", pattern: "GET /api/net/status", scope: api.ScopeRead, summary: "Read the networks of Androids"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			Selector string `query:"selector" doc:"running if left out."`
			Refresh  bool   `query:"refresh" doc:"First ask for their public addresses."`
		},
		) (api.NetList, error) {
			return s.Network.Status(ctx, caller, cmp.Or(in.Selector, "running"), in.Refresh)
		})
	postTask(s, operate("rotate", "net/rotate", "Move Androids to other VPN exits"), s.Network.Rotate)
	s.addProfileRoutes()
	s.addGatewayRoutes()
}

func (s *Server) addProfileRoutes() {
	handle(s, route{id: "list-profiles", pattern: "GET /api/net/profiles", scope: api.ScopeRead, summary: "List the VPN profiles"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.ProfileList, error) {
			return s.Network.Profiles(caller)
		})
	handle(s, route{id: "import-profiles", pattern: "POST /api/net/profiles", scope: api.ScopeAdmin, upload: true, summary: "Import a VPN profile, or a zip of them"},
		func(ctx context.Context, caller *auth.Caller, in *struct {
			Filename string `query:"filename" doc:"For a raw body. It names the profile."`
			Replace  bool   `query:"replace" doc:"Replace a profile of the same name, instead of adding a number."`
		},
		) (api.ProfileImport, error) {
			upload, err := exchangeOf(ctx).upload(&UploadQuery{Filename: in.Filename}, nil)
			if err != nil {
				return api.ProfileImport{}, err
			}
			return s.Network.Import(ctx, caller, upload.Name, upload.Body, in.Replace)
		})
	handle(s, route{id: "remove-profile", pattern: "DELETE /api/net/profiles/{name}", scope: api.ScopeAdmin, summary: "Remove a VPN profile"},
		func(_ context.Context, caller *auth.Caller, in *byNameForced) (api.Profile, error) {
			return s.Network.RemoveProfile(caller, in.Name, in.Force)
		})

	handle(s, route{id: "list-credentials", pattern: "GET /api/net/credentials", scope: api.ScopeAdmin, summary: "List the names of credentials"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.CredentialsList, error) {
			return s.Network.Credentials(caller)
		})
	handle(s, route{id: "set-credentials", pattern: "PUT /api/net/credentials/{name}", scope: api.ScopeAdmin, summary: "Store a user name and a password"},
		func(_ context.Context, caller *auth.Caller, in *byNameWith[api.CredentialsRequest]) (api.Credentials, error) {
			return s.Network.SetCredentials(caller, in.Name, in.Body)
		})
	handle(s, route{id: "remove-credentials", pattern: "DELETE /api/net/credentials/{name}", scope: api.ScopeAdmin, summary: "Remove credentials"},
		func(_ context.Context, caller *auth.Caller, in *byNameForced) (api.Credentials, error) {
			return s.Network.RemoveCredentials(caller, in.Name, in.Force)
		})
}

func (s *Server) addGatewayRoutes() {
	handle(s, route{id: "list-gateways", pattern: "GET /api/net/gateways", scope: api.ScopeRead, summary: "List the shared gateways"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.GatewayList, error) {
			return s.Network.Gateways(ctx, caller)
		})
	handle(s, route{id: "set-gateway", pattern: "PUT /api/net/gateways/{name}", scope: api.ScopeAdmin, summary: "Define a gateway"},
		func(ctx context.Context, caller *auth.Caller, in *byNameWith[api.GatewayRequest]) (api.Gateway, error) {
			return s.Network.SetGateway(ctx, caller, in.Name, in.Body)
		})
	handle(s, route{id: "remove-gateway", pattern: "DELETE /api/net/gateways/{name}", scope: api.ScopeAdmin, summary: "Stop and remove a gateway"},
		func(ctx context.Context, caller *auth.Caller, in *byNameForced) (api.Gateway, error) {
			return s.Network.RemoveGateway(ctx, caller, in.Name, in.Force)
		})
	handle(s, route{id: "gateway-up", pattern: "POST /api/net/gateways/{name}/up", scope: api.ScopeAdmin, summary: "Start a gateway"},
		func(ctx context.Context, caller *auth.Caller, in *byName) (api.Gateway, error) {
			return s.Network.GatewayUp(ctx, caller, in.Name)
		})
	handle(s, route{id: "gateway-down", pattern: "POST /api/net/gateways/{name}/down", scope: api.ScopeAdmin, summary: "Stop a gateway"},
		func(ctx context.Context, caller *auth.Caller, in *byNameForced) (api.Gateway, error) {
			return s.Network.GatewayDown(ctx, caller, in.Name, in.Force)
		})
}
