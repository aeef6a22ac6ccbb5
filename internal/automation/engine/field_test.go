package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// form is a device with the fields "user" at y=100 and "secret", for a
// password, at y=300, each with a label above it.
type form struct {
	*fake
	text    [2]string
	focus   int                 // -1 for none
	filter  func(string) string // what "user" makes of its text
	deaf    bool                // taps give no focus
	noIDs   bool
	hasHint bool // the dump has the hint attribute
	echo    bool // a label repeats the password
}

func newForm() *form {
	f := &form{fake: showing(), focus: -1, filter: func(s string) string { return s }}
	f.draw = func() (nodes []*uitree.Node) {
		for i, id := range []string{"user", "secret"} {
			n := button(cmp.Or(f.text[i], "Your "+id), 100+200*i)
			n.Class, n.Editable, n.Password, n.Focused = "EditText", true, i == 1, i == f.focus
			if n.Password && f.text[i] != "" {
				n.Text = strings.Repeat("•", len(f.text[i]))
			}
			if !f.noIDs {
				n.ID = id
			}
			if f.hasHint {
				n.Hint = "Your " + id
			}
			nodes = append(nodes, withID(id+"_frame", view("TextInputLayout", 200*i, 200+200*i, label("The "+id, 200*i), n)))
		}
		if f.echo {
			nodes = append(nodes, label("Wrong: "+strings.ToUpper(f.text[1]), 500))
		}
		return nodes
	}
	f.on = func(call string) {
		switch verb, rest, _ := strings.Cut(call, " "); {
		case verb == "tap" && !f.deaf && (rest == "500 150" || rest == "500 350"):
			f.focus = strings.Count(rest, "3")
		case verb == "type":
			f.text[f.focus] += rest
		case verb == "clear":
			f.text[f.focus] = ""
		}
		f.text[0] = f.filter(f.text[0])
	}
	return f
}

func TestTyping(t *testing.T) {
	filled := func(f *form) { f.text, f.focus = [2]string{"old", "pw"}, 0 }
	for _, tt := range []struct {
		name, step       string
		setUp            func(*form)
		err, calls, note string
	}{
		{"into", "type: {text: ann, into: 'id:user', enter: true}", func(f *form) { f.hasHint = true },
			"", "dump, tap 500 150, dump, type ann, dump, key ENTER", ""},
		{"by its hint", "type: {text: ann, into: Your user}", func(f *form) { f.noIDs = true },
			"", "dump, tap 500 150, dump, key MOVE_END, type ann, dump", ""},
		{"by its frame", "type: {text: ann, into: 'id:user_frame'}", func(f *form) { f.hasHint = true },
			"", "dump, tap 500 150, dump, type ann, dump", ""},
		{"focused", "type: er", filled, "", "dump, type er, dump", ""},
		{"already focused", "type: {text: new, into: 'id:user', clear: true}", filled, "", "dump, clear 3, type new, dump", ""},
		{"a password", "type: {text: pw, into: 'id:secret', clear: true}", filled, "", "dump, tap 500 350, dump, clear 64, type pw", ""},
		{"clear", "clear: ", func(f *form) { filled(f); f.hasHint = true }, "", "dump, clear 3, dump", ""},
		{"clear down to the hint", "type: {text: '', clear: true}", filled, "", "dump, clear 3, dump, clear 9, dump", `"Your user", which is taken for its hint`},
		{"a mask", "type: 5551234", func(f *form) { f.focus, f.filter = 0, strings.NewReplacer("5551", "555-1").Replace },
			"", "dump, type 5551234, dump", `reformatted the text to "555-1234"`},

		{"no focus", "type: ann", func(*form) {}, `no field has the focus; name one with "into"`, "dump, front", ""},
		{"the focus stays behind", "type: {text: pw, into: 'id:secret'}", func(f *form) { filled(f); f.deaf = true },
			"the tap did not give the focus", "dump, tap 500 350, dump, front", ""},
		{"the same without ids", "type: {text: pw, into: {editable: true, index: 1}}", func(f *form) { filled(f); f.deaf, f.noIDs = true, true },
			"the tap did not give the focus", "dump, tap 500 350, dump, front", ""},
		{"a label is not its field", "type: {text: pw, into: The secret}", filled,
			"the tap did not give the focus", "dump, tap 500 250, dump, front", ""},
		{"cut short", "type: {text: annabel, enter: true}, optional: true", func(f *form) { f.focus, f.filter = 0, func(s string) string { return s[:min(len(s), 3)] } },
			`the field shows "ann", which is not what was typed`, "dump, type annabel, dump, front", ""},
		{"cannot be cleared", "clear: ", func(f *form) { filled(f); f.hasHint, f.filter = true, func(string) string { return "old" } },
			`the field could not be emptied: it shows "old"`, "dump" + strings.Repeat(", clear 3, dump", 4) + ", front", ""},
		{"a lost connection", "type: ann", func(f *form) { f.focus, f.faults = 0, map[string][]error{"type": {errDropped}} },
			"the text may or may not have reached the app", "dump, type ann, dump, front", ""},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			f := newForm()
			tt.setUp(f)
			report, err := play(t, f, "{"+tt.step+", timeout: 0}")
			wantError(t, err, tt.err)
			wantEqual(t, "calls", strings.Join(f.calls, ", "), tt.calls)
			if note := report.Steps[0].Note; !strings.Contains(note, tt.note) || tt.note == "" && note != "" {
				t.Errorf("got the note %q, want %q", note, tt.note)
			}
		})
	}
}

