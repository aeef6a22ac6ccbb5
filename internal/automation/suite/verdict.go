package suite

import (
	"slices"

	"github.com/superfarm/superfarm/api"
)

// maxMoves is how often a case is handed on from an Android that broke under
// it. Without a limit, a case that breaks Androids would take them all out.
const maxMoves = 2

// Verdict returns the state of a case that will have no more attempts. A case
// is pinned if it was meant for one Android, and so could not be handed on.
func Verdict(attempts []api.Attempt, pinned bool) api.CaseState {
	if len(attempts) == 0 {
		return api.CaseNotRun
	}
	last, blamed := attempts[len(attempts)-1], slices.ContainsFunc(attempts, blames)
	switch {
	case last.State == api.CasePassed && blamed:
		return api.CaseFlaky
	case blamed:
		return api.CaseFailed
	case last.State != api.CaseFailed:
		return last.State
	case last.Code == api.CodeCancelled, Broke(last) && !pinned && moves(attempts) <= maxMoves:
		return api.CaseNotRun
	}
	return api.CaseFailed
}

// Broke reports whether an attempt failed because its Android did.
func Broke(a api.Attempt) bool {
	return a.State == api.CaseFailed && a.Kind == api.FailureDevice && !cutShort(a)
}

func cutShort(a api.Attempt) bool {
	return a.Code == api.CodeCancelled || a.Code == api.CodeInterrupted
}

// blames reports whether an attempt says something against the app.
func blames(a api.Attempt) bool {
	return a.State == api.CaseFailed && a.Kind != api.FailureDevice && !cutShort(a)
}

func moves(attempts []api.Attempt) (n int) {
	for _, a := range attempts {
		if Broke(a) {
			n++
		}
	}
	return n
}

// enough reports whether a case needs no further attempt.
func (c *Case) enough(retries int) bool {
	if len(c.Attempts) == 0 {
		return false
	}
	last, moved := c.Attempts[len(c.Attempts)-1], 0
	if c.Android == Anywhere {
		moved = moves(c.Attempts)
	}
	return last.State != api.CaseFailed || last.Aborted || last.Code == api.CodeCancelled ||
		moved > maxMoves || len(c.Attempts)-moved > retries
}
