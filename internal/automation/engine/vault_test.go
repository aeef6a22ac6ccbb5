package engine

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

const inVault = `Tr0ub/dor &"3`

type realVault struct{ *vault.Vault }

func (v realVault) Secret(name string) (Secret, error) { return v.Vault.Secret(name) }

// withVault returns options with a vault that has the secret pw, for com.app and for hosts.
func withVault(t *testing.T, hosts ...string) Options {
	t.Helper()
	v := vault.Open(home.Dir(t.TempDir()), nil)
	if _, err := v.Set("pw", api.SecretRequest{Value: inVault, SecretBindings: api.SecretBindings{Packages: []string{"com.app"}, Hosts: hosts}}); err != nil {
		t.Fatal(err)
	}
	return Options{Vault: realVault{v}, Seals: new(Seals), StepTimeout: time.Millisecond}
}

// playWith is play with options. It fails the test if any of the secret is reported.
func playWith(t *testing.T, d Device, opts Options, steps string) (api.RunReport, error) {
	t.Helper()
	report, err := Run(t.Context(), d, parse(t, "package: com.app\nsteps: ["+steps+"]"), opts)
	if all, _ := json.Marshal([]any{report, fmt.Sprint(err)}); strings.Contains(strings.ToLower(string(all)), "tr0ub") {
		t.Errorf("the secret is in %s", all)
	}
	return report, err
}

func TestASecretIsTypedOnlyIntoItsApp(t *testing.T) {
	const step = `{type: {text: "{secret.pw}", into: "id:secret", clear: true}, optional: true}`
	for name, c := range map[string]struct {
		setUp func(*form)
		err   string
	}{
		"its app":     {func(*form) {}, ""},
		"another app": {func(f *form) { f.front.Package = "com.app.other" }, `may not be typed into "com.app.other"`},
		"an app that comes up while the field is cleared": {func(f *form) {
			on := f.on
			f.on = func(call string) {
				if on(call); strings.HasPrefix(call, "clear") {
					f.front.Package = "com.other"
				}
			}
		}, "lost the focus"},
		"a window above with a field": {func(f *form) {
			field := label("", 1500)
			field.Editable, field.Focused = true, true
			f.covers = []uitree.Cover{{Bounds: field.Bounds, Package: "com.other", Root: field}}
		}, "lost the focus"},
	} {
		f := newForm()
		f.text[1] = "old"
		c.setUp(f)
		_, err := playWith(t, f, withVault(t), step)
		wantError(t, err, c.err)
		wantEqual(t, name+": typed", strings.Contains(f.input(), "type "+inVault), c.err == "")
		wantEqual(t, name+": forbidden", api.CodeOf(err) == api.CodeForbidden, c.err != "")
	}
	f := newForm()
	_, err := playWith(t, f, withVault(t), `home, {http: "https://a.test/{secret.pws}"}`)
	wantError(t, err, `test.yaml:2:22: there is no secret named pws; did you mean "pw"?`)
	_, err = playWith(t, f, withVault(t), `home, {type: "a {secret.pw}"}`)
	wantError(t, err, "can only be all the text")
	wantEqual(t, "input before that", f.input(), "")
}

func TestANameThatTheVaultLacksIsPlainText(t *testing.T) {
	f := newForm()
	report, err := playWith(t, f, withVault(t), `{type: {text: "{secret.x}", into: "id:user"}}, {assert: "{secret.x}"}, `+
		`{type: {text: "a {secret.x}} b", into: "id:user", clear: true}}`)
	wantError(t, err, "")
	wantEqual(t, "the field", f.text[0], "a {secret.x} b")
	wantEqual(t, "warned", len(report.Warnings) == 1 && strings.Contains(report.Warnings[0], "no secret named x"), true)
}

