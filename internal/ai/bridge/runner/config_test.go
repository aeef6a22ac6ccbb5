package runner

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/platform/confine"
	"github.com/superfarm/superfarm/lab"
)

const sample = `socket: ~/bridge.sock
peers: [1001]
agents:
  coder:
    command: [~/bin/coder, --acp]
    env: {MODE: fast}
    keys: [FROM_SHELL]
    read: ~/lib
    confine: false
`

func TestVariantsOfTheListReadAlike(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	t.Setenv("FROM_SHELL", "a key")
	want := &Config{Socket: "/home/u/bridge.sock", Peers: []int{1001}, Agents: []Agent{{
		Name: "coder", Command: []string{"/home/u/bin/coder", "--acp"}, Env: map[string]string{"MODE": "fast"}, Keys: map[string]string{"FROM_SHELL": "a key"},
		Read: []string{"/home/u/lib"}, Unconfined: true,
	}}}
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "form") }
		text := pick("", "\uFEFF", "# a note\n", "---\n") + strings.NewReplacer(
			"\n", pick("\n", "\r\n", "\n\n", " \n"), "agents", pick("agents", "AGENTS"), "coder:", pick("coder:", "Coder:"), "command", pick("command", "Command"),
			"false", pick("false", "No"), "[FROM_SHELL]", pick("[FROM_SHELL]", "FROM_SHELL", "{FROM_SHELL: }", `{FROM_SHELL: "a key"}`), "[1001]", pick("[1001]", "1001"),
		).Replace(sample)
		if got, err := parseConfig([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v, %v", got, err)
		}
	})
}

func TestMistakesInTheListSayWhereAndNeverQuoteAKey(t *testing.T) {
	for text, words := range map[string]string{
		"":                "lists no agent",
		"agent: {}":       `did you mean "agents"`,
		"agents: [a]":     "not a list",
		"agents:\n  a:\n": "2:3: the agent a has no command",
		"agents: {a: {command: x}, A: {command: y}}":     "its own name",
		"agents: {a: {command: x, read: lib}}":           "not a whole path",
		"agents: {a: {command: x, confine: maybe}}":      "true or false",
		"agents: {a: {command: x, keys: [SF_NOT_SET]}}":  "none in the bridge's environment",
		"agents: {a: {command: x, keys: [KEY=hunter2]}}": "not a variable's name",
		"peers: [me]":                        "no user id",
		"#" + strings.Repeat(" ", maxConfig): "64 KiB",
	} {
		if _, err := parseConfig([]byte(text)); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: %v", text, err)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parseConfig([]byte(text)); err == nil && len(c.Agents[0].Command) == 0 {
			t.Fatal("an agent has no command")
		}
	})
}

func TestTheBridgeRefusesWhatWouldUndoIt(t *testing.T) {
	if err := confine.Check(); err != nil {
		lab.Missing(t, "%v", err)
	}
	dir := t.TempDir()
	path := lab.WriteFile(t, dir, "bridge.yaml", "agents: {a: {command: sh}}")
	lab.Check(t, os.Chmod(path, 0o666))
	if _, err := ReadConfig(path); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Errorf("open to all: %v", err)
	}
	lab.Check(t, os.Symlink(dir, filepath.Join(dir, "link")))
	farm := filepath.Join(dir, "farm")
	for read, allowed := range map[string]bool{dir: false, dir + "/link": false, farm + "/secrets": false, dir + "/lib": true} {
		if err := (&Agent{Command: []string{"sh"}, Read: []string{read}}).check([]string{farm}); (err == nil) != allowed {
			t.Errorf("%s: %v", read, err)
		}
	}
	if err := (&Agent{Command: []string{"no-such-agent --acp"}}).check(nil); err == nil || !strings.Contains(err.Error(), "a list such as") {
		t.Errorf("with no program: %v", err)
	}
}

func TestAPastedValueIsKeptAndDoubted(t *testing.T) {
	c, err := parseConfig([]byte("agents: {a: {command: /bin/sh, keys: {K: “hunter2”}}}"))
	lab.Check(t, err)
	if c.Agents[0].Keys["K"] != "“hunter2”" || len(c.Doubts) != 1 || !strings.HasPrefix(c.Doubts[0].Error(), "1:42: the curly quote") {
		t.Errorf("got %+v", c)
	}
}
