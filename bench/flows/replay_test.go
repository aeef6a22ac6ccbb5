package flows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid"
)

// errand types, taps, scrolls and flips a switch in two apps. A tap or a key that
// is repeated or lost leaves a wrong note or a wrong switch.
const errand = `package: dev.superfarm.notes
never_tap: ["id:popup_accept"]
steps:
  - launch: {fresh: true}
  - tap: "desc:New note"
  - type: {text: "{title}", into: "id:title"}
  - type: {text: draft, into: "id:body"}
  - type: {text: "Body of {round}", clear: true}
  - tap: Save
  - assert: "{title}"
  - launch: {package: com.android.settings, fresh: true}
  - scroll_to: System
  - tap: System
  - tap: Date & time
  - tap: Set time automatically
  - assert: {cls: Switch, index: 0, checked: %t}
`

const popUpRule = `overlays: [{name: offer, guard: "id:popup_title", dismiss: "id:popup_dismiss", max_dismissals: 50}]
`

var trouble = simdroid.Faults{Jitter: 30 * time.Millisecond, Animate: 250 * time.Millisecond, Popups: 0.1, Drop: 0.02}

type tally struct {
	sync.Mutex
	passed, popUps, drops int
	failures              []string
}

// replay runs the errand some rounds on each of some troubled Androids. Every
// fourth lacks the server, and so is read by dumps and gets no Unicode.
func replay(t testing.TB, androids, rounds int, faults simdroid.Faults, rules string) *tally {
	f, sum := dt.Start(t), new(tally)
	var all sync.WaitGroup
	for i := range androids {
		own, title := faults, "Zoë 東京 🙂"
		if own.NoServer = i%4 == 3; own.NoServer {
			title = "Plain"
		}
		a := attach(t, f, uint64(i+1), simdroid.Faults{NoServer: own.NoServer})
		a.SetFaults(own)
		all.Go(func() {
			var failure error
			round := 0
			for ; round < rounds && failure == nil; round++ {
				want := note{fmt.Sprint(title, " ", round), fmt.Sprint("Body of ", round)}
				_, failure = a.run(t.Context(), f, rules+fmt.Sprintf(errand, round%2 == 1), map[string]string{"title": want.Title, "round": fmt.Sprint(round)})
				notes, err := a.notes()
				if failure = cmp.Or(failure, err); failure == nil && (len(notes) != round+1 || !slices.Contains(notes, want) || a.Counts().Subscribed > 0) {
					failure = fmt.Errorf("it passed, and left %q and %+v", notes, a.Counts())
				}
			}
			sum.Lock()
			defer sum.Unlock()
			if failure != nil {
				round--
				sum.failures = append(sum.failures, fmt.Sprintf("Android %d, round %d: %v", a.id, round, failure))
			}
			sum.passed, sum.popUps, sum.drops = sum.passed+round, sum.popUps+a.Counts().Popups, sum.drops+int(a.connections.Load())-1
		})
	}
	all.Wait()
	return sum
}

func (s *tally) wantAll(t testing.TB, replays int) {
	t.Logf("%d of %d replays passed, through %d pop-ups and %d dropped connections", s.passed, replays, s.popUps, s.drops)
	if s.passed != replays || s.popUps == 0 || s.drops == 0 {
		t.Errorf("want all to pass, through some of both\n%s", strings.Join(s.failures, "\n"))
	}
}

func BenchmarkReplays(b *testing.B) {
	for b.Loop() {
		replay(b, 100, 10, trouble, popUpRule).wantAll(b, 1000)
	}
}

func TestReplays(t *testing.T) {
	t.Parallel()
	replay(t, 4, 2, trouble, popUpRule).wantAll(t, 8)
}

func TestReplaysFailWithoutTheRule(t *testing.T) {
	t.Parallel()
	if sum := replay(t, 1, 1, simdroid.Faults{Popups: 1}, "timeouts: {step: 0.1}\n"); sum.passed > 0 || !strings.Contains(sum.failures[0], "not on screen") {
		t.Errorf("%d passed: %q", sum.passed, sum.failures)
	}
}
