package farm

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// specFields maps the dotted JSON name of every field of a spec to its place in the struct.
var specFields = sync.OnceValue(func() map[string][]int {
	fields := map[string][]int{}
	var walk func(prefix string, place []int, t reflect.Type)
	walk = func(prefix string, place []int, t reflect.Type) {
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if place := slices.Concat(place, field.Index); field.Type.Kind() == reflect.Struct {
				walk(prefix+name+".", place, field.Type)
			} else {
				fields[prefix+name] = place
			}
		}
	}
	walk("", nil, reflect.TypeFor[api.Spec]())
	return fields
})

// changedFields returns the dotted names of the fields that differ, sorted.
func changedFields(before, after api.Spec) []string {
	old, current := reflect.ValueOf(before), reflect.ValueOf(after)
	var names []string
	for name, place := range specFields() {
		was, is := old.FieldByIndex(place), current.FieldByIndex(place)
		if empty := isEmpty(was); empty != isEmpty(is) || !empty && !reflect.DeepEqual(was.Interface(), is.Interface()) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ChangedFields returns the dotted names of the fields in which two specs differ.
func ChangedFields(a, b api.Spec) []string { return changedFields(a, b) }

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

// mergeSpec applies a JSON merge patch (RFC 7396) to a spec.
func mergeSpec(spec api.Spec, patch map[string]any) (api.Spec, error) {
	if err := checkKeys("", patch, slices.Sorted(maps.Keys(specFields()))); err != nil {
		return spec, err
	}
	var doc map[string]any
	if err := convert(spec, &doc); err != nil {
		return spec, err
	}
	var merged api.Spec
	err := convert(merge(doc, patch), &merged)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return spec, api.Errorf(api.CodeValidation, "%s: give %s, not a JSON %s", wrong.Field, describeType(wrong.Type), wrong.Value)
	}
	return merged, err
}

func checkKeys(prefix string, patch map[string]any, known []string) error {
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		name := prefix + key
		isGroup := slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k, name+".") })
		switch inner, nested := patch[key].(map[string]any); {
		case strings.Contains(key, "."):
			return api.Errorf(api.CodeValidation, `%.60s: in a patch, nest the parts of a dotted name, as in {"resources": {"cpus": 2}}`, name)
		case isGroup && nested:
			if err := checkKeys(name+".", inner, known); err != nil {
				return err
			}
		case !isGroup && !slices.Contains(known, name):
			return api.Errorf(api.CodeValidation, "an Android has no field %.60q%s", name, suggest.Hint(name, known))
		}
	}
	return nil
}

func merge(doc, patch map[string]any) map[string]any {
	if doc == nil {
		doc = map[string]any{}
	}
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(doc, key)
		case map[string]any:
			inner, _ := doc[key].(map[string]any)
			doc[key] = merge(inner, value)
		default:
			doc[key] = value
		}
	}
	return doc
}

func convert(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a string"
	}
}
