package flow

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func mustParse(t testing.TB, text string) *Flow {
	t.Helper()
	f, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// oneStep wraps a step in a flow, where it starts on line 3.
func oneStep(step string) string {
	return "package: com.app\nsteps:\n- " + strings.ReplaceAll(step, "\n", "\n  ")
}

func TestParse(t *testing.T) {
	f := mustParse(t, `
name: add-note
description: Adds one.
package: org.example.notes
variables: {title: null, code: 007}
timeouts: {step: 2.5, run: 2m}
steps:
  - launch: {fresh: true}
  - tap: "desc:New note"
  - type: {text: "{title} {instance_id} {code}", into: {id: heading}}
  - if: Keep draft?
    then: [{tap: Keep}]
  - wait_for: "regex:Saved.*"
    timeout: 5
    optional: yes
`)
	got := fmt.Sprintln(f.Name, f.Description, f.StepTimeout, f.RunTimeout, len(f.Steps), f.Variables[0].Required, f.Variables[1].Default)
	if want := "add-note Adds one. 2.5s 2m0s 5 true 007\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if a := f.Steps[0].Action.(Launch); !a.Fresh || a.Package.Expand(nil) != "org.example.notes" {
		t.Errorf("launch: %+v", a)
	}
	if s := f.Steps[4]; s.Line != 13 || *s.Timeout != 5*time.Second || !s.Optional || f.Steps[3].Timeout != nil {
		t.Errorf("wait_for: %+v", s)
	}
	if a := f.Steps[3].Action.(If); len(a.Then) != 1 || a.Then[0].Line != 12 {
		t.Errorf("if: %+v", a)
	}
}

func TestSteps(t *testing.T) {
	for step, want := range map[string]string{
		"launch":                         "launch com.app",
		"launch: org.other":              "launch org.other",
		"stop_app:":                      "stop com.app",
		"home":                           "press home",
		"HOME: true":                     "press home",
		"back: {presses: 2}":             "press back, back",
		"back: {until: Inbox}":           `press back until "Inbox"`,
		"key: {Name: Enter}":             "press Enter",
		"key: 66":                        "press 66",
		"tap: 007":                       `tap "007"`,
		"tap: No":                        `tap "No"`,
		"Tap: {ID: a, Checked: NO}":      `tap {id: "a", checked: false}`,
		"tap: {text: 'id:a', index: -1}": `tap {text: "id:a", index: -1}`,
		"tap: {cls: Row, within: id:b}":  `tap {cls: "Row", within: "id:b"}`,
		"tap: x\nlabel: open {serial}":   "open S",
		"long-press: x\nms: 900":         `long-press "x"`,
		"type: hunter2":                  "type into the focused field",
		"clear":                          "clear the focused field",
		"clear: id:a":                    `clear "id:a"`,
		"swipe: LEFT":                    "swipe left",
		"swipe: {from: [0, 1], to: [.5, .25], in: id:map}": `swipe from [0, 1] to [0.5, 0.25] in "id:map"`,
		"scrollTo: x\ndirection: Up\nmaxSwipes: 3":         `scroll up to "x"`,
		"wait_gone: x": `wait for "x" gone`,
		"wait_for: {any: [id:a, {not: {app: com.b}}]}":            `wait for ("id:a" or not app com.b)`,
		"assert: {all: [{activity: Main}, {equals: [1.0, '1']}]}": `assert (activity "Main" and "1.0" equals "1")`,
		"if: {visible: x}\nelse: [home]":                          `if "x"`,
		"sleep: 0.5":                                              "sleep 500ms",
		"fail: no luck":                                           "fail",
	} {
		if got := mustParse(t, oneStep(step)).Steps[0].Summary(Values{"serial": "S"}); got != want {
			t.Errorf("%q: got %s, want %s", step, got, want)
		}
	}
}

