package engine

import (
	"context"
	"fmt"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func (p *player) waitFor(ctx context.Context, c flow.Condition) error {
	err := p.Await(ctx, func() error { return p.require(ctx, c) })
	return seeking(err, c.Describe(p.shown))
}

// decide reports whether c holds now that the last input has taken effect.
func (p *player) decide(ctx context.Context, c flow.Condition) (holds bool, err error) {
	err = p.Await(ctx, func() (err error) {
		holds, err = (&look{player: p, atRest: true}).holds(ctx, c)
		return err
	})
	return holds, seeking(err, c.Describe(p.shown))
}

// require returns a failure unless c holds.
func (p *player) require(ctx context.Context, c flow.Condition) error {
	l := &look{player: p}
	holds, err := l.holds(ctx, c)
	if holds || err != nil {
		return err
	}
	f := missf("the condition does not hold")
	switch c.(type) {
	case flow.Visible:
		return notFound(l.missing, l.tree)
	case flow.Gone:
		f.message = "it is still on screen"
	}
	f.finder = l.missing
	// What depends on variables alone will not change.
	f.curable = l.tree != nil || l.front != nil
	return f
}

// look is one test of a condition. It asks the device only what the condition
// needs, and once, so that all its parts are judged on the same moment.
type look struct {
	*player
	// atRest makes it wait for the last input before it asks which app is in front.
	atRest bool

	tree    *uitree.Tree
	front   *device.Activity
	missing Finder // the first element that was not as the condition wanted
}

func (l *look) holds(ctx context.Context, c flow.Condition) (bool, error) {
	switch c := c.(type) {
	case flow.Visible:
		return l.shows(ctx, c.Element, true)
	case flow.Gone:
		return l.shows(ctx, c.Element, false)
	case flow.Activity:
		pattern, err := element.ParsePattern(c.Pattern.Expand(l.values))
		if err != nil {
			return false, err
		}
		front, err := l.foreground(ctx)
		if err != nil {
			return false, err
		}
		found, err := pattern.Find(front.Package + "/" + front.Name)
		if found == nil && err == nil {
			found, err = pattern.Find(shortName(front))
		}
		return found != nil, err
	case flow.App:
		front, err := l.foreground(ctx)
		return err == nil && front.Package == c.Package.Expand(l.values), err
	case flow.Equals:
		return c.A.Expand(l.values) == c.B.Expand(l.values), nil
	case flow.Any:
		return l.until(ctx, c, true)
	case flow.All:
		return l.until(ctx, c, false)
	case flow.Not:
		holds, err := l.holds(ctx, c.Condition)
		return !holds && err == nil, err
	}
	return false, fmt.Errorf("the engine has no condition of type %T", c)
}

// until returns decisive if one of the conditions does, or else its opposite.
func (l *look) until(ctx context.Context, conditions []flow.Condition, decisive bool) (bool, error) {
	for _, c := range conditions {
		if err := context.Cause(ctx); err != nil {
			return false, err
		}
		if holds, err := l.holds(ctx, c); err != nil || holds == decisive {
			return holds, err
		}
	}
	return !decisive, nil
}

func (l *look) shows(ctx context.Context, e *flow.Element, want bool) (bool, error) {
	s, err := l.finder(e)
	if err == nil && l.tree == nil {
		l.tree, err = l.Screen(ctx)
	}
	if err != nil {
		return false, err
	}
	found, err := s.Find(l.tree)
	holds := len(found) > 0 == want
	if !holds && l.missing == nil {
		l.missing = s
	}
	return holds, err
}

func (l *look) foreground(ctx context.Context) (device.Activity, error) {
	if l.front != nil {
		return *l.front, nil
	}
	if l.atRest {
		if err := l.Rest(ctx); err != nil {
			return device.Activity{}, err
		}
	}
	front, err := l.Foreground(ctx)
	if err == nil {
		l.front = &front
	}
	return front, err
}
