package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	// socketAuthTimeout is how soon the first message must bring a token.
	socketAuthTimeout = 10 * time.Second
	// eventGap is the least time between two updates, in which changes merge.
	eventGap = 50 * time.Millisecond
	// socketCheck is how often a socket's right to stay open is looked at again.
	socketCheck = 5 * time.Second
	// maxCloseReason is what fits in a WebSocket close frame, with room for a cut character.
	maxCloseReason = 120
)

func (s *Server) addEventRoutes() {
	s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Event](), true, "")
	stream(s, route{id: "events", pattern: "GET /api/events", scope: api.ScopeRead, socket: true, audited: true, summary: "Follow changes over a WebSocket of Event messages"},
		func(x *exchange, _ *none) error {
			if !isUpgrade(x.r) {
				return api.Errorf(api.CodeBadRequest, "this route is a WebSocket")
			}
			// The origin was checked, by the same rule as for every change.
			conn, err := websocket.Accept(x.w, x.r, &websocket.AcceptOptions{InsecureSkipVerify: true})
			if err != nil {
				return nil //nolint:nilerr // Accept has answered
			}
			why := failure.Describe(s.serveSocket(x, conn))
			status := websocket.StatusGoingAway
			if code := why.Code.Status(); code == http.StatusUnauthorized || code == http.StatusForbidden || code == http.StatusTooManyRequests {
				status = websocket.StatusPolicyViolation
				s.record(x, code)
			}
			_ = conn.Close(status, strings.ToValidUTF8(why.Message[:min(len(why.Message), maxCloseReason)], ""))
			return nil
		})
}

// serveSocket returns why the socket is to be closed.
func (s *Server) serveSocket(x *exchange, conn *websocket.Conn) error {
	anonymous := x.caller != nil && x.session == nil && x.r.Header.Get("Authorization") == ""
	if x.caller == nil {
		if err := s.authenticateSocket(x, conn); err != nil {
			return err
		}
	}
	s.record(x, http.StatusSwitchingProtocols)
	ctx, cancel := x.caller.Bind(x.r.Context())
	defer cancel(nil)
	if x.session != nil {
		defer context.AfterFunc(x.session.life, func() { cancel(api.Errorf(api.CodeUnauthorized, "the session has ended")) })()
	}
	// The client has nothing more to say, but its pings and its close need a reader.
	// It ends with the connection, so it has no context that could cut the close short.
	s.serving.Go(func() {
		for {
			if _, _, err := conn.Read(context.Background()); err != nil {
				cancel(nil)
				return
			}
		}
	})

	changes := s.Events.Subscribe()
	defer changes.Close()
	feed := feed{s: s, caller: x.caller, conn: conn, shown: map[int]bool{}}
	check := time.NewTicker(socketCheck)
	defer check.Stop()
	for err := feed.everything(ctx, api.EventHello); ; {
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		select {
		case <-changes.Ready():
			err = feed.update(ctx, changes.Take())
			time.Sleep(eventGap)
		case <-check.C:
			if err = x.caller.Err(); anonymous && s.Admin.AuthRequired() {
				err = errNoToken
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *Server) authenticateSocket(x *exchange, conn *websocket.Conn) error {
	missing := api.Errorf(api.CodeUnauthorized, `the first message must be {"auth": "TOKEN"}, within %s`, socketAuthTimeout)
	// A read that times out would drop the connection without a reason.
	late := time.AfterFunc(socketAuthTimeout, func() { _ = conn.Close(websocket.StatusPolicyViolation, missing.Message) })
	defer late.Stop()
	var first struct {
		Auth string `json:"auth"`
	}
	_, text, err := conn.Read(x.r.Context())
	if err != nil || json.Unmarshal(text, &first) != nil || first.Auth == "" {
		return missing
	}
	if x.caller, err = s.checkToken(x, first.Auth); err != nil {
		return err
	}
	return x.authorize()
}

// feed words changes for one caller, who hears only of what it may read.
type feed struct {
	s      *Server
	caller *auth.Caller
	conn   *websocket.Conn
	shown  map[int]bool // the Androids that it has heard of
}

func (f feed) everything(ctx context.Context, kind api.EventType) (err error) {
	e := api.Event{Type: kind, Removed: []int{}}
	if e.Instances, err = f.s.Farm.List(f.caller, "all"); err != nil {
		return err
	}
	if e.Tasks, err = f.s.Tasks.List(ctx, f.caller, task.Filter{Active: true}); err != nil {
		return err
	}
	clear(f.shown)
	return f.send(ctx, e)
}

func (f feed) update(ctx context.Context, changes event.Changes) error {
	if changes.Overflow {
		return f.everything(ctx, api.EventResync)
	}
	e := api.Event{Type: api.EventUpdate, Instances: []api.Instance{}, Removed: []int{}, Tasks: []api.Task{}}
	for _, id := range changes.Androids {
		if instance, err := f.s.Farm.Get(f.caller, id); err == nil {
			instance.Spec = nil
			e.Instances = append(e.Instances, instance)
		} else if f.shown[id] {
			e.Removed = append(e.Removed, id)
			delete(f.shown, id)
		}
	}
	for _, id := range changes.Tasks {
		if t, err := f.s.Tasks.Summary(ctx, f.caller, id); err == nil {
			e.Tasks = append(e.Tasks, t)
		}
	}
	if err := f.caller.Err(); err != nil || len(e.Instances)+len(e.Removed)+len(e.Tasks) == 0 {
		return err
	}
	return f.send(ctx, e)
}

func (f feed) send(ctx context.Context, e api.Event) error {
	for _, instance := range e.Instances {
		f.shown[instance.ID] = true
	}
	ctx, cancel := context.WithTimeout(ctx, idleTimeout)
	defer cancel()
	return wsjson.Write(ctx, f.conn, e)
}