func TestCompare(t *testing.T) {
	for _, tt := range []struct {
		before, typed, after string
		replaced             bool
		want                 verdict
	}{
		{"Title", "abc", "abc", false, exact},
		{"old ", "abc", "old abc", false, exact},
		{"one\ntwo", "abc", "oneabc\ntwo", false, inserted},
		{"abc abc", "abc", "abc abc", false, differs},
		{"Title", "it", "Title", false, differs},
		{"Title", "it", "Title", true, differs},
		{"", "abc", "", false, differs},
		{"", "abcd", "abd", false, differs},
		{"", "hello", "Hello", false, reformatted},
		{"", "form", "from", false, differs},
		{"", "4111111111111111", "4111 1111 1111 1111", true, reformatted},
		{"", "555-123-4567", "(555) 123 4567", true, reformatted},
		{"", "1.5", "15", false, differs},
		{"", "-5", "5", false, differs},
		{"", "a b", "ab", false, differs},
		{"", "a@b.c", "ab.c", false, differs},
		{"Search", "goo", "google.com", true, reformatted},
		{"old text", "new", "old new", true, differs},
		{"old text", "new", "newtext", true, differs},
		{"", "1234", "••••", false, concealed},
	} {
		if got := compare(tt.before, tt.after, tt.typed, tt.replaced); got != tt.want {
			t.Errorf("%+v: got %v", tt, got)
		}
	}
}

func TestACodeSpreadOverBoxes(t *testing.T) {
	for kept, want := range map[string]string{"123": "", "12": "which is not what was typed"} {
		bubble(t, kept, func(t *testing.T) {
			d, typed := showing(), ""
			d.draw = func() (boxes []*uitree.Node) {
				for i := range 3 {
					box := withID(fmt.Sprint("digit", i), button(typed[min(i, len(typed)):min(i+1, len(typed))], 0))
					box.Editable, box.Focused = true, i == min(len(typed), 2)
					boxes = append(boxes, box)
				}
				return boxes
			}
			d.on = func(call string) {
				if call == "type 123" {
					typed = kept
				}
			}
			_, err := play(t, d, "{type: 123}")
			wantError(t, err, want)
		})
	}
}

