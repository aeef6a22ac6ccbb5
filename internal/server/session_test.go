package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func decode[T any](t *testing.T, got dt.Answer) (v T) {
	t.Helper()
	want(t, got, 200, "")
	lab.Check(t, json.Unmarshal([]byte(got.Body), &v))
	return v
}

func redeem(f *dt.Farm, code string) dt.Answer {
	return f.Raw("POST /api/auth/login", fmt.Sprintf(`{"code":%q}`, code))
}

// jar returns the header that a browser sends after answers, of which the last wins.
func jar(answers ...dt.Answer) string {
	kept := map[string]string{}
	for _, answer := range answers {
		for _, c := range (&http.Response{Header: answer.Header}).Cookies() {
			kept[c.Name] = c.Value
		}
	}
	var pairs []string
	for name, value := range kept {
		pairs = append(pairs, name+"="+value)
	}
	return "Cookie: " + strings.Join(pairs, "; ")
}

func TestACodeSignsOneBrowserInAsItsAsker(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.login_attempts_per_minute=3", "logging.level=debug")
	f.Sims(2)
	made, asker := f.As(api.ScopeRead, "2")
	code := dt.Must(asker.SignInCode(t.Context()))(t).Code
	if state := decode[api.SignInState](t, f.Raw("GET /api/auth/session", "")); state != (api.SignInState{}) {
		t.Errorf("before: %+v", state)
	}
	want(t, f.Raw("GET /api/auth/me", "", dt.Bearer(code)), 401, "")
	want(t, f.Raw("POST /api/auth/login", fmt.Sprintf(`{"code":%q,"token":%q}`, code, f.Token)), 422, "not both")
	want(t, f.Raw("POST /api/auth/login", fmt.Sprintf(`{"code":%q}`, code), "Origin: http://other.test"), 403, "other.test")

	signedIn := redeem(f, code)
	session, cookies := decode[api.Session](t, signedIn), jar(signedIn)
	state := decode[api.SignInState](t, f.Raw("GET /api/auth/session", "", cookies))
	if g := state.Grant; g.Name != made.Name || g.Scope != api.ScopeRead || !slices.Equal(g.Androids, []int{2}) || state.CSRF != session.CSRF {
		t.Errorf("after: %+v of %+v", state, g)
	}
	want(t, f.Raw("GET /api/instances/1", "", cookies), 403, "")
	want(t, f.Raw("POST /api/auth/code", "", cookies), 403, `"csrf"`)

	want(t, redeem(f, code), 401, "used")
	want(t, f.Raw("GET /api/auth/session", "", dt.Bearer("wrong")), 401, "")
	want(t, redeem(f, "wrong"), 429, "rate_limited")
	want(t, redeem(f, dt.Must(f.SignInCode(t.Context()))(t).Code), 200, "csrf")

	f.Halt()
	secret := (&http.Response{Header: signedIn.Header}).Cookies()[0].Value
	named := false
	lab.Check(t, filepath.WalkDir(string(f.Home), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text := string(dt.Must(os.ReadFile(path))(t))
			if named = named || strings.Contains(text, made.Name); strings.Contains(text, code) || strings.Contains(text, secret) {
				t.Errorf("%s holds the code or the cookie", path)
			}
		}
		return err
	}))
	if !named {
		t.Error("the search did not even find the token's name")
	}
}

func TestSessionsOutlastTheDaemonButNotTheirToken(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	kept, _ := f.As(api.ScopeOperate, "")
	revoked, _ := f.As(api.ScopeOperate, "")
	keptCookie, keptCSRF, _ := login(t, f, kept.Token)
	leftCookie, _, _ := login(t, f, kept.Token)
	revokedCookie, _, _ := login(t, f, revoked.Token)
	ownersCookie, _, _ := login(t, f, f.Token)
	want(t, f.Raw("POST /api/auth/logout", "", leftCookie), 200, "")
	dt.Must(f.RevokeToken(t.Context(), revoked.Name))(t)

	f.Restarted()
	want(t, f.Raw("POST /api/instances", createOne, keptCookie), 403, `"csrf"`)
	want(t, f.Raw("POST /api/instances", createOne, keptCookie, keptCSRF), 201, "")
	want(t, f.Raw("GET /api/auth/me", "", ownersCookie), 200, "owner")
	want(t, f.Raw("GET /api/auth/me", "", leftCookie), 401, "")
	want(t, f.Raw("GET /api/auth/me", "", revokedCookie), 401, "")

	f.Halt()
	dt.Must(f.Home.RotateToken())(t)
	f.Serve()
	want(t, f.Raw("GET /api/auth/me", "", ownersCookie), 401, "")
	want(t, f.Raw("GET /api/auth/me", "", keptCookie), 200, kept.Name)
}

