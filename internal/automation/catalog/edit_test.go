package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

const byHand = `# The shop
package: a.b

roles:
    # at the top
    save: "id:save"   # the disk
    row:
      id: row  # by id
      text: "# 1"

# Never!
Never-Tap:
- Delete
- {text: Pay}  # costs money

notes: |
  # no comment
`

func role(name string, element any) []yamldoc.Field {
	return []yamldoc.Field{{Key: scalar(name), Value: toNode(element)}}
}

func item(element any) []yamldoc.Field { return []yamldoc.Field{{Value: toNode(element)}} }

func TestAnEditKeepsTheRestOfTheFile(t *testing.T) {
	for _, c := range []struct {
		text     string
		edit     edit
		old, new string
	}{
		{byHand, edit{"roles", 2, 2, role("no", "007")}, `"# 1"` + "\n", `"# 1"` + "\n    \"no\": \"007\"\n"},
		{byHand, edit{"roles", 0, 1, role("save", "Save")}, `"id:save"   #`, "Save #"},
		{byHand, edit{"roles", 1, 2, role("row", "Row")}, "row:\n      id: row  # by id\n      text: \"# 1\"", "# by id\n    row: Row"},
		{byHand, edit{"roles", 1, 2, nil}, "    row:\n      id: row  # by id\n      text: \"# 1\"\n", ""},
		{byHand, edit{"never_tap", 2, 2, item(map[string]any{"index": -1.0, "id": "x"})}, "money\n", "money\n- {id: x, index: -1}\n"},
		{byHand, edit{"never_tap", 0, 1, nil}, "- Delete\n", ""},
		{byHand, edit{"overlays", 0, 0, item("x")}, "no comment\n", "no comment\noverlays:\n  - x\n"},
		{"never_tap:\n  - a\n# end\n", edit{"never_tap", 0, 1, nil}, "  - a\n", ""},
		{"# top\nnever_tap: [a, 1.5] # why\nnotes: x # kept\n", edit{"never_tap", 2, 2, item("c")}, " [a, 1.5] # why", " # why\n  - a\n  - \"1.5\"\n  - c"},
		{"never_tap: {id: a}\n", edit{"never_tap", 1, 1, item("b")}, " {id: a}", "\n  - {id: a}\n  - b"},
		{"roles: {}\n", edit{"roles", 0, 0, role("a", "b")}, " {}", "\n  a: b"},
		{"# top\n{package: a.b}\n", edit{"roles", 0, 0, role("a", "b")}, "{package: a.b}", "package: a.b\nroles:\n  a: b"},
	} {
		root, err := parseYAML(c.text)
		if err != nil || !strings.Contains(c.text, c.old) {
			t.Fatalf("%q: %v", c.old, err)
		}
		if diff := cmp.Diff(strings.Replace(c.text, c.old, c.new, 1), c.edit.apply(c.text, root)); diff != "" {
			t.Errorf("(-want +got)\n%s", diff)
		}
	}
}

// checkEdit makes an edit to the never-tap list, and checks that nothing else has changed.
func checkEdit(text string, from, to int, element string) (string, error) {
	root, _ := parseYAML(text)
	e := edit{"never_tap", from, to, nil}
	if element != "" {
		e.with = item(element)
	}
	edited := e.apply(text, root)
	after, err := parseYAML(edited)
	if err != nil {
		return edited, err
	}
	old, now := section(root, e.section), section(after, e.section)
	if want := slices.Concat(old[:from], e.with, old[to:]); inline(collection(now)) != inline(collection(want)) || element != "" && now[from].Value.Value != element {
		return edited, fmt.Errorf("the list is %s", inline(collection(now)))
	}
	for _, f := range root.Fields {
		if got := after.Get(f.Key.Value); fold(f.Key.Value) != fold(e.section) && (got == nil || inline(got) != inline(f.Value)) {
			return edited, fmt.Errorf("%s has changed", f.Key.Value)
		}
	}
	return edited, nil
}

var layouts = []string{
	byHand,
	"---\nnever_tap: [a, b] # kept\nnotes: >-\n  x\n\n  y\n...\n# kept\n",
	"  never_tap:   # kept\n    -\n      id: a\n    # kept\n    - |\n      b\n      # text\n  notes: x\n",
	"{never_tap: [ # kept\n a,\n b\n], notes: 'x # y'} # kept\n",
	"notes: |+\n  x\n\n",
	"never_tap: ~ # kept\n",
}

func TestAnyEditsKeepTheMeaningAndTheComments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(layouts).Draw(t, "text")
		kept := strings.Count(text, "# kept") + strings.Count(text, "# Never!")
		for range 4 {
			root, _ := parseYAML(text)
			n := len(section(root, "never_tap"))
			from := rapid.IntRange(0, n).Draw(t, "from")
			element := rapid.OneOf(rapid.StringN(0, 8, -1), rapid.SampledFrom([]string{"", "null", "- a", "a: b", "a #b", "~", "1e3", "a\nb"})).Draw(t, "element")
			var err error
			if text, err = checkEdit(text, from, min(from+1, n), element); err != nil {
				t.Fatalf("%v:\n%s", err, text)
			}
		}
		if strings.Count(text, "# kept")+strings.Count(text, "# Never!") != kept {
			t.Fatalf("a comment is lost:\n%s", text)
		}
	})
}

func FuzzEdit(f *testing.F) {
	for _, text := range layouts {
		f.Add(text, uint8(1), "x")
	}
	f.Fuzz(func(t *testing.T, text string, at uint8, element string) {
		text = "package: a.b\n" + strings.TrimSuffix(text, "\n") + "\n"
		if _, err := parseProfile("f", "a.b", []byte(text)); err != nil || strings.ToValidUTF8(text+element, "") != text+element || strings.Contains(text, "\r") {
			return
		}
		root, _ := parseYAML(text)
		n := len(section(root, "never_tap"))
		from := int(at) % (n + 1)
		if edited, err := checkEdit(text, from, min(from+1, n), element); err != nil {
			t.Errorf("%v:\n%s", err, edited)
		}
	})
}
