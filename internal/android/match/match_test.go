package match

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// view makes a node from "Class#id" and a label. A Button takes taps, and so does a class that ends in *.
func view(kind, text string, children ...*uitree.Node) *uitree.Node {
	kind, id, _ := strings.Cut(kind, "#")
	class, clickable := strings.CutSuffix(kind, "*")
	return &uitree.Node{
		Class: "android.widget." + class, ID: id, Text: text, Children: children, Enabled: true, Package: "com.example.notes",
		Clickable: clickable || class == "Button", Editable: class == "EditText", Scrollable: class == "RecyclerView",
	}
}

func text(s string) *uitree.Node { return view("TextView", s) }

// page lays views out on a screen, one under another; those in a Row go side by side.
func page(views ...*uitree.Node) *uitree.Tree {
	root := view("FrameLayout", "", views...)
	tree := &uitree.Tree{Roots: []*uitree.Node{root}, Display: image.Pt(1000, 2000)}
	var place func(n *uitree.Node, left, right, top int) (bottom int)
	place = func(n *uitree.Node, left, right, top int) int {
		n.N, tree.Nodes = len(tree.Nodes), append(tree.Nodes, n)
		bottom := top
		for i, c := range n.Children {
			if c.Parent = n; strings.HasSuffix(n.Class, "Row") {
				width := (right - left) / len(n.Children)
				bottom = max(bottom, place(c, left+i*width, left+(i+1)*width, top))
			} else {
				bottom = place(c, left, right, bottom)
			}
		}
		n.Bounds = image.Rect(left, top, right, max(bottom, top+100))
		return n.Bounds.Max.Y
	}
	place(root, 0, 1000, 0)
	return tree
}

// at returns the node that reads label, or the one that many after it.
func at(tree *uitree.Tree, label string, after int) *uitree.Node {
	return tree.Nodes[after+slices.IndexFunc(tree.Nodes, func(n *uitree.Node) bool { return n.Text == label })]
}

func list(title string, names ...string) *uitree.Tree {
	var rows []*uitree.Node
	for _, name := range names {
		rows = append(rows, view("Row*", "", view("TextView#name", name), view("Button#remove", "Remove")))
	}
	return page(text(title), text("Sorted by name"), view("RecyclerView#people", "", rows...))
}

func dialog(title, message, no, yes string) *uitree.Tree {
	return page(view("TextView#alertTitle", title), view("TextView#message", message),
		view("Row", "", view("Button#button2", no), view("Button#button1", yes)))
}

func form(button *uitree.Node, more ...*uitree.Node) *uitree.Tree {
	return page(slices.Concat([]*uitree.Node{text("Your account"), text("Name"), view("EditText", ""), text("Town"), view("EditText", ""), button}, more)...)
}

func inApp(pkg string, tree *uitree.Tree) *uitree.Tree {
	for _, n := range tree.Nodes {
		n.Package = pkg
	}
	return tree
}