func TestScrub(t *testing.T) {
	v := newVeil(nil)
	for _, secret := range []string{"abcd", "cdef", "42", `a"b\`, "pä§s", " "} {
		v.add(secret)
	}
	for text, want := range map[string]string{
		"x ABCDEF abcd.":      "x ••• •••.",
		"42, 1420, room42":    "•••, 1420, room42",
		`a"b\ and "a\"b\\"`:   `••• and "•••"`,
		"İstanbul pä§s ab cd": "İstanbul ••• ab cd",
	} {
		wantEqual(t, text, v.scrub(text), want)
	}
}

// Without ids, a field is known by its place among the others, and the keyboard
// can push some of those off the screen.
func TestTheKeyboardHidesAnotherField(t *testing.T) {
	for deaf, want := range map[bool]string{false: "", true: "the tap did not give the focus"} {
		bubble(t, fmt.Sprint("deaf ", deaf), func(t *testing.T) {
			f := newForm()
			f.noIDs, f.deaf, f.focus = true, deaf, 1
			draw, extra := f.draw, button("Your age", 0)
			extra.Class, extra.Editable = "EditText", true
			f.draw = func() []*uitree.Node {
				if f.input() == "" {
					return append([]*uitree.Node{extra}, draw()...)
				}
				return draw()
			}
			_, err := play(t, f, "{type: {text: ann, into: Your user}}")
			wantError(t, err, want)
			wantEqual(t, "the other field", f.text[1], "")
		})
	}
}

func TestSecretsStayOutOfReports(t *testing.T) {
	const secret = `hunter"2`
	for _, tt := range []struct {
		name, variable, steps string
		leaks                 bool
	}{
		{"a plain variable does show", "word", "{type: {text: '{word}', into: 'id:user'}}, {tap: 'x{word}'}", true},
		{"by name", "password", "{tap: 'x{password}', optional: true}, {type: {text: '{password}', into: 'id:user'}}, {fail: '{password}'}", false},
		{"by a word of the farm's", "iban", "{assert: {equals: ['{iban}', x]}, message: '{iban}'}", false},
		{"by secret: true", "word", "{wait_gone: '{word}'}, {type: {text: '{word}', into: 'id:user', secret: true}}, {tap: 'regex:x{word}'}", false},
		{"cut short", "pin", "{type: {text: 'xxxx{pin}', into: 'id:user'}}", false},
		{"by its field", "word", "{wait_gone: '{word}'}, {type: {text: '{word}', into: 'id:secret'}}, {tap: Wrong}", false},
		{"a literal", "", `{type: {text: 'hunter"2', into: 'id:secret'}}, {tap: 'hunter"2'}`, false},
		{"its field is never found", "", `{type: {text: 'hunter"2', into: 'id:none'}}`, false},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			d := newForm()
			d.echo, d.filter = true, func(s string) string { return s[:min(len(s), 10)] }
			var said strings.Builder
			opts := Options{SecretWords: []string{"iban"}, OnStep: func(_, _ int, summary string) { said.WriteString(summary) }}
			if tt.variable != "" {
				opts.Variables = map[string]string{tt.variable: secret}
			}
			report, err := Run(t.Context(), d, parse(t, "steps: ["+tt.steps+"]"), opts)
			if err == nil || report.Failure.Screen == nil {
				t.Fatalf("want a failure with its screen, got %v", err)
			}
			_ = json.NewEncoder(&said).Encode([]any{report, err.Error()})
			if leaks := strings.Contains(strings.ToLower(said.String()), "hunter"); leaks != tt.leaks {
				t.Errorf("the text shows: %t, in %s", leaks, &said)
			}
		})
	}
}

func TestAPopUpCutsTheTextShort(t *testing.T) {
	for name, tt := range map[string]struct {
		field     int
		held      string
		arrives   int
		want, err string
		typings   int
	}{
		"a text":              {0, "", 2, "abcd", "", 2},
		"a password":          {1, "", 2, "abcd", "", 2},
		"all of it arrived":   {1, "", 4, "abcd", "", 1},
		"the app emptied it":  {1, "", 0, "", "", 1}, // as after a wrong PIN, which must not be tried again
		"the field held more": {0, "old", 2, "oldab", "not what was typed", 1},
	} {
		bubble(t, name, func(t *testing.T) {
			d := newForm()
			d.hasHint, d.focus, d.text[tt.field] = true, tt.field, tt.held
			page, react := d.draw, d.on
			d.on = func(call string) {
				switch react(call); {
				case call == "type abcd" && strings.Count(d.input(), "type") == 1:
					d.text[tt.field], d.draw = tt.held+"abcd"[:tt.arrives], showing(label("Rate us", 500), button("Later", 600)).draw
				case call == "tap 500 650":
					d.draw = page
				}
			}
			_, err := Run(t.Context(), d, parse(t, "overlays: [{name: rate, guard: Rate us, dismiss: Later}]\nsteps: [{type: abcd}]"), Options{})
			wantError(t, err, tt.err)
			wantEqual(t, "the field", d.text[tt.field], tt.want)
			wantEqual(t, "times typed", strings.Count(d.input(), "type"), tt.typings)
		})
	}
}
