package engine

import (
	"context"
	"unicode/utf8"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// passwordLength is how much to delete from a password field at least: some
// Androids do not show how long its text is.
const passwordLength = 64

// Erase deletes characters before the cursor, as many as there are up to count.
func (d *Driver) Erase(ctx context.Context, count int) error {
	tree, err := d.Glance(ctx)
	if err != nil {
		return err
	}
	if tree != nil {
		if field := focusedField(tree); field != nil && !field.Password {
			count = min(count, len(field.Text)) // in bytes: some characters take several presses
		}
	}
	keys := make([]device.Keycode, min(count, device.MaxText))
	for i := range keys {
		keys[i] = device.KeyDel
	}
	return d.Send(ctx, "the deleting", func() error { return d.device.Key(ctx, keys...) })
}

// empty erases the focused field and checks that it worked. Most dumps do not
// say whether a field's text is its hint; a text that deleting does not change is.
func (d *Driver) empty(ctx context.Context, field *uitree.Node) error {
	const rounds = 4 // a dump may cut a long text short
	for range rounds {
		if err := d.erase(ctx, field); err != nil || field.Password || isEmpty(field) {
			return err
		}
		var after *uitree.Node
		err := d.AwaitScreen(ctx, func(tree *uitree.Tree) error {
			after = findAgain(field, tree)
			return nil
		})
		switch {
		case err != nil || after == nil || isEmpty(after):
			return err
		case after.Text == field.Text && after.Hint == "":
			d.Note("the field still shows %s, which is taken for its hint", d.veil.field(after))
			return nil
		}
		if field = after; !field.Focused {
			break
		}
	}
	return failf("the field could not be emptied: it shows %s", d.veil.field(field))
}

// erase deletes all that the focused field holds.
func (d *Driver) erase(ctx context.Context, field *uitree.Node) error {
	if field.Editable && !isEmpty(field) {
		set, err := d.setText(ctx, "")
		if err != nil {
			field, err = d.afterLoss(ctx, field, err)
		}
		if set || err != nil {
			return err
		}
	}
	if isEmpty(field) {
		return nil
	}
	length := utf8.RuneCountInString(field.Text)
	if field.Password {
		length = max(length, passwordLength)
	}
	return d.Send(ctx, "the deleting", func() error { return d.device.ClearField(ctx, min(length, device.MaxText)) })
}
