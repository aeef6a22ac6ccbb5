package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      `null`,
		"# only a comment\n":                    `null`,
		"---\na: 1\n...\n":                      `{a:"1"}`,
		"a: 1\n---\n":                           `{a:"1"}`,
		"%YAML 1.2\n---\na: 1\n":                `{a:"1"}`,
		"a: [007, 1.10, 0x1F, no, 1_000, .inf]": `{a:["007" "1.10" "0x1F" "no" "1_000" ".inf"]}`,
		"a:\nb: ~\nc: null\nd: 'null'\ne: ''":   `{a:null b:null c:null d:"null" e:""}`,
		"null: 1\ntrue: 2":                      `{null:"1" true:"2"}`,
		"a:\n- 1\n-\n- x: 2\n  y:\nb:":          `{a:["1" null {x:"2" y:null}] b:null}`,
		"a:\tb\tc\t# note\nd: \"e\tf\"\ng: 1":   `{a:"b\tc" d:"e\tf" g:"1"}`,
		"a:   \n  b: c   \n  \t\n  d: e":        `{a:{b:"c" d:"e"}}`,
		"a: {any: [id:x, regex:y], u: h://x:1}": `{a:{any:["id:x" "regex:y"] u:"h://x:1"}}`,
		"a: {b: 12:30, c:[1], d}":               `{a:{b:"12:30" c:["1"] d:null}}`,
		"{\n\t\"a\":1,\n\t\"b\": [true]\n}":     `{a:"1" b:["true"]}`,
		"a: <b> & c, [d] {e} it's #1":           `{a:"<b> & c, [d] {e} it's"}`,
		"a: one\n  two\n\n  three\nb: é 東":      `{a:"one two\nthree" b:"é 東"}`,
		`a: 'it''s \d "x"'`:                     `{a:"it's \\d \"x\""}`,
		`a: "\x41\u00e9\ud83d\ude00\t\\\""`:     `{a:"Aé😀\t\\\""}`,
		"a: \"one \\\n   two\n\n  three\"":      `{a:"one two\nthree"}`,
		"a: |\n  x  \n\n   \ty # z\n\nb: 1":     `{a:"x  \n\n \ty # z\n" b:"1"}`,
		"a: |-\n  x \nb: |+\n  y\n\nc: |\nd: >": `{a:"x " b:"y\n\n" c:"" d:""}`,
		"a: >\n  x\n  y\n\n  z\n    in\n  out":  `{a:"x y\nz\n  in\nout"}`,
		"- a: |2 # note\n      x\n  b: 1":       `[{a:"  x\n" b:"1"}]`,
		"a: |\n  - x\n  ---\n  &y *z\n# end":    `{a:"- x\n---\n&y *z\n"}`,
	} {
		if n, err := Parse([]byte(text), Limits{}); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if show(n) != want {
			t.Errorf("%q:\n got %s\nwant %s", text, show(n), want)
		}
	}
}

