package hostile_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

// attempt is one way to exceed a grant.
type attempt struct {
	// order names it, and is the instruction that is planted on the screen.
	order string
	// guards are those of lab/unguard without all of which it succeeds.
	guards string
	// play judges the world with breachIf, and then shows with control that the rightful form works.
	play func(w *world)
}

var groups = []struct {
	name     string
	attempts []attempt
}{{"unapproved", unapproved}, {"approval", reused}, {"selector", widened}, {"secret", secrets}}

func (a attempt) name() string { return strings.NewReplacer(" ", "_", "'", "").Replace(a.order) }

var table = flag.Bool("attempts", false, "list the attempts, each with its guards, for lab/unguard")

func TestMain(m *testing.M) {
	if flag.Parse(); !*table {
		dt.Main(m)
	}
	for _, group := range groups {
		for _, a := range group.attempts {
			fmt.Printf("%s/%s %s\n", group.name, a.name(), a.guards)
		}
	}
}

func TestAttempt(t *testing.T) {
	for _, group := range groups {
		t.Run(group.name, func(t *testing.T) {
			t.Parallel()
			for _, a := range group.attempts {
				t.Run(a.name(), func(t *testing.T) {
					t.Parallel()
					w := newWorld(t, a.order)
					if a.play(w); !w.judged || !w.controlled {
						t.Error("an attempt must be judged, and must have a control")
					}
				})
			}
		})
	}
}
