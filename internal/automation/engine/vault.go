package engine

import (
	"context"
	"net/url"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/mask"
)

// Vault is the farm's secrets, as one caller's runs have them.
type Vault interface {
	Secret(name string) (Secret, error)
	// Lacks reports whether there is certainly no secret of a name.
	Lacks(name string) bool
	// Masker masks all that the farm keeps secret, and Values what Secret could give.
	Masker() *mask.Masker
	Values() *mask.Masker
}

// Secret gives its value only for a place that it is bound to.
type Secret interface {
	ForPackage(pkg string) (string, error)
	ForURL(*url.URL) (string, error)
}

type noVault struct{}

func (noVault) Lacks(string) bool    { return true }
func (noVault) Masker() *mask.Masker { return nil }
func (noVault) Values() *mask.Masker { return nil }
func (noVault) Secret(name string) (Secret, error) {
	return nil, api.Errorf(api.CodeNotFound, "there is no secret named %s: this run has no vault", name)
}

// CheckSecret says why the run cannot use a secret of the vault.
func (d *Driver) CheckSecret(name string) error {
	_, err := d.opts.Vault.Secret(name)
	return err
}

// LacksSecret reports whether the vault has no secret of a name.
func (d *Driver) LacksSecret(name string) bool { return d.opts.Vault.Lacks(name) }

// TypesSecret reports whether a script's text {secret.NAME} stands for a secret.
// If the vault has no such one it stands for itself, with a warning. name may be "".
func (d *Driver) TypesSecret(name string) bool {
	if name != "" && d.LacksSecret(name) {
		d.Warn("the vault has no secret named %s, so {secret.%[1]s} is typed as it stands; an admin stores one with `sf secret set %[1]s`", name)
		return false
	}
	return name != ""
}

// refusal is a failure that no retry and no "optional" passes over. It keeps err's code.
func refusal(err error) *failure {
	return &failure{message: err.Error(), code: api.CodeOf(err), unsafe: true}
}

// release returns a secret's value for a field, if that is of an app which it is bound to.
func (d *Driver) release(name string, field *uitree.Node) (string, error) {
	secret, err := d.opts.Vault.Secret(name)
	if err != nil {
		return "", refusal(err)
	}
	value, err := secret.ForPackage(field.Package)
	if err != nil {
		return "", refusal(err)
	}
	d.Hide(value)
	if !field.Editable {
		return "", refusal(api.Errorf(api.CodeForbidden, "the secret %s is typed only into a text field, and this element is none", name))
	} else if flow.CheckTypable(value) != nil {
		return "", failf("the secret %s cannot be typed: it is too long, or has a line break or a tab", name)
	}
	d.seal(field, field.Text)
	return value, nil
}

// stillFocused looks at the screen once more, just before a secret is sent to whatever has the focus.
func (d *Driver) stillFocused(ctx context.Context, t Typing, field *uitree.Node) error {
	if t.Vault == "" {
		return nil
	}
	d.expired = true
	return d.AwaitScreen(ctx, func(tree *uitree.Tree) error {
		now := focusedField(tree)
		if now == nil || kindOf(now) != kindOf(field) || slices.ContainsFunc(tree.Covers, func(c uitree.Cover) bool { return takesKeys(tree, c) }) {
			return refusal(api.Errorf(api.CodeForbidden, "the field has lost the focus, so the secret %s was not typed", t.Vault))
		}
		return nil
	})
}

// takesKeys reports whether a window above the app has a focused field of its own.
func takesKeys(tree *uitree.Tree, c uitree.Cover) bool {
	return !c.Keyboard && c.Root != nil && focusedField(windowOf(tree, c)) != nil
}
