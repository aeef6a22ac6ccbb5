package vault_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

const value = "correct-horse-battery"

type rig struct {
	*vault.Vault
	t   testing.TB
	dir home.Dir
	cfg *config.Config
}

func open(t testing.TB) rig {
	r := rig{t: t, dir: home.Dir(t.TempDir()), cfg: new(config.Config)}
	r.Vault = vault.Open(r.dir, func() *config.Config { return r.cfg })
	r.check(r.dir.Create())
	return r
}

func (r rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// refused checks that err holds words or, if there are none, that it is nil.
func (r rig) refused(err error, words string) {
	r.t.Helper()
	if (err == nil) != (words == "") || !strings.Contains(fmt.Sprint(err), words) || strings.Contains(fmt.Sprint(err), value) {
		r.t.Errorf("got %v, want %q", err, words)
	}
}

func (r rig) set(name, value string, b api.SecretBindings) error {
	_, err := r.Set(name, api.SecretRequest{Value: value, SecretBindings: b})
	return err
}

func (r rig) write(file, text string) {
	r.check(os.WriteFile(r.dir.Path("secrets", file), []byte(text), 0o600))
}

func (r rig) read(file string) string {
	data, _ := os.ReadFile(r.dir.Path("secrets", file))
	return string(data)
}

func (r rig) profile(key, baseURL string) {
	r.cfg.AI.Models = map[string]config.Model{"m": {APIKeySecret: key, BaseURL: baseURL}}
}

func (r rig) sendable(name, address string) error {
	s, err := r.Secret(name)
	if err != nil {
		return err
	}
	u, err := url.Parse(address)
	if err == nil {
		_, err = s.ForURL(u)
	}
	return err
}

func hosts(all ...string) api.SecretBindings { return api.SecretBindings{Hosts: all} }

func TestAValueIsSealedWithItsTerms(t *testing.T) {
	r := open(t)
	r.check(r.set("a", value, hosts("a.test")))
	r.check(r.set("other", "another value", hosts("a.test")))
	stored := r.read(vault.File)
	if list, _ := r.List(); mask.New(value).Finds(stored + fmt.Sprint(list)) {
		t.Errorf("the value is in %s, or in %v", stored, list)
	}
	for _, edit := range [][2]string{
		{`"a.test"`, `"a.test", "b.test"`}, {`"kind": "secret",`, `"kind": "secret", "resolvable": true,`}, {`"kind": "secret",`, `"kind": "secret", "packages": ["a.b"],`},
	} {
		r.write(vault.File, strings.Replace(stored, edit[0], edit[1], 1))
		r.refused(r.sendable("a", "https://a.test"), "was altered")
		r.refused(r.sendable("other", "https://a.test"), "")
		r.refused(r.set("a", "", hosts()), "was altered")
	}
	r.write(vault.File, strings.Replace(stored, `"name": "a"`, `"name": "b"`, 1))
	r.refused(r.sendable("b", "https://a.test"), "was altered")
	r.write(vault.File, stored)
	r.refused(r.sendable("a", "https://a.test"), "")

	r.write(vault.File, stored[:40])
	r.refused(r.set("c", value, hosts()), "is damaged")
	if !r.Masker().Finds(value) || r.read(vault.File) != stored[:40] {
		t.Error("a damaged vault was written over, or its values are no longer masked")
	}
	r.write(vault.File, stored)
	r.check(os.Remove(r.dir.Path("secrets", vault.KeyFile)))
	r.refused(r.sendable("a", "https://a.test"), "vault's key")
	r.check(r.set("a", value, hosts("a.test")))
	r.refused(r.sendable("a", "https://a.test"), "")
	r.refused(r.sendable("other", "https://a.test"), "another vault.key")
}

func TestHostsAreExact(t *testing.T) {
	r := open(t)
	for binding, c := range map[string]struct{ yes, no string }{
		"API.example.com": {
			"https://api.example.com/a https://API.EXAMPLE.COM:443",
			"http://api.example.com http://api.example.com:443 https://api.example.com:8443 https://example.com https://a.api.example.com https://api.example.com.b.test " +
				"https://api.example.com@b.test https://b.test/api.example.com https://api.example.com. https://apİ.example.com ftp://api.example.com https://api.example.com:65979",
		},
		"example.com:8443":    {"https://example.com:8443", "https://example.com http://example.com:8443"},
		"example.com:80":      {"https://example.com:80", "http://example.com"},
		"http://example.com/": {"http://example.com http://example.com:80 https://example.com", "http://example.com:81"},
		"http://10.0.0.2:81":  {"http://10.0.0.2:81", "http://10.0.0.2 http://10.0.2:81"},
		"127.0.0.1:81":        {"http://127.0.0.1:81 https://127.0.0.1:81", "http://127.0.0.1:82 http://localhost:81 http://127.1:81"},
		"[0:0::1]:81":         {"http://[::1]:81", "http://[::1] http://[::1%25lo]:81"},
		"localhost":           {"http://localhost", "http://localhost:81 http://localhost.b.test"},
	} {
		r.check(r.set("a", value, hosts(binding)))
		for address := range strings.FieldsSeq(c.yes + " " + c.no) {
			if err := r.sendable("a", address); (err == nil) != strings.Contains(" "+c.yes+" ", " "+address+" ") {
				t.Errorf("bound to %s, for %s: %v", binding, address, err)
			}
		}
	}
}

func FuzzHost(f *testing.F) {
	for _, seed := range []string{"a.test", "http://[::1]:81/", "HTTPS://A.test:443", "a@b", "0x7f.1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := vault.CheckBindings(hosts(text))
		if err != nil {
			return
		}
		if twice, err := vault.CheckBindings(once); err != nil || twice.Hosts[0] != once.Hosts[0] || strings.ContainsAny(strings.TrimPrefix(once.Hosts[0], "http://"), "/@*?#% ") {
			t.Errorf("%q became %q, and then %q: %v", text, once.Hosts, twice.Hosts, err)
		}
	})
}

