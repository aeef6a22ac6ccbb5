package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/server"
)

const createOne = `{"runtime":"sim"}`

func want(t *testing.T, got dt.Answer, status int, words string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Body, words) {
		t.Errorf("got %d %s, want %d with %q", got.Status, got.Body, status, words)
	}
}

func TestHeadersAreOnEveryAnswer(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	for _, line := range []string{"GET /api/health", "GET /api/instances", "GET /nowhere", "PUT /api/health"} {
		got := f.Raw(line, "")
		for name, value := range map[string]string{
			"Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'; " +
				"form-action 'self'; object-src 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
			"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY", "Cache-Control": "no-store", "Content-Type": "application/json",
			"Cross-Origin-Resource-Policy": "same-origin",
		} {
			if !strings.HasPrefix(got.Header.Get(name), value) {
				t.Errorf("%s: %s is %q", line, name, got.Header.Get(name))
			}
		}
	}
}

func TestHost(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.allowed_origins=https://farm.example")
	for host, status := range map[string]int{
		"localhost:1": 200, "LOCALHOST.": 200, "[::1]:7700": 200, "127.0.0.2": 200, "farm.example": 200,
		"evil.example": 403, "localhost.evil.example": 403, "127.0.0.1.evil.example:7700": 403, "192.0.2.1": 403,
	} {
		if got := f.Raw("GET /api/health", "", "Host: "+host); got.Status != status {
			t.Errorf("%s: %d", host, got.Status)
		}
	}
}

func TestOriginEvenWithAuthOff(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.auth_required=false", "server.allowed_origins=https://farm.example")
	for origin, status := range map[string]int{
		f.URL(): 201, "https://farm.example": 201,
		"https://evil.example": 403, "null": 403, "http://127.0.0.1:1": 403, "http://farm.example": 403,
	} {
		if got := f.Raw("POST /api/instances", createOne, "Origin: "+origin); got.Status != status {
			t.Errorf("%s: %d", origin, got.Status)
		}
	}
	want(t, f.Raw("GET /api/events", "", "Origin: https://evil.example", "Upgrade: websocket", "Connection: Upgrade"), 403, "allowed_origins")
	for origin, allowed := range map[string]string{"https://evil.example": "", "https://farm.example": "https://farm.example"} {
		if got := f.Raw("GET /api/instances", "", "Origin: "+origin).Header.Get("Access-Control-Allow-Origin"); got != allowed {
			t.Errorf("%s may read: %q", origin, got)
		}
	}
	// A token that is sent still holds its caller to its scope.
	reader, _ := f.As(api.ScopeRead, "")
	want(t, f.Raw("POST /api/instances", createOne, dt.Bearer(reader.Token)), 403, "scope")
}

func TestATokenInTheQueryIsNoToken(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	for _, name := range []string{"token", "auth", "access_token"} {
		want(t, f.Raw("GET /api/instances?"+name+"="+f.Token, ""), 401, "Bearer")
	}
	want(t, f.Raw("GET /api/instances", "", "Authorization: bearer "+f.Token), 200, `"instances":[]`)
}

// login returns the headers of a browser's session: its cookie, and its CSRF token.
func login(t *testing.T, f *dt.Farm, token string, headers ...string) (cookie, csrf string, cookies []*http.Cookie) {
	t.Helper()
	got := f.Raw("POST /api/auth/login", fmt.Sprintf(`{"token":%q}`, token), headers...)
	cookies = (&http.Response{Header: got.Header}).Cookies()
	slices.SortFunc(cookies, func(a, b *http.Cookie) int { return strings.Compare(a.Name, b.Name) })
	if len(cookies) != 3 {
		t.Fatalf("login: %+v", got)
	}
	return "Cookie: sf_session=" + cookies[1].Value, "X-SF-CSRF: " + cookies[0].Value, cookies
}

