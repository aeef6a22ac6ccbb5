package mcp_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

const (
	callback = "http://127.0.0.1:9/back?from=farm"
	verifier = "0123456789-0123456789-0123456789-0123456789"
	asForm   = "Content-Type: application/x-www-form-urlencoded"
)

// app is an OAuth client, and the owner's browser.
type app struct {
	site
	id string
}

func (s site) register(name string, redirects ...string) app {
	s.t.Helper()
	got := s.raw("POST /register", string(dt.Must(json.Marshal(args{"client_name": name, "redirect_uris": redirects, "logo_uri": "https://a.example/"}))(s.t)))
	expectAnswer(s.t, got, http.StatusCreated, `"token_endpoint_auth_method":"none"`)
	var made api.OAuthClient
	lab.Check(s.t, json.Unmarshal([]byte(got.Body), &made))
	return app{s, made.ID}
}

// with returns params after changes such as "name=value", or "name" to remove one.
func with(params url.Values, changes []string) string {
	params = maps.Clone(params)
	for _, change := range changes {
		if name, value, set := strings.Cut(change, "="); set {
			params.Set(name, value)
		} else {
			params.Del(name)
		}
	}
	return params.Encode()
}

func (a app) ask(changes ...string) dt.Answer {
	sum := sha256.Sum256([]byte(verifier))
	return a.raw("GET /authorize?"+with(url.Values{
		"client_id": {a.id}, "redirect_uri": {callback}, "response_type": {"code"}, "state": {"a&b"}, "resource": {a.url + "/mcp"},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(sum[:])}, "code_challenge_method": {"S256"},
	}, changes), "")
}

var sealedRequest = regexp.MustCompile(`name="request" value="([^"]+)"`)

func (a app) answer(proof string, changes ...string) dt.Answer {
	form := url.Values{"request": sealedRequest.FindStringSubmatch(a.ask().Body)[1:], "proof": {proof}, "answer": {"allow"}}
	return a.raw("POST /authorize", with(form, changes), asForm, "Origin: "+a.url)
}

// redirected returns the parameters that the client is sent.
func (a app) redirected(got dt.Answer) url.Values {
	a.t.Helper()
	expectAnswer(a.t, got, http.StatusSeeOther, "")
	params := dt.Must(url.Parse(got.Header.Get("Location")))(a.t).Query()
	if !strings.HasPrefix(got.Header.Get("Location"), callback+"&") || params.Get("state") != "a&b" || params.Get("iss") != a.url {
		a.t.Fatalf("sent to %q", got.Header.Get("Location"))
	}
	return params
}

func (a app) code(proof string, changes ...string) string {
	a.t.Helper()
	return a.redirected(a.answer(proof, changes...)).Get("code")
}

func (a app) redeem(code string, changes ...string) dt.Answer {
	return a.raw("POST /token", with(url.Values{
		"grant_type": {"authorization_code"}, "client_id": {a.id}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {callback}, "resource": {a.url + "/mcp"},
	}, changes), asForm)
}

func (a app) refresh(token string) dt.Answer {
	return a.raw("POST /token", url.Values{"grant_type": {"refresh_token"}, "client_id": {a.id}, "refresh_token": {token}}.Encode(), asForm)
}

func (a app) tokens(got dt.Answer) (tokens api.OAuthTokens) {
	a.t.Helper()
	if json.Unmarshal([]byte(got.Body), &tokens) != nil || !a.opens(tokens.AccessToken) || got.Header.Get("Cache-Control") != "no-store" {
		a.t.Fatalf("got %d %s", got.Status, got.Body)
	}
	return tokens
}