func TestAScriptCannotReadASecretOffTheScreen(t *testing.T) {
	const typed = `{type: {text: "{secret.pw}", into: "id:user"}}, `
	backspace := func(f *form) {
		on := f.on
		f.on = func(call string) {
			if on(call); call == "key DEL" {
				f.text[0] = f.text[0][:len(f.text[0])-1]
			}
		}
	}
	for steps, want := range map[string]string{
		typed + `{set: {var: x, from: "id:user", regex: "(..)"}}`:                        "cannot be read",
		typed + `{key: del}, {assert: "regex:Tr.*"}`:                                     "not on screen",
		typed + `{key: copy}`:                                                            "cut or copied",
		`{type: {text: "{secret.pw}", into: "id:secret"}}, {assert: "regex:Wrong: T.*"}`: "not on screen",
		// The controls: other text can be read, also beside a secret.
		`{type: {text: Trx, into: "id:user"}}, {key: del}, {assert: "regex:Tr.*"}, {key: copy}`: "",
		`{type: {text: "{secret.pw}", into: "id:secret"}}, {assert: "Wrong: •••"}`:              "",
		typed + `{clear: "id:user"}, {assert: Your user}`:                                       "",
	} {
		f := newForm()
		f.echo = true
		backspace(f)
		_, err := playWith(t, f, withVault(t), steps)
		wantError(t, err, want)
	}

	f, opts := newForm(), withVault(t)
	backspace(f)
	secretRuns := 0
	opts.HadSecret = func() { secretRuns++ }
	for _, run := range [][2]string{
		{typed + "{key: del}", ""},
		{`{set: {var: x, from: "id:user"}}, {fail: "{x}"}`, "cannot be read"},
		{`{clear: "id:user"}`, ""},
		{`{type: {text: ann, into: "id:user"}}, {assert: ann}`, ""},
	} {
		_, err := playWith(t, f, opts, run[0])
		wantError(t, err, run[1])
	}
	wantEqual(t, "runs that may have shown it", secretRuns, 3)
}

// site is a server that remembers what it was sent.
type site struct {
	*httptest.Server
	host string
	mu   sync.Mutex
	got  []string
}

func newSite(t *testing.T) *site {
	s := new(site)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.got = append(s.got, strings.Join(strings.Fields(fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("X-Key"), " ", r.Header.Get("Content-Type"), " ", r.Referer(), " ", string(body))), " "))
		s.mu.Unlock()
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, r.FormValue("to"), http.StatusTemporaryRedirect)
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/echo":
			key := r.Header.Get("X-Key")
			_ = json.NewEncoder(w).Encode(map[string]string{"key": key, "basic": base64.StdEncoding.EncodeToString([]byte("me:" + key))})
		case "/denied":
			http.Error(w, "bad key "+r.Header.Get("X-Key"), http.StatusUnauthorized)
		case "/large":
			_, _ = w.Write(make([]byte, maxAnswer+1))
		case "/silent":
			<-r.Context().Done()
		default:
			w.Header().Set("X-Id", "id-7")
			fmt.Fprint(w, `{"codes": [{"n": 12345678901234567890}, {"n": "No. 42"}], "none": null}`)
		}
	}))
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	return s
}

func (s *site) taken() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.got = nil }()
	return strings.Join(s.got, "; ")
}

