package server_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// dial opens a socket, with headers given as "Name: value".
func dial(t *testing.T, f *dt.Farm, path string, headers ...string) *websocket.Conn {
	t.Helper()
	options := &websocket.DialOptions{HTTPHeader: http.Header{}}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		options.HTTPHeader.Set(name, value)
	}
	conn, _, err := websocket.Dial(t.Context(), f.URL()+path, options) //nolint:bodyclose // Dial owns the body
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return conn
}

// socket opens the event socket and sends first as its first message.
func socket(t *testing.T, f *dt.Farm, first any) *websocket.Conn {
	t.Helper()
	conn := dial(t, f, "/api/events")
	if first != nil {
		lab.Check(t, wsjson.Write(t.Context(), conn, first))
	}
	return conn
}

// patiently bounds a test that is failing.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func read[T any](t *testing.T, conn *websocket.Conn) (message T) {
	t.Helper()
	lab.Check(t, wsjson.Read(patiently(t), conn, &message))
	return message
}

func next(t *testing.T, conn *websocket.Conn) api.Event {
	t.Helper()
	return read[api.Event](t, conn)
}

// wantClosed passes over the messages that come first.
func wantClosed(t *testing.T, conn *websocket.Conn, status websocket.StatusCode, words string) {
	t.Helper()
	var err error
	for ctx := patiently(t); err == nil; {
		_, _, err = conn.Read(ctx)
	}
	if websocket.CloseStatus(err) != status || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v; want a close with %v and %q", err, status, words)
	}
}

func bearing(token string) any { return map[string]string{"auth": token} }

func TestEventsTellOnlyOfTheCallersAndroids(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(2)
	reader, _ := f.As(api.ScopeRead, "2")
	conn := socket(t, f, bearing(reader.Token))
	if hello := next(t, conn); hello.Type != api.EventHello || len(hello.Instances) != 1 {
		t.Fatalf("got %+v", hello)
	}
	until := func(done func(api.Event) bool) {
		for {
			e := next(t, conn)
			if slices.ContainsFunc(e.Instances, func(a api.Instance) bool { return a.ID != 2 }) || slices.Contains(e.Removed, 1) ||
				slices.ContainsFunc(e.Tasks, func(task api.Task) bool { return slices.Contains(task.Targets, 1) }) {
				t.Fatalf("it heard of Android 1: %+v", e)
			}
			if done(e) {
				return
			}
		}
	}
	f.Do(api.ActionStart, "all")
	booted, ended := false, false
	until(func(e api.Event) bool {
		booted = booted || len(e.Instances) > 0 && e.Instances[0].State == api.StateBooted
		ended = ended || len(e.Tasks) > 0 && e.Tasks[0].OK()
		return booted && ended
	})
	f.Do(api.ActionDelete, "all")
	until(func(e api.Event) bool { return slices.Contains(e.Removed, 2) })
}

func TestSocketsCloseOnBadAuth(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	silent := socket(t, f, nil)
	assistant, _ := f.As(api.ScopeAssistant, "")
	wantClosed(t, socket(t, f, bearing("wrong")), websocket.StatusPolicyViolation, "wrong")
	wantClosed(t, socket(t, f, "hello"), websocket.StatusPolicyViolation, "first message")
	wantClosed(t, socket(t, f, bearing(assistant.Token)), websocket.StatusPolicyViolation, "scope")
	want(t, f.Raw("GET /api/events?token="+f.Token, "", "Upgrade: websocket", "Connection: Upgrade"), 422, "query.token")
	wantClosed(t, silent, websocket.StatusPolicyViolation, "within 10s")
}

func TestSocketsEndWithTheirToken(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	revoked, _ := f.As(api.ScopeRead, "")
	lasting, _ := f.As(api.ScopeRead, "")
	conns := map[string]*websocket.Conn{}
	for name, token := range map[string]string{"revoked": revoked.Token, "lasting": lasting.Token, "owner": f.Token} {
		conns[name] = socket(t, f, bearing(token))
		next(t, conns[name])
	}
	dt.Must(f.RevokeToken(t.Context(), revoked.Name))(t)
	wantClosed(t, conns["revoked"], websocket.StatusPolicyViolation, "revoked")
	dt.Must(f.Home.RotateToken())(t)
	wantClosed(t, conns["owner"], websocket.StatusPolicyViolation, "replaced")

	halted := make(chan struct{})
	go func() {
		defer close(halted)
		f.Halt()
	}()
	wantClosed(t, conns["lasting"], websocket.StatusGoingAway, "stopping")
	<-halted
}
