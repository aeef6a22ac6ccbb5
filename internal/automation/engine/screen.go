package engine

import (
	"context"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

const (
	// freshFor is how long a reading serves the next step too, so that waiting
	// for an element and then tapping it costs no second look.
	freshFor = 250 * time.Millisecond
	// frames lies between two readings where something may be moving slowly. Most
	// devices take longer than that over one reading.
	frames = 50 * time.Millisecond
	// flingTail takes its place after a swipe. A list ends its fling at under a
	// pixel a frame, and until then a tap only stops it.
	flingTail = 250 * time.Millisecond
	// A screen that input has not changed may be about to change. It is given
	// reactionFactor times what the input and a reading took, which is a measure
	// of the device's pace, and maxReaction at most. What fits in a frame is no
	// sign of slowness.
	reactionFactor = 4
	oneFrame       = 16 * time.Millisecond
	maxReaction    = time.Second
	// A screen that has not come to rest after maxUnrest is taken as it is, and
	// after shortUnrest while that goes on.
	maxUnrest   = 3 * time.Second
	shortUnrest = 500 * time.Millisecond
)

// sight is what the Driver knows of the screen.
type sight struct {
	reading *uitree.Tree // the screen, if nothing has been sent since it was read
	readAt  time.Time
	expired bool // the next look must read again
	// moving is the reading before that one, if the two differ in their layout.
	moving *uitree.Tree
	// changedAt is when the screen was first seen to be as it is.
	changedAt time.Time
	restless  bool // it was moving when last seen

	stirred bool // something has been sent, and the screen not seen at rest since
	last    input
}

// input is something that was sent, and whose effect is still to be seen.
type input struct {
	before *uitree.Tree // nil if the screen was not known
	at     time.Time    // when it was done
	took   time.Duration
	swiped bool
}

// Screen returns what is on screen, once it is at rest and the pop-ups that
// rules know are closed. It makes one try: call it within Await.
func (d *Driver) Screen(ctx context.Context) (*uitree.Tree, error) {
	for !d.fresh() {
		if err := d.settle(ctx); err != nil {
			if ctx.Err() == nil {
				d.reading = nil
			}
			return nil, err
		}
		d.visit(d.reading.Package())
		// A crash takes everything off the screen, which a "gone" would take for success.
		if dialog, _ := crashDialog(d.reading); dialog != "" {
			d.Warn("%s", dialog)
		}
		if closed, err := d.closePopUp(ctx, d.reading); err != nil {
			return nil, err
		} else if !closed {
			break
		}
	}
	return d.reading, nil
}

func (d *Driver) fresh() bool {
	return d.reading != nil && !d.expired && time.Since(d.readAt) < freshFor
}

// settle reads the screen until the last input has had its effect, and two
// readings agree on where everything is.
func (d *Driver) settle(ctx context.Context) error {
	start, limit := time.Now(), maxUnrest
	if d.restless {
		limit = shortUnrest
	}
	var gap time.Duration
	var reaction time.Time
	if d.last.swiped {
		gap = flingTail
	} else if d.restless {
		gap = frames
	}
	for {
		previous, began := d.reading, time.Now()
		if previous != nil {
			if err := sleep(ctx, time.Until(d.readAt.Add(gap))); err != nil {
				return err
			}
			began = time.Now()
		}
		tree, err := d.read(ctx)
		if err != nil {
			return err
		}
		d.reading, d.readAt, d.expired, d.moving = tree, time.Now(), true, nil
		if previous == nil || !sameNodes(previous, tree, sameContent) {
			d.changedAt = d.readAt
		}
		if reaction.IsZero() {
			reaction = d.last.at.Add(min(maxReaction, reactionFactor*(d.last.took+time.Since(began)-oneFrame)))
		}
		if slidingIn(tree, d.last.before) {
			gap = max(gap, frames)
		}
		switch unchanged := d.last.before == nil || sameNodes(d.last.before, tree, sameContent); {
		case tree.AtRest:
		case unchanged && began.Before(reaction) && (previous == nil || d.readAt.Before(reaction)):
			gap = max(gap, min(frames, time.Until(reaction)))
			continue
		case previous == nil:
			continue
		case sameNodes(previous, tree, samePlace):
		case time.Since(start) < limit:
			gap = max(gap, frames)
			continue
		default:
			d.moving = previous
		}
		d.expired, d.stirred, d.restless, d.last = false, false, d.moving != nil, input{}
		return nil
	}
}

// slidingIn reports whether a window may have just begun to move: one that a side
// of the screen cuts off, or a dialog or sheet that was not there before.
func slidingIn(tree, before *uitree.Tree) bool {
	size := tree.Size()
	return slices.ContainsFunc(tree.Roots, func(root *uitree.Node) bool {
		left, right := root.Bounds.Min.X <= 0, root.Bounds.Max.X >= size.X
		known := before != nil && slices.ContainsFunc(before.Roots, func(earlier *uitree.Node) bool { return samePlace(earlier, root) })
		return left != right || !known && (!left || root.Bounds.Min.Y > size.Y/8)
	})
}

func sameNodes(a, b *uitree.Tree, same func(a, b *uitree.Node) bool) bool {
	return slices.EqualFunc(a.Nodes, b.Nodes, same) && keyboard(a) == keyboard(b)
}

func samePlace(a, b *uitree.Node) bool {
	return a.Bounds == b.Bounds && a.ID == b.ID && a.Class == b.Class
}

func sameContent(a, b *uitree.Node) bool {
	return samePlace(a, b) && a.Text == b.Text && a.Desc == b.Desc &&
		a.Checked == b.Checked && a.Selected == b.Selected && a.Focused == b.Focused && a.Enabled == b.Enabled
}

// still reports whether a node of the reading stays where it is.
func (d *Driver) still(n *uitree.Node) bool {
	return d.moving == nil || slices.ContainsFunc(d.moving.Nodes, func(earlier *uitree.Node) bool { return samePlace(earlier, n) })
}

// forget records that the screen may be changing.
func (d *Driver) forget() { d.reading, d.stirred, d.last = nil, true, input{} }

// Rest waits for the last input to take effect, ahead of a step that needs no
// element: a key sent during a transition goes to the window that is leaving.
func (d *Driver) Rest(ctx context.Context) error {
	if !d.stirred {
		return nil
	}
	_, err := d.Glance(ctx)
	return err
}

// Glance returns the screen, or nil if it cannot be read, as a dump cannot over
// a video. Keys and swipes must work there too, so that is only noted.
func (d *Driver) Glance(ctx context.Context) (tree *uitree.Tree, err error) {
	err = d.Await(ctx, func() (err error) {
		tree, err = d.Screen(ctx)
		if asFailure(err) == nil && api.CodeOf(err) == api.CodeScreenError {
			d.Note("went ahead without seeing the screen at rest: %v", err)
			return nil
		}
		return err
	})
	return tree, err
}

// Foreground returns the activity in front. It makes one try: call it within Await.
func (d *Driver) Foreground(ctx context.Context) (device.Activity, error) {
	front, err := d.device.Foreground(ctx)
	if err == nil && front.Package == "" {
		// Between two activities, neither a condition nor its opposite holds.
		err = api.Errorf(api.CodeScreenError, "no app is in front; wake and unlock the Android")
	}
	return front, err
}
