// Package uitest runs a ui.Manager in tests, and works it as a user would:
// by reading its dumps and touching the screen.
package uitest

import (
	"fmt"
	"image"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// The key codes that tests press.
const (
	Home       = 3
	Back       = 4
	Up         = 19
	Left       = 21
	Power      = 26
	A          = 29
	Tab        = 61
	Del        = 67
	ForwardDel = 112
	MoveHome   = 122
	MoveEnd    = 123
)

// Host is a ui.Host in memory, whose clock moves only when a test moves it.
type Host struct {
	Clock   time.Time
	Logcat  []string // "E/Tag: message"
	SaveErr error    // makes Save fail

	values map[[3]string]string
}

// Now returns Clock.
func (h *Host) Now() time.Time { return h.Clock }

// Log appends to Logcat.
func (h *Host) Log(priority byte, tag string, _ int, message string) {
	h.Logcat = append(h.Logcat, fmt.Sprintf("%c/%s: %s", priority, tag, message))
}

// Logged reports whether a line of Logcat contains text.
func (h *Host) Logged(text string) bool { return strings.Contains(strings.Join(h.Logcat, "\n"), text) }

// Setting returns what PutSetting stored.
func (h *Host) Setting(namespace, key string) string {
	return h.values[[3]string{"setting", namespace, key}]
}

// PutSetting stores a setting.
func (h *Host) PutSetting(namespace, key, value string) {
	h.values[[3]string{"setting", namespace, key}] = value
}

// Load returns what Save stored.
func (h *Host) Load(pkg, name string) []byte {
	if data, ok := h.values[[3]string{"file", pkg, name}]; ok {
		return []byte(data)
	}
	return nil
}

// Save stores a file, unless SaveErr is set.
func (h *Host) Save(pkg, name string, data []byte) error {
	if h.SaveErr == nil {
		h.values[[3]string{"file", pkg, name}] = string(data)
	}
	return h.SaveErr
}

// Granted reports whether Grant was called.
func (h *Host) Granted(pkg, permission string) bool {
	return h.values[[3]string{"grant", pkg, permission}] != ""
}

// Grant grants a permission.
func (h *Host) Grant(pkg, permission string) { h.values[[3]string{"grant", pkg, permission}] = "yes" }

// Phone is a Manager under test. Its methods name an element by its text, its
// description, or the end of its id as in "id/title".
type Phone struct {
	*ui.Manager
	Host *Host
	t    testing.TB
}

// New returns a phone with the apps installed.
func New(t testing.TB, d ui.Display, apps ...ui.App) *Phone {
	host := &Host{Clock: time.Date(2025, 3, 14, 9, 41, 0, 0, time.UTC), values: map[[3]string]string{}}
	p := &Phone{ui.NewManager(host, d), host, t}
	for _, app := range apps {
		p.Install(app)
	}
	return p
}

// Launch starts an app as its icon does.
func (p *Phone) Launch(pkg string) ui.StartResult {
	p.t.Helper()
	result, err := p.Start(ui.Intent{Action: ui.ActionMain, Categories: []string{ui.CategoryLauncher}, Package: pkg, Flags: ui.FlagResetTask})
	if err != nil {
		p.t.Fatalf("launch %s: %v", pkg, err)
	}
	return result
}

// Screen returns the parsed dump.
func (p *Phone) Screen() *uitree.Tree {
	p.t.Helper()
	tree, err := uitree.Parse(p.Dump(36))
	if err != nil {
		p.t.Fatal(err)
	}
	return tree
}

// Lookup returns the first element with that name, or nil.
func (p *Phone) Lookup(name string) *uitree.Node {
	p.t.Helper()
	for _, n := range p.Screen().Nodes {
		if n.Text == name || n.Desc == name || strings.HasSuffix(n.ID, ":"+name) {
			return n
		}
	}
	return nil
}

// See returns the first element with that name, and ends the test if there is none.
func (p *Phone) See(name string) *uitree.Node {
	p.t.Helper()
	n := p.Lookup(name)
	if n == nil {
		var shown []string
		for _, n := range p.Screen().Compact() {
			shown = append(shown, n.Text+n.Desc)
		}
		p.t.Fatalf("no %q on screen, which shows %q", name, shown)
	}
	return n
}

// Miss ends the test if an element has that name.
func (p *Phone) Miss(name string) {
	p.t.Helper()
	if n := p.Lookup(name); n != nil {
		p.t.Fatalf("%q is on screen at %v", name, n.Bounds)
	}
}

// Click taps the middle of each element in turn.
func (p *Phone) Click(names ...string) {
	p.t.Helper()
	for _, name := range names {
		p.Tap(p.See(name).Center())
	}
}

// Fill taps a field and types.
func (p *Phone) Fill(name, text string) {
	p.t.Helper()
	p.Click(name)
	p.Text(text)
}

// Press presses each key in turn.
func (p *Phone) Press(codes ...int) {
	for _, code := range codes {
		p.Key(code, 0)
	}
}

// Drag scrolls down by about that many pixels, or up, too slowly to fling.
func (p *Phone) Drag(distance int) {
	middle := p.Display().Bounds().Max.Div(2)
	p.Swipe(middle.Add(image.Pt(0, distance/2)), middle.Sub(image.Pt(0, distance/2)), time.Hour)
}