func TestSessions(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	cookie, csrf, cookies := login(t, f, f.Token)
	if c, s := cookies[0], cookies[1]; c.Name != "sf_csrf" || c.HttpOnly || !s.HttpOnly || s.SameSite != http.SameSiteStrictMode || s.Secure || s.MaxAge != 12*3600 {
		t.Errorf("cookies: %v", cookies)
	}
	if c, port := cookies[0], cookies[2]; c.SameSite != http.SameSiteStrictMode || port.SameSite != http.SameSiteStrictMode || !port.HttpOnly {
		t.Errorf("cookies: %v", cookies)
	}
	want(t, f.Raw("GET /api/auth/me", "", cookie), 200, "owner")
	want(t, f.Raw("POST /api/instances", createOne, cookie), 403, `"csrf"`)
	want(t, f.Raw("POST /api/instances", createOne, cookie+"; sf_csrf=x", "X-SF-CSRF: x"), 403, `"csrf"`)
	want(t, f.Raw("POST /api/instances", createOne, cookie, csrf), 201, "")
	f.Raw("POST /api/auth/logout", "", cookie)
	want(t, f.Raw("GET /api/auth/me", "", cookie), 401, "")

	reader, _ := f.As(api.ScopeRead, "")
	cookie, csrf, _ = login(t, f, reader.Token)
	want(t, f.Raw("POST /api/instances", createOne, cookie, csrf), 403, "scope")
	dt.Must(f.RevokeToken(t.Context(), reader.Name))(t)
	want(t, f.Raw("GET /api/auth/me", "", cookie), 401, "")

	cookie, _, _ = login(t, f, f.Token)
	fresh := dt.Must(f.Home.RotateToken())(t)
	want(t, f.Raw("GET /api/auth/me", "", cookie), 401, "")
	want(t, f.Raw("GET /api/auth/me", "", dt.Bearer(f.Token)), 401, "")
	cookie, _, _ = login(t, f, fresh)
	want(t, f.Raw("GET /api/auth/me", "", cookie), 200, "owner")
}

func TestWrongTokensAreCountedByAddress(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.login_attempts_per_minute=3")
	guess := func(from string) int {
		return f.Raw("GET /api/system", "", dt.Bearer("wrong"), "X-Forwarded-For: "+from).Status
	}
	// With no trusted proxy, a claimed address buys no more guesses.
	if got := []int{guess("192.0.2.1"), guess("192.0.2.2"), guess("192.0.2.3"), guess("192.0.2.4")}; !slices.Equal(got, []int{401, 401, 401, 429}) {
		t.Errorf("got %v", got)
	}
	want(t, f.Raw("POST /api/auth/login", `{"token":"wrong"}`), 429, "rate_limited")
	want(t, f.Raw("GET /api/system", "", dt.Bearer(f.Token)), 200, "")

	if _, _, cookies := login(t, f, f.Token, "X-Forwarded-Proto: https"); cookies[1].Secure {
		t.Error("a claim of TLS is believed from anyone")
	}

	f.Set("server.trusted_proxies=127.0.0.0/8")
	if got := []int{guess("192.0.2.5, 192.0.2.1"), guess("192.0.2.6, 192.0.2.1"), guess("192.0.2.1, 127.0.0.9"), guess("192.0.2.1"), guess("192.0.2.2")}; !slices.Equal(got, []int{401, 401, 401, 429, 401}) {
		t.Errorf("behind a proxy: %v", got)
	}
	if _, _, cookies := login(t, f, f.Token, "X-Forwarded-Proto: https"); !cookies[1].Secure {
		t.Error("the cookie is not Secure behind a TLS proxy")
	}
}

