package yamldoc

import (
	"fmt"
	"strings"
	"testing"
)

func TestForeignFiles(t *testing.T) {
	for text, same := range map[string][]string{
		"a: 1\n---\n- b\n": {"a: 1", "- b"},
		"---\na: 1\n...\n---\n# none\n---\n- b\n---\n":        {"a: 1", "- b"},
		"a: |\n  x\n---\n- b":                                 {"a: \"x\\n\"", "- b"},
		"a: &x one two\nb: *x":                                {"a: one two\nb: one two"},
		"a: &x 'q'\n---\n[*x, *x]":                            {"a: 'q'", "['q', 'q']"},
		"- &x\n  k: v\n- *x":                                  {"- k: v\n- k: v"},
		"- t: &x\n    id: 1\n- u: *x\n":                       {"- t: {id: 1}\n- u: {id: 1}"},
		"a: &x\n- 1\n- 2\nb: *x":                              {"a: [1, 2]\nb: [1, 2]"},
		"a: &x |\n  text\nb: *x":                              {"a: \"text\\n\"\nb: \"text\\n\""},
		"a: &x {k: 1, l: 2}\nb:\n  <<: *x\n  l: 3":            {"a: {k: 1, l: 2}\nb: {k: 1, l: 3}"},
		"a: &x {k: 1}\nb: &y {k: 2, l: 2}\nc: {<<: [*x, *y]}": {"a: {k: 1}\nb: {k: 2, l: 2}\nc: {k: 1, l: 2}"},
	} {
		documents, err := ParseForeign([]byte(text), Limits{})
		if err != nil || len(documents) != len(same) {
			t.Errorf("%q: %d documents, %v", text, len(documents), err)
			continue
		}
		for i, plain := range same {
			if want, _ := Parse([]byte(plain), Limits{}); show(documents[i]) != show(want) {
				t.Errorf("%q: got %s, want %s", text, show(documents[i]), show(want))
			}
		}
		if _, err := Parse([]byte(text), Limits{}); err == nil {
			t.Errorf("Parse takes %q", text)
		}
	}
}

func TestForeignKeepsRepeatedKeys(t *testing.T) {
	documents, err := ParseForeign([]byte("a: 1\na: 2"), Limits{})
	if err != nil || len(documents[0].Fields) != 2 {
		t.Fatal(documents, err)
	}
}

// laughs returns a document in which each of so many lines stands for nine of the one above.
func laughs(lines int) string {
	text := []byte("l0: &l0 ha\n")
	for i := range lines {
		text = fmt.Appendf(text, "l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 9))
	}
	return string(text)
}

func TestForeignRefusals(t *testing.T) {
	limits := Limits{Bytes: 64 << 10, Depth: 8}
	for text, want := range map[string]string{
		laughs(3):                        "",
		laughs(30):                       "6:15: the aliases up to this one stand for more text",
		"a: *x":                          "1:4: no anchor &x",
		"a: &x [*x]":                     "1:8: no anchor &x",
		"a: &x 1\nb: {<<: *x}":           "2:5: << takes a mapping",
		"a: &x [[[[1]]]]\nb: [[[*x]]]":   "",
		"a: &x [[[[1]]]]\nb: [[[[*x]]]]": "2:8: lists and mappings are nested too deeply",
		"a: 1\n---\nb: !!str 2":          "3:4: YAML tags",
	} {
		_, err := ParseForeign([]byte(text), limits)
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseForeign(f *testing.F) {
	f.Add([]byte(laughs(2) + "---\n- &a {k: v}\n- <<: *a\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		documents, err := ParseForeign(data, Limits{Bytes: 4096})
		if err != nil {
			return
		}
		for _, d := range documents {
			if size := len(show(d)); size > 1<<20 {
				t.Fatalf("%d bytes stand for %d", len(data), size)
			}
		}
	})
}