func TestRequests(t *testing.T) {
	bound, listed := newSite(t), newSite(t)
	opts := withVault(t, bound.host)
	opts.Hosts, opts.StepTimeout = []string{listed.host}, time.Minute
	fill := strings.NewReplacer("BOUND", bound.URL, "LISTED", listed.URL, "KEYED", `headers: {X-Key: "{secret.pw}"}`)
	for _, c := range []struct{ steps, err, toBound, toListed string }{
		{`{http: "LISTED/a b?c=d e"}`, "", "", "GET /a%20b?c=d%20e"},
		{`{http: {url: "BOUND/{secret.pw}?k={secret.pw}", KEYED}}`, "", "GET /Tr0ub%2Fdor%20&%223?k=Tr0ub%2Fdor+%26%223 " + inVault, ""},
		{`{http: {url: BOUND, body: {k: "{secret.pw}", n: [1, "2", true, null, 007]}}}`, "", `POST / application/json {"k":"Tr0ub/dor \u0026\"3","n":[1,"2",true,null,"007"]}`, ""},
		{`{http: {url: BOUND, method: put, body: '{"a":{"k":"{secret.pw}","id":{instance_id}},"b":"{{c}}"}'}}`, "", `PUT / application/json {"a":{"k":"Tr0ub/dor \u0026\"3","id":0},"b":"{c}"}`, ""},
		{`{http: {url: BOUND, headers: {content-type: application/x-www-form-urlencoded}, body: "k={secret.pw}"}}`, "", "POST / application/x-www-form-urlencoded k=Tr0ub%2Fdor+%26%223", ""},
		{`{http: {url: LISTED, save: {var: a, json: "$.codes[0].n"}}}, {assert: {equals: ["{a}", "12345678901234567890"]}}`, "", "", "GET /"},
		{`{http: {url: LISTED, save: {var: a, json: codes.-1.n, regex: '(\d+)'}}}, {assert: {equals: ["{a}", 42]}}`, "", "", "GET /"},
		{`{http: {url: LISTED, save: {var: a, header: x-id}}}, {http: "LISTED/{a}"}`, "", "", "GET /; GET /id-7"},
		{`{http: {url: LISTED, save: {var: a, json: codes.2}}}`, "nothing at codes.2", "", "GET /"},
		{`{http: {url: LISTED, save: {var: a, regex: zz}}, optional: true}`, "not found", "", "GET /"},
		{`{http: {url: LISTED/denied, status: [401, 403]}}`, "", "", "GET /denied"},
		{`{http: {url: BOUND/denied, KEYED}}`, `status 401, not one from 200 to 299: "bad key •••\n"`, "GET /denied " + inVault, ""},
		{`{http: LISTED/large}`, "the limit is", "", "GET /large"},
		{`{http: LISTED/loop}`, "redirected more than 10 times", "", strings.Repeat("GET /loop; ", 10) + "GET /loop"},

		// Where it may go.
		{`{http: BOUND, optional: true}`, "automation.script_hosts", "", ""},
		{`{http: {url: LISTED, KEYED}}`, "may not be sent to", "", ""},
		{`{http: "LISTED/away?to=BOUND"}`, "automation.script_hosts", "", "GET /away?to=BOUND"},
		{`{http: {url: "BOUND/away?to=LISTED", KEYED}}`, "may not be sent to", "GET /away?to=LISTED " + inVault, ""},
		{`{http: {url: "BOUND/away?to=/b", KEYED}}`, "", "GET /away?to=/b " + inVault + "; GET /b " + inVault, ""},
		{`{set: {var: base, value: "http:"}}, {http: "{base}//{secret.pw}/"}`, "cannot be in a url's host", "", ""},
		{`{set: {var: v, value: "a\nb: c"}}, {http: {url: LISTED, headers: {X-Key: "{v}"}}}`, "line break", "", ""},

		// What comes back.
		{`{http: {url: BOUND/echo, KEYED, save: a}}`, "repeats a secret", "GET /echo " + inVault, ""},
		{`{http: {url: BOUND/echo, KEYED, save: {var: a, json: key, regex: "^(T)"}}}`, "not found", "GET /echo " + inVault, ""},
		{`{http: {url: BOUND/echo, KEYED, save: {var: a, json: basic}}}`, "repeats a secret", "GET /echo " + inVault, ""},
	} {
		_, err := playWith(t, showing(), opts, fill.Replace(c.steps))
		wantError(t, err, c.err)
		wantEqual(t, c.steps+": the bound host got", bound.taken(), fill.Replace(c.toBound))
		wantEqual(t, c.steps+": the listed host got", listed.taken(), fill.Replace(c.toListed))
	}

	opts.DryRun = true
	report, err := playWith(t, showing(), opts, fill.Replace(`{http: {url: BOUND, KEYED, save: a}}, {http: "BOUND/{a}"}`))
	wantError(t, err, "")
	wantEqual(t, "sent on a dry run", bound.taken(), "")
	wantEqual(t, "its notes", report.Steps[0].Note == "not sent" && strings.Contains(report.Steps[1].Note, "script_hosts"), true)

	opts.DryRun = false
	_, err = playWith(t, showing(), opts, fill.Replace(`{http: LISTED/silent, timeout: 20ms}`))
	wantError(t, err, "did not come within 20ms")
}
