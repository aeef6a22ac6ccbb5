package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

const (
	// socketAuthTimeout is how soon the first message must bring a token.
	socketAuthTimeout = 10 * time.Second
	// closeGrace is how long a write that is under way may go on once the socket is to close.
	closeGrace = time.Second
	// maxCloseReason is what fits in a WebSocket close frame, with room for a cut character.
	maxCloseReason = 120
)

// errHungUp ends a socket's context when its client has gone.
var errHungUp = errors.New("the client closed the socket")

// socket is an open WebSocket whose caller is known.
type socket struct {
	conn    *websocket.Conn
	caller  *auth.Caller
	address string // the client's
	// heard brings the client's messages, if the protocol listens.
	heard chan message
	// writable ends closeGrace after the socket's context. A write that is cut short
	// drops the connection, before the client is told why.
	writable context.Context
}

type message struct {
	binary bool
	data   []byte
}

// protocol says what passes over a route's socket.
type protocol struct {
	// messages has a value of each type of JSON message, for the OpenAPI document.
	messages []any
	// listens is the size of the longest message from the client. With 0, what it says is dropped.
	listens int64
	// terse leaves out the api.StreamError that otherwise precedes a close for cause.
	terse bool
}

// mountSocket mounts a WebSocket. The context of serve ends with the connection,
// the caller's grant, its session or the daemon.
func mountSocket[I any](s *Server, r route, p protocol, serve func(context.Context, *socket, *I) error) {
	r.socket = true
	if r.messages = p.messages; !p.terse {
		r.messages = append(r.messages, api.StreamError{})
	}
	stream(s, r, func(x *exchange, in *I) error {
		if !isUpgrade(x.r) {
			return api.Errorf(api.CodeBadRequest, "this route is a WebSocket")
		}
		// The origin was checked, by the same rule as for every change.
		conn, err := websocket.Accept(x.w, x.r, &websocket.AcceptOptions{InsecureSkipVerify: true})
		if err != nil {
			return nil //nolint:nilerr // Accept has answered
		}
		x.noteRequest(*in)
		k := &socket{conn: conn, address: x.address}
		s.closeSocket(x, k, p, s.holdSocket(x, k, p, func(ctx context.Context) error { return serve(ctx, k, in) }))
		return nil
	})
}

// holdSocket serves a socket while its caller may have it, and returns why it is to be closed.
func (s *Server) holdSocket(x *exchange, k *socket, p protocol, serve func(context.Context) error) error {
	if x.caller == nil {
		if err := s.authenticateSocket(x, k.conn); err != nil {
			return err
		}
	}
	k.caller = x.caller
	if x.route.audited {
		s.record(x, http.StatusSwitchingProtocols)
	}
	ctx, cancel := s.tenure(x)
	defer cancel(nil)
	writable, cut := context.WithCancel(context.Background())
	defer cut()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(closeGrace, cut) })()
	k.writable = writable
	if p.listens > 0 {
		k.conn.SetReadLimit(p.listens)
		k.heard = make(chan message)
	}
	s.serving.Go(func() { k.listen(ctx); cancel(errHungUp) })

	if err := serve(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (s *Server) authenticateSocket(x *exchange, conn *websocket.Conn) error {
	missing := api.Errorf(api.CodeUnauthorized, `the first message must be {"auth": "TOKEN"}, within %s`, socketAuthTimeout)
	// A read that times out would drop the connection without a reason.
	late := time.AfterFunc(socketAuthTimeout, func() { _ = conn.Close(websocket.StatusPolicyViolation, missing.Message) })
	defer late.Stop()
	_, text, err := conn.Read(x.r.Context())
	token := tokenIn(text)
	if err != nil || token == "" {
		return missing
	}
	if x.caller, err = s.checkToken(x, token); err != nil {
		return err
	}
	return x.authorize()
}

// tokenIn returns the token of a message that authenticates, or "".
func tokenIn(text []byte) string {
	var m struct {
		Auth string `json:"auth"`
	}
	_ = json.Unmarshal(text, &m) // then it has none
	return m.Auth
}

func (s *Server) closeSocket(x *exchange, k *socket, p protocol, err error) {
	if err == nil || errors.Is(err, errHungUp) {
		_ = k.conn.Close(websocket.StatusNormalClosure, "")
		return
	}
	why, status := failure.Describe(err), websocket.StatusGoingAway
	if code := why.Code.Status(); code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusTooManyRequests {
		status = websocket.StatusPolicyViolation
		// A refusal gets a line of its own, after the one that says that the socket opened.
		x.recorded = x.recorded && code != http.StatusForbidden
		s.record(x, code)
	}
	if !p.terse {
		ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		_ = wsjson.Write(ctx, k.conn, api.StreamError{Type: "error", Code: why.Code, Message: why.Message})
	}
	_ = k.conn.Close(status, strings.ToValidUTF8(why.Message[:min(len(why.Message), maxCloseReason)], ""))
}

// listen reads until the connection ends, as pings and the client's close need.
// The read has no context, which would cut that close short.
func (k *socket) listen(ctx context.Context) {
	for first := true; ; first = false {
		kind, data, err := k.conn.Read(context.Background())
		if err != nil {
			return
		}
		if first && kind == websocket.MessageText && tokenIn(data) != "" {
			continue // from a client that cannot know that it was let in without one
		}
		if k.heard != nil {
			select {
			case k.heard <- message{binary: kind == websocket.MessageBinary, data: data}:
			case <-ctx.Done():
			}
		}
	}
}

// receive returns the client's next message.
func (k *socket) receive(ctx context.Context) (message, error) {
	select {
	case m := <-k.heard:
		return m, nil
	case <-ctx.Done():
		return message{}, context.Cause(ctx)
	}
}

// send writes a JSON message.
func (k *socket) send(ctx context.Context, v any) error {
	text, err := encode(v)
	if err != nil {
		return err
	}
	return k.write(ctx, websocket.MessageText, text)
}

// write writes a message, unless ctx has ended. A client that has stopped reading loses its socket.
func (k *socket) write(ctx context.Context, kind websocket.MessageType, data []byte) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	limit, cancel := context.WithTimeout(k.writable, idleTimeout)
	defer cancel()
	return k.conn.Write(limit, kind, data)
}
