package bench

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
)

const maxApps = 100

// goal is something to do in an app. Without a recording it is Date & time.
type goal struct {
	api.BenchGoal
	pkg string
	// success is an operator's check, for a goal whose oracle does not serve as one.
	success   string
	recording *recorded.Goal
	app       *recorded.Model
}

// loadGoals reads one app's recording, or a folder that holds a folder for each app.
func loadGoals(fsys fs.FS, name string) (goals []*goal, err error) {
	dirs, err := appFolders(fsys, ".")
	// People zip a folder itself as often as they zip what is in it.
	if top, _ := fs.ReadDir(fsys, "."); len(dirs) == 0 && len(top) == 1 && top[0].IsDir() {
		dirs, err = appFolders(fsys, top[0].Name())
	}
	switch {
	case err != nil:
		return nil, err
	case len(dirs) == 0:
		return nil, fmt.Errorf("%s has no DroidTask recording, which is a folder with states/, events/ and task*.yaml; give one, or a folder of them", name)
	case len(dirs) > maxApps:
		return nil, fmt.Errorf("%s has %d recordings, and the limit is %d", name, len(dirs), maxApps)
	}
	for _, dir := range dirs {
		model, err := recorded.Load(fsys, dir)
		if err != nil {
			return nil, err
		}
		app := path.Base(dir)
		if dir == "." {
			app = name
		}
		for _, g := range model.Goals() {
			if app+"/"+g.Name == dateAndTime().Name || len(g.Sentence) > api.MaxPilotGoal {
				g.Problem = fmt.Sprintf("its name is taken, or its task_name is longer than %d bytes", api.MaxPilotGoal)
			}
			goals = append(goals, &goal{
				BenchGoal: api.BenchGoal{Name: app + "/" + g.Name, App: app, Sentence: g.Sentence, Steps: g.Steps(), Problem: g.Problem},
				pkg:       model.Package(), recording: g, app: model,
			})
		}
	}
	// task2 comes before task10.
	slices.SortStableFunc(goals, func(a, b *goal) int { return cmp.Or(strings.Compare(a.App, b.App), len(a.Name)-len(b.Name)) })
	return goals, nil
}

func appFolders(fsys fs.FS, dir string) (dirs []string, err error) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the recordings: %w", err)
	}
	if slices.ContainsFunc(entries, isTask) {
		return []string{dir}, nil
	}
	for _, e := range entries {
		if inside, _ := fs.ReadDir(fsys, path.Join(dir, e.Name())); slices.ContainsFunc(inside, isTask) { // a file has nothing inside
			dirs = append(dirs, path.Join(dir, e.Name()))
		}
	}
	return dirs, nil
}

func isTask(e fs.DirEntry) bool {
	matches, _ := path.Match("task*.yaml", strings.ToLower(e.Name()))
	return matches
}

// choose returns the goals that a request asks for, and those of them that cannot be played.
func choose(all []*goal, req api.BenchRequest) (chosen []*goal, leftOut []api.BenchGoal, err error) {
	err = cmp.Or(
		allKnown("app", req.Apps, all, func(g *goal) string { return g.App }),
		allKnown("goal", req.Goals, all, func(g *goal) string { return g.Name }))
	if err != nil {
		return nil, nil, err
	}
	for _, g := range all {
		switch {
		case len(req.Apps)+len(req.Goals) > 0 && !slices.Contains(req.Apps, g.App) && !slices.Contains(req.Goals, g.Name):
		case g.Problem != "":
			leftOut = append(leftOut, g.BenchGoal)
		default:
			chosen = append(chosen, g)
		}
	}
	if len(chosen) == 0 {
		return nil, nil, api.Errorf(api.CodeValidation, "none of those goals can be played: of %s, %s; choose another", leftOut[0].Name, leftOut[0].Problem)
	}
	return sample(chosen, req.Sample, req.Seed), leftOut, nil
}

func allKnown(what string, names []string, all []*goal, nameOf func(*goal) string) error {
	var known []string
	for _, g := range all {
		known = append(known, nameOf(g))
	}
	known = slices.Compact(known)
	for _, name := range names {
		if !slices.Contains(known, name) {
			hint := cmp.Or(suggest.Hint(name, known), "; there are "+strings.Join(known[:min(len(known), 12)], ", "))
			if len(all) == 1 {
				hint = "; without a folder of recordings there is only " + known[0]
			}
			return api.Errorf(api.CodeValidation, "there is no %s %.64q%s", what, name, hint)
		}
	}
	return nil
}

// sample keeps so many recorded goals, one of each app in turn. A larger sample
// of the same seed holds the smaller, and an app's draw does not depend on the others.
func sample(goals []*goal, size, seed int) []*goal {
	if size == 0 {
		return goals
	}
	drawn := slices.DeleteFunc(slices.Clone(goals), func(g *goal) bool { return g.recording == nil })
	lot := func(g *goal) uint64 { return dice(seed, g.Name).Uint64() }
	slices.SortFunc(drawn, func(a, b *goal) int { return cmp.Compare(lot(a), lot(b)) })
	round, taken := map[*goal]int{}, map[string]int{}
	for _, g := range drawn {
		round[g] = taken[g.App]
		taken[g.App]++
	}
	slices.SortStableFunc(drawn, func(a, b *goal) int { return round[a] - round[b] })
	rest := drawn[min(size, len(drawn)):]
	return slices.DeleteFunc(goals, func(g *goal) bool { return slices.Contains(rest, g) })
}

// dice are the same for the same seed and purpose, whatever else is drawn.
func dice(seed int, purpose ...any) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendln(nil, seed, purpose))))
}

// meanExits returns how many other screens a screen of the goals' recordings leads to, if it leads to any.
func meanExits(goals []*goal) float64 {
	counted := map[*recorded.Model]bool{}
	var screens, exits int
	for _, g := range goals {
		if g.app != nil && !counted[g.app] {
			s, e := g.app.Exits()
			counted[g.app], screens, exits = true, screens+s, exits+e
		}
	}
	return float64(exits) / float64(max(screens, 1))
}
