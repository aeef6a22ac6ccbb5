package engine

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

// simulated is a simulated Android behind the real device and ADB code. Like
// the farm, it connects again when its connection is lost.
type simulated struct {
	*device.Device
	t       testing.TB
	android *simdroid.Android
	conn    adb.Conn
	calls   atomic.Int64
	// turn is a lock for conn that, unlike a mutex, lets a bubble's time pass.
	turn chan struct{}
}

func simulate(t testing.TB, config simdroid.Config) *simulated {
	t.Helper()
	s := &simulated{t: t, turn: make(chan struct{}, 1)}
	config.DataDir = t.TempDir()
	s.android, s.conn = simtest.Boot(t, func(c *simdroid.Config) { *c = config })
	s.Device = device.New(s)
	return s
}

func (s *simulated) connection() adb.Conn {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	select {
	case <-s.conn.Done():
		s.conn = simtest.Connect(s.t, s.android)
	default:
	}
	return s.conn
}

func (s *simulated) Features() adb.Features { return s.connection().Features() }

func (s *simulated) Open(ctx context.Context, service string) (adb.Stream, error) {
	s.calls.Add(1)
	return s.connection().Open(ctx, service)
}

// run runs f with variables given as name, value, name, value.
func (s *simulated) run(f *flow.Flow, variables ...string) (api.RunReport, error) {
	opts := Options{InstanceID: 7, Serial: "SIM7", Variables: map[string]string{}}
	for i := 0; i < len(variables); i += 2 {
		opts.Variables[variables[i]] = variables[i+1]
	}
	return Run(s.t.Context(), s, f, opts)
}

func (s *simulated) pass(f *flow.Flow, variables ...string) {
	s.t.Helper()
	if _, err := s.run(f, variables...); err != nil {
		s.t.Fatalf("%s: %v", f.Name, err)
	}
}

// steps runs steps, written as the inside of a YAML list, that must pass.
func (s *simulated) steps(steps string) {
	s.t.Helper()
	s.pass(parse(s.t, "package: dev.superfarm.notes\nsteps: ["+steps+"]"))
}

// count returns how many nodes on screen have a text. It does not use the engine.
func (s *simulated) count(text string) (n int) {
	s.t.Helper()
	tree, err := s.Dump(s.t.Context())
	for tries := 0; err != nil && tries < 5; tries++ {
		tree, err = s.Dump(s.t.Context())
	}
	if err != nil {
		s.t.Fatal(err)
	}
	for _, node := range tree.Nodes {
		if node.Text == text {
			n++
		}
	}
	return n
}

func (s *simulated) wantText(text string, times int) {
	s.t.Helper()
	if n := s.count(text); n != times {
		s.t.Fatalf("%q is on screen %d times, want %d", text, n, times)
	}
}

// everyKind runs a test on Androids of several versions, shapes and faults.
func everyKind(t *testing.T, test func(*testing.T, *simulated)) {
	for name, config := range map[string]simdroid.Config{
		"default":       {},
		"small and old": {Version: "9", Width: 480, Height: 800, DPI: 240},
		"tablet":        {Version: "16", Width: 1600, Height: 2560, DPI: 320},
		"rotated":       {Faults: simdroid.Faults{Rotated: true}},
		"troubled":      {Seed: 1, Faults: simdroid.Faults{Slow: 1500 * time.Millisecond, Animate: 700 * time.Millisecond, NullRoot: 0.3}},
	} {
		bubble(t, name, func(t *testing.T) { test(t, simulate(t, config)) })
	}
}

