package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

func (s *Server) addAudioRoutes() {
	mountSocket(s, route{id: "audio", pattern: "GET /api/instances/{id}/audio", scope: api.ScopeRead, audited: true, summary: "Hear an Android (WebSocket)"},
		protocol{messages: []any{api.AudioInfo{}}}, s.serveAudio)
}

func (s *Server) serveAudio(_ context.Context, _ *socket, _ *OneAndroid) error {
	return api.Errorf(api.CodeRefused, "this version plays no sound")
}
