package train

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

type steps = []api.RecordedStep

const pkg = "com.example.app"

var dataset = api.Dataset{Slug: "goal", Package: pkg}

func made(kind api.TaughtKind) api.RecordedStep {
	return api.RecordedStep{TaughtStep: api.TaughtStep{Kind: kind, Package: pkg, Screen: [2]int{1000, 2000}, Device: [2]int{500, 1000}}}
}

// on makes a step on an element, which has the selectors of some string forms.
func on(kind api.TaughtKind, names ...string) api.RecordedStep {
	s := made(kind)
	for _, name := range names {
		q, _ := element.Parse(name)
		s.Candidates = append(s.Candidates, q.YAML())
	}
	s.Selector, s.Lists = s.Candidates[0], []string{"ListView"}
	return s
}

func tap(names ...string) api.RecordedStep { return on(api.TaughtTap, names...) }

func tapAt(x, y int) api.RecordedStep {
	s := made(api.TaughtTap)
	s.Device = [2]int{x, y}
	return s
}

func focus(id string) api.RecordedStep {
	s := tap("id:" + id)
	s.Field = true
	return s
}

func typeInto(id string) api.RecordedStep {
	s := focus(id)
	s.Kind, s.Dynamic = api.TaughtType, id
	return s
}

func key(name string) api.RecordedStep {
	s := made(api.TaughtKey)
	s.Key = name
	return s
}

func scroll(way string) api.RecordedStep {
	s := made(api.TaughtSwipe)
	s.Scroll, s.Lists, s.To = way, []string{"ListView"}, [2]int{500, map[string]int{"down": 400, "up": 1600}[way]}
	return s
}

func recordings(paths ...steps) (all []api.Recording) {
	for i, p := range paths {
		all = append(all, api.Recording{RecordingInfo: api.RecordingInfo{ID: fmt.Sprint("r", i+1), State: api.RecordingDone}, Steps: p})
	}
	return all
}

type fataler interface{ Fatalf(string, ...any) }

func mustTrain(t fataler, d api.Dataset, all []api.Recording) (api.Program, *flow.Flow) {
	p, err := Train(d, all)
	if err != nil {
		t.Fatalf("%v", err)
	}
	f, err := flow.Parse("flow.yaml", []byte(p.Flow))
	if err != nil {
		t.Fatalf("%v\n%s", err, p.Flow)
	}
	return p, f
}

