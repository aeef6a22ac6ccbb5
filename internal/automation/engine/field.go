package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// Typing says what to type, and where.
type Typing struct {
	Text string
	// Vault, if not empty, names a secret of the vault to type in place of Text.
	// It goes only into a field of an app that it is bound to.
	Vault string
	// Into is tapped unless it has the focus. Nil is the field that has it.
	Into Finder
	// Clear replaces what the field holds.
	Clear  bool
	Secret bool
	// Lenient types even if no field has the focus, and only warns if the field
	// then shows something else.
	Lenient bool
	// literal says that the text stands in the flow, which a model may have saved.
	literal bool
}

// Type types text and reads it back. It reports whether the text went into a
// password field, which makes it a secret.
func (d *Driver) Type(ctx context.Context, t Typing) (password bool, err error) {
	var into locator
	if t.Into != nil {
		into = func(ctx context.Context) (Target, error) { return d.Locate(ctx, t.Into) }
	}
	return d.typeInto(ctx, t, into)
}

func (d *Driver) typeInto(ctx context.Context, t Typing, into locator) (password bool, err error) {
	if t.Secret {
		d.Hide(t.Text)
	}
	if t.Lenient && into == nil && t.Vault == "" {
		if tree, err := d.Glance(ctx); err != nil {
			return false, err
		} else if tree == nil || focusedField(tree) == nil {
			return false, d.typeBlind(ctx, t.Text)
		}
	}
	field, tapped, err := d.focus(ctx, into)
	if err != nil {
		return false, err
	}
	if field.Password && d.madeUp(t) {
		return true, &failure{unsafe: true, message: "refused: that is a password field, which takes only a secret of the vault, by its name"}
	}
	if d.opts.FromModel && !t.Clear && d.holdsSecret(field) {
		return false, &failure{unsafe: true, message: "refused: that field holds a secret of the vault, so its text can only be replaced, with clear"}
	}
	if t.Vault != "" {
		if t.Text, err = d.release(t.Vault, field); err != nil {
			return false, err
		}
	}
	if field.Password {
		d.Hide(t.Text)
	}
	if t.Clear && t.Text == "" {
		return field.Password, d.empty(ctx, field)
	}
	err = d.fill(ctx, field, t, tapped)
	d.typed = d.sent
	return field.Password, err
}

// holdsSecret reports whether a plain field shows a secret of the vault. Edited,
// that would not be masked when the app shows it again.
func (d *Driver) holdsSecret(field *uitree.Node) bool {
	return field != nil && !field.Password && d.withholds(field)
}

// madeUp reports whether a text is one that a model may have given.
func (d *Driver) madeUp(t Typing) bool {
	return d.opts.FromModel && t.Vault == "" && t.Text != "" && (t.literal || slices.Contains(slices.Collect(maps.Values(d.opts.Variables)), t.Text))
}

func (d *Driver) typeBlind(ctx context.Context, text string) error {
	if err := d.allowKeys(ctx); err != nil {
		return err
	}
	d.Note("not read back: no field has the focus")
	return d.sendTyped(ctx, text)
}

// fill types text at the end of the focused field, or in place of what it holds.
func (d *Driver) fill(ctx context.Context, field *uitree.Node, t Typing, tapped bool) error {
	if t.Text == "" {
		return nil
	}
	for tries := 1; ; tries++ {
		var err error
		if field, err = d.deliver(ctx, field, &t, tapped); err != nil {
			return err
		}
		partial, err := d.cutShort(ctx, field, t)
		switch {
		case err != nil:
			return err
		case partial == nil:
			return d.readBack(ctx, field, t, tapped)
		case tries == maxTries:
			return failf("a pop-up cut the text short %d times", tries)
		}
		field, t.Clear = partial, true
		d.Note("typed again, as the pop-up cut the text short")
	}
}

