package live

import (
	"cmp"
	"image"
	"math"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
)

const (
	// maxNotches is the most that a wheel turns in one event, each way.
	maxNotches = 100
	// maxMeta has every bit of Android's meta state.
	maxMeta = 0x7fffff
)

// event is an api.LiveInput that has been checked.
type event struct {
	api.LiveInput
	key  device.Keycode
	when time.Time
}

// parseEvent refuses what no Android could be given. No error holds any of a text.
func parseEvent(in api.LiveInput) (e event, err error) {
	e = event{LiveInput: in, when: time.Now()}
	switch in.Type {
	case "touch":
		return e, e.checkTouch()
	case "scroll":
		if !(math.Abs(in.DX) <= maxNotches && math.Abs(in.DY) <= maxNotches) {
			return e, invalid("dx and dy count a wheel's notches, from -%d to %[1]d", maxNotches)
		}
		return e, e.checkPlace()
	case "key":
		if in.Action != "" && in.Action != "down" && in.Action != "up" {
			return e, invalid("a key's action is down, up or left out, not %.20q", in.Action)
		}
		if in.Meta < 0 || in.Meta > maxMeta {
			return e, invalid("meta is Android's meta state, from 0 to %d", maxMeta)
		}
		e.key, err = device.ParseKey(in.Key)
		return e, err
	case "text":
		return e, device.CheckTypable(in.Text)
	case "paste":
		if len(in.Text) > scrcpy.MaxClipboard {
			return e, invalid("the text has %d bytes, and a paste holds at most %d; push it as a file", len(in.Text), scrcpy.MaxClipboard)
		}
		return e, nil
	case "copy", "rotate":
		return e, nil
	}
	return e, invalid("an event's type is touch, scroll, key, text, paste, copy or rotate, not %.20q", in.Type)
}

func (e event) checkTouch() error {
	if e.Pointer < 0 || e.Pointer >= scrcpy.MaxPointers {
		return invalid("pointer %d is not from 0 to %d", e.Pointer, scrcpy.MaxPointers-1)
	}
	switch e.Action {
	case "down":
		return e.checkPlace()
	case "move", "up", "cancel":
		return nil // a finger that is dragged off the screen stays at its edge
	}
	return invalid("a touch's action is down, move, up or cancel, not %.20q", e.Action)
}

func (e event) checkPlace() error {
	if e.X >= 0 && e.X <= 1 && e.Y >= 0 && e.Y <= 1 {
		return nil
	}
	return invalid("(%v, %v) is off the screen, which runs from 0 to 1 each way", e.X, e.Y)
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, format, args...)
}

// on returns the pixel of a screen that the event is at.
func (e event) on(screen image.Point) image.Point {
	scale := func(share float64, size int) int { return min(int(min(max(share, 0), 1)*float64(size)), size-1) }
	return image.Pt(scale(e.X, screen.X), scale(e.Y, screen.Y))
}

// absorb makes e stand also for next, which came straight after it, if one event can.
func (e *event) absorb(next event) bool {
	switch {
	case e.Type != next.Type:
		return false
	case e.Type == "text" && len(e.Text)+len(next.Text) <= device.MaxText:
		e.Text += next.Text
		return true
	case e.Type == "scroll" && cmp.Or(e.X-next.X, e.Y-next.Y) == 0 && max(math.Abs(e.DX+next.DX), math.Abs(e.DY+next.DY)) <= maxNotches:
		e.DX, e.DY = e.DX+next.DX, e.DY+next.DY
		return true
	}
	return false
}

func (e event) moves() bool { return e.Type == "touch" && e.Action == "move" }
