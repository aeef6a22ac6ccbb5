package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

type terminalQuery struct {
	OneAndroid
	Cols int  `query:"cols" default:"80" minimum:"1" maximum:"1000"`
	Rows int  `query:"rows" default:"24" minimum:"1" maximum:"1000"`
	Root bool `query:"root" doc:"Takes the scope admin."`
}

type followQuery struct {
	OneAndroid
	Tail int `query:"tail" default:"200" minimum:"1" maximum:"5000" doc:"How many earlier lines to begin with."`
}

func (s *Server) addTerminalRoutes() {
	mountSocket(s, route{id: "terminal", pattern: "GET /api/instances/{id}/terminal", scope: api.ScopeOperate, audited: true, summary: "Open a shell in a terminal (WebSocket)"},
		protocol{messages: []any{api.TerminalMessage{}}},
		func(context.Context, *socket, *terminalQuery) error {
			return api.Errorf(api.CodeRefused, "no terminal")
		})
	mountSocket(s, route{id: "follow-logcat", pattern: "GET /api/instances/{id}/logcat/follow", scope: api.ScopeRead, summary: "Follow Android's log (WebSocket)"},
		protocol{messages: []any{api.LogLines{}}},
		func(context.Context, *socket, *followQuery) error { return api.Errorf(api.CodeRefused, "no log") })
}