func TestAnOAuthGrantIsOneOfTheFarms(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(2)
	ctx := t.Context()
	a := serveHTTP(t, f).register("My Editor", callback)
	got := a.tokens(a.redeem(a.code(dt.Must(f.SignInCode(ctx))(t).Code, "androids=2")))

	grants := dt.Must(f.OAuthGrants(ctx))(t).Grants
	if g := grants[0]; len(grants) != 1 || !strings.HasPrefix(g.Name, "oauth-my-editor-") || g.Scope != api.ScopeAssistant || !slices.Equal(g.Androids, []int{2}) ||
		g.ClientName != "My Editor" || g.RedirectURI != callback || dt.Must(f.Tokens(ctx))(t).Tokens[0].Name != g.Name {
		t.Fatalf("the grants are %+v", grants)
	}
	dt.Refused(f.WithToken(got.AccessToken).Instances(ctx, ""))(t, api.CodeForbidden, "assistant")
	dt.Refused(f.WithToken(got.AccessToken).SignInCode(ctx))(t, api.CodeForbidden, "no browser")

	// What waits under the grant outlasts a refresh.
	ended := connect(t, a.transport(got.AccessToken), newRevision, nil).begin(ctx, "stop_androids", args{"selector": "2"})
	request := pending(t, f)
	next := a.tokens(a.refresh(got.RefreshToken))
	dt.Must(f.Approve(ctx, request.ID, api.ApproveRequest{}))(t)
	ended()
	if a.opens(got.AccessToken) || a.opens(next.RefreshToken) {
		t.Error("a token opens that should not")
	}
	trail := fmt.Sprint(dt.Must(f.Audit(ctx, 100, false))(t).Entries)
	if !regexp.MustCompile(`owner admin.*OAUTH consent`).MatchString(trail) || !strings.Contains(trail, "refresh_token") {
		t.Errorf("the audit log is %s", trail)
	}

	f.Restarted()
	a.site = serveHTTP(t, f)
	if !a.opens(next.AccessToken) || a.opens(got.AccessToken) {
		t.Error("a restart changes which token opens")
	}
	next = a.tokens(a.refresh(next.RefreshToken))
	for _, pattern := range []string{"farm.db*", "logs/*"} {
		for _, path := range dt.Must(filepath.Glob(f.Home.Path(pattern)))(t) {
			family, secret, _ := strings.Cut(next.RefreshToken, ".")
			data := dt.Must(os.ReadFile(path))(t)
			if slices.ContainsFunc([]string{next.AccessToken[3:], family, secret, f.Token}, func(s string) bool { return bytes.Contains(data, []byte(s)) }) {
				t.Errorf("%s holds a token", path)
			}
		}
	}

	revoke := func(token string) { expectAnswer(t, a.raw("POST /revoke", "token="+token, asForm), http.StatusOK, "") }
	name := func() string { return dt.Must(f.OAuthGrants(ctx))(t).Grants[0].Name }
	for how, end := range map[string]func(api.OAuthTokens){
		"the panel":         func(api.OAuthTokens) { dt.Must(f.RevokeOAuthGrant(ctx, name()))(t) },
		"sf token revoke":   func(api.OAuthTokens) { dt.Must(f.RevokeToken(ctx, name()))(t) },
		"its access token":  func(got api.OAuthTokens) { revoke(got.AccessToken) },
		"its refresh token": func(got api.OAuthTokens) { revoke(got.RefreshToken) },
	} {
		got := a.tokens(a.redeem(a.code(f.Token))) // in place of the one before
		if revoke(f.Token); !a.opens(got.AccessToken) || len(dt.Must(f.Tokens(ctx))(t).Tokens) != 1 {
			t.Fatal("there is not just that grant")
		}
		if end(got); a.opens(got.AccessToken) || len(dt.Must(f.OAuthGrants(ctx))(t).Grants) != 0 {
			t.Errorf("the grant outlives %s", how)
		}
		expectAnswer(t, a.refresh(got.RefreshToken), http.StatusBadRequest, "invalid_grant")
	}
}

