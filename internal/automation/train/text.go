package train

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Intent puts a step into words.
func Intent(s api.TaughtStep) string {
	target := cmp.Or(s.Selector, "at "+point(s.Device, s.Screen))
	switch s.Kind {
	case api.TaughtTap:
		return "tap " + target
	case api.TaughtLongPress:
		return "long-press " + target
	case api.TaughtSwipe:
		return "swipe " + string(Heading(s))
	case api.TaughtType:
		return fmt.Sprintf("type %s into %s", typed(s), cmp.Or(s.Selector, "the focused field"))
	case api.TaughtKey:
		return "press " + s.Key
	case api.TaughtLaunch:
		return "launch " + s.Package
	case api.TaughtAssert:
		return "assert " + target
	}
	if s.Selector != "" {
		return "wait for " + s.Selector
	}
	return fmt.Sprintf("wait %g s", s.Seconds)
}

// Quote writes s as a YAML scalar on one line.
func Quote(s string) string { return strconv.Quote(strings.ToValidUTF8(s, "\uFFFD")) }

// Literal writes s so that a flow takes none of it for a variable.
func Literal(s string) string { return strings.NewReplacer("{", "{{", "}", "}}").Replace(s) }

// VaultPrefix makes a step's variable a secret of the vault.
const VaultPrefix = "secret."

// IsBuiltin reports whether every run has a value for the name, which a flow then must not declare.
func IsBuiltin(name string) bool {
	return name == "instance_id" || name == "serial" || strings.HasPrefix(name, "pool.") || strings.HasPrefix(name, VaultPrefix)
}

// Slug makes a name of a-z, 0-9 and - of s. It is empty if s has no such letter or digit.
func Slug(s string, limit int) string {
	words := strings.FieldsFunc(strings.ToLower(s), func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') })
	slug := strings.Join(words, "-")
	if len(slug) <= limit {
		return slug
	}
	if end := strings.LastIndexByte(slug[:limit+1], '-'); end > 0 {
		return slug[:end]
	}
	return slug[:limit]
}

func typed(s api.TaughtStep) string {
	if s.Dynamic != "" {
		return Quote("{" + s.Dynamic + "}")
	}
	return element.Quote(s.Text)
}

func point(p, screen [2]int) string {
	at := share(p, screen)
	return fmt.Sprintf("[%.3f, %.3f]", at[0], at[1])
}

// comment keeps s on its line, whatever a device put into it.
func comment(s string) string {
	return "# " + excerpt.Printable(s)
}

func parseSelector(selector string) *yamldoc.Node {
	root, err := yamldoc.Parse([]byte("element: "+selector), yamldoc.Limits{Bytes: 64 << 10, Depth: 32})
	if err != nil || root.Get("element") == nil {
		return &yamldoc.Node{} // the flow's parser will say what is wrong
	}
	return root.Get("element")
}

func isIndexed(selector string) bool {
	return strings.HasPrefix(selector, "{") && parseSelector(selector).Get("index") != nil
}

// withLike adds the name of a signature to a selector.
func withLike(selector, name string) string {
	terms := strings.TrimSuffix(strings.TrimPrefix(selector, "{"), "}")
	if n := parseSelector(selector); n.Kind != yamldoc.Map {
		key, value, err := element.Split(n.Value)
		if role, ok := strings.CutPrefix(n.Value, "@"); ok {
			key, value = "role", role
		} else if err != nil {
			return selector
		}
		terms = key + ": " + Quote(value)
	}
	return "{" + terms + ", like: " + name + "}"
}

var placeholder = regexp.MustCompile(`\{\{|\}\}|\{([\pL_][\pL\p{Nd}_.-]*)\}`)

// variablesIn lists the variables in a selector.
func variablesIn(selector string) (names []string) {
	for _, found := range placeholder.FindAllStringSubmatch(selector, -1) {
		if found[1] != "" {
			names = append(names, found[1])
		}
	}
	return names
}

func (a *agreed) variables() []string {
	names := variablesIn(a.Selector)
	if a.Dynamic != "" {
		names = append(names, a.Dynamic)
	}
	return names
}
