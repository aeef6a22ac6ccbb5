package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

type screenQuery struct {
	OneAndroid
	Find      string `query:"find" doc:"Only what matches this element, in its string form."`
	All       bool   `query:"all" doc:"Every node, layouts too."`
	Selectors bool   `query:"selectors" doc:"Give each of the first 500 elements its selector."`
}

type logcatQuery struct {
	OneAndroid
	Lines    int    `query:"lines" default:"200" minimum:"1" maximum:"50000"`
	Filter   string `query:"filter" doc:"Text that the tag or the message holds."`
	Priority string `query:"priority" doc:"The lowest to return: V, D, I, W, E or F."`
	Package  string `query:"package"`
}

type appsQuery struct {
	OneAndroid
	ThirdParty bool `query:"third_party" doc:"Leave out the system's own."`
}

func (s *Server) addLookRoutes() {
	stream(s, route{id: "screenshot", pattern: "GET /api/instances/{id}/screenshot", scope: api.ScopeRead, produces: "image/png", summary: "Take a screenshot"},
		func(x *exchange, in *OneAndroid) error {
			png, err := s.Control.Screenshot(x.r.Context(), x.caller, in.ID)
			if err == nil {
				_, err = x.w.Write(png)
			}
			return err
		})
	handle(s, route{id: "screen", pattern: "GET /api/instances/{id}/screen", scope: api.ScopeRead, summary: "List what is on the screen"},
		func(ctx context.Context, caller *auth.Caller, in *screenQuery) (api.Screen, error) {
			return s.Control.Screen(ctx, caller, in.ID, in.Find, in.All, in.Selectors)
		})
	handle(s, route{id: "logcat", pattern: "GET /api/instances/{id}/logcat", scope: api.ScopeRead, summary: "Read Android's log"},
		func(ctx context.Context, caller *auth.Caller, in *logcatQuery) (api.Logcat, error) {
			return s.Control.Logcat(ctx, caller, in.ID, device.LogcatOptions{Lines: in.Lines, Filter: in.Filter, Priority: in.Priority, Package: in.Package})
		})
	handle(s, route{id: "list-apps", pattern: "GET /api/instances/{id}/apps", scope: api.ScopeRead, summary: "List the installed apps"},
		func(ctx context.Context, caller *auth.Caller, in *appsQuery) (api.AppList, error) {
			return s.Control.Apps(ctx, caller, in.ID, in.ThirdParty)
		})
	handle(s, route{id: "device-info", pattern: "GET /api/instances/{id}/info", scope: api.ScopeRead, summary: "Ask an Android what it is"},
		func(ctx context.Context, caller *auth.Caller, in *OneAndroid) (api.DeviceInfo, error) {
			return s.Control.Info(ctx, caller, in.ID)
		})
}
