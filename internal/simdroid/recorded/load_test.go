package recorded_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"image"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/uitest"
)

const (
	stateA = `{"state_str":"a","foreground_activity":"com.example.tiny/.Main","width":100,"height":200,"views":[
		{"class":"FrameLayout","bounds":[[0,0],[100,200]],"children":[1,2]},
		{"class":"Button","text":"Go","bounds":[[0,20],[100,50]],"clickable":true},
		{"class":"EditText","text":"Name","bounds":[[0,60],[100,80]],"editable":true,"focused":true}]}`
	stateB   = `{"state_str":"b","views":[{"class":"TextView","text":"There","bounds":[[0,0],[100,200]],"children":[0,7]}]}`
	eventAB  = `{"start_state":"a","stop_state":"b","event":{"event_type":"touch","x":50.5,"y":30}}`
	taskAB   = "records:\n- state_str: [a, b]\n"
	tagsLog  = "records:\n- {State: \"<button id='0'>Go</button>\", state_str: a, Action: click, Choice: 0}\n- {State: \"<p id='0'>There</p>\", state_str: b}\n"
	tinyDump = `<hierarchy rotation="0"><node text="Go" class="a.Button" package="com.example.tiny" bounds="[0,0][100,200]"/></hierarchy>`
	head     = "version: 1\npackage: com.example.tiny\nscreens:\n  home:\n    elements:\n"
)

func files(namesAndContents ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for i := 0; i < len(namesAndContents); i += 2 {
		fsys[namesAndContents[i]] = &fstest.MapFile{Data: []byte(namesAndContents[i+1])}
	}
	return fsys
}

func tiny() fstest.MapFS {
	return files("app/states/a.json", stateA, "app/states/b.json", stateB, "app/states/._a.json", "\x00\x05", "app/events/1.json", eventAB)
}

func TestVariantsOfAFileReadAlike(t *testing.T) {
	model := head + "      - button: Go\n        tap: there\n  there:\n    title: There\n"
	for variant, encode := range map[string]func(string) string{
		"plain":        func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n\r\n") },
		"key case":     strings.NewReplacer("button:", "Button:", "tap:", "TAP:", "screens:", "Screens:", "package:", "Package:").Replace,
		"UTF-16": func(s string) string {
			var out []byte
			for _, u := range utf16.Encode([]rune("\ufeff" + s)) {
				out = append(out, byte(u), byte(u>>8))
			}
			return string(out)
		},
	} {
		for name, fsys := range map[string]fstest.MapFS{"app": tiny(), "log": files("log/log.yaml", tagsLog), "a.YML": files("a.YML", model)} {
			t.Run(variant+" "+name, func(t *testing.T) {
				for _, f := range fsys {
					f.Data = []byte(encode(string(f.Data)))
				}
				p := play(t, load(t, fsys, name))
				p.Click("Go")
				p.See("There")
			})
		}
	}
}

func TestLoadErrors(t *testing.T) {
	var deep strings.Builder
	for i := range 300 {
		fmt.Fprintf(&deep, `{"bounds":[[0,0],[9,9]],"children":[%d]},`, i+1)
	}
	model := func(text string) fstest.MapFS { return files("a.yaml", text) }
	for _, tt := range []struct {
		fsys       fstest.MapFS
		name, want string
	}{
		{files(), "gone", "gone: file does not exist; give a DroidBot folder"},
		{files("all/notes/events/1.json", "{}"), "all", "such as all/notes"},
		{files("a.apk", "PK\x03\x04"), "a.apk", "sf app install"},
		{tiny(), "app/states/a.json", "give the folder that holds states/"},
		{files("app/states/x.png", ""), "app", "app/states: no .json file here holds a screen"},
		{files("app/states/a.json", stateA[:40]), "app", "app/states/a.json: not as DroidBot writes it"},
		{files("app/states/a.json", stateA, "app/events/1.json", "[]"), "app", "app/events/1.json: not as DroidBot"},
		{files("app/states/a.json", stateA, "app/task1.yaml", "a: 1"), "app", `app/task1.yaml: no "records"`},
		{files("app/states/a.json", strings.Repeat(" ", 5<<20)), "app", "app/states/a.json"},
		{files("app/states/a.json", `{"state_str":"a","views":[`+deep.String()+`{}]}`), "app", "nested more than 200 deep"},
		{files("app/states/a.json", strings.Replace(stateA, `"width":100`, `"width":-5`, 1)), "app", "a side must be 1 to 16384"},
		{files("app/log.yaml", "records:\n- State: nothing"), "app", "app/log.yaml:2: in this record's State"},
		{files("a.xml", "ERROR: null root node"), "a.xml", "a.xml: "},
		{model(""), "a.yaml", "not an app model"},
		{model("steps: [launch]"), "a.yaml", "not an app model"},
		{model("a: [\n"), "a.yaml", "a.yaml:"},
		{model(strings.Replace(head, "1", "2", 1)), "a.yaml", "a.yaml:1:10: this sf reads version 1"},
		{model(strings.Replace(head, "com.example.tiny", "a;b", 1)), "a.yaml", "a.yaml:2:10: the app needs a package name"},
		{model(head + "      - buton: Go"), "a.yaml", `a.yaml:6:9: unknown kind of element "buton"; did you mean "button"?`},
		{model(head + "      - {button: Go, tap: hom}"), "a.yaml", `a.yaml:6:27: unknown screen "hom"; did you mean "home"?`},
		{model(head + "      - {button: Go, else: home}"), "a.yaml", `"else" needs an "if"`},
		{model(head + "      - {item: Go, summry: x}"), "a.yaml", `did you mean "summary"?`},
		{model(head + "      - field: Name"), "a.yaml", "a field needs an id"},
		{model(head + "      - text: ${nam}\n      - {field: N, id: name}"), "a.yaml", `a.yaml:6:15: unknown field id "nam"; did you mean "name"?`},
		{model(head + "      - text: ${pin}\n      - {password: N, id: pin}"), "a.yaml", "never shown"},
		{model(head + strings.Repeat("      - text: x\n", 1001)), "a.yaml", "the limit is 1000"},
	} {
		if _, err := recorded.Load(tt.fsys, tt.name); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %s", err, tt.want)
		}
	}
}

