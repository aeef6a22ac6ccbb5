package engine

import (
	"context"
	"image"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid"
)

// served returns a device that reads as the server does: at once, in mid-animation too.
func served(took time.Duration, draw func(now time.Duration) []*uitree.Node) *fake {
	d, start := showing(), time.Now()
	d.instant, d.dumpTime, d.draw = true, took, func() []*uitree.Node { return draw(time.Since(start)) }
	return d
}

func TestATapCostsTwoReadings(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		d := showing(button("A", 0), button("B", 100))
		d.instant = true
		report, err := play(t, d, "{wait_for: A}, {tap: A}, {tap: B}")
		wantError(t, err, "")
		wantEqual(t, "calls", strings.Join(d.calls, ", "), "dump, dump, tap 500 50, dump, dump, tap 500 150")
		wantEqual(t, "time spent pausing", report.Millis, 0)
	})
}

func TestStillness(t *testing.T) {
	bubble(t, "it is tapped where it comes to rest", func(t *testing.T) {
		d := served(5*time.Millisecond, func(now time.Duration) []*uitree.Node {
			return []*uitree.Node{button("A", int(min(now.Milliseconds(), 800)))}
		})
		report, err := play(t, d, "{tap: A}")
		wantError(t, err, "")
		wantEqual(t, "input", d.input(), "tap 500 850")
		wantEqual(t, "soon after", report.Millis < 1000, true)
	})
	restless := func(now time.Duration) []*uitree.Node {
		return []*uitree.Node{button("A", 0), button("Runner", 300+int(now.Milliseconds()%997))}
	}
	bubble(t, "something else never rests", func(t *testing.T) {
		d := served(5*time.Millisecond, restless)
		report, err := play(t, d, "{tap: A}, {tap: A}")
		wantError(t, err, "")
		wantEqual(t, "input", d.input(), "tap 500 50, tap 500 50")
		wantEqual(t, "the second wait is short", report.Steps[1].Millis < 1000, true)
	})
	bubble(t, "it never rests", func(t *testing.T) {
		d := served(5*time.Millisecond, restless)
		_, err := play(t, d, "{tap: Runner}")
		wantError(t, err, "it is there but keeps moving")
		wantEqual(t, "input", d.input(), "")
	})
	bubble(t, "a timer is no movement", func(t *testing.T) {
		d := served(5*time.Millisecond, func(now time.Duration) []*uitree.Node {
			return []*uitree.Node{button("A", 0), label(now.String(), 100)}
		})
		report, err := play(t, d, "{tap: A}")
		wantError(t, err, "")
		wantEqual(t, "time", report.Millis, 10)
	})
}

// Each page of a wizard has its Next, and the app takes a while to turn the page.
func TestAnAppThatIsSlowToReact(t *testing.T) {
	for lag, want := range map[time.Duration]string{
		300 * time.Millisecond: "tap 500 50, tap 500 1050",
		2 * time.Second:        "tap 500 50, tap 500 50", // the control: longer than anyone can wait for a tap that may change nothing
	} {
		bubble(t, lag.String(), func(t *testing.T) {
			var tapped time.Time
			d := served(100*time.Millisecond, func(time.Duration) []*uitree.Node {
				if tapped.IsZero() || time.Since(tapped) < lag {
					return []*uitree.Node{button("Next", 0)}
				}
				return []*uitree.Node{button("Next", 1000)}
			})
			d.on = func(call string) {
				if strings.HasPrefix(call, "tap") {
					tapped = time.Now()
				}
			}
			_, err := play(t, d, "{tap: Next}, {tap: Next}")
			wantError(t, err, "")
			wantEqual(t, "input", d.input(), want)
		})
	}
}

func TestCovers(t *testing.T) {
	over := func(top, bottom int) *uitree.Node { return withID("bar", clickable(view("Snackbar", top, bottom))) }
	tall := func() *uitree.Node {
		n := button("A", 1000)
		n.Bounds.Max.Y = 1400
		return n
	}
	for name, tt := range map[string]struct {
		nodes      []*uitree.Node
		covers     []uitree.Cover
		input, err string
	}{
		"in part":             {nodes: []*uitree.Node{tall(), over(1150, 2000)}, input: "tap 500 1075"},
		"wholly":              {nodes: []*uitree.Node{tall(), over(990, 2000)}, err: `covered by {id: "bar"}`},
		"from beneath":        {nodes: []*uitree.Node{over(990, 2000), tall()}, input: "tap 500 1200"},
		"a label's own catch": {nodes: []*uitree.Node{label("A", 1150), over(990, 2000)}, input: "tap 500 1200"},
		"by another window":   {nodes: []*uitree.Node{tall()}, covers: []uitree.Cover{{Bounds: image.Rect(0, 900, 1000, 1500), Package: "com.chat"}}, err: "covered by a window of com.chat"},
		"by the keyboard":     {nodes: []*uitree.Node{tall()}, covers: []uitree.Cover{{Bounds: image.Rect(0, 900, 1000, 2000), Keyboard: true}}, input: "key BACK, tap 500 1200"},
		"above the keyboard":  {nodes: []*uitree.Node{tall()}, covers: []uitree.Cover{{Bounds: image.Rect(0, 1300, 1000, 2000), Keyboard: true}}, input: "tap 500 1200"},
	} {
		bubble(t, name, func(t *testing.T) {
			d := showing(tt.nodes...)
			d.covers = tt.covers
			d.on = func(call string) {
				if call == "key BACK" {
					d.covers = nil
				}
			}
			_, err := play(t, d, "{tap: A}")
			wantError(t, err, tt.err)
			wantEqual(t, "input", d.input(), tt.input)
		})
	}
	bubble(t, "until it goes", func(t *testing.T) {
		d := served(0, func(now time.Duration) []*uitree.Node {
			return []*uitree.Node{tall(), over(990+1000*int(now/(3*time.Second)), 2000)}
		})
		report, err := play(t, d, "{tap: A}")
		wantError(t, err, "")
		wantEqual(t, "waited", report.Millis >= 3000 && d.input() == "tap 500 1200", true)
	})
}

// lateTaps is an Android that is read in no time, and whose taps arrive late.
type lateTaps struct{ *simulated }

func (d lateTaps) Tap(ctx context.Context, p image.Point) error {
	time.Sleep(200 * time.Millisecond)
	return d.simulated.Tap(ctx, p)
}

// As a dialog begins to rise, Not now is where Subscribe will be.
func TestADialogThatHasJustOpenedMayBeMoving(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		s := simulate(t, simdroid.Config{})
		s.steps("launch")
		s.android.SetFaults(simdroid.Faults{Animate: 250 * time.Millisecond, Popups: 1})
		_, err := play(t, lateTaps{s}, "{tap: 'desc:New note'}, {tap: Not now}")
		wantError(t, err, "")
		wantEqual(t, "pressed Subscribe", s.android.Counts().Subscribed, 0)
		s.wantText("Not now", 0)
	})
}
