package ui

import (
	"image"
	"slices"
	"strconv"

	"github.com/superfarm/superfarm/internal/simdroid/ui/paint"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// barHeight is the height in dp of the status bar, and of the gesture bar.
const barHeight = 24

// placed is a window as it stands on the screen now.
type placed struct {
	Window
	*Context
}

// active returns the context of the window that takes input, or nil.
func (m *Manager) active() *Context {
	t := m.front()
	switch {
	case m.locked:
		return &Context{m: m, component: systemUI + "/", activity: lockScreen}
	case m.asleep || t == nil:
		return nil
	case m.alert != nil:
		return m.alert
	}
	return t.top()
}

// window builds and places the active window. Its Context is nil if there is none.
func (m *Manager) window() placed {
	c := m.active()
	if c == nil {
		return placed{}
	}
	w := c.activity(c)
	shift := image.Pt(m.slide.Left(m.host.Now()), 0)
	if w.Floating {
		shift = image.Pt(0, shift.X/3)
	}
	c.place(w.Root, shift)
	return placed{w, c}
}

func (c *Context) place(root *view.View, shift image.Point) {
	if root.Package == "" {
		root.Package = c.pkg()
	}
	view.Placement{Metrics: c.Metrics(), Now: c.Now(), Focus: c.focus, Reveal: c.reveal}.Place(root, shift, c.Screen())
	c.reveal = false
}

func (m *Manager) metrics() view.Metrics {
	scale, err := strconv.ParseFloat(m.host.Setting("system", "font_scale"), 64)
	if err != nil || !(scale > 0) {
		scale = 1
	}
	return view.Metrics{DPI: m.display.DPI, FontScale: max(0.25, min(scale, 5))}
}

// Dump returns the active window as uiautomator writes it on an API level. It
// returns nil where uiautomator finds a null root node: no window is active.
func (m *Manager) Dump(sdk int) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.window()
	if w.Context == nil {
		return nil
	}
	if sdk < 34 { // where DumpCommand asks for Display.getSize, and not yet getRealSize
		return view.DumpWithin(w.Root, m.display.Rotation, sdk, image.Rectangle{Max: m.usable()})
	}
	return view.Dump(w.Root, m.display.Rotation, sdk)
}

// Render draws the screen.
func (m *Manager) Render() *image.RGBA {
	m.mu.Lock()
	defer m.mu.Unlock()
	scene := paint.Scene{
		Size:    m.display.Bounds().Size(),
		Metrics: m.metrics(),
		Bar:     barHeight,
		Now:     m.host.Now(),
		Dark:    m.host.Setting("secure", "ui_night_mode") == "2",
		Shifted: m.shifted,
	}
	if w := m.window(); w.Context != nil && !m.asleep {
		scene.Page, scene.Keyboard = w.Root, w.Keyboard()
		if w.Floating {
			scene.Page, scene.Dialog = m.behind(w), w.Root
		}
	}
	return paint.Draw(scene)
}

// behind returns the page that a floating window lies on, or nil.
func (m *Manager) behind(w placed) *view.View {
	if w.Behind != nil {
		w.place(w.Behind, image.Point{})
		return w.Behind
	}
	for _, t := range slices.Backward(m.tasks) {
		for _, c := range slices.Backward(t.stack) {
			if page := c.activity(c); !page.Floating {
				c.place(page.Root, image.Point{})
				return page.Root
			}
		}
	}
	return nil
}

// Focus is what `dumpsys window` calls mCurrentFocus and mFocusedApp.
type Focus struct {
	// Window is the focused window's title: "package/full.Class" for an activity
	// or its dialog, LockScreenWindow, "Application Error: package", or "" for none.
	Window string
	// Activity is "package/full.Class" of the activity in front, or "".
	Activity string
}

// LockScreenWindow is the title of the lock screen's window.
const LockScreenWindow = "NotificationShade"

// Focus returns the window that takes keys, and the activity in front.
func (m *Manager) Focus() Focus {
	m.mu.Lock()
	defer m.mu.Unlock()
	var f Focus
	if t := m.front(); t != nil {
		f.Activity = t.top().component
	}
	switch {
	case m.locked:
		f.Window = LockScreenWindow
	case m.asleep:
	case m.alert != nil:
		f.Window = "Application Error: " + m.alertFor
	default:
		f.Window = f.Activity
	}
	return f
}

// KeyboardShown reports whether the soft keyboard is on screen.
func (m *Manager) KeyboardShown() bool { return !m.KeyboardArea().Empty() }
