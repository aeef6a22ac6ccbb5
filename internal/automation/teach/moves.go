package teach

import (
	"context"
	"image"
	"regexp"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
)

// Move is an action that becomes one recorded step.
type Move struct {
	kind api.TaughtKind
	// do reads the screen, fills in the step and acts.
	do func(context.Context, *draft) error
	// written is the text that it types as a literal.
	written string
}

// Provided returns a move that is made only if allow has no error for the screen as
// it then is. A screen that cannot be read is not asked about.
func (m Move) Provided(allow func(*uitree.Tree) error) Move {
	do := m.do
	m.do = func(ctx context.Context, d *draft) error {
		tree, err := d.driver.Glance(ctx) // which serves the move too
		if tree != nil {
			err = allow(tree)
		}
		if err != nil {
			return err
		}
		return do(ctx, d)
	}
	return m
}

// Tap taps an element.
func Tap(target engine.Finder) Move {
	return Move{kind: api.TaughtTap, do: func(ctx context.Context, d *draft) error {
		return d.touchElement(ctx, aim{finder: target}, engine.Touch{})
	}}
}

// LongPress presses an element and holds it.
func LongPress(target engine.Finder) Move {
	return Move{kind: api.TaughtLongPress, do: func(ctx context.Context, d *draft) error {
		d.Millis = usualHold
		return d.touchElement(ctx, aim{finder: target}, engine.Touch{Hold: usualHold * time.Millisecond})
	}}
}

// Swipe drags a finger across an area of a screen, as a flow does to turn a page.
func Swipe(tree *uitree.Tree, area image.Rectangle, finger flow.Direction) Move {
	from, to, duration := engine.PageStroke(tree, area, finger)
	return swipe(api.RecordSwipeRequest{
		X1: float64(from.X), Y1: float64(from.Y), X2: float64(to.X), Y2: float64(to.Y), Millis: int(duration.Milliseconds()), Normalized: new(false),
	})
}

// Text types into a field or, for nil, the one that has the focus.
func Text(into engine.Finder, req api.RecordTextRequest) Move {
	m := Move{kind: api.TaughtType, do: func(ctx context.Context, d *draft) error {
		return d.write(ctx, d.recorder.handle.Caller(), aim{finder: into}, req)
	}}
	if req.Literal {
		m.written = req.Value
	}
	return m
}

// Secret types a secret of the vault in place of what a field holds. The step names it.
func Secret(into engine.Finder, name string) Move {
	return Move{kind: api.TaughtType, do: func(ctx context.Context, d *draft) error {
		tree, field, err := d.field(ctx, aim{finder: into})
		if err != nil {
			return err
		}
		secret, err := d.options.Vault.Secret(name)
		if err != nil {
			return err
		}
		if d.typed, err = secret.ForPackage(field.Package); err != nil {
			return err
		}
		d.place(ctx, tree)
		d.recorder.service.memory.add(typing{value: d.typed, pkg: d.Package})
		d.Dynamic, d.Clear = train.VaultPrefix+name, true
		d.describe(ctx, tree, field, "")
		_, err = d.driver.Type(ctx, engine.Typing{Vault: name, Into: into, Clear: true})
		return err
	}}
}

// AssertApp expects an app to be in front.
func AssertApp(pkg string) Move { return assertFront("app", pkg) }

// AssertActivity expects an activity with a text in its name to be in front.
func AssertActivity(part string) Move { return assertFront("activity", regexp.QuoteMeta(part)) }

func assertFront(key, value string) Move {
	return Move{kind: api.TaughtAssert, do: func(ctx context.Context, d *draft) error {
		d.place(ctx, nil)
		d.Selector = "{" + key + ": " + element.Quote(value) + "}"
		return nil
	}}
}
