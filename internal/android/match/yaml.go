package match

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

type field struct {
	key   string
	value any // a pointer into a Signature
}

func (s *Signature) fields() []field {
	return []field{
		{"package", &s.Package}, {"class", &s.Class}, {"id", &s.ID}, {"text", &s.Text}, {"desc", &s.Desc}, {"hint", &s.Hint},
		{"inside", &s.Inside}, {"box", &s.Box},
	}
}

// YAML returns s as the lines of a mapping, not indented, each with its newline.
func (s Signature) YAML() string {
	var b strings.Builder
	for _, f := range s.fields() {
		switch v := f.value.(type) {
		case *string:
			if *v != "" {
				fmt.Fprintf(&b, "%s: %q\n", f.key, *v)
			}
		case *[]string:
			var items []string
			for _, item := range *v {
				items = append(items, strconv.Quote(item))
			}
			if len(items) > 0 {
				fmt.Fprintf(&b, "%s: [%s]\n", f.key, strings.Join(items, ", "))
			}
		case *[4]int:
			fmt.Fprintf(&b, "%s: [%d, %d, %d, %d]\n", f.key, v[0], v[1], v[2], v[3])
		}
	}
	return b.String()
}

// Read reads what YAML wrote. The error is always a *yamldoc.Error.
func Read(n *yamldoc.Node) (Signature, error) {
	var s Signature
	if n.Kind != yamldoc.Map {
		return s, mistake(n, "a recorded element is a mapping, not %s", n.Kind)
	}
	known := map[string]any{}
	for _, f := range s.fields() {
		known[f.key] = f.value
	}
	for _, f := range n.Fields {
		switch v := known[f.Key.Value].(type) {
		case *string:
			*v = f.Value.Value
		case *[]string:
			for _, item := range f.Value.Items {
				*v = append(*v, item.Value)
			}
		case *[4]int:
			for i, item := range f.Value.Items[:min(4, len(f.Value.Items))] {
				v[i], _ = item.Int()
			}
		default:
			return s, mistake(f.Key, "a recorded element has no key %q; its keys are %s", f.Key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return s, nil
}

func mistake(n *yamldoc.Node, format string, args ...any) error {
	return &yamldoc.Error{Line: n.Line, Column: n.Column, Message: fmt.Sprintf(format, args...)}
}