// headOnly sends a request that promises a body and never brings it.
func headOnly(t *testing.T, f *dt.Farm, line string, size int, header string) int {
	t.Helper()
	conn := dt.Must(net.Dial("tcp", strings.TrimPrefix(f.URL(), "http://")))(t)
	defer conn.Close()
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n%s\r\n\r\n", line, size, header)
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestBodiesAreRefusedUnread(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.max_upload_mb=8", "control.max_transfer_mb=6")
	f.Boot(1)
	const mib, push = 1 << 20, "POST /api/files/push?selector=1&filename=f"
	for _, c := range []struct {
		line         string
		size, status int
		header       string
	}{
		{"POST /api/instances", 4*mib + 1, 413, "X: no token"},
		{"POST /api/auth/login", 4097, 413, "X: no token"},
		{"POST /api/instances", 10, 401, "X: no token"},
		{"POST /api/instances", 4 * mib, 401, "X: no token"},
		{"POST /api/ai/calls", 12*mib + 1, 413, "X: no token"},
		{"POST /api/ai/calls", 12 * mib, 401, "X: no token"},
		{"POST /api/channels/x/receive", 256<<10 + 1, 413, "X: no token"},
		{push, 8*mib + 1, 413, "X: no token"},
		{push, 8 * mib, 401, "X: no token"},
		{push, 6*mib + 1, 413, dt.Bearer(f.Token)},
	} {
		if got := headOnly(t, f, c.line, c.size, c.header); got != c.status {
			t.Errorf("%s with %d bytes: %d, want %d", c.line, c.size, got, c.status)
		}
	}
	want(t, f.Raw("POST /api/instances", createOne+strings.Repeat(" ", 4*mib-len(createOne)), dt.Bearer(f.Token)), 201, "")
}

func TestMistakesNameThePlace(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(1)
	for _, c := range []struct {
		line, body string
		status     int
		words      string
	}{
		{"POST /api/instances", `{"runtime":"sim","cuont":2}`, 422, "body.cuont: there is no such field"},
		{"POST /api/instances", `{"count":"two"}`, 422, "body.count: expected integer"},
		{"POST /api/instances", `{"count":`, 400, "not valid JSON"},
		{"POST /api/instances", ``, 400, "body is required"},
		{"POST /api/instances", `{"runtime":"kubernetes"}`, 409, "no cluster yet"},
		{"POST /api/instances", "\uFEFF" + createOne, 201, ""},
		{"GET /api/instances?selector=1,runnng", ``, 422, `\"running\"`},
		{"GET /api/instances?selctor=1", ``, 422, "query.selctor"},
		{"GET /api/instances/one", ``, 422, "path.id"},
		{"GET /api/tasks/t99", ``, 404, "sf tasks"},
		{"GET /api/instances/1/screenshot", ``, 409, "sf start 1"},
		{"DELETE /api/health", ``, 405, "GET"},
		{"POST /api/shell", `{"selector":"1","argv":[]}`, 422, "argv"},
		{"POST /api/shell", `{"selector":"1","argv":["reboot"]}`, 409, "needs_force"},
		{"POST /api/input/tap", `{"selector":"1","x":300,"y":0.5}`, 422, "--pixels"},
		{"POST /api/input/text", `{"selector":"1","value":"a\u0007"}`, 422, ""},
		{"POST /api/automation/runs", `{"selector":"1","name":"f.yaml","text":"steps:\n  - tpa: OK\n"}`, 422, "f.yaml:2:5"},
		{"PATCH /api/config", `{"patch":{"docker":{"binary":"/bin/sh"}}}`, 403, "immutable_setting"},
		{"PATCH /api/config", `{"patch":{"server":{"prot":1}}}`, 422, "server.port"},
		{"POST /api/shell", `{"argv":[` + strings.Repeat("{},", 30_000) + `]}`, 413, "values"},
		{"POST /api/shell", `{"selector":"9","argv":["` + strings.Repeat(`\"{,`, 30_000) + `"]}`, 413, "argv"},
		{"POST /api/automation/flows/validate", `{"text":"","name":"` + strings.Repeat("x", 2000) + `"}`, 422, "body.name"},
		{"POST /api/input/key", `{"ids":[1,99],"name":"HOME"}`, 404, "no Android 99"},
		{"POST /api/tokens", `{"name":"x","scope":"read","ttl":"-1h"}`, 422, "ttl"},
	} {
		got := f.Raw(c.line, c.body, dt.Bearer(f.Token), "Content-Type: application/x-www-form-urlencoded")
		want(t, got, c.status, c.words)
		var body api.ErrorBody
		if err := json.Unmarshal([]byte(got.Body), &body); got.Status >= 400 && (err != nil || body.Error.Code.Status() != got.Status) {
			t.Errorf("%s: %s", c.line, got.Body)
		}
	}
}

func TestAuditLog(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "logging.level=debug")
	f.Boot(1)
	operator, _ := f.As(api.ScopeOperate, "")
	token := dt.Bearer(operator.Token)
	f.Raw("DELETE /api/tokens/"+operator.Token, "", dt.Bearer(f.Token), "X-SF-Caller: "+f.Token)
	f.Raw("POST /api/shell", `{"selector":"1","argv":["echo","PLANTED"],"force":true}`, token, "X-SF-Caller: robot")
	f.Raw("GET /api/tokens?x=PLANTED", "", token)
	f.Raw("GET /api/instances", "", token)
	f.Raw("POST /api/auth/login", `{"token":"PLANTED"}`)
	f.Raw("POST /api/"+strings.Repeat("x", 500), "")
	dt.Must(f.PatchConfig(t.Context(), api.ConfigPatch{Patch: map[string]any{"server": map[string]any{"audit_log": false}}}))(t)
	f.Sims(1)

	var got []string
	for _, e := range dt.Must(f.Audit(t.Context(), 3, false))(t).Entries {
		got = append(got, fmt.Sprint(e.Actor, "|", e.Caller, "|", e.Method, " ", e.Path, "|", e.Status, e.Androids, e.Detail))
	}
	if wanted := []string{operator.Name + "|robot|POST /api/shell|202 [1]force", operator.Name + "||GET /api/tokens|403 []", "owner||PATCH /api/config|200 []server.audit_log"}; !slices.Equal(got, wanted) {
		t.Errorf("got  %q\nwant %q", got, wanted)
	}
	if anonymous := dt.Must(f.Audit(t.Context(), 10, true))(t).Entries; len(anonymous) != 2 || len(anonymous[1].Path) > 200 {
		t.Errorf("anonymous: %+v", anonymous)
	}
	if verdict := dt.Must(f.VerifyAudit(t.Context()))(t); !verdict.OK {
		t.Errorf("got %+v", verdict)
	}
	f.Halt()
	for _, file := range dt.Must(os.ReadDir(f.Home.Logs()))(t) {
		text := string(dt.Must(os.ReadFile(f.Home.Path("logs", file.Name())))(t))
		for _, secret := range []string{"PLANTED", f.Token, operator.Token} {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %s", file.Name(), secret)
			}
		}
	}
}

