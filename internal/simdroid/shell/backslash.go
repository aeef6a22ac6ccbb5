package shell

import (
	"strconv"
	"strings"
)

// Unbackslash interprets the escapes of echo and printf. It reports whether the
// text was cut short by \c.
func Unbackslash(text string) (string, bool) {
	text, _, cut := unbackslash(text)
	return text, cut
}

// unbackslash also returns what follows a \c, as it was.
func unbackslash(text string) (done, left string, cut bool) {
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(text, `\`)
		if rest == "" {
			return b.String() + text, "", false
		}
		b.WriteString(before)
		number := func(skip, base, width int) int {
			n := 0
			for text = rest[skip:]; width > 0 && text != ""; width-- {
				digit, err := strconv.ParseUint(text[:1], base, 8)
				if err != nil {
					break
				}
				n, text = n*base+int(digit), text[1:]
			}
			return n
		}
		text = rest[1:]
		switch c, i := rest[0], strings.IndexByte(`abefnrtv\'`, rest[0]); {
		case i >= 0:
			b.WriteByte("\a\b\x1b\f\n\r\t\v\\'"[i])
		case c == 'c':
			return b.String(), text, true
		case c == '0':
			b.WriteByte(byte(number(1, 8, 3)))
		case c >= '1' && c <= '7':
			b.WriteByte(byte(number(0, 8, 3)))
		case c == 'x':
			b.WriteByte(byte(number(1, 16, 2)))
		case c == 'u':
			b.WriteRune(rune(number(1, 16, 4)))
		default:
			b.WriteString(`\` + rest[:1])
		}
	}
}