func TestOAuthRefuses(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.login_attempts_per_minute=1000")
	door := serveHTTP(t, f).url
	run := func(name string, test func(t *testing.T, a app)) {
		t.Run(name, func(t *testing.T) { test(t, site{t, door}.register("App", callback, "https://app.example/back")) })
	}
	run("bad registrations", func(t *testing.T, a app) {
		for body, code := range map[string]string{
			`[]`: "invalid_client_metadata", `{}`: "invalid_redirect_uri", `{"redirect_uris":["http://app.example/"]}`: "invalid_redirect_uri",
			`{"redirect_uris":["app://x"],"client_name":"a\u202eb"}`:                  "invalid_client_metadata",
			`{"redirect_uris":["app://x"],"x":"` + strings.Repeat("x", 16<<10) + `"}`: "invalid_client_metadata",
		} {
			expectAnswer(t, a.raw("POST /register", body), http.StatusBadRequest, code)
		}
	})
	run("bad requests, and sends nobody on", func(t *testing.T, a app) {
		expectAnswer(t, a.ask("redirect_uri=http://127.0.0.1:4321/back?from=farm", "resource"), http.StatusOK, "127.0.0.1:4321")
		for change, words := range map[string]string{
			"client_id=other": "does not know", "redirect_uri": "redirect_uri", "redirect_uri=https://app.example/back/x": "redirect_uri",
			"redirect_uri=https://app.example:8443/back": "redirect_uri", "response_type=token": "response_type", "code_challenge": "PKCE",
			"code_challenge_method=plain": "PKCE", "code_challenge_method": "PKCE", "resource=https://other.example/mcp": "resource must be",
			"state=" + strings.Repeat("x", 5000): "4096",
		} {
			got := a.ask(change)
			if expectAnswer(t, got, http.StatusBadRequest, words); got.Header.Get("Location") != "" || strings.Contains(got.Body, "<form") {
				t.Errorf("%s leads on", change)
			}
		}
		expectAnswer(t, a.raw("GET /authorize?state=1&state=2", ""), http.StatusBadRequest, "twice")
	})
	run("consent without an admin's proof", func(t *testing.T, a app) {
		operator, _ := f.As(api.ScopeOperate, "")
		code := dt.Must(f.SignInCode(t.Context()))(t).Code
		a.code(code)
		for _, proof := range []string{"", "wrong", code, operator.Token, dt.Must(assistant(f).SignInCode(t.Context()))(t).Code} {
			got := a.answer(proof)
			if expectAnswer(t, got, http.StatusForbidden, "<form"); len(proof) > 9 && strings.Contains(got.Body, proof) {
				t.Error("the page repeats the proof")
			}
		}
		expectAnswer(t, a.answer(f.Token, "androids=99"), http.StatusBadRequest, `value="99"`)
		if denied := a.redirected(a.answer("", "answer=deny")); denied.Get("error") != "access_denied" || denied.Has("code") {
			t.Errorf("a no sends %v", denied)
		}
	})
	run("a form that is not the page's", func(t *testing.T, a app) {
		sealed := sealedRequest.FindStringSubmatch(a.ask().Body)[1]
		other := sealedRequest.FindStringSubmatch(a.ask("redirect_uri=https://app.example/back").Body)[1]
		expectAnswer(t, a.answer(f.Token, "request="+sealed[:43]+other[43:]), http.StatusBadRequest, "too old")
		expectAnswer(t, a.answer(f.Token, "request"), http.StatusBadRequest, "too old")
	})
	run("a code without its verifier, client and redirect", func(t *testing.T, a app) {
		code := a.code(f.Token)
		for change, words := range map[string]string{
			"code_verifier": "code_verifier", "code_verifier=x" + verifier: "code_verifier", "code=other": "invalid_grant",
			"client_id=" + a.register("Other", callback).id: "invalid_grant", "client_id=other": "invalid_client", "redirect_uri=https://app.example/back": "redirect_uri",
			"resource=http://127.0.0.1:1/mcp": "invalid_target", "grant_type=password": "unsupported_grant_type",
		} {
			expectAnswer(t, a.redeem(code, change), http.StatusBadRequest, words)
		}
		a.tokens(a.redeem(code))
	})
	run("a code used twice", func(t *testing.T, a app) {
		code := a.code(f.Token)
		got := a.tokens(a.redeem(code))
		if expectAnswer(t, a.redeem(code), http.StatusBadRequest, "used before"); a.opens(got.AccessToken) {
			t.Error("what it gave still opens")
		}
	})
	run("a refresh token used twice", func(t *testing.T, a app) {
		old := a.tokens(a.redeem(a.code(f.Token)))
		expectAnswer(t, a.register("Other", callback).refresh(old.RefreshToken), http.StatusBadRequest, "invalid_grant")
		latest := a.tokens(a.refresh(a.tokens(a.refresh(old.RefreshToken)).RefreshToken))
		if expectAnswer(t, a.refresh(old.RefreshToken), http.StatusBadRequest, "used before"); a.opens(latest.AccessToken) {
			t.Error("the grant lives on")
		}
		expectAnswer(t, a.refresh(latest.RefreshToken), http.StatusBadRequest, "invalid_grant")
	})
	run("a name as markup, and a frame", func(t *testing.T, a app) {
		got := a.register(`<b id="x">Editor</b>`, "https://app.example/back").ask("redirect_uri")
		expectAnswer(t, got, http.StatusOK, "&lt;b id=&#34;x&#34;&gt;Editor")
		expectAnswer(t, got, http.StatusOK, "<strong>app.example</strong>, a site outside")
		if !strings.Contains(got.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'") || got.Header.Get("X-Frame-Options") != "DENY" {
			t.Errorf("the headers are %v", got.Header)
		}
	})
	run("consent without the enrolled app's code", func(t *testing.T, a app) {
		seed := dt.Must(f.EnrolTOTP(t.Context()))(t)
		at := func(later time.Duration) string {
			return dt.Must(totp.GenerateCode(seed.Secret, time.Now().Add(later)))(t)
		}
		a.code(f.Token) // it does not count yet
		dt.Must(f.ConfirmTOTP(t.Context(), at(0)))(t)
		expectAnswer(t, a.ask(), http.StatusOK, `name="totp"`)
		expectAnswer(t, a.answer(f.Token), http.StatusBadRequest, "authenticator app shows")
		next := at(30 * time.Second)
		expectAnswer(t, a.answer("wrong", "totp="+next), http.StatusForbidden, "neither")
		a.code(f.Token, "totp="+next)
		expectAnswer(t, a.answer(f.Token, "totp="+next), http.StatusBadRequest, "has been used")
		dt.Must(f.RemoveTOTP(t.Context()))(t)
		a.code(f.Token)
	})
	run("many wrong proofs", func(t *testing.T, a app) {
		f.Set("server.login_attempts_per_minute=1")
		a.answer("wrong")
		expectAnswer(t, a.answer("wrong"), http.StatusTooManyRequests, "too many")
		a.code(f.Token)
	})
}
