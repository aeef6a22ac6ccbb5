package server

import (
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	maxADBMessage = 1 << 20
	// adbKeepAlive is well within the minute after which proxies close a silent socket.
	adbKeepAlive = 20 * time.Second
)

func (s *Server) addADBRoute() {
	// The audit lines are those of the ADB ports.
	mountSocket(s, route{id: "adb", pattern: "GET /api/instances/{id}/adb", scope: api.ScopeOperate, summary: "Carry an ADB connection (WebSocket)"},
		protocol{messages: []any{api.ADBReady{}}, listens: maxADBMessage}, s.serveADB)
}

func (s *Server) serveADB(ctx context.Context, k *socket, in *OneAndroid) error {
	var speaking, others sync.WaitGroup
	defer others.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	near, far := net.Pipe()
	defer speaking.Wait() // so that the device's last words get out
	err := s.ADB.Tunnel(ctx, k.caller, in.ID, k.address, far, func() error {
		if err := k.send(ctx, api.ADBReady{Type: "ready"}); err != nil {
			return err
		}
		speaking.Go(func() {
			defer near.Close()
			_, _ = io.CopyBuffer(binaryWriter{ctx, k}, near, make([]byte, 128<<10)) // the tunnel tells why it ended
		})
		others.Go(func() { hearADB(ctx, k, near, end) })
		others.Go(func() {
			for pause.For(ctx, adbKeepAlive) == nil {
				_ = k.write(ctx, websocket.MessageBinary, nil) // a failure closes the socket
			}
		})
		return nil
	})
	return cmp.Or(context.Cause(ctx), err)
}

func hearADB(ctx context.Context, k *socket, device io.Writer, end context.CancelCauseFunc) {
	for {
		m, err := k.receive(ctx)
		if err != nil {
			return
		}
		if !m.binary {
			end(api.Errorf(api.CodeBadRequest, "send ADB's bytes as binary messages"))
			return
		}
		if _, err := device.Write(m.data); err != nil {
			return
		}
	}
}
