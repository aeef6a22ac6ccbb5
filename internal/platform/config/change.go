package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Set gives a dotted key the value that someone typed: a list as "a,b" or
// "[a, b]", a group as "{key: value}". A default value is not stored. In a file
// with mistakes, Set succeeds only if it mends one.
func (f *File) Set(key, typed string) error {
	changes, err := planSet(key, typed)
	if err != nil {
		return err
	}
	_, err = f.change(func(before *reading) ([]assignment, error) {
		return append(before.strays(key), changes...), nil
	}, mendsSome)
	return err
}

func planSet(key, typed string) ([]assignment, error) {
	s, at, err := find(key)
	if err != nil {
		return nil, err
	}
	n, err := s.parseTyped(typed)
	if err != nil {
		return nil, invalid("", []problem{{at: at, cause: err.Error()}})
	}
	r := &reading{partial: true}
	if n.Kind == yamldoc.Map {
		r.assignments = []assignment{{at: at}} // it replaces what is there
	}
	r.read(s, at, n)
	return r.assignments, invalid("", placeless(r.problems))
}

// PatchFor returns the merge patch that does what Set would with a typed value,
// or what Unset would if typed is nil. Unlike Set, a patch adds to a group and
// does not replace it.
func PatchFor(key string, typed *string) (map[string]any, error) {
	_, at, err := find(key)
	changes := []assignment{{at: at}}
	if typed != nil {
		changes, err = planSet(key, *typed)
	}
	if err != nil {
		return nil, err
	}
	patch := map[string]any{}
	for _, c := range changes {
		bury(patch, c.at, c.value)
	}
	return patch, nil
}

// parseTyped reads a value from a command line. Text is taken as it is.
func (s *setting) parseTyped(typed string) (*yamldoc.Node, error) {
	trimmed := strings.TrimSpace(typed)
	if len(typed) > MaxBytes {
		return nil, fmt.Errorf("the value is larger than all of config.yaml may be, which is %d KiB", MaxBytes>>10)
	}
	if (s.kind == list || s.orList != nil) && strings.HasPrefix(trimmed, "[") || s.hasKeys() && strings.HasPrefix(trimmed, "{") || s.kind == anything {
		n, err := parseYAML([]byte(trimmed))
		if err != nil {
			return nil, fmt.Errorf("%.60q cannot be read: %w", typed, err)
		}
		return n, nil
	}
	return nodeOf(typed), nil
}

// Unset returns a dotted key, or a whole group, to its default. It also removes
// a key that the file should not have.
func (f *File) Unset(key string) error {
	_, at, unknown := find(key)
	_, err := f.change(func(before *reading) ([]assignment, error) {
		strays := before.strays(key)
		if unknown == nil {
			return append(strays, assignment{at: at}), nil
		}
		if len(strays) == 0 {
			return nil, unknown
		}
		return strays, nil
	}, mendsSome)
	return err
}

// strays returns the removal of what the file has under key that is not the
// setting of that name: an unknown key, a dotted one, or one given twice.
func (r *reading) strays(key string) []assignment {
	var removals []assignment
	_, at, _ := find(key)
	for _, p := range r.problems {
		twice := slices.ContainsFunc(r.assignments, func(a assignment) bool { return a.at.within(p.at) })
		if len(p.at) > 0 && sameKey(p.at.String(), key) && (twice || !slices.Equal(p.at, at)) {
			removals = append(removals, assignment{at: p.at})
		}
	}
	return removals
}

// Patch applies a JSON merge patch, whole or not at all, and returns the keys
// whose values it changed. It is the API's way in, so it refuses to change a
// setting that chooses a program to run, or a folder to serve.
func (f *File) Patch(mergePatch map[string]any) (changedKeys []string, err error) {
	data, err := json.Marshal(mergePatch)
	if err != nil {
		return nil, api.Errorf(api.CodeValidation, "the patch is not JSON: %w", err)
	}
	if len(data) > MaxBytes {
		return nil, api.Errorf(api.CodeTooLarge, "the patch is larger than all of config.yaml may be, which is %d KiB", MaxBytes>>10)
	}
	r := &reading{partial: true}
	if r.read(schema(), nil, nodeOf(convert[map[string]any](mergePatch))); len(r.problems) > 0 {
		return nil, invalid("", r.problems)
	}
	changed, err := f.change(func(*reading) ([]assignment, error) { return r.assignments, nil }, mayPatch)
	for _, a := range changed {
		changedKeys = append(changedKeys, a.at.String())
	}
	return changedKeys, err
}

// A policy says whether a file that keeps some of its old mistakes, or has
// changed in some way, may be written.
type policy func(f *File, before, after *reading) error

func mendsSome(f *File, before, after *reading) error {
	if len(after.problems) < len(before.problems) && !slices.ContainsFunc(after.problems, problem.isVersion) {
		return nil
	}
	return invalid(f.path, before.problems)
}

func mayPatch(f *File, before, after *reading) error {
	if len(after.problems) > 0 {
		return invalid(f.path, before.problems)
	}
	for _, a := range difference(before.changed(), after.changed()) {
		if a.setting.immutable {
			return api.Errorf(api.CodeImmutableSetting, "%s chooses a program to run or what of the machine is reached, so the API cannot change it; use `sf config set` on the farm's machine", a.at).
				With("key", a.at.String())
		}
	}
	return nil
}