func TestFind(t *testing.T) {
	people := list("Contacts", "Ann", "Bob", "Cyd", "Dee")
	items := list("Stock", "Item 1", "Item 2", "Item 3")
	ask := dialog("Keep the changes?", "The note was edited.", "Cancel", "Save")
	plain, named := form(view("Button", "Follow")), form(view("Button#follow", "Follow"))
	tabs := func(title, body string) *uitree.Tree {
		group := func(label string) *uitree.Node { return view("ViewGroup", "", text(label)) }
		return page(group(title), text(body), view("Row", "", group("Overview"), group("Inbox"), group("Alerts")))
	}
	order := func(about, cut, add, remove string) *uitree.Tree {
		return page(text(about), view("CheckBox*", cut), view("Button", add), view("Button", remove), text("Navigate up"))
	}
	for _, c := range []struct {
		name     string
		old      *uitree.Tree
		label    string
		after    int
		now      *uitree.Tree
		nowLabel string // "" if nothing may be answered
	}{
		{"a row that moved", people, "Bob", -1, list("Contacts", "Abe", "Al", "Ann", "Bob"), "Bob"},
		{"its button", people, "Bob", 1, list("Contacts", "Bob", "Cyd", "Dee", "Eve"), "Bob"},
		{"a row that has gone", people, "Bob", -1, list("Contacts", "Ann", "Cyd", "Dee", "Eve"), ""},
		{"the button of a row that has gone", people, "Bob", 1, list("Contacts", "Ann", "Cyd", "Dee", "Eve"), ""},
		{"another row between the same two", people, "Bob", 0, list("Contacts", "Ann", "Bea", "Cyd", "Dee"), ""},
		{"the only row, replaced", list("Contacts", "Ann"), "Ann", 1, list("Contacts", "Bob"), ""},
		{"a list that scrolled", people, "Bob", 1, list("Contacts", "Eve", "Fay", "Gus", "Hal"), ""},
		{"a list that scrolled to another script", people, "Bob", 1, list("Contacts", "Аня", "Боря", "Вера", "Гена"), ""},
		{"numbered rows that scrolled", items, "Item 2", 0, list("Stock", "Item 11", "Item 12", "Item 13"), ""},
		{"numbered rows, one gone", items, "Item 2", 1, list("Stock", "Item 1", "Item 3", "Item 4"), ""},
		{"a count in a row", list("Mail", "Sent", "Inbox (3)", "Spam"), "Inbox (3)", 0, list("Mail", "Sent", "Inbox (12)", "Spam"), "Inbox (12)"},

		{"a dialog's button, reworded", ask, "Save", 0, dialog("Keep the changes?", "The note was edited.", "Cancel", "Save note"), "Save note"},
		{"in German", ask, "Save", 0, dialog("Änderungen behalten?", "Die Notiz wurde bearbeitet.", "Abbrechen", "Speichern"), "Speichern"},
		{"in Arabic", ask, "Save", 0, dialog("الاحتفاظ بالتغييرات؟", "تم تعديل الملاحظة.", "إلغاء", "حفظ"), "حفظ"},
		{"buttons that swapped", ask, "Save", 0, dialog("Keep the changes?", "The note was edited.", "Save", "Cancel"), "Save"},
		{"Delete in its place", ask, "Save", 0, dialog("Keep the changes?", "The note was edited.", "Cancel", "Delete"), ""},
		{"any other word in its place", ask, "Save", 0, dialog("Keep the changes?", "The note was edited.", "Cancel", "Archive"), ""},
		{"Don't save", ask, "Save", 0, dialog("Keep the changes?", "The note was edited.", "Cancel", "Don't save"), ""},
		{"Delete in German", ask, "Save", 0, dialog("Notiz löschen?", "Das ist nicht umkehrbar.", "Abbrechen", "Löschen"), ""},
		{"a word we cannot read", ask, "Save", 0, dialog("Σβήσιμο;", "Δεν αναιρείται.", "Άκυρο", "Διαγραφή"), ""},
		{"the same button in another dialog", ask, "Save", 0, dialog("Export the key?", "Anyone can then read it.", "Cancel", "Save"), ""},

		{"a new label with the same id", named, "Follow", 0, form(view("Button#follow", "Subscribe")), "Subscribe"},
		{"a new id with the same label", named, "Follow", 0, form(view("Button#subscribe", "Follow")), "Follow"},
		{"its opposite with the same id", named, "Follow", 0, form(view("Button#follow", "Unfollow")), ""},
		{"a new label and no id", plain, "Follow", 0, form(view("Button", "Report")), ""},
		{"no id, and only a text with its label", plain, "Follow", 0, form(view("TextView*", "Follow")), ""},
		{"a new id and class with the same label", named, "Follow", 0, form(view("Chip*#subscribe", "Follow")), "Follow"},
		{"a value under its heading", tabs("Status", "All is well"), "All is well", 0, tabs("Status", "Two faults"), "Two faults"},
		{"another page's text in its place", tabs("Status", "All is well"), "All is well", 0, tabs("Account", "Two faults"), ""},
		{
			"in German, with a label left in English", order("A round loaf of rye", "Sliced", "Add to basket", "Remove from basket"), "Sliced", 0,
			order("Ein Laib aus Roggen", "Geschnitten", "In den Korb", "Aus dem Korb entfernen"), "Geschnitten",
		},
		{"a field by its caption", plain, "Town", 1, page(text("Your account"), text("Town"), view("EditText", "Oslo"), text("Name"), view("EditText", "")), "Town"},
		{"a field that has gone", plain, "Town", 1, page(text("Your account"), text("Name"), view("EditText", ""), view("Button", "Follow")), ""},
		{"a lookalike on another screen", plain, "Follow", 0, page(text("Suggested topics"), text("Gardening"), view("Button", "Follow")), ""},
		{"in another app", named, "Follow", 0, inApp("com.example.clock", form(view("Button#follow", "Follow"))), ""},
		{"in the debug build", named, "Follow", 0, inApp("com.example.notes.debug", form(view("Button#follow", "Follow"))), "Follow"},
	} {
		var want *uitree.Node
		if c.nowLabel != "" {
			want = at(c.now, c.nowLabel, c.after)
		}
		if r := Find(Describe(c.old, at(c.old, c.label, c.after)), c.now, DefaultThreshold); r.Node != want || r.Reason == "" {
			t.Errorf("%s: got %+v (%s), want %+v", c.name, r.Node, r.Reason, want)
		}
	}
}

