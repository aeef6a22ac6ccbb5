package engine

import (
	"context"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// locator is Locate for one element.
type locator func(context.Context) (Target, error)

// focus returns the field that typing will go to: into, tapped if need be, or
// for nil the one that has the focus. It sees the focus there before it returns,
// or a password could be typed into the field above.
func (d *Driver) focus(ctx context.Context, into locator) (field *uitree.Node, tapped bool, err error) {
	if into == nil {
		err = d.AwaitScreen(ctx, func(tree *uitree.Tree) error {
			if field = focusedField(tree); field == nil {
				return missf(`no field has the focus; name one with "into"`)
			}
			return nil
		})
		return field, false, seeking(err, "a field that has the focus")
	}
	t, err := into(ctx)
	if err != nil {
		return nil, false, err
	}
	meant := fieldOf(t)
	if meant != nil && meant.Focused {
		return meant, false, nil
	}
	if meant != nil && meant != t.Node {
		t = newTarget(t.Tree, meant)
		t.uncover()
	}
	if err := d.Tap(ctx, t, Touch{}); err != nil {
		return nil, false, err
	}
	earlier := focusedField(t.Tree)
	err = d.AwaitScreen(ctx, func(tree *uitree.Tree) error {
		// Any field will do if the tap opened a screen of its own, as a search bar does.
		field = focusedField(tree)
		again := findAgain(meant, tree)
		if field == nil || again != nil && again != field || again == nil && field == findAgain(earlier, tree) {
			return pendingf("the tap did not give the focus to a field there; check that the element is the field itself")
		}
		return nil
	})
	return field, true, err
}

// fieldOf returns the field that a target is, lies in, or is the frame of; or nil.
func fieldOf(t Target) *uitree.Node {
	if t.box().Editable {
		return t.box()
	}
	var fields []*uitree.Node
	for _, n := range t.Tree.Nodes {
		if isField(n) && n.Ancestor(func(p *uitree.Node) bool { return p == t.Node }) != nil {
			fields = append(fields, n)
		}
	}
	switch {
	case len(fields) == 1:
		return fields[0]
	case len(fields) == 0 && t.Node.Focused:
		return t.Node // a view that reads keys by itself, such as a terminal
	}
	return nil
}

func isField(n *uitree.Node) bool { return n.Editable && n.Visible() }

func focusedField(tree *uitree.Tree) *uitree.Node {
	for _, n := range tree.Nodes {
		if n.Focused && isField(n) {
			return n
		}
	}
	return nil
}

// findAgain returns the node of a later reading that is the same field, or nil.
// The keyboard moves fields about and typing changes their text, so it goes by
// id and, among fields that share one or have none, by their order.
func findAgain(field *uitree.Node, tree *uitree.Tree) *uitree.Node {
	if field == nil {
		return nil
	}
	root := field
	for root.Parent != nil {
		root = root.Parent
	}
	before, after := alike(field, root), alike(field, tree.Roots...)
	for i, n := range before {
		if n == field && len(before) == len(after) {
			return after[i]
		}
	}
	// Some have come or gone, as when the keyboard pushes one off the screen.
	var found *uitree.Node
	for _, n := range after {
		if field.Focused && n.Focused || !field.Focused && n.Text == field.Text && n.Desc == field.Desc && n.Password == field.Password && (found == nil || n.Focused) {
			found = n
		}
	}
	return found
}

// alike returns the visible nodes, in and under nodes, with the id and class of field.
func alike(field *uitree.Node, nodes ...*uitree.Node) (found []*uitree.Node) {
	for _, n := range nodes {
		if n.ID == field.ID && n.Class == field.Class && n.Visible() {
			found = append(found, n)
		}
		found = append(found, alike(field, n.Children...)...)
	}
	return found
}