// body returns the lines of a flow's steps after the launch, without comments.
func body(p api.Program) string {
	_, text, _ := strings.Cut(p.Flow, "  - launch: {fresh: true}\n")
	text, _, _ = strings.Cut(text, "\nrecorded:\n")
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

func TestConsensus(t *testing.T) {
	a, b, c, x, back := tap("A"), tap("B"), tap("C"), tap("X"), key("BACK")
	down, up := scroll("down"), scroll("up")
	toolbar, indexed, launch, home := tap("Save"), tap("A"), made(api.TaughtLaunch), tap("Icon")
	toolbar.Lists, home.Package = nil, "com.example.launcher"
	indexed.Selector, indexed.Candidates = `{id: "row", index: 2}`, nil
	for name, c := range map[string]struct {
		paths    []steps
		want     string
		warnings []string
	}{
		"agreement":     {[]steps{{a, b}, {a, b}, {a, b}}, `- tap: "A" - tap: "B"`, nil},
		"one recording": {[]steps{{a}}, `- tap: "A"`, []string{"fewer than 3 recordings"}},
		"a detour in every recording": {
			[]steps{{x, back, a, b}, {a, c, back, b}, {a, b, tap("Y"), back}}, `- tap: "A" - tap: "B"`,
			[]string{`r1: dropped after step 1: tap "X"; press BACK`, "r2: dropped after step 2", "r3: dropped after step 3"},
		},
		"a step that one lacks": {
			[]steps{{a, x, b}, {a, b}, {a, x, b}}, `- tap: "A" - tap: "X" optional: true timeout: 3 - tap: "B"`, []string{`step 3, tap "X", is optional: 2 of 3`},
		},
		"an optional Back goes with its tap": {
			[]steps{{a, x, back, b}, {a, b}}, `- tap: "A" - if: "X" timeout: 3 then: - tap: "X" - back - tap: "B"`, []string{"fewer", "optional", "optional"},
		},
		"each goes its own way": {
			[]steps{{a, b}, {a, c}, {a, x}}, `- tap: "A"`, []string{"dropped", "dropped", "dropped", "do not agree on one path: after step 2, 3 of 3"},
		},
		"no recording has it all": {
			[]steps{{a, b}, {b, c}, {a, c}}, `- tap: "A" optional: true timeout: 3 - tap: "B" optional: true timeout: 3 - tap: "C" optional: true timeout: 3`,
			[]string{"optional", "optional", "optional", "do not agree on one path: 0 of 3"},
		},
		"a label that changes gives way to the id": {
			[]steps{{tap("Monday", "id:day")}, {tap("Monday", "id:day")}, {tap("Friday", "id:day")}}, `- tap: "id:day"`, nil,
		},
		"two labels of one row": {
			[]steps{{tap("Wi-Fi", "On")}, {tap("On", "Wi-Fi")}, {tap("Wi-Fi", "On")}}, `- tap: "Wi-Fi"`, nil,
		},
		"scrolls of any number": {[]steps{{down, a}, {down, down, down, up, a}, {a}}, `- scroll_to: "A" max_swipes: 16 - tap: "A"`, nil},
		"scrolls upwards":       {[]steps{{up, a}, {up, a}, {up, a}}, `- scroll_to: "A" direction: up - tap: "A"`, nil},
		"there and back":        {[]steps{{down, up, a}, {a}, {a}}, `- tap: "A"`, nil},
		"a swipe that leads to no element of its list": {
			[]steps{{down, toolbar}, {down, toolbar}, {down, toolbar}}, `- swipe: {from: [0.500, 0.500], to: [0.500, 0.200]} - tap: "Save"`, nil,
		},
		"an index depends on the scroll": {
			[]steps{{down, indexed}, {down, indexed}, {down, indexed}}, `- swipe: {from: [0.500, 0.500], to: [0.500, 0.200]} - tap: {id: "row", index: 2}`, nil,
		},
		"focusing is part of typing": {
			[]steps{{focus("title"), typeInto("title")}, {typeInto("title")}, {down, focus("title"), focus("title"), typeInto("title")}},
			`- scroll_to: "id:title" - type: {text: "{title}", into: "id:title"}`, nil,
		},
		"a tap on another field stays": {
			slices.Repeat([]steps{{focus("date"), typeInto("title")}}, 3), `- tap: "id:date" - type: {text: "{title}", into: "id:title"}`, nil,
		},
		"the median of positions": {
			[]steps{{tapAt(100, 220)}, {tapAt(110, 200)}, {tapAt(150, 210)}}, `- tap: {at: [0.110, 0.105]}`, []string{"by position only"},
		},
		"any way into the app": {[]steps{{launch, a}, {a}, {home, a}}, `- tap: "A"`, []string{"r3: the launch takes the place of 1 step"}},
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := mustTrain(t, dataset, recordings(c.paths...))
			if got := body(p); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if !slices.EqualFunc(p.Warnings, c.warnings, strings.Contains) {
				t.Errorf("got the warnings %q, want %q", p.Warnings, c.warnings)
			}
		})
	}
}

