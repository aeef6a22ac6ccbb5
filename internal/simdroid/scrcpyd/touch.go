package scrcpyd

import (
	"fmt"
	"image"
	"math"
	"slices"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

const (
	maxPointers   = 10
	mouse         = -1 // the id of its pointer
	primaryButton = 1
)

// touches are the pointers that are down.
type touches struct {
	pointers  []pointer
	finger    *ui.Finger       // the first, for as long as it is alone
	longPress <-chan time.Time // when it has rested long enough
	span      int              // between the first two, when the second came down
}

type pointer struct {
	id int64
	at image.Point
}

// locate finds an event's place on the screen. One that was meant for a video of
// another size is dropped.
func (c *controller) locate(m message) (image.Point, bool) {
	to := c.mapping.Load()
	switch {
	case to == nil:
		return m.at, true
	case m.size != to.video:
		c.log(verbose, "Ignore positional event generated for size %dx%d (current size is %dx%d)", m.size.X, m.size.Y, to.video.X, to.video.Y)
		return image.Point{}, false
	}
	return image.Pt(m.at.X*to.screen.X/to.video.X, m.at.Y*to.screen.Y/to.video.Y), true
}

func (c *controller) touch(m message) {
	at, ok := c.locate(m)
	if !ok {
		return
	}
	// Hovering and a mouse's other buttons are not touches, and no app here heeds them.
	if m.pointer == mouse && (m.action > actionCancel || (m.button|m.buttons)&^primaryButton != 0) {
		return
	}
	// Any event makes a pointer known, and only lifting it makes the server forget it.
	// So one that was cancelled, or never came down, turns later taps into second fingers.
	i := slices.IndexFunc(c.pointers, func(p pointer) bool { return p.id == m.pointer })
	if i < 0 {
		if i = len(c.pointers); i == maxPointers {
			c.log(warning, "Too many pointers for touch event")
			return
		}
		c.pointers = append(c.pointers, pointer{id: m.pointer})
	}
	c.pointers[i].at = at
	if c.permitted() {
		c.dispatch(m.action, at)
	}
	if m.action == actionUp {
		c.pointers = slices.Delete(c.pointers, i, i+1)
	}
}

// dispatch hands an event to the screen. No app here zooms, so a pinch only shows in the log.
func (c *controller) dispatch(action int, at image.Point) {
	finger := c.finger
	if action != actionMove || len(c.pointers) > 1 {
		c.finger, c.longPress = nil, nil
	}
	switch {
	case len(c.pointers) == 2 && action == actionDown:
		c.span = c.distance()
	case len(c.pointers) == 2 && action == actionUp:
		c.Log('I', "Gestures", fmt.Sprintf("Pinch from %d to %d pixels apart", c.span, c.distance()))
	case len(c.pointers) > 1:
	case action == actionDown:
		c.finger, c.longPress = c.UI.Press(at), time.After(c.UI.LongPressTimeout())
	case action == actionMove && finger != nil:
		finger.Move(at)
	case action == actionUp && finger != nil:
		c.Inject(func() { finger.Lift(at) })
	}
}

func (t *touches) distance() int {
	d := t.pointers[0].at.Sub(t.pointers[1].at)
	return int(math.Hypot(float64(d.X), float64(d.Y)))
}
