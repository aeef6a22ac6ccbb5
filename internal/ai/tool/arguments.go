package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

const (
	maxArguments = 64 << 10 // bytes
	maxItems     = 256      // in a list or a map
)

// decode checks a call's arguments, and fills the struct into. A slip that can
// mean only one thing, such as "1" for 1, is put right.
func decode(t Tool, fields []field, raw json.RawMessage, into reflect.Value) error {
	tool := t.Name
	given, err := parseArguments(raw, t.MaxArguments())
	if err != nil {
		return api.Errorf(api.CodeValidation, "%w. %s", err, usage(tool, fields))
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
		if value, ok := given[f.also]; ok && f.also != "" && given[f.name] == nil {
			given[f.name] = value
			delete(given, f.also)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return api.Errorf(api.CodeValidation, "there is no argument %.40q%s %s", name, cmp.Or(suggest.Hint(name, names), "."), usage(tool, fields))
		}
	}
	for _, f := range fields {
		value := given[f.name]
		if value == nil || value == "" && !f.empty { // how models that fill in every field say "none"
			if f.required {
				return api.Errorf(api.CodeValidation, "%s is missing or empty. %s", f.name, usage(tool, fields))
			}
			if value = f.fallback; value == "" {
				continue
			}
		}
		if value, err = f.convert(value); err != nil {
			return api.Errorf(api.CodeValidation, "%s: %w", f.name, err)
		}
		target := into.FieldByIndex(f.place)
		if target.Kind() == reflect.Pointer {
			target.Set(reflect.New(target.Type().Elem()))
			target = target.Elem()
		}
		target.Set(reflect.ValueOf(value).Convert(target.Type()))
	}
	return nil
}

func usage(tool string, fields []field) string {
	var names []string
	for _, f := range fields {
		if f.required {
			f.name += " (required)"
		}
		names = append(names, f.name)
	}
	return fmt.Sprintf("%s takes %s.", tool, cmp.Or(strings.Join(names, ", "), "no arguments"))
}

func parseArguments(raw []byte, limit int) (map[string]any, error) {
	if len(raw) > limit {
		return nil, fmt.Errorf("the arguments have %d bytes, and the limit is %d", len(raw), limit)
	}
	if len(bytes.TrimSpace(raw)) == 0 {
		return nil, nil
	}
	value, err := parse(raw)
	if text, encodedTwice := value.(string); encodedTwice {
		value, err = parse([]byte(cmp.Or(text, "{}")))
	}
	given, ok := value.(map[string]any)
	if err == nil && !ok && value != nil {
		err = errors.New("the arguments must be one JSON object")
	}
	return given, err
}

// parse reads JSON that has only one reading. Numbers keep their spelling.
func parse(text []byte) (value any, err error) {
	var checked jsontext.Value
	switch err := jsonv2.Unmarshal(text, &checked); {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, errors.New("a name appears twice in the arguments; give each once")
	case err != nil:
		return nil, errors.New("the arguments are not valid JSON in UTF-8; send one JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(checked))
	decoder.UseNumber()
	return value, decoder.Decode(&value)
}

// convert returns value as the field's kind.
func (f field) convert(value any) (any, error) {
	switch f.kind {
	case reflect.Bool:
		text, _ := scalar(value)
		if text = strings.ToLower(text); text != "true" && text != "false" {
			return nil, fmt.Errorf("give true or false, not %s", shown(value))
		}
		return text == "true", nil
	case reflect.Int, reflect.Float64:
		return f.number(value)
	case reflect.Slice:
		return f.list(value)
	case reflect.Map:
		return f.table(value)
	}
	if _, isList := value.([]any); isList && f.joined {
		items, err := f.list(value)
		if err != nil {
			return nil, err
		}
		if value = strings.Join(items, ","); value == "" {
			return nil, errors.New("the list is empty; name at least one")
		}
	}
	text, err := f.text(value)
	if err != nil || f.choices == nil {
		return text, err
	}
	if i := slices.IndexFunc(f.choices, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 {
		return f.choices[i], nil
	}
	return nil, fmt.Errorf("%s is not one of %s%s", shown(value), strings.Join(f.choices, ", "), suggest.Hint(text, f.choices))
}

func (f field) number(value any) (any, error) {
	text, _ := scalar(value)
	text = strings.TrimSpace(text)
	n, err := strconv.ParseFloat(text, 64)
	want := "a number"
	if f.kind == reflect.Int {
		want = "a whole number"
	}
	if f.bounded {
		want += fmt.Sprintf(" from %v to %v", f.low, f.high)
	}
	if err != nil || !json.Valid([]byte(text)) || f.bounded && (n < f.low || n > f.high) ||
		f.kind == reflect.Int && (n != math.Trunc(n) || math.Abs(n) > math.MaxInt32) {
		return nil, fmt.Errorf("give %s, not %s", want, shown(value))
	}
	if n == 0 {
		n = 0 // and not -0
	}
	if f.kind == reflect.Int {
		return int(n), nil
	}
	return n, nil
}

func (f field) text(value any) (string, error) {
	text, ok := scalar(value)
	switch {
	case !ok:
		return "", fmt.Errorf("give a string, not %s", shown(value))
	case len(text) > f.limit:
		return "", fmt.Errorf("it has %d bytes, and the limit is %d; give less", len(text), f.limit)
	case strings.ContainsRune(text, 0):
		return "", errors.New("it holds a NUL character; leave that out")
	}
	return text, nil
}

func (f field) list(value any) ([]string, error) {
	value = unquoted(value)
	items, ok := value.([]any)
	if text, isText := value.(string); isText && f.joined {
		for item := range strings.SplitSeq(text, ",") {
			items, ok = append(items, strings.TrimSpace(item)), true
		}
	}
	if !ok {
		return nil, fmt.Errorf(`give a list of strings, as in ["a","b"], not %s`, shown(value))
	}
	if len(items) > maxItems {
		return nil, fmt.Errorf("it has %d items, and the limit is %d; give fewer", len(items), maxItems)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = f.text(item); err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return texts, nil
}

func (f field) table(value any) (map[string]string, error) {
	entries, ok := unquoted(value).(map[string]any)
	if !ok {
		return nil, fmt.Errorf(`give an object of strings, as in {"city":"Berlin"}, not %s`, shown(value))
	}
	if len(entries) > maxItems {
		return nil, fmt.Errorf("it has %d entries, and the limit is %d; give fewer", len(entries), maxItems)
	}
	texts := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if f.file && entries[name] == nil {
			continue
		}
		_, err := f.text(name)
		if err == nil {
			texts[name], err = f.text(entries[name])
		}
		if err != nil {
			return nil, fmt.Errorf("%.40q: %w", name, err)
		}
	}
	return texts, nil
}

// unquoted returns the list or the object that a string spells, or else value.
func unquoted(value any) any {
	if text, ok := value.(string); ok && (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")) {
		if inner, err := parse([]byte(text)); err == nil {
			return inner
		}
	}
	return value
}

func scalar(value any) (text string, ok bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return value.String(), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}

func shown(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("%.40q", value)
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return fmt.Sprintf("%.40s", fmt.Sprint(value))
}