func TestAnInterruptedRecordingVotesOnlyOnWhatItReached(t *testing.T) {
	all := recordings(steps{tap("A"), tap("B")}, steps{tap("A"), tap("B")}, steps{tap("A")}, steps{tap("X")}, steps{tap("X")})
	all[3].State, all[4].State = api.RecordingActive, api.RecordingDamaged
	if p, _ := mustTrain(t, dataset, all); !p.Steps[2].Optional {
		t.Errorf("the control: a finished recording that lacks a step must make it optional:\n%s", p.Flow)
	}
	all[2].State = api.RecordingInterrupted
	if p, _ := mustTrain(t, dataset, all); body(p) != `- tap: "A" - tap: "B"` || len(p.Warnings) != 3 {
		t.Errorf("got\n%s", p.Flow)
	}
}

func TestWhatCannotBeTrained(t *testing.T) {
	nowhere := tap("A")
	nowhere.Package = ""
	for want, all := range map[string][]api.Recording{
		"no recording":      recordings(steps{}),
		"no step in common": recordings(steps{tap("A")}, steps{tap("B")}, steps{tap("C")}),
		"which app":         recordings(steps{nowhere}),
	} {
		if _, err := Train(api.Dataset{Slug: "goal"}, all); api.CodeOf(err) != api.CodeConflict || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyAFixedElementGetsALikeness(t *testing.T) {
	fixed, varying, check := tap("Save"), tap("x"), on(api.TaughtAssert, "Saved")
	varying.Selector, varying.Candidates = `"Open {title}"`, nil
	for _, s := range []*api.RecordedStep{&fixed, &varying, &check} {
		s.Element, _ = json.Marshal(match.Signature{Class: "Button", Text: "Save"})
	}
	p, f := mustTrain(t, dataset, recordings(steps{fixed, varying, check, fixed}))
	if want := `- tap: {text: "Save", like: save} - tap: "Open {title}" - assert: "Saved" - tap: {text: "Save", like: save}`; body(p) != want {
		t.Errorf("got\n%s", p.Flow)
	}
	if like := f.Steps[1].Action.(flow.Tap).Target.Like; like == nil || like.Class != "Button" || !slices.Equal(p.Variables, []string{"title"}) {
		t.Errorf("got %+v and the variables %q", like, p.Variables)
	}
}

// anyStep draws from so few steps that a path repeats them, and a detour does too.
func anyStep() *rapid.Generator[api.RecordedStep] {
	return rapid.SampledFrom(steps{tap("A"), tap("B"), tap("C", "id:c"), key("BACK"), typeInto("title"), tapAt(100, 100), on(api.TaughtAssert, "A")})
}

func TestOneDetourAmongThreeGivesTheCleanPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clean := rapid.SliceOfN(anyStep(), 1, 12).Draw(t, "clean")
		detour := rapid.SliceOfN(rapid.OneOf(anyStep(), rapid.SampledFrom(steps{tap("X"), tap("D", "id:c"), tapAt(120, 100)})), 1, 8).Draw(t, "detour")
		paths := []steps{clean, clean, clean}
		want, _ := mustTrain(t, dataset, recordings(paths...))
		paths[rapid.IntRange(0, 2).Draw(t, "recording")] = slices.Insert(slices.Clone(clean), rapid.IntRange(0, len(clean)).Draw(t, "place"), detour...)
		got, _ := mustTrain(t, dataset, recordings(paths...))
		if diff := cmp.Diff(body(want), body(got)); diff != "" || len(got.Warnings) == 0 {
			t.Fatalf("%s\nwarnings: %q", diff, got.Warnings)
		}

		// The same must hold when the others are aligned to the one with the detour.
		var unsorted []*path
		for _, r := range recordings(paths...) {
			unsorted = append(unsorted, newPath(r, pkg))
		}
		var sizes []int
		for _, c := range align(unsorted) {
			if len(c) > 1 {
				sizes = append(sizes, len(c))
			}
		}
		if !slices.Equal(sizes, slices.Repeat([]int{3}, len(clean))) {
			t.Fatalf("the kept columns have %v steps", sizes)
		}
	})
}

