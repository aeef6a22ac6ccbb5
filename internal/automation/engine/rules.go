package engine

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// rules is the pop-up rules and never-tap lists of a run.
type rules struct {
	own      []*ruleSet          // of the flows under way
	profiles map[string]*ruleSet // by package, once needed
	closed   map[*flow.Overlay]int
}

// ruleSet is the rules of one flow or profile, with their variables and roles filled in.
type ruleSet struct {
	app      string // whose profile comes with it
	source   string // for messages
	overlays []overlay
	never    []element.Query
}

type overlay struct {
	*flow.Overlay
	guard, dismiss element.Query
}

func newRuleSet(r flow.Rules, values flow.Values, roles flow.Roles) (_ *ruleSet, err error) {
	set := &ruleSet{overlays: make([]overlay, len(r.Overlays)), never: make([]element.Query, len(r.NeverTap))}
	for i := range r.Overlays {
		o := &set.overlays[i]
		o.Overlay = &r.Overlays[i]
		if o.guard, err = o.Guard.Query(values, roles); err == nil && o.Dismiss != nil {
			o.dismiss, err = o.Dismiss.Query(values, roles)
		}
		if err != nil {
			return nil, fmt.Errorf("the overlay %q: %w", o.Name, err)
		}
	}
	for i, e := range r.NeverTap {
		if set.never[i], err = e.Query(values, roles); err != nil {
			return nil, fmt.Errorf("never_tap, line %d: %w", e.Line, err)
		}
	}
	return set, nil
}

// inForce returns the rules of the flows under way, and of the profiles of their
// apps, of those that were launched and of those given.
func (d *Driver) inForce(apps ...string) []*ruleSet {
	sets := slices.Clone(d.own)
	for _, set := range d.own {
		apps = append(apps, set.app)
	}
	for _, app := range slices.Concat(apps, d.launched, []string{d.outline.Package}) {
		profile := d.opts.Profiles[app]
		if profile == nil {
			continue
		}
		if d.profiles[app] == nil {
			// A profile has no variables, and its roles were checked.
			d.profiles[app], _ = newRuleSet(profile.Rules, nil, profile.Roles)
			d.profiles[app].source = "the profile of " + app
		}
		if !slices.Contains(sets, d.profiles[app]) {
			sets = append(sets, d.profiles[app])
		}
	}
	return sets
}

// showing returns a pop-up that is on screen and may be closed again or, with spent, one that may not.
func (d *Driver) showing(tree *uitree.Tree, spent bool) *overlay {
	for _, set := range d.inForce(tree.Package()) {
		for i, o := range set.overlays {
			if d.closed[o.Overlay] >= o.MaxDismissals == spent && len(o.guard.FindAll(tree)) > 0 && (o.Dismiss == nil || len(o.dismiss.FindAll(tree)) > 0) {
				return &set.overlays[i]
			}
		}
	}
	return nil
}

// closePopUp closes one pop-up that a rule knows, if one shows.
func (d *Driver) closePopUp(ctx context.Context, tree *uitree.Tree) (closed bool, err error) {
	o := d.showing(tree, false)
	if o == nil || d.opts.DryRun {
		return false, nil
	}
	defer func(sent int) { d.sent = sent }(d.sent) // this input is no step's own
	if o.Dismiss == nil {
		err = d.sendKey(ctx, device.KeyBack)
	} else {
		var t Target
		if t, err = d.aim(Query(o.dismiss), tree); err == nil {
			err = d.Tap(ctx, t, Touch{})
		}
	}
	if err != nil {
		f := toFailure(err)
		f.curable = f.curable || errors.Is(err, device.ErrNotSent)
		f.message, f.absent, d.expired = fmt.Sprintf("the pop-up %q could not be closed: %s", o.Name, f.message), false, true
		return false, f
	}
	d.closed[o.Overlay]++
	d.Note("closed the pop-up %q", o.Name)
	return true, nil
}

// clearOfPopUps looks for a pop-up between two inputs of one step, if a rule knows any.
func (d *Driver) clearOfPopUps(ctx context.Context) error {
	if len(d.opts.Profiles) == 0 && !slices.ContainsFunc(d.own, func(set *ruleSet) bool { return len(set.overlays) > 0 }) {
		return nil
	}
	return d.Rest(ctx)
}

// allow is the one check of the never-tap lists. It refuses a touch on anything
// that they name, or on the button or row around it.
func (d *Driver) allow(tree *uitree.Tree, p image.Point) error {
	for _, set := range d.inForce(tree.Package()) {
		for _, q := range set.never {
			for _, n := range q.FindAll(tree) {
				if p.In(n.Bounds) || p.In(rowOf(tree, n).Bounds) {
					return &failure{unsafe: true, finder: Query(q), message: fmt.Sprintf("refused: that would tap %s, which is under never_tap in %s", q, set.source)}
				}
			}
		}
	}
	return nil
}

// rowOf returns all that a tap on n could be taken for.
func rowOf(tree *uitree.Tree, n *uitree.Node) *uitree.Node {
	if t := newTarget(tree, n); t.receiver != nil {
		return t.receiver
	}
	// The rows of a RecyclerView may take taps without saying so.
	for row := n; row.Parent != nil && 2*area(row.Bounds) <= area(image.Rectangle{Max: tree.Size()}); row = row.Parent {
		if isRecycler(row.Parent) {
			return row
		}
	}
	return n
}

// screenToCheck returns the screen that allow needs ahead of input that names no
// element, or nil if there is nothing to check.
func (d *Driver) screenToCheck(ctx context.Context) (*uitree.Tree, error) {
	forbids := func(set *ruleSet) bool { return len(set.never) > 0 }
	var guarded []string
	for app, profile := range d.opts.Profiles {
		if len(profile.NeverTap) > 0 {
			guarded = append(guarded, app)
		}
	}
	if !slices.ContainsFunc(d.inForce(guarded...), forbids) {
		return nil, nil
	}
	tree, err := d.Glance(ctx)
	if err != nil || tree != nil {
		return tree, err
	}
	if front, err := d.Foreground(ctx); err != nil || slices.ContainsFunc(d.inForce(front.Package), forbids) {
		return nil, &failure{unsafe: true, message: "refused: the screen cannot be read, so this could tap something that is under never_tap"}
	}
	return nil, nil
}

func (d *Driver) allowAt(ctx context.Context, p image.Point) error {
	tree, err := d.screenToCheck(ctx)
	if tree == nil {
		return err
	}
	return d.allow(tree, p)
}

// allowKeys refuses keys that would press a forbidden button, because it has the focus.
func (d *Driver) allowKeys(ctx context.Context) error {
	tree, err := d.screenToCheck(ctx)
	if tree == nil {
		return err
	}
	for _, n := range tree.Nodes {
		if n.Focused && !n.Editable && !n.Scrollable && n.Visible() {
			return d.allow(tree, n.Center())
		}
	}
	return nil
}
