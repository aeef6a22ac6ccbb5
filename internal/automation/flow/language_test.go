package flow

import (
	"fmt"
	"image"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// everything uses each action and each key.
const everything = `version: 1
name: all
description: Every word.
package: com.app
tags: [smoke]
variables: {user: null, count: 007}
roles: {save: "id:save"}
overlays:
  - {name: rate, guard: Rate us, dismiss: Later, max_dismissals: 3}
  - {name: ad, guard: "id:ad", key: back}
never_tap: [Pay, "@save"]
on_unknown: stop
timeouts: {step: 500ms, run: 60}
steps:
  - launch: {package: com.app, activity: .Main, fresh: true, wait: {app: com.app}}
  - stop_app
  - tap: {id: a, text: b, desc: c, cls: D, package: e.f, editable: true, clickable: true, focused: true, checked: true, selected: true, enabled: false, index: -1, within: {text_regex: g}}
    timeout: 2
    optional: true
    label: first
  - tap: {at: [0.5, 1]}
  - {long_press: {role: save, like: button}, ms: 900}
  - type: {text: "{user} {pool.mails}", into: a, clear: true, enter: true, secret: true}
  - clear
  - key: 66
  - home
  - back: {until: {any: [a, {not: {gone: b}}]}, presses: 2}
  - swipe: {direction: left, distance: 0.3, ms: 100, in: a}
  - swipe: {from: [0, 0], to: [1, 1]}
  - {scroll_to: a, direction: up, max_swipes: 3, in: b}
  - wait_for: {all: [{visible: a}, {activity: Main}]}
  - wait_gone: a
  - {assert: {equals: ["{count}", 7]}, message: no}
  - {if: a, then: [home], else: [back]}
  - {repeat: 2, until: a, steps: [home]}
  - repeat: {times: 2, until: a, steps: [home]}
  - {call: other, with: {a: 1}}
  - call: {flow: other, with: {a: 1}}
  - set: {var: a, from: b, attr: desc, regex: (c)}
  - set: {var: a, value: b}
  - set: {var: a, pool: b}
  - type: "{secret.shop}"
  - http: https://example.com/reset
  - http: {method: PUT, url: "https://example.com/{user}", headers: {X-Key: "{secret.api}"}, body: {a: [1]}, status: [200, 201], save: {var: a, json: b.0, regex: (c)}}
  - http: {url: "http://example.com", body: text, status: 204, save: {var: a, header: Location}}
  - http: {url: "http://example.com", save: a}
  - screenshot
  - screenshot: end
  - sleep: 1
  - fail: no
recorded:
  button: {class: Button}
`

const profile = `version: 1
package: com.app
notes: Ours.
roles: {pay: {text: Pay, cls: Button}, ad: "id:ad"}
overlays: [{name: ad, guard: "@ad", key: back}]
never_tap: ["@pay"]
`

func TestEveryActionIsInTheSample(t *testing.T) {
	kinds := map[string]bool{}
	for _, s := range mustParse(t, everything).Steps {
		kinds[fmt.Sprintf("%T", s.Action)] = true
	}
	// long_press is a Tap, and wait_gone a Wait.
	if len(kinds) != len(syntaxes())-2 {
		t.Errorf("only %v", kinds)
	}
}

func wantProblem(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "\n") {
		t.Errorf("%s:\n got %v\nwant %s", what, err, want)
	}
}

