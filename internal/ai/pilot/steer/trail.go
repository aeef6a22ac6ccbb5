package steer

import (
	"slices"

	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
)

// step is an action that changed something.
type step struct {
	*option
	from, to atlas.Screen
	// covers holds the goal's stems that it dealt with.
	covers []string
	// rival is the best score of what could have been done instead.
	rival float64
}

// trail is the way from a run's start to where it stands, without what was taken back.
type trail []step

func (t trail) covers(stem string) bool {
	return slices.ContainsFunc(t, func(s step) bool { return slices.Contains(s.covers, stem) })
}

// here returns the steps that were made on the present page since it was entered.
func (t trail) here(page atlas.ID) trail {
	i := len(t)
	for i > 0 && t[i-1].from.Page == page && t[i-1].to.Page == page {
		i--
	}
	return t[i:]
}

func (t trail) edited() bool { return slices.ContainsFunc(t, func(s step) bool { return s.edits() }) }

// aimless reports whether its steps changed nothing and had nothing of the goal.
func (t trail) aimless() bool {
	return !t.edited() && !slices.ContainsFunc(t, func(s step) bool { return len(s.covers) > 0 })
}

// strayed returns how many steps the trail has taken without a word of the goal,
// since it passed by something that had one.
func (t trail) strayed() (steps int) {
	count := 0
	for _, s := range slices.Backward(t) {
		if len(s.covers) > 0 {
			break
		}
		if s.Kind != Scroll {
			count++
		}
		if s.rival >= 0.9 && s.from.Page != s.to.Page {
			steps = count
		}
	}
	return steps
}

// left returns the index of the last step that left a page, or -1.
func (t trail) left(page atlas.ID) int {
	for i, s := range slices.Backward(t) {
		if s.from.Page == page && s.to.Page != page {
			return i
		}
	}
	return -1
}

// pages returns those that the trail has passed through.
func (t trail) pages() (all []atlas.ID) {
	for _, s := range t {
		all = append(all, s.from.Page)
	}
	return all
}

// rest returns what the trail has yet to do of a route.
func (t trail) rest(route []atlas.Move) []atlas.Move {
	for _, s := range t {
		if len(route) > 0 && s.move == route[0] {
			route = route[1:]
		}
	}
	return route
}
