package engine

import (
	"context"
	"image"
	"slices"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// What follows holds for a model's input, and for the flows that it runs, since
// it can save its input as one. It neither writes a password nor edits a secret,
// which would then not be masked when the app shows it again.

// modelMayTouch refuses a touch on the keyboard or a text menu that would do either. tree may be nil.
func (d *Driver) modelMayTouch(tree *uitree.Tree, p image.Point) error {
	if !d.opts.FromModel || tree == nil {
		return nil
	}
	field := focusedField(tree)
	switch i := slices.IndexFunc(tree.Covers, func(c uitree.Cover) bool { return p.In(c.Bounds) }); {
	case i < 0 || field == nil || tree.Covers[i].Package == element.SystemUI:
		return nil
	case field.Password && tree.Covers[i].Keyboard:
		return &failure{unsafe: true, message: "refused: the keyboard would write into a password field, which takes only a secret of the vault; use type_text, or close it with press_key BACK"}
	}
	return d.mayEdit(field)
}

// leavingKeys change no field's text.
var leavingKeys = []string{"BACK", "HOME", "APP_SWITCH", "TAB", "VOLUME_UP", "VOLUME_DOWN", "WAKEUP"}

// modelMayPress refuses the other keys in a field that holds a secret. Enter could
// break it in two, unless the cursor is still where the typing left it.
func (d *Driver) modelMayPress(ctx context.Context, key device.Keycode) error {
	justTyped := d.sent > 0 && d.sent == d.typed
	if !d.opts.FromModel || len(d.sealed) == 0 && d.opts.Vault.Values() == nil || slices.Contains(leavingKeys, key.String()) || key == device.KeyEnter && justTyped {
		return nil
	}
	tree, err := d.Glance(ctx)
	if tree == nil {
		return err
	}
	return d.mayEdit(focusedField(tree))
}

func (d *Driver) mayEdit(field *uitree.Node) error {
	if d.holdsSecret(field) {
		return &failure{unsafe: true, message: "refused: the focused field holds a secret of the vault, which cannot be edited; type_text with clear replaces it"}
	}
	return nil
}