func TestMistakesInRulesAndControl(t *testing.T) {
	const steps = "\nsteps: [home]"
	for text, want := range map[string]string{
		"steps: [{repeat: 2}]":                                        `1:18: repeat needs "steps:" beside it`,
		"steps: [{repeat: {steps: [home]}}]":                          `repeat needs a number of times`,
		"steps: [{repeat: 10001, steps: [home]}]":                     `times must be a whole number from 0 to 10000`,
		"steps: [{repeat: {times: 1, steps: [home]}, steps: [home]}]": `"steps" is already given on line 1`,
		"steps: [{call: '{x}.yaml'}]":                                 `1:16: a called flow is read before the run`,
		"steps: [{set: {var: a}}]":                                    `set needs one of from, value and pool`,
		"steps: [{set: {var: a, value: b, pool: c}}]":                 `remove value or pool`,
		"steps: [{set: {var: serial, value: b}}]":                     `the farm sets "serial"`,
		"steps: [{set: {var: a, value: b, attr: id}}]":                `attr says what to take of an element`,
		"steps: [{set: {var: a, value: b, regex: '('}}]":              `1:41: the regular expression is not valid`,
		"steps: [{tap: {at: [100, 200]}}]":                            `fractions of the screen, not pixels`,
		"steps: [{wait_gone: {at: [0, 0]}}]":                          `only tap and long_press take a position`,
		"steps: [{tap: '@ada lovelace'}]":                             `write "text:@…"`,
		"recorded: {save: {class: A}}\nsteps: [{tap: {like: safe}}]":  `no entry "safe" under "recorded"; did you mean "save"?`,
		"recorded: {a: {klass: A}}" + steps:                           `1:16: `,
		"version: 2\nnew: key\nsteps: [fly]":                          `1:10: this is a flow of version 2, and this sf reads version 1; upgrade sf`,
		"version: 4.2" + steps:                                        `version is that of the file's format`,
		"never_tap: ['{a}']\nsteps: [{set: {var: a, value: b}}]":      `1:13: a rule holds from the start of its flow, so it cannot use "a"`,
		"roles: {r: '{a}'}\noverlays: [{name: a, guard: b, dismiss: '@r'}]\nsteps: [{set: {var: a, value: b}}]": `2:41: a rule holds from the start`,
		"steps: [{tap: 'regex:" + strings.Repeat("a{0,1000}", 11) + "'}]":                                       `the regular expression repeats too much`,
		"on_unknown: halt" + steps:                                          `1:13: on_unknown must be stop or continue`,
		"tags: a, b" + steps:                                                `write several as [smoke, login]`,
		"roles: {a: '@b', b: c}" + steps:                                    `1:12: a role cannot be made of another role`,
		"never_tap: ['{pool.a}']" + steps:                                   `only a step can take a line of a pool`,
		"overlays: [{name: a, guard: b}]" + steps:                           `an overlay needs "dismiss:"`,
		"overlays: [{name: a, guard: b, key: back}]" + steps:                `1:29: with "key: back" the guard needs an id`,
		"overlays: [{name: a, guard: 'id:b', key: home}]" + steps:           `the only key that closes a pop-up is back`,
		"overlays: [{name: a, guerd: b, dismiss: c}]" + steps:               `did you mean "guard"?`,
		"never_tap: [" + strings.Repeat("a, ", maxNeverTap+1) + "]" + steps: `the limit is 200`,
	} {
		_, err := Parse("f", []byte(text))
		wantProblem(t, text, err, want)
	}
}

func TestProfile(t *testing.T) {
	p, err := ParseProfile("p", []byte("\uFEFF"+strings.ReplaceAll(profile, "\n", "\r\n\r\n")))
	if err != nil || p.Package != "com.app" || len(p.Roles) != 2 || p.Overlays[0].MaxDismissals != 2 || len(p.NeverTap) != 1 {
		t.Errorf("got %+v, %v", p, err)
	}
	for text, want := range map[string]string{
		"":                                     `a profile needs its app`,
		"package: a.b\nnever_tap: ['@x']":      `p:2:13: there is no role "x"`,
		"package: a.b\nnever_tap: ['Pay {x}']": `p:2:13: a profile serves every flow, so it has no variables`,
		"version: 2\napps: [a.b]":              `p:1:10: this is a profile of version 2`,
		"package: a.b\nnevertap: [a]":          ``,
	} {
		_, err := ParseProfile("p", []byte(text))
		wantProblem(t, text, err, want)
	}
}

// files is a Source of flows by name.
type files map[string]string

func (f files) Flow(_, name string) (string, []byte, error) {
	if text, ok := f[name]; ok {
		return name, []byte(text), nil
	}
	return "", nil, fmt.Errorf("there is no flow %q", name)
}

