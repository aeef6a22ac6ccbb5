package match

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// The limits on what is read, well above what Describe makes. They bound the time of Find.
const (
	maxItems = 16
	maxBytes = 1024
)

type entry struct {
	key   string
	value any // a *string, an *int, a *[]string or an []int in the Signature
}

func (s *Signature) entries() []entry {
	return []entry{
		{"package", &s.Package}, {"class", &s.Class}, {"id", &s.ID}, {"text", &s.Text}, {"desc", &s.Desc}, {"hint", &s.Hint},
		{"is", &s.Is}, {"inside", &s.Inside}, {"row", &s.Row}, {"under", &s.Under}, {"before", &s.Before}, {"after", &s.After},
		{"twin", s.Twin[:]}, {"path", &s.Path}, {"depth", &s.Depth}, {"box", s.Box[:]},
		{"screen", &s.Screen}, {"ids", &s.IDs}, {"language", &s.Language}, {"seen", &s.Seen},
	}
}

// YAML returns s as the lines of a mapping, not indented, each with its newline.
func (s Signature) YAML() string {
	var b strings.Builder
	for _, e := range s.entries() {
		var items []string
		switch v := e.value.(type) {
		case *string:
			if *v != "" {
				fmt.Fprintf(&b, "%s: %s\n", e.key, scalar(*v))
			}
		case *int:
			if *v != 0 {
				fmt.Fprintf(&b, "%s: %d\n", e.key, *v)
			}
		case *[]string:
			for _, item := range *v {
				items = append(items, scalar(item))
			}
		case []int:
			if e.key == "box" || slices.Max(v) > 0 {
				for _, n := range v {
					items = append(items, strconv.Itoa(n))
				}
			}
		}
		if len(items) > 0 {
			fmt.Fprintf(&b, "%s: [%s]\n", e.key, strings.Join(items, ", "))
		}
	}
	return b.String()
}

// scalar quotes all but the words that any reader of YAML takes as they are.
func scalar(s string) string {
	plain := len(s) > 5 && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && r != '.' && r != '_' && r != '-'
	})
	if plain && isLetter(rune(s[0])) || slices.Contains(traits, s) {
		return s
	}
	return strconv.Quote(s)
}

// Read reads what YAML wrote. The error is always a *yamldoc.Error.
func Read(n *yamldoc.Node) (Signature, error) {
	var s Signature
	if n.Kind != yamldoc.Map {
		return s, n.Errorf("a recorded element is a mapping with keys such as class and text, not %s", n.Kind)
	}
	entries := s.entries()
	for _, f := range n.Fields {
		i := slices.IndexFunc(entries, func(e entry) bool { return e.key == f.Key.Value })
		if i < 0 {
			var keys []string
			for _, e := range entries {
				keys = append(keys, e.key)
			}
			return Signature{}, f.Key.Errorf("a recorded element has no key %.40q%s", f.Key.Value, suggest.Hint(f.Key.Value, keys))
		}
		if err := entries[i].read(f.Value); err != nil {
			return Signature{}, err
		}
	}
	return s, nil
}

func (e entry) read(n *yamldoc.Node) (err error) {
	switch v := e.value.(type) {
	case *string:
		*v, err = e.text(n)
	case *int:
		*v, err = e.number(n)
	case *[]string:
		if n.Kind != yamldoc.List || len(n.Items) > maxItems {
			return n.Errorf("%s must be a list of at most %d texts, in [brackets]", e.key, maxItems)
		}
		for _, item := range n.Items {
			text, err := e.text(item)
			if err != nil {
				return err
			}
			if e.key == "is" && !slices.Contains(traits, text) {
				return item.Errorf("%.40q is not a trait%s", text, suggest.Hint(text, traits))
			}
			*v = append(*v, text)
		}
	case []int:
		if n.Kind != yamldoc.List || len(n.Items) != len(v) {
			return n.Errorf("%s must be a list of %d whole numbers, in [brackets]", e.key, len(v))
		}
		for i, item := range n.Items {
			if v[i], err = e.number(item); err != nil {
				return err
			}
		}
	}
	return err
}

func (e entry) text(n *yamldoc.Node) (string, error) {
	switch {
	case n.Kind != yamldoc.Scalar:
		return "", n.Errorf("%s must be text, not %s; put it in quotes", e.key, n.Kind)
	case len(n.Value) > maxBytes:
		return "", n.Errorf("%s is too long: the limit is %d bytes", e.key, maxBytes)
	}
	return n.Value, nil
}

func (e entry) number(n *yamldoc.Node) (int, error) {
	v, ok := n.Int()
	if !ok || v < -1e6 || v > 1e6 {
		return 0, n.Errorf("%s takes whole numbers of at most a million", e.key)
	}
	return v, nil
}
