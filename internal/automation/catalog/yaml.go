package catalog

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

func parseYAML(text string) (*yamldoc.Node, error) {
	return yamldoc.Parse([]byte(text), yamldoc.Limits{Bytes: flow.MaxBytes, Depth: 24})
}

// fold makes one key of its spellings, as package flow does: never_tap, neverTap, Never-Tap.
func fold(key string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(key))
}

func indexOfKey(n *yamldoc.Node, key string) int {
	return slices.IndexFunc(n.Fields, func(f yamldoc.Field) bool { return fold(f.Key.Value) == fold(key) })
}

// child returns the value of a key, which is Null if the key is absent.
func child(n *yamldoc.Node, key string) *yamldoc.Node {
	if i := indexOfKey(n, key); i >= 0 {
		return n.Fields[i].Value
	}
	return &yamldoc.Node{}
}

func scalar(s string) *yamldoc.Node {
	return &yamldoc.Node{Kind: yamldoc.Scalar, Value: s, Quoted: true}
}

// leadingKeys is the order in which people write a profile's keys.
var leadingKeys = []string{"package", "notes", "roles", "overlays", "never_tap", "name", "guard", "id", "text", "desc"}

// toNode returns what v is in JSON.
func toNode(v any) *yamldoc.Node {
	switch v := v.(type) {
	case nil:
		return &yamldoc.Node{}
	case string:
		return scalar(v)
	case bool:
		return &yamldoc.Node{Kind: yamldoc.Scalar, Value: strconv.FormatBool(v)}
	case float64:
		return &yamldoc.Node{Kind: yamldoc.Scalar, Value: strconv.FormatFloat(v, 'f', -1, 64)}
	case []any:
		n := &yamldoc.Node{Kind: yamldoc.List}
		for _, item := range v {
			n.Items = append(n.Items, toNode(item))
		}
		return n
	case map[string]any:
		rank := func(key string) uint { return uint(slices.Index(leadingKeys, key)) } // -1 comes last
		n := &yamldoc.Node{Kind: yamldoc.Map}
		for _, key := range slices.SortedFunc(maps.Keys(v), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }) {
			n.Fields = append(n.Fields, yamldoc.Field{Key: scalar(key), Value: toNode(v[key])})
		}
		return n
	}
	var plain any
	text, _ := json.Marshal(v) // a type of package api
	_ = json.Unmarshal(text, &plain)
	return toNode(plain)
}

// elementJSON returns a checked element as the API shows it. A YAML scalar has
// no type, so its key decides: {text: 007} is text and {index: 1} a number.
func elementJSON(n *yamldoc.Node) any {
	if n.Kind != yamldoc.Map {
		return n.Value
	}
	object := map[string]any{}
	for _, f := range n.Fields {
		switch key := f.Key.Value; {
		case slices.Contains(element.FlagKeys(), fold(key)):
			object[key], _ = f.Value.Bool()
		case fold(key) == "index":
			object[key], _ = f.Value.Int()
		default:
			object[key] = elementJSON(f.Value)
		}
	}
	return object
}

var (
	// plainText is text to every YAML reader, in any context, unless it is a keyword.
	plainText = regexp.MustCompile(`^[A-Za-z_]([\w ./-]*[\w.])?$`)
	keyword   = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|y|n|null)$`)
	number    = regexp.MustCompile(`^-?\d+$`)
)

// inline writes n on one line.
func inline(n *yamldoc.Node) string {
	var parts []string
	switch n.Kind {
	case yamldoc.Null:
		return n.Value
	case yamldoc.Scalar:
		// Such a value is text only in quotes, so it keeps the form that it has.
		typed := keyword.MatchString(n.Value) || number.MatchString(n.Value)
		if typed && !n.Quoted || !typed && plainText.MatchString(n.Value) {
			return n.Value
		}
		return strconv.Quote(n.Value) // for valid UTF-8, Go's escapes are YAML's
	case yamldoc.List:
		for _, item := range n.Items {
			parts = append(parts, cmp.Or(inline(item), "null"))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	for _, f := range n.Fields {
		parts = append(parts, entryLine(f))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// entries returns a mapping's fields, or a list's items as fields without keys.
func entries(n *yamldoc.Node) []yamldoc.Field {
	list := slices.Clone(n.Fields)
	for _, item := range n.Items {
		list = append(list, yamldoc.Field{Value: item})
	}
	return list
}

// section returns the entries under a profile's key. A list of one may be written bare.
func section(root *yamldoc.Node, key string) []yamldoc.Field {
	n := child(root, key)
	if key != "roles" && (n.Kind == yamldoc.Scalar || n.Kind == yamldoc.Map) {
		return []yamldoc.Field{{Value: n}}
	}
	return entries(n)
}

func entryLine(e yamldoc.Field) string {
	if e.Key == nil {
		return "- " + inline(e.Value)
	}
	return inline(e.Key) + ": " + inline(e.Value)
}

// block writes top-level keys, with a line for each entry under them.
func block(sections ...yamldoc.Field) (lines []string) {
	for _, section := range sections {
		list := entries(section.Value)
		if len(list) == 0 {
			lines = append(lines, strings.TrimSpace(entryLine(section)))
			continue
		}
		lines = append(lines, inline(section.Key)+":")
		for _, e := range list {
			lines = append(lines, "  "+entryLine(e))
		}
	}
	return lines
}

func joinLines(lines []string) string { return strings.Join(lines, "\n") + "\n" }
