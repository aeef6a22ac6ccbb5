package engine

import (
	"context"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// passwordLength is how much to delete from a password field at least: some
// Androids do not show how long its text is.
const passwordLength = 64

// Typing says what to type, and where.
type Typing struct {
	Text string
	// Into is tapped unless it has the focus. Nil is the field that has it.
	Into Finder
	// Clear replaces what the field holds.
	Clear  bool
	Secret bool
	// Lenient types even if no field has the focus, and only warns if the field
	// then shows something else.
	Lenient bool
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
	if t.Lenient && into == nil {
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
	if field.Password {
		d.Hide(t.Text)
	}
	if t.Clear && t.Text == "" {
		return field.Password, d.empty(ctx, field)
	}
	return field.Password, d.fill(ctx, field, t, tapped)
}

func (d *Driver) typeBlind(ctx context.Context, text string) error {
	if err := d.allowKeys(ctx); err != nil {
		return err
	}
	d.Note("not read back: no field has the focus")
	return d.Send(ctx, "the text", func() error { return d.device.Type(ctx, text) })
}

// fill types text at the end of the focused field, or in place of what it holds.
func (d *Driver) fill(ctx context.Context, field *uitree.Node, t Typing, tapped bool) error {
	if t.Text == "" {
		return nil
	}
	// Text beyond ASCII goes by the server, which leaves no receipt. But the server
	// ends with its connection, so after a loss the field itself says what arrived.
	for tries := 1; ; tries++ {
		err := d.sendText(ctx, field, t, tapped)
		if err == nil {
			break
		} else if hasKeys(t.Text) || tries == maxTries {
			return err
		}
		after, err := d.afterLoss(ctx, field, err)
		if err != nil {
			return err
		}
		if t.Clear = t.Clear || isEmpty(field); !t.Clear && field.Password {
			return &failure{unsafe: true, message: "the connection was lost, and a password field does not show whether the text arrived"}
		} else if !t.Clear && after.Text != field.Text {
			break // and reading it back tells whether all of it did
		}
		field = after
		d.Note("typed again after a lost connection")
	}
	return d.readBack(ctx, field, t, tapped)
}

func (d *Driver) sendText(ctx context.Context, field *uitree.Node, t Typing, tapped bool) (err error) {
	if field.Editable && t.Clear && !hasKeys(t.Text) {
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
	if err != nil {
		return err
	}
	return d.Send(ctx, "the text", func() error { return d.device.Type(ctx, t.Text) })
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

// isEmpty reports whether a field is known to hold nothing. An empty field gives its hint as its text.
func isEmpty(field *uitree.Node) bool {
	if field.Text == "" {
		return !field.Password
	}
	return field.ShowsHint || field.Text == field.Hint
}
