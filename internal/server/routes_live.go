package server

import (
	"context"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// minVideoWindow is the least that a video sends between two pings, in bytes.
const minVideoWindow = 128 << 10

func (s *Server) addLiveRoutes() {
	handle(s, route{id: "stream-capabilities", pattern: "GET /api/stream/capabilities", scope: api.ScopeRead, summary: "See how screens can be watched"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.StreamCapabilities, error) {
			return s.Live.Capabilities(caller)
		})
	mountSocket(s, route{id: "video", pattern: "GET /api/instances/{id}/h264", scope: api.ScopeRead, audited: true, summary: "Watch the screen as H.264 (WebSocket)"},
		protocol{messages: []any{api.VideoInfo{}}}, s.serveVideo)
	mountSocket(s, route{id: "live-input", pattern: "GET /api/input/live", scope: api.ScopeOperate, summary: "Touch and type on Androids (WebSocket)"},
		protocol{messages: []any{api.LiveInput{}, api.InputNotice{}}, listens: maxLiveInput}, s.serveInput)
}

func (s *Server) serveVideo(ctx context.Context, k *socket, in *OneAndroid) error {
	viewer, err := s.Live.Watch(ctx, k.caller, in.ID)
	if err != nil {
		return err
	}
	defer viewer.Close()
	out := pacedWriter{socket: k, serving: s.serving.Go, window: max(minVideoWindow, viewer.BitRate()/8/2)}
	var told api.VideoInfo
	for {
		picture, err := viewer.Next(ctx)
		if err != nil {
			return err
		}
		if info := (api.VideoInfo{Type: "info", Codec: picture.Codec, Width: picture.Width, Height: picture.Height}); info != told {
			told = info
			if err := k.send(ctx, info); err != nil {
				return err
			}
		}
		if err := out.write(ctx, picture.Data); err != nil {
			return err
		}
	}
}

// pacedWriter keeps at most two windows of bytes on their way to a client, which
// it learns by pings. The kernel alone would buffer many seconds of video for a
// slow one, out of reach of the rule that drops pictures.
type pacedWriter struct {
	socket  *socket
	serving func(func())
	window  int
	sent    int        // since the last ping
	pong    chan error // of the last ping
}

func (w *pacedWriter) write(ctx context.Context, data []byte) error {
	if err := w.socket.write(ctx, websocket.MessageBinary, data); err != nil {
		return err
	}
	if w.sent += len(data); w.sent < w.window {
		return nil
	}
	if w.pong != nil {
		select {
		case err := <-w.pong:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	pong := make(chan error, 1)
	w.sent, w.pong = 0, pong
	w.serving(func() {
		limit, cancel := context.WithTimeout(w.socket.writable, idleTimeout)
		defer cancel()
		pong <- w.socket.conn.Ping(limit)
	})
	return nil
}