func TestMistakesInAStep(t *testing.T) {
	for step, want := range map[string]string{
		"wait: 2":                      `3:3: there is no action "wait"; use "wait_for" for an element, or "sleep" for a time`,
		"tpa: Save":                    `3:3: there is no action "tpa"; did you mean "tap"?`,
		"timeout: 1\nclick: Save":      `4:3: there is no action "click"; did you mean "tap"?`,
		"type hunter2":                 `3:3: an action is followed by a colon and a space, as in "type: VALUE"`,
		"tap:Save":                     `3:3: an action is followed by a colon and a space`,
		"then: [home]":                 `3:3: "then" belongs to the step above`,
		"":                             `3:3: this step has no action`,
		"tap: a\nhome:":                `4:3: a tap step has no key "home"; a step has one action`,
		"tap: a\nindex: 1":             `4:3: a tap step has no key "index"; it belongs inside the action`,
		"type: a\nclear: true":         `4:3: a type step has no key "clear"; it belongs inside the action`,
		"tap: {id: a, timeout: 1}":     `3:16: an element has no key "timeout"; it belongs beside the action`,
		"tap: a\ntimeuot: 1":           `4:3: a tap step has no key "timeuot"; did you mean "timeout"?`,
		"tap: a\nTAP: b":               `4:3: "tap" is already given on line 3`,
		"tap: #1":                      `tap needs an element, such as Save or {id: title}; text that starts with # must be in quotes`,
		"tap: null":                    `3:8: tap has no value: YAML reads null as nothing`,
		"tap: ''":                      `3:8: the element is empty`,
		"tap: {text: ''}":              `3:15: the element is empty`,
		"tap: [a, b]":                  `3:8: tap takes one element, not a list`,
		"tap: {title}":                 `3:8: a variable needs quotes, or YAML takes it for a mapping; write "{title}"`,
		"type: {title}":                `3:9: a variable needs quotes`,
		"type: {text: {title}}":        `3:16: a variable needs quotes`,
		"tap: {id:title}":              `3:9: "id" needs a space after its colon`,
		"tap: {class: a}":              `3:9: an element has no key "class"; write "cls"`,
		"tap: {index: 1}":              `3:8: index counts the matches`,
		"tap: {id: a, checked: maybe}": `3:25: checked must be true or false, not "maybe"`,
		"tap: 'regex:({x}'":            `3:8: the regular expression is not valid: missing closing )`,
		"tap: '{instanceid}'":          `3:8: there is no variable "instanceid"; did you mean "instance_id"?`,
		"tap: a\ntimeout: soon":        `4:12: timeout must be from 0 to 86400 seconds`,
		"tap: a\ntimeout: -1":          `4:12: timeout must be`,
		"tap: a\ntimeout: 1e99":        `4:12: timeout must be`,
		"type: {txt: a}":               `3:10: type has no key "txt"; did you mean "text"?`,
		"type: {into: a}":              `3:9: type needs text`,
		`type: "Zo\a {x}"`:             `3:9: character 3 of the text cannot be typed`,
		"type: |\n  hello\n":           `3:9: a line break or a tab cannot be typed`,
		"key: entr":                    `3:8: there is no key "entr"`,
		"launch: not a package":        `3:11: `,
		"home: 2":                      `3:9: home takes no value`,
		"back: 2":                      `3:9: back takes a mapping, not a single value; its keys are until, presses`,
		"back: {presses: 6}":           `3:19: presses must be a whole number from 1 to 5`,
		"sleep: 601":                   `3:10: seconds must be from 0 to 600 seconds`,
		"swipe: north":                 `3:10: direction must be up, down, left or right`,
		"swipe":                        `3:3: swipe needs a direction`,
		"swipe: {from: [0.5, 0.5]}":    `3:10: swipe needs to:`,
		"if: a":                        `3:3: if needs "then:"`,
		"if: a\nthen: {tap: b}":        `4:9: then takes a list of steps`,
		"assert: {gone: a, text: b}":   `3:11: "gone" stands alone`,
		"assert: {visble: a}":          `3:12: a condition has no key "visble"; did you mean "visible"?`,
		"assert: {equals: [a]}":        `3:20: equals takes a list of two`,
		"assert: {any: []}":            `3:17: any takes a list of conditions`,
		"assert: {activity: '('}":      `3:22: the regular expression is not valid`,

		"swipe: {from: [540, 1800], to: [0, 0]}": `3:17: from must be [x, y] with each from 0 to 1`,
		"tap: {text: a, text_regex: b}":          `3:8: an element takes text or text_regex, not both`,
	} {
		wantOneProblem(t, oneStep(step), want)
	}
}

