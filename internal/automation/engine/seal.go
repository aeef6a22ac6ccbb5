package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// A field that has been given a secret of the vault is sealed: to a script it
// looks like a password field. Masking would not do, since one Backspace makes
// of the secret a text that no masker knows.

// fieldKind is what a field is known by from one screen to the next.
type fieldKind struct {
	pkg, id, class string
	// These tell apart fields that have no id.
	hint     string
	password bool
}

func kindOf(n *uitree.Node) fieldKind {
	if n.ID == "" {
		return fieldKind{pkg: n.Package, class: n.Class, hint: n.Hint, password: n.Password}
	}
	return fieldKind{pkg: n.Package, id: n.ID}
}

// seals has, for each sealed field, the text that it showed before. A dump may give a hint as that.
type seals map[fieldKind]string

// Seals carries an Android's sealed fields from one run to the next, each until
// it has been seen empty. Its zero value has none. It is safe for concurrent use.
type Seals struct {
	mu     sync.Mutex
	fields seals
}

func (s *Seals) change(do func(seals)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fields == nil {
		s.fields = seals{}
	}
	do(s.fields)
}

func (s *Seals) now() (now seals) {
	s.change(func(fields seals) { now = maps.Clone(fields) })
	return now
}

func (d *Driver) seal(field *uitree.Node, before string) {
	kind := kindOf(field)
	if _, sealed := d.sealed[kind]; !sealed || before != "" && !strings.Contains(before, "•") {
		d.sealed[kind] = before
	}
	d.opts.Seals.change(func(fields seals) { fields[kind] = d.sealed[kind] })
}

// withholds reports whether a node is a sealed field that holds something.
func (d *Driver) withholds(n *uitree.Node) bool {
	before, sealed := d.sealed[kindOf(n)]
	isHint := n.Password && n.Text != "" && !strings.Contains(n.Text, "•")
	return sealed && n.Editable && !isEmpty(n) && !isHint && (n.Text != before || n.Text == "")
}

// read is the only way in which a script sees the screen. No value of the vault
// is on it, so none can be copied, or guessed at with a pattern.
func (d *Driver) read(ctx context.Context) (*uitree.Tree, error) {
	tree, err := d.device.Read(ctx)
	values := d.opts.Vault.Values()
	if err != nil || values == nil && len(d.sealed) == 0 {
		return tree, err
	}
	filled := map[fieldKind]bool{}
	for _, n := range slices.Concat(nodesOf(tree), tree.Toasts) {
		text, desc, hint := values.Text(n.Text), values.Text(n.Desc), values.Text(n.Hint)
		if n.Editable && text != n.Text {
			d.seal(n, "")
		}
		if n.Editable {
			filled[kindOf(n)] = filled[kindOf(n)] || d.withholds(n)
		}
		if d.withholds(n) {
			text = strings.Repeat("•", len(utf16.Encode([]rune(n.Text))))
		}
		d.veil.exposed = d.veil.exposed || text != n.Text || desc != n.Desc || hint != n.Hint
		n.Text, n.Desc, n.Hint = text, desc, hint
	}
	d.opts.Seals.change(func(fields seals) {
		for kind, holds := range filled {
			if holds {
				fields[kind] = d.sealed[kind]
			} else {
				delete(fields, kind)
			}
		}
	})
	return tree, nil
}

// nodesOf returns a tree's nodes, and those of the windows above it.
func nodesOf(tree *uitree.Tree) []*uitree.Node {
	nodes := slices.Clone(tree.Nodes)
	for _, c := range tree.Covers {
		if c.Root != nil {
			nodes = append(nodes, c.Root)
		}
	}
	for i := len(tree.Nodes); i < len(nodes); i++ {
		nodes = append(nodes, nodes[i].Children...)
	}
	return nodes
}

// allowCopy refuses the keys that would put a sealed field's text on the clipboard, where any app can have it.
func (d *Driver) allowCopy(ctx context.Context, key device.Keycode) error {
	const cut, copyKey = 277, 278
	if key != cut && key != copyKey || len(d.sealed) == 0 && d.opts.Vault.Values() == nil {
		return nil
	}
	tree, err := d.Glance(ctx)
	if err == nil && (tree == nil && len(d.sealed) > 0 || tree != nil && slices.ContainsFunc(nodesOf(tree), d.withholds)) {
		return refusal(api.Errorf(api.CodeForbidden, "nothing can be cut or copied while a field holds a secret of the vault"))
	}
	return err
}