func TestWhatTakesDataAwayIsAudited(t *testing.T) {
	t.Parallel()
	for _, path := range []string{
		"events", "frames", "backups/download", "camera/key", "workdirs/{name}/text", "workdirs/{name}/search", "workdirs/{name}/binary",
		"instances/{id}/files/pull", "instances/{id}/terminal", "instances/{id}/h264", "instances/{id}/audio", "instances/{id}/stream.mjpg",
	} {
		if !server.IsAudited("GET /api/" + path) {
			t.Errorf("%s leaves no line", path)
		}
	}

	// What the mark does to a stream and to a socket, beside a reading without it.
	f := dt.Start(t)
	reader, _ := f.As(api.ScopeRead, "")
	f.Raw("GET /api/instances", "", dt.Bearer(f.Token))
	f.Raw("GET /api/instances/1/files/pull?path=/PLANTED", "", dt.Bearer(f.Token))
	next(t, socket(t, f, bearing(reader.Token)))
	var got []string
	for _, e := range dt.Must(f.Audit(t.Context(), 3, false))(t).Entries {
		got = append(got, e.Actor+" "+e.Path)
	}
	if wanted := []string{"owner /api/tokens", "owner /api/instances/1/files/pull", reader.Name + " /api/events"}; !slices.Equal(got, wanted) {
		t.Errorf("got  %q\nwant %q", got, wanted)
	}
}

func TestANamedTokenExpiresUnlessToldNever(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	usual := dt.Must(f.CreateToken(t.Context(), api.TokenRequest{Name: "usual", Scope: api.ScopeRead}))(t)
	lasting := dt.Must(f.CreateToken(t.Context(), api.TokenRequest{Name: "lasting", Scope: api.ScopeRead, TTL: "never"}))(t)
	if usual.Expires.Sub(usual.Created) != 90*24*time.Hour || !lasting.Expires.IsZero() {
		t.Errorf("got %+v and %+v", usual.Grant, lasting.Grant)
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	dt.Eventually(t, "the task is counted", func() bool {
		return strings.Contains(string(dt.Must(f.Metrics(t.Context()))(t)), `sf_tasks_total{kind="start",state="done"} 1`)
	})
	for _, line := range []string{`sf_androids{runtime="sim",state="booted"} 2`, `sf_http_requests_total{route="create-instances",status="201"} 1`, "sf_tasks_active 0", "go_goroutines"} {
		want(t, f.Raw("GET /metrics", "", dt.Bearer(f.Token)), 200, line)
	}
}

// Hanging up on a sender at once resets the connection, and can take the answer with it.
func TestARefusalReachesWhoeverIsStillSending(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "server.max_upload_mb=1")
	f.Boot(2)
	for range 40 {
		endless := client.Upload{Name: "f", Size: -1, Body: rand.NewChaCha8([32]byte{})}
		dt.Refused(f.Push(t.Context(), "1,2", endless, client.PushOptions{}))(t, api.CodeTooLarge, "max_upload_mb")
	}
}
