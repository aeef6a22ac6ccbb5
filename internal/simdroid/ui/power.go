package ui

import "github.com/superfarm/superfarm/internal/simdroid/ui/view"

const systemUI = "com.android.systemui"

// Keyguard is a kind of screen lock.
type Keyguard uint8

// The screen locks. Nothing opens a secure one but setting another kind.
const (
	KeyguardNone Keyguard = iota
	KeyguardSwipe
	KeyguardSecure
)

// SetPower turns the screen on or off. Turning it off engages the keyguard.
func (m *Manager) SetPower(awake bool) {
	m.mu.Lock()
	defer m.changed()
	m.setPower(awake)
}

func (m *Manager) setPower(awake bool) {
	m.asleep = !awake
	if m.asleep {
		m.locked, m.keyboard = m.keyguard != KeyguardNone, false
	}
}

// Awake reports whether the screen is on.
func (m *Manager) Awake() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.asleep
}

// SetKeyguard sets the kind of screen lock and engages it.
func (m *Manager) SetKeyguard(k Keyguard) {
	m.mu.Lock()
	defer m.changed()
	m.keyguard, m.locked = k, k != KeyguardNone
}

// DismissKeyguard opens a swipe lock, as `wm dismiss-keyguard` does.
func (m *Manager) DismissKeyguard() {
	m.mu.Lock()
	defer m.changed()
	m.dismissKeyguard()
}

func (m *Manager) dismissKeyguard() {
	if m.locked && m.keyguard != KeyguardSecure {
		m.locked = false
		m.transition()
	}
}

// Locked reports whether the keyguard is showing.
func (m *Manager) Locked() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.locked
}

func lockScreen(c *Context) Window {
	prompt := "Swipe up to open"
	if c.m.keyguard == KeyguardSecure {
		prompt = "Enter your PIN"
	}
	label := func(id, text string, size int) *view.View {
		return &view.View{
			Class: view.TextView, ID: systemUI + ":id/" + id, Text: text,
			Style: view.Style{Size: size, Centered: true}, Box: view.Box{Pad: view.Sides(16, 8)},
		}
	}
	w := c.Page(&view.View{
		Class: view.FrameLayout, ID: systemUI + ":id/notification_panel", Box: view.Box{Pad: view.Sides(0, 64)},
		Children: []*view.View{
			label("clock_view", c.Now().Format("15:04"), 72),
			label("date_view", c.Now().Format("Mon, Jan 2"), 18),
			{Class: view.ViewGroup, Box: view.Box{Grow: true}},
			label("keyguard_indication_text", prompt, 16),
		},
	})
	w.Root.Style.Look = view.Wallpaper
	w.OnBack = func() {}
	w.OnGesture = func(g Gesture) {
		if g.From.Y-g.To.Y > c.Metrics().Px(100) {
			c.m.dismissKeyguard()
		}
	}
	return w
}
