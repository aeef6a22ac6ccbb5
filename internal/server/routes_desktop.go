package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func (s *Server) addDesktopRoutes() {
	d := s.Desktop
	handle(s, route{id: "list-windows", pattern: "GET /api/windows", scope: api.ScopeRead, summary: "List the windows on the daemon's machine"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.WindowList, error) {
			return d.Windows(caller)
		})
	post(s, operate("open-windows", "windows/open", "Open windows of scrcpy on the daemon's machine"), d.OpenWindows)
	post(s, operate("tile-windows", "windows/grid", "Open windows side by side"), d.TileWindows)
	post(s, operate("close-windows", "windows/close", "Close windows"), d.CloseWindows)
	handle(s, operate("close-all-windows", "windows/close-all", "Close every window"),
		func(_ context.Context, caller *auth.Caller, _ *none) (api.Results, error) {
			return d.CloseAllWindows(caller)
		})

	handle(s, route{id: "listening", pattern: "GET /api/listen", scope: api.ScopeRead, summary: "See which Android the daemon's machine plays"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.Listening, error) {
			return d.Listening(caller)
		})
	handle(s, operate("listen", "listen/{id}", "Play an Android's sound on the daemon's machine"),
		func(ctx context.Context, caller *auth.Caller, in *OneAndroid) (api.Listening, error) {
			return d.Listen(ctx, caller, in.ID)
		})
	handle(s, route{id: "stop-listening", pattern: "DELETE /api/listen", scope: api.ScopeOperate, summary: "Stop playing it"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.Listening, error) {
			return d.StopListening(caller)
		})
}