// hostile draws what a device might show, and a flow might take for its own syntax.
func hostile() *rapid.Generator[string] {
	bits := []string{"{", "}", "{x}", "{{", "id:", "desc:", "regex:", "text:", "@", "#", ": ", "- ", `"`, "'", `\`, "\n", "\r", "\t", " ", "null", "&a", "*a", "!", "\u2028", "\u0085", "\x00", "\uFEFF", "é", "東", "😀", "\n---\n", "index", "like"}
	return rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(bits), rapid.StringN(1, 3, -1)), 1, 6).Draw(t, "bits"), "")
	})
}

// checkText trains steps that are full of a text, and checks that the flow means exactly that text.
func checkText(t fataler, text, queryKey string) {
	q, _ := element.Query{}.WithText(queryKey, text)
	var path steps
	for _, kind := range []api.TaughtKind{api.TaughtTap, api.TaughtLongPress, api.TaughtType, api.TaughtAssert, api.TaughtWait} {
		s := made(kind)
		s.Selector, s.Activity, s.Note, s.Lists = q.YAML(), text, text, []string{"ListView"}
		s.Element, _ = json.Marshal(match.Signature{Text: text, ID: text, Inside: []string{text}})
		path = append(path, s)
	}
	typable := flow.CheckTypable(text) == nil
	if typable {
		path[2].Text = text
	}
	swipe := scroll("down")
	swipe.In = q.YAML()
	d := dataset
	d.Description = text
	// The second recording makes warnings, branches and optional steps of the text too.
	p, f := mustTrain(t, d, recordings(slices.Concat(steps{swipe}, path, path[:1], steps{key("BACK")}), path[:4]))
	for _, e := range []*flow.Element{f.Steps[1].Action.(flow.ScrollTo).Target, f.Steps[2].Action.(flow.Tap).Target, f.Steps[4].Action.(flow.Type).Into} {
		if got, err := e.Query(nil, nil); err != nil || got.String() != q.String() || e.Like.Text != text {
			t.Fatalf("got %v (%v), want %v\n%s", got, err, q, p.Flow)
		}
	}
	if got := f.Steps[4].Action.(flow.Type).Text.Expand(nil); typable && got != text || f.Description != text || len(f.Variables)+len(p.Variables) > 0 {
		t.Fatalf("it types %q, is described as %q and has the variables %q\n%s", got, f.Description, p.Variables, p.Flow)
	}
}

func TestAnyTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkText(t, hostile().Draw(t, "text"), rapid.SampledFrom([]string{element.Text, element.Desc}).Draw(t, "key"))
	})
}

func FuzzAnyTextStaysText(f *testing.F) {
	for _, seed := range []string{"Save", "id:x", "{title}", "a: b # c", "@role"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text != "" && len(text) <= 200 && utf8.ValidString(text) { // as the recorder's labels are
			checkText(t, text, element.Text)
		}
	})
}

func TestAnyRecordingsGiveAFlowThatParses(t *testing.T) {
	other, pause, hold, odd := made(api.TaughtLaunch), made(api.TaughtWait), tapAt(999, 0), typeInto("null")
	other.Package, other.Activity, pause.Seconds, hold.Kind, hold.Millis = "com.example.other", ".Main$Inner", 0.5, api.TaughtLongPress, 900
	odd.Secret, odd.Clear, odd.Enter = true, true, true
	builtin, wait := typeInto("code"), on(api.TaughtWait, "Done")
	builtin.Dynamic, wait.Seconds = "pool.codes", 30
	more := rapid.SampledFrom(steps{made(api.TaughtLaunch), other, pause, hold, odd, builtin, wait, scroll("down"), scroll("up"), focus("title"), key("HOME"), key("ENTER"), key("289")})
	rapid.Check(t, func(t *rapid.T) {
		all := recordings(rapid.SliceOfN(rapid.SliceOfN(rapid.OneOf(anyStep(), more), 1, 10), 1, 5).Draw(t, "paths")...)
		if _, err := Train(dataset, all); err == nil || !strings.Contains(err.Error(), "no step in common") {
			mustTrain(t, dataset, all)
		}
	})
}
