package oauth

import (
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pquerna/otp/totp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/admin"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// The example of RFC 7636.
const (
	verifier  = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
	challenge = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a Service on a clock of its own.
type rig struct {
	*Service
	t *testing.T
}

func onOwnClock(t *testing.T, test func(r rig)) {
	synctest.Test(t, func(t *testing.T) {
		dir := home.Dir(t.TempDir())
		must(dir.Token())
		must(0, os.WriteFile(dir.Config(), []byte("server: {audit_log: false}"), 0o600))
		db := must(store.Open(t.Context(), dir.Database()))
		defer db.Close()
		test(rig{New(Options{DB: db, Home: dir, Admin: &admin.Service{
			Authority: must(auth.Open(t.Context(), db, dir.ReadToken)), Config: must(config.Open(dir.Config())), Events: new(event.Hub), Log: slog.Default(),
		}}), t})
	})
}

func (r rig) register() string {
	return must(r.Register(r.t.Context(), api.OAuthRegistration{RedirectURIs: []string{"app://back"}})).ID
}

func request(client string) api.OAuthRequest {
	return api.OAuthRequest{ClientID: client, ResponseType: "code", CodeChallenge: challenge, CodeChallengeMethod: "S256"}
}

func (r rig) consent(client, code string) (api.OAuthCode, error) {
	return r.Consent(r.t.Context(), api.OAuthConsent{Request: request(client), Proof: must(r.Home.ReadToken()), TOTP: code})
}

func (r rig) trade(client string, code api.OAuthCode) (api.OAuthTokens, error) {
	return r.Exchange(r.t.Context(), api.OAuthExchange{GrantType: "authorization_code", ClientID: client, Code: code.Code, CodeVerifier: verifier})
}

// refused returns a check that an error has some words.
func refused[T any](_ T, err error) func(*testing.T, string) {
	return func(t *testing.T, words string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestCodesTokensAndGrantsExpire(t *testing.T) {
	onOwnClock(t, func(r rig) {
		t, client := r.t, r.register()
		late := must(r.consent(client, ""))
		time.Sleep(codeLife)
		refused(r.trade(client, late))(t, "too old")
		orphan := must(r.consent(client, ""))
		must(r.Home.RotateToken())
		refused(r.trade(client, orphan))(t, "too old")

		tokens := must(r.trade(client, must(r.consent(client, ""))))
		time.Sleep(accessLife - time.Second)
		holder := must(r.Admin.Authority.Authenticate(tokens.AccessToken))
		time.Sleep(time.Second)
		refused(r.Admin.Authority.Authenticate(tokens.AccessToken))(t, "expired")
		refresh := func() (api.OAuthTokens, error) {
			return r.Exchange(t.Context(), api.OAuthExchange{GrantType: "refresh_token", ClientID: client, RefreshToken: tokens.RefreshToken})
		}
		if tokens = must(refresh()); must(r.Admin.Authority.Authenticate(tokens.AccessToken)) != holder {
			t.Error("a refresh makes another caller")
		}
		time.Sleep(grantDays * 24 * time.Hour)
		refused(refresh())(t, "expired")

		other := r.register()
		must(r.trade(other, must(r.consent(other, ""))))
		if left := must(r.Admin.Authority.Tokens(auth.Daemon())); len(left) != 1 {
			t.Errorf("expired grants pile up: %v", left)
		}
	})
}

func TestRegistrationsPushOutOnlyStrangers(t *testing.T) {
	onOwnClock(t, func(r rig) {
		known, stranger := r.register(), r.register()
		must(r.consent(known, ""))
		for range maxStrangers - 1 {
			r.register()
		}
		must(r.Check(r.t.Context(), request(stranger)))
		r.register()
		refused(r.Check(r.t.Context(), request(stranger)))(r.t, "does not know")
		must(r.Check(r.t.Context(), request(known)))
	})
}

func TestTOTP(t *testing.T) {
	onOwnClock(t, func(r rig) {
		t, client, owner := r.t, r.register(), auth.Daemon()
		var seed api.TOTPEnrolment
		at := func(later time.Duration) string { return must(totp.GenerateCode(seed.Secret, time.Now().Add(later))) }
		seed = must(r.EnrolTOTP(owner))
		time.Sleep(enrolLife)
		refused(r.ConfirmTOTP(owner, at(0)))(t, "no enrolment")
		seed = must(r.EnrolTOTP(owner))
		if len(seed.QR) != len(seed.QR[0]) || !strings.HasPrefix(seed.QR[0], "11111110") || !strings.HasPrefix(seed.QR[1], "10000010") {
			t.Errorf("the QR code is %q", seed.QR)
		}
		refused(r.ConfirmTOTP(owner, "12345"))(t, "not the code")
		must(r.ConfirmTOTP(owner, at(0)))
		refused(r.EnrolTOTP(owner))(t, "already")

		r.Service = New(r.Options) // as after a restart
		refused(r.consent(client, at(0)))(t, "has been used")
		time.Sleep(time.Hour)
		must(r.consent(client, at(-30*time.Second)))
		for range maxMisses {
			refused(r.consent(client, "12345"))(t, "not the code")
		}
		refused(r.consent(client, at(0)))(t, "too many")
		time.Sleep(missPause)
		must(r.consent(client, at(0)))

		must(0, os.WriteFile(r.seedPath(), []byte("{}"), 0o600))
		refused(r.consent(client, ""))(t, "cannot be read")
		must(r.RemoveTOTP(owner))
		must(r.consent(client, ""))
	})
}

func TestRedirects(t *testing.T) {
	for uri, sound := range map[string]bool{
		"https://vscode.dev/redirect": true, "http://127.0.0.1:33418": true, "http://[::1]/a": true, "http://localhost:1/a?b=c": true,
		"cursor://anysphere.cursor-mcp/oauth/callback": true, "dev.example.app:/back": true,
		"": false, "/back": false, "//a.example": false, "http://a.example/": false, "http://localhost.a.example/": false, "http://localhost@a.example/": false,
		`http://localhost\.a.example/`: false, "https://a.example/#x": false, "https:/a": false, "JavaScript://x": false, "data:text/html,x": false,
		"file:///a": false, "https://é.example/": false, "https://a.example/" + strings.Repeat("a", 300): false,
	} {
		if _, err := parseRedirect(uri); (err == nil) != sound {
			t.Errorf("%q: %v", uri, err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		draw := func() (uri, same string) {
			pick := func(words ...string) string { return rapid.SampledFrom(words).Draw(t, "part") }
			scheme, host, port, rest := pick("http", "https"), pick("127.0.0.1", "localhost", "[::1]", "a.example"), pick("", ":1", ":2"), pick("", "/", "/a", "/a?x=:1")
			uri = fmt.Sprint(scheme, "://", host, port, rest)
			if scheme == "http" && host != "a.example" {
				port = ""
			}
			return uri, fmt.Sprint(scheme, "://", host, port, rest)
		}
		a, sameA := draw()
		b, sameB := draw()
		if redirectMatches(a, b) != (sameA == sameB) {
			t.Errorf("%s and %s", a, b)
		}
	})
}

func FuzzRedirect(f *testing.F) {
	for _, seed := range []string{"http://127.0.0.1:7/back", "http://127.0.0.1:7@a.example/back", "http://127.0.0.1:/back", "HTTP://127.0.0.1:7/back"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, asked string) {
		if !redirectMatches("http://127.0.0.1:9/back", asked) {
			return
		}
		if u, err := url.Parse(asked); err != nil || u.Hostname() != "127.0.0.1" || u.RequestURI() != "/back" || u.User != nil {
			t.Errorf("%q matches", asked)
		}
	})
}