// deliver sends the text, and returns the field as it was just before.
func (d *Driver) deliver(ctx context.Context, field *uitree.Node, t *Typing, tapped bool) (*uitree.Node, error) {
	// Text beyond ASCII goes by the server, which leaves no receipt. But the server
	// ends with its connection, so after a loss the field itself says what arrived.
	for tries := 1; ; tries++ {
		err := d.sendText(ctx, field, *t, tapped)
		if err == nil || hasKeys(t.Text) || tries == maxTries {
			return field, err
		}
		after, err := d.afterLoss(ctx, field, err)
		if err != nil {
			return nil, err
		}
		if t.Clear = t.Clear || isEmpty(field); !t.Clear && field.Password {
			return nil, &failure{unsafe: true, message: "the connection was lost, and a password field does not show whether the text arrived"}
		} else if !t.Clear && after.Text != field.Text {
			return field, nil // and reading it back tells whether all of it did
		}
		field = after
		d.Note("typed again after a lost connection")
	}
}

func (d *Driver) sendText(ctx context.Context, field *uitree.Node, t Typing, tapped bool) (err error) {
	if field.Editable && t.Clear && !hasKeys(t.Text) {
		if err := d.stillFocused(ctx, t, field); err != nil {
			return err
		}
		if set, err := d.setText(ctx, t.Text); set || err != nil {
			return err
		}
	}
	if t.Clear {
		err = d.erase(ctx, field)
	} else if tapped && !isEmpty(field) {
		// The tap left the cursor wherever it landed. This moves it to the end of
		// that line: no one key goes to the end of the text.
		err = d.sendKey(ctx, device.KeyMoveEnd)
	}
	if err == nil {
		err = d.clearOfPopUps(ctx)
	}
	if err == nil && !field.Editable {
		err = d.allowKeys(ctx) // a space would press it
	}
	if err == nil {
		err = d.stillFocused(ctx, t, field)
	}
	if err != nil {
		return err
	}
	return d.sendTyped(ctx, t.Text)
}

// cutShort returns the field as it is now if a pop-up came while it was being
// filled, and took the rest of the text; or else nil.
func (d *Driver) cutShort(ctx context.Context, field *uitree.Node, t Typing) (*uitree.Node, error) {
	// Typing again must neither lose what the field held, nor press Enter twice.
	if !t.Clear && !isEmpty(field) || strings.ContainsAny(t.Text, "\t\n") {
		return nil, nil
	}
	before := d.closings
	if err := d.clearOfPopUps(ctx); err != nil || d.closings == before || d.reading == nil {
		return nil, err
	}
	after := findAgain(field, d.reading)
	if after == nil || !after.Focused || after.Text == "" || isEmpty(after) ||
		utf8.RuneCountInString(after.Text) >= utf8.RuneCountInString(t.Text) || !after.Password && !strings.HasPrefix(t.Text, after.Text) {
		return nil, nil
	}
	return after, nil
}

// afterLoss returns the focused field as it is now, if err is a lost connection
// and the field still has the focus. Otherwise it returns err.
func (d *Driver) afterLoss(ctx context.Context, field *uitree.Node, err error) (*uitree.Node, error) {
	if !errors.Is(err, adb.ErrClosed) {
		return nil, err
	}
	if tree, _ := d.Glance(ctx); tree != nil { // without one, the loss is what to report
		if after := findAgain(field, tree); after != nil && after.Focused {
			return after, nil
		}
	}
	return nil, err
}

// hasKeys reports whether a text can be typed key by key, which apps that watch their fields expect.
func hasKeys(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf })
}

// setText replaces the focused field's text at a stroke, where the device can.
func (d *Driver) setText(ctx context.Context, text string) (set bool, err error) {
	before := d.sight
	err = d.Send(ctx, "the text", func() (err error) {
		set, err = d.device.SetText(ctx, text)
		return err
	})
	if err == nil && !set {
		d.sight = before
	}
	return set, err
}

// isEmpty reports whether a field is known to hold nothing. An empty field gives its hint as its text.
func isEmpty(field *uitree.Node) bool {
	if field.Text == "" {
		return !field.Password
	}
	return field.ShowsHint || field.Text == field.Hint
}
