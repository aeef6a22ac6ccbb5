package tools

import (
	"context"
	"image"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// confine is the one check that what was allowed within some apps reaches no
// other. app is "" for the system itself, and where it is not known.
func confine(within []string, app string) error {
	if within == nil || app != "" && slices.Contains(within, app) {
		return nil
	}
	if app == "" {
		return api.Errorf(api.CodeRefused, "refused: this was allowed only within %q, and it cannot be told which app it would reach; aim at an element, or use press_key BACK or HOME", within)
	}
	return api.Errorf(api.CodeRefused, "refused: this was allowed only within %q, and it would now reach %s; call again to ask for that", within, app)
}

// outline stands in for a screen that cannot be read, as over a video: one window,
// of the app that has the focus. It is nil if not even that is known.
func outline(ctx context.Context, d *device.Device) *uitree.Tree {
	display, err := d.Display(ctx)
	if err != nil {
		return nil
	}
	window, err := d.FocusedWindow(ctx)
	if err != nil {
		return nil
	}
	root := &uitree.Node{Package: window.Package, Bounds: image.Rect(0, 0, display.Width, display.Height)}
	return &uitree.Tree{Display: root.Bounds.Max, Roots: []*uitree.Node{root}, Nodes: []*uitree.Node{root}}
}

// systemKeys are those that Android takes before any app.
var systemKeys = []string{"HOME", "APP_SWITCH", "VOLUME_UP", "VOLUME_DOWN", "WAKEUP"}

func appKeyed(tree *uitree.Tree, keys ...device.Keycode) string {
	if slices.ContainsFunc(keys, func(key device.Keycode) bool { return slices.Contains(systemKeys, key.String()) }) {
		return ""
	}
	return tree.Package()
}

// confined is a device whose every input passes confine: also the engine's own, as
// when it scrolls an element into view or closes a pop-up.
type confined struct {
	*device.Device
	within []string
	screen *uitree.Tree // the last reading, if nothing has been sent since
	unread error        // why the last reading failed, if nothing has been sent since
	// blind says that the input goes ahead without a reading. Another try before it could take 20 s.
	blind bool
	sent  int
}

func (f *confined) Read(ctx context.Context) (*uitree.Tree, error) {
	if !f.blind || f.unread == nil {
		f.screen, f.unread = f.Device.Read(ctx)
	}
	return f.screen, f.unread
}

func (f *confined) send(ctx context.Context, reaches func(*uitree.Tree) string, deliver func() error) error {
	screen, app := f.screen, ""
	if screen == nil && f.within != nil && f.unread == nil {
		screen, _ = f.Read(ctx)
	}
	if screen == nil && f.within != nil {
		screen = outline(ctx, f.Device)
	}
	if screen != nil {
		app = reaches(screen)
	}
	if err := confine(f.within, app); err != nil {
		return err
	}
	f.screen, f.unread = nil, nil
	f.sent++
	return deliver()
}

func touching(p image.Point) func(*uitree.Tree) string {
	return func(tree *uitree.Tree) string { return element.AppAt(tree, p) }
}

func (f *confined) Tap(ctx context.Context, p image.Point) error {
	return f.send(ctx, touching(p), func() error { return f.Device.Tap(ctx, p) })
}

func (f *confined) DoubleTap(ctx context.Context, p image.Point, gap time.Duration) error {
	return f.send(ctx, touching(p), func() error { return f.Device.DoubleTap(ctx, p, gap) })
}

func (f *confined) LongPress(ctx context.Context, p image.Point, hold time.Duration) error {
	return f.send(ctx, touching(p), func() error { return f.Device.LongPress(ctx, p, hold) })
}

func (f *confined) Swipe(ctx context.Context, from, to image.Point, duration time.Duration) error {
	reaches := func(tree *uitree.Tree) string { return element.AppSwiped(tree, from) }
	return f.send(ctx, reaches, func() error { return f.Device.Swipe(ctx, from, to, duration) })
}

func (f *confined) Key(ctx context.Context, keys ...device.Keycode) error {
	reaches := func(tree *uitree.Tree) string { return appKeyed(tree, keys...) }
	return f.send(ctx, reaches, func() error { return f.Device.Key(ctx, keys...) })
}

func (f *confined) Type(ctx context.Context, text string) error {
	return f.send(ctx, (*uitree.Tree).Package, func() error { return f.Device.Type(ctx, text) })
}

func (f *confined) SetText(ctx context.Context, text string) (set bool, err error) {
	err = f.send(ctx, (*uitree.Tree).Package, func() (err error) {
		set, err = f.Device.SetText(ctx, text)
		return err
	})
	return set, err
}

func (f *confined) ClearField(ctx context.Context, length int) error {
	return f.send(ctx, (*uitree.Tree).Package, func() error { return f.Device.ClearField(ctx, length) })
}
