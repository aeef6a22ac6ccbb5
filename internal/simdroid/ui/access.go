package ui

import (
	"image"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// KeyboardPackage is the app that the soft keyboard belongs to.
const KeyboardPackage = "com.android.inputmethod.latin"

// The types of AccessibilityWindowInfo.
const (
	TypeApplication = 1
	TypeInputMethod = 2
	TypeSystem      = 3
)

// The ids of the windows that are always there. Each other gets a new one.
const statusBarID, keyboardID, lockScreenID, firstWindowID = 1, 2, 3, 4

// Accessible is a window as Android's accessibility service reports it.
type Accessible struct {
	view.Layer
	Type   int
	Title  string
	Active bool
}

// Windows returns the windows that can be touched, the topmost first. Nothing
// under a modal window can, and neither can the bar for gestures.
func (m *Manager) Windows() []Accessible {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.window()
	if w.Context == nil || m.asleep {
		return nil
	}
	if m.locked {
		return []Accessible{{view.Layer{ID: lockScreenID, Root: w.Root}, TypeSystem, LockScreenWindow, true}}
	}
	if w.windowID == 0 {
		w.windowID = firstWindowID + m.windows
		m.windows++
	}
	bar := image.Rect(0, 0, w.Screen().Dx(), w.Metrics().Px(barHeight))
	clock := image.Rect(0, 0, bar.Dx()/6, bar.Max.Y)
	list := []Accessible{{view.Layer{ID: statusBarID, Root: &view.View{
		Class: view.FrameLayout, Package: systemUI, Shown: bar,
		Children: []*view.View{{Class: view.TextView, ID: systemUI + ":id/clock", Text: w.Now().Format("3:04"), Shown: clock}},
	}}, TypeSystem, "StatusBar", false}}
	if area := w.Keyboard(); !area.Empty() {
		root := &view.View{Class: view.FrameLayout, Package: KeyboardPackage, Shown: area}
		area.Max.Y -= bar.Dy()
		for _, key := range view.Keyboard(area) {
			root.Children = append(root.Children, &view.View{Class: "com.android.inputmethod.keyboard.Key", Desc: key.Label, Flags: view.Clickable, Shown: key.Bounds})
		}
		list = append(list, Accessible{view.Layer{ID: keyboardID, Root: root}, TypeInputMethod, "InputMethod", false})
	}
	kind := TypeApplication
	if w.task == nil {
		kind = TypeSystem
	}
	return append(list, Accessible{view.Layer{ID: w.windowID, Root: w.Root, Covered: w.Keyboard()}, kind, w.component, true})
}

// Usable returns the size of the screen less the bar at its foot, which is what
// Display.getSize tells an app.
func (m *Manager) Usable() image.Point {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usable()
}

func (m *Manager) usable() image.Point {
	return m.display.Bounds().Size().Sub(image.Pt(0, m.metrics().Px(barHeight)))
}

// KeyboardArea returns the part of the screen that the soft keyboard covers, if any.
func (m *Manager) KeyboardArea() image.Rectangle {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.active(); c != nil {
		return c.Keyboard()
	}
	return image.Rectangle{}
}

// EditFocused calls edit with the field that has the focus, as an accessibility
// action would reach it, and reports whether there is one.
func (m *Manager) EditFocused(edit func(*view.Field)) bool {
	m.mu.Lock()
	defer m.changed()
	w := m.window()
	if w.Context == nil || w.focusIndex(w.fields()) < 0 {
		return false
	}
	edit(w.focus)
	return true
}

// SetClipboard sets what the Paste key inserts.
func (m *Manager) SetClipboard(text string) {
	m.mu.Lock()
	defer m.changed()
	m.setClipboard(text)
}

// Clip is what the clipboard holds.
type Clip struct {
	Text string
	// Serial counts how often it was set. At 0 it holds nothing, not even "".
	Serial int
}

func (m *Manager) setClipboard(text string) { m.clipboard = Clip{text, m.clipboard.Serial + 1} }

// Clipboard returns what was last copied.
func (m *Manager) Clipboard() Clip {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.clipboard
}
