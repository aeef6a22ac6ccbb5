package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// SetRole names an element in a profile. Like every addition, it makes the profile if there is none.
func (s *Service) SetRole(caller *auth.Caller, pkg, role string, element any) (api.AppProfile, error) {
	return s.setRole(caller, pkg, role, toNode(element))
}

func (s *Service) setRole(caller *auth.Caller, pkg, role string, element *yamldoc.Node) (api.AppProfile, error) {
	return s.put(caller, pkg, "roles", yamldoc.Field{Key: scalar(strings.TrimPrefix(role, "@")), Value: element}, roleName)
}

// AddOverlay adds a rule for a pop-up, in place of any of its name.
func (s *Service) AddOverlay(caller *auth.Caller, pkg string, rule api.OverlayRule) (api.AppProfile, error) {
	return s.put(caller, pkg, "overlays", yamldoc.Field{Value: toNode(rule)}, overlayName)
}

// AddNeverTap puts an element on the never-tap list, unless it is there.
func (s *Service) AddNeverTap(caller *auth.Caller, pkg string, element any) (api.AppProfile, error) {
	return s.put(caller, pkg, "never_tap", yamldoc.Field{Value: toNode(element)}, func(e yamldoc.Field) string {
		return inline(toNode(elementJSON(e.Value)))
	})
}

// RemoveRole takes a role out of a profile, unless one of its rules uses it.
func (s *Service) RemoveRole(caller *auth.Caller, pkg, role string) (api.AppProfile, error) {
	return s.drop(caller, pkg, "roles", named("role", strings.TrimPrefix(role, "@"), roleName))
}

// RemoveOverlay takes a rule for a pop-up out of a profile.
func (s *Service) RemoveOverlay(caller *auth.Caller, pkg, name string) (api.AppProfile, error) {
	return s.drop(caller, pkg, "overlays", named("overlay", name, overlayName))
}

// RemoveNeverTap takes an entry, counted from 0, off the never-tap list.
func (s *Service) RemoveNeverTap(caller *auth.Caller, pkg string, i int) (api.AppProfile, error) {
	return s.drop(caller, pkg, "never_tap", func(list []yamldoc.Field) (int, error) {
		if i < 0 || i >= len(list) {
			return 0, api.Errorf(api.CodeNotFound, "the never-tap list has no entry %d: it has %d, counted from 0", i, len(list))
		}
		return i, nil
	})
}

func roleName(e yamldoc.Field) string { return e.Key.Value }

func overlayName(e yamldoc.Field) string { return child(e.Value, "name").Value }

// named returns what finds the entry that has a name.
func named(what, name string, nameOf func(yamldoc.Field) string) func([]yamldoc.Field) (int, error) {
	return func(list []yamldoc.Field) (int, error) {
		var names []string
		for _, e := range list {
			names = append(names, nameOf(e))
		}
		if i := slices.Index(names, name); i >= 0 {
			return i, nil
		}
		return 0, api.Errorf(api.CodeNotFound, "the profile has no %s %.80q%s", what, name, suggest.Hint(name, names))
	}
}

// put adds an entry to a section, or replaces the one of the same name.
func (s *Service) put(caller *auth.Caller, pkg, section string, entry yamldoc.Field, nameOf func(yamldoc.Field) string) (api.AppProfile, error) {
	return s.editProfile(caller, pkg, section, func(list []yamldoc.Field) (edit, error) {
		name := nameOf(entry)
		if i := slices.IndexFunc(list, func(e yamldoc.Field) bool { return nameOf(e) == name }); i >= 0 {
			return edit{section, i, i + 1, []yamldoc.Field{entry}}, nil
		}
		return edit{section, len(list), len(list), []yamldoc.Field{entry}}, nil
	})
}

func (s *Service) drop(caller *auth.Caller, pkg, section string, find func([]yamldoc.Field) (int, error)) (api.AppProfile, error) {
	if _, err := s.Profile(caller, pkg); err != nil {
		return api.AppProfile{}, cmp.Or(caller.Require(api.ScopeAdmin, changeProfile), err)
	}
	return s.editProfile(caller, pkg, section, func(list []yamldoc.Field) (edit, error) {
		i, err := find(list)
		return edit{section, i, i + 1, nil}, err
	})
}

// editProfile makes the edit that plan returns for a section's entries, if the
// profile is sound both before and after.
func (s *Service) editProfile(caller *auth.Caller, pkg, key string, plan func([]yamldoc.Field) (edit, error)) (api.AppProfile, error) {
	if err := caller.Require(api.ScopeAdmin, changeProfile); err != nil {
		return api.AppProfile{}, err
	}
	return s.writeProfile(pkg, func(x index) (_ []byte, err error) {
		old := []byte("package: " + inline(scalar(pkg)) + "\n")
		if x[pkg] != nil {
			if old, err = s.profiles.read(x, pkg); err != nil {
				return nil, err
			}
			if _, err := parseProfile(x[pkg][0], pkg, old); err != nil {
				return nil, api.Errorf(api.CodeConflict, "the profile of %s is damaged; mend its file, or save it anew, before you change a part:\n%v", pkg, err)
			}
		}
		text := strings.TrimSuffix(string(old), "\n") + "\n"
		root, err := parseYAML(text)
		if err != nil {
			return nil, err
		}
		e, err := plan(section(root, key))
		if err != nil {
			return nil, err
		}
		edited := []byte(e.apply(text, root))
		if _, err := parseProfile(pkg+".yaml", pkg, edited); err != nil {
			return nil, refusedEdit(err)
		}
		return edited, nil
	})
}

// refusedEdit words the mistakes of a text that nobody will see, so without their places.
func refusedEdit(err error) error {
	var messages []string
	for _, p := range flow.Problems(err, "") {
		messages = append(messages, p.Message)
	}
	return api.Errorf(api.CodeValidation, "the profile was not changed, because it would have a mistake: %s", strings.Join(slices.Compact(messages), "\n"))
}
