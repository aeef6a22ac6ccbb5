package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	errNullRoot = api.Errorf(api.CodeScreenError, "null root node")
	errDropped  = api.Errorf(api.CodeDeviceUnavailable, "connection lost: %w", adb.ErrClosed)
)

// fake is a scripted Device with a screen of 1000 by 2000 pixels.
type fake struct {
	draw     func() []*uitree.Node
	front    device.Activity
	dumpTime time.Duration
	// instant makes it read as the server does, without waiting for rest.
	instant bool
	covers  []uitree.Cover
	log     []device.LogLine
	// faults holds, for the first word of a call, what its next uses return.
	faults map[string][]error
	// on is told of every call, as calls records it, that does not fail.
	on    func(call string)
	calls []string
}

// showing returns a device whose screen never changes.
func showing(nodes ...*uitree.Node) *fake {
	return &fake{draw: func() []*uitree.Node { return nodes }, front: device.Activity{Package: "com.app", Name: "com.app.Main"}}
}

func (d *fake) call(format string, args ...any) error {
	call := fmt.Sprintf(format, args...)
	d.calls = append(d.calls, call)
	verb, _, _ := strings.Cut(call, " ")
	if faults := d.faults[verb]; len(faults) > 0 {
		d.faults[verb] = faults[1:]
		if faults[0] != nil {
			return faults[0]
		}
	}
	if d.on != nil {
		d.on(call)
	}
	return nil
}

func (d *fake) Read(ctx context.Context) (*uitree.Tree, error) {
	if err := sleep(ctx, d.dumpTime); err != nil {
		return nil, err
	}
	if err := d.call("dump"); err != nil {
		return nil, err
	}
	tree := &uitree.Tree{Display: image.Pt(1000, 2000), AtRest: !d.instant, Covers: d.covers}
	var add func(n uitree.Node, parent *uitree.Node) *uitree.Node
	add = func(n uitree.Node, parent *uitree.Node) *uitree.Node {
		children := n.Children
		n.N, n.Parent, n.Package, n.Children = len(tree.Nodes), parent, d.front.Package, nil
		if parent != nil {
			n.Bounds = n.Bounds.Intersect(parent.Bounds)
		}
		tree.Nodes = append(tree.Nodes, &n)
		for _, child := range children {
			n.Children = append(n.Children, add(*child, &n))
		}
		return &n
	}
	tree.Roots = []*uitree.Node{add(*view("FrameLayout", 0, 2000, d.draw()...), nil)}
	return tree, nil
}

func (d *fake) Foreground(context.Context) (device.Activity, error) { return d.front, d.call("front") }

func (d *fake) Display(context.Context) (device.Display, error) {
	return device.Display{Width: 1000, Height: 2000}, d.call("display")
}

func (d *fake) KeyboardShown(context.Context) (bool, error) {
	return len(d.covers) > 0, d.call("keyboard")
}

func (d *fake) LogSince(context.Context, time.Duration) ([]device.LogLine, error) { return d.log, nil }

func (d *fake) SetText(context.Context, string) (bool, error) { return false, nil }

// Screenshot is all white. To be quick to encode, it is only the screen's left edge.
func (d *fake) Screenshot(context.Context) ([]byte, error) {
	white := image.NewPaletted(image.Rect(0, 0, 10, 2000), color.Palette{color.White})
	var out bytes.Buffer
	err := png.Encode(&out, white)
	return out.Bytes(), err
}

func (d *fake) Tap(_ context.Context, p image.Point) error { return d.call("tap %d %d", p.X, p.Y) }

func (d *fake) DoubleTap(ctx context.Context, p image.Point, _ time.Duration) error {
	return errors.Join(d.Tap(ctx, p), d.Tap(ctx, p))
}

func (d *fake) LongPress(_ context.Context, p image.Point, hold time.Duration) error {
	return d.call("press %d %d %v", p.X, p.Y, hold)
}

func (d *fake) Swipe(_ context.Context, from, to image.Point, _ time.Duration) error {
	return d.call("swipe %d %d %d %d", from.X, from.Y, to.X, to.Y)
}

func (d *fake) Key(_ context.Context, keys ...device.Keycode) error { return d.call("key %v", keys[0]) }
func (d *fake) Type(_ context.Context, text string) error           { return d.call("type %s", text) }
func (d *fake) ClearField(_ context.Context, length int) error      { return d.call("clear %d", length) }
func (d *fake) ForceStop(_ context.Context, pkg string) error       { return d.call("stop %s", pkg) }

func (d *fake) Launch(_ context.Context, pkg, activity string) (device.Activity, error) {
	return d.front, d.call("launch %s%s", pkg, activity)
}

// input returns the calls that were not reads.
func (d *fake) input() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(d.calls), func(call string) bool { return !strings.Contains(call, " ") }), ", ")
}

// view returns a node as wide as the screen.
func view(class string, top, bottom int, children ...*uitree.Node) *uitree.Node {
	return &uitree.Node{Class: class, Bounds: image.Rect(0, top, 1000, bottom), Enabled: true, Children: children}
}

// label returns a text, 100 pixels high, that takes no taps.
func label(text string, top int) *uitree.Node {
	n := view("TextView", top, top+100)
	n.Text = text
	return n
}

func clickable(n *uitree.Node) *uitree.Node {
	n.Clickable = true
	return n
}

func button(text string, top int) *uitree.Node { return clickable(label(text, top)) }

func disabled(n *uitree.Node) *uitree.Node {
	n.Enabled = false
	return n
}

func withID(id string, n *uitree.Node) *uitree.Node {
	n.ID = id
	return n
}

func parse(t testing.TB, text string) *flow.Flow {
	t.Helper()
	f, err := flow.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// Run is Play for a flow.
func Run(ctx context.Context, d Device, f *flow.Flow, opts Options) (api.RunReport, error) {
	return Play(ctx, d, Flow(f), opts)
}

// play runs steps, written as the inside of a YAML list, for the app com.app.
func play(t testing.TB, d Device, steps string) (api.RunReport, error) {
	t.Helper()
	return Run(t.Context(), d, parse(t, "package: com.app\nsteps: ["+steps+"]"), Options{})
}

// wantError checks that err holds want, or is nil if want is empty.
func wantError(t testing.TB, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got the error %v\nwant %q", err, want)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// states lists each step's number and state.
func states(report api.RunReport) string {
	var parts []string
	for _, s := range report.Steps {
		parts = append(parts, fmt.Sprint(s.Number, " ", s.State))
	}
	return strings.Join(parts, ", ")
}

func builtin(t testing.TB, name string) *flow.Flow {
	t.Helper()
	text, _ := flow.Builtin("examples/" + name)
	return parse(t, string(text))
}
