package engine

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

// maxLine is the length, in characters, of the longest summary or message.
const maxLine = 600

// veil keeps secrets out of all that a run reports. Every word is searched for
// them, since an app may repeat one anywhere.
type veil struct {
	// known masks the farm's secrets, and masker those and the run's own.
	known, masker *mask.Masker
	own           []string
	// exposed is set once the screen has shown a secret of the vault.
	exposed bool
	// fields is set if no field's text is given, even in a run without secrets.
	fields bool
}

func newVeil(known *mask.Masker) *veil { return &veil{known: known, masker: known} }

// active reports whether the screen may show a secret.
func (v *veil) active() bool { return len(v.own) > 0 || v.exposed }

// IsSecret reports whether a variable's value is a secret, by its name or because the run says so.
func (d *Driver) IsSecret(name string) bool {
	return slices.Contains(d.opts.Secrets, name) || flow.IsSecretName(name, d.opts.SecretWords)
}

// Hide keeps a text out of the report, also where it stands already.
func (d *Driver) Hide(secret string) { d.veil.add(secret) }

// Scrub masks the run's secrets in a text.
func (d *Driver) Scrub(text string) string { return d.veil.scrub(text) }

// add hides a secret, also as a flow would write it.
func (v *veil) add(secret string) {
	if secret = strings.TrimSpace(secret); secret != "" && !slices.Contains(v.own, secret) {
		v.own, v.masker = append(v.own, secret, strings.NewReplacer("{", "{{", "}", "}}").Replace(secret)), nil
	}
}

// know adds to the farm's secrets one that may have been stored since the run began.
func (v *veil) know(secret string) {
	if v.known.Text(secret) != mask.Mark {
		v.known, v.masker = v.known.With(secret), nil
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

// scrub masks the secrets in s.
func (v *veil) scrub(s string) string {
	if v.masker == nil {
		v.masker = v.known.With(v.own...)
	}
	return v.masker.Text(s)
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
	if (v.active() || v.fields) && text != "" && text != hint {
		return mask.Mark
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
