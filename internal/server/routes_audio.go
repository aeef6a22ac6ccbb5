package server

import (
	"context"

	"github.com/superfarm/superfarm/api"
)

// audioWindow is a third of a second.
const audioWindow = 64 << 10

func (s *Server) addAudioRoutes() {
	mountSocket(s, route{id: "audio", pattern: "GET /api/instances/{id}/audio", scope: api.ScopeRead, audited: true, summary: "Hear an Android (WebSocket)"},
		protocol{messages: []any{api.AudioInfo{}}}, s.serveAudio)
}

// serveAudio says nothing until there is sound, so that a client which gets the info can count on it.
func (s *Server) serveAudio(ctx context.Context, k *socket, in *OneAndroid) error {
	listener, err := s.Live.Hear(ctx, k.caller, in.ID)
	if err != nil {
		return err
	}
	defer listener.Close()
	samples, err := listener.Next(ctx)
	if err == nil {
		err = k.send(ctx, listener.Info())
	}
	out := pacedWriter{socket: k, serving: s.serving.Go, window: audioWindow}
	for err == nil {
		if err = out.write(ctx, samples); err == nil {
			samples, err = listener.Next(ctx)
		}
	}
	return err
}
