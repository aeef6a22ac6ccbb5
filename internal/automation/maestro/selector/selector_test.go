package selector

import (
	"errors"
	"image"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

// engines returns the pattern as each engine that takes it has it.
func engines(source string) []pattern {
	translated, ok := fromJava(source)
	return slices.DeleteFunc([]pattern{linear(translated), backtracking(translated, source)}, func(p pattern) bool { return p == nil || !ok })
}

func TestTheEnginesAgree(t *testing.T) {
	parts := strings.Fields(`a B é 1 . .* + ? *? {2} | ( ) (?: (?-i) ^ $ [a-c] [^a] \d \W \s \n \. \pL \Qa.\E`)
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4).Draw(t, "pattern"), "")
		both := engines(source)
		for _, text := range []string{"", "a", "A", "aa", "b", "É", "1", "a.", "a\n", "\n", " ", "ab", "a1"} {
			if len(both) == 2 {
				first, _ := both[0](text)
				if second, err := both[1](text); first != second || err != nil {
					t.Fatalf("%s on %q: %t, and %t, %v", source, text, first, second, err)
				}
			}
		}
	})
}

func TestPatternsAreJavas(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{"save", "SAVE", "Save all"},
		{"éa.", "ÉA\n", "éa"},
		{`é\b.*`, "é a", "éa"},
		{"a|ab", "ab", "abc"},
		{`(?!Un).*done`, "well done", "Undone"},
		{`(?<x>a)(b)\1\k<x>`, "abaa", "abba"},
		{`\d+\s\w`, "42 a", "٤٢ a"},
		{`1\hkm`, "1\u00a0km", "1\nkm"},
		{`[\w-.]+`, "a-b.c", "a,b"},
		{`[^\d\s]+`, "abc", "a c"},
		{`[a-z&&[^aeiou]]+`, "xyz", "xaz"},
		{`[a[0-9]]+`, "a1", "a]"},
		{`[]^]+`, "]^", "a"},
		{`\p{Alpha}\P{Digit}\p{Punct}`, "ab!", "a1!"},
		{`\p{IsCyrillic}\pL`, "да", "da"},
		{`\Q1+1\E=2`, "1+1=2", "11=2"},
		{`\Q(open`, "(open", "open"},
		{`a*+a|b`, "b", "aa"},
		{`(?-i)Ok`, "Ok", "OK"},
		{`(?u)ö\_\<b\>\€`, "Ö_<b>€", "o_<b>€"},
		{`\x{1F600}{2}`, "😀😀", "😀"},
		// What Java refuses stands for itself.
		{"Total (net", "total (NET", "Total net"},
		{"a.b {x}", "A.B {x}", "a-b {x}"},
		{"a)(b", "a)(b", "ab"},
		{"*.txt", "*.TXT", "a.txt"},
		{"[beta", "[Beta", "b"},
		{`C:\`, `c:\`, "C:"},
	} {
		p, err := compile(c.pattern)
		lab.Check(t, err)
		for text, want := range map[string]bool{c.yes: true, c.no: false} {
			for _, p := range append(engines(c.pattern), p) {
				if got, err := p(text); got != want || err != nil {
					t.Errorf("%s on %q: %t, %v", c.pattern, text, got, err)
				}
			}
		}
	}
}

// node makes a node whose Class is its name in a test.
func node(name, text string, x, y, w, h int, children ...*uitree.Node) *uitree.Node {
	return &uitree.Node{Class: name, Text: text, Bounds: image.Rect(x, y, x+w, y+h), Children: children, Enabled: true}
}

func tree(root *uitree.Node) *uitree.Tree {
	t := &uitree.Tree{Display: image.Pt(1000, 1000), Roots: []*uitree.Node{root}}
	var add func(*uitree.Node)
	add = func(n *uitree.Node) {
		t.Nodes = append(t.Nodes, n)
		for _, child := range n.Children {
			add(child)
		}
	}
	add(root)
	return t
}

func text(pattern string) *Selector { return &Selector{Text: &pattern} }

func TestRules(t *testing.T) {
	with := func(n *uitree.Node, change func(*uitree.Node)) *uitree.Node { change(n); return n }
	screen := tree(node("root", "", 0, 0, 1000, 1000,
		node("row2", "", 0, 300, 1000, 100,
			node("pears", "Pears", 0, 300, 200, 100),
			node("box", "", 700, 300, 300, 100, node("buy2", "Buy", 800, 300, 100, 100))),
		node("row1", "Apples", 0, 100, 1000, 100,
			node("apples", "Apples", 0, 100, 200, 100),
			node("buy1", "Buy", 800, 100, 120, 100)),
		with(node("buy3", "", 500, 500, 300, 100), func(n *uitree.Node) { n.Desc, n.Clickable, n.ID = "Buy", true, "app:id/buy_all" }),
		with(node("field", "", 0, 600, 900, 50), func(n *uitree.Node) { n.Hint, n.Focused = "Your\nname", true }),
		with(node("price", "$5 (net)", 0, 700, 900, 50), func(n *uitree.Node) { n.Enabled = false }),
		node("terms", strings.Repeat("x", 201), 0, 800, 900, 50),
		node("edge", "Edge", 0, 980, 900, 100),
		node("sliver", "Sliver", 0, 995, 900, 100),
		with(node("hidden", "Hidden", 0, 0, 10, 10), func(n *uitree.Node) { n.Hidden = true }),
	))
	screen.Toasts = []*uitree.Node{node(toastClass, "Sent", 0, 0, 0, 0)}
	screen.Covers = []uitree.Cover{{}, {Root: node("key", "Go", 900, 900, 100, 90)}}
	buy := new("Buy")
	for _, c := range []struct {
		*Selector
		want string
	}{
		{text("Apples"), "apples"},
		{text("Apple"), ""},
		{text("Buy"), "buy3"},
		{text("your name"), "field"},
		{text("$5 (net)"), "price"},
		{text("Edge"), "edge"},
		{text("Sliver|Hidden"), ""},
		{text("Sent"), toastClass},
		{text("Go"), "key"},
		{&Selector{ID: new("BUY_.*")}, "buy3"},
		{&Selector{ID: new("app:id/buy_all"), Text: buy}, "buy3"},
		{&Selector{ID: new("id/buy_all")}, ""},
		{&Selector{Text: buy, Index: new("0")}, "buy1"},
		{&Selector{Text: buy, Index: new("1.0")}, "buy2"},
		{&Selector{Text: buy, Index: new("-1")}, "buy3"},
		{&Selector{Text: buy, Index: new("3")}, ""},
		{&Selector{Text: buy, Index: new("-4")}, ""},
		{&Selector{Text: buy, Above: text("Pears")}, "buy1"},
		{&Selector{Text: buy, Below: text("Apples"), Above: &Selector{ID: new("buy_all")}}, "buy2"},
		{&Selector{Text: buy, Below: text("Apples")}, "buy3"}, // not the nearest
		{&Selector{Text: buy, Below: text("Nothing")}, ""},
		{&Selector{Text: buy, RightOf: &Selector{ID: new("buy_all")}}, "buy2"},
		{&Selector{Text: buy, LeftOf: text("Pears")}, ""},
		{&Selector{Text: buy, ChildOf: &Selector{ContainsChild: text("Apples")}}, "buy1"},
		{&Selector{Text: buy, ChildOf: text("Nothing")}, ""},
		{&Selector{ContainsChild: text("Pears")}, "row2"},
		{&Selector{ContainsDescendants: []*Selector{text("Pears"), text("Buy")}}, "root"},
		{&Selector{ContainsDescendants: []*Selector{text("Pears"), text("Buy")}, Index: new("-1")}, "row2"},
		{&Selector{ContainsDescendants: []*Selector{text("Pears"), text("Nothing")}}, ""},
		{&Selector{Width: new(118), Height: new(100), Tolerance: 2}, "buy1"},
		{&Selector{Width: new(118)}, ""},
		{&Selector{Traits: []Trait{Square}}, "buy2"},
		{&Selector{Traits: []Trait{HasText, LongText}}, "terms"},
		{&Selector{Enabled: new(false)}, "price"},
		{&Selector{Focused: new(true), Checked: new(false), Selected: new(false)}, "field"},
	} {
		found, err := c.Find(screen)
		got := ""
		if found != nil {
			got = found[0].Class
		}
		if got != c.want || err != nil {
			t.Errorf("%s finds %q, %v; want %q", c.Selector, got, err, c.want)
		}
	}
	if near := text("Pear").Nearest(screen, 3); len(near) != 1 || near[0].Class != "pears" {
		t.Errorf("the nearest are %v", near)
	}
}

func TestARunawayPatternIsStopped(t *testing.T) {
	screen := tree(node("n", strings.Repeat("a", 60), 0, 0, 10, 10))
	if found, err := text(`(a|aa)+\1`).Find(screen); len(found) != 1 || err != nil {
		t.Fatal(found, err)
	}
	if _, err := text(`(a|aa)+\1[^a]`).Find(screen); !errors.Is(err, ErrRunaway) || strings.Contains(err.Error(), "aaaa") {
		t.Errorf("got %v", err)
	}
}

// Each text and id that shows on a real screen is found, as it stands and as a pattern.
func TestRealScreens(t *testing.T) {
	sought := 0
	for _, file := range lab.CorpusFiles(t, "screens/*.xml") {
		data, err := os.ReadFile(file)
		lab.Check(t, err)
		screen, err := uitree.Parse(data)
		if err != nil {
			continue
		}
		for i, n := range screen.Nodes {
			if i%3 != 0 || !n.Visible() || Share(n, image.Rectangle{Max: screen.Size()}) < 0.1 || len(n.Text) > MaxPattern/2 {
				continue
			}
			for _, s := range []*Selector{text(n.Text), {Text: new(regexp.QuoteMeta(n.Text)), ID: new(regexp.QuoteMeta(n.ID))}} {
				found, err := s.Find(screen)
				if sought++; len(found) != 1 || err != nil || s.ID != nil && !strings.EqualFold(found[0].ID, n.ID) && n.ID != "" {
					t.Errorf("%s: %.100s finds %v, %v", file, s, found, err)
				}
			}
		}
		if found, _ := text("no screen says this.*").Find(screen); found != nil {
			t.Errorf("%s: found %v", file, found[0])
		}
	}
	if sought < 1000 {
		t.Errorf("only %d selectors were tried", sought)
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?i)[a-z&&[^\d]]\p{Alpha}{2}\Q(`, "abc(")
	f.Fuzz(func(t *testing.T, source, shown string) {
		if len(source) > 200 || len(shown) > 20 {
			return
		}
		screen := tree(node("root", shown, 0, 0, 9, 9, node("n", source, 0, 0, 9, 9)))
		if found, err := text(source).Find(screen); len(found) != 1 && !errors.Is(err, ErrRunaway) {
			t.Errorf("%q does not find itself: %v", source, err)
		}
	})
}