func TestBadInput(t *testing.T) {
	r := open(t)
	for _, name := range []string{"api-token", "Farm-Key", "adbkey", "sidecar-authority", "rtmp-key", "vpn-a.auth", "vault.key", "vault.json"} {
		r.write(name, value)
		r.profile(name, "https://a.test")
		_, used := r.Secret(name)
		_, keyed := r.CheckModelKey(name, "https://a.test")
		_, entered := r.SetModelKey(name, value)
		for _, err := range []error{r.set(name, value, hosts()), used, keyed, entered} {
			r.refused(err, "the farm's own keys")
		}
		if _ = r.TakeIn(); r.read(name) != value {
			t.Errorf("%s was taken in", name)
		}
	}
	r = open(t)
	for _, name := range []string{"", "../a", "a b", ".a", "api-token.", strings.Repeat("a", 65)} {
		r.refused(r.set(name, value, hosts()), "cannot name a secret")
	}
	for _, host := range []string{"", "a.test/b", "a.test?", "me@a.test", "a.test:0", "a.test:70000", ".a.test", "ftp://a.test", "bücher.test", "::1", "a b", "2130706433"} {
		r.refused(r.set("a", value, hosts(host)), "is not a host")
	}
	r.refused(r.set("a", value, hosts("*.a.test")), "wildcard")
	r.refused(r.set("a", value, hosts(make([]string, 33)...)), "32 hosts")
	r.refused(r.set("a", value, api.SecretBindings{Packages: []string{"com.*"}}), "not a package")
	for text, words := range map[string]string{"": "needs a value", "\n\n": "empty", "abc": "shorter", "ab\x00cd": "plain text", "ab\xffcd": "plain text", strings.Repeat("a", 8193): "too long"} {
		r.refused(r.set("a", text, hosts()), words)
	}
	r.check(r.set("a", value, hosts()))
	r.refused(r.set("A", value, hosts()), "more than their case")
	_, err := r.Remove("b")
	r.refused(err, "no secret named b")
}

func TestOnlyTheValueWidensASecret(t *testing.T) {
	r, had := open(t), api.SecretBindings{Hosts: []string{"a.test", "b.test"}, Packages: []string{"a.b"}}
	r.check(r.set("a", value, had))
	for _, wider := range []api.SecretBindings{hosts("c.test"), hosts("http://a.test"), {Packages: []string{"a.c"}}, {Resolvable: true}} {
		r.refused(r.set("a", "", wider), "give its value again")
	}
	r.check(r.set("a", "", hosts("A.test:443")))
	r.refused(r.sendable("a", "https://a.test"), "")
	r.refused(r.sendable("a", "https://b.test"), "may not be sent")
	r.refused(r.set("a", "", had), "give its value again")
	if !r.Masker().Finds(value) {
		t.Error("the value was not kept")
	}
}

