package engine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

const (
	mask = "[hidden]"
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
	held    flow.Values // those that may join
	secrets []string
	pattern *regexp.Regexp // finds the secrets; nil if there are none
}

func newVeil(f *flow.Flow, values flow.Values, secretWords []string) *veil {
	v := &veil{shown: maps.Clone(values), held: flow.Values{}}
	var secrets []string
	for _, variable := range f.Variables {
		switch name := variable.Name; {
		case variable.Secret || flow.IsSecretName(name, secretWords):
			secrets = append(secrets, values[name])
			delete(v.shown, name)
		case variable.Typed:
			v.held[name] = values[name]
			delete(v.shown, name)
		}
	}
	v.add(secrets...)
	return v
}

// hide makes a secret of a text, and of the variables that it is made of.
func (v *veil) hide(t flow.Text, expanded string) {
	secrets := []string{expanded}
	for _, name := range t.Variables() {
		if value, ok := v.held[name]; ok {
			secrets = append(secrets, value)
			delete(v.held, name)
			delete(v.shown, name)
		}
	}
	v.add(secrets...)
}

// reveal lets the variables of a text be shown, unless they are secret.
func (v *veil) reveal(t flow.Text) {
	for _, name := range t.Variables() {
		if value, ok := v.held[name]; ok {
			v.shown[name] = value
		}
	}
}

func (v *veil) add(secrets ...string) {
	count := len(v.secrets)
	for _, secret := range secrets {
		quoted := strconv.Quote(secret)
		for _, form := range []string{strings.ToValidUTF8(secret, ""), quoted[1 : len(quoted)-1]} {
			if strings.TrimSpace(form) != "" && !slices.Contains(v.secrets, form) {
				v.secrets = append(v.secrets, form)
			}
		}
	}
	if len(v.secrets) == count {
		return
	}
	// Longest first, since one secret may hold another.
	slices.SortFunc(v.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	patterns := make([]string, len(v.secrets))
	for i, secret := range v.secrets {
		patterns[i] = regexp.QuoteMeta(secret)
		// A very short one, masked inside words, could be read from the gaps.
		if len(secret) < 4 && essence(secret) == strings.ToLower(secret) && secret[0] <= unicode.MaxASCII {
			patterns[i] = `\b` + patterns[i] + `\b`
		}
	}
	v.pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(mask) + "|" + strings.Join(patterns, "|"))
}

func (v *veil) scrub(s string) string {
	if v.pattern == nil {
		return s
	}
	return v.pattern.ReplaceAllLiteralString(s, mask)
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
	if v.pattern != nil && text != "" && text != hint {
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
