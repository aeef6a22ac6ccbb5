package bundle

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

const head = "appId: a.b\n"

var project = map[string]string{
	"e2e/flows/config.yaml":    "executionOrder: {flowsOrder: [zed]}\nexcludeTags: [ios]",
	"e2e/flows/ours.yaml":      "tags: [smoke]\nvariables: {title: x}\nsteps: [{call: ../shared/open}, {call: login}, {call: examples/add-note}]",
	"e2e/flows/theirs.yml":     head + "tags: [smoke, slow]\n---\n- runFlow: sub/inner.yaml\n- addMedia: [../../media/cat.png]",
	"e2e/flows/zed.yaml":       "variables: {user: null}\nsteps: [home]",
	"e2e/flows/apple.yaml":     head + "tags: [ios]\n---\n- noSuchCommand",
	"e2e/flows/._ours.yaml":    "\x00\x05\x16\x07",
	"e2e/flows/README.md":      "not a flow",
	"e2e/flows/sub/inner.yaml": head + "---\n- runScript: ../../../e2e/shared/s.js",
	"e2e/flows/sub/spare.yaml": "not needed",
	"e2e/shared/open.yaml":     "\ufeffsteps:\r\n- home\r\n",
	"e2e/shared/s.js":          "output.a = 1",
	"media/cat.png":            "picture",
	".env":                     "never sent",
}

// enter writes files, and makes a folder among them the working directory.
func enter(t *testing.T, dir string, files map[string]string) (root string) {
	root = t.TempDir()
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(root, dir))
	return root
}

func stored(name string) ([]byte, error) {
	if name == "login" {
		return []byte("steps: [back]"), nil
	}
	return nil, api.Errorf(api.CodeNotFound, "no such flow")
}

func listed(b *Bundle) (files []string) {
	for _, f := range b.Flows {
		files = append(files, f.File)
	}
	return files
}

