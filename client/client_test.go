package client_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, handler http.HandlerFunc, options ...client.Option) (*client.Client, *httptest.Server) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := client.New(server.URL+"/", "secret", options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c, server
}

func reply(w http.ResponseWriter, status int, v any) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // the test sees a missing answer
}

func refuse(w http.ResponseWriter, e *api.Error) { reply(w, e.Code.Status(), api.ErrorBody{Error: e}) }

func TestNewRefusesBadAddressesAndTokens(t *testing.T) {
	for _, tc := range []struct{ url, token, want string }{
		{"", "", "must be a URL"},
		{"127.0.0.1:7700", "", "must be a URL"},
		{"localhost:7700", "", "must be a URL"},
		{"ftp://farm", "", "must be a URL"},
		{"http://me:hunter2@farm", "", "use http://farm"},
		{"http://farm/?token=hunter2", "", "use http://farm/"},
		{"http://farm", "hunter2\r\nX: y", "one word"},
	} {
		_, err := client.New(tc.url, tc.token)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("New(%q, %q) = %v, want %q and no secret", tc.url, tc.token, err, tc.want)
		}
	}
}

func TestHeaders(t *testing.T) {
	var got []string
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		got = append(got, fmt.Sprint(r.Header["Authorization"], r.Header["X-Sf-Caller"], r.Header["Idempotency-Key"], r.Header["Content-Type"]))
		reply(w, http.StatusCreated, api.InstanceList{})
	}, client.WithCaller("nightly"))
	for _, c := range []*client.Client{c.Idempotent("k1"), c} {
		if _, err := c.Create(t.Context(), api.CreateRequest{}); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{"[Bearer secret] [nightly] [k1] [application/json]", "[Bearer secret] [nightly] [] [application/json]"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnyTextStaysOneValue(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("DELETE /api/tokens/{name}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, api.Grant{Name: r.PathValue("name")})
	})
	mux.HandleFunc("GET /api/instances/1/files", func(w http.ResponseWriter, r *http.Request) {
		reply(w, http.StatusOK, api.FileList{Path: r.URL.Query().Get("path")})
	})
	c, _ := serve(t, mux.ServeHTTP)
	hostile := rapid.SampledFrom([]string{".", "..", "../config", "a/b", "a?b#c", "%2F", "a&path=b", "a b+c", "a;b"})
	rapid.Check(t, func(rt *rapid.T) {
		// The standard mux takes a lone escaped slash for a trailing one.
		text := rapid.OneOf(hostile, rapid.StringN(1, 20, -1)).Filter(func(s string) bool { return s != "/" }).Draw(rt, "text")
		if grant, err := c.RevokeToken(t.Context(), text); err != nil || grant.Name != text {
			rt.Fatalf("in a path it arrived as %q, %v", grant.Name, err)
		}
		if list, err := c.Files(t.Context(), 1, text); err != nil || list.Path != text {
			rt.Fatalf("in a query it arrived as %q, %v", list.Path, err)
		}
	})
}

func TestErrors(t *testing.T) {
	for name, tc := range map[string]struct {
		status int
		body   string
		code   api.Code
		want   string
	}{
		"the daemon's": {409, `{"error":{"code":"busy","message":"Android 1 is busy"}}`, api.CodeBusy, "Android 1 is busy"},
		"a proxy's":    {502, "<html>", api.CodeUnavailable, "502 Bad Gateway"},
		"a long URL's": {431, "431 Request Header Fields Too Large", api.CodeTooLarge, "limit is 64 KiB"},
		"a stranger's": {404, `{"error":"nope"}`, api.CodeBadRequest, "not like a Super Farm daemon"},
		"a web page":   {200, "<html>", "", "does not answer like a Super Farm daemon"},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(tc.status)
				fmt.Fprint(w, tc.body)
			})
			_, err := c.System(t.Context())
			if err == nil || api.CodeOf(err) != tc.code || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v (%s), want %q (%s)", err, api.CodeOf(err), tc.want, tc.code)
			}
		})
	}
}