func TestATapClosesTheKeyboardThatLiesOverItsButton(t *testing.T) {
	bubble(t, "no-resize", func(t *testing.T) {
		s := simulate(t, simdroid.Config{Faults: simdroid.Faults{NoResize: true}})
		app, err := recorded.Load(fstest.MapFS{"app.xml": {Data: []byte(`<hierarchy rotation="0">
			<node class="android.widget.FrameLayout" package="org.example.app" bounds="[0,0][720,1280]">
			<node class="android.widget.EditText" resource-id="a:id/name" clickable="true" focusable="true" bounds="[0,100][720,200]"/>
			<node class="android.widget.Button" text="Send" clickable="true" bounds="[0,1100][720,1200]"/></node></hierarchy>`)}}, "app.xml")
		lab.Check(t, err)
		apk, err := app.Pack()
		lab.Check(t, err)
		lab.Check(t, s.Install(t.Context(), bytes.NewReader(apk), int64(len(apk)), device.InstallOptions{}))
		for _, step := range []struct {
			steps    string
			keyboard bool
		}{{`{launch: org.example.app}, {tap: "id:name"}`, true}, {"{tap: Send}", false}} {
			s.steps(step.steps)
			if shown, err := s.KeyboardShown(t.Context()); err != nil || shown != step.keyboard {
				t.Errorf("after %s, the keyboard shows: %t, %v", step.steps, shown, err)
			}
		}
	})
}

func TestBuiltinFlows(t *testing.T) {
	everyKind(t, func(t *testing.T, s *simulated) {
		s.pass(builtin(t, "add-note"))
		s.pass(builtin(t, "add-note"), "title", `it's $(x) "100%s" {a}`)
		s.wantText(`it's $(x) "100%s" {a} 7`, 1)

		s.pass(builtin(t, "dismiss-permission-dialog")) // there is none
		for _, tt := range [][2]string{{"deny", "Reminders need the permission"}, {"allow", "Reminders are on"}} {
			s.steps("{tap: 'desc:Reminders'}")
			s.pass(builtin(t, "dismiss-permission-dialog"), "answer", tt[0])
			s.wantText(tt[1], 1)
		}

		s.pass(builtin(t, "open-app"), "package", "com.android.settings")
		s.pass(builtin(t, "scroll-until-visible"), "text", "About phone")
		s.wantText("About phone", 1)
		s.pass(builtin(t, "settings-open-entry"), "entry", "Location")
		s.wantText("Use location", 1)

		s.steps("{launch: {package: com.android.settings, fresh: true}}, {tap: Search settings}")
		s.pass(builtin(t, "type-into-focused-field"), "text", "mono au")
		s.wantText("Mono audio", 1)
	})
}

// exampleFiles is the Source of the flows in examples/flows.
type exampleFiles struct{}

func (exampleFiles) Flow(_, name string) (string, []byte, error) {
	text, err := os.ReadFile("../../../examples/flows/" + name)
	return name, text, err
}

