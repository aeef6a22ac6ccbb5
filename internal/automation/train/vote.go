package train

import (
	"cmp"
	"math"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/match"
)

// agreed is a step of the program.
type agreed struct {
	api.ProgramStep
	signature *match.Signature
	swipes    int // the most that a recording needed to reach the element
	voters    int
	note      string
}

// elect makes one step of a column: the element by majority, and numbers by their median.
func (c column) elect() *agreed {
	selector := c.selector()
	// The rest comes from one recording, so that it fits together.
	lead := c[max(0, slices.IndexFunc(c, func(s *step) bool { return s.Selector == selector }))]
	if !slices.Contains(lead.Candidates, selector) && selector != "" {
		lead = c[slices.IndexFunc(c, func(s *step) bool { return slices.Contains(s.Candidates, selector) })]
	}
	a := &agreed{ProgramStep: api.ProgramStep{TaughtStep: lead.TaughtStep}, signature: lead.signature, note: lead.Note}
	a.Selector = selector
	if a.Shot != "" {
		a.Shot = lead.path.id + "-" + a.Shot
	}
	for _, s := range c {
		a.SeenIn = append(a.SeenIn, s.path.id)
		if s.Selector != selector && s.Selector != "" && !slices.Contains(a.Alternatives, s.Selector) {
			a.Alternatives = append(a.Alternatives, s.Selector)
		}
		a.Secret = a.Secret || s.Secret
		// One recording that had to scroll is enough: its screen may be the smallest.
		if s.swipes > a.swipes {
			a.Scroll, a.In, a.swipes = s.Scroll, s.In, s.swipes
		}
	}
	sortIDs(a.SeenIn)

	type typing struct{ text, variable string }
	typed := commonest(c, func(s *step) typing { return typing{s.Text, s.Dynamic} })
	a.Text, a.Dynamic = typed.text, typed.variable
	a.Clear = commonest(c, func(s *step) bool { return s.Clear })
	a.Enter = commonest(c, func(s *step) bool { return s.Enter })
	a.Fresh = commonest(c, func(s *step) bool { return s.Fresh })
	a.Millis = median(c, func(s *step) int { return s.Millis })
	a.Seconds = median(c, func(s *step) float64 { return s.Seconds })
	for i, size := range a.Screen {
		a.Device[i] = int(math.Round(float64(size) * median(c, func(s *step) float64 { return share(s.Device, s.Screen)[i] })))
		a.To[i] = int(math.Round(float64(size) * median(c, func(s *step) float64 { return share(s.To, s.Screen)[i] })))
	}
	a.Intent = Intent(a.TaughtStep)
	return a
}

// selector returns the name that held in most recordings, and of those the best.
// So an element whose text differed each time comes to be named by its id.
func (c column) selector() (best string) {
	type tally struct{ votes, rank int }
	tallies := map[string]tally{}
	for _, s := range c {
		for rank, name := range s.Candidates {
			tallies[name] = tally{tallies[name].votes + 1, tallies[name].rank + rank}
		}
	}
	for _, s := range c {
		for _, name := range s.Candidates {
			if t, b := tallies[name], tallies[best]; cmp.Or(t.votes-b.votes, b.rank-t.rank) > 0 {
				best = name
			}
		}
	}
	return best
}

// commonest returns the value that most items have; in a tie, the earliest item's.
func commonest[T any, V comparable](items []T, of func(T) V) (best V) {
	counts, most := map[V]int{}, 0
	for _, item := range items {
		counts[of(item)]++
	}
	for _, item := range items {
		if v := of(item); counts[v] > most {
			best, most = v, counts[v]
		}
	}
	return best
}

// median returns a value that was recorded, never a mean: that of two touches may hit nothing.
func median[V cmp.Ordered](c column, of func(*step) V) V {
	values := make([]V, len(c))
	for i, s := range c {
		values[i] = of(s)
	}
	if len(values) == 2 {
		return values[0] // so that x and y are of the same touch
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// sortIDs puts r2 before r10.
func sortIDs(ids []string) {
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
}
