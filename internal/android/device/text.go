package device

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

const (
	keyPaste      Keycode = 279
	pastePatience         = 2 * time.Second
)

// CheckTypable refuses what is not text, and text that is too long. The error
// gives a place and not the character, since the text may be a password.
func CheckTypable(text string) error {
	n := 0
	for i, c := range text {
		n++
		switch {
		case c == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)):
			return api.Errorf(api.CodeValidation, "character %d of the text cannot be typed: it is not valid UTF-8", n)
		case unicode.IsControl(c) && c != '\n' && c != '\t':
			return api.Errorf(api.CodeValidation, "character %d of the text cannot be typed: "+
				"it is a control character, of which only newline and tab have keys", n)
		}
	}
	if n > MaxText {
		return api.Errorf(api.CodeValidation, "the text has %d characters: the limit is %d", n, MaxText)
	}
	return nil
}

// Type types text into the focused field, or refuses before typing any of it.
// Newline and tab press Enter and Tab. ASCII goes in by keys, at the cursor. A
// text with anything else needs the server, which adds it to the end of the
// field. No error holds any of the text.
func (d *Device) Type(ctx context.Context, text string) error {
	if err := CheckTypable(text); err != nil {
		return err
	}
	if !strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII }) {
		return d.typeKeys(ctx, text)
	}
	if text[0] == '\n' || text[0] == '\t' {
		if err := d.StartServer(ctx); err != nil {
			return err
		}
	}
	for begun := false; text != ""; begun = true {
		var err error
		line, rest := firstLine(text)
		if line == "" {
			line, rest = text[:1], text[1:]
			err = d.typeKeys(ctx, line)
		} else {
			err = d.append(ctx, line)
		}
		if e, ok := errors.AsType[*api.Error](err); ok && begun && ctx.Err() == nil {
			partial := *e
			partial.Message += "; the lines before were typed"
			return &partial
		} else if err != nil {
			return err
		}
		text = rest
	}
	return nil
}

// firstLine cuts text before its first newline or tab.
func firstLine(text string) (line, rest string) {
	if i := strings.IndexAny(text, "\n\t"); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// SetText is Type, but for replacing all that the focused field holds. It reports
// false, having changed nothing, if only keys can do that here.
func (d *Device) SetText(ctx context.Context, text string) (bool, error) {
	if err := CheckTypable(text); err != nil {
		return false, err
	}
	line, rest := firstLine(text)
	tail, err := d.replace(ctx, line)
	if _, without := errors.AsType[*noServerError](err); without || errors.Is(err, uia2.ErrNotSet) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, d.Type(ctx, tail+rest)
}

// replace sets the focused field's text, and returns an end of it that is left for keys.
func (d *Device) replace(ctx context.Context, line string) (tail string, err error) {
	leave, err := d.takeTurn(ctx, typeWhat)
	if err != nil {
		return "", err
	}
	defer leave()
	var f focus
	if err := d.withServer(ctx, d.readTimeout, false, f.find); err != nil {
		return "", err
	}
	if !f.settable || !uia2.Fits(line) {
		return "", uia2.ErrNotSet
	}
	err = d.edit(ctx, func(ctx context.Context) (err error) {
		tail, err = d.server.SetText(ctx, line)
		return err
	})
	return tail, err
}

// append adds a line to what the focused field holds.
func (d *Device) append(ctx context.Context, line string) error {
	var f focus
	leave, err := d.insistOnServer(ctx, "type a text that is not all ASCII", f.find)
	if err != nil {
		return err
	}
	defer leave()
	if f.field == nil {
		return api.Errorf(api.CodeCommandFailed, "could not %s: no field has the focus; tap one first", typeWhat).With("reason", "no_field")
	}
	var tail string
	err = d.edit(ctx, func(ctx context.Context) (err error) {
		// What a password field holds cannot be read, and so not be set again.
		if held := f.held(); f.settable && (held == "" || !f.field.Password) && uia2.Fits(held+line) {
			if tail, err = d.server.SetText(ctx, held+line); !errors.Is(err, uia2.ErrNotSet) {
				return err
			}
		}
		return d.paste(ctx, f, line)
	})
	if errors.Is(err, uia2.ErrNotSet) {
		return api.Errorf(api.CodeCommandFailed, "could not %s: the field takes it neither directly nor from the clipboard, "+
			"so only ASCII can be typed there", typeWhat).With("reason", "text_refused")
	} else if err != nil {
		return err
	}
	return d.typeKeys(ctx, tail)
}

// paste puts text at the cursor by way of the clipboard, which it leaves empty.
func (d *Device) paste(ctx context.Context, before focus, text string) error {
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
		defer cancel()
		_ = d.server.SetClipboard(ctx, "") // it fails only if the server is gone, and then nothing can
	}()
	if err := d.server.SetClipboard(ctx, text); err != nil {
		return err
	}
	if err := d.press(ctx, typeWhat, []Keycode{keyPaste}); err != nil {
		return err
	}
	// A web page reads the clipboard a moment after the key.
	arrived, err := poll(ctx, pastePatience, func() (bool, error) {
		var now focus
		err := now.find(ctx, d.server)
		return now.field == nil || now.held() != before.held(), err
	})
	if err == nil && !arrived {
		return uia2.ErrNotSet
	}
	return err
}

// edit calls do once, with the server running and the turn held: like any
// input, what failed may have happened.
func (d *Device) edit(ctx context.Context, do func(context.Context) error) error {
	ctx, leave, err := d.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	limited, cancel := context.WithTimeoutCause(ctx, callTimeout, hung(typeWhat, callTimeout))
	defer cancel()
	if err = do(limited); err == nil || errors.Is(err, uia2.ErrNotSet) || api.CodeOf(err) != "" || ctx.Err() != nil {
		return err
	}
	d.stopServer()
	return api.Errorf(api.CodeDeviceUnavailable, "could not %s, and part of it may be in the field: %w", typeWhat, adb.ErrClosed)
}

// focus is where typing goes.
type focus struct {
	field *uitree.Node // nil if nothing that takes text has the focus
	// settable is set if the server would choose that field. It takes the first
	// focused node of any window, which may be the web page around it.
	settable bool
}

func (f *focus) find(ctx context.Context, s *server) error {
	tree, err := s.read(ctx, 0)
	if err != nil {
		return err
	}
	*f = focus{}
	if i := slices.IndexFunc(tree.Nodes, func(n *uitree.Node) bool { return n.Focused && n.Editable }); i >= 0 {
		f.field = tree.Nodes[i]
		f.settable = !slices.ContainsFunc(tree.Nodes[:i], func(n *uitree.Node) bool { return n.Focused }) &&
			!slices.ContainsFunc(tree.Covers, func(c uitree.Cover) bool { return holdsFocus(c.Root) })
	}
	return nil
}

func holdsFocus(n *uitree.Node) bool { return n.Focused || slices.ContainsFunc(n.Children, holdsFocus) }

// held returns what the field holds, or for a password as many bullets.
func (f *focus) held() string {
	if f.field.ShowsHint {
		return ""
	}
	return f.field.Text
}
