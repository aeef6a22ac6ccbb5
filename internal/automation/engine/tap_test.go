package engine

import (
	"context"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

func TestSeveralMatches(t *testing.T) {
	type nodes = []*uitree.Node
	row := func(top int, children ...*uitree.Node) *uitree.Node {
		return clickable(view("LinearLayout", top, top+200, children...))
	}
	const several = `2 elements match; say which with "index" (0 to 1)`
	for _, tt := range []struct {
		name, step string
		screen     nodes
		err, input string
	}{
		{"two buttons", "tap: A", nodes{button("A", 0), button("A", 100)}, several, ""},
		{"not even if optional", "tap: A, optional: true", nodes{button("A", 0), button("A", 100)}, several, ""},
		{"an index", "tap: {text: A, index: -1}", nodes{button("A", 0), button("A", 100)}, "", "tap 500 150"},
		{"two labels", "tap: A", nodes{label("A", 0), label("A", 100)}, several, ""},
		{"one label", "tap: A", nodes{label("A", 0)}, "", "tap 500 50"},
		{"one row", "tap: A", nodes{row(0, label("A", 0), label("A", 100))}, "", "tap 500 50"},
		{"two rows", "tap: A", nodes{row(0, label("A", 0)), row(200, label("A", 200))}, several, ""},
		{"a button in a row", "tap: A", nodes{row(0, label("A", 0), button("A", 100))}, several, ""},
		{"a heading and a button", "tap: A", nodes{label("A", 0), button("A", 100)}, "", "tap 500 150"},
		{"the same on a backdrop", "tap: A", nodes{clickable(view("Frame", 0, 2000, label("A", 0), button("A", 100)))}, "", "tap 500 150"},
		{"a ListView's rows", "tap: A", nodes{clickable(view("ListView", 0, 400, label("A", 0), label("A", 100)))}, several, ""},
		{"a row without flags", "tap: A", nodes{button("A", 0), view("RecyclerView", 100, 400, label("A", 100))}, several, ""},
		{"a disabled twin", "tap: A", nodes{disabled(button("A", 0)), button("A", 100)}, "", "tap 500 150"},
		{"a disabled row", "tap: A", nodes{disabled(row(0, label("A", 0)))}, "the button or row around it is disabled", ""},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			d := showing(tt.screen...)
			_, err := play(t, d, "{"+tt.step+"}")
			wantError(t, err, tt.err)
			wantEqual(t, "input", d.input(), tt.input)
		})
	}
}

// scrolling returns a device with a list from y=200 to 1800, of rows that are
// 200 high and named from "Row 0". It moves as far as the finger does.
func scrolling(rows, offset int) *fake {
	d := showing()
	d.draw = func() []*uitree.Node {
		list := withID("list", view("RecyclerView", 200, 1800))
		list.Scrollable = true
		for i := range rows {
			top := 200 + 200*i - offset
			if row := withID("row", clickable(view("TextView", top, top+200))); row.Bounds.Overlaps(list.Bounds) {
				row.Text, row.Enabled = fmt.Sprint("Row ", i), i != 13
				list.Children = append(list.Children, row)
			}
		}
		// A pager around it and a strip above it scroll too, but sideways.
		pager, strip := view("ViewPager", 200, 2000, list), view("RecyclerView", 0, 200, label("Tab", 0), label("Tab", 0))
		pager.Scrollable, strip.Scrollable = true, true
		strip.Children[0].Bounds.Max.X, strip.Children[1].Bounds.Min.X = 500, 500
		return []*uitree.Node{strip, pager}
	}
	d.on = func(call string) {
		var from, to image.Point
		if _, err := fmt.Sscanf(call, "swipe %d %d %d %d", &from.X, &from.Y, &to.X, &to.Y); err == nil {
			offset = min(max(offset+from.Y-to.Y, 0), 200*rows-1600)
		}
	}
	return d
}

func TestScrolling(t *testing.T) {
	names := strings.NewReplacer(
		"swipe 500 1480 500 520", "down", "swipe 500 520 500 1480", "up",
		"swipe 500 1200 500 800", "nudge down", "swipe 500 800 500 1200", "nudge up")
	for _, tt := range []struct {
		offset            int
		steps, err, input string
	}{
		{0, "{scroll_to: Row 0}", "", ""},
		{0, "{scroll_to: Row 14}, {tap: Row 14}", "", "down, down, tap 500 1180"},
		{2400, "{scroll_to: Row 9, direction: up}", "", "up"},
		{0, "{scroll_to: Row 99}", "it is not in the list, which goes no further down", "down, down, down, down"},
		{0, "{scroll_to: Row 99, direction: up}", "which goes no further up", "up"},
		{0, "{scroll_to: Row 18, max_swipes: 1}", "raise max_swipes from 1", "down"},
		{0, "{scroll_to: Row 13}", "on the way: it is there but disabled", "down, down, down, down"},
		{0, "{scroll_to: Row 99, optional: true, max_swipes: 1}, home", "", "down, key HOME"},
		{0, "{scroll_to: X, direction: right}", "no further right", "swipe 800 1100 200 1100"},
		{0, "{scroll_to: Row 9, in: 'id:list'}", "", "down"},
		{0, "{scroll_to: Row 9, in: 'id:row'}", "8 elements match", ""},
		// Only 8 pixels of row 8 show.
		{8, "{scroll_to: Row 8}", "", "nudge down"},
		{8, "{tap: Row 8}", "", "nudge down, tap 500 1492"},
		{8, "{tap: {id: row, index: -1}}", "", "tap 500 1796"},
		{192, "{tap: Row 0}", "", "nudge up, tap 500 300"},
		// Rows that only touch an edge are tapped where they are.
		{0, "{tap: Row 0}, {tap: Row 7}", "", "tap 500 300, tap 500 1700"},
		// The last row never leaves the edge.
		{2400, "{scroll_to: Row 19}", "", "nudge down"},
	} {
		bubble(t, tt.steps, func(t *testing.T) {
			d := scrolling(20, tt.offset)
			_, err := play(t, d, tt.steps)
			wantError(t, err, tt.err)
			wantEqual(t, "input", names.Replace(d.input()), tt.input)
		})
	}
	bubble(t, "nothing scrolls", func(t *testing.T) {
		d := showing(label("A", 0))
		_, err := play(t, d, "{scroll_to: B}")
		wantError(t, err, "after 20s, it is not on screen, and nothing on screen says that it scrolls")
		wantEqual(t, "input", d.input(), "")
	})
}

