package engine

import (
	"context"
	"errors"
	"fmt"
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
	closings int // of all pop-ups
	// visited holds the apps with a profile that have been in front since the last
	// launch or Home. What shows now may be a dialog that one of them opened.
	visited []string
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
	for _, e := range r.Watched() {
		for _, name := range e.Variables(roles) {
			if _, ok := values[name]; !ok {
				return nil, fmt.Errorf("the rule on line %d needs the variable %q, which has no value yet; set it before the call", e.Line, name)
			}
		}
	}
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
// apps, of those that were launched or visited, and of those given.
func (d *Driver) inForce(apps ...string) []*ruleSet {
	sets := slices.Clone(d.own)
	for _, set := range d.own {
		apps = append(apps, set.app)
	}
	for _, app := range slices.Concat(apps, d.launched, d.visited, []string{d.outline.Package}) {
		profile := d.opts.Profiles[app]
		if profile == nil {
			continue
		}
		if d.profiles[app] == nil {
			// A profile has no variables, and its roles were checked.
			d.profiles[app], _ = newRuleSet(profile.Rules, nil, profile.Roles)
			d.profiles[app].source = "the profile of " + app
			for _, warning := range profile.Warnings(d.profiles[app].source) {
				d.Warn("%s", warning)
			}
		}
		if !slices.Contains(sets, d.profiles[app]) {
			sets = append(sets, d.profiles[app])
		}
	}
	return sets
}

func (d *Driver) visit(app string) {
	if d.opts.Profiles[app] != nil && !slices.Contains(d.visited, app) {
		d.visited = append(d.visited, app)
	}
}

// showing returns a pop-up that is on screen and may be closed again or, with spent, one that may not.
func (d *Driver) showing(tree *uitree.Tree, spent bool) *overlay {
	for _, set := range d.inForce(tree.Package()) {
		for i, o := range set.overlays {
			if d.clock.run.Err() == nil && d.closed[o.Overlay] >= o.MaxDismissals == spent && len(o.guard.FindAll(tree)) > 0 && (o.Dismiss == nil || len(o.dismiss.FindAll(tree)) > 0) {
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
	d.closings++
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