func TestASessionsSocketsAndCodesEndWithIt(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	cookie, csrf, _ := login(t, f, f.Token)
	other, _, _ := login(t, f, f.Token)
	ending, lasting := dial(t, f, "/api/events", cookie), dial(t, f, "/api/events?heartbeat=1", other)
	next(t, ending)
	want(t, f.Raw("GET /api/events", "", cookie, "Origin: http://localhost:1", "Upgrade: websocket", "Connection: Upgrade"), 403, "localhost:1")
	code := decode[api.SignInCode](t, f.Raw("POST /api/auth/code", "", cookie, csrf)).Code

	f.Raw("POST /api/auth/logout", "", cookie)
	wantClosed(t, ending, websocket.StatusPolicyViolation, "session has ended")
	want(t, redeem(f, code), 401, "")
	for e := next(t, lasting); e.Type != api.EventUpdate || len(e.Changed) > 0; { // until its heartbeat
		e = next(t, lasting)
	}
}

func TestTwoFarmsOnOneHostKeepTheirSessions(t *testing.T) {
	t.Parallel()
	farms := []*dt.Farm{dt.Start(t), dt.Start(t)}
	var answers []dt.Answer
	for _, f := range farms {
		answers = append(answers, redeem(f, dt.Must(f.SignInCode(t.Context()))(t).Code))
	}
	for _, f := range farms {
		state := decode[api.SignInState](t, f.Raw("GET /api/auth/session", "", jar(answers...)))
		want(t, f.Raw("POST /api/instances", createOne, jar(answers...), "X-SF-CSRF: "+state.CSRF), 201, "")
	}
}

func TestWithoutAuthenticationNobodySignsIn(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.auth_required=false")
	if state := decode[api.SignInState](t, f.Raw("GET /api/auth/session", "")); state.Grant.Scope != api.ScopeAdmin || state.CSRF != "" {
		t.Errorf("got %+v", state)
	}
	want(t, f.Raw("POST /api/auth/code", ""), 409, "needs no sign-in")
}

func TestThePanelNeedsNoToken(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	for _, line := range []string{"GET /", "HEAD /"} {
		got := f.Raw(line, "")
		if h := got.Header; got.Status != 200 || !strings.HasPrefix(h.Get("Content-Type"), "text/html") || h.Get("Cache-Control") != "no-store" ||
			!strings.HasSuffix(h.Get("Content-Security-Policy"), "trusted-types 'none'") {
			t.Errorf("%s: %d %v", line, got.Status, h)
		}
	}
	want(t, f.Raw("GET /", "", "Host: other.test"), 403, "other.test")
	want(t, f.Raw("GET /assets/gone.js", ""), 404, "not_found")
}

func TestStreamsWithoutATokenEndOnceOneIsAskedFor(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.auth_required=false")
	f.Boot(1)
	events := dial(t, f, "/api/events")
	next(t, events)
	req := dt.Must(http.NewRequestWithContext(patiently(t), http.MethodGet, f.URL()+"/api/instances/1/stream.mjpg?fps=1", nil))(t)
	req.Close = true
	pictures, err := new(http.Transport).RoundTrip(req)
	lab.Check(t, err)
	defer pictures.Body.Close()

	f.Set("server.auth_required=true")
	wantClosed(t, events, websocket.StatusPolicyViolation, "send a token")
	if seen, err := io.ReadAll(pictures.Body); err != nil || !strings.Contains(string(seen), "image/jpeg") {
		t.Errorf("the pictures ended with %v, after %.80q", err, seen)
	}
}
