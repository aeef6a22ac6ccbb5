package atlas

import (
	"fmt"
	"slices"
)

// MaxReplays is how often Shorten calls try at most. Each replay acts in the app.
const MaxReplays = 8

// Hop is one action of a run.
type Hop struct {
	From, To Screen
	// Back is set for the key Back, and for starting the app afresh.
	Back bool
	// Typed is set for typing, which a screen does not show to a model.
	Typed bool
	// Stray is set for an action that is cut if the goal can do without it, though it was no detour.
	Stray bool
}

// Shorten cuts the detours out of a run whose last action reached its goal. try
// replays some of the actions from a clean start, and says whether the goal holds
// again. The result is the shortest that passed, or nil if none did.
//
// A detour is whatever came back to a screen that looks the same. One may have had an
// effect all the same, so if the shortest path fails, detours are cut one by one.
func Shorten(run []Hop, try func(kept []int) (bool, error)) ([]int, error) {
	if len(run) == 0 {
		return nil, nil
	}
	c := cutter{hops: withTyping(run), try: try}
	if kept := c.shortest(); c.passes(kept) {
		return c.withoutStrays(kept), c.err
	}
	all := make([]int, len(run))
	for i := range all {
		all[i] = i
	}
	undone := c.withoutUndone(all)
	for _, kept := range [][]int{c.withoutIdle(undone), undone, all} {
		if c.passes(kept) {
			return c.withoutStrays(c.trim(kept)), c.err
		}
	}
	return nil, c.err
}

type cutter struct {
	hops  []Hop
	try   func([]int) (bool, error)
	tried [][]int
	err   error
}

// withTyping makes a page look different from when it is typed in until it is left.
func withTyping(run []Hop) []Hop {
	hops, typed := slices.Clone(run), 0
	for i := range hops {
		h := &hops[i]
		h.From.View = Digest(fmt.Sprint(h.From.View, typed))
		if h.Typed {
			typed = i + 1
		} else if h.From.Page != h.To.Page {
			typed = 0
		}
		h.To.View = Digest(fmt.Sprint(h.To.View, typed))
	}
	return hops
}

func (c *cutter) passes(kept []int) (ok bool) {
	if c.err != nil || len(c.tried) == MaxReplays || slices.ContainsFunc(c.tried, func(t []int) bool { return slices.Equal(t, kept) }) {
		return false
	}
	c.tried = append(c.tried, kept)
	ok, c.err = c.try(slices.Clone(kept))
	return ok && c.err == nil
}

// joins reports whether action j can follow action i, or come first if i is -1.
func (c *cutter) joins(i, j int) bool {
	if i < 0 {
		return c.hops[j].From.View == c.hops[0].From.View
	}
	return j == i+1 || c.hops[i].To.View == c.hops[j].From.View
}

// shortest returns the fewest actions, in their order, that lead to the last one.
func (c *cutter) shortest() []int {
	paths := make([][]int, len(c.hops))
	for j := range c.hops {
		paths[j] = []int{j}
		if c.joins(-1, j) {
			continue
		}
		best := j - 1
		for i := range j {
			if c.joins(i, j) && len(paths[i]) <= len(paths[best]) {
				best = i
			}
		}
		paths[j] = append(slices.Clone(paths[best]), j)
	}
	return paths[len(paths)-1]
}

// withoutUndone drops what Back took back.
func (c *cutter) withoutUndone(all []int) (kept []int) {
	for _, j := range all {
		kept = append(kept, j)
		if h := c.hops[j]; h.Back && j != all[len(all)-1] {
			for at, i := range slices.Backward(kept) {
				if c.hops[i].From.View == h.To.View {
					kept = kept[:at]
					break
				}
			}
		}
	}
	return kept
}

// withoutIdle drops what changed nothing, but for the last action.
func (c *cutter) withoutIdle(kept []int) []int {
	return slices.DeleteFunc(slices.Clone(kept), func(i int) bool { return c.hops[i].From == c.hops[i].To && i != len(c.hops)-1 })
}

// withoutStrays tries to do without each stray action.
func (c *cutter) withoutStrays(kept []int) []int {
	for at := len(kept) - 2; at >= 0; at-- {
		if fewer := slices.Delete(slices.Clone(kept), at, at+1); c.hops[kept[at]].Stray && c.passes(fewer) {
			kept = fewer
		}
	}
	return kept
}

// trim tries to do without each detour that is left, the longest first.
func (c *cutter) trim(kept []int) []int {
	for length := len(kept) - 1; length > 0; length-- {
		for at := 0; at+length < len(kept); at++ {
			if c.hops[kept[at]].From.View != c.hops[kept[at+length]].From.View {
				continue
			}
			if fewer := slices.Delete(slices.Clone(kept), at, at+length); c.passes(fewer) {
				kept, at = fewer, at-1
			}
		}
	}
	return kept
}