func TestCalls(t *testing.T) {
	src := files{
		"login":  "variables: {user: null, realm: main}\nsteps: [{type: '{user} {realm}'}, {set: {var: session, value: x}}]",
		"broken": "steps: [{tapp: a}]",
		"ping":   "steps: [{call: pong}]",
		"pong":   "steps: [{call: ping}]",
		"9":      "steps: [home]",
	}
	// Each calls the next many times, which must cost no more than once.
	for i := range 9 {
		src[fmt.Sprint(i)] = "steps: [" + strings.Repeat(fmt.Sprintf("{call: '%d'},", i+1), 100) + "]"
	}
	for steps, want := range map[string]string{
		"{call: login, with: {user: a}}, {tap: '{session}'}": ``,
		"{call: login}":                  `login:1:13: the variable "user" has no value`,
		"{call: login, with: {usr: a}}":  `f:1:30: login has no variable "usr"; did you mean "user"?`,
		"{call: logn}":                   `f:1:16: there is no flow "logn"`,
		"{call: broken}, {call: broken}": `broken:1:10: there is no action "tapp"`,
		"{call: ping}":                   `pong:1:16: flows cannot call each other in a circle (ping calls pong calls ping)`,
		"{call: '2'}":                    ``,
		"{call: '2'}, {call: nest}":      `nest:1:16: calls are nested too deeply here: the limit is 8 levels`,
	} {
		src["nest"] = "steps: [{call: '2'}]"
		f, err := Load("f", []byte("steps: ["+steps+"]"), src)
		if err == nil {
			err = f.Check(Inputs{})
		}
		wantProblem(t, steps, err, want)
	}

	f, err := Load("f", []byte("steps: [{call: login, with: {user: '{who}'}}]"), src)
	if err != nil {
		t.Fatal(err)
	}
	if who, _ := f.variable("who"); !who.Typed || !f.Takes("realm") || f.Takes("user") {
		t.Errorf("got %+v", f.Variables)
	}
}

func TestCheckAgainstTheFarm(t *testing.T) {
	p, _ := ParseProfile("p", []byte(profile))
	farm := Inputs{Profiles: Profiles{"com.app": p}, Stored: func(name string) bool { return name == "city" }, Pool: func(name string) bool { return name == "mails" }}
	src := files{"pays": "steps: [{tap: '@pay'}]", "mails": "steps: [{type: '{pool.posts}'}]"}
	for text, want := range map[string]string{
		"package: com.app\nsteps: [{tap: '@pay'}, {type: '{city} {pool.mails}'}]": ``,
		"package: com.app\nsteps: [{call: pays}]":                                 ``,
		"roles: {pay: Pay}\nsteps: [{call: pays}]":                                ``,
		"package: com.other\nsteps: [{call: pays}]":                               `pays:1:15: there is no role "pay" in the flow or in the profile of com.other`,
		"package: com.app\nsteps: [{tap: '@pey'}]":                                `did you mean "pay"?`,
		"steps: [{tap: '@pay'}]":                                                  `give the flow the "package"`,
		"steps: [{type: '{town}'}]":                                               `the variable "town" has no value`,
		"steps: [{call: mails}]":                                                  `mails:1:16: the pool "posts" is empty`,
		"steps: [{set: {var: a, pool: posts}}]":                                   `the pool "posts" is empty`,
	} {
		f, err := Load("f", []byte(text), src)
		if err != nil {
			t.Fatal(err)
		}
		wantProblem(t, text, f.Check(farm), want)
		wantProblem(t, text+", with no farm", f.CheckVariables(nil), "")
	}
}

