package teach_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

// tally adds up figures across parallel tests.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(what string, n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[what] += n
}

// eachApp runs do for all the apps at once, each on a farm of its own.
func eachApp(t *testing.T, apps []*app, do func(*testing.T, *rig)) {
	t.Helper()
	var running sync.WaitGroup
	for _, a := range apps {
		running.Go(func() { t.Run(a.name, func(t *testing.T) { do(t, newRig(t, a)) }) })
	}
	running.Wait()
}

// whole returns the goals of which every action was recorded, those with one start together.
func (a *app) whole() []*goal {
	goals := slices.DeleteFunc(slices.Clone(a.goals), func(g *goal) bool { return g.missing != nil })
	slices.SortStableFunc(goals, func(a, b *goal) int { return strings.Compare(a.pages[0][0], b.pages[0][0]) })
	return goals
}

func TestEveryGoalIsRecordedTrainedAndReplayed(t *testing.T) {
	t.Parallel()
	apps := loadApps(t)
	var figures tally
	for _, a := range apps {
		for _, g := range a.goals {
			if figures.add("goals", 1); g.missing != nil {
				t.Logf("%s is not fully recorded: no event makes %s", g.name, strings.Join(g.missing, " or "))
			}
		}
	}
	eachApp(t, apps, func(t *testing.T, r *rig) {
		for _, g := range r.app.whole() {
			t.Run(g.name, func(t *testing.T) {
				defer r.Use(t)()
				figures.add("whole", 1)
				r.prepare(t, g, g.name)
				r.record(t, g, api.RecordRequest{Dataset: g.name}, nil)
				training, heard := r.replay(t, g.name)
				if diff := cmp.Diff(g.wanted(), heard); diff != "" || !training.Task.OK() {
					t.Fatalf("%s\n(-recorded +received):\n%s\n%s", training.Task.Results[1].Detail, diff, steps(training.Program))
				}
				figures.add("replayed", 1)
				figures.add("actions", len(heard))
				figures.add("matcher", len(training.Task.Output[1].Run.Fixes))
				for _, s := range dt.Must(r.Program(t.Context(), g.name))(t).Steps[1:] {
					switch {
					case s.Selector == "":
						figures.add("position", 1)
					case strings.Contains(s.Selector, "index:"):
						figures.add("index", 1)
					}
				}
			})
		}
	})
	n := figures.counts
	t.Logf("%d goals, %d fully recorded, %d replayed exactly, with %d actions; steps by position: %d, by index: %d, found only by the matcher: %d",
		n["goals"], n["whole"], n["replayed"], n["actions"], n["position"], n["index"], n["matcher"])
	if n["goals"] != 62 || n["replayed"] != 59 {
		t.Error("want 59 of 62 goals replayed")
	}
}

// steps returns the part of a flow that a person reads, without its comments.
func steps(p api.Program) string {
	_, text, _ := strings.Cut(p.Flow, "\nsteps:\n")
	text, _, _ = strings.Cut(text, "\nrecorded:\n")
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return line == "" || strings.HasPrefix(strings.TrimSpace(line), "#")
	}), "\n")
}
