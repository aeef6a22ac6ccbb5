package bench

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// standIn answers in place of a model, without reading the question.
type standIn struct {
	dice *rand.Rand
	goal string
	// knows says that it is told the right action. It then chooses another this often.
	knows bool
	wrong float64
}

var goBack = steer.Action{Kind: steer.Key, Key: steer.Back}

// answer chooses an offer. If the right one is not among them it wants more,
// and if there are no more, any.
func (s *standIn) answer(offers []steer.Offer, right steer.Action) llm.Message {
	index := func(a steer.Action) int {
		return slices.IndexFunc(offers, func(o steer.Offer) bool { return alike(o.Action, a) })
	}
	wanted := index(right)
	if wanted < 0 && right == goBack {
		wanted = index(steer.Action{Kind: steer.Launch}) // the other way back
	}
	if wanted < 0 {
		wanted = index(steer.Action{Kind: steer.More})
	}
	if s.knows && wanted >= 0 {
		if len(offers) == 1 || s.dice.Float64() >= s.wrong {
			return offers[wanted].Answer(cmp.Or(right.Text, s.word()))
		}
		offers = slices.Delete(slices.Clone(offers), wanted, wanted+1)
	}
	if len(offers) == 0 {
		return llm.Message{Role: llm.Assistant}
	}
	return offers[s.dice.IntN(len(offers))].Answer(s.word())
}

// word is what it types by chance: one of the goal's.
func (s *standIn) word() string {
	words := strings.Fields(s.goal)
	return cmp.Or(strings.Trim(words[s.dice.IntN(len(words))], `'".,`), "text")
}

// alike reports whether an action is the right one, whatever it types. A scroll may name its list or not.
func alike(a, right steer.Action) bool {
	return a.Kind == right.Kind && a.Key == right.Key && a.Direction == right.Direction && (a.Row == right.Row || a.Kind == steer.Scroll)
}
