package catalog

import (
	"cmp"
	"context"
	"image"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Teach gives a role the element at a point of an Android's screen. It touches nothing.
func (s *Service) Teach(ctx context.Context, caller *auth.Caller, pkg string, req api.TeachRoleRequest) (api.TaughtRole, error) {
	if err := cmp.Or(caller.Require(api.ScopeAdmin, changeProfile), checkProfileName(pkg)); err != nil {
		return api.TaughtRole{}, err
	}
	var tree *uitree.Tree
	err := s.opts.Farm.With(ctx, caller, req.ID, farm.Look, func(ctx context.Context, h *farm.Handle) (err error) {
		tree, err = h.Device().Dump(ctx)
		return err
	})
	if err != nil {
		return api.TaughtRole{}, err
	}
	n, err := pointedAt(tree, pkg, req.X, req.Y)
	if err != nil {
		return api.TaughtRole{}, err
	}
	// Within a mapping, where a YAML reader takes any element.
	written, err := parseYAML("element: " + roleQuery(tree, n, req.WithText).YAML())
	if err != nil {
		return api.TaughtRole{}, err
	}
	role := strings.TrimPrefix(req.Role, "@")
	profile, err := s.setRole(caller, pkg, role, written.Get("element"))
	return api.TaughtRole{AppProfile: profile, Role: role, Selector: profile.Roles[role]}, err
}

// pointedAt returns what a person means by a point, given from 0 to 1.
func pointedAt(tree *uitree.Tree, pkg string, x, y float64) (*uitree.Node, error) {
	size := tree.Size()
	p := image.Pt(min(int(x*float64(size.X)), size.X-1), min(int(y*float64(size.Y)), size.Y-1))
	n := element.PointedAt(tree, p)
	switch {
	case element.Covered(tree, p):
		return nil, api.Errorf(api.CodeConflict, "the keyboard or another window covers %g, %g; close it first", x, y)
	case n == nil:
		return nil, api.Errorf(api.CodeNotFound, "nothing at %g, %g has a label or takes taps; `sf screen` lists what does, with its place", x, y)
	case cmp.Or(n.Package, pkg) != pkg:
		return nil, api.Errorf(api.CodeConflict, "what is at %g, %g belongs to %s, not to %s; open that app first", x, y, n.Package, pkg)
	}
	// An id holds in every language, so a button that has its own comes before its label.
	if c := element.ControlAt(tree, p); c != nil && !hasOwnID(tree, n) && hasOwnID(tree, c) && element.ControlAt(tree, c.Center()) == c {
		return c, nil
	}
	return n, nil
}

// roleQuery names n by its id alone if it can, which holds in every language.
func roleQuery(tree *uitree.Tree, n *uitree.Node, withText bool) element.Query {
	q := idQuery(n)
	if withText && n.Text != "" && !n.Editable && !n.Password {
		q, _ = q.WithText(element.Text, n.Text) // only a pattern can be refused
	} else if n.ID == "" {
		q, _ = element.Name(tree, n)
	}
	if !slices.Equal(q.FindAll(tree), []*uitree.Node{n}) {
		q, _ = element.Name(tree, n)
	}
	return q
}

func idQuery(n *uitree.Node) (q element.Query) {
	if n.ID != "" {
		q, _ = q.WithText(element.ID, uitree.ShortID(n.ID)) // only a pattern can be refused
	}
	return q
}

func hasOwnID(tree *uitree.Tree, n *uitree.Node) bool {
	return n.ID != "" && len(idQuery(n).FindAll(tree)) == 1
}
