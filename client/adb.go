package client

import (
	"context"
	"io"
	"slices"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
)

// ADB returns a connection on which the daemon speaks as an Android's adbd does
// on TCP, and asks for no key. It lasts until Close, the end of ctx or of the
// token, or until the Android reboots; Read then says which. One goroutine may
// read while another writes.
func (c *Client) ADB(ctx context.Context, id int) (io.ReadWriteCloser, error) {
	k, err := c.openSocket(ctx, instancePath(id)+"/adb", nil)
	if err != nil {
		return nil, err
	}
	if _, err := k.next(new(api.ADBReady)); err != nil {
		k.close()
		return nil, err
	}
	return &adbConn{socket: k}, nil
}

type adbConn struct {
	socket *socket
	unread []byte
}

func (a *adbConn) Read(p []byte) (n int, err error) {
	for len(a.unread) == 0 {
		if a.unread, err = a.socket.next(new(api.ADBReady)); err != nil {
			return 0, err
		}
	}
	n = copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

func (a *adbConn) Write(p []byte) (n int, err error) {
	for part := range slices.Chunk(p, 256<<10) {
		if err := a.socket.Write(a.socket.ctx, websocket.MessageBinary, part); err != nil {
			return n, a.socket.client.broken(a.socket.ctx, err)
		}
		n += len(part)
	}
	return n, nil
}

func (a *adbConn) Close() error {
	a.socket.close()
	return nil
}