func TestWritersLoseNothing(t *testing.T) {
	r := open(t)
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			own := rig{Vault: vault.Open(r.dir, nil)} // as another process has
			if err := own.set(fmt.Sprint("s", i), fmt.Sprint(value, i), hosts()); err != nil || !r.Masker().Finds(fmt.Sprint(value, i)) {
				t.Errorf("%d is not masked at once: %v", i, err)
			}
		})
	}
	writers.Wait()
	r.write(".sf-tmp-1", "{half of a wri") // what a crash leaves
	if list, err := r.List(); err != nil || len(list) != 8 || strings.Contains(fmt.Sprint(list), "cannot") {
		t.Errorf("got %v, %v", list, err)
	}
}

// server returns a server that redirects /away, and where it keeps the last Authorization.
func server(t *testing.T) (string, *atomic.Value) {
	got := new(atomic.Value)
	got.Store("nothing")
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got.Store(r.Header.Get("Authorization")); r.URL.Path == "/away" {
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		}
	}))
	t.Cleanup(s.Close)
	return s.URL, got
}

func (r rig) get(key, address string) error {
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, address, nil)
	r.check(err)
	reply, err := (&http.Client{Transport: r.Transport(key, nil)}).Do(req)
	if err == nil {
		reply.Body.Close()
	}
	return err
}

func TestAModelKeyGoesOnlyToItsServer(t *testing.T) {
	r := open(t)
	own, ownGot := server(t)
	other, otherGot := server(t)
	_, err := r.SetModelKey("k", value)
	r.refused(err, "no model profile names")
	r.profile("k", own+"/v1")
	r.refused(r.set("k", value, hosts(other)), "never crosses the API")
	if r.check(r.get("k", own)); ownGot.Load() != "" {
		t.Errorf("without a key it got %q", ownGot.Load())
	}
	_, err = r.SetModelKey("k", value+"\n")
	r.check(err)
	r.refused(r.get("k", own+"/away?to=/b"), "")
	r.refused(r.get("k", own+"/away?to="+other), "is not sent to")
	r.profile("k", other)
	r.refused(r.get("k", other), "is not sent to")
	if list, _ := r.List(); ownGot.Load() != "Bearer "+value || otherGot.Load() != "nothing" || !strings.Contains(list[0].Problem, "sf ai models key") {
		t.Errorf("its server got %q and the other %q; %+v", ownGot.Load(), otherGot.Load(), list)
	}
	_, err = r.RebindModelKey("k")
	if r.check(cmp.Or(err, r.get("k", other))); otherGot.Load() != "Bearer "+value {
		t.Errorf("bound anew, it was sent as %q", otherGot.Load())
	}
	r.refused(r.get("k", own), "is not sent to")
	r.cfg.AI.Models = nil
	r.refused(r.set("k", "", hosts()), "never crosses the API")
	r.refused(r.set("k", "other value", hosts(other)), "never crosses the API")
	r.refused(r.sendable("k", own), "is a model key")
	r.check(r.set("plain", value, hosts(own)))
	r.refused(r.get("plain", own), "not a model key")
}

func TestAKeyFileIsTakenIn(t *testing.T) {
	own, got := server(t)
	for _, text := range []string{"sk-123456", "\ufeffsk-123456\r\n", " sk-123456\n\n", "\xff\xfes\x00k\x00-\x001\x002\x003\x004\x005\x006\x00\r\x00\n\x00"} {
		r := open(t)
		r.write("llm", text)
		r.cfg.Automation.LLM = config.LLM{Provider: "openai", APIKeySecret: "llm", BaseURL: "http://127.0.0.1:11434"}
		if r.check(r.TakeIn()); r.read("llm") != text || !r.Masker().Finds("sk-123456") {
			t.Errorf("%q was bound before its profile had an address, or is not masked", text)
		}
		r.cfg.Automation.LLM.BaseURL = own
		r.check(r.TakeIn())
		r.cfg.Automation.LLM.BaseURL = "https://b.test"
		if r.check(r.get("llm", own)); got.Load() != "Bearer sk-123456" || r.read("llm") != "" || !r.Masker().Finds("sk-123456") {
			t.Errorf("%q was sent as %q, and %q is left", text, got.Load(), r.read("llm"))
		}
	}

	r := open(t)
	r.write("llm", "sk-123456")
	r.cfg.Automation.LLM = config.LLM{Provider: "ollama", Model: "m", APIKeySecret: "llm", BaseURL: "http://127.0.0.1:11434"}
	r.BindKeyFiles()
	r.cfg.Automation.LLM.BaseURL = own
	r.refused(r.get("llm", own), "is not sent to")

	r.profile("k", own)
	r.write("k", "two\nlines")
	r.refused(r.get("k", own), "not an API key")
	token, err := r.dir.Token()
	r.check(err)
	r.write("k", token)
	r.refused(r.get("k", own), "the farm's own keys")

	// A link stays, and its key with the first host until it changes.
	r.check(os.Remove(r.dir.Path("secrets", "k")))
	r.write("../mounted", "sk-first")
	r.check(os.Symlink(r.dir.Path("mounted"), r.dir.Path("secrets", "k")))
	r.check(r.TakeIn())
	other, otherGot := server(t)
	r.profile("k", other)
	r.refused(r.get("k", other), "is not sent to")
	r.write("../mounted", "sk-second")
	if r.check(r.get("k", other)); otherGot.Load() != "Bearer sk-second" {
		t.Errorf("got %q", otherGot.Load())
	}
}