// What element.Name writes, a flow reads back as that element, whatever the app's text.
func TestANamedElementIsReadBack(t *testing.T) {
	piece := rapid.SampledFrom([]string{"id:", "regex:", "@", "{v}", "{{", "}", `"`, "'", `\`, "\n", "\t", "#", ": ", "a", "é", "😀", "\u200f", "\u00a0", "\x7f", "null", " "})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		tree := &uitree.Tree{}
		for i := range rapid.IntRange(1, 6).Draw(t, "nodes") {
			n := &uitree.Node{
				N: i, Class: "a.View", Bounds: image.Rect(0, 0, 9, 9), Text: text.Draw(t, "text"), Desc: text.Draw(t, "desc"),
				ID: rapid.SampledFrom([]string{"", "p:id/x", "y z", " "}).Draw(t, "id"), Enabled: rapid.Bool().Draw(t, "enabled"),
			}
			if i > 0 {
				n.Parent = tree.Nodes[rapid.IntRange(0, i-1).Draw(t, "parent")]
			}
			tree.Nodes = append(tree.Nodes, n)
		}
		for _, n := range tree.Nodes {
			named, _ := element.Name(tree, n)
			f, err := Parse("f", []byte("steps:\n- tap: "+named.YAML()))
			if err != nil {
				t.Fatalf("%s: %v", named.YAML(), err)
			}
			q, err := f.Steps[0].Action.(Tap).Target.Query(nil, nil)
			if found := q.FindAll(tree); err != nil || len(f.Variables) > 0 || len(found) != 1 || found[0] != n {
				t.Fatalf("%s finds %d: %v", named.YAML(), len(found), err)
			}
		}
	})
}

func FuzzParseProfile(f *testing.F) {
	f.Add([]byte(profile))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := ParseProfile("p", data)
		if err != nil {
			return
		}
		for _, e := range p.NeverTap {
			if _, err := e.Query(nil, p.Roles); err != nil {
				t.Errorf("accepted, and then: %v", err)
			}
		}
	})
}

// counted is a Source that counts what it is asked for.
type counted struct {
	files
	asked int
}

func (c *counted) Flow(from, name string) (string, []byte, error) {
	c.asked++
	return c.files.Flow(from, name)
}

func TestWideCallsCostNoMoreThanOne(t *testing.T) {
	var steps strings.Builder
	for i := range 500 {
		fmt.Fprintf(&steps, "- tap: '@role%d'\n- set: {var: a, pool: p%d}\n", i, i%3)
	}
	src := &counted{files: files{"a": "steps:\n" + steps.String()}}
	f, err := Load("f", []byte("steps:\n"+strings.Repeat("- call: a\n", maxSteps)), src)
	if err != nil {
		t.Fatal(err)
	}
	if src.asked != 1 || len(f.roles) != 500 || len(f.pools) != 3 {
		t.Errorf("read %d times, with %d roles and %d pools", src.asked, len(f.roles), len(f.pools))
	}
}

func TestPastedTextIsKeptAndWarnedOf(t *testing.T) {
	for rule, want := range map[string]string{
		"never_tap: [“Delete”]":                         "2:13: the curly quote",
		"never_tap:\n- Delete\u00a0":                    "3:3: this text starts or ends with a special space",
		"roles: {pay: ‘id:pay’}":                        "2:14: the curly quote",
		"overlays: [{name: a, guard: „b“, dismiss: c}]": "2:29: the curly quote",
		`never_tap: ["“Delete”"]`:                       "",
	} {
		text := "package: a.b\n" + rule
		profile, err := ParseProfile("p.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		for _, got := range [][]string{profile.Warnings("p.yaml"), mustParse(t, text+"\nsteps: [home]").Warnings} {
			if (len(got) == 0) != (want == "") || !strings.Contains(strings.Join(got, "\n"), want) {
				t.Errorf("%q: the warnings are %q, want %q", rule, got, want)
			}
		}
	}
	if _, err := Parse("f.yaml", []byte("steps:\n  – tap: Save")); err == nil || !strings.Contains(err.Error(), `2:3: "–" starts no list item`) {
		t.Errorf("a mistake does not name its cause: %v", err)
	}
	f := mustParse(t, "steps:\n- wait_gone: “Error”\n- tap: '“Quote”'")
	if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], "2:14: the curly quote") {
		t.Errorf("a step's warnings are %q", f.Warnings)
	}
}
