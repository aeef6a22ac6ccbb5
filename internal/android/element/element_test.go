package element

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

func sample(t testing.TB) *uitree.Tree {
	t.Helper()
	node := func(class, attrs string) string {
		if !strings.Contains(attrs, "bounds") {
			attrs += ` bounds="[0,0][100,100]"`
		}
		if !strings.Contains(attrs, "enabled") {
			attrs += ` enabled="true"`
		}
		return fmt.Sprintf(`<node class="android.widget.%s" package="com.app" %s>`, class, attrs)
	}
	const end = "</node>"
	tree, err := uitree.Parse([]byte(`<hierarchy rotation="0">` + node("FrameLayout", "") +
		node("TextView", `text="Save"`) + end + // 1
		node("LinearLayout", `resource-id="com.app:id/bar"`) + // 2
		node("Button", `text="Save" resource-id="com.app:id/save" clickable="true"`) + end + // 3
		node("Button", `text="Send" enabled="false"`) + end + // 4
		node("ImageButton", `content-desc="New note" resource-id="add"`) + end + end + // 5
		node("TextView", `text="Saved at 10:30&#10;today"`) + end + // 6
		node("TextView", `text="Far below" bounds="[0,0][0,0]"`) + end + // 7
		node("Switch", `text="Wi-Fi" checked="true" selected="true"`) + end + // 8
		node("EditText", `text="Title" hint="Title" focused="true"`) + end + // 9
		node("TextView", `text="id:{x} @home"`) + end + // 10
		end + `</hierarchy>`))
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func parse(t testing.TB, s string) Query {
	t.Helper()
	q, err := Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func with(key, value string) Query {
	q, _ := Query{}.WithText(key, value)
	return q
}

func numbers(nodes []*uitree.Node) (ns []int) {
	for _, n := range nodes {
		ns = append(ns, n.N)
	}
	return ns
}

func TestFindAll(t *testing.T) {
	tree, save := sample(t), parse(t, "Save")
	for _, tt := range []struct {
		q    Query
		want []int
	}{
		{save, []int{1, 3}},
		{parse(t, "save"), nil},
		{parse(t, "Sav"), nil},
		{parse(t, "New note"), nil},
		{parse(t, "desc:New note"), []int{5}},
		{parse(t, "id:save"), []int{3}},
		{parse(t, "id: com.app:id/save"), []int{3}},
		{parse(t, "id:other:id/save"), nil},
		{parse(t, "id:ave"), nil},
		{parse(t, "id:add"), []int{5}},
		{parse(t, "text:id:{x} @home"), []int{10}},
		{parse(t, "regex:Saved.*"), []int{6}},
		{parse(t, "regex:Sav|Wi-Fi"), []int{8}},
		{parse(t, "regex:.*"), []int{1, 3, 6, 8, 9, 10}},
		{parse(t, "Far below"), nil},
		{parse(t, "Send"), nil},
		{parse(t, "Send").WithFlag("enabled", false), []int{4}},
		{save.WithFlag("enabled", false), nil},
		{save.WithFlag("clickable", true), []int{3}},
		{save.WithFlag("clickable", false), []int{1}},
		{Query{}.WithFlag("checked", true).WithFlag("selected", true), []int{8}},
		{with(Text, "").WithFlag("editable", true).WithFlag("focused", true), []int{9}},
		{with(Class, "Button"), []int{3}},
		{with(Class, "android.widget.Switch"), []int{8}},
		{with(Package, "com.app").WithIndex(0), []int{0}},
		{with(Package, "com"), nil},
		{save.WithIndex(1), []int{3}},
		{save.WithIndex(-2), []int{1}},
		{save.WithIndex(2), nil},
		{save.WithIndex(-3), nil},
		{save.Within(parse(t, "id:bar")).WithIndex(0), []int{3}},
		{save.Within(with(Class, "FrameLayout")), []int{1, 3}},
		{save.Within(save), nil},
	} {
		if got := numbers(tt.q.FindAll(tree)); !slices.Equal(got, tt.want) {
			t.Errorf("%v: got %v, want %v", tt.q, got, tt.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for s, want := range map[string]string{
		"":            "the element is empty",
		"id:":         "the element is empty",
		"@login":      "a role (@name) means something only in a flow",
		"regex:a(":    "missing closing )",
		"regex:a)|(b": "not valid",
		"regex:(?=a)": "no lookaround",
		"regex:" + strings.Repeat("a", maxPattern+1): "too long",
	} {
		if _, err := Parse(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", s, err, want)
		}
	}
}

func TestString(t *testing.T) {
	for want, q := range map[string]Query{
		`"Save"`:       parse(t, "text:Save"),
		`"id:save"`:    parse(t, "id:save"),
		`"text:id:x"`:  parse(t, "text:id:x"),
		`"text:@me"`:   with(Text, "@me"),
		`"regex:a.*"`:  parse(t, "regex:a.*"),
		`"a\n\x1b"`:    parse(t, "a\n\x1b"),
		`{cls: "Row"}`: with(Class, "Row"),
		`{text: "a", checked: true, index: -1, within: "id:b"}`: parse(t, "a").WithFlag("checked", true).WithIndex(-1).Within(parse(t, "id:b")),
	} {
		if got := q.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestExplainAndNearest(t *testing.T) {
	tree := sample(t)
	for _, tt := range []struct {
		q       Query
		why     string
		nearest int // -1 for none
	}{
		{parse(t, "Send"), "it is there but disabled", 4},
		{parse(t, "Far below"), "it is there but hidden or scrolled out of view", 7},
		{parse(t, "Wi-Fi").WithFlag("checked", false), "it is there but checked", 8},
		{parse(t, "Wi-Fi").WithFlag("focused", true), "it is there but not focused", 8},
		{parse(t, "Save").WithIndex(2), "index 2 is out of range: the matches are 0 to 1", 1},
		{parse(t, "Wi-Fi").Within(parse(t, "id:bar")), `it is there but not inside the element named by "within"`, 8},
		{parse(t, "Save").Within(parse(t, "id:none")), `the element named by "within" is not on screen`, 1},
		{parse(t, "New note"), "", 5},
		{parse(t, "wifi"), "", 8},
		{parse(t, "id:save_button"), "", 3},
		{parse(t, `regex:Saved at \d+`), "", 6},
		{parse(t, "Xylophone"), "", -1},
	} {
		nearest := append(numbers(tt.q.Nearest(tree, 1)), -1)[0]
		if why := tt.q.Explain(tree); why != tt.why || nearest != tt.nearest {
			t.Errorf("%v: got %q and %d, want %q and %d", tt.q, why, nearest, tt.why, tt.nearest)
		}
	}
}

// On real screens, every label is found by each of its names, and is the
// nearest to its text with a letter dropped.
func TestRealScreens(t *testing.T) {
	var slips, recovered int
	for _, path := range lab.CorpusFiles(t, "screens/*.xml") {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		tree, err := uitree.Parse(data)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		nodes := tree.Compact()
		for _, n := range nodes[:min(len(nodes), 12)] {
			for prefix, value := range map[string]string{"text:": n.Text, "desc:": n.Desc, "id:": n.ID, "regex:": regexp.QuoteMeta(n.Text)} {
				if value == "" || len(value) > 1000 {
					continue
				}
				if found := parse(t, prefix+value).FindAll(tree); slices.Contains(found, n) != n.Enabled {
					t.Errorf("%s: %s%s gives %v for node %d (enabled: %t)", path, prefix, value, numbers(found), n.N, n.Enabled)
				}
			}
			if text := []rune(n.Text); len(text) >= 5 {
				slips++
				near := with(Text, string(slices.Delete(text, 2, 3))).Nearest(tree, 1)
				if len(near) == 1 && near[0].Text == n.Text {
					recovered++
				}
			}
		}
	}
	t.Logf("nearest was right for %d of %d slips", recovered, slips)
	if slips < 300 || recovered*100 < slips*97 {
		t.Errorf("nearest was right for only %d of %d slips", recovered, slips)
	}
}

func TestAnyTextIsFoundBehindItsPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{"", "id:", "regex:", "@"}).Draw(t, "start") + rapid.StringN(1, 20, -1).Draw(t, "rest")
		tree := &uitree.Tree{Nodes: []*uitree.Node{{Text: text, Enabled: true}}}
		tree.Nodes[0].Bounds.Max.X, tree.Nodes[0].Bounds.Max.Y = 1, 1
		if q, err := Parse("text:" + text); err != nil || len(q.FindAll(tree)) != 1 {
			t.Fatalf("%q: %v", text, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("regex:Sa(v|n).*")
	f.Add("id:save")
	tree := sample(f)
	f.Fuzz(func(t *testing.T, s string) {
		q, err := Parse(s)
		if err != nil {
			return
		}
		for _, n := range q.FindAll(tree) {
			if !n.Visible() || !slices.Contains(q.Nearest(tree, len(tree.Nodes)), n) {
				t.Errorf("%v matches node %d, which is hidden or not near", q, n.N)
			}
		}
	})
}
