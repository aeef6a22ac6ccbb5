// Package channeltest stands in for Slack, Telegram and a webhook's receiver.
// Each is written from its platform's documentation, and shares no code with the
// libraries that the farm uses, so that a misreading cannot pass its own test.
package channeltest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Serve serves a stand-in on loopback until the test ends, and returns its URL.
func Serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections() // a long poll would hold it up
		server.Close()
	})
	return server.URL
}

// Direct is a transport that hands every request to a stand-in, with no network.
type Direct struct{ http.Handler }

// RoundTrip implements http.RoundTripper.
func (d Direct) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	d.ServeHTTP(reply, r)
	if r.Context().Err() != nil {
		return nil, context.Cause(r.Context())
	}
	return reply.Result(), nil
}

// Request is what a platform posts to the farm.
type Request struct {
	Header http.Header
	Body   string
}

// Post sends it, and returns the answer.
func (r Request) Post(t testing.TB, url string) (status int, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(r.Body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = r.Header.Clone()
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply.StatusCode, string(text)
}

// Message is what the people in a chat see.
type Message struct {
	Text string
	// Code is the part of Text that is shown as a block of code.
	Code string
	// Buttons has each value by its label.
	Buttons map[string]string
}

// Room is what both chats keep.
type Room struct {
	mu       sync.Mutex
	messages []Message
	told     []string
	limited  []int
	changed  chan struct{}
}

// Messages returns what was posted, as it stands after edits.
func (r *Room) Messages() []Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.messages)
}

// Told returns the lines that were shown to one person alone.
func (r *Room) Told() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.told)
}

// Limit has the next message refused as one too many, with so many seconds to wait.
func (r *Room) Limit(seconds int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limited = append(r.limited, seconds)
}

// The rest needs r.mu.

func (r *Room) takeLimit() (seconds int) {
	if len(r.limited) > 0 {
		seconds, r.limited = r.limited[0], r.limited[1:]
	}
	return seconds
}

// news returns a channel that the next announce closes.
func (r *Room) news() <-chan struct{} {
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.changed
}

func (r *Room) announce() {
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// presses numbers them across stand-ins, since a platform never uses an id again.
var presses atomic.Int64

type object = map[string]any

func encode(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func answer(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(v))
}
