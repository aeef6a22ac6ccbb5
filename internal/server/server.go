// Package server is the HTTP door: it authenticates, checks the route's scope,
// audits, and hands each request to a service. It decides nothing else.
package server

import (
	"database/sql"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/adbport"
	"github.com/superfarm/superfarm/internal/admin"
	"github.com/superfarm/superfarm/internal/ai/assistant"
	"github.com/superfarm/superfarm/internal/ai/bench"
	"github.com/superfarm/superfarm/internal/ai/bridge"
	"github.com/superfarm/superfarm/internal/ai/gate"
	"github.com/superfarm/superfarm/internal/ai/models"
	"github.com/superfarm/superfarm/internal/ai/pilot"
	"github.com/superfarm/superfarm/internal/apps"
	"github.com/superfarm/superfarm/internal/automation"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/automation/mend"
	"github.com/superfarm/superfarm/internal/automation/schedule"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/backup"
	"github.com/superfarm/superfarm/internal/channel"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/desktop"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/helpers"
	"github.com/superfarm/superfarm/internal/hosting"
	"github.com/superfarm/superfarm/internal/images"
	"github.com/superfarm/superfarm/internal/lease"
	"github.com/superfarm/superfarm/internal/live"
	"github.com/superfarm/superfarm/internal/mcp/setup"
	"github.com/superfarm/superfarm/internal/media"
	"github.com/superfarm/superfarm/internal/network"
	"github.com/superfarm/superfarm/internal/oauth"
	"github.com/superfarm/superfarm/internal/panel"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/version"
	"github.com/superfarm/superfarm/internal/playback"
	"github.com/superfarm/superfarm/internal/secrets"
	"github.com/superfarm/superfarm/internal/stills"
	"github.com/superfarm/superfarm/internal/workdir"
)

// Options is what a Server needs.
type Options struct {
	ADB        *adbport.Ports
	Admin      *admin.Service
	Apps       *apps.Service
	Assistant  *assistant.Service
	Pilot      *pilot.Service
	Automation *automation.Service
	Backups    *backup.Service
	Bench      *bench.Service
	Bridge     *bridge.Service
	Catalog    *catalog.Service
	Channels   *channel.Service
	Control    *control.Service
	Helpers    *helpers.Service
	Media      *media.Service
	Mend       *mend.Service
	Models     *models.Service
	OAuth      *oauth.Service
	MCP        setup.Launch
	Schedules  *schedule.Service
	Teach      *teach.Service
	Gate       *gate.Gate
	Farm       *farm.Farm
	Hosting    *hosting.Service
	Usage      *hosting.Usage
	Images     *images.Service
	Leases     *lease.Service
	Network    *network.Service
	Live       *live.Service
	Stills     *stills.Service
	Desktop    *desktop.Service
	Playback   *playback.Service
	Secrets    *secrets.Service
	Tasks      *task.Manager
	Workdirs   *workdir.Service
	Events     *event.Hub
	Metrics    *Metrics
	DB         *sql.DB
	Config     func() *config.Config
	Log        *slog.Logger

	// Host is the name or address that the daemon was told to listen on, and
	// Bound the address that its socket has.
	Host  string
	Bound netip.Addr
}

// Server is the API's http.Handler.
type Server struct {
	Options
	started time.Time
	mux     *http.ServeMux
	api     huma.API
	routes  map[string]route // by the mux's pattern

	failures    failures
	idempotency idempotency
	serving     sync.WaitGroup
}

// New returns a Server with every route.
func New(opts Options) *Server {
	s := &Server{Options: opts, started: time.Now().UTC(), mux: http.NewServeMux(), routes: map[string]route{}}
	s.idempotency.db = opts.DB
	s.api = humago.New(guardedMux{s}, humaConfig())
	s.addAuthRoutes()
	s.addSystemRoutes()
	s.addAdminRoutes()
	s.addMCPRoutes()
	s.addSecretRoutes()
	s.addChannelRoutes()
	s.addTaskRoutes()
	s.addEventRoutes()
	s.addInstanceRoutes()
	s.addSnapshotRoutes()
	s.addLeaseRoutes()
	s.addLookRoutes()
	s.addControlRoutes()
	s.addFileRoutes()
	s.addAppRoutes()
	s.addAutomationRoutes()
	s.addCatalogRoutes()
	s.addScheduleRoutes()
	s.addAssistantRoutes()
	s.addPilotRoutes()
	s.addBackupRoutes()
	s.addBenchRoutes()
	s.addTeachRoutes()
	s.addMendRoutes()
	s.addHelperRoutes()
	s.addTestRoutes()
	s.addNetworkRoutes()
	s.addImageRoutes()
	s.addHostRoutes()
	s.addLiveRoutes()
	s.addStillRoutes()
	s.addAudioRoutes()
	s.addDesktopRoutes()
	s.addCameraRoutes()
	s.addTerminalRoutes()
	s.addADBRoute()
	s.addGateRoutes()
	s.addWorkdirRoutes()
	s.addBridgeRoutes()
	return s
}

// Wait returns when no request is being served. Unlike http.Server's Shutdown,
// it counts sockets.
func (s *Server) Wait() { s.serving.Wait() }

// configureHuma sets what huma offers only as package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.NewError = newHumaError
	huma.DefaultArrayNullable = false
})

func humaConfig() huma.Config {
	configureHuma()
	cfg := huma.DefaultConfig("Super Farm", version.Version)
	// Huma would mount these itself, without a scope, and add $schema to every answer.
	cfg.OpenAPIPath, cfg.DocsPath, cfg.SchemasPath, cfg.CreateHooks = "", "", "", nil
	cfg.RejectUnknownQueryParameters = true
	cfg.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	cfg.Info.Description = "Each operation's x-scope names the scope that it takes, and a WebSocket's x-messages the types of its JSON messages."
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token":   {Type: "http", Scheme: "bearer"},
		"session": {Type: "apiKey", In: "cookie", Name: sessionCookie, Description: "Changes also need the header " + csrfHeader + "."},
	}
	return cfg
}

// ServeHTTP implements http.Handler. The order of the checks is the order of
// their cost, and nothing reads a body before the caller is known.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.serving.Add(1)
	defer s.serving.Done()
	x := s.newExchange(w, r)
	defer s.account(x)
	defer x.body.finish(w, r)
	x.setHeaders()
	if err := s.checkHost(x); err != nil {
		x.fail(err)
		return
	}
	if answered := s.crossOrigin(x); answered {
		return
	}
	if _, pattern := s.mux.Handler(r); pattern == "" {
		// The panel's files hold nothing of the farm, and so need no token.
		if !panel.Serve(x.w, x.r) {
			x.fail(s.noRoute(x))
		}
		return
	}
	s.mux.ServeHTTP(x.w, x.r)
}

func (s *Server) noRoute(x *exchange) error {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: x.r.URL}); pattern != "" {
			x.w.Header().Add("Allow", method)
		}
	}
	if allowed := x.w.Header().Values("Allow"); len(allowed) > 0 {
		return api.Errorf(api.CodeMethodNotAllowed, "this route takes %v, not %.20s", allowed, x.r.Method)
	}
	return errNoRoute
}

var errNoRoute = api.Errorf(api.CodeNotFound, "this is the API of Super Farm, and it has no such route; /api/openapi.json lists them, and the panel is at /")
