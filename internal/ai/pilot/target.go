package pilot

import (
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
)

// target finds a row again on the screen as it is once the model has answered.
// It is an engine.Finder.
type target struct {
	policy view.Policy
	row    *view.Row
	name   string
	page   atlas.ID
	// twinned says that only its place tells it from another.
	twinned bool
	// gone is set once a screen has lacked it.
	gone bool
}

func (r *run) target(row *view.Row) *target {
	l := r.now.Listing
	return &target{
		policy: r.policy(), row: row, name: atlas.Names(l)[row], page: atlas.Recognise(l, "").Page,
		twinned: slices.ContainsFunc(l.Rows, func(other *view.Row) bool {
			return other != row && other.Node.Class == row.Node.Class && other.Node.ID == row.Node.ID && slices.Equal(other.Labels, row.Labels)
		}),
	}
}

// Find implements engine.Finder. Where a banner has come or gone, the row must
// be in its old place; but one dialog's OK lies where another's does.
func (t *target) Find(tree *uitree.Tree) ([]*uitree.Node, error) {
	l := t.policy.List(tree)
	samePage := atlas.Recognise(l, "").Page == t.page
	for row, name := range atlas.Names(l) {
		if name == t.name && (samePage || row.Node.Bounds == t.row.Node.Bounds && !atlas.Floats(tree)) {
			return []*uitree.Node{tree.Nodes[labelOf(row).N]}, nil
		}
	}
	t.gone = true
	return nil, engine.Failf("the element is no longer on the screen")
}

// labelOf returns what a person would touch of a row, which also names the step best.
func labelOf(row *view.Row) *uitree.Node {
	for _, n := range append([]*uitree.Node{row.Node}, row.Parts...) {
		if n.Editable || strings.ContainsFunc(n.Text+n.Desc, unicode.IsLetter) {
			return n
		}
	}
	return row.Node
}

// Indexed keeps the engine from scrolling it into view, which would make it another.
func (t *target) Indexed() bool { return t.twinned }

// Nearest implements engine.Finder.
func (*target) Nearest(*uitree.Tree, int) []*uitree.Node { return nil }

func (*target) String() string { return "the chosen element" }
