package engine

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

const (
	mask = "•••"
	// maxLine is the length, in characters, of the longest summary or message.
	maxLine = 600
)

// veil keeps secrets out of all that a run reports. Every word is searched for
// them, since an app may repeat one anywhere.
type veil struct {
	secrets map[string]bool // in lower case, in each of their forms
}

func newVeil() *veil { return &veil{secrets: map[string]bool{}} }

func (v *veil) active() bool { return len(v.secrets) > 0 }

// IsSecret reports whether a variable's value is a secret, by its name or because the run says so.
func (d *Driver) IsSecret(name string) bool {
	return slices.Contains(d.opts.Secrets, name) || flow.IsSecretName(name, d.opts.SecretWords)
}

// Hide keeps a text out of the report, also where it stands already.
func (d *Driver) Hide(secret string) { d.veil.add(secret) }

// Scrub masks the run's secrets in a text.
func (d *Driver) Scrub(text string) string { return d.veil.scrub(text) }

// add hides a secret in the forms that a message, a flow, or an app's log of its requests gives it.
func (v *veil) add(secret string) {
	if secret = strings.TrimSpace(secret); secret == "" {
		return
	}
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(secret) // any string has a form
	inPattern := regexp.QuoteMeta(secret)
	for _, form := range []string{
		secret, inner(strconv.Quote(secret)), inPattern, inner(strconv.Quote(inPattern)), inner(element.Quote(secret)),
		inner(string(asJSON)), url.QueryEscape(secret), url.PathEscape(secret),
	} {
		v.secrets[foldCase(form)] = true
	}
}

// report scrubs a report at its end: a text can turn out to be a password after
// earlier steps have named it.
func (v *veil) report(r *api.RunReport) {
	for i := range r.Steps {
		s := &r.Steps[i]
		s.Summary, s.Note = v.line(s.Summary), v.line(s.Note)
	}
	for i, w := range r.Warnings {
		r.Warnings[i] = v.line(w)
	}
	for i := range r.Fixes {
		f := &r.Fixes[i]
		f.Old, f.New, f.Reason = v.line(f.Old), v.scrub(f.New), v.line(f.Reason)
	}
}

// scrub masks the secrets in s, in any letter case.
func (v *veil) scrub(s string) string {
	if !v.active() {
		return s
	}
	folded, covered := foldCase(s), make([]bool, len(s))
	inWord := func(i int) bool { return i >= 0 && i < len(s) && essence(folded[i:i+1]) != "" }
	for secret := range v.secrets {
		for i := 0; ; i++ {
			skip := strings.Index(folded[i:], secret)
			if skip < 0 {
				break
			}
			i += skip
			end := i + len(secret)
			// A very short one, masked inside words, could be read from the gaps.
			if len(secret) > 3 || !inWord(i-1) && !inWord(end) {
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

// foldCase is strings.ToLower that leaves every character at its byte.
func foldCase(s string) string {
	b := []byte(s)
	for i, c := range s {
		if lower := unicode.ToLower(c); lower != c && utf8.RuneLen(lower) == utf8.RuneLen(c) {
			utf8.EncodeRune(b[i:], lower)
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
	if v.active() && text != "" && text != hint {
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
