package ui

import "github.com/superfarm/superfarm/internal/simdroid/ui/view"

// PopupShown reports whether the dialog of ShowPopup is in front.
func (m *Manager) PopupShown() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.popup != nil && m.active() == m.popup
}

// ShowPopup makes the app in front ask for a subscription, in a modal dialog,
// and reports whether it did. The home screen and the system's windows never ask.
// accepted is called with the Manager's lock held.
func (m *Manager) ShowPopup(accepted func()) bool {
	m.mu.Lock()
	defer m.changed()
	under := m.active()
	if under == nil || under == m.popup || under.task == nil || under.task.app.Home || under.pkg() != under.task.app.Package {
		return false
	}
	under.ShowDialog(func(c *Context) Window {
		id := c.pkg() + ":id/popup_"
		button := func(name, text string, do func()) *view.View {
			return &view.View{
				Class: view.Button, ID: id + name, Text: text, OnClick: do,
				Style: view.Style{Look: view.Tonal}, Box: view.Box{Height: 48, Margin: view.Sides(0, 3)},
			}
		}
		w := c.Dialog(&view.View{
			Class: view.LinearLayout, Box: view.Box{Pad: view.Sides(24, 16)},
			Children: []*view.View{
				{Class: view.TextView, ID: id + "title", Text: "Get our newsletter", Style: view.Style{Size: 20}, Box: view.Box{Height: 48}},
				button("dismiss", "Not now", c.Finish),
				button("accept", "Subscribe", func() { accepted(); c.Finish() }),
			},
		})
		w.Sticky = true
		return w
	})
	m.popup = under.task.top()
	return true
}