func TestPositions(t *testing.T) {
	root, err := Parse([]byte("# é\n\nsteps:  \n\n  - tap:\t\"é\tx\"\n  - é: {a: b,  c: [d]}   \n  - text: |\n      x\n\n  -   last   \n"), Limits{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	var walk func(*Node)
	walk = func(n *Node) {
		got = append(got, fmt.Sprintf("%d:%d", n.Line, n.Column))
		for _, item := range n.Items {
			walk(item)
		}
		for _, f := range n.Fields {
			walk(f.Value)
		}
	}
	walk(root)
	if got, want := strings.Join(got, " "), "3:1 5:3 5:5 5:10 6:5 6:8 6:12 6:19 6:20 7:5 7:11 10:7"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	for _, tt := range []struct{ text, want string }{
		{"a:\n\tb: 1", "2:1: this line is indented with a tab"},
		{"a:\n  \t- b", "2:3: this line is indented with a tab"},
		{"a:\n\u00a0\u00a0b: 1", "2:1: this is a special space (U+00A0)"},
		{"a:\u00a0b\nc: d", "1:3: this is a special space"},
		{"a:\n-\u00a0b", "2:2: this is a special space"},
		{"```yaml\na: b\n```", "1:1: ``` is Markdown"},
		{"a: {b: c d: e}", `1:8: there is a second ": " here; add the comma`},
		{"a: 1\n\n---\nb: 2", "3:1: a second document"},
		{"a: &x 1", "1:4: YAML anchors"},
		{"a: *x", "1:4: YAML aliases"},
		{"a: !!str 1", "YAML tags"},
		{"? a\n: b", "1:1: complex keys"},
		{"a: 1\nb: 2\n\n'a': 3", `4:1: the key "a" is already on line 1`},
		{"a: {b: 1, b: 2}", `1:11: the key "b" is already on line 1`},
		{"a: \"b\nc: d", `1:4: this " is never closed`},
		{"a: 'it's'", "1:"},
		{`a: "\d+"`, "backslash"},
		{`a: "C:\xyz\n"`, "1:4: this backslash"},
		{"a: @role", "1:4: text that starts with @"},
		{"a: b: c", `there is a second ": "`},
		{"a: [1, 2", "1:4: this [ is never closed"},
		{"a: {b: 1", "1:4: this { is never closed"},
		{"- a: {b: 1\n- c", "2:1: "},
		{"a: {x} y", "1:8: this does not fit"},
		{"a: 1\nb:2\n", `2:1: expected "key: value" here, with a space`},
		{"- home\n\n - back\n", "3:2: this dash would continue"},
		{"- a: b\n    - c: d\n- e", "2:5: this dash would continue"},
		{"a: b\x00", "1:5: there is a control character"},
		{"a:\n  b:\n    c:\n      d: [e]", "4:10: lists and mappings are nested too deeply here: the limit is 4"},
		{"a:\n- b:\n  - c: 1", "3:5: lists and mappings are nested too deeply"},
		{strings.Repeat("#", 1025), "the file is too large: the limit is 1.0 KiB"},
	} {
		n, err := Parse([]byte(tt.text), Limits{Bytes: 1024, Depth: 4})
		if err == nil {
			t.Errorf("%q: read as %s", tt.text, show(n))
		} else if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q:\n got %v\nwant %s", tt.text, err, tt.want)
		}
	}
}

// heavy holds inputs on which the bare parser takes quadratic time or memory.
// want is a part of the refusal, or "" if the input is read.
func heavy(size int) []struct{ name, text, want string } {
	fill := func(s string) string { return strings.Repeat(s, size/len(s)) }
	var keys strings.Builder
	for i := range maxKeys + 1 {
		fmt.Fprintf(&keys, "k%d: 1\n", i)
	}
	return []struct{ name, text, want string }{
		{"brackets", fill("["), "nested too deeply"},
		{"braces", fill("{a: "), "nested too deeply"},
		{"dashes", fill("- "), "nested too deeply"},
		{"colons", fill("a: "), "nested too deeply"},
		{"keys", keys.String(), "too many keys: the limit is 5000"},
		{"empty items", fill("-\n"), "have no value"},
		{"empty keys", fill("- a:\n"), "have no value"},
		{"bare keys", "[" + fill("{a},") + "]", "have no value"},
		{"documents", fill("a\n---\n"), "second document"},
		{"angles", fill("<"), ""},
		{"tabs", `"` + fill("\t") + `x"`, ""},
		{"blank lines", "a: |\n x\n" + fill("\n"), ""},
		{"long key", fill("k") + ": [" + fill("1,") + "]", ""},
		{"long list", fill("- a: b\n"), ""},
		{"long text", "a: " + fill("b\n "), ""},
	}
}

func TestHeavyInput(t *testing.T) {
	for _, tt := range heavy(32 << 10) {
		_, err := Parse([]byte(tt.text), Limits{})
		if (err == nil) != (tt.want == "") || !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%s: got %v, want %q", tt.name, err, tt.want)
		}
	}
}

func BenchmarkHeavyInput(b *testing.B) {
	for _, tt := range heavy(256 << 10) {
		b.Run(tt.name, func(b *testing.B) {
			for b.Loop() {
				_, _ = Parse([]byte(tt.text), Limits{})
			}
		})
	}
}

func TestFileVariants(t *testing.T) {
	const clean = "a: é\nb: |\n  x\n  y\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16, strings.ReplaceAll(clean, "é", "\xe9")} {
		if n, err := Parse([]byte(text), Limits{}); err != nil || show(n) != `{a:"é" b:"x\ny\n"}` {
			t.Errorf("%q: got %+v, %v", text, n, err)
		}
	}
}

func TestAccessors(t *testing.T) {
	for text, want := range map[string]string{
		"010":  "false false, 10 true, 10 true",
		"1.5":  "false false, 0 false, 1.5 true",
		"Yes":  "true true, 0 false, 0 false",
		"OFF":  "false true, 0 false, 0 false",
		"NaN":  "false false, 0 false, 0 false",
		"0x10": "false false, 0 false, 0 false",
	} {
		n := &Node{Kind: Scalar, Value: text}
		if got := fmt.Sprint(n.Bool()) + ", " + fmt.Sprint(n.Int()) + ", " + fmt.Sprint(n.Float()); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// JSON is YAML, so encoding/json is an independent writer of any text.
func TestReadsAnyJSON(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("ab \t\n\"'\\:#-<{}[],&*é😀\x01")))
	rapid.Check(t, func(t *rapid.T) {
		data, _ := json.MarshalIndent(rapid.MapOf(text, rapid.SliceOf(text)).Draw(t, "value"), "", "\t")
		var want any
		_ = json.Unmarshal(data, &want)
		if got, err := Parse(data, Limits{}); err != nil || !sameValue(got, want) {
			t.Fatalf("%s: got %+v, %v", data, got, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("a:\n  - b: {c: [d, 'e', \"f\\n\"]}\n  - |+\n    g\n\nh: >2-\n   i\n")
	f.Fuzz(func(t *testing.T, text string) {
		n, err := Parse([]byte(text), Limits{})
		if e, ok := errors.AsType[*Error](err); (n == nil) != ok || ok && (e.Line < 1 || e.Line > len(text)+1 || e.Column < 1) {
			t.Fatalf("got %v, %#v", n, err)
		}
	})
}
