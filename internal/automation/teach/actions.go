package teach

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// A request is open while its step is made, which bounds these.
const (
	maxGesture = 10 * time.Second
	maxWait    = time.Minute
)

// usualHold is the length of a long press, in milliseconds.
const usualHold = 700

// RecordTap taps, and records the element that was hit.
func (s *Service) RecordTap(ctx context.Context, caller *auth.Caller, id int, req api.RecordTargetRequest) (api.Recording, error) {
	return s.record(ctx, caller, id, Move{kind: api.TaughtTap, do: func(ctx context.Context, d *draft) error {
		return d.touch(ctx, req.RecordTarget, engine.Touch{})
	}})
}

// RecordLongPress is RecordTap for a finger that stays.
func (s *Service) RecordLongPress(ctx context.Context, caller *auth.Caller, id int, req api.RecordLongPressRequest) (api.Recording, error) {
	return s.record(ctx, caller, id, Move{kind: api.TaughtLongPress, do: func(ctx context.Context, d *draft) error {
		hold, err := d.gesture(req.Millis, usualHold)
		if err != nil {
			return err
		}
		return d.touch(ctx, req.RecordTarget, engine.Touch{Hold: hold})
	}})
}

func (d *draft) gesture(millis, otherwise int) (time.Duration, error) {
	if millis < 0 || millis > int(maxGesture.Milliseconds()) {
		return 0, api.Errorf(api.CodeValidation, "ms: %d is not from 1 to %d", millis, maxGesture.Milliseconds())
	}
	d.Millis = cmp.Or(millis, otherwise)
	return time.Duration(d.Millis) * time.Millisecond, nil
}

func (d *draft) touch(ctx context.Context, target api.RecordTarget, how engine.Touch) error {
	a, err := d.aimAt(target)
	if err != nil {
		return err
	}
	if a.finder != nil {
		return d.touchElement(ctx, a, how)
	}
	tree, err := d.look(ctx)
	if err != nil {
		return err
	}
	p, err := d.pixel(ctx, tree, a.spot)
	if err != nil {
		return err
	}
	d.Device = pair(p)
	if tree == nil {
		return d.driver.TapAt(ctx, p, how)
	}
	n := element.At(tree, p)
	if n != nil {
		d.describe(ctx, tree, n, "")
	}
	// Not TapAt, which might read the screen anew and find another than was recorded.
	return d.driver.Tap(ctx, engine.Target{Tree: tree, Node: n, Point: p}, how)
}

func (d *draft) touchElement(ctx context.Context, a aim, how engine.Touch) error {
	t, err := d.driver.Locate(ctx, a.finder)
	if err != nil {
		return err
	}
	d.place(ctx, t.Tree)
	d.describe(ctx, t.Tree, t.Node, a.given)
	d.Device = pair(t.Point)
	return d.driver.Tap(ctx, t, how)
}

// RecordSwipe swipes, and records whether that scrolled a list.
func (s *Service) RecordSwipe(ctx context.Context, caller *auth.Caller, id int, req api.RecordSwipeRequest) (api.Recording, error) {
	return s.record(ctx, caller, id, swipe(req))
}

func swipe(req api.RecordSwipeRequest) Move {
	return Move{kind: api.TaughtSwipe, do: func(ctx context.Context, d *draft) error {
		start, end := spot{req.X1, req.Y1, req.Normalized}, spot{req.X2, req.Y2, req.Normalized}
		duration, err := d.gesture(req.Millis, 300)
		if err := cmp.Or(err, start.check(), end.check()); err != nil {
			return err
		}
		tree, err := d.look(ctx)
		if err != nil {
			return err
		}
		from, err := d.pixel(ctx, tree, start)
		if err != nil {
			return err
		}
		to, err := d.pixel(ctx, nil, end)
		if err != nil {
			return err
		}
		if way := to.Sub(from); 100*max(way.X, -way.X) < d.Screen[0] && 100*max(way.Y, -way.Y) < d.Screen[1] {
			return api.Errorf(api.CodeValidation, "the swipe ends where it starts, which would be a tap; record a tap or a long press")
		}
		d.Device, d.To = pair(from), pair(to)
		if err := d.driver.Swipe(ctx, from, to, duration); err != nil || tree == nil {
			return err
		}
		finger := train.Heading(d.TaughtStep)
		if list := scrolledBy(tree, from, finger); list != nil && (finger != flow.Down || d.moved(ctx, tree)) {
			d.noteScroll(tree, list, finger.Opposite())
		}
		return nil
	}}
}

// moved tells a scroll towards the top from a pull to refresh, after which all is where it was.
func (d *draft) moved(ctx context.Context, before *uitree.Tree) bool {
	after, _ := d.driver.Glance(ctx)
	return after != nil && !slices.EqualFunc(before.Nodes, after.Nodes, func(a, b *uitree.Node) bool { return a.Bounds == b.Bounds && a.Text == b.Text })
}

func (d *draft) noteScroll(tree *uitree.Tree, list *uitree.Node, way flow.Direction) {
	if !isMainList(tree, list) {
		m := newNamer(tree, d.recorder.veil(d.Package))
		q, ok := element.Name(m.safe, m.safe.Nodes[list.N])
		if !ok {
			return // a run could not tell which list to scroll
		}
		d.In = q.YAML()
	}
	d.Scroll, d.Lists = string(way), []string{listKey(list)}
}

// RecordKey presses a key, and records it.
func (s *Service) RecordKey(ctx context.Context, caller *auth.Caller, id int, req api.RecordKeyRequest) (api.Recording, error) {
	return s.record(ctx, caller, id, Key(req))
}

