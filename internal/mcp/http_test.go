package mcp_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/mcp"
)

func TestHostAndOriginAreCheckedOnEveryPath(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	s := serveHTTP(t, f)
	port := s.url[strings.LastIndex(s.url, ":"):]
	if s.url != "http://127.0.0.1"+port {
		t.Fatalf("it listens on %s", s.url)
	}
	for _, line := range []string{"POST /mcp", "GET /.well-known/oauth-authorization-server", "POST /register", "POST /authorize", "POST /token", "OPTIONS /mcp"} {
		for header, allowed := range map[string]bool{
			"Host: 127.0.0.1" + port: true, "Host: LocalHost" + port: true, "Origin: " + s.url: true,
			"Host: other.example" + port: false, "Host: 127.0.0.1": false, "Host: 127.0.0.1:1": false, "Host: localhost.other.example" + port: false,
			"Origin: http://other.example": false, "Origin: null": false, "Origin: http://127.0.0.1:1": false, "Origin: " + s.url + ".other.example": false,
		} {
			if got := s.raw(line, "", header, dt.Bearer(f.Token)); (got.Status != http.StatusForbidden) != allowed || got.Header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s with %s: %d %s", line, header, got.Status, got.Body)
			}
		}
	}
}

func TestBearerTokens(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.auth_required=false", "server.login_attempts_per_minute=3")
	f.Sims(2)
	s := serveHTTP(t, f)
	for _, header := range []string{"X-None: x", "Authorization: Bearer ", "Authorization: Basic " + f.Token, "Authorization: Bearer a b"} {
		got := s.post(listAndroids, header)
		expectAnswer(t, got, http.StatusUnauthorized, "sf token create")
		if want := `Bearer resource_metadata="` + s.url + `/.well-known/oauth-protected-resource/mcp"`; got.Header.Get("WWW-Authenticate") != want {
			t.Errorf("the challenge is %q", got.Header.Get("WWW-Authenticate"))
		}
	}
	narrow, _ := f.As(api.ScopeAssistant, "2")
	a := connect(t, s.transport(narrow.Token), newRevision, nil)
	expect(t, a.call("get_android", args{"id": 2}), false, "")
	expect(t, a.call("get_android", args{"id": 1}), true, "")

	// The owner's own token meets the gate too.
	ended := connect(t, s.transport(f.Token), newRevision, nil).begin(t.Context(), "delete_androids", first)
	dt.Must(f.Deny(t.Context(), pending(t, f).ID, ""))(t)
	if expect(t, ended(), true, "denied"); androids(t, f) != 2 {
		t.Error("it ran")
	}

	expectAnswer(t, s.post(`"`+strings.Repeat("x", api.MaxCallBytes)+`"`, dt.Bearer(narrow.Token)), http.StatusRequestEntityTooLarge, "12582912")
	dt.Must(f.RevokeToken(t.Context(), narrow.Name))(t)
	for range 3 {
		expectAnswer(t, s.post(listAndroids, dt.Bearer(narrow.Token)), http.StatusUnauthorized, "invalid_token")
	}
	// One client's wrong tokens must not keep another from learning that it has to sign in again.
	dt.Refused(f.WithToken("wrong").Me(t.Context()))(t, api.CodeRateLimited, "too many")
	expectAnswer(t, s.post(listAndroids, dt.Bearer("stale")), http.StatusUnauthorized, "invalid_token")
	expect(t, connect(t, stdio(t, mcp.Options{Farm: f.WithToken(narrow.Token)}), oldRevision, nil).call("list_androids", nil), true, "revoked")
	if !s.opens(f.Token) {
		t.Error("wrong tokens lock the right one out")
	}
	f.Set("ai.mcp.enabled=false")
	expectAnswer(t, s.post(listAndroids, dt.Bearer(f.Token)), http.StatusServiceUnavailable, "ai.mcp.enabled")
	expectAnswer(t, s.raw("POST /register", `{"redirect_uris":["https://a.example/"]}`), http.StatusServiceUnavailable, "ai.mcp.enabled")
}

func TestARememberedApprovalStaysWithItsToken(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(1)
	s := serveHTTP(t, f)
	mine, _ := f.As(api.ScopeAssistant, "")
	other, _ := f.As(api.ScopeAssistant, "")
	ended := connect(t, s.transport(mine.Token), newRevision, nil).begin(t.Context(), "stop_androids", first)
	dt.Must(f.Approve(t.Context(), pending(t, f).ID, api.ApproveRequest{Remember: true}))(t)
	expect(t, ended(), false, "")
	expect(t, connect(t, s.transport(mine.Token), oldRevision, nil).call("stop_androids", first), false, "")
	ended = connect(t, s.transport(other.Token), newRevision, nil).begin(t.Context(), "stop_androids", first)
	dt.Must(f.Deny(t.Context(), pending(t, f).ID, ""))(t)
	expect(t, ended(), true, "denied")
}