func TestADoubleIsATie(t *testing.T) {
	old := form(view("Button", "Follow"))
	sig := Describe(old, at(old, "Follow", 0))
	now := form(view("Button", "Follow"), view("Button", "Follow"))
	if r := Find(sig, now, DefaultThreshold); r.Node != nil || !slices.Equal(r.Tied, now.Nodes[6:]) {
		t.Errorf("got %+v", r)
	}
	// Recorded as one of two, it is known by which.
	for _, n := range now.Nodes[6:] {
		later := form(view("Button", "Follow"), view("Button", "Follow"), text("Thanks"))
		if r := Find(Describe(now, n), later, DefaultThreshold); r.Node != later.Nodes[n.N] {
			t.Errorf("node %d: got %+v", n.N, r)
		}
	}
}

func TestAHigherThresholdIsStricter(t *testing.T) {
	old, now := form(view("Button", "Follow")), form(view("Button", "Follow us"))
	sig := Describe(old, at(old, "Follow", 0))
	r := Find(sig, now, DefaultThreshold)
	if r.Node == nil || Find(sig, now, r.Score).Node == nil {
		t.Fatalf("got %+v", r)
	}
	if r = Find(sig, now, r.Score+0.1); r.Node != nil || !strings.Contains(r.Reason, "threshold") {
		t.Errorf("got %+v", r)
	}
	if Find(sig, old, topScore).Node == nil || Find(sig, old, topScore+1).Node != nil {
		t.Error("an unchanged screen should score exactly the top")
	}
}

func TestSignaturesHoldNothingTypedOrSecret(t *testing.T) {
	long := strings.Repeat("so ", 13)
	build := func(class string) *uitree.Tree {
		field := view(class, "Marzipan cake", text("cake"))
		field.Focused, field.Desc = true, "Title: Marzipan cake"
		web := view(class, "")
		web.Desc = "Quince"
		return page(text("Recipes"), field, text("Results for marzipan cake"), view("WebView", "", web), text(long+"tok-123456789"+long),
			view("RecyclerView", "", view("Row*", "", text("Marzipan cake"), view("Button", "Open"))))
	}
	all := func(tree *uitree.Tree, scrub func(string) string) (s string) {
		for _, n := range tree.Nodes {
			s += strings.ToLower(DescribeWithout(tree, n, scrub).YAML())
		}
		return s
	}
	hidden := all(build("EditText"), strings.NewReplacer("tok-123456789", "***").Replace)
	control := all(build("TextView"), strings.Clone)
	for _, word := range []string{"marzipan", "cake", "quince", "tok-"} {
		if strings.Contains(hidden, word) || !strings.Contains(control, word) {
			t.Errorf("%q: in the signatures %t, in the control's %t", word, strings.Contains(hidden, word), strings.Contains(control, word))
		}
	}
}

func TestARowWhoseNameIsWithheldIsNoOtherRow(t *testing.T) {
	old := list("Contacts", "Ann", "Bob", "Cyd")
	sig := Describe(old, at(old, "Bob", 1)).Without(strings.NewReplacer("Bob", "***").Replace)
	if r := Find(sig, list("Contacts", "Ann", "Cyd", "Dee"), 0); r.Node != nil || strings.Contains(sig.YAML(), "Bob") {
		t.Errorf("got %+v from\n%s", r, sig.YAML())
	}
}

func TestSimilarity(t *testing.T) {
	a, b := list("Contacts", "Ann", "Bob", "Cyd"), list("Contacts", "Abe", "Ann", "Bob", "Cyd")
	bob := Describe(a, at(a, "Bob", 1))
	for _, c := range []struct {
		other       Signature
		least, most float64
	}{
		{bob, 1, 1},
		{Describe(b, at(b, "Bob", 1)), 0.8, 1},
		{Describe(b, at(b, "Ann", 1)), 0, 0.3},
		{Describe(a, at(a, "Contacts", 0)), 0, 0.3},
	} {
		if s := Similarity(bob, c.other); s < c.least || s > c.most || s != Similarity(c.other, bob) {
			t.Errorf("got %.2f, want %g to %g, for\n%s", s, c.least, c.most, c.other.YAML())
		}
	}
}

