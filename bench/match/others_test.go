package match_test

import (
	"encoding/json"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

func screens(t *testing.T) (names []string, trees []*uitree.Tree) {
	for _, path := range lab.CorpusFiles(t, "screens/*.xml") {
		names, trees = append(names, filepath.Base(path)), append(trees, load(t, path))
	}
	return names, trees
}

// some returns up to n nodes at even steps.
func some(nodes []*uitree.Node, n int) []*uitree.Node {
	n = min(n, len(nodes))
	picked := make([]*uitree.Node, n)
	for i := range picked {
		picked[i] = nodes[(2*i+1)*len(nodes)/(2*n)]
	}
	return picked
}

func TestUnchangedScreens(t *testing.T) {
	names, trees := screens(t)
	c := &tally{name: "unchanged"}
	for i, tree := range trees {
		for _, n := range some(tree.Nodes, 12) {
			c.ask(names[i], n, match.Describe(tree, n), tree, []*uitree.Node{n})
		}
	}
	c.require(t, 100, 0.01)
}

// Every answer here is wrong. The packages are made the same, or they alone would decide.
func TestUnrelatedScreens(t *testing.T) {
	names, trees := screens(t)
	var apps []string
	for _, tree := range trees {
		apps = append(apps, tree.Package())
		for _, n := range tree.Nodes {
			n.Package = "com.example"
		}
	}
	c := &tally{name: "unrelated"}
	for i, old := range trees {
		for _, n := range some(old.Compact(), 5) {
			sig := match.Describe(old, n)
			for _, step := range []int{17, 41, 67, 101, 131} {
				if j := (i + step + n.N) % len(trees); apps[i] != apps[j] {
					c.ask(names[i]+">"+names[j], n, sig, trees[j], nil)
				}
			}
		}
	}
	c.requireSilence(t, 0.5)
}

func (c *tally) requireSilence(t *testing.T, most float64) {
	t.Helper()
	t.Logf("%-32s answered %d of %d (%.2f%%), where every answer is wrong", c.name, c.wrong, c.gone, percent(c.wrong, c.gone))
	if c.gone == 0 || percent(c.wrong, c.gone) >= most {
		t.Errorf("%s: want under %g%%", c.name, most)
	}
}

// state is a screen as DroidBot saves it.
type state struct {
	ID       string `json:"state_str"`
	Activity string `json:"foreground_activity"`
	Views    []struct {
		Parent                                              int
		Class, Package, Text                                string
		Desc                                                string `json:"content_description"`
		ID                                                  string `json:"resource_id"`
		Bounds                                              [2][2]int
		Visible, Clickable, Checkable, Editable, Scrollable bool
	}
	tree *uitree.Tree
}

func readJSON(t *testing.T, path string, v any) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		t.Fatal(path, err)
	}
}

func (s *state) build() {
	s.tree = &uitree.Tree{Display: image.Pt(1080, 2280)}
	for i, v := range s.Views {
		n := &uitree.Node{
			N: i, Class: v.Class, Package: v.Package, ID: v.ID, Text: v.Text, Desc: v.Desc, Hidden: !v.Visible, Enabled: true,
			Clickable: v.Clickable, Checkable: v.Checkable, Editable: v.Editable, Scrollable: v.Scrollable,
			Bounds: image.Rectangle{Min: image.Pt(v.Bounds[0][0], v.Bounds[0][1]), Max: image.Pt(v.Bounds[1][0], v.Bounds[1][1])},
		}
		if v.Parent < 0 {
			s.tree.Roots = append(s.tree.Roots, n)
		} else {
			n.Parent = s.tree.Nodes[v.Parent]
			n.Parent.Children = append(n.Parent.Children, n)
		}
		s.tree.Nodes = append(s.tree.Nodes, n)
	}
}

// having returns the visible nodes for which is holds.
func (s *state) having(is func(*uitree.Node) bool) (nodes []*uitree.Node) {
	for _, n := range s.tree.Nodes {
		if n.Visible() && is(n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Each step of the recorded apps gives a screen and the next one. Within one
// activity, an element is there if its id and label occur together once on
// each, and gone if neither occurs at all. In another activity it is gone.
func TestConsecutiveScreens(t *testing.T) {
	states := map[string]*state{}
	for _, path := range lab.CorpusFiles(t, "graphs/droidtask/*/states/*.json") {
		s := new(state)
		readJSON(t, path, s)
		s.build()
		states[s.ID] = s
	}
	within, across := &tally{name: "next screen, same activity"}, &tally{name: "next screen, other activity"}
	seen := map[[2]*state]bool{}
	for _, path := range lab.CorpusFiles(t, "graphs/droidtask/*/events/*.json") {
		var event struct {
			From string `json:"start_state"`
			To   string `json:"stop_state"`
		}
		readJSON(t, path, &event)
		old, now := states[event.From], states[event.To]
		if old == nil || now == nil || old == now || seen[[2]*state{old, now}] {
			continue
		}
		seen[[2]*state{old, now}] = true
		where := old.ID[:6] + ">" + now.ID[:6] + now.Activity[strings.LastIndex(now.Activity, "."):]
		for _, n := range some(old.tree.Compact(), 10) {
			sameID := func(m *uitree.Node) bool { return m.ID == n.ID }
			sameLabel := func(m *uitree.Node) bool { return m.Text == n.Text && m.Desc == n.Desc }
			both := func(m *uitree.Node) bool { return sameID(m) && sameLabel(m) }
			either := func(m *uitree.Node) bool { return n.ID != "" && sameID(m) || n.Text+n.Desc != "" && sameLabel(m) }
			named := n.ID+n.Text+n.Desc != ""
			switch right := now.having(both); {
			case old.Activity != now.Activity:
				across.ask(where, n, match.Describe(old.tree, n), now.tree, nil)
			case named && len(right) == 1 && len(old.having(both)) == 1, named && len(now.having(either)) == 0:
				within.ask(where, n, match.Describe(old.tree, n), now.tree, right)
			default:
				within.doubt++
			}
		}
	}
	within.require(t, 90, 1)
	across.requireSilence(t, 2)
}