// captured is a device that shows a real dump.
type captured struct {
	*fake
	tree *uitree.Tree
}

func (d captured) Read(context.Context) (*uitree.Tree, error) { return d.tree, nil }

func capture(t *testing.T, path string) captured {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := uitree.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	tree.AtRest = true
	return captured{showing(), tree}
}

// A tap by text on a real screen lands on that text, or is refused for a reason.
func TestTapsOnRealScreens(t *testing.T) {
	f := parse(t, "steps: [{tap: '{text}', timeout: 0}]")
	var tapped, refused int
	covered := map[string]int{}
	for _, path := range lab.CorpusFiles(t, "screens/*.xml") {
		tree := capture(t, path).tree
		seen := map[string]bool{"": true}
		for _, n := range tree.Compact() {
			if seen[n.Text] || !n.Enabled || len(n.Text) > 1000 || len(seen) > 20 {
				continue
			}
			seen[n.Text] = true
			d := captured{showing(), tree}
			_, err := Run(t.Context(), d, f, Options{Variables: map[string]string{"text": n.Text}})
			q, _ := element.Parse("text:" + n.Text)
			matches := q.FindAll(tree)
			if err != nil {
				refused++
				if strings.Contains(err.Error(), "covered") {
					covered[filepath.Base(path)]++
				} else if len(d.input()) > 0 || len(matches) == 1 && !strings.Contains(err.Error(), "disabled") {
					t.Errorf("%s: %v, after %s", path, err, d.input())
				}
				continue
			}
			tapped++
			var p image.Point
			_, _ = fmt.Sscanf(d.calls[len(d.calls)-1], "tap %d %d", &p.X, &p.Y)
			var hit bool
			for _, m := range matches {
				hit = hit || p.In(m.Bounds)
			}
			if !hit {
				t.Errorf("%s: %v misses %q", path, d.calls, n.Text)
			}
		}
	}
	// A cart's sheet lies over the first screen, and a dialog's buttons over the list of the second.
	wantEqual(t, "covered", fmt.Sprint(covered), "map[app-scrapper-and-extracter-summury-page.xml:5 droidmate-at-markushi-expensemanager-expense-set-date.xml:1]")
	t.Logf("%d tapped, %d refused", tapped, refused)
	if tapped < 1000 || refused*10 > tapped {
		t.Errorf("%d tapped, %d refused", tapped, refused)
	}
}

func TestRealDialogs(t *testing.T) {
	d := capture(t, lab.Corpus(t, "screens", "mobile-automation-appium-web-after.xml"))
	_, err := play(t, d, "{tap: Save, timeout: 0}")
	wantError(t, err, "an app is not responding: Android says")

	// Each real permission dialog gets each answer, on the button that means it.
	dialogs := 0
	for _, path := range append(lab.CorpusFiles(t, "screens/*.xml"), lab.CorpusFiles(t, "pairs/*/*.xml")...) {
		if data, _ := os.ReadFile(path); !strings.Contains(string(data), "permission_deny") {
			continue
		}
		dialogs++
		for _, answer := range []string{"allow", "deny"} {
			d := capture(t, path)
			_, err := Run(t.Context(), d, builtin(t, "dismiss-permission-dialog"), Options{Variables: map[string]string{"answer": answer}})
			wantError(t, err, "")
			var hit bool
			for _, n := range d.tree.Nodes {
				hit = hit || strings.Contains(n.ID, "/permission_"+answer) && d.input() == fmt.Sprint("tap ", n.Center().X, " ", n.Center().Y)
			}
			if !hit {
				t.Errorf("%s: %s gave %q", path, answer, d.input())
			}
		}
	}
	if dialogs == 0 {
		t.Error("no permission dialog among the captures")
	}
}

// BenchmarkTap is the engine's own cost for one tap: the device takes no time,
// and its screen of 200 rows is already parsed.
func BenchmarkTap(b *testing.B) {
	var rows []*uitree.Node
	for i := range 200 {
		row := label(fmt.Sprint("Row ", i), 10*i)
		rows = append(rows, clickable(view("LinearLayout", 10*i, 10*i+10, row)))
	}
	tree, _ := showing(rows...).Read(b.Context())
	d, f := captured{showing(), tree}, parse(b, "steps: [{tap: Row 150}]")
	for b.Loop() {
		d.calls = d.calls[:0]
		if _, err := Run(b.Context(), d, f, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