func TestMistakesInAFlow(t *testing.T) {
	const steps = "\nsteps: [home]"
	nest := func(open, middle, closing string) string {
		return strings.Repeat(open, maxNesting) + middle + strings.Repeat(closing, maxNesting)
	}
	for text, want := range map[string]string{
		"":                                       "1:1: the flow is empty",
		"- home":                                 "1:1: a flow is not a bare list",
		"hello":                                  "1:1: this is not a flow",
		"name: a":                                `1:1: a flow needs "steps:"`,
		"step: [home]":                           `1:1: a flow has no key "step"; did you mean "steps"?`,
		"steps: []":                              "1:8: steps takes a list of steps",
		"steps:\n\t- home":                       "2:1: this line is indented with a tab",
		"steps: [launch]":                        "1:9: launch needs a package",
		"name: Add Note" + steps:                 `1:7: a flow's name is 1 to 64 of a-z, 0-9 and -; write "add-note"`,
		"timeouts: {step: 0}" + steps:            "1:18: step must be from 0.001",
		"variables: [a]" + steps:                 "1:12: variables takes a mapping",
		"variables: {1st: a}" + steps:            `1:13: "1st" cannot name a variable`,
		"variables: {a: [b]}" + steps:            "1:16: a takes a single value, not a list",
		"variables: {pin: 1234}" + steps:         "1:18: pin looks like a secret, so it cannot have a default",
		"# x\nappId: com.app\n---\n- tapOn: Pay": "2:1: this is a Maestro flow",

		"variables: {title: a}\nsteps: [{tap: '{titel}'}]":           `2:15: there is no variable "titel"; did you mean "title"?`,
		"steps: [" + nest("{if: a, then: [", "home", "]}") + "]":     "steps are nested too deeply here: the limit is 12",
		"steps: [{assert: " + nest("{not: ", "a", "}") + "}]":        "conditions are nested too deeply",
		"steps: [{tap: " + nest("{id: a, within: ", "a", "}") + "}]": "elements are nested too deeply",
		"steps:\n" + strings.Repeat("- home\n", maxSteps+9):          "2002:3: the flow has too many steps: the limit is 2000",
		"steps: [{type: " + strings.Repeat("a", MaxText+1) + "}]":    "text is too long: the limit is 4096",
		"steps: [home]\n#" + strings.Repeat("a", MaxBytes):           "f.yaml: the file is too large: the limit is 256 KiB",
	} {
		wantOneProblem(t, text, want)
	}
	var many strings.Builder
	for i := range maxVariables + 1 {
		fmt.Fprintf(&many, "{v%d}", i)
	}
	wantOneProblem(t, oneStep("type: '"+many.String()+"'"), "too many variables: the limit is 200")
}

func wantOneProblem(t *testing.T, text, want string) {
	t.Helper()
	_, err := Parse("f.yaml", []byte(text))
	if api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("%.80q:\n got %v\nwant %s", text, err, want)
	}
}

func TestLimitsCanBeReached(t *testing.T) {
	const n = maxNesting - 1
	element := strings.Repeat("{id: a, within: ", n) + "{id: b}" + strings.Repeat("}", n)
	condition := strings.Repeat("{any: [", n) + "{visible: " + element + "}" + strings.Repeat("]}", n)
	mustParse(t, "steps: ["+strings.Repeat("{if: a, then: [", n)+"{launch: {package: a.b, wait: "+condition+"}}"+strings.Repeat("]}", n)+"]")
	mustParse(t, "steps:\n"+strings.Repeat("- home:\n  label: x\n", maxSteps))
}

