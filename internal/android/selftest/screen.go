package selftest

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

func (t *trial) wake(ctx context.Context) (finding, error) {
	if t.power.Locked && t.power.Secure {
		return skip("the device is locked with a PIN, pattern or password"), nil
	}
	if t.power.Awake && !t.power.Locked {
		return needless("it was awake and unlocked already"), nil
	}
	t.later(func(ctx context.Context) error {
		// Only going to sleep brings a lock screen back.
		if err := t.setAwake(ctx, device.KeySleep, false); err != nil || !t.power.Awake {
			return err
		}
		return t.setAwake(ctx, device.KeyWakeup, true)
	})
	return ok(""), t.dev.Wake(ctx)
}

func (t *trial) setAwake(ctx context.Context, key device.Keycode, awake bool) error {
	if err := t.dev.Key(ctx, key); err != nil {
		return err
	}
	done, err := eventually(ctx, 10, func() (bool, error) {
		power, err := t.dev.Power(ctx)
		return power.Awake == awake, err
	})
	if err == nil && !done {
		return ownError("the screen is not on or off as it was")
	}
	return err
}

// front waits a little for an activity that want accepts, and returns the last one seen.
func (t *trial) front(ctx context.Context, want func(device.Activity) bool) (now device.Activity, accepted bool, err error) {
	accepted, err = eventually(ctx, 8, func() (bool, error) {
		now, err = t.dev.Foreground(ctx)
		return now.Package != "" && want(now), err
	})
	return now, accepted, err
}

func anything(device.Activity) bool { return true }

func (t *trial) foreground(ctx context.Context) (_ finding, err error) {
	if t.before, _, err = t.front(ctx, anything); t.before.Package == "" {
		return fail("no app has the focus"), err
	}
	return ok(""), err
}

func (t *trial) launch(ctx context.Context) (finding, error) {
	t.ours = []string{"com.android.settings"} // in case it opens and we never hear of it
	t.later(t.leaveSettings)
	opened, err := t.dev.OpenSettings(ctx)
	if api.CodeOf(err) == api.CodeNotFound {
		return skip("the device has no Settings app"), nil
	} else if err != nil {
		return finding{}, err
	}
	if opened.Package != "" {
		t.ours[0] = opened.Package
	}
	if _, there, err := t.front(ctx, func(a device.Activity) bool { return a.Package == t.ours[0] }); !there {
		return fail("it started but did not come to the front"), err
	}
	return ok(""), nil
}

// leaveSettings presses Back, but only while Settings is in front: in any other
// app it could lose someone's work.
func (t *trial) leaveSettings(ctx context.Context) error {
	now, _, err := t.front(ctx, anything)
	for presses := 0; err == nil && now != t.before && slices.Contains(t.ours, now.Package); presses++ {
		if presses == 5 {
			return ownError("Settings does not close")
		}
		if err = t.dev.Key(ctx, device.KeyBack); err == nil {
			last := now
			now, _, err = t.front(ctx, func(a device.Activity) bool { return a != last })
		}
	}
	switch {
	case err != nil || now.Package == t.before.Package:
		return err
	case slices.Contains(t.ours, t.before.Package): // where Settings has one task only, we have just closed it
		_, err = t.dev.Launch(ctx, t.ours[0], "")
		return err
	}
	return ownError("another app is in front than before")
}

func (t *trial) launcher(ctx context.Context) (finding, error) {
	_, err := t.dev.Launcher(ctx, t.ours[0])
	return ok(""), err
}

// remeasure reads the screen's size again, since opening an app can turn the screen.
func (t *trial) remeasure(ctx context.Context) error {
	d, err := t.dev.Display(ctx)
	t.display = image.Pt(d.Width, d.Height)
	return err
}

func (t *trial) screenshot(ctx context.Context) (finding, error) {
	if err := t.remeasure(ctx); err != nil {
		return finding{}, err
	}
	data, err := t.dev.Screenshot(ctx)
	if err != nil {
		return finding{}, err
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return finding{}, err
	}
	switch size := picture.Bounds().Size(); {
	case size != t.display:
		return fail("the picture is %dx%d and the screen %dx%d", size.X, size.Y, t.display.X, t.display.Y), nil
	case blank(picture):
		return fail("the picture is all one colour"), nil
	}
	return ok("%d KiB", len(data)>>10), nil
}

func blank(picture image.Image) bool {
	size, first := picture.Bounds().Size(), picture.At(0, 0)
	for i := range size.X * size.Y {
		if picture.At(i%size.X, i/size.X) != first {
			return false
		}
	}
	return true
}

func (t *trial) dump(ctx context.Context) (_ finding, err error) {
	t.later(func(ctx context.Context) error { return t.remove(ctx, device.DumpPrefix) })
	if t.screen, err = t.dev.Dump(ctx); err != nil {
		return finding{}, err
	}
	if len(t.screen.Compact()) == 0 {
		return fail("none of the %d elements can be read or acted on", len(t.screen.Nodes)), nil
	}
	return ok("%d elements", len(t.screen.Nodes)), nil
}

func (t *trial) bounds(ctx context.Context) (finding, error) {
	if err := t.remeasure(ctx); err != nil {
		return finding{}, err
	}
	if size := t.screen.Size(); size != t.display {
		return fail("the dump is of a %dx%d screen, and the screen is %dx%d", size.X, size.Y, t.display.X, t.display.Y), nil
	}
	for _, n := range t.screen.Compact() {
		if c := n.Center(); !c.In(image.Rectangle{Max: t.display}) {
			return fail("an element's centre is at %d,%d on a %dx%d screen", c.X, c.Y, t.display.X, t.display.Y), nil
		}
	}
	return ok(""), nil
}
