package config

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

var update = flag.Bool("update", false, "rewrite docs/configuration.md")

// fileWith returns a config.yaml of the given content, which may be invalid.
func fileWith(t *testing.T, content string) *File {
	t.Helper()
	f := OpenAnyway(filepath.Join(t.TempDir(), "config.yaml"))
	overwrite(t, f, content)
	return f
}

func overwrite(t *testing.T, f *File, content string) {
	t.Helper()
	must(t, os.WriteFile(f.path, []byte(content), 0o600))
}

func contentOf(t *testing.T, f *File) string {
	t.Helper()
	data, err := os.ReadFile(f.path)
	must(t, err)
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code api.Code, parts ...string) {
	t.Helper()
	if api.CodeOf(err) != code {
		t.Fatalf("got error %v (%q), want code %q", err, api.CodeOf(err), code)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

func TestDefault(t *testing.T) {
	c := Default()
	got := []any{c.Server.Port, c.Server.AuthRequired, c.Android.DefaultVersion, c.Android.Images["16"].Base, c.Network.DNS,
		c.Automation.StepTimeout.Duration(), c.Automation.SettleSeconds, c.Performance.RestartPolicy, c.AI.Assistant.MaxSteps, len(c.AI.Models)}
	want := []any{7700, true, "13", "redroid/redroid:16.0.0-latest", []string{"1.1.1.1", "8.8.8.8"}, 20 * time.Second, Seconds(0), "unless-stopped", 12, 0}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	c.Network.DNS[0] = "changed"
	if Default().Network.DNS[0] != "1.1.1.1" {
		t.Error("two results of Default share a list")
	}
}

func TestEveryDeclarationIsSound(t *testing.T) {
	for _, s := range schema().leaves() {
		if !strings.HasSuffix(s.doc, ".") || strings.Contains(s.doc, "|") {
			t.Errorf("%s: description %q", s.key, s.doc)
		}
		if s.check != "" && checkText(s.check, "- \x00") == nil {
			t.Errorf("%s: its check passes anything", s.key)
		}
		if s.kind == table || s.required {
			continue
		}
		r := &reading{}
		if r.read(s, s.path(), nodeOf(s.def)); len(r.problems) > 0 || !r.assignments[0].isDefault() {
			t.Errorf("%s: its default %q reads as %v, %v", s.key, s.def, r.assignments, r.problems)
		}
	}
}

func TestSettingsSayWhatIsReadAndWhen(t *testing.T) {
	var restart, immutable []string
	active := map[string]int{}
	for _, s := range Settings() {
		if s.Restart {
			restart = append(restart, s.Key)
		}
		if s.Immutable {
			immutable = append(immutable, s.Key)
		}
		if s.Active {
			active[strings.Split(s.Key, ".")[0]]++
		}
	}
	if diff := cmp.Diff([]any{
		strings.Fields("server.host server.port server.socket server.tls_cert server.tls_key adb.server adb.binary adb.auto_attach network.adb_bind network.adb_port_base performance.start_concurrency logging.max_mb logging.keep docker.binary docker.host docker.name_prefix kubernetes.kubeconfig kubernetes.context kubernetes.namespace"),
		strings.Fields("server.socket adb.binary docker.binary docker.host kubernetes.kubeconfig kubernetes.context kubernetes.namespace gpu.nvidia.relay_dir gpu.nvidia.icd ai.bridge.socket ai.bridge.uid workdirs.<name>.path workdirs.<name>.write workdirs.<name>.binary workdirs.<name>.tokens"),
		map[string]int{"version": 1, "farm_name": 1, "server": 12, "android": 12, "adb": 3, "tasks": 1, "network": 25, "performance": 17, "device": 6, "docker": 9, "kubernetes": 14, "gpu": 15, "resources": 9, "automation": 22, "control": 7, "logging": 3, "backup": 9, "stream": 10, "media": 14, "leases": 11, "ai": 47, "workdirs": 4, "ingress": 5},
	}, []any{restart, immutable, active}); diff != "" {
		t.Error(diff)
	}
	if s, err := Describe("GPU"); err != nil || !s.Immutable || !s.Active || s.Key != "gpu" {
		t.Errorf("Describe(GPU) = %+v, %v", s, err)
	}
}

func TestReferencePageIsFresh(t *testing.T) {
	page := filepath.Join("..", "..", "..", "docs", "configuration.md")
	if *update {
		must(t, os.WriteFile(page, []byte(Markdown()), 0o644))
	}
	data, err := os.ReadFile(page)
	must(t, err)
	if string(textfile.Decode(data)) != Markdown() {
		t.Error("docs/configuration.md is stale; run: go test ./internal/platform/config -run Fresh -update")
	}
}

func TestVariantsReadAlike(t *testing.T) {
	const clean = "server:\n  port: 8800\n  audit_log: false\nandroid:\n  default_version: \"14\"\n  runtime: sim\nnetwork:\n  dns: [9.9.9.9, 1.0.0.1]\nstream:\n  h264: off\n"
	wide := []byte{0xFF, 0xFE}
	for _, u := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(u), byte(u>>8))
	}
	want := fileWith(t, clean).Current()
	if want.Server.Port != 8800 || want.Server.AuditLog || want.Android.DefaultVersion != "14" || want.Network.DNS[1] != "1.0.0.1" {
		t.Fatalf("the clean file reads as %+v", want)
	}
	for name, content := range map[string]string{
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       string(wide),
		"upper case":   strings.ToUpper(clean),
		"JSON":         `{"server":{"port":8800.0,"audit_log":false},"android":{"default_version":14,"runtime":"sim"},"network":{"dns":["9.9.9.9","1.0.0.1"]},"stream":{"h264":"off"}}`,
		"loose":        "---\nserver: {port: ' 8800', audit_log: Off, host: }\nandroid:\n      default_version: 14\n\n      runtime: Sim\nnetwork:\n dns: 9.9.9.9, 1.0.0.1\nai:\nstream: {h264: false}",
	} {
		if f := fileWith(t, content); f.Problem() != nil || !reflect.DeepEqual(f.Current(), want) {
			t.Errorf("%s: %v\n%s", name, f.Problem(), cmp.Diff(want, f.Current()))
		}
	}
}