func TestEveryMistakeAtOnce(t *testing.T) {
	text := []byte("steps:\n- tpa: a\n- tap: '{seriall}'\n- if: a\n  then:\n  - key: nope\nname: A\n")
	_, err := Parse("dir/f.yaml", text)
	places := regexp.MustCompile(`(?m)^dir/f.yaml:\d+:\d+`).FindAllString(err.Error(), -1)
	if got, want := strings.Join(places, " "), "dir/f.yaml:2:3 dir/f.yaml:3:8 dir/f.yaml:6:10 dir/f.yaml:7:7"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	e, _ := errors.AsType[*api.Error](err)
	if v := Validate("dir/f.yaml", text); v.Valid || !slices.Equal(v.Problems, e.Detail["problems"].([]api.Problem)) {
		t.Errorf("Validate disagrees: %+v", v)
	}
	v := Validate("", []byte("steps:\n"+strings.Repeat("- nope\n", 150)))
	if len(v.Problems) != maxProblems+1 || !strings.HasPrefix(v.Problems[maxProblems].Message, "50 more mistakes") {
		t.Errorf("got %d problems, the last %+v", len(v.Problems), v.Problems[len(v.Problems)-1])
	}
}

func TestNameFromTheFile(t *testing.T) {
	for file, want := range map[string]string{"a/Sign In_2.YAML": "sign-in-2", `C:\flows\x.yml`: "x", "-": "flow", "": "flow"} {
		if v := Validate(file, []byte("steps: [home]")); !v.Valid || v.Name != want || v.Steps != 1 || v.Problems == nil {
			t.Errorf("%q: got %+v, want the name %s", file, v, want)
		}
	}
}

func TestBuiltins(t *testing.T) {
	var got []string
	for _, name := range Builtins() {
		text, _ := Builtin(name)
		f := mustParse(t, string(text))
		if name != "examples/"+f.Name || f.Description == "" {
			t.Errorf("%s is named %q and described as %q", name, f.Name, f.Description)
		}
		got = append(got, f.Name+":"+f.Variables[0].Name)
	}
	want := "add-note:title dismiss-permission-dialog:answer open-app:package scroll-until-visible:text settings-open-entry:entry type-into-focused-field:text"
	if strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
	for _, name := range []string{"add-note", "examples/../examples/add-note", "examples", ""} {
		if _, ok := Builtin(name); ok {
			t.Errorf("%q is built in", name)
		}
	}
}

func TestRealMaestroFlowsAreRefusedByName(t *testing.T) {
	flows := 0
	err := filepath.WalkDir(lab.Corpus(t, "maestro"), func(path string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); err != nil || ext != ".yaml" && ext != ".yml" {
			return err
		}
		data, err := os.ReadFile(path)
		v := Validate(path, data)
		if strings.Contains(string(data), "\n---") {
			flows++
			if len(v.Problems) != 1 || !strings.Contains(v.Problems[0].Message, "Maestro") {
				t.Errorf("%s: %+v", path, v.Problems)
			}
		}
		return err
	})
	if err != nil || flows < 50 {
		t.Errorf("read %d flows: %v", flows, err)
	}
	t.Logf("%d flows", flows)
}

func FuzzParse(f *testing.F) {
	for _, name := range Builtins() {
		text, _ := Builtin(name)
		f.Add(text)
	}
	f.Add([]byte(everything))
	f.Fuzz(func(t *testing.T, data []byte) {
		flow, err := Parse("f", data)
		if err != nil {
			if !regexp.MustCompile(`^(f:\d+:\d+: .+\n?)+$`).MatchString(err.Error()) {
				t.Fatalf("a mistake has no place: %v", err)
			}
			return
		}
		_ = flow.CheckVariables(nil)
		for _, s := range flow.Steps {
			if s.Summary(nil) == "" {
				t.Fatalf("line %d has no summary", s.Line)
			}
		}
	})
}

func readManual(t *testing.T) []byte {
	t.Helper()
	manual, err := os.ReadFile("../../../docs/flows.md")
	if err != nil {
		t.Fatal(err)
	}
	return manual
}

func manualFlows(t *testing.T) (texts []string) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllSubmatch(readManual(t), -1) {
		texts = append(texts, string(block[1]))
	}
	if len(texts) == 0 {
		t.Fatal("found no flows")
	}
	return texts
}

func TestFlowsInTheManual(t *testing.T) {
	for _, text := range manualFlows(t) {
		mustParse(t, text)
	}
	manual := readManual(t)
	for _, syn := range syntaxes() {
		if !strings.Contains(string(manual), "`"+syn.name) {
			t.Errorf("the manual lacks the action %s", syn.name)
		}
	}
}