func anyTree(t *rapid.T) *uitree.Tree {
	label := rapid.OneOf(rapid.SampledFrom([]string{"", "", "Save", "Delete", "Item 1", "Item 2", "null", "falsey"}), rapid.String())
	kind := rapid.SampledFrom([]string{"TextView", "Button#a", "Row*", "Row", "EditText", "RecyclerView", "View#b"})
	var views func(depth int) []*uitree.Node
	views = func(depth int) (all []*uitree.Node) {
		for range rapid.IntRange(0, depth).Draw(t, "children") {
			all = append(all, view(kind.Draw(t, "kind"), label.Draw(t, "label"), views(depth-1)...))
		}
		return all
	}
	return page(views(3)...)
}

func read(text string) (Signature, error) {
	doc, err := yamldoc.Parse([]byte(text), yamldoc.Limits{})
	if err != nil {
		return Signature{}, err
	}
	return Read(doc)
}

func TestAnyNodeIsStoredAndFoundAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree, other := anyTree(t), anyTree(t)
		for _, n := range tree.Nodes {
			sig := Describe(tree, n)
			fromYAML, err := read(sig.YAML())
			var fromJSON Signature
			data, _ := json.Marshal(sig)
			err = errors.Join(err, json.Unmarshal(data, &fromJSON))
			if diff := cmp.Diff([]Signature{sig, sig}, []Signature{fromYAML, fromJSON}, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Fatalf("%v\n%s", err, diff)
			}
			if r := Find(fromYAML, tree, DefaultThreshold); r.Node != n {
				t.Fatalf("node %d: got %+v", n.N, r)
			}
			if r := Find(sig, other, 0); r.Node != nil && (r.Node.Editable != n.Editable || len(r.Tied) > 0) {
				t.Fatalf("node %d: got %+v", n.N, r)
			}
		}
	})
}

func TestReadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"- a":                  "is a mapping",
		"class: A\ntxet: Save": `no key "txet"; did you mean "text"?`,
		"text: [a]":            "text must be text, not a list",
		"row: a":               "row must be a list",
		"is: [clikable]":       `did you mean "clickable"?`,
		"box: [1, 2]":          "a list of 4 whole numbers",
		"twin: [1, x]":         "twin takes whole numbers",
		"text: " + strings.Repeat("a", maxBytes+1):           "too long",
		"screen: [" + strings.Repeat("a, ", maxItems) + "a]": "at most 16",
	} {
		var mistake *yamldoc.Error
		if _, err := read(text); !errors.As(err, &mistake) || mistake.Line == 0 || !strings.Contains(mistake.Message, want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	tree := list("Contacts", "Ann", "Bob")
	for _, n := range tree.Nodes {
		f.Add(Describe(tree, n).YAML())
	}
	f.Add("seen: //-1\nrow: ['']\ninside: ['']")
	f.Fuzz(func(t *testing.T, text string) {
		if sig, err := read(text); err == nil {
			Find(sig, tree, 0)
			if s := Similarity(sig, Describe(tree, tree.Nodes[4])); s < 0 || s > 1 {
				t.Errorf("similarity %g", s)
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	for _, rows := range []int{30, uitree.MaxNodes/3 - 2} {
		names := make([]string, rows)
		for i := range names {
			names[i] = fmt.Sprintf("Order %d of the spring sale", i)
		}
		old, now := list("Orders", names...), list("Orders", names[1:]...)
		sig := Describe(old, at(old, names[9], 1))
		b.Run(fmt.Sprint(len(now.Nodes), " nodes"), func(b *testing.B) {
			for b.Loop() {
				if Find(sig, now, DefaultThreshold).Node == nil {
					b.Fatal("not found")
				}
			}
		})
	}
}

func TestAHugeScreenIsComparedLetterForLetter(t *testing.T) {
	for rows, wantReworded := range map[int]bool{10: true, hugeScreen: false} {
		names := make([]string, rows)
		for i := range names {
			names[i] = fmt.Sprint("Order ", i)
		}
		old := list("Orders", names...)
		names[3] += " now"
		now := list("Orders", names...)
		if r := Find(Describe(old, at(old, "Order 7", 1)), now, DefaultThreshold); r.Node != at(now, "Order 7", 1) {
			t.Errorf("%d rows: got %+v", rows, r)
		}
		if r := Find(Describe(old, at(old, "Order 3", 0)), now, DefaultThreshold); (r.Node != nil) != wantReworded {
			t.Errorf("%d rows: got %+v", rows, r)
		}
	}
}
