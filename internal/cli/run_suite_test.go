package cli

import (
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func TestEachEditIsProposedOnce(t *testing.T) {
	fix := api.Fix{File: "a.yaml", Line: 4, Column: 10, Source: api.FixMatcher, Old: "Save", New: "\"Keep\x1b\"", Reason: "its id is the same"}
	run := &api.RunReport{Fixes: []api.Fix{fix}}
	expectLines(t, proposedEdits(&term.Output{}, []androidRun{{1, run}, {2, run}}), `

Proposed edits, where a step went on with another element than it names:
  a.yaml:4:10: matcher: its id is the same
    - Save
    + "Keep\x1b"
`)
}

func TestAFailureIsToldByWhatTheAppDid(t *testing.T) {
	crash := api.Attempt{Android: 1, State: api.CaseFailed, Kind: api.FailureCrash, Message: "NPE", Stack: "NPE\n\tat a.B.c"}
	lost := api.Attempt{Android: 2, State: api.CaseFailed, Kind: api.FailureDevice, Message: "the connection broke"}
	cases := gather([]api.Case{{Name: "pay", Class: "a.B", State: api.CaseFailed, Attempts: []api.Attempt{crash, lost}}})
	expectLines(t, suiteFailures(&term.Output{}, "t1", cases), `

✗ pay (a.B) crashed on Android 1
  NPE
    at a.B.c
`)
}

func TestEachCallForAttentionIsShownOnce(t *testing.T) {
	shown, now := calls{}, time.Now()
	for i, until := range []time.Time{now, now, now.Add(time.Second)} {
		stuck := api.Task{ID: "t1", Progress: map[int]api.Progress{1: {}, 2: {Attention: &api.RunFailure{Step: 1}, Until: until}}}
		if lines := shown.fresh(&term.Output{}, stuck); (len(lines) == 0) != (i == 1) {
			t.Errorf("look %d: %q", i, lines)
		}
	}
}