// Key presses a key.
func Key(req api.RecordKeyRequest) Move {
	return Move{kind: api.TaughtKey, do: func(ctx context.Context, d *draft) error {
		key, err := device.ParseKey(req.Name)
		if err != nil {
			return err
		}
		tree, err := d.look(ctx)
		if err != nil {
			return err
		}
		if tree != nil && focusedField(tree) != nil && writes(key) {
			return api.Errorf(api.CodeRefused, "that key would write into the field, and a recording would spell what was typed; record text instead")
		}
		d.Key = key.String()
		return d.driver.Press(ctx, key)
	}}
}

// writes reports whether a key is a digit or a letter: KEYCODE_0 to 9, A to Z, or NUMPAD_0 to 9.
func writes(key device.Keycode) bool {
	return 7 <= key && key <= 16 || 29 <= key && key <= 54 || 144 <= key && key <= 153
}

// RecordLaunch opens an app, and records it.
func (s *Service) RecordLaunch(ctx context.Context, caller *auth.Caller, id int, req api.RecordLaunchRequest) (api.Recording, error) {
	return s.record(ctx, caller, id, Launch(req))
}

// Launch opens an app.
func Launch(req api.RecordLaunchRequest) Move {
	return Move{kind: api.TaughtLaunch, do: func(ctx context.Context, d *draft) error {
		d.Package, d.Activity = cmp.Or(req.Package, d.recorder.pkg), req.Activity
		d.Fresh = *cmp.Or(req.Fresh, new(len(d.recorder.recording.Steps) == 0))
		if d.Package == "" {
			return api.Errorf(api.CodeValidation, "name the package to launch, since the dataset has none")
		}
		if err := device.CheckPackage(d.Package); err != nil {
			return err
		}
		if d.Activity != "" {
			if err := device.CheckActivity(d.Activity); err != nil {
				return err
			}
		}
		if d.Fresh {
			if err := d.driver.StopApp(ctx, d.Package); err != nil {
				return err
			}
		}
		return d.driver.Launch(ctx, d.Package, d.Activity)
	}}
}

// RecordWait pauses or waits for an element, and records it.
func (s *Service) RecordWait(ctx context.Context, caller *auth.Caller, id int, req api.RecordWaitRequest) (api.Recording, error) {
	return s.record(ctx, caller, id, Wait(req))
}

// Wait pauses, or waits for an element.
func Wait(req api.RecordWaitRequest) Move {
	return Move{kind: api.TaughtWait, do: func(ctx context.Context, d *draft) error {
		if req.Seconds < 0 || req.Seconds > maxWait.Seconds() || 0 < req.Seconds && req.Seconds < 0.001 {
			return api.Errorf(api.CodeValidation, "seconds: %v is not from 0.001 to %v", req.Seconds, maxWait.Seconds())
		}
		a, err := d.aimAtElement(req.Element)
		if err != nil {
			return err
		}
		d.Seconds = req.Seconds
		if a.finder != nil {
			return d.await(ctx, a, cmp.Or(duration(d.Seconds), min(d.options.StepTimeout, maxWait)))
		}
		d.Seconds = cmp.Or(d.Seconds, 1)
		d.place(ctx, nil)
		return d.driver.Sleep(ctx, duration(d.Seconds))
	}}
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// RecordAssert records that an element, which is on the screen, must be there in every run.
func (s *Service) RecordAssert(ctx context.Context, caller *auth.Caller, id int, req api.RecordTargetRequest) (api.Recording, error) {
	return s.record(ctx, caller, id, Assert(req))
}

// Assert expects an element that is on the screen.
func Assert(req api.RecordTargetRequest) Move {
	return Move{kind: api.TaughtAssert, do: func(ctx context.Context, d *draft) error {
		a, err := d.aimAt(req.RecordTarget)
		if err != nil {
			return err
		}
		if a.finder != nil {
			return d.await(ctx, a, d.Outline().StepTimeout)
		}
		tree, err := d.look(ctx)
		if err != nil {
			return err
		}
		p, err := d.pixel(ctx, tree, a.spot)
		if err != nil {
			return err
		}
		var n *uitree.Node
		if tree != nil {
			n = cmp.Or(element.Topmost(tree, p, element.HasLabel), element.At(tree, p))
		}
		d.Device = pair(p)
		return d.expect(ctx, tree, n, "")
	}}
}

// await waits for an element, and makes it what the step expects.
func (d *draft) await(ctx context.Context, a aim, limit time.Duration) error {
	var tree *uitree.Tree
	var found []*uitree.Node
	err := d.driver.AwaitFor(ctx, limit, func() (err error) {
		if tree, err = d.driver.Screen(ctx); err != nil {
			return err
		}
		if found, err = a.finder.Find(tree); err == nil && len(found) == 0 {
			return engine.NotFound(a.finder, tree)
		}
		return err
	})
	if err != nil {
		return err
	}
	d.place(ctx, tree)
	// What the app shows says more than what a field was given.
	n := found[max(0, slices.IndexFunc(found, func(n *uitree.Node) bool { return !inField(n) }))]
	return d.expect(ctx, tree, n, a.given)
}

func (d *draft) expect(ctx context.Context, tree *uitree.Tree, n *uitree.Node, given string) error {
	if n != nil {
		d.describe(ctx, tree, n, given)
	}
	if d.Selector == "" {
		return api.Errorf(api.CodeConflict, "nothing there has a name that a run could look for; `sf screen %d` lists what has one", d.recorder.recording.Android)
	}
	return nil
}
