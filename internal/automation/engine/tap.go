package engine

import (
	"context"
	"image"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// doubleTap is the longest gap that Android allows within one.
const doubleTap = 300 * time.Millisecond

// Touch says how to touch. The zero value is one tap.
type Touch struct {
	// Hold makes it a long press.
	Hold time.Duration
	// Again is how often it is repeated, each time after Gap.
	Again int
	Gap   time.Duration
}

// Tap touches a target that Locate has just returned.
func (d *Driver) Tap(ctx context.Context, t Target, how Touch) error {
	if err := d.allow(t.Tree, t.Point); err != nil {
		return err
	}
	return d.touch(ctx, t.Point, how)
}

// TapAt touches a pixel once the screen is at rest.
func (d *Driver) TapAt(ctx context.Context, p image.Point, how Touch) error {
	if err := d.Rest(ctx); err != nil {
		return err
	}
	if err := d.allowAt(ctx, p); err != nil {
		return err
	}
	return d.touch(ctx, p, how)
}

func (d *Driver) touch(ctx context.Context, p image.Point, how Touch) error {
	// A look between the two would make two single taps of a double one.
	if how.Again == 1 && how.Hold == 0 && how.Gap <= doubleTap && !d.forbids() {
		return d.Send(ctx, "the double tap", func() error { return d.device.DoubleTap(ctx, p, how.Gap) })
	}
	for ; ; how.Again-- {
		var err error
		if how.Hold > 0 {
			err = d.Send(ctx, "the long press", func() error { return d.device.LongPress(ctx, p, how.Hold) })
			d.last.took -= how.Hold
		} else {
			err = d.Send(ctx, "the tap", func() error { return d.device.Tap(ctx, p) })
		}
		if err != nil || how.Again <= 0 {
			return err
		}
		if err := sleep(ctx, how.Gap); err != nil {
			return err
		}
		// The last tap may have brought something else under the finger.
		if err := d.allowAt(ctx, p); err != nil {
			return err
		}
	}
}

// Locate waits until an element is one thing that can be tapped, and is still
// and not covered. It closes the keyboard if that is what covers it, and scrolls
// it into view if only a sliver of it shows.
func (d *Driver) Locate(ctx context.Context, f Finder) (t Target, err error) {
	for nudges, hidden := 0, false; ; {
		before, underKeys := t.Node, false
		err = d.AwaitScreen(ctx, func(tree *uitree.Tree) (err error) {
			if t, err = d.aim(f, tree); err == nil || t.Node == nil {
				return err
			}
			// Scrolling would change which match an index means.
			list, _ := t.sliver()
			if underKeys = !hidden && t.Point.In(keyboard(tree)); underKeys || list != nil && !indexed(f) && nudges < maxNudges {
				return nil
			}
			return err
		})
		if err != nil {
			return t, seeking(err, f.String())
		}
		switch list, side := t.sliver(); {
		case underKeys:
			hidden = true
			d.Note("closed the keyboard, which covered it")
			err = d.HideKeyboard(ctx)
		case list != nil && !indexed(f) && nudges < maxNudges && (before == nil || before.Bounds != t.Node.Bounds || t.uncover() != nil):
			nudges++
			d.Note("scrolled it into view")
			err = d.scroll(ctx, t.Tree, list, side, nudgeLength)
		default:
			if t.labels > 0 {
				d.Note("of %d matches, took the one that is clickable", t.labels+1)
			}
			return t, nil
		}
		if err != nil {
			return t, err
		}
	}
}

func indexed(f Finder) bool {
	q, ok := f.(interface{ Indexed() bool })
	return ok && q.Indexed()
}

// aim returns where to touch an element now. If it is covered, the target comes with the error.
func (d *Driver) aim(f Finder, tree *uitree.Tree) (Target, error) {
	t, err := choose(f, tree)
	if err != nil {
		return Target{}, err
	}
	if !d.still(t.Node) {
		return Target{}, pendingf("it is there but keeps moving")
	}
	if c := t.uncover(); c != nil {
		fault := missf("it is there but covered by %s", d.nameOf(tree, c))
		fault.finder = f
		return t, fault
	}
	return t, nil
}
