package bench

import (
	"slices"

	"github.com/superfarm/superfarm/api"
)

// figures adds up each contender's runs: for each app if there are several, for all
// of them, and then the first and the later runs of its sessions, if it has both.
func figures(b *api.Bench) (all []api.BenchFigures) {
	var apps []string
	for _, g := range b.Goals {
		apps = append(apps, g.App)
	}
	if apps = slices.Compact(apps); len(apps) == 1 {
		apps = nil
	}
	parts := []string{api.BenchAllRuns}
	if b.Request.Runs > 1 {
		parts = append(parts, api.BenchFirstRuns, api.BenchLaterRuns)
	}
	for _, contender := range b.Request.Contenders {
		for _, app := range append(apps, "") {
			for _, of := range parts {
				if f := addUp(b, api.BenchFigures{Contender: contender, App: app, Of: of, Failures: map[string]int{}}); f.Runs > 0 {
					all = append(all, f)
				}
			}
		}
	}
	return all
}

func addUp(b *api.Bench, f api.BenchFigures) api.BenchFigures {
	covers := func(s api.BenchSession) bool { return s.Contender == f.Contender && (f.App == "" || s.App == f.App) }
	for _, r := range b.Runs {
		if !covers(r.BenchSession) || f.Of != api.BenchAllRuns && (r.Run == 1) != (f.Of == api.BenchFirstRuns) {
			continue
		}
		f.Runs++
		f.Verified += oneIf(r.Verified)
		f.Wrongly += oneIf(r.Verified && !r.Reached)
		f.Stalled += oneIf(r.Verified && r.Stalled)
		f.Faced += r.Faced
		f.FirstTry += r.FirstTry
		for _, a := range r.Actions {
			f.Actions += oneIf(a.Made)
		}
		f.Calls += r.Calls
		f.InputTokens += r.InputTokens
		f.MostTokens = max(f.MostTokens, r.MostTokens)
		f.ModelSeconds += r.ModelSeconds
		if !r.Verified {
			f.Failures[r.Cause]++
		}
	}
	for _, p := range b.Programs {
		if covers(p.BenchSession) && f.Of == api.BenchAllRuns {
			f.Trained++
			f.Stored += oneIf(p.Stored)
			f.Replayed += oneIf(p.Replayed)
			f.Shortest += oneIf(p.Shortest)
		}
	}
	return f
}

func oneIf(when bool) int {
	if when {
		return 1
	}
	return 0
}
