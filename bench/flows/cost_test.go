package flows

import (
	"fmt"
	"testing"
	"time"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid"
)

// tapping is an Android without delays, on a screen with a switch.
type tapping struct {
	*android
	farm *dt.Farm
}

func newTapping(t testing.TB, faults simdroid.Faults) tapping {
	f := dt.Start(t)
	a := attach(t, f, 1, faults)
	dt.Must(a.run(t.Context(), f, "steps: [{launch: com.android.settings}, {scroll_to: System}, {tap: System}, {tap: Date & time}]", nil))(t)
	return tapping{a, f}
}

// tap returns how long some taps on an element took, and how many calls the
// device got beyond those of a run without any.
func (a tapping) tap(t testing.TB, element string, taps int) (took time.Duration, calls int) {
	for _, times := range []int{0, taps} {
		before := a.Counts()
		report := dt.Must(a.run(t.Context(), a.farm, fmt.Sprintf("steps: [{repeat: %d, steps: [{tap: %q}]}]", times, element), nil))(t)
		after := a.Counts()
		took, calls = time.Duration(report.Millis)*time.Millisecond, after.Commands+after.Requests-before.Commands-before.Requests-calls
	}
	return took, calls
}

const aSwitch = "Set time automatically"

func TestCallsPerTap(t *testing.T) {
	t.Parallel()
	for want, faults := range map[int]simdroid.Faults{3: {}, 2: {NoServer: true}} {
		if _, calls := newTapping(t, faults).tap(t, aSwitch, 20); calls != 20*want {
			t.Errorf("%+v: 20 taps took %d calls, want %d each", faults, calls, want)
		}
	}
}

// BenchmarkTap counts the simulator's own work and the TCP between as the engine's.
func BenchmarkTap(b *testing.B) {
	const taps = 200
	for _, c := range []struct {
		name, element string
		faults        simdroid.Faults
	}{
		{"server", aSwitch, simdroid.Faults{}},
		{"server, on a label that nothing follows", "Date & time", simdroid.Faults{}},
		{"dump", aSwitch, simdroid.Faults{NoServer: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			a := newTapping(b, c.faults)
			var total time.Duration
			var calls int
			for b.Loop() {
				took, n := a.tap(b, c.element, taps)
				total, calls = total+took, calls+n
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(total.Seconds()*1000/float64(b.N*taps), "ms/tap")
			b.ReportMetric(float64(calls)/float64(b.N*taps), "calls/tap")
		})
	}
}
