package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/superfarm/superfarm/api"
)

// do runs "key=value" as Set, and "key" as Unset.
func do(f *File, command string) error {
	if key, value, ok := strings.Cut(command, "="); ok {
		return f.Set(key, value)
	}
	return f.Unset(command)
}

func TestEditsTouchOnlyWhatTheyMust(t *testing.T) {
	for _, c := range []struct{ name, before, command, after string }{
		{"empty", "", "server.port=1", "server:\n  port: 1\n"},
		{"only comments", "# mine\n\n# too", "tasks.keep=1", "# mine\n\n# too\ntasks:\n  keep: 1\n"},
		{"document marks", "--- # a\n...\n", "tasks.keep=1", "--- # a\ntasks:\n  keep: 1\n...\n"},
		{"trailing comment", "Server:\n  PORT:   2   # why\n", "server.port=1", "Server:\n  PORT:   1   # why\n"},
		{"own indentation", "server:\n     port: 2\n     # host: x\n\n# end\n", "gpu.balance.per_igpu=1", "server:\n     port: 2\n     # host: x\ngpu:\n     balance:\n          per_igpu: 1\n\n# end\n"},
		{"BOM and CRLF", "\uFEFFserver:\r\n  port: 2\r\n", "server.host=::", "\uFEFFserver:\r\n  port: 2\r\n  host: \"::\"\r\n"},
		{"empty group", "server: ~ # later\nfarm_name: a\n", "server.port=1", "server: # later\n  port: 1\nfarm_name: a\n"},
		{"braces", "server: {port: 2} # a\n", "server.audit_log=no", "server: {port: 2, audit_log: false} # a\n"},
		{"empty braces", "{}\n", "server.port=1", "{server: {port: 1}}\n"},
		{"out of braces", "server: {port: 2, host: a}\n", "server.port", "server: {host: a}\n"},
		{"list", "network:\n  dns: # mine\n    - 9.9.9.9 # first\n  ipv6: true\n", "network.dns=1.0.0.1, ::1", "network:\n  dns: [1.0.0.1, \"::1\"] # mine\n  # first\n  ipv6: true\n"},
		{"version stays text", "", "android.default_version=14", "android:\n  default_version: \"14\"\n"},
		{"default is not stored", "server:\n  port: 2\nfarm_name: a\n", "server.port=7700", "farm_name: a\n"},
		{"comment outlives its key", "server:\n  host: a\n  port: 2 # why\n", "server.port", "server:\n  host: a\n  # why\n"},
		{"block of text above", "farm_name: |\n  a\nserver:\n  port: 2\n  # c\n", "server", "farm_name: |\n  a\n# c\n"},
		{"hash in a value", "farm_name: 'a # b' # c\n", "farm_name=d#e", "farm_name: \"d#e\" # c\n"},
		{"group is replaced", "device:\n  extra_props: {a: b}\n", "device.extra_props={c.d: 1}", "device:\n  extra_props:\n    c.d: \"1\"\n"},
		{"nothing to do", "server:   {port: 02}", "server.port=2", "server:   {port: 02}"},

		{"mend a value", "server:\n  port: abc # why\n", "server.port=1", "server:\n  port: 1 # why\n"},
		{"mend by unsetting", "server:\n  port: [1]\n", "server.port", ""},
		{"mend an unknown key", "server:\n  prot: 1\n  host: a\n", "server.prot", "server:\n  host: a\n"},
		{"mend a dotted key", "server.port: 1\n", "server.port=1", "server:\n  port: 1\n"},
		{"mend a group", "server: 3\n", "server.port=1", "server:\n  port: 1\n"},
		{"mend a double", "server:\n  port: 1\n  Port: 2\n", "server.port=1", "server:\n  port: 1\n"},
		{"mend one of two", "server: {port: a, host: a b}\n", "server.port=1", "server: {port: 1, host: a b}\n"},
		{"mend a required key", "ai:\n  models:\n    a:\n      model: b\n", "ai.models.a.provider=ollama", "ai:\n  models:\n    a:\n      model: b\n      provider: ollama\n"},
		{"mend the version", "version: 2\nserver: {port: 1}\n", "version", "server: {port: 1}\n"},
	} {
		f := fileWith(t, c.before)
		if err := do(f, c.command); err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := contentOf(t, f); got != c.after {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, c.after)
		}
	}
}

func TestRefusedEditsLeaveTheFile(t *testing.T) {
	for _, c := range []struct{ before, command, want string }{
		{"", "server.prot=1", `did you mean "server.port"`},
		{"", "server.prot", `did you mean "server.port"`},
		{"", "=1", "there is no such setting"},
		{"", "server=1", "give its settings"},
		{"", "server.port=-1", "out of range"},
		{"", "ai.ask_for=change", "must contain destructive"},
		{"", "ai.models.a.model=b", "ai.models.a.provider: this is required; set it first"},
		{"", "ai.models.a.provder=b", `did you mean "ai.models.<name>.provider"`},
		{"ai: {models: {a: {provider: ollama, model: b}}}", "ai.models.a.provider", "unset all of ai.models.a"},
		{"server: {port: x}", "tasks.keep=1", `:1:16: server.port: "x" is not a number`},
		{"server: {port: 1", "server.port=2", "never closed"},
		{"version: 2", "tasks.keep=1", "upgrade sf"},
		{"version: 2\nnew_thing: 1", "new_thing", "upgrade sf"},
	} {
		f := fileWith(t, c.before)
		if err := do(f, c.command); api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %q: %v", c.command, c.before, err)
		}
		if got := contentOf(t, f); got != c.before {
			t.Errorf("%s changed the file to %q", c.command, got)
		}
	}
}