func TestMistakesNameThePlaceAndTheFix(t *testing.T) {
	for content, want := range map[string]string{
		"server:\n  prot: 1":                                 `:2:3: server.prot: there is no such setting; did you mean "server.port"?`,
		"port: 1":                                            `:1:1: port: there is no such setting; did you mean "server.port"?`,
		"server.port: 1":                                     `"server:", and below it, indented, "port:"`,
		"tasks: {zzzzzz: 1}":                                 "tasks has keep",
		"server:\n  port: 70000":                             ":2:9: server.port: 70000 is out of range; give a whole number from 0 to 65535",
		"server: {port: 1.5}":                                "has a fraction",
		"control: {shell_timeout: 30s}":                      `"30s" is not a number`,
		"control: {shell_timeout: .nan}":                     "is not a number",
		"server: {audit_log: maybe}":                         "give true or false",
		"server: 3":                                          ":1:9: server: this is a single value",
		"server: {port: [1]}":                                "this is a list; give a whole number",
		"server: {port: 1}\nServer: {port: 2}":               ":2:1: server: this is set twice",
		"logging: {level: warn}":                             "is not one of debug, info, warning, error",
		"android: {runtime: dokcer}":                         `did you mean "docker"?`,
		"android: {images: {8: {tag: x}}}":                   `android.images.8: "8" is not one of 9,`,
		"network:\n  dns:\n  - 1.1.1.1\n  - nope":            `:4:5: network.dns: "nope" is not an IP address`,
		"ai: {ask_for: [change]}":                            "must contain destructive",
		"ai: {ask_for: []}":                                  "must contain destructive",
		"ai: {models: {a: {model: b}}}":                      "ai.models.a.provider: this is required",
		"media: {Camera: {rtmp_bind: 0.0.0.0}}":              ":1:29: media.camera.rtmp_bind: RTMP is not encrypted",
		"version: 2\nnew_thing: 1":                           ":1:10: version: format 2 is for a newer Super Farm, and this one reads format 1; upgrade sf",
		"server:\n\tport: 1":                                 ":2:1: this line is indented with a tab",
		"ai: {deny: [“shell”]}":                              ":1:13: ai.deny: the curly quote",
		"- a":                                                ":1:1: this is a list",
		`"\e[31m": 1`:                                        `"\x1b[31m": there is no such setting`,
		"# " + strings.Repeat("x", MaxBytes):                 "the limit is 256 KiB",
		"network: {dns: [" + strings.Repeat("x,", 30) + "]}": "and 10 more",
	} {
		f := fileWith(t, content)
		if _, err := Open(f.path); api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), f.path) {
			t.Errorf("%.60q:\n got %v\nwant %s", content, err, want)
		}
	}
}

