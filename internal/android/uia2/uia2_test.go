package uia2

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"net"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// canned is a device whose port answers each request with the bytes kept for the last part of its path.
type canned struct {
	answers map[string]string
	asked   []string
}

func (*canned) Features() adb.Features { return nil }

func (c *canned) Open(context.Context, string) (adb.Stream, error) {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		for requests := bufio.NewReader(far); ; {
			r, err := http.ReadRequest(requests)
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, r.Body)
			name := path.Base(r.URL.Path)
			c.asked = append(c.asked, name)
			answer := c.answers[name]
			if _, err := io.WriteString(far, answer); err != nil || !strings.HasSuffix(answer, `"s"}`) {
				return
			}
		}
	}()
	return near, nil
}

func answer(status int, value any) string {
	data, _ := json.Marshal(value)
	body := `{"value":` + string(data) + `,"sessionId":"s"}`
	return fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body)
}

func serve(t testing.TB) (*Server, *canned) {
	c := &canned{answers: map[string]string{}}
	s := &Server{client: client{opener: c}, session: "/session/s"}
	t.Cleanup(s.close)
	return s, c
}

func (c *canned) show(windows ...window) {
	var source strings.Builder
	for _, w := range windows {
		fmt.Fprintf(&source, `<a.Frame package="%s" bounds="[0,0][9,%d]" window-id="%[2]d"><android.widget.SeekBar text="50.0" bounds="[0,0][1,1]"/></a.Frame>`, w.Package, w.ID)
	}
	c.answers["source"] = answer(200, `<hierarchy>`+source.String()+`<android.widget.Toast package="com.android.settings" text="Saved"/></hierarchy>`)
	c.answers["list_windows"], c.asked = answer(200, windows), nil
	c.answers["settings"] = answer(200, nil)
}

func TestWhichWindowIsActive(t *testing.T) {
	const system = 3
	app := func(id int, active bool) window {
		return window{ID: id, Package: "a.app", Type: typeApplication, Active: active}
	}
	bar, keys := window{ID: 1, Package: systemUI, Type: system}, window{ID: 2, Package: "a.keyboard", Type: typeInputMethod}
	bubble, video := window{ID: 3, Package: "a.chat", Type: system}, window{ID: 4, Package: "a.video", Type: typeApplication, Floating: true}
	s, c := serve(t)
	for _, step := range []struct {
		name                     string
		windows                  []window
		active, covers, requests int
	}{
		{"only a bar", []window{bar}, 0, 0, 2},
		{"an app", []window{bar, app(10, true)}, 10, 1, 1},
		{"a keyboard not seen before", []window{bar, keys, app(10, true)}, 10, 2, 4},
		{"the next activity", []window{bar, keys, app(11, true)}, 11, 2, 1},
		{"between activities", []window{bar, keys}, 0, 0, 2},
		{"suggestions under a field", []window{bar, app(12, false), app(11, true)}, 11, 2, 2},
		{"the upper half of a split screen", []window{app(13, true), app(11, false)}, 13, 0, 3},
		{"a bar that has come back", []window{bar}, 0, 0, 2},
		{"windows that float", []window{bar, bubble, video, app(11, true)}, 11, 3, 2},
		{"the same again", []window{bar, bubble, video, app(14, true)}, 14, 3, 1},
		{"the shade", []window{{ID: 1, Package: systemUI, Type: system, Active: true}}, 1, 0, 2},
		{"the keyboard's own settings", []window{bar, {ID: 15, Package: keys.Package, Type: typeApplication, Active: true}}, 15, 1, 2},
	} {
		c.show(step.windows...)
		tree, err := s.Read(t.Context(), 0)
		if len(c.asked) != step.requests || errors.Is(err, ErrNoWindow) != (step.active == 0) {
			t.Fatalf("%s: asked for %v: %v", step.name, c.asked, err)
		}
		if err != nil {
			continue
		}
		if len(tree.Nodes) != 2 || tree.Nodes[0].Window != step.active || tree.Nodes[1].N != 1 || tree.Nodes[1].Text != "" || len(tree.Covers) != step.covers {
			t.Errorf("%s: %+v with the covers %+v", step.name, tree.Nodes[0], tree.Covers)
		}
		for _, cover := range tree.Covers {
			if cover.Keyboard != (cover.Root.Window == keys.ID) || cover.Bounds != image.Rect(0, 0, 9, cover.Root.Window) || cover.Root.Children[0].N != -1 {
				t.Errorf("%s: %+v", step.name, cover)
			}
		}
	}
}

func TestARealSource(t *testing.T) {
	data, err := os.ReadFile(lab.Corpus(t, "screens", "test-scripts-page-source.xml"))
	if err != nil {
		t.Fatal(err)
	}
	s, c := serve(t)
	c.answers["source"], c.answers["list_windows"] = answer(200, string(data)), answer(200, []window{{ID: 715, Type: typeApplication, Active: true}})
	tree, err := s.Read(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.Count(string(data), " window-id="); len(tree.Nodes) != want || tree.Package() != "com.google.android.apps.nexuslauncher" {
		t.Errorf("%d of %d nodes, of %s", len(tree.Nodes), want, tree.Package())
	}
}

func TestNoErrorHoldsTheText(t *testing.T) {
	for _, said := range []string{answer(400, Error{"invalid element state", "Cannot set the element to 'hunter2'"}), "hunter2\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\nhunter2"} {
		s, c := serve(t)
		c.answers["keys"], c.answers["set_clipboard"] = said, said
		_, err := s.SetText(t.Context(), "hunter2")
		for _, err := range []error{err, s.SetClipboard(t.Context(), "hunter2")} {
			if err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q: %v", said, err)
			}
		}
		if slices.Contains(c.asked[1:], "keys") {
			t.Errorf("input was repeated: %v", c.asked)
		}
	}
}

func FuzzAnswers(f *testing.F) {
	list := answer(200, []window{{ID: 1, Active: true}})
	f.Add(answer(200, `<hierarchy><a window-id="2" bounds="[0,0][1,1]"/><b window-id="1"><c/></b><d/></hierarchy>`), list)
	f.Add(answer(500, Error{"unknown error", "x"}), "")
	f.Add("HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n{", list)
	f.Fuzz(func(t *testing.T, source, list string) {
		s, c := serve(t)
		c.answers["source"], c.answers["list_windows"] = source+" ", list+" " // each ends its connection
		tree, err := s.Read(t.Context(), 0)
		if err != nil {
			return
		}
		for i, n := range tree.Nodes {
			if n.N != i || tree.Reader != uitree.ReaderServer || (n.Parent == nil) != (i == 0) {
				t.Fatalf("node %d is %+v", i, n)
			}
		}
	})
}
