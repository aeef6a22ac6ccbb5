package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
)

// socket is a WebSocket to the daemon.
type socket struct {
	*websocket.Conn
	client *Client
	stop   func()
	// ctx ends with the caller's, or when the daemon is stuck.
	ctx context.Context
}

func (c *Client) openSocket(ctx context.Context, path string, q query) (*socket, error) {
	ctx, stop := c.watch(ctx)
	//nolint:bodyclose // websocket.Dial closes the body, or hands it to the connection
	conn, resp, err := websocket.Dial(ctx, c.base+path+q.encode(), &websocket.DialOptions{HTTPClient: &c.http, HTTPHeader: c.header()})
	if err == nil {
		conn.SetReadLimit(maxAnswerBytes)
		return &socket{Conn: conn, client: c, stop: stop, ctx: ctx}, nil
	}
	defer stop()
	switch {
	case resp == nil:
		return nil, c.broken(ctx, err)
	case resp.StatusCode != http.StatusSwitchingProtocols:
		return nil, c.refusal(resp)
	}
	return nil, fmt.Errorf("cannot open a socket of %s: %w", c.base, err)
}

func (k *socket) close() {
	_ = k.CloseNow() // the stream is over either way
	k.stop()
}

// next returns a binary message, or decodes a text one into v and returns nil. The
// error is the daemon's reason for closing, or io.EOF if it needed none.
func (k *socket) next(v any) (binary []byte, _ error) {
	kind, data, err := k.Read(k.ctx)
	switch status := websocket.CloseStatus(err); {
	case status == websocket.StatusNormalClosure:
		return nil, io.EOF
	case status == websocket.StatusPolicyViolation:
		return nil, api.Errorf(api.CodeUnauthorized, "the daemon no longer accepts this token")
	case err != nil:
		return nil, k.client.broken(k.ctx, err)
	case kind == websocket.MessageBinary:
		return data, nil
	}
	var why api.StreamError
	if json.Unmarshal(data, &why) == nil && why.Type == "error" && why.ID == 0 && !why.Event {
		return nil, api.Errorf(why.Code, "%s", why.Message)
	}
	if err := json.Unmarshal(data, v); err != nil {
		return nil, k.client.broken(k.ctx, err)
	}
	return nil, nil
}

// follow yields a socket's JSON messages. The last pair has the error that ended them.
func follow[T any](ctx context.Context, c *Client, path string, q query) func(func(T, error) bool) {
	return func(yield func(T, error) bool) {
		k, err := c.openSocket(ctx, path, q)
		if err != nil {
			yield(*new(T), err)
			return
		}
		defer k.close()
		for {
			var message T
			if _, err := k.next(&message); !yield(message, err) || err != nil {
				return
			}
		}
	}
}
