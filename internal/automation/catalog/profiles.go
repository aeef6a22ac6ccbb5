package catalog

import (
	"cmp"
	"path/filepath"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const changeProfile = "change an app's profile"

func profileFolder(dir home.Dir) *folder {
	return &folder{
		dir: dir.Path("automation", "profiles"), noun: "profile", lister: "sf auto profiles",
		maxBytes: flow.MaxBytes, maxFiles: 200, checkName: checkProfileName,
	}
}

func checkProfileName(pkg string) error {
	const longest = 240 // a file's name has at most 255 bytes
	if len(pkg) > longest || pkg == "schema" {
		return api.Errorf(api.CodeValidation, "%.80q cannot have a profile; a package's name looks like com.example.app", pkg)
	}
	return device.CheckPackage(pkg)
}

// Profiles returns the profiles for a run. One that cannot be read fails them
// all: any run may stray into its app, and would do so without the never-tap list.
func (s *Service) Profiles() (flow.Profiles, error) {
	x, err := s.profiles.scan()
	if err != nil {
		return nil, err
	}
	profiles, known, parsed := flow.Profiles{}, *s.parsed.Load(), map[string]*flow.Profile{}
	for _, pkg := range x.names() {
		text, err := s.profiles.read(x, pkg)
		if api.CodeOf(err) == api.CodeNotFound {
			continue
		}
		profile := known[string(text)]
		if err == nil && (profile == nil || profile.Package != pkg) {
			profile, err = parseProfile(x[pkg][0], pkg, text)
		}
		if err != nil {
			return nil, api.Errorf(api.CodeConflict, "no run starts while the profile of %s is damaged, because its never-tap list would not hold; "+
				"mend its file, or run `sf auto profiles rm %[1]s`:\n%v", pkg, err).With("profile", pkg)
		}
		profiles[pkg], parsed[string(text)] = profile, profile
	}
	s.parsed.Store(&parsed)
	return profiles, nil
}

// parseProfile reads the profile that is kept under a package's name.
func parseProfile(file, pkg string, text []byte) (*flow.Profile, error) {
	profile, err := flow.ParseProfile(file, text)
	if err == nil && profile.Package != pkg {
		return nil, api.Errorf(api.CodeValidation, "%s says \"package: %s\", but is kept as the profile of %s; make the two the same", file, profile.Package, pkg)
	}
	return profile, err
}

// ListProfiles lists the profiles, damaged ones too.
func (s *Service) ListProfiles(caller *auth.Caller) (api.AppProfileList, error) {
	list := api.AppProfileList{Profiles: []api.AppProfile{}}
	if err := caller.Require(api.ScopeRead, "read profiles"); err != nil {
		return list, err
	}
	x, err := s.profiles.scan()
	for _, pkg := range x.names() {
		profile := s.describeProfile(x, pkg)
		profile.Text = ""
		list.Profiles = append(list.Profiles, profile)
	}
	return list, err
}

// Profile returns an app's profile, even if it is damaged.
func (s *Service) Profile(caller *auth.Caller, pkg string) (api.AppProfile, error) {
	if err := caller.Require(api.ScopeRead, "read profiles"); err != nil {
		return api.AppProfile{}, err
	}
	x, err := s.profiles.scan()
	if err != nil || x[pkg] == nil {
		return api.AppProfile{}, cmp.Or(err, s.profiles.missing(pkg, x.names()))
	}
	return s.describeProfile(x, pkg), nil
}

// SaveProfile stores the whole of a profile, unless it has a mistake.
func (s *Service) SaveProfile(caller *auth.Caller, pkg string, req api.AppProfileRequest) (api.AppProfile, error) {
	if err := caller.Require(api.ScopeAdmin, changeProfile); err != nil {
		return api.AppProfile{}, err
	}
	text := textfile.Decode([]byte(req.Text))
	if req.Text == "" {
		text = []byte(joinLines(block(toNode(api.AppProfileRequest{Package: cmp.Or(req.Package, pkg), AppRules: req.AppRules}).Fields...)))
	} else if len(req.Roles)+len(req.Overlays)+len(req.NeverTap)+len(req.Notes) > 0 {
		return api.AppProfile{}, api.Errorf(api.CodeValidation, "give the profile as text or as its parts, not both")
	}
	return s.writeProfile(pkg, func(index) ([]byte, error) { return text, nil })
}

// RemoveProfile deletes a profile, and returns it as it was.
func (s *Service) RemoveProfile(caller *auth.Caller, pkg string) (api.AppProfile, error) {
	if err := caller.Require(api.ScopeAdmin, changeProfile); err != nil {
		return api.AppProfile{}, err
	}
	gone, err := s.Profile(caller, pkg)
	if err != nil {
		return gone, err
	}
	return gone, s.profiles.remove(pkg)
}

func (s *Service) writeProfile(pkg string, compose func(index) ([]byte, error)) (saved api.AppProfile, err error) {
	err = s.profiles.write(pkg, func(x index) ([]byte, error) {
		text, err := compose(x)
		if err != nil {
			return nil, err
		}
		saved, err = profileOf(pkg+".yaml", pkg, text)
		return text, err
	})
	return saved, err
}

func (s *Service) describeProfile(x index, pkg string) api.AppProfile {
	file, profile := filepath.Base(x[pkg][0]), api.AppProfile{Package: pkg}
	text, err := s.profiles.read(x, pkg)
	if err == nil {
		profile, err = profileOf(file, pkg, text)
	}
	profile.Problems = flow.Problems(err, file)
	return profile
}

// profileOf checks a profile, and returns it as the API shows it.
func profileOf(file, pkg string, text []byte) (api.AppProfile, error) {
	profile := api.AppProfile{Package: pkg, Text: string(text)}
	parsed, err := parseProfile(file, pkg, text)
	if err != nil {
		return profile, err
	}
	root, err := parseYAML(profile.Text)
	if err != nil {
		return profile, err
	}
	profile.Valid, profile.Warnings = true, parsed.Warnings(file)
	profile.AppRules = api.AppRules{Roles: map[string]any{}, Overlays: []api.OverlayRule{}, NeverTap: []any{}, Notes: parsed.Notes}
	for _, f := range child(root, "roles").Fields {
		profile.Roles[f.Key.Value] = elementJSON(f.Value)
	}
	for i, e := range section(root, "overlays") {
		rule := api.OverlayRule{Name: parsed.Overlays[i].Name, Guard: elementJSON(child(e.Value, "guard")), Key: "back", MaxDismissals: parsed.Overlays[i].MaxDismissals}
		if parsed.Overlays[i].Dismiss != nil {
			rule.Key, rule.Dismiss = "", elementJSON(child(e.Value, "dismiss"))
		}
		profile.Overlays = append(profile.Overlays, rule)
	}
	for _, e := range section(root, "never_tap") {
		profile.NeverTap = append(profile.NeverTap, elementJSON(e.Value))
	}
	return profile, nil
}