func TestFileCannotOutgrowItsLimit(t *testing.T) {
	f := fileWith(t, "# "+strings.Repeat("x", MaxBytes-10))
	wantError(t, f.Set("server.port", "1"), api.CodeTooLarge, "256 KiB")
	must(t, f.Problem())
}

func patch(t *testing.T, f *File, body string) ([]string, error) {
	t.Helper()
	var p map[string]any
	must(t, json.Unmarshal([]byte(body), &p))
	return f.Patch(p)
}

func TestPatch(t *testing.T) {
	f := fileWith(t, "# mine\nserver:\n  port: 1\n  host: a\ntasks:\n  keep: 5\n")
	keys, err := patch(t, f, `{"server":{"host":null,"port":1,"Session_Hours":2},"tasks":null,"ai":{"models":{"m":{"model":"x","provider":"openai"}}}}`)
	must(t, err)
	if want := strings.Fields("ai.models.m.model ai.models.m.provider server.host server.session_hours tasks.keep"); !slices.Equal(keys, want) {
		t.Errorf("changed keys = %q", keys)
	}
	const want = "# mine\nserver:\n  port: 1\n  session_hours: 2\nai:\n  models:\n    m:\n      model: x\n      provider: openai\n"
	_, err = patch(t, f, `{"farm_name":"fine","server":{"port":"many"}}`)
	wantError(t, err, api.CodeValidation, "server.port")
	// A client may send back all that it was given.
	if keys, err := f.Patch(f.Values(false)); err != nil || len(keys) > 0 {
		t.Errorf("a patch of the current values changed %q, %v", keys, err)
	}
	if diff := cmp.Diff(want, contentOf(t, f)); diff != "" {
		t.Error(diff)
	}
}

func TestPatchCannotChooseAProgram(t *testing.T) {
	const content = "docker: {binary: podman}\ngpu: {nvidia: {icd: /a}}\n"
	f := fileWith(t, content)
	for _, body := range []string{
		`{"docker":{"binary":"x"}}`, `{"DOCKER":{" Binary":"x"}}`, `{"docker":{"binary":null}}`, `{"docker":{"binary":"docker"}}`, `{"docker":null}`,
		`{"gpu":null}`, `{"gpu":{"nvidia":null}}`, `{"gpu":{"nvidia":{"relay_dir":"/x"}}}`, `{"adb":{"binary":"x"},"farm_name":"y"}`,
	} {
		_, err := patch(t, f, body)
		wantError(t, err, api.CodeImmutableSetting, "sf config set")
	}
	_, err := patch(t, f, `{"docker.binary":"x"}`)
	wantError(t, err, api.CodeValidation)
	if got := contentOf(t, f); got != content {
		t.Errorf("the file became %q", got)
	}
	_, err = patch(t, f, `{"docker":{"stop_timeout":1,"binary":"podman"},"adb":null}`)
	must(t, err)
	must(t, f.Set("adb.binary", "/opt/adb"))
	if c := f.Current(); c.ADB.Binary != "/opt/adb" || c.Docker.StopTimeout != 1 {
		t.Errorf("allowed changes were not made: %+v %+v", c.ADB, c.Docker)
	}
}

func TestPatchFor(t *testing.T) {
	got, err := PatchFor("Network.DNS", new("1.0.0.1,::1"))
	must(t, err)
	if diff := cmp.Diff(map[string]any{"network": map[string]any{"dns": []string{"1.0.0.1", "::1"}}}, got); diff != "" {
		t.Error(diff)
	}
	got, err = PatchFor("server", nil)
	must(t, err)
	if diff := cmp.Diff(map[string]any{"server": nil}, got); diff != "" {
		t.Error(diff)
	}
	_, err = PatchFor("server.port", new("x"))
	wantError(t, err, api.CodeValidation, "not a number")
}

func TestWritersLoseNothingOfEachOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config.yaml")
	var writers errgroup.Group
	for i := range 12 {
		// Each has a File, and so a lock, of its own, as processes do.
		writers.Go(func() error { return OpenAnyway(path).Set(fmt.Sprint("device.extra_props.p", i), "v") })
	}
	must(t, writers.Wait())
	if props := OpenAnyway(path).Current().Device.ExtraProps; len(props) != 12 {
		t.Errorf("kept %v", props)
	}
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode().Perm() != 0o640 && runtime.GOOS != "windows" {
		t.Errorf("mode = %v", info.Mode())
	}
}
