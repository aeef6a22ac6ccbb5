package maestro

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/superfarm/superfarm/lab"
)

func workspace(config string) fstest.MapFS {
	files := fstest.MapFS{"ws/other.yaml": {Data: []byte("includeTags: [x]")}, "ws/a.js": {}}
	for _, name := range []string{"a.yaml", "b.yml", "one/c.yaml", "one/deep/d.yaml", "two/e.yaml", "../outside.yaml"} {
		files[strings.Replace("ws/"+name, "ws/../", "", 1)] = &fstest.MapFile{Data: []byte(head + "- back")}
	}
	if config != "" {
		files["ws/config.yaml"] = &fstest.MapFile{Data: []byte(config)}
	}
	return files
}

func TestWorkspaceFlows(t *testing.T) {
	for config, want := range map[string]string{
		"":                                "a.yaml b.yml",
		"# nothing":                       "a.yaml b.yml",
		"testOutputDir: x\nnovel: 1":      "a.yaml b.yml",
		"flows: one/*":                    "one/c.yaml",
		"flows: ['**', '!one/**']":        "a.yaml b.yml two/e.yaml",
		"flows: ['**/*.yaml']":            "one/c.yaml one/deep/d.yaml two/e.yaml",
		"flows: ['{one,two}/[!c].y?ml']":  "two/e.yaml",
		"flows: ['./a.yaml', 'one**d.*']": "a.yaml one/deep/d.yaml",
		"flows: ['!a.yaml']":              "ws/config.yaml:1:9: these patterns select no flow",
		"flows: ['{a']":                   `ws/config.yaml:1:9: "{a" is no pattern`,
		"executionOrder: {flowOrder: []}": `ws/config.yaml:1:18: executionOrder has no key "flowOrder"; did you mean "flowsOrder"?`,
	} {
		w, err := ReadWorkspace(workspace(config), "ws")
		got := strings.ReplaceAll(strings.Join(w.Flows, " "), "ws/", "")
		if err != nil && strings.HasPrefix(err.Error(), want) {
			continue
		}
		if got != want {
			t.Errorf("%q: got %q, %v; want %q", config, got, err, want)
		}
	}
	if w, err := ReadWorkspace(workspace(""), "."); err != nil || len(w.Flows) != 1 || w.Flows[0] != "outside.yaml" {
		t.Errorf("at the root: %v, %v", w.Flows, err)
	}
}

func TestWorkspaceTagsAndOrder(t *testing.T) {
	w, err := ReadWorkspace(workspace("includeTags: a\nexcludeTags: [slow]\nexecutionOrder: {continueOnFailure: false, flowsOrder: [up, in, out]}"), "ws")
	lab.Check(t, err)
	for tags, want := range map[string]bool{"a": true, "b c": true, "c": false, "": false, "a slow": false, "a wip": false} {
		if w.Selects(strings.Fields(tags), []string{"b"}, []string{"wip"}) != want {
			t.Errorf("tags %q: want %t", tags, want)
		}
	}
	if !(Workspace{}).Selects(nil, nil, nil) || w.ContinueOnFailure {
		t.Errorf("got %+v", w)
	}
	for names, want := range map[string]string{"out x in up": "up in out", "out up": "up", "x": "", "in out": "error"} {
		sequence, err := w.Sequence(strings.Fields(names))
		var got []string
		for _, i := range sequence {
			got = append(got, strings.Fields(names)[i])
		}
		if (err != nil) != (want == "error") || err == nil && strings.Join(got, " ") != want {
			t.Errorf("of %s: got %v, %v", names, got, err)
		}
	}
}

func FuzzReadWorkspace(f *testing.F) {
	f.Add("flows: ['{a,b}[!x]**', '!\\?']\nincludeTags: a\nexecutionOrder: {flowsOrder: [a]}")
	f.Fuzz(func(t *testing.T, config string) {
		w, _ := ReadWorkspace(workspace(config), "ws")
		for _, name := range w.Flows {
			if !strings.HasPrefix(name, "ws/") {
				t.Errorf("%s is outside the workspace", name)
			}
		}
	})
}
