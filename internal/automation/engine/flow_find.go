package engine

import (
	"context"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	aiview "github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// matchAfter is how long a screen must have lacked an element, without a change,
// before a likeness is taken for it. Until then it may still be loading.
const matchAfter = time.Second

// Mender finds an element that its step no longer names.
type Mender interface {
	// Suggest returns a node of Stuck.Tree, or none.
	Suggest(context.Context, Stuck) (Suggestion, error)
	// Confirm is told of a suggestion with which the run went on to pass.
	Confirm(Stuck, Suggestion)
}

// Stuck is a step that has not found its element.
type Stuck struct {
	// Flow and Package name the flow and its app; Step and Element are as the report has them.
	Flow, Package, Step, Element string
	Like                         *match.Signature // nil unless it was recorded
	Tree                         *uitree.Tree
	// Screen is fit for a model: it has no secret, and nothing that a field holds.
	Screen api.Screen
	// Scrub masks the run's secrets in a text of Tree.
	Scrub func(string) string
}

// Suggestion is an element to go on with.
type Suggestion struct {
	Node   *uitree.Node
	Source api.FixSource
	Reason string
}

type mending struct {
	stuck      Stuck
	suggestion Suggestion
}

// sought is the Finder for an element of a flow.
type sought struct {
	element.Query
	element   *flow.Element
	name      string
	threshold float64
	// lenient, unless nil, says when the matcher may stand in for the query.
	lenient func() bool
	// matched is the matcher's last answer, and tree the screen that it was asked about.
	matched match.Result
	tree    *uitree.Tree
}

func (p *player) finder(e *flow.Element) (*sought, error) {
	q, err := e.Query(p.values, p.roles)
	if err != nil {
		return nil, failf("%v", err)
	}
	return &sought{Query: q, element: e, name: e.Describe(p.shown), threshold: p.opts.MatchThreshold}, nil
}

func (s *sought) String() string { return s.name }

// hasFallback reports whether a likeness may stand in. For an element with a
// variable, it would be the one that had another value.
func (s *sought) hasFallback() bool {
	return s.element.Exact() && s.element.Like != nil && !s.element.Varies()
}

func (s *sought) Find(tree *uitree.Tree) ([]*uitree.Node, error) {
	s.matched, s.tree = match.Result{}, tree
	var found []*uitree.Node
	if s.element.Exact() {
		var err error
		if found, err = s.Query.Find(tree); err != nil || !s.hasFallback() || s.lenient == nil || !s.lenient() {
			return found, err
		}
		if _, err := choose(Query(s.Query), tree); err == nil || len(found) == 1 {
			return found, nil
		}
	}
	s.matched = match.Find(*s.element.Like, tree, s.threshold)
	if n := s.matched.Node; n != nil && n.Visible() && n.Enabled && (len(found) == 0 || slices.Contains(found, n)) {
		return []*uitree.Node{n}, nil
	}
	s.matched.Node = nil
	return found, nil
}

func (s *sought) Explain(tree *uitree.Tree) string {
	why := s.Query.Explain(tree)
	if why == "" && s.tree == tree && s.matched.Reason != "" {
		return "it is not on screen, and the matcher took nothing for it: " + s.matched.Reason
	}
	return why
}

// locator returns Locate for an element, with all that may stand in for it; or nil for none.
func (p *player) locator(e *flow.Element) locator {
	if e == nil {
		return nil
	}
	return func(ctx context.Context) (Target, error) {
		s, err := p.finder(e)
		if err != nil {
			return Target{}, err
		}
		start := time.Now()
		s.lenient = func() bool {
			return p.reading.AtRest || time.Since(p.changedAt) >= matchAfter || time.Since(start) >= p.patience()
		}
		t, err := p.Locate(ctx, s)
		if err == nil {
			p.noteMatch(s)
		} else if f := asFailure(err); f != nil && f.absent && p.forgiver(f) == nil {
			return p.mend(ctx, s, err)
		}
		return t, err
	}
}

func (p *player) noteMatch(s *sought) {
	if s.matched.Node != nil && s.element.Exact() {
		p.fix(s, s.tree, Suggestion{Node: s.matched.Node, Source: api.FixMatcher, Reason: s.matched.Reason})
	}
}

// mend asks the Mender for an element that is nowhere on screen. Without one, it returns missed.
func (p *player) mend(ctx context.Context, s *sought, missed error) (Target, error) {
	tree := p.reading
	if p.opts.Mender == nil || tree == nil || s.element.Varies() || p.crashed() {
		return Target{}, missed
	}
	// One that is there, but disabled or covered, is no reason to tap another.
	if s.element.Exact() && (len(s.FindAll(tree)) > 0 || s.Query.Explain(tree) != "") {
		return Target{}, missed
	}
	stuck := Stuck{
		Flow: p.flow.Name, Package: p.pkg, Step: p.veil.line(p.current().Summary), Element: p.veil.line(s.name),
		Like: s.element.Like, Tree: tree, Screen: p.withheld(tree), Scrub: p.Scrub,
	}
	suggestion, err := p.opts.Mender.Suggest(ctx, stuck)
	if err != nil {
		p.Warn("%s got no help: %v", p.place(p.current()), err)
	}
	if err != nil || suggestion.Node == nil {
		return Target{}, missed
	}
	// The answer took time, so the element is looked for again.
	q, ok := element.Name(tree, suggestion.Node)
	if !ok || !suggestion.Node.Enabled {
		return Target{}, missed
	}
	t, err := p.Locate(ctx, Query(q))
	if err != nil || t.Node.Text != suggestion.Node.Text || t.Node.Desc != suggestion.Node.Desc {
		return Target{}, missed
	}
	p.fix(s, tree, suggestion)
	p.mended = append(p.mended, mending{stuck, suggestion})
	return t, nil
}

// withheld lists a screen as a model may see it.
func (d *Driver) withheld(tree *uitree.Tree) api.Screen {
	safe := aiview.Policy{Words: d.opts.SecretWords, Mask: d.Scrub}.Withhold(tree)
	screen := safe.Listing(safe.Compact())
	for i, e := range screen.Elements {
		if e.Editable || e.Text == aiview.Withheld {
			screen.Elements[i].Text = ""
		}
	}
	return screen
}

// fix reports that a step went on with another element than the one it names.
func (p *player) fix(s *sought, tree *uitree.Tree, with Suggestion) {
	q, _ := element.Name(tree, with.Node)
	e := s.element
	fix := api.Fix{File: p.flow.File, Line: e.Line, Column: e.Column, Source: with.Source, Old: s.name, New: e.Edited(q), Reason: with.Reason}
	p.Note("took %s for it (%s)", q, with.Source)
	if !slices.ContainsFunc(p.report.Fixes, func(f api.Fix) bool { return f.File == fix.File && f.Line == fix.Line && f.Column == fix.Column }) {
		p.report.Fixes = append(p.report.Fixes, fix)
	}
}
