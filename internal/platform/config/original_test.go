package config

import (
	"os"
	"strings"
	"testing"
)

func TestAWholeFileOfTheOriginalLoads(t *testing.T) {
	data, err := os.ReadFile("testdata/original.yaml")
	must(t, err)
	f := fileWith(t, string(data))
	must(t, f.Problem())
	// All of it counts but the version, which can only be the default.
	r := readFile(data)
	if len(r.assignments) < 197 || len(r.changed()) != len(r.assignments)-1 {
		t.Errorf("of %d settings, %d have changed", len(r.assignments), len(r.changed()))
	}
	if notes := f.Notes(); len(notes) != 2 || !strings.HasPrefix(notes[0], "device.profile sets only the screen") || !strings.HasPrefix(notes[1], "automation.human_jitter is unused") {
		t.Errorf("notes = %q", notes)
	}
}

func TestRemarksCoverAllThatACommandSets(t *testing.T) {
	for _, c := range []struct {
		key   string
		typed *string
		want  string
	}{
		{"automation", new("{human_jitter: false, max_parallel: 2}"), "automation.human_jitter is unused"},
		{"automation", new("{max_parallel: 2}"), ""},
		{"automation.human_jitter", nil, ""},
		{"server", new("{port: 1}"), "server.port takes effect when the daemon next starts"},
		{"server", nil, "server takes effect"},
		{"tasks", nil, ""},
	} {
		if got := Remarks(c.key, c.typed); !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.key, got, c.want)
		}
	}
}
