package element

import (
	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// View chooses which nodes of a screen to list.
type View struct {
	find *Query
	all  bool
}

// NewView returns the view that lists what matches find, an element in its
// string form. Without find it lists every node, or unless all only those that
// a person could read or act on.
func NewView(find string, all bool) (View, error) {
	if find == "" {
		return View{all: all}, nil
	}
	query, err := Parse(find)
	if err != nil {
		return View{}, api.Errorf(api.CodeValidation, "find: %w", err)
	}
	return View{find: &query}, nil
}

// Of lists a screen.
func (v View) Of(tree *uitree.Tree) (api.Screen, error) {
	switch {
	case v.find != nil:
		found, err := v.find.Find(tree)
		if err != nil {
			return api.Screen{}, api.Errorf(api.CodeValidation, "find: %w", err)
		}
		return tree.Listing(found), nil
	case v.all:
		return tree.Listing(tree.Nodes), nil
	default:
		return tree.Listing(tree.Compact()), nil
	}
}
