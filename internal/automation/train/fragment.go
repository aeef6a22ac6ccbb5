package train

import (
	"slices"

	"github.com/superfarm/superfarm/api"
)

// Fragment is steps for the middle of a flow that exists.
type Fragment struct {
	// Steps has no ids, pictures or recordings.
	Steps     []api.ProgramStep
	Variables []string
	Warnings  []string
	// Text has the items for the flow's "steps", and Recorded the entries for its
	// "recorded". Each is indented by two spaces.
	Text, Recorded string
}

// Excerpt makes a fragment of steps that were recorded in an app that was open
// already. Its signatures have none of the names that are taken.
func Excerpt(pkg string, recorded []api.RecordedStep, optional bool, taken []string) Fragment {
	opened := api.RecordedStep{TaughtStep: api.TaughtStep{Kind: api.TaughtLaunch, Package: pkg}}
	p := newPath(api.Recording{Steps: slices.Concat([]api.RecordedStep{opened}, recorded)}, pkg)
	w := &writer{pkg: pkg, likes: map[string]string{}, taken: map[string]bool{}}
	for _, name := range taken {
		w.taken[name] = true
	}
	var f Fragment
	for _, s := range p.steps {
		a := column{s}.elect()
		a.ID, a.Shot, a.ShotBox, a.SeenIn = 0, "", [4]int{}, []string{}
		a.Optional = optional
		w.step(1, a, optional)
		f.Steps = append(f.Steps, a.ProgramStep)
		for _, name := range a.variables() {
			if !slices.Contains(f.Variables, name) && !IsBuiltin(name) {
				f.Variables = append(f.Variables, name)
			}
		}
		if a.Selector == "" && (a.Kind == api.TaughtTap || a.Kind == api.TaughtLongPress) {
			f.Warnings = append(f.Warnings, a.Intent+" goes by position only, and will miss on another layout")
		} else if a.note != "" {
			f.Warnings = append(f.Warnings, a.Intent+" may not replay well: "+a.note)
		}
	}
	f.Text, f.Recorded = w.text.String(), w.recorded.String()
	return f
}
