package uia2

import (
	"context"
	"errors"
	"net/http"
	"strings"
)

// ErrNotSet means that nothing has the focus, or that what has it took no text.
var ErrNotSet = errors.New("the field did not take the text")

// maxText keeps a request, in which JSON may double a text, within the server's 64 KiB.
const maxText = 32_000

// Fits reports whether SetText can take a text of this length.
func Fits(text string) bool { return len(text) <= maxText }

// SetText replaces what the focused field of the last Read holds, and returns
// an end of the text that is left to be typed by keys: the server presses Enter
// after a text that ends in a backslash and an n.
//
// The server can also append, but it does so by setting what the field shows,
// and for a password that is a row of bullets.
func (s *Server) SetText(ctx context.Context, text string) (rest string, err error) {
	if strings.HasSuffix(text, `\n`) {
		text, rest = text[:len(text)-1], "n"
	}
	err = s.call(ctx, http.MethodPost, s.session+"/keys", map[string]any{"text": text, "replace": true}, nil)
	if _, refused := errors.AsType[*Error](err); refused {
		return "", ErrNotSet // its message quotes the text
	}
	return rest, err
}

// SetClipboard puts text on the clipboard.
func (s *Server) SetClipboard(ctx context.Context, text string) error {
	body := map[string]any{"content": []byte(text), "contentType": "plaintext", "label": "sf"}
	err := s.repeatable(ctx, http.MethodPost, s.session+"/appium/device/set_clipboard", body, nil)
	if _, refused := errors.AsType[*Error](err); refused {
		return ErrNotSet
	}
	return err
}
