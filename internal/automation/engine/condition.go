package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func (r *run) waitFor(ctx context.Context, c flow.Condition) error {
	err := r.await(ctx, func() error { return r.require(ctx, c) })
	return seeking(err, c.Describe(r.veil.shown))
}

func (r *run) assert(ctx context.Context, a flow.Assert) error {
	err := r.waitFor(ctx, a.That)
	if f, ok := errors.AsType[*failure](err); ok && f.absent {
		f.absent, f.code = false, api.CodeCommandFailed
		if !a.Message.IsZero() {
			f.message = a.Message.Expand(r.veil.shown) + ": " + f.message
		}
	}
	return err
}

// branch takes an if step. It decides on one look, unless told to wait.
func (r *run) branch(ctx context.Context, a flow.If, wait, optional bool) error {
	var holds bool
	var err error
	if wait {
		err = r.waitFor(ctx, a.Condition)
		holds = err == nil
		if f, ok := errors.AsType[*failure](err); ok && f.absent {
			err = nil
		}
	} else {
		holds, err = r.decide(ctx, a.Condition)
	}
	if err != nil {
		return err
	}
	steps, answer := a.Else, "no"
	if holds {
		steps, answer = a.Then, "yes"
	}
	r.note("%s", answer)
	for _, s := range steps {
		if err := r.step(ctx, s, optional); err != nil {
			return err
		}
	}
	return nil
}

// decide reports whether c holds now that the last input has taken effect.
func (r *run) decide(ctx context.Context, c flow.Condition) (holds bool, err error) {
	err = r.await(ctx, func() (err error) {
		holds, err = (&look{run: r, atRest: true}).holds(ctx, c)
		return err
	})
	return holds, seeking(err, c.Describe(r.veil.shown))
}

// require returns a failure unless c holds.
func (r *run) require(ctx context.Context, c flow.Condition) error {
	l := &look{run: r}
	holds, err := l.holds(ctx, c)
	if holds || err != nil {
		return err
	}
	f := missf("the condition does not hold")
	switch c.(type) {
	case flow.Visible:
		return notFound(*l.missing, l.tree)
	case flow.Gone:
		f.message = "it is still on screen"
	}
	f.query = l.missing
	// What depends on variables alone will not change.
	f.curable = l.tree != nil || l.front != nil
	return f
}

// look is one test of a condition. It asks the device only what the condition
// needs, and once, so that all its parts are judged on the same moment.
type look struct {
	*run
	// atRest makes it wait for the last input before it asks which app is in front.
	atRest bool

	tree    *uitree.Tree
	front   *device.Activity
	missing *element.Query // the first element that was not as the condition wanted
}

func (l *look) holds(ctx context.Context, c flow.Condition) (bool, error) {
	switch c := c.(type) {
	case flow.Visible:
		return l.shows(ctx, c.Element, true)
	case flow.Gone:
		return l.shows(ctx, c.Element, false)
	case flow.Activity:
		pattern, err := element.Compile(c.Pattern.Expand(l.values))
		if err != nil {
			return false, err
		}
		front, err := l.foreground(ctx)
		return err == nil && (pattern.MatchString(front.Package+"/"+front.Name) || pattern.MatchString(shortName(front))), err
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
		if holds, err := l.holds(ctx, c); err != nil || holds == decisive {
			return holds, err
		}
	}
	return !decisive, nil
}

func (l *look) shows(ctx context.Context, e *flow.Element, want bool) (bool, error) {
	q, err := e.Query(l.values)
	if err == nil && l.tree == nil {
		l.tree, err = l.screen(ctx)
	}
	if err != nil {
		return false, err
	}
	holds := len(q.FindAll(l.tree)) > 0 == want
	if !holds && l.missing == nil {
		l.missing = &q
	}
	return holds, nil
}

func (l *look) foreground(ctx context.Context) (device.Activity, error) {
	if l.front != nil {
		return *l.front, nil
	}
	if l.atRest {
		if err := l.rest(ctx); err != nil {
			return device.Activity{}, err
		}
	}
	front, err := l.device.Foreground(ctx)
	if err == nil && front.Package == "" {
		// Between two activities, neither a condition nor its opposite holds.
		err = api.Errorf(api.CodeScreenError, "no app is in front; wake and unlock the Android")
	}
	if err == nil {
		l.front = &front
	}
	return front, err
}

// shortName writes an activity as Android's tools do: com.example/.Main.
func shortName(a device.Activity) string {
	if rest, ok := strings.CutPrefix(a.Name, a.Package+"."); ok {
		return a.Package + "/." + rest
	}
	return a.Package + "/" + a.Name
}