// sent returns a bundle as the daemon reads it.
func sent(t *testing.T, b *Bundle) (*Bundle, []byte) {
	t.Helper()
	var packed bytes.Buffer
	if err := b.Pack(&packed); err != nil {
		t.Fatal(err)
	}
	files, err := Unpack(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err == nil {
		b, err = Load(files, b.Path, b.opts)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b, packed.Bytes()
}

func TestAFolderIsTheSameFromWhereverItIsNamed(t *testing.T) {
	root := enter(t, ".", project)
	var first []byte
	for _, c := range [][2]string{{".", "e2e/flows"}, {"e2e/flows", "."}, {"e2e/shared", "../flows/"}, {"media", filepath.Join(root, "e2e/flows")}} {
		t.Chdir(filepath.Join(root, c[0]))
		local, err := Read(nil, Options{Name: c[1], Stored: stored})
		if err != nil {
			t.Fatal(err)
		}
		remote, packed := sent(t, local)
		want := fmt.Sprint([]string{path.Join(c[1], "zed.yaml"), path.Join(c[1], "ours.yaml"), path.Join(c[1], "theirs.yml")})
		if got := fmt.Sprint(listed(remote)); got != want || fmt.Sprint(listed(local)) != want || !remote.Flows[0].InOrder || remote.Flows[1].InOrder {
			t.Errorf("from %s: %s, want %s", c[0], got, want)
		}
		want = "[e2e/flows/config.yaml e2e/flows/ours.yaml e2e/flows/sub/inner.yaml e2e/flows/theirs.yml e2e/flows/zed.yaml e2e/shared/open.yaml e2e/shared/s.js media/cat.png]"
		if first == nil {
			first = packed
		}
		if got := fmt.Sprint(local.Files()); got != want || !bytes.Equal(packed, first) {
			t.Errorf("from %s it sends %s", c[0], got)
		}
	}
}

func TestTagsChooseFlowsAndTheirFiles(t *testing.T) {
	enter(t, "e2e", project)
	b, err := Read(nil, Options{Name: "flows", IncludeTags: []string{"smoke"}, ExcludeTags: []string{"slow"}, Stored: stored})
	if err != nil {
		t.Fatal(err)
	}
	if b, packed := sent(t, b); fmt.Sprint(listed(b)) != "[flows/ours.yaml]" || bytes.Contains(packed, []byte("picture")) {
		t.Errorf("got %v, with %v", listed(b), b.Files())
	}
}

func TestOneFlow(t *testing.T) {
	enter(t, "e2e", project)
	for name, c := range map[string]struct {
		text  []byte
		alone bool
	}{"flows/zed.yaml": {nil, true}, "flows/ours.yaml": {nil, false}, "stdin": {[]byte("steps: [{call: shared/open.yaml}]"), false}} {
		b, err := Read(c.text, Options{Name: name, Stored: stored})
		if err != nil {
			t.Fatal(err)
		}
		if b, _ = sent(t, b); b.Folder || b.Flows[0].File != name {
			t.Errorf("%s: got %v", name, listed(b))
		}
		if _, alone := b.Alone(); alone != c.alone {
			t.Errorf("%s: alone is %v", name, alone)
		}
	}
}

func TestAFileBesideTheCallerComesBeforeAStoredFlow(t *testing.T) {
	enter(t, ".", map[string]string{"a.yaml": "steps: [{call: login}]", "login.yaml": "steps: [home, {call: login}]"})
	b, err := Read(nil, Options{Name: "a.yaml", Stored: stored})
	if err != nil {
		t.Fatal(err)
	}
	beside := b.Flows[0].Own.Steps[0].Action.(flow.Call).Flow
	if beside.File != "login.yaml" || beside.Steps[1].Action.(flow.Call).Flow.File != "login" {
		t.Errorf("got %+v", beside)
	}
	// The daemon's own working directory is out of reach, whatever a text is called.
	for _, call := range []string{"login.yaml", "./login.yaml", filepath.Join(os.Getenv("PWD"), "login.yaml")} {
		if _, err := Text(fmt.Appendf(nil, "steps: [{call: %q}]", call), Options{Name: "a.yaml", Stored: stored}); err == nil {
			t.Errorf("a text called %s", call)
		}
	}
}

func TestEveryMistakeIsListedOnceAsTyped(t *testing.T) {
	enter(t, "here", map[string]string{
		"here/x":          "",
		"flows/a.yaml":    "steps: [{call: ../shared/bad.yaml}, {call: /etc/x.yaml}]",
		"flows/b.yaml":    "steps:\n- call: ../shared/bad.yaml\n- call: ../shared/bda.yaml",
		"flows/c.yaml":    head + "---\n- tapOnn: x",
		"flows/d.yaml":    "steps: [",
		"shared/bad.yaml": "steps: [hom]",
	})
	_, err := Read(nil, Options{Name: "../flows"})
	lines := strings.Split(fmt.Sprint(err), "\n")
	for i, want := range [][2]string{
		{"../flows/a.yaml:1:", "whole path"}, {"../shared/bad.yaml:1:9", `"home"`}, {"../flows/b.yaml:3:", `"../shared/bad.yaml"?`}, {"../flows/c.yaml:3:3", "tapOn"}, {"../flows/d.yaml:1:", ""},
	} {
		if len(lines) != 5 || !strings.HasPrefix(lines[i], want[0]) || !strings.Contains(lines[i], want[1]) {
			t.Fatalf("want %q in line %d of\n%v", want, i, err)
		}
	}
	if all := Validate(nil, Options{Name: "../flows"}); len(all) != 4 || all[2].Valid || all[2].File != "../flows/c.yaml" {
		t.Errorf("got %+v", all)
	}
}

func TestRefusals(t *testing.T) {
	many := fstest.MapFS{}
	for i := range MaxFlows + 1 {
		many[fmt.Sprint(i, ".yaml")] = &fstest.MapFile{}
	}
	one := func(name, text string) fstest.MapFS {
		return fstest.MapFS{"a.yaml": {Data: []byte("tags: [smoke]\nsteps: [home]")}, name: {Data: []byte(text)}}
	}
	for want, c := range map[string]struct {
		files fstest.MapFS
		tags  []string
	}{
		"holds no flow":           {fstest.MapFS{"sub/a.yaml": {}}, nil},
		`did you mean "smoke"`:    {one("x", ""), []string{"smok"}},
		"the limit is 1000":       {many, nil},
		"f/config.yaml:1:":        {one("config.yaml", "flows: ['[']"), nil},
		"f/config.yaml: flowsOrd": {one("config.yaml", "executionOrder: {flowsOrder: [b, a]}"), nil},
		"too large":               {one("b.yaml", strings.Repeat("#", MaxText+1)), nil},
		"not a regular file":      {fstest.MapFS{"a.yaml": {Data: []byte("steps: [{call: pipe}]")}, "pipe": {Mode: fs.ModeNamedPipe}}, nil},
	} {
		if _, err := Load(c.files, ".", Options{Name: "f", IncludeTags: c.tags}); api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %.300v", want, err)
		}
	}
}

func TestAVariableNeedFitOnlyOneFlow(t *testing.T) {
	b, err := Load(fstest.MapFS{
		"a.yaml": {Data: []byte("variables: {user: null}\nsteps: [home]")}, "b.yaml": {Data: []byte("variables: {title: x}\nsteps: [home]")},
	}, ".", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := b.Check(flow.Inputs{Given: map[string]string{"user": "ada", "title": "y"}}); err != nil {
		t.Error(err)
	}
	got := fmt.Sprint(b.Check(flow.Inputs{Given: map[string]string{"titel": "y"}}))
	if !strings.Contains(got, `a.yaml:1:13: the variable "user" has no value`) || !strings.Contains(got, `"titel"; did you mean "title"?`) {
		t.Error(got)
	}
}

func TestShowLeadsToTheSameFile(t *testing.T) {
	place := rapid.Custom(func(t *rapid.T) string {
		return path.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab"}), 1, 4).Draw(t, "parts")...)
	})
	rapid.Check(t, func(t *rapid.T) {
		b := &Bundle{Path: place.Draw(t, "path"), Folder: rapid.Bool().Draw(t, "folder")}
		b.opts.Name = "/root/" + b.Path
		if name := place.Draw(t, "name"); b.Show(name) != "/root/"+name {
			t.Fatalf("%s is shown as %s", name, b.Show(name))
		}
	})
}

func zipOf(count int, header func(i int) *zip.FileHeader) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for i := range count {
		_, _ = archive.CreateRaw(header(i))
	}
	_ = archive.Close()
	return packed.Bytes()
}

func TestUnpackHoldsAZipToTheLimits(t *testing.T) {
	named := func(prefix string) func(int) *zip.FileHeader {
		return func(i int) *zip.FileHeader { return &zip.FileHeader{Name: fmt.Sprint(prefix, i)} }
	}
	for i, c := range []struct {
		data []byte
		want api.Code
	}{
		{zipOf(MaxFiles, named("")), ""},
		{zipOf(MaxFiles+1, named("")), api.CodeTooLarge},
		{zipOf(100, named(strings.Repeat("x", 60_000))), api.CodeTooLarge},
		{zipOf(2, func(int) *zip.FileHeader { return &zip.FileHeader{Name: "a", UncompressedSize64: 1 << 63} }), api.CodeTooLarge},
		{[]byte("steps: [home]"), api.CodeValidation},
	} {
		if _, err := Unpack(bytes.NewReader(c.data), int64(len(c.data))); api.CodeOf(err) != c.want {
			t.Errorf("%d: got %v", i, err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range []string{"e2e/flows/config.yaml", "e2e/flows/ours.yaml", "e2e/flows/theirs.yml", "e2e/shared/open.yaml"} {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = w.Write([]byte(project[name]))
	}
	_ = archive.Close()
	f.Add(packed.Bytes(), "e2e/flows")
	f.Add(zipOf(3, func(i int) *zip.FileHeader {
		return &zip.FileHeader{Name: []string{"../a.yaml", "a.yaml/", "/a.yaml"}[i]}
	}), ".")
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		files, err := Unpack(bytes.NewReader(data), int64(len(data)))
		if err != nil || !fs.ValidPath(name) {
			return
		}
		if b, err := Load(files, name, Options{}); err != nil && api.CodeOf(err) != api.CodeValidation || err == nil && len(b.Flows) == 0 {
			t.Errorf("got %v", err)
		}
	})
}
