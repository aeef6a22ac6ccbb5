package client

import (
	"context"
	"io"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/superfarm/superfarm/api"
)

// TerminalOptions adjusts Terminal.
type TerminalOptions struct {
	Cols, Rows int // 80 and 24 if 0
	Root       bool
}

// Terminal is an interactive shell on an Android, which prints for an xterm. One
// goroutine may read while others write and resize.
type Terminal struct {
	socket *socket
	unread []byte
	exit   *int
}

// Terminal starts a shell that lasts until it exits, Close or the end of ctx.
// A refusal that concerns the Android comes from the first Read.
func (c *Client) Terminal(ctx context.Context, id int, o TerminalOptions) (*Terminal, error) {
	k, err := c.openSocket(ctx, instancePath(id)+"/terminal", query{"cols": o.Cols, "rows": o.Rows, "root": o.Root})
	if err != nil {
		return nil, err
	}
	return &Terminal{socket: k}, nil
}

// Read returns what the shell prints, and io.EOF once it has exited.
func (t *Terminal) Read(p []byte) (n int, err error) {
	for len(t.unread) == 0 {
		if t.exit != nil {
			return 0, io.EOF
		}
		var m api.TerminalMessage
		if t.unread, err = t.socket.next(&m); err != nil {
			return 0, err
		}
		if m.Type == "exit" {
			t.exit = &m.Code
		}
	}
	n = copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// ExitCode returns the shell's, or -1 until Read has returned io.EOF.
func (t *Terminal) ExitCode() int {
	if t.exit == nil {
		return -1
	}
	return *t.exit
}

// Write types keys.
func (t *Terminal) Write(keys []byte) (n int, err error) {
	for n < len(keys) {
		part := keys[n:min(n+64<<10, len(keys))]
		if err := t.socket.Write(t.socket.ctx, websocket.MessageBinary, part); err != nil {
			return n, t.socket.client.broken(t.socket.ctx, err)
		}
		n += len(part)
	}
	return n, nil
}

// Resize tells the shell's programs of a new size.
func (t *Terminal) Resize(cols, rows int) error {
	if err := wsjson.Write(t.socket.ctx, t.socket.Conn, api.TerminalMessage{Type: "resize", Cols: cols, Rows: rows}); err != nil {
		return t.socket.client.broken(t.socket.ctx, err)
	}
	return nil
}

// Close hangs up on the shell.
func (t *Terminal) Close() error {
	t.socket.close()
	return nil
}
