package server

import (
	"context"
	"encoding/json"
	"time"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/control"
)

// maxKeys is the longest message to a terminal, which a paste can be.
const maxKeys = 1 << 20

type terminalQuery struct {
	OneAndroid
	Cols int  `query:"cols" default:"80" doc:"Up to 1000."`
	Rows int  `query:"rows" default:"24" doc:"Up to 1000."`
	Root bool `query:"root" doc:"Takes the scope admin."`
}

type followQuery struct {
	OneAndroid
	Tail int `query:"tail" default:"200" doc:"How many earlier entries to begin with, from 1 to 5000."`
}

func (s *Server) addTerminalRoutes() {
	mountSocket(s, route{id: "terminal", pattern: "GET /api/instances/{id}/terminal", scope: api.ScopeOperate, audited: true, summary: "Open a shell in a terminal (WebSocket)"},
		protocol{messages: []any{api.TerminalMessage{}}, listens: maxKeys}, s.serveTerminal)
	mountSocket(s, route{id: "follow-logcat", pattern: "GET /api/instances/{id}/logcat/follow", scope: api.ScopeRead, summary: "Follow Android's log (WebSocket)"},
		protocol{messages: []any{api.LogLines{}}},
		func(ctx context.Context, k *socket, in *followQuery) error {
			return s.Control.FollowLog(ctx, k.caller, in.ID, in.Tail, func(batch api.LogLines) error { return k.send(ctx, batch) })
		})
}

func (s *Server) serveTerminal(ctx context.Context, k *socket, in *terminalQuery) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	code, err := s.Control.Terminal(ctx, k.caller, in.ID, control.TerminalOptions{
		Cols: in.Cols, Rows: in.Rows, Root: in.Root, Screen: binaryWriter{ctx, k},
		Opened: func(keyboard control.Keyboard) { s.serving.Go(func() { end(hearKeys(ctx, k, keyboard, end)) }) },
	})
	if err != nil {
		return err
	}
	return k.send(ctx, api.TerminalMessage{Type: "exit", Code: code})
}

// hearKeys passes the client's messages on. A failed write is not its to report:
// the shell has ended, and its last words are still to be shown.
func hearKeys(ctx context.Context, k *socket, keyboard control.Keyboard, end context.CancelCauseFunc) error {
	// Nothing reads the socket while a write waits, so a client that left would go unnoticed.
	deaf := func() { end(api.Errorf(api.CodeTimeout, "the shell has taken no input for %s", idleTimeout)) }
	for {
		m, err := k.receive(ctx)
		if err != nil {
			return err
		}
		var size api.TerminalMessage
		if !m.binary {
			if json.Unmarshal(m.data, &size) != nil || size.Type != "resize" {
				return api.Errorf(api.CodeBadRequest, `send keys as binary messages; a text message is {"type": "resize", "cols": 80, "rows": 24}`)
			}
			if err := control.CheckTerminalSize(size.Cols, size.Rows); err != nil {
				return err
			}
		}
		waiting := time.AfterFunc(idleTimeout, deaf)
		if m.binary {
			_, _ = keyboard.Write(m.data)
		} else {
			_ = keyboard.Resize(size.Cols, size.Rows)
		}
		waiting.Stop()
	}
}

// binaryWriter makes a binary message of each write.
type binaryWriter struct {
	ctx context.Context
	k   *socket
}

func (w binaryWriter) Write(p []byte) (int, error) {
	if err := w.k.write(w.ctx, websocket.MessageBinary, p); err != nil {
		return 0, err
	}
	return len(p), nil
}
