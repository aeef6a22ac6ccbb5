package flow

import (
	"cmp"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Profile is what holds for every run in one app. It is never changed.
type Profile struct {
	Package string
	Notes   string
	Rules

	doubts []*yamldoc.Error
}

// Warnings words the profile's doubts, each after the name given to its file.
func (p *Profile) Warnings(file string) []string { return placeDoubts(file, p.doubts) }

// Profiles holds profiles by their package.
type Profiles map[string]*Profile

// Roles returns the roles of an app, which may have no profile.
func (p Profiles) Roles(app string) Roles {
	if profile := p[app]; profile != nil {
		return profile.Roles
	}
	return nil
}

var profileKeys = []string{"version", "package", "roles", "overlays", "never_tap", "notes"}

// ParseProfile reads an app's profile. Its error is like Parse's.
func ParseProfile(fileName string, data []byte) (*Profile, error) {
	p := newParser(fileName, newLoader(nil))
	root, err := yamldoc.Parse(data, yamldoc.Limits{Bytes: MaxBytes, Depth: 2 * maxNesting})
	if err != nil {
		p.reportYAML(err)
		return nil, ProblemsError(p.problems)
	}
	m := p.mapping(root, shape{name: "a profile", keys: profileKeys, advice: map[string]string{"steps": "it is a flow that has steps"}})
	if !p.knowsVersion(m) {
		return nil, ProblemsError(p.problems)
	}
	profile := &Profile{Rules: p.rules(m)}
	profile.doubts = p.doubts(m, "roles", "overlays", "never_tap")
	if n := m.required("package", `its app, as in "package: com.example.shop"`); n != nil {
		var ok bool
		if profile.Package, ok = p.scalar(n, "package"); ok {
			if err := device.CheckPackage(profile.Package); err != nil {
				p.problem(n, "%v", err)
			}
		}
	}
	if n := m.given("notes"); n != nil {
		profile.Notes, _ = p.scalar(n, "notes")
	}
	for _, r := range p.flow.roles {
		if profile.Roles[r.name] == nil {
			hint := cmp.Or(suggest.Hint(r.name, profile.Roles.names()), `; add it under "roles"`)
			p.problems = append(p.problems, r.problem("there is no role %q%s", r.name, hint))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.uses)) {
		p.problem(p.uses[name].first, "a profile serves every flow, so it has no variables; write {{%s}} if the braces are part of the text", name)
	}
	if len(p.problems) > 0 {
		return nil, ProblemsError(p.sortedProblems())
	}
	return profile, nil
}