func example(t *testing.T, name string) *flow.Flow {
	t.Helper()
	_, text, _ := exampleFiles{}.Flow("", name) // no text is no flow
	f, err := flow.Load(name, text, exampleFiles{})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestExampleFiles(t *testing.T) {
	// Each file, a text that it leaves on screen, and its variables. Package catalog runs the one for Maestro.
	examples := [][]string{
		{"open-date-and-time.yaml", "Notes"},
		{"sign-in.yaml", "Signed in as demo", "password", "open sesame"},
		{"write-and-delete-note.yaml", "Nothing here yet"},
		{"signed-in-note.yaml", "Saved", "password", "open sesame"},
	}
	paths, _ := filepath.Glob("../../../examples/flows/*")
	wantEqual(t, "example files", len(paths), len(examples)+1)
	everyKind(t, func(t *testing.T, s *simulated) {
		for _, e := range examples {
			s.pass(example(t, e[0]), e[2:]...)
			s.wantText(e[1], 1)
		}
	})
}

func TestScrollingSkipsNoRow(t *testing.T) {
	everyKind(t, func(t *testing.T, s *simulated) {
		for _, entry := range []string{"Connected devices", "Battery", "Sound & vibration", "Accessibility", "Privacy", "Safety & emergency", "System"} {
			s.pass(builtin(t, "settings-open-entry"), "entry", entry)
			s.wantText("Search settings", 0)
			s.wantText(entry, 1)
		}
		_, err := s.run(builtin(t, "settings-open-entry"), "entry", "About this phone")
		wantError(t, err, `it is not in the list, which goes no further down; the nearest is {text: "About phone"`)
		s.steps("{scroll_to: Network & internet, direction: up}")
	})
}

func TestOnTheSimulator(t *testing.T) {
	bubble(t, "turned in the middle of a run", func(t *testing.T) {
		s := simulate(t, simdroid.Config{})
		f := parse(t, "steps: [{launch: com.android.settings}, {wait_for: Apps}, {sleep: 1}, {swipe: up}, {assert: {gone: Network & internet}}]")
		_, err := Run(t.Context(), s, f, Options{OnStep: func(number, _ int, _ string) { s.android.SetFaults(simdroid.Faults{Rotated: number > 2}) }})
		wantError(t, err, "")
	})
	bubble(t, "a search bar opens its field", func(t *testing.T) {
		s := simulate(t, simdroid.Config{})
		s.steps("{launch: com.android.settings}, {type: {text: dark, into: 'id:search_action_bar'}}, {assert: Dark theme}, clear, {type: mono}")
		s.wantText("mono", 1)
	})
	bubble(t, "adding to a text, and replacing it", func(t *testing.T) {
		s := simulate(t, simdroid.Config{Version: "11"})
		const title, body = "{type: {text: 'a title, and more', into: 'id:title'}}", "{type: {text: end, into: 'id:body'}}"
		s.steps("launch, {tap: 'desc:New note'}, " + strings.Join([]string{title, body, title, body}, ", "))
		s.wantText("a title, and morea title, and more", 1)
		s.steps("{key: enter}, {type: " + strings.Repeat("word ", 200) + "}, {tap: 'id:title'}")
		_, err := play(t, s, body)
		wantError(t, err, "the text went into the middle of the field's lines")
		s.steps("{type: {text: new, clear: true}}")
		s.wantText("new", 1)
	})
	bubble(t, "crashes", func(t *testing.T) {
		s := simulate(t, simdroid.Config{})
		// Android shows its dialog only from the second crash on.
		for _, want := range []string{"dev.superfarm.notes has crashed: java.lang.IllegalStateException", `an app has crashed: Android says "Notes`} {
			_, err := play(t, s, "{launch: dev.superfarm.notes}, {tap: 'desc:More options'}, {tap: Crash}, {tap: 'desc:New note'}")
			wantError(t, err, want)
		}
	})
	bubble(t, "a wrong password", func(t *testing.T) {
		report, err := simulate(t, simdroid.Config{}).run(example(t, "sign-in.yaml"), "password", "hunter2")
		wantError(t, err, "fail: the app refused the password of demo")
		wantEqual(t, "shows the password", strings.Contains(fmt.Sprint(report, report.Failure, report.Failure.Screen), "hunter2"), false)
	})
	bubble(t, "no such app", func(t *testing.T) {
		_, err := play(t, simulate(t, simdroid.Config{}), "launch")
		wantError(t, err, "not installed")
	})
	bubble(t, "a hung device", func(t *testing.T) {
		report, err := play(t, simulate(t, simdroid.Config{Faults: simdroid.Faults{Hang: true}}), "{tap: A}")
		wantError(t, err, "did not answer")
		wantEqual(t, "milliseconds", report.Millis, 30_000)
	})
}

// With connections dropping, a run either passes with exactly one note written,
// or stops at the input that it cannot vouch for.
func TestDroppedConnections(t *testing.T) {
	// With no room for receipts, the control, a run cannot tell what became of its input.
	for _, full := range []bool{false, true} {
		stopped := 0
		for seed := range uint64(10) {
			bubble(t, fmt.Sprint(full, seed), func(t *testing.T) {
				s := simulate(t, simdroid.Config{Seed: seed + 1, Faults: simdroid.Faults{Drop: 0.15, StorageFull: full, NoServer: seed%2 == 0 && !full}})
				f := builtin(t, "add-note")
				if full {
					f = parse(t, "steps: [{repeat: 10, steps: [home]}]")
				}
				var title []string
				if seed%2 == 1 && !full {
					title = []string{"title", "Grüße from Android"}
				}
				_, err := s.run(f, title...)
				s.android.SetFaults(simdroid.Faults{})
				if full && err != nil {
					stopped++
					wantError(t, err, "may or may not have reached the app")
				} else if wantError(t, err, ""); !full {
					s.wantText([]string{"Hello", "Grüße"}[seed%2]+" from Android 7", 1)
					s.wantText("Written by a flow on SIM7.", 1)
				}
			})
		}
		wantEqual(t, "some runs stopped", stopped > 0, full)
	}
}

func TestRecordedApp(t *testing.T) {
	model, err := recorded.Load(os.DirFS(lab.Corpus(t, "graphs", "droidtask")), "notes")
	if err != nil {
		t.Fatal(err)
	}
	pack, err := model.Pack()
	if err != nil {
		t.Fatal(err)
	}
	const text = `package: com.simplemobiletools.notes.pro
steps:
  - launch: {fresh: true}
  - tap: "desc:Create a new note"
  - type: {text: test, into: "id:locked_note_title"}
  - tap: OK
  - wait_gone: Add a new note
  - type: {text: "123456", into: "id:text_note_view"}
  - assert: {all: [test, "123456"]}
`
	everyKind(t, func(t *testing.T, s *simulated) {
		if err := s.Install(t.Context(), bytes.NewReader(pack), int64(len(pack)), device.InstallOptions{}); err != nil {
			t.Fatal(err)
		}
		s.pass(parse(t, text))
		s.wantText("123456", 1)

		report, err := s.run(parse(t, strings.Replace(text, "desc:Create a new note", "Create new note", 1)))
		wantError(t, err, `step 2 (line 4), tap "Create new note": after 20s, it is not on screen; the nearest is {desc: "Create a new note"`)
		f := report.Failure
		wantEqual(t, "sought", f.Sought, `"Create new note"`)
		wantEqual(t, "activity", f.Screen.Activity, "com.simplemobiletools.notes.pro.activities.MainActivity")
		wantEqual(t, "lists the screen", strings.Contains(fmt.Sprint(f.Screen.Elements), "More options"), true)
	})
}

// BenchmarkTapOnSimulator includes the ADB protocol in memory, the simulator's
// shell and its drawing of the dump, and the parsing of that.
func BenchmarkTapOnSimulator(b *testing.B) {
	s := simulate(b, simdroid.Config{})
	s.steps("{launch: com.android.settings}, {tap: Network & internet}")
	f := parse(b, "steps: [{tap: Airplane mode}]")
	s.calls.Store(0)
	for b.Loop() {
		s.pass(f)
	}
	b.ReportMetric(float64(s.calls.Load())/float64(b.N), "calls/op")
}

// BenchmarkAddNote runs the demo's flow again and again on one Android.
func BenchmarkAddNote(b *testing.B) {
	s, f := simulate(b, simdroid.Config{}), builtin(b, "add-note")
	for b.Loop() {
		s.pass(f)
	}
	b.ReportMetric(float64(s.calls.Load())/float64(b.N), "calls/op")
}

var soak = flag.Uint64("soak", 6, "how many troubled Androids TestTroubledAndroids tries")

// TestTroubledAndroids is far worse than bench/flows, and takes no real time.
func TestTroubledAndroids(t *testing.T) {
	const text = `package: dev.superfarm.notes
overlays: [{name: offer, guard: "id:popup_title", dismiss: "id:popup_dismiss", max_dismissals: 99}]
timeouts: {step: 120}
steps:
  - launch
  - tap: "desc:New note"
  - type: {text: "{word}", into: "id:title"}
  - type: {text: draft, into: "id:body"}
  - type: {text: "{word}!", clear: true}
  - type: {text: " {word}", into: "id:title"}
  - tap: Save
  - assert: {all: ["{word} {word}", "{word}!"]}
  - launch: com.android.settings
  - scroll_to: System
  - tap: System
  - assert: Date & time
`
	for seed := range *soak {
		bubble(t, fmt.Sprint(seed), func(t *testing.T) {
			faults := simdroid.Faults{Jitter: time.Duration(seed%5) * 100 * time.Millisecond, Animate: time.Duration(seed%7) * 200 * time.Millisecond, Popups: 0.3, Drop: 0.04, NoServer: seed%3 == 0}
			s := simulate(t, simdroid.Config{Seed: seed + 1, Faults: faults})
			s.pass(parse(t, text), "word", map[bool]string{true: "Zoe", false: "Zoë"}[faults.NoServer])
			wantEqual(t, "pressed Subscribe", s.android.Counts().Subscribed, 0)
		})
	}
}
