package element

import (
	"strings"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// term is one demand that a query makes of a node.
type term interface{ matches(*uitree.Node) bool }

func matchAll[T term](terms []T, n *uitree.Node) bool {
	for _, t := range terms {
		if !t.matches(n) {
			return false
		}
	}
	return true
}

type textTerm struct {
	key, value string
	pattern    Pattern // of TextRegex
}

func (t textTerm) matches(n *uitree.Node) bool {
	switch t.key {
	case ID:
		return n.ID == t.value || lastPart(n.ID, "/") == t.value
	case Text:
		// An empty field gives its hint as its text.
		return n.Text == t.value || t.value == "" && n.Editable && n.Text == n.Hint
	case TextRegex:
		// Or ".*" would match every layout.
		return n.Text != "" && t.pattern.compiled().MatchString(n.Text)
	case Desc:
		return n.Desc == t.value
	case Class:
		return n.Class == t.value || lastPart(n.Class, ".") == t.value
	default:
		return n.Package == t.value
	}
}

func lastPart(s, separator string) string { return s[strings.LastIndex(s, separator)+1:] }

type flagTerm struct {
	key  string
	want bool
}

func (f flagTerm) matches(n *uitree.Node) bool {
	switch f.key {
	case "editable":
		return n.Editable == f.want
	case "clickable":
		return n.Clickable == f.want
	case "focused":
		return n.Focused == f.want
	case "checked":
		return n.Checked == f.want
	case "selected":
		return n.Selected == f.want
	case enabled:
		return n.Enabled == f.want
	}
	return false
}
