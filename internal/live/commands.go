package live

import (
	"context"
	"image"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/tweak"
)

const (
	// A finger that stays within one part in slop of the screen's shorter side has not moved.
	slop = 50
	// longPress is Android's own threshold.
	longPress = 400 * time.Millisecond
	// A swipe takes as long as the finger did, within these.
	minSwipe = 50 * time.Millisecond
	maxSwipe = 3 * time.Second
	// A notch of the wheel drags one part in notch of the screen, slowly enough to fling little.
	notch      = 12
	wheelSwipe = 300 * time.Millisecond
)

// commands is the way through Android's `input` command, which makes only whole gestures.
type commands struct {
	device *device.Device
	// down began the present gesture, and spoiled says that a second finger joined it.
	down    *event
	spoiled bool
	// wheel is the pixels that the wheel has turned, too few for a drag.
	wheel image.Point
}

func (c *commands) touching() bool { return c.down != nil }

func (c *commands) release() { c.down = nil }

func (c *commands) do(ctx context.Context, e event, screen image.Point) error {
	switch e.Type {
	case "touch":
		return c.touch(ctx, e, screen)
	case "scroll":
		return c.scroll(ctx, e, screen)
	case "key":
		switch {
		case e.Action == "up":
			return nil
		case e.Meta != 0:
			return needsServer("a key with shift, alt or control")
		}
		return c.device.Key(ctx, e.key)
	case "text", "paste":
		return c.device.Type(ctx, strings.ReplaceAll(e.Text, "\r\n", "\n"))
	case "rotate":
		display, err := c.device.Display(ctx)
		if err != nil {
			return err
		}
		return tweak.Rotate(ctx, c.device, 1-display.Rotation%2)
	}
	return needsServer("copying")
}

func needsServer(what string) error {
	return api.Errorf(api.CodeRefused, "%s needs scrcpy's server, which does not run on this Android", what)
}

func (c *commands) touch(ctx context.Context, e event, screen image.Point) error {
	switch own := c.down != nil && c.down.Pointer == e.Pointer; {
	case e.Action == "down" && (c.down == nil || own):
		c.down, c.spoiled = &e, false
	case e.Action == "down":
		c.spoiled = true
		return needsServer("a second finger")
	case own && e.Action != "move":
		down := *c.down
		if c.down = nil; e.Action == "up" && !c.spoiled {
			return c.gesture(ctx, down.on(screen), e.on(screen), e.when.Sub(down.when), screen)
		}
	}
	return nil
}

func (c *commands) gesture(ctx context.Context, from, to image.Point, took time.Duration, screen image.Point) error {
	switch {
	case travels(to.Sub(from), screen):
		return c.device.Swipe(ctx, from, to, min(max(took, minSwipe), maxSwipe))
	case took >= longPress:
		// Older Androids wait for 500 ms.
		return c.device.LongPress(ctx, from, min(max(took, 2*longPress), maxSwipe))
	}
	return c.device.Tap(ctx, from)
}

func travels(by, screen image.Point) bool {
	return max(by.X, -by.X, by.Y, -by.Y) > min(screen.X, screen.Y)/slop
}

func (c *commands) scroll(ctx context.Context, e event, screen image.Point) error {
	c.wheel = c.wheel.Add(image.Pt(int(e.DX*float64(screen.X)/notch), int(e.DY*float64(screen.Y)/notch)))
	// Any shorter, Android would take the drag for a tap.
	if !travels(c.wheel.Div(3), screen) {
		return nil
	}
	from := e.on(screen)
	to := from.Sub(c.wheel)
	to, c.wheel = image.Pt(min(max(to.X, 0), screen.X-1), min(max(to.Y, 0), screen.Y-1)), image.Point{}
	if !travels(to.Sub(from).Div(2), screen) {
		return nil
	}
	return c.device.Swipe(ctx, from, to, wheelSwipe)
}