func TestChecks(t *testing.T) {
	for key, c := range map[string]struct{ good, bad []string }{
		"server.host":               {[]string{"::", "0.0.0.0", "localhost", "a-b.example.com"}, []string{"", "a b", "host:80", "[::1]", "1.2.3.456", "http://a", "-a"}},
		"server.trusted_proxies":    {[]string{"", "10.0.0.1, fd00::/8", "[10.0.0.0/8]"}, []string{"proxy", "10.0.0.0/33", "[10.0.0.1", `[""]`}},
		"server.allowed_origins":    {[]string{"https://a.example", "http://[::1]:3000/"}, []string{"*", "a.example", "https://*.example", "https://a/b", "https://a?b", "https://u:p@a", "ftp://a", "http://a:0"}},
		"adb.server":                {[]string{"", "localhost:5038", "[::1]:1"}, []string{"5037", "a", "a:0", "a:65536"}},
		"performance.autostart":     {[]string{"", "all,!3"}, []string{"al"}},
		"backup.schedule":           {[]string{"30 3 * * *", "0 0 * * 7", "*/5 * * jan mon-fri"}, []string{"daily", "60 * * * *", "* * * * * *", "TZ=a * * * *", "* * * * 8"}},
		"device.geo":                {[]string{"-33.9, 151.2"}, []string{"91,0", "1", "nan,0"}},
		"device.locale":             {[]string{"pt-BR"}, []string{"english please"}},
		"device.timezone":           {[]string{"UTC", "Etc/GMT+5"}, []string{"../x", "a b"}},
		"docker.subnet_pool":        {[]string{"10.1.0.0/16"}, []string{"10.1.0.0"}},
		"docker.log_max_size":       {[]string{"1g"}, []string{"big"}},
		"farm_name":                 {[]string{"Ünï: #1"}, []string{"", "a\x1b[0m", "a\nb", "\xff", strings.Repeat("x", 201)}},
		"network.vpn.public_ip_url": {[]string{"https://a.example/ip?x=1"}, []string{"a.example"}},
	} {
		for _, v := range slices.Concat(c.good, c.bad) {
			if _, err := planSet(key, v); (err == nil) != slices.Contains(c.good, v) {
				t.Errorf("%s = %q: %v", key, v, err)
			}
		}
	}
}

func TestCheckNamesOnlyTheValue(t *testing.T) {
	must(t, Check("gpu.mode", "Intel"))
	if err := Check("gpu.mode", "intle"); api.CodeOf(err) != api.CodeValidation || !strings.HasPrefix(err.Error(), `"intle" is not one of`) {
		t.Error(err)
	}
}

func TestServerHelpers(t *testing.T) {
	s := fileWith(t, "server: {tls_key: k, trusted_proxies: [10.1.2.3/8, '::1'], allowed_origins: ['HTTPS://A.example:443/']}").Current().Server
	wantError(t, s.CheckTLS(), api.CodeValidation, "server.tls_key is set and server.tls_cert is not")
	s.TLSCert = "c"
	must(t, s.CheckTLS())
	if want := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")}; !slices.Equal(s.Proxies(), want) {
		t.Errorf("proxies = %v", s.Proxies())
	}
	if s.AllowedOrigins[0] != "https://a.example" {
		t.Errorf("origin = %q", s.AllowedOrigins[0])
	}
}

func TestCurrentFollowsTheFile(t *testing.T) {
	f, err := Open(filepath.Join(t.TempDir(), "config.yaml"))
	must(t, err)
	check := func(port int, broken bool) {
		t.Helper()
		if got := f.Current().Server.Port; got != port || (f.Problem() != nil) != broken {
			t.Fatalf("port %d with problem %v; want port %d", got, f.Problem(), port)
		}
	}
	check(7700, false)
	// A coarse clock gives two quick edits of one size the same time.
	now := time.Now().Add(time.Second)
	for port := 1; port <= 2; port++ {
		overwrite(t, f, fmt.Sprint("server: {port: ", port, "}"))
		must(t, os.Chtimes(f.path, now, now))
		check(port, false)
	}
	must(t, os.Chtimes(f.path, now, now.Add(-time.Hour)))
	if first := f.Current(); first != f.Current() {
		t.Error("an unchanged file was read again")
	}
	overwrite(t, f, "server: {port: x}")
	check(2, true)
	overwrite(t, f, strings.Repeat("\n", MaxBytes+1))
	check(2, true)
	must(t, os.Remove(f.path))
	check(7700, false)
}

