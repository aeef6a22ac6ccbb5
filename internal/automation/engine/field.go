package engine

import (
	"context"
	"unicode/utf8"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// passwordLength is how much to delete from a password field at least: some
// Androids do not show how long its text is.
const passwordLength = 64

func (r *run) typeText(ctx context.Context, a flow.Type) error {
	text := a.Text.Expand(r.values)
	if a.Secret {
		r.veil.hide(a.Text, text)
	}
	field, tapped, err := r.focus(ctx, a.Into)
	if err != nil {
		return err
	}
	if field.Password {
		r.veil.hide(a.Text, text)
	} else {
		r.veil.reveal(a.Text)
	}
	if a.Clear && text == "" {
		err = r.empty(ctx, field)
	} else {
		err = r.fill(ctx, field, text, a.Clear, tapped)
	}
	if err != nil || !a.Enter {
		return err
	}
	return r.sendKey(ctx, device.KeyEnter)
}

// fill types text at the end of the focused field, or in place of what it holds.
func (r *run) fill(ctx context.Context, field *uitree.Node, text string, replace, tapped bool) (err error) {
	switch {
	case text == "":
		return nil
	case replace:
		err = r.erase(ctx, field)
	case tapped && !isEmpty(field):
		// The tap left the cursor wherever it landed. This moves it to the end of
		// that line: no one key goes to the end of the text.
		err = r.sendKey(ctx, device.KeyMoveEnd)
	}
	if err != nil {
		return err
	}
	if err := r.send(ctx, "the text", func() error { return r.device.Type(ctx, text) }); err != nil {
		return err
	}
	return r.readBack(ctx, field, text, replace, tapped)
}

func (r *run) clear(ctx context.Context, a flow.Clear) error {
	field, _, err := r.focus(ctx, a.Field)
	if err != nil {
		return err
	}
	return r.empty(ctx, field)
}

// empty erases the focused field and checks that it worked. Most dumps do not
// say whether a field's text is its hint; a text that deleting does not change is.
func (r *run) empty(ctx context.Context, field *uitree.Node) error {
	const rounds = 4 // a dump may cut a long text short
	for range rounds {
		if err := r.erase(ctx, field); err != nil || field.Password || isEmpty(field) {
			return err
		}
		var after *uitree.Node
		err := r.awaitScreen(ctx, func(tree *uitree.Tree) error {
			after = findAgain(field, tree)
			return nil
		})
		switch {
		case err != nil || after == nil || isEmpty(after):
			return err
		case after.Text == field.Text && after.Hint == "":
			r.note("the field still shows %s, which is taken for its hint", r.veil.field(after))
			return nil
		}
		if field = after; !field.Focused {
			break
		}
	}
	return failf("the field could not be emptied: it shows %s", r.veil.field(field))
}

func (r *run) erase(ctx context.Context, field *uitree.Node) error {
	length := utf8.RuneCountInString(field.Text)
	if field.Password {
		length = max(length, passwordLength)
	}
	if isEmpty(field) {
		return nil
	}
	return r.send(ctx, "the deleting", func() error { return r.device.ClearField(ctx, min(length, device.MaxText)) })
}

// isEmpty reports whether a field is known to hold nothing. An empty field gives its hint as its text.
func isEmpty(field *uitree.Node) bool {
	if field.Text == "" {
		return !field.Password
	}
	return field.Text == field.Hint
}

// focus returns the field that typing will go to: into, tapped if need be, or
// for nil the one that has the focus. It sees the focus there before it returns,
// or a password could be typed into the field above.
func (r *run) focus(ctx context.Context, into *flow.Element) (field *uitree.Node, tapped bool, err error) {
	if into == nil {
		err = r.awaitScreen(ctx, func(tree *uitree.Tree) error {
			if field = focusedField(tree); field == nil {
				return missf(`no field has the focus; name one with "into"`)
			}
			return nil
		})
		return field, false, seeking(err, "a field that has the focus")
	}
	t, err := r.locate(ctx, into)
	if err != nil {
		return nil, false, err
	}
	meant := fieldOf(t)
	if meant != nil && meant.Focused {
		return meant, false, nil
	}
	if meant != nil {
		t = newTarget(t.tree, meant)
	}
	if err := r.tap(ctx, t, 0); err != nil {
		return nil, false, err
	}
	earlier := focusedField(t.tree)
	err = r.awaitScreen(ctx, func(tree *uitree.Tree) error {
		// Any field will do if the tap opened a screen of its own, as a search bar does.
		field = focusedField(tree)
		again := findAgain(meant, tree)
		if field == nil || again != nil && again != field || again == nil && field == findAgain(earlier, tree) {
			return pendingf("the tap did not give the focus to a field there; check that the element is the field itself")
		}
		return nil
	})
	return field, true, seeking(err, into.Describe(r.veil.shown))
}

// fieldOf returns the field that a target is, lies in, or is the frame of; or nil.
func fieldOf(t target) *uitree.Node {
	if t.box().Editable {
		return t.box()
	}
	var fields []*uitree.Node
	for _, n := range t.tree.Nodes {
		if isField(n) && ancestor(n, func(p *uitree.Node) bool { return p == t.node }) != nil {
			fields = append(fields, n)
		}
	}
	switch {
	case len(fields) == 1:
		return fields[0]
	case len(fields) == 0 && t.node.Focused:
		return t.node // a view that reads keys by itself, such as a terminal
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