func TestTokenIsNeverSentAsAName(t *testing.T) {
	c, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, api.Grant{}) })
	secret := strings.Repeat("0f", 32)
	for name, refused := range map[string]bool{"ci": false, secret: true, "sf_" + secret + "\n": true} {
		if _, err := c.RevokeToken(t.Context(), name); (err != nil) != refused || refused && strings.Contains(err.Error(), secret) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestNoDaemon(t *testing.T) {
	c, server := serve(t, nil)
	server.Close()
	if _, err := c.Health(t.Context()); !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("Health: %v", err)
	}
	for _, err := range c.Events(t.Context()) {
		if !errors.Is(err, client.ErrNoDaemon) {
			t.Errorf("Events: %v", err)
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	var reached atomic.Int32
	_, elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { reached.Add(1) })
	follower := &http.Client{Transport: client.NewTransport()}
	c, server := serve(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, client.WithHTTPClient(follower))
	if _, err := c.Me(t.Context()); err == nil || !strings.Contains(err.Error(), "redirect") {
		t.Errorf("Me: %v", err)
	}
	for _, err := range c.Events(t.Context()) {
		if err == nil || !strings.Contains(err.Error(), "redirect") {
			t.Errorf("Events: %v", err)
		}
	}
	if reached.Load() != 0 {
		t.Fatal("the token went elsewhere")
	}
	// The control: the caller's own client is unchanged, and does follow.
	resp, err := follower.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if reached.Load() != 1 {
		t.Error("the redirect leads nowhere, so this test shows nothing")
	}
}

func TestSilentDaemonEndsTheCall(t *testing.T) {
	c, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, client.WithPatience(20*time.Millisecond))
	if _, err := c.Screenshot(t.Context(), 1); !errors.Is(err, client.ErrNoAnswer) {
		t.Errorf("got %v", err)
	}
}

func TestSlowCallOutlastsThePatience(t *testing.T) {
	checks := make(chan struct{}, 100)
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/health" {
			checks <- struct{}{}
			return
		}
		for range 3 { // half the patience apart
			select {
			case <-checks:
			case <-r.Context().Done():
			}
		}
		fmt.Fprint(w, "png")
	}, client.WithPatience(2*time.Second))
	if png, err := c.Screenshot(t.Context(), 1); err != nil || string(png) != "png" {
		t.Errorf("got %q, %v", png, err)
	}
}

func TestPush(t *testing.T) {
	for _, content := range []string{"", strings.Repeat("0123456789", 300_000)} {
		c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if err != nil || string(body) != content || r.ContentLength != int64(len(content)) {
				t.Errorf("got %d of %d bytes, %v; want %d", len(body), r.ContentLength, err, len(content))
			}
			reply(w, http.StatusAccepted, api.TaskAnswer{Task: api.Task{Title: r.URL.RawQuery}})
		})
		path := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		task, err := c.Push(t.Context(), "1-2", client.Upload{Name: "a b", Body: f, Size: int64(len(content))}, client.PushOptions{Remote: "/x/", Mode: 0o755})
		if want := "filename=a+b&mode=755&remote=%2Fx%2F&selector=1-2"; err != nil || task.Title != want {
			t.Errorf("got %q, %v; want %q", task.Title, err, want)
		}
		if err := f.Close(); err != nil {
			t.Errorf("the file is the caller's to close: %v", err)
		}
	}
}

func TestRefusedUploadIsNotRead(t *testing.T) {
	c, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, api.Errorf(api.CodeTooLarge, "too large")) })
	body := iotest.ErrReader(errors.New("the body was read"))
	if _, err := c.Sideload(t.Context(), "1", client.Upload{Body: body, Size: 1 << 40}, client.SideloadOptions{}); api.CodeOf(err) != api.CodeTooLarge {
		t.Errorf("got %v", err)
	}
}

func TestPullThatIsCutOffFails(t *testing.T) {
	c, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "begin")
		if r.URL.Query().Get("path") == "/cut" {
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
	})
	var whole strings.Builder
	if n, err := c.Pull(t.Context(), 1, "/whole", &whole); err != nil || n != 5 || whole.String() != "begin" {
		t.Errorf("got %q, %d, %v", &whole, n, err)
	}
	if _, err := c.Pull(t.Context(), 1, "/cut", new(bytes.Buffer)); !errors.Is(err, client.ErrNoAnswer) {
		t.Errorf("cut off: %v", err)
	}
	_, closed := io.Pipe()
	closed.Close()
	if _, err := c.Pull(t.Context(), 1, "/whole", closed); !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, client.ErrNoAnswer) {
		t.Errorf("the writer's own error: %v", err)
	}
}

func TestCancelledContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := c.WaitTask(ctx, "t1", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
