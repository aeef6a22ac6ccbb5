package teach_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

var allGoals = flag.Bool("all", false, "try detours in every goal, not in every second one")

// A detour is a tap that leads to another screen, and Back.
type detour struct {
	before int // the action that it comes before
	tap    *event
}

// detourAt returns a detour that the recordings allow at one place of a goal.
// It is a wrong turn, or else the right one made, taken back and made again.
func (a *app) detourAt(g *goal, place int, wrongTurn bool) (detour, bool) {
	screen := g.pages[0][0]
	if place > 0 {
		screen = g.events[place-1].To
	}
	var right *event
	if place < len(g.events) {
		right = g.events[place]
	}
	at := slices.IndexFunc(a.events, func(e *event) bool {
		isRight := right != nil && e.Event.View != nil && e.Event.View.box() == right.Event.View.box()
		return e.Event.Type == "click" && e.From == screen && e.To != screen && isRight != wrongTurn
	})
	if at < 0 {
		return detour{}, false
	}
	return detour{place, a.events[at]}, true
}

// stray records a goal with a detour. It fails if Back does not undo the tap, as
// it does not in a menu, or if the goal then takes another course than it was recorded to.
func (r *rig) stray(t *testing.T, g *goal, d detour) (recording api.Recording, ok bool) {
	t.Helper()
	look := func() api.Screen { return dt.Must(r.Screen(t.Context(), 1, client.ScreenOptions{}))(t) }
	heard := r.heard(t, func() {
		recording, ok = r.record(t, g, api.RecordRequest{Dataset: g.name, NoPictures: true}, func(action int) bool {
			if action != d.before {
				return true
			}
			start := look()
			r.touch(t, d.tap.Event.View)
			if cmp.Equal(start, look()) {
				return false
			}
			dt.Must(r.RecordKey(t.Context(), 1, api.RecordKeyRequest{Name: "BACK"}))(t)
			return cmp.Equal(start, look())
		})
	})
	if rest := g.wanted()[d.before:]; ok && (len(heard) < len(rest) || !slices.Equal(heard[len(heard)-len(rest):], rest)) {
		dt.Must(r.RemoveRecording(t.Context(), g.name, recording.ID))(t)
		return recording, false
	}
	return recording, ok
}

// unclean says how a training's result differs from the goal's own path, or returns "".
func unclean(g *goal, training api.Training, heard []string) string {
	switch p := training.Program; {
	case !training.Task.OK():
		return training.Task.Results[1].Detail
	case len(p.Steps) != 1+len(g.events):
		return fmt.Sprintf("%d steps after the launch, not %d", len(p.Steps)-1, len(g.events))
	case slices.ContainsFunc(p.Steps, func(s api.ProgramStep) bool { return s.Optional }):
		return "a step is optional"
	}
	return cmp.Diff(g.wanted(), heard)
}

func TestOneDetourAmongThreeRecordingsIsOutvoted(t *testing.T) {
	t.Parallel()
	var figures tally
	eachApp(t, loadApps(t), func(t *testing.T, r *rig) {
		for i, g := range r.app.whole() {
			if i%2 == 1 && !*allGoals {
				continue
			}
			t.Run(g.name, func(t *testing.T) {
				defer r.Use(t)()
				r.prepare(t, g, g.name)
				r.tryDetours(t, g, i, &figures)
			})
		}
	})
	n := figures.counts
	t.Logf("%d of %d programs are the clean path, over %d goals; wrong turns: %d, steps made twice: %d; at the start: %d, on the way: %d, at the end: %d; in the first recording: %d, the second: %d, the third: %d",
		n["clean"], n["cases"], n["goals"], n["wrong turn true"], n["wrong turn false"], n["start"], n["way"], n["end"], n["slot 0"], n["slot 1"], n["slot 2"])
	t.Logf("%d more detours were left out: after Back the app is not where it was. With only one clean recording beside it, the detour stayed in %d of %d programs", n["no way back"], n["stayed"], n["controls"])
	if n["cases"] < 60 || n["controls"] == 0 || n["stayed"] != n["controls"] {
		t.Error("want at least 60 detours, and that two recordings do not outvote one")
	}
}

// tryDetours tries each place of a goal. The detour's turn among the three recordings goes round.
func (r *rig) tryDetours(t *testing.T, g *goal, turn int, figures *tally) {
	var clean []string
	remove := func(id string) { dt.Must(r.RemoveRecording(t.Context(), g.name, id))(t) }
	fillTo := func(count int) {
		for len(clean) < count {
			recording, _ := r.record(t, g, api.RecordRequest{Dataset: g.name, NoPictures: true}, nil)
			clean = append(clean, recording.ID)
		}
	}
	cases := 0
	for place := range len(g.events) + 1 {
		// The kinds take turns, and the other is tried where one cannot be made.
		for _, wrongTurn := range []bool{(turn+place)%2 == 0, (turn+place)%2 != 0} {
			d, ok := r.app.detourAt(g, place, wrongTurn)
			if !ok {
				continue
			}
			slot := (turn + cases) % 3
			for ; len(clean) > slot; clean = clean[1:] {
				remove(clean[0])
			}
			fillTo(slot)
			strayed, ok := r.stray(t, g, d)
			if !ok {
				figures.add("no way back", 1)
				continue
			}
			if slot < 2 && cases == 0 && turn < 2 {
				fillTo(1)
				figures.add("controls", 1)
				if training, heard := r.replay(t, g.name); unclean(g, training, heard) != "" {
					figures.add("stayed", 1)
				}
			}
			fillTo(2)
			training, heard := r.replay(t, g.name)
			if why := unclean(g, training, heard); why != "" {
				t.Errorf("a detour before action %d: %s\n%s", place+1, why, steps(training.Program))
			} else if warnings := training.Program.Warnings; !slices.ContainsFunc(warnings, func(w string) bool { return strings.HasPrefix(w, strayed.ID+": dropped") }) {
				t.Errorf("no warning of the detour in %s: %q", strayed.ID, warnings)
			} else {
				figures.add("clean", 1)
			}
			remove(strayed.ID)
			cases++
			where := map[int]string{0: "start", len(g.events): "end"}[place]
			if where == "" {
				where = "way"
			}
			for _, what := range []string{"cases", where, fmt.Sprint("wrong turn ", wrongTurn), fmt.Sprint("slot ", slot)} {
				figures.add(what, 1)
			}
			break
		}
	}
	figures.add("goals", min(cases, 1))
}