func TestValuesAndGet(t *testing.T) {
	f := fileWith(t, "server: {port: 7700, host: '::'}\nai: {models: {gpt-4.1: {provider: openai, extra: {a: {b: [1, x]}}}}}\ndevice: {extra_props: {ro.a.b: 007}}")
	if diff := cmp.Diff(map[string]any{
		"server": map[string]any{"host": "::"},
		"ai":     map[string]any{"models": map[string]any{"gpt-4.1": map[string]any{"provider": "openai", "extra": map[string]any{"a": map[string]any{"b": []any{1, "x"}}}}}},
		"device": map[string]any{"extra_props": map[string]any{"ro.a.b": "007"}},
	}, f.Values(true)); diff != "" {
		t.Error(diff)
	}
	for key, want := range map[string]any{
		"Server.Port": 7700, "tasks": map[string]any{"keep": 200}, "ai.models.gpt-4.1.num_ctx": 16384, "server.tls_key": "",
		"device.extra_props.ro.a.b": "007", "android.images.9.base": "redroid/redroid:9.0.0-latest", "ai.auto_approve": []string{},
	} {
		if got, err := f.Get(key); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Get(%s) = %#v, %v", key, got, err)
		}
	}
	_, err := f.Get("ai.models.other.model")
	wantError(t, err, api.CodeNotFound, "ai.models.other is not set")
	_, err = f.Get("server.port.x")
	wantError(t, err, api.CodeValidation, "server.port has no keys")
}

func TestAPastedValueIsKeptAndNoted(t *testing.T) {
	for _, c := range []struct{ text, key, value, note string }{
		{"automation: {forbidden_field_words: [“iban”]}", "automation.forbidden_field_words", "[“iban”]", "config.yaml:1:38: automation.forbidden_field_words: the curly quote"},
		{"docker:\n  binary: docker\u00a0", "docker.binary", "docker", "config.yaml:2:11: docker.binary: this text starts or ends with a special space"},
		{"automation:\n  forbidden_field_words:\n    – iban", "automation.forbidden_field_words", "[– iban]", `:3:5: automation.forbidden_field_words: "–" starts no list item`},
	} {
		f := fileWith(t, c.text)
		value, err := f.Get(c.key)
		if err != nil || strings.TrimSpace(fmt.Sprint(value)) != c.value || !strings.Contains(strings.Join(f.Notes(), "\n"), c.note) {
			t.Errorf("%q: got %q, %v, with the notes %q", c.text, value, err, f.Notes())
		}
	}
}

func TestNotesAndRemarks(t *testing.T) {
	f := fileWith(t, "server: {port: 1}\nautomation: {human_jitter: true}\ndevice: {profile: Samsung-S23}\ndocker: {binary: podman}")
	notes := f.Notes()
	if len(notes) != 2 || !strings.Contains(notes[0], "disguises nothing") || !strings.Contains(notes[1], "disguises nothing") {
		t.Errorf("notes = %q", notes)
	}
	if Remark("tasks.keep") != "" || !strings.Contains(Remark("server.port"), "next starts") {
		t.Errorf("remarks: %q, %q", Remark("tasks.keep"), Remark("server.port"))
	}
	if got := RestartRequired(Default(), f.Current()); !slices.Equal(got, []string{"server.port", "docker.binary"}) {
		t.Errorf("RestartRequired = %q", got)
	}
}

func BenchmarkCurrent(b *testing.B) {
	f := OpenAnyway(filepath.Join(b.TempDir(), "config.yaml"))
	if err := f.Set("server.port", "1"); err != nil {
		b.Fatal(err)
	}
	if err := os.Chtimes(f.path, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		f.Current()
	}
}

func BenchmarkDefault(b *testing.B) {
	for b.Loop() {
		Default()
	}
}