func TestNoKeyFileIsLost(t *testing.T) {
	r := open(t)
	r.check(r.set("a", value, hosts("a.test")))
	r.profile("k", "https://a.test")
	enter := func() error {
		_, err := r.SetModelKey("k", "sk-entered")
		return err
	}
	kept := func(file string, err error, words string) {
		t.Helper()
		if r.refused(err, words); r.read("k") != file {
			t.Errorf("%q is gone", file)
		}
	}
	r.write("k", "my\nnotes")
	kept("my\nnotes", r.TakeIn(), "not an API key")
	kept("my\nnotes", enter(), "is in the way")

	key := r.read(vault.KeyFile)
	r.write("k", "sk-123456")
	r.write(vault.KeyFile, "cut sh")
	kept("sk-123456", r.TakeIn(), "is damaged")
	kept("sk-123456", enter(), "is damaged")
	r.check(os.Remove(r.dir.Path("secrets", vault.KeyFile)))
	kept("sk-123456", r.TakeIn(), "vault's key")
	r.refused(r.Damage(), "vault's key")

	r.write(vault.KeyFile, key)
	kept("", cmp.Or(r.TakeIn(), r.Damage(), r.sendable("a", "https://a.test")), "")
}

func TestEveryFileIsMasked(t *testing.T) {
	r := open(t)
	token, err := r.dir.Token()
	r.check(err)
	r.check(os.Mkdir(r.dir.Path("secrets", "old"), 0o700))
	r.write("old/note", "line no. 1\r\nline no. 2\r\n")
	r.write("totp-seed", `{"secret":"JBSWY3DPEHPK3PXP","for":"user"}`)
	r.write("vpn-a.auth", "user\nvpn-password\n")
	r.write("adbkey", "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n-----END PRIVATE KEY-----\n")
	r.check(r.set("a", value, hosts()))
	text := "user: " + token + ", JBSWY3DPEHPK3PXP, line no. 2, vpn-password, dXNlcjp2cG4tcGFzc3dvcmQ=, -----BEGIN PRIVATE KEY----- kqhkiG9w0BAQEF, " + value
	if got, want := r.Masker().Text(text), "user: •••, •••, •••, •••, •••, -----BEGIN PRIVATE KEY----- •••, •••"; got != want {
		t.Errorf("got %s", got)
	}
	if got := r.Values().Text("vpn-password " + value); got != "vpn-password •••" {
		t.Errorf("of the ordinary secrets alone: %s", got)
	}
	_, err = r.Remove("a")
	if r.check(err); r.Masker().Finds(value) || r.Values() != nil {
		t.Error("a removed secret is still masked")
	}
}

func TestACommonWordIsMaskedOnlyAsASecretOfItsOwn(t *testing.T) {
	r := open(t)
	r.write("vpn-a.auth", "android\npassword\n")
	r.write("vpn-b.auth", "user\nhunter2\n")
	r.write("notes", "Settings\ntrue\n1080\nkQzXbTwp\n")
	r.profile("k", "https://a.test")
	_, err := r.SetModelKey("k", "ollama")
	r.check(err)
	r.check(r.set("pin", "4711", hosts()))
	const kept = "com.android.settings id:password Password true 1080 ollama "
	if got := r.Masker().Text(kept + "hunter2 kQzXbTwp 4711 android\npassword YW5kcm9pZDpwYXNzd29yZA=="); got != kept+"••• ••• ••• ••• •••" {
		t.Errorf("got %s", got)
	}
}

func BenchmarkMasker(b *testing.B) {
	r := open(b)
	for _, name := range []string{"api-token", "farm-key", "rtmp-key", "adbkey", "sidecar-authority"} {
		r.write(name, name+value)
	}
	r.check(r.set("a", value, hosts()))
	for b.Loop() {
		r.Masker()
	}
}