func zipOf(t testing.TB, name, content string) []byte {
	t.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, err := archive.Create(name)
	if err == nil {
		_, err = w.Write([]byte(content))
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func open(pack []byte) (ui.App, error) { return recorded.Open(bytes.NewReader(pack), int64(len(pack))) }

// packV1 is a pack as version 1 writes it. Installed packs must go on opening.
const (
	packEntry = "superfarm-app.jsonl"
	packV1    = `{"version":1,"app":{"package":"com.example.tiny","label":"Tiny","launcher":"com.example.tiny.Main"},"recording":{"start":0,"steps":[{"from":0,"action":"tap","view":1,"to":1,"after":-1}]}}
{"name":"a","activity":"com.example.tiny/com.example.tiny.Main","width":100,"height":200,"views":[{"bounds":[0,0,100,200]},{"text":"Go","flags":9,"bounds":[0,20,100,50]}]}
{"name":"b","width":100,"height":200,"views":[{"text":"There","bounds":[0,0,100,200]}]}
`
)

func TestOpen(t *testing.T) {
	app, err := open(zipOf(t, packEntry, packV1))
	if err != nil {
		t.Fatal(err)
	}
	p := play(t, app)
	if n := p.See("Go"); !n.Clickable || !n.Checked {
		t.Errorf("flags 9 gave %+v", n)
	}
	p.Click("Go")
	p.See("There")

	for _, other := range [][]byte{nil, []byte("not a zip"), zipOf(t, "AndroidManifest.xml", "")} {
		if _, err := open(other); !errors.Is(err, recorded.ErrNotRecorded) {
			t.Errorf("%.10q: got %v, want ErrNotRecorded", other, err)
		}
	}
	for _, tt := range [][3]string{
		{`"version":1`, `"version":2`, "its format is version 2"},
		{`"to":1`, `"to":2`, "step 0 names"},
		{`"after":-1`, `"after":0`, "step 0 names"},
		{`"start":0`, `"start":-1`, "no start screen"},
		{`"flags":9`, `"parent":1`, "before its parent"},
		{`"package":"com.example.tiny"`, `"package":"../x"`, "not a package name"},
		{"There", strings.Repeat("x", 5<<20), "too long"},
	} {
		_, err := open(zipOf(t, packEntry, strings.Replace(packV1, tt[0], tt[1], 1)))
		if err == nil || errors.Is(err, recorded.ErrNotRecorded) || !strings.Contains(err.Error(), tt[2]) {
			t.Errorf("got %v, want %s", err, tt[2])
		}
	}
}

func TestOpenRefusesABomb(t *testing.T) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: packEntry, Method: zip.Deflate, UncompressedSize64: 1 << 30})
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := open(out.Bytes()); err == nil || !strings.Contains(err.Error(), "larger than 128 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestTheSameAppIsPackedAlikeAndShared(t *testing.T) {
	// Packs are shared by the hash of their bytes.
	app, model := load(t, tiny(), "app"), loadPath(t, exampleModel)
	for range 10 {
		if load(t, tiny(), "app") != app || loadPath(t, exampleModel) != model {
			t.Fatal("the same app was opened twice")
		}
	}
	if app == model {
		t.Error("different apps are shared")
	}
}

// exercise checks that whatever was accepted can be played.
func exercise(t *testing.T, app ui.App) {
	p := uitest.New(t, ui.Display{Width: 60, Height: 100, DPI: 40}, app)
	for y := 5; y < 100; y += 10 {
		p.Launch(app.Manifest().Package)
		p.Tap(image.Pt(30, y))
		p.Text("a")
		p.Drag(20)
		p.Press(uitest.Back, uitest.Back)
	}
	p.Launch(app.Manifest().Package)
	p.Render()
	p.Screen()
}

func fuzzLoad(t *testing.T, fsys fstest.MapFS, name string) {
	if _, err := recorded.Load(fsys, name); err == nil {
		exercise(t, load(t, fsys, name))
	}
}

func FuzzDroidBot(f *testing.F) {
	f.Add(stateA, eventAB, taskAB)
	f.Add(stateA, `{"start_state":"a","stop_state":"b","event":{"event_type":"set_text","text":"There","view":{"text":"Name"}}}`, taskAB)
	f.Fuzz(func(t *testing.T, state, event, task string) {
		fuzzLoad(t, files("app/states/a.json", state, "app/states/b.json", stateB, "app/events/1.json", event, "app/task1.yaml", task), "app")
	})
}

func FuzzFile(f *testing.F) {
	model, err := os.ReadFile(exampleModel)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(model))
	f.Add(tinyDump)
	f.Add(tagsLog)
	f.Fuzz(func(t *testing.T, content string) {
		fuzzLoad(t, files("app", content), "app")
		fuzzLoad(t, files("app/log.yaml", content), "app")
	})
}

func FuzzOpen(f *testing.F) {
	f.Add(packV1)
	f.Add(`{"version":1,"app":{"package":"a.b","launcher":"a.b.C"},"sketch":{"start":"a","screens":{"a":{"elements":[{"kind":"item","label":"${x}","tap":"b"},{"kind":"field","id":"x"}]}}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		if app, err := open(zipOf(t, packEntry, content)); err == nil {
			exercise(t, app)
		}
	})
}
