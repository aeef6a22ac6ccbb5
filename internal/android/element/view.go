package element

import (
	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// mostNamed bounds the work of naming, which searches the screen for each element.
const mostNamed = 500

// View chooses which nodes of a screen to list.
type View struct {
	find      *Query
	all       bool
	selectors bool
}

// NewView returns the view that lists what matches find, an element in its
// string form. Without find it lists every node, or unless all only those that
// a person could read or act on. With selectors it gives each its [Name].
func NewView(find string, all, selectors bool) (View, error) {
	if find == "" {
		return View{all: all, selectors: selectors}, nil
	}
	query, err := Parse(find)
	if err != nil {
		return View{}, api.Errorf(api.CodeValidation, "find: %w", err)
	}
	return View{find: &query, selectors: selectors}, nil
}

// Of lists a screen.
func (v View) Of(tree *uitree.Tree) (screen api.Screen, err error) {
	nodes := tree.Nodes
	if v.find != nil {
		if nodes, err = v.find.Find(tree); err != nil {
			return api.Screen{}, api.Errorf(api.CodeValidation, "find: %w", err)
		}
	} else if !v.all {
		nodes = tree.Compact()
	}
	screen = tree.Listing(nodes)
	if v.selectors {
		for i, n := range nodes[:min(len(nodes), mostNamed)] {
			if q, ok := Name(tree, n); ok {
				screen.Elements[i].Selector = q.YAML()
			}
		}
	}
	return screen, nil
}
