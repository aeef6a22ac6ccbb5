package engine

import (
	"maps"
	"strconv"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

const (
	mask = "•••"
	// maxLine is the length, in characters, of the longest summary or message.
	maxLine = 600
)

// veil keeps secrets out of all that a run reports. Words from the flow are
// written with shown, which lacks the secret values. Words from the device, where
// an app may repeat a secret, are searched for them.
type veil struct {
	// shown holds the variables that may be written out. One that the flow types
	// joins them when its field has turned out not to be a password field.
	shown   flow.Values
	held    flow.Values     // those that may join
	secrets map[string]bool // in lower case, both as they are and as %q writes them
}

func newVeil(f *flow.Flow, values flow.Values, secretWords []string) *veil {
	v := &veil{shown: maps.Clone(values), held: flow.Values{}, secrets: map[string]bool{}}
	for _, variable := range f.Variables {
		switch name := variable.Name; {
		case variable.Secret || flow.IsSecretName(name, secretWords):
			v.add(values[name])
			delete(v.shown, name)
		case variable.Typed:
			v.held[name] = values[name]
			delete(v.shown, name)
		}
	}
	return v
}

// hide makes a secret of a text, and of the variables that it is made of.
func (v *veil) hide(t flow.Text, expanded string) {
	v.add(expanded)
	for _, name := range t.Variables() {
		if value, ok := v.held[name]; ok {
			v.add(value)
			delete(v.held, name)
			delete(v.shown, name)
		}
	}
}

// reveal lets the variables of a text be shown, unless they are secret.
func (v *veil) reveal(t flow.Text) {
	for _, name := range t.Variables() {
		if value, ok := v.held[name]; ok {
			v.shown[name] = value
		}
	}
}

func (v *veil) add(secret string) {
	if quoted := strconv.Quote(secret); strings.TrimSpace(secret) != "" {
		v.secrets[foldASCII(secret)] = true
		v.secrets[foldASCII(quoted[1:len(quoted)-1])] = true
	}
}

// scrub masks the secrets in s, in any letter case.
func (v *veil) scrub(s string) string {
	if len(v.secrets) == 0 {
		return s
	}
	folded, covered := foldASCII(s), make([]bool, len(s))
	inWord := func(i int) bool { return i >= 0 && i < len(s) && essence(folded[i:i+1]) != "" }
	for secret := range v.secrets {
		for i := range len(s) - len(secret) + 1 {
			end := i + len(secret)
			// A very short one, masked inside words, could be read from the gaps.
			if folded[i:end] == secret && (len(secret) > 3 || !inWord(i-1) && !inWord(end)) {
				for j := i; j < end; j++ {
					covered[j] = true
				}
			}
		}
	}
	var out strings.Builder
	for i := range len(s) {
		if !covered[i] {
			out.WriteByte(s[i])
		} else if i == 0 || !covered[i-1] {
			out.WriteString(mask)
		}
	}
	return out.String()
}

// foldASCII is strings.ToLower that leaves every byte where it is.
func foldASCII(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] += 'a' - 'A'
		}
	}
	return string(b)
}

// line makes s fit to report: no secrets, no control characters, and not too long.
func (v *veil) line(s string) string {
	runes := []rune(strings.TrimSpace(v.scrub(s)))
	if len(runes) > maxLine {
		runes = append(runes[:maxLine-1], '…')
	}
	for i, c := range runes {
		if unicode.IsControl(c) {
			runes[i] = ' '
		}
	}
	return string(runes)
}

// fieldText returns a field's text. In a run with secrets no field's text is
// given: it could be a secret, cut short or reformatted beyond recognition.
func (v *veil) fieldText(text, hint string) string {
	if len(v.secrets) > 0 && text != "" && text != hint {
		return mask
	}
	return text
}

// field quotes a field's text for a message.
func (v *veil) field(n *uitree.Node) string { return strconv.Quote(v.fieldText(n.Text, n.Hint)) }

// listing describes some of a tree's nodes.
func (v *veil) listing(tree *uitree.Tree, nodes []*uitree.Node) api.Screen {
	screen := tree.Listing(nodes)
	for i := range screen.Elements {
		e := &screen.Elements[i]
		if e.Editable {
			e.Text = v.fieldText(e.Text, e.Hint)
		}
		e.Text, e.Desc, e.Hint = v.scrub(e.Text), v.scrub(e.Desc), v.scrub(e.Hint)
	}
	return screen
}
