package term

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean returns s as one line that a terminal only displays. Control
// characters, marks that reorder text and bytes that are not UTF-8 are spelled
// out, as in \x1b, so that nothing is hidden either.
func Clean(s string) string { return clean(s, "") }

// CleanLines is Clean for text whose line ends and tabs are kept.
func CleanLines(s string) string { return clean(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func clean(s, keep string) string {
	var b strings.Builder
	b.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case !steers(r), strings.ContainsRune(keep, r):
			b.WriteString(s[:size])
		default:
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
		s = s[size:]
	}
	return b.String()
}

// steers reports whether r does something to a terminal other than show.
func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// cleaner applies CleanLines to a stream.
type cleaner struct {
	w    io.Writer
	held []byte // the end of the last write, if the next may complete it
}

func (c *cleaner) Write(p []byte) (int, error) {
	c.held = append(c.held, p...)
	whole := len(c.held)
	for i := max(0, whole-utf8.UTFMax+1); i < len(c.held); i++ {
		if rest := c.held[i:]; !utf8.FullRune(rest) || string(rest) == "\r" {
			whole = i
			break
		}
	}
	return len(p), c.flush(whole)
}

func (c *cleaner) Close() error { return c.flush(len(c.held)) }

func (c *cleaner) flush(n int) error {
	_, err := io.WriteString(c.w, CleanLines(string(c.held[:n])))
	c.held = append(c.held[:0], c.held[n:]...)
	return err
}
