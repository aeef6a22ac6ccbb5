package match_test

import (
	"image"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// A mutation changes a copy of a screen, and reports whether it applies to the target.
type mutation func(r *rand.Rand, tree *uitree.Tree, target *uitree.Node) bool

func clone(tree *uitree.Tree) *uitree.Tree {
	c := &uitree.Tree{Display: tree.Size()}
	for _, n := range tree.Nodes {
		m := *n
		m.Children = nil
		if n.Parent == nil {
			c.Roots = append(c.Roots, &m)
		} else {
			m.Parent = c.Nodes[n.Parent.N]
			m.Parent.Children = append(m.Parent.Children, &m)
		}
		c.Nodes = append(c.Nodes, &m)
	}
	return c
}

func walk(n *uitree.Node, visit func(*uitree.Node)) {
	visit(n)
	for _, c := range n.Children {
		walk(c, visit)
	}
}

func renumber(tree *uitree.Tree) {
	tree.Nodes = nil
	for _, root := range tree.Roots {
		walk(root, func(n *uitree.Node) { n.N, tree.Nodes = len(tree.Nodes), append(tree.Nodes, n) })
	}
}

func resize(r *rand.Rand, tree *uitree.Tree, _ *uitree.Node) bool {
	x, y := 70+r.IntN(80), 70+r.IntN(80)
	scale := func(p image.Point) image.Point { return image.Pt(p.X*x/100, p.Y*y/100) }
	tree.Display = scale(tree.Display)
	for _, n := range tree.Nodes {
		n.Bounds = image.Rectangle{Min: scale(n.Bounds.Min), Max: scale(n.Bounds.Max)}
	}
	return true
}

// banner puts a new line of text first in the target's parent, and moves the rest down.
func banner(r *rand.Rand, tree *uitree.Tree, target *uitree.Node) bool {
	p := target.Parent
	if p != nil && p.Parent != nil && len(p.Children) < 4 {
		p = p.Parent
	}
	if p == nil || p.Clickable {
		return false
	}
	height := tree.Display.Y * (3 + r.IntN(12)) / 100
	for _, c := range p.Children {
		walk(c, func(n *uitree.Node) { n.Bounds = n.Bounds.Add(image.Pt(0, height)) })
	}
	b := &uitree.Node{Parent: p, Class: "android.widget.TextView", Package: p.Package, Text: "Autumn offer", Bounds: p.Bounds}
	b.Bounds.Max.Y = b.Bounds.Min.Y + height
	p.Children = slices.Insert(p.Children, 0, b)
	return true
}

func reword(_ *rand.Rand, _ *uitree.Tree, target *uitree.Node) bool {
	if !strings.ContainsFunc(target.Text, unicode.IsLetter) {
		return false
	}
	target.Text += " now"
	return true
}

// translate swaps every letter for another, starting at first: no word survives.
func translate(first rune, mirror bool) mutation {
	return func(_ *rand.Rand, tree *uitree.Tree, _ *uitree.Node) bool {
		swap := func(c rune) rune {
			if unicode.IsLetter(c) {
				return first + (unicode.ToLower(c)*7+3)%19
			}
			return c
		}
		for _, n := range tree.Nodes {
			n.Text, n.Desc, n.Hint = strings.Map(swap, n.Text), strings.Map(swap, n.Desc), strings.Map(swap, n.Hint)
			if mirror {
				n.Bounds.Min.X, n.Bounds.Max.X = tree.Display.X-n.Bounds.Max.X, tree.Display.X-n.Bounds.Min.X
			}
		}
		return true
	}
}

// remove takes a node out, and moves what is under it up into its place.
func remove(n *uitree.Node) bool {
	if n.Parent == nil {
		return false
	}
	siblings := n.Parent.Children
	i := slices.Index(siblings, n)
	if i+1 < len(siblings) && siblings[i+1].Bounds.Min.Y >= n.Bounds.Max.Y {
		up := image.Pt(0, n.Bounds.Min.Y-siblings[i+1].Bounds.Min.Y)
		for _, s := range siblings[i+1:] {
			walk(s, func(m *uitree.Node) { m.Bounds = m.Bounds.Add(up) })
		}
	}
	n.Parent.Children = slices.Delete(siblings, i, i+1)
	return true
}

func removeTarget(_ *rand.Rand, _ *uitree.Tree, target *uitree.Node) bool { return remove(target) }

// rowOf returns the row that n lies in, of a list that has several.
func rowOf(n *uitree.Node) *uitree.Node {
	for ; n.Parent != nil; n = n.Parent {
		if p := n.Parent; len(p.Children) > 2 && (strings.HasSuffix(p.Class, "RecyclerView") || strings.HasSuffix(p.Class, "ListView") || p.Scrollable && p.Class == "android.view.View") {
			return n
		}
	}
	return nil
}

func removeRow(_ *rand.Rand, _ *uitree.Tree, target *uitree.Node) bool {
	return rowOf(target) != nil && remove(rowOf(target))
}

// reuseRow gives the target's row the content of another, as a list does when it scrolls.
func reuseRow(r *rand.Rand, tree *uitree.Tree, target *uitree.Node) (changed bool) {
	if row := rowOf(target); row != nil {
		inRow := &uitree.Tree{}
		walk(row, func(n *uitree.Node) {
			// What other rows have too, such as a button's label, stays.
			if n.Text+n.Desc != "" && n.Visible() && !n.Editable && !slices.ContainsFunc(tree.Nodes, func(m *uitree.Node) bool {
				return rowOf(m) != row && m.Text == n.Text && m.Desc == n.Desc
			}) {
				inRow.Nodes = append(inRow.Nodes, n)
				changed = changed || strings.ContainsFunc(n.Text+n.Desc, unicode.IsLetter)
			}
		})
		translate('a', false)(r, inRow, nil)
	}
	return changed
}

func mutate(t *testing.T, name string, gone bool, mutations ...mutation) *tally {
	names, trees := screens(t)
	c := &tally{name: name}
	r := rand.New(rand.NewPCG(1, 2))
	for i, old := range trees {
		for _, n := range some(old.Compact(), 5) {
			now := clone(old)
			target := now.Nodes[n.N]
			if slices.ContainsFunc(mutations, func(m mutation) bool { return !m(r, now, target) }) {
				continue
			}
			renumber(now)
			right := []*uitree.Node{target}
			if gone {
				right = nil
			}
			c.ask(names[i], n, match.Describe(old, n), now, right)
		}
	}
	return c
}

func TestMutations(t *testing.T) {
	mutate(t, "mutation: resized", false, resize).require(t, 98, 0.5)
	mutate(t, "mutation: moved, resized", false, banner, resize).require(t, 90, 1)
	mutate(t, "mutation: reworded", false, reword).require(t, 85, 1)
	mutate(t, "mutation: Latin script", false, translate('a', false), resize).require(t, 85, 1)
	mutate(t, "mutation: right to left", false, translate('א', true), resize).require(t, 85, 1)
	mutate(t, "mutation: removed", true, removeTarget).requireSilence(t, 2)
	mutate(t, "mutation: row removed", true, removeRow).requireSilence(t, 2)
	mutate(t, "mutation: row reused", true, reuseRow).requireSilence(t, 3)
}
