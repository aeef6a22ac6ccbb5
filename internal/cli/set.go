package cli

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

func (a *app) setCommand() *cobra.Command {
	var request api.BulkPatchRequest
	cmd := &cobra.Command{
		Use:   "set SELECTOR FIELD=VALUE...",
		Short: "Change what was chosen for Androids",
		Long: `All of them change, or none. Most changes apply at the next start. A list is
joined by commas, and the value "default" returns a field to the farm's setting.

Fields:
` + wrapWords(specKeys(), "  ", 80),
		Example: `sf set 1 name=checkout tags=qa,eu
sf set tag:qa width=720 height=1280
sf set 1 sim.faults=slow=200ms
sf set 1 width=default`,
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			request.Selector = args[0]
			request.Patch, err = specPatch(args[1:])
			return err
		},
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.BulkPatch(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				a.donef("%s: changed", androids(idsOf(list.Instances)))
				a.noteWarnings(list.Instances)
				if device, _ := request.Patch["device"].(map[string]any); device["profile"] != nil {
					a.notef("%s", config.Remark("device.profile"))
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&request.Force, "force", false, "allow a change that may make their data unusable")
	return cmd
}

// noteWarnings tells each of the daemon's warnings once, with the Androids that have it.
func (a *app) noteWarnings(instances []api.Instance) {
	having := map[string][]int{}
	for _, in := range instances {
		for _, warning := range in.Warnings {
			having[warning] = append(having[warning], in.ID)
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(having)) {
		a.notef("%s: %s", androids(having[warning]), warning)
	}
}

// specField is a field of api.Spec, or a group of them, under its dotted key.
type specField struct {
	key string
	typ reflect.Type
}

func specFields(prefix string, typ reflect.Type) []specField {
	var fields []specField
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		f := specField{prefix + name, field.Type}
		if f.typ.Kind() == reflect.Pointer {
			f.typ = f.typ.Elem()
		}
		fields = append(fields, f)
		if f.typ.Kind() == reflect.Struct {
			fields = append(fields, specFields(f.key+".", f.typ)...)
		}
	}
	return fields
}

// specKeys lists the keys that take a value.
func specKeys() []string {
	var keys []string
	for _, f := range specFields("", reflect.TypeFor[api.Spec]()) {
		switch f.typ.Kind() {
		case reflect.Struct:
		case reflect.Map:
			keys = append(keys, f.key+".NAME")
		default:
			keys = append(keys, f.key)
		}
	}
	return keys
}

// findSpecField returns the way to key through nested objects, and its type.
func findSpecField(key string) (path []string, typ reflect.Type, err error) {
	for _, f := range specFields("", reflect.TypeFor[api.Spec]()) {
		n := len(f.key) + 1
		switch {
		case strings.EqualFold(strings.ReplaceAll(key, "-", "_"), f.key):
			return strings.Split(f.key, "."), f.typ, nil
		case f.typ.Kind() == reflect.Map && len(key) > n && strings.EqualFold(key[:n], f.key+"."):
			// The rest is one name, even with dots, as Android's properties have.
			return append(strings.Split(f.key, "."), key[n:]), f.typ.Elem(), nil
		}
	}
	keys := specKeys()
	hint := suggest.Hint(key, keys)
	words := strings.NewReplacer(".", " ", "_", " ")
	for _, k := range keys {
		// Such as "memory", which begins a word of resources.memory_mb.
		if hint == "" && key != "" && strings.Contains(" "+words.Replace(k), " "+words.Replace(strings.ToLower(key))) {
			hint = fmt.Sprintf("; did you mean %q?", k)
		}
	}
	return nil, nil, usagef("an Android has no field %q%s", key, hint)
}

// specPatch turns FIELD=VALUE arguments into a JSON merge patch.
func specPatch(assignments []string) (map[string]any, error) {
	patch := map[string]any{}
	for _, assignment := range assignments {
		key, text, ok := strings.Cut(assignment, "=")
		if !ok {
			return nil, usagef("%q is not FIELD=VALUE, such as name=checkout", assignment)
		}
		path, typ, err := findSpecField(strings.TrimSpace(key))
		if err != nil {
			return nil, err
		}
		value, err := specValue(key, typ, text)
		if err != nil {
			return nil, err
		}
		if !insert(patch, path, value) {
			return nil, usagef("%s is given twice; give it once, with commas if it is a list", key)
		}
	}
	return patch, nil
}

// insert puts value at path, unless something is in the way.
func insert(object map[string]any, path []string, value any) bool {
	old, taken := object[path[0]]
	if len(path) == 1 {
		object[path[0]] = value
		return !taken
	}
	if !taken {
		old = map[string]any{}
		object[path[0]] = old
	}
	inner, ok := old.(map[string]any)
	return ok && insert(inner, path[1:], value)
}

func specValue(key string, typ reflect.Type, text string) (any, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	if text == "default" || word == "default" && typ.Kind() != reflect.String {
		return nil, nil
	}
	var want string
	switch typ.Kind() {
	case reflect.String:
		return text, nil
	case reflect.Slice:
		items := []string{}
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	case reflect.Int:
		if n, err := strconv.Atoi(word); err == nil {
			return n, nil
		}
		want = "a whole number"
	case reflect.Float64:
		if f, ok := parseNumber(word); ok {
			return f, nil
		}
		want = "a number"
	case reflect.Bool:
		if on := slices.Contains([]string{"true", "yes", "on", "1"}, word); on || slices.Contains([]string{"false", "no", "off", "0"}, word) {
			return on, nil
		}
		want = "true or false"
	default:
		return nil, usagef("%s is a group; set one part, as in %[1]s.NAME=VALUE, or clear it with %[1]s=default", key)
	}
	return nil, usagef("%s takes %s or \"default\", not %q", key, want, text)
}

// wrapWords fills lines of at most width characters.
func wrapWords(words []string, indent string, width int) string {
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, indent+word)
		}
	}
	return strings.Join(lines, "\n")
}
