// Package integration_test tests live video, sound and input through a whole daemon.
package integration_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestMain(m *testing.M) { dt.Main(m) }

// rig is a farm of simulated Androids.
type rig struct {
	*dt.Farm
	t *testing.T
	// ctx only bounds a test that is failing.
	ctx context.Context
}

func start(t *testing.T, androids int, settings ...string) rig {
	t.Helper()
	t.Parallel()
	f := dt.Start(t, append(settings, "stream.scrcpy_max_size=256")...)
	if androids > 0 {
		f.Boot(androids)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	t.Cleanup(cancel)
	return rig{f, t, ctx}
}

// servers counts scrcpy's on an Android.
func (r rig) servers(id int) int { return strings.Count(r.Sh(id, "ps -A"), "app_process") }

// stream is a video or a sound that is read on demand.
type stream[Info any] struct {
	t     *testing.T
	pull  func() (client.Chunk[Info], error, bool)
	close func()
}

func open[Info any](t *testing.T, chunks iter.Seq2[client.Chunk[Info], error]) stream[Info] {
	pull, stop := iter.Pull2(chunks)
	t.Cleanup(stop)
	return stream[Info]{t, pull, stop}
}

func (s stream[Info]) next() client.Chunk[Info] {
	s.t.Helper()
	chunk, err, _ := s.pull()
	if err != nil {
		s.t.Fatal(err)
	}
	return chunk
}

// ends reads on to the error that ends the stream.
func (s stream[Info]) ends(code api.Code, words string) {
	s.t.Helper()
	for {
		if _, err, more := s.pull(); err != nil || !more {
			dt.Refused(0, err)(s.t, code, words)
			return
		}
	}
}

// hand is an input socket, and the news that it has not yet been asked for.
type hand struct {
	rig
	*client.Input
	news []client.InputNews
}

func (r rig) hand(c *client.Client, selector string) *hand {
	in := dt.Must(c.OpenInput(r.ctx, selector))(r.t)
	r.t.Cleanup(func() { _ = in.Close() })
	return &hand{rig: r, Input: in}
}

func (h *hand) send(events ...api.LiveInput) {
	h.t.Helper()
	dt.Must(0, h.Send(events...))(h.t)
}

func (h *hand) await(id int, is func(client.InputNews) bool) client.InputNews {
	h.t.Helper()
	for {
		if i := slices.IndexFunc(h.news, func(n client.InputNews) bool { return n.ID == id && is(n) }); i >= 0 {
			found := h.news[i]
			h.news = slices.Delete(h.news, i, i+1)
			return found
		}
		news, err := h.Next()
		if err != nil {
			h.t.Fatalf("%v, after %+v", err, h.news)
		}
		h.news = append(h.news, news)
	}
}

func (h *hand) ready(ids ...int) *hand {
	h.t.Helper()
	for _, id := range ids {
		h.await(id, func(n client.InputNews) bool { return n.Way == "scrcpy" })
	}
	return h
}

func (h *hand) fails(id int, code api.Code, words string) {
	h.t.Helper()
	dt.Refused(0, h.await(id, func(n client.InputNews) bool { return n.Failed != nil }).Failed)(h.t, code, words)
}

func (h *hand) clipboard(id int) string {
	h.t.Helper()
	return h.await(id, func(n client.InputNews) bool { return n.Type == "clipboard" }).Text
}

func touch(action string, pointer int, x, y float64) api.LiveInput {
	return api.LiveInput{Type: "touch", Action: action, Pointer: pointer, X: x, Y: y}
}

// tap touches the element with a resource id, where one Android shows it.
func (h *hand) tap(android int, id string) {
	h.t.Helper()
	x, y := h.place(android, id)
	h.send(touch("down", 0, x, y), touch("up", 0, x, y))
}

// find waits for the element with a resource id to hold a text, or any if that is "*".
func (r rig) find(android int, id, text string) (found api.Element, screen api.Screen) {
	r.t.Helper()
	dt.Eventually(r.t, id+" shows "+text, func() bool {
		screen = dt.Must(r.Screen(r.ctx, android, client.ScreenOptions{All: true}))(r.t)
		i := slices.IndexFunc(screen.Elements, func(e api.Element) bool { return strings.HasSuffix(e.ID, "/"+id) && (text == "*" || e.Text == text) })
		if i >= 0 {
			found = screen.Elements[i]
		}
		return i >= 0
	})
	return found, screen
}

func (r rig) place(android int, id string) (x, y float64) {
	r.t.Helper()
	e, screen := r.find(android, id, "*")
	return float64(e.Bounds[0]+e.Bounds[2]) / 2 / float64(screen.Width), float64(e.Bounds[1]+e.Bounds[3]) / 2 / float64(screen.Height)
}

func (r rig) openNotes(ids ...int) {
	for _, id := range ids {
		r.Sh(id, "am start -W -n dev.superfarm.notes/.MainActivity")
	}
}
