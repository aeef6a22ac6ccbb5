package mask

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// maxSlashes is how many backslashes begin an escape that was quoted three times.
	maxSlashes = 8
	// maxEscape is the most bytes from one %, \ or & to the end of its escape or the next of them.
	maxEscape = 12
	// maxReading is the most bytes that spell one character: a surrogate pair.
	maxReading = 2 * (maxSlashes + len("uD83D"))
)

// A reading is a character that a text may begin with, and the bytes that spell it.
type reading struct {
	char rune
	size int
}

// read appends every reading of the start of a text that is not empty.
func read(to []reading, text string) []reading {
	char, size := utf8.DecodeRuneInString(text)
	to = append(to, reading{char, size})
	switch char {
	case '+':
		return append(to, reading{' ', 1})
	case '%':
		return readPercent(readPercent(to, text, "%"), text, "%25")
	case '\\':
		return readSlashes(to, text)
	case '&':
		return readEntity(to, text)
	}
	return to
}

// readPercent reads the bytes of one character, each as lead and two hex digits.
func readPercent(to []reading, text, lead string) []reading {
	var bytes [utf8.UTFMax]byte
	for n := range bytes {
		rest, led := strings.CutPrefix(text[n*(len(lead)+2):], lead)
		b, ok := hexNumber(rest, 2)
		if !led || !ok {
			break
		}
		if bytes[n] = byte(b); utf8.FullRune(bytes[:n+1]) {
			char, _ := utf8.DecodeRune(bytes[:n+1])
			if to = append(to, reading{char, (n + 1) * (len(lead) + 2)}); char == '+' {
				to = append(to, reading{' ', len(lead) + 2})
			}
			break
		}
	}
	return to
}

func hexNumber(text string, digits int) (n rune, ok bool) {
	if len(text) < digits {
		return 0, false
	}
	for _, c := range []byte(text[:digits]) {
		switch lower := c | 0x20; {
		case '0' <= c && c <= '9':
			n = n<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			n = n<<4 | rune(lower-'a'+10)
		default:
			return 0, false
		}
	}
	return n, true
}

func slashes(text string) (n int) {
	for n < min(len(text), maxSlashes) && text[n] == '\\' {
		n++
	}
	return n
}

// readSlashes reads the escapes of JSON, of Go and of regular expressions, which may have been quoted again.
func readSlashes(to []reading, text string) []reading {
	n := slashes(text)
	for size := 2; size <= n; size *= 2 {
		to = append(to, reading{'\\', size})
	}
	if n == len(text) {
		return to
	}
	c, rest := text[n], text[n+1:]
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		return append(to, reading{rune("\a\b\f\n\r\t\v"[i]), n + 1})
	}
	var digits int
	switch c {
	case 'x':
		digits = 2
	case 'u':
		digits = 4
	case 'U':
		digits = 8
	default:
		if strings.IndexByte(" !\"#$%&'()*+,-./:;<=>?@[]^_`{|}~", c) >= 0 {
			to = append(to, reading{rune(c), n + 1})
		}
		return to
	}
	char, ok := hexNumber(rest, digits)
	if !ok {
		return to
	}
	size := n + 1 + digits
	if again := slashes(text[size:]); utf16.IsSurrogate(char) && again > 0 && strings.HasPrefix(text[size+again:], "u") {
		if low, ok := hexNumber(text[size+again+1:], 4); ok {
			char, size = utf16.DecodeRune(char, low), size+again+5
		}
	}
	return append(to, reading{char, size})
}

var entities = map[string]rune{"amp": '&', "lt": '<', "gt": '>', "quot": '"', "apos": '\''}

func readEntity(to []reading, text string) []reading {
	name, _, closed := strings.Cut(text[1:min(len(text), maxEscape)], ";")
	if !closed {
		return to
	}
	char, ok := entities[name]
	if number, numeric := strings.CutPrefix(name, "#"); numeric && number != "" {
		base := 10
		if number[0]|0x20 == 'x' {
			number, base = number[1:], 16
		}
		n, err := strconv.ParseUint(number, base, 21)
		char, ok = rune(n), err == nil
	}
	if !ok {
		return to
	}
	return append(to, reading{char, len(name) + 2})
}
