package recorded

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Goal is a task of the DroidTask kind, which a person did while the app was recorded.
type Goal struct {
	Name, Sentence string
	// Problem says why it cannot be played to its end, or is empty.
	Problem string
	// Others are the other apps whose screens it passes through.
	Others []string

	model *Model
	start int
	legs  []leg
}

// leg is one action of a goal.
type leg struct {
	screens []int  // of its page, from the top
	ways    []step // any of which makes it
	input   string // what the task says was typed, if it does
}

// Goals returns those of a recording that was loaded from its folder.
func (m *Model) Goals() (goals []*Goal) {
	if len(m.goals) == 0 {
		return nil
	}
	numbers := map[string]int{}
	for i, s := range m.Recording.Screens {
		numbers[s.Name] = i
	}
	from := newApp(m).out
	for _, g := range m.goals {
		pages := make([][]int, len(g.pages))
		for i, p := range g.pages {
			for _, name := range p {
				if number, saved := numbers[name]; saved && !slices.Contains(pages[i], number) {
					pages[i] = append(pages[i], number)
				}
			}
		}
		goal := &Goal{Name: g.name, Sentence: strings.TrimSpace(g.sentence), model: m}
		for i := range len(pages) - 1 {
			l := leg{screens: pages[i], ways: m.Recording.ways(from, pages[i], pages[i+1], g.acts[i].element), input: g.acts[i].input}
			if goal.legs = append(goal.legs, l); len(l.ways) == 0 || !g.acts[i].recorded {
				goal.Problem = cmp.Or(goal.Problem, fmt.Sprintf("its action %d was not recorded", i+1))
			}
		}
		for _, screen := range slices.Concat(pages...) {
			if pkg := m.Recording.Screens[screen].Views[0].Package; isPackage(pkg) && pkg != m.Package() && !slices.Contains(goal.Others, pkg) {
				goal.Others = append(goal.Others, pkg)
			}
		}
		switch {
		case len(goal.legs) == 0:
			goal.Problem = "it has no action"
		case goal.Sentence == "":
			goal.Problem = "it has no task_name"
		case goal.Problem == "":
			goal.start = pages[0][0]
		}
		goals = append(goals, goal)
	}
	return goals
}

// ways returns the steps that lead from a page to the next. A recorder takes screens
// that are alike for one, so several elements may; then the one that was chosen counts.
func (r *recording) ways(from [][]int, page, next []int, chosen string) []step {
	var all, named []step
	for _, screen := range page {
		for _, i := range from[screen] {
			s := r.Steps[i]
			if !s.touches() || !slices.Contains(next, s.To) {
				continue
			}
			n := &r.Screens[screen].Views[s.View]
			if all = append(all, s); strings.Contains(chosen, cmp.Or(n.Text, n.Desc)) {
				named = append(named, s)
			}
		}
	}
	if len(named) > 0 {
		return named
	}
	return all
}

func (s step) touches() bool { return s.Action == tap || s.Action == longPress || s.Action == setText }

// repeats reports whether two steps do the same to the same view, wherever they lead.
func (s step) repeats(other step) bool {
	return s.From == other.From && s.Action == other.Action && s.View == other.View
}

// Steps returns how many actions the goal has, scrolls apart.
func (g *Goal) Steps() int { return len(g.legs) }

// Pack is Model.Pack for an app that opens where the goal begins. Real apps
// keep state, so not every goal begins where most launches led.
func (g *Goal) Pack() ([]byte, error) {
	rec := *g.model.Recording
	rec.Start = g.start
	return (&Model{Info: g.model.Info, Recording: &rec}).Pack()
}

// Exits counts the screens of a recording from which a touch leads to another, and those others.
func (m *Model) Exits() (screens, exits int) {
	if m.Recording == nil {
		return 0, 0
	}
	from, pairs := map[int]bool{}, map[[2]int]bool{}
	for _, s := range m.Recording.Steps {
		if s.touches() && s.To != s.From {
			from[s.From], pairs[[2]int{s.From, s.To}] = true, true
		}
	}
	return len(from), len(pairs)
}
