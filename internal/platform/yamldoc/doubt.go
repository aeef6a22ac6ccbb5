package yamldoc

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What a word processor puts in the place of " and ', and of a list's "- ".
const (
	curlyOpen  = "“‘„‚"
	curlyClose = "”’“‘"
	bullets    = "–—•"

	notADash = `%q starts no list item in YAML; write "- ", with a plain hyphen`
)

// Doubts lists the values in n that are valid YAML, and yet most likely not what
// was meant: those that a word processor, a chat or a web page has changed. A
// value in quotes is never in doubt, and no message repeats a value. n may be nil.
// A doubt is a warning: a file that has one is read as it stands.
func Doubts(n *Node) []*Error {
	if n == nil {
		return nil
	}
	if why := doubt(n); why != "" {
		return []*Error{{n.Line, n.Column, why}}
	}
	var all []*Error
	for _, item := range n.Items {
		all = append(all, Doubts(item)...)
	}
	for _, f := range n.Fields {
		if k := f.Key; bullet(k.Value) != "" && !k.Quoted {
			all = append(all, &Error{k.Line, k.Column, fmt.Sprintf(notADash, bullet(k.Value))})
		}
		if v := f.Value; bullet(v.Value) != "" && !v.Quoted && v.Line > f.Key.Line {
			all = append(all, &Error{v.Line, v.Column, fmt.Sprintf(notADash, bullet(v.Value))})
		} else {
			all = append(all, Doubts(v)...)
		}
	}
	return all
}

func doubt(n *Node) string {
	if n.Kind != Scalar || n.Quoted {
		return ""
	}
	first, size := utf8.DecodeRuneInString(n.Value)
	last, _ := utf8.DecodeLastRuneInString(n.Value)
	// Within [ ], a comma in the text leaves the opening quote on an item of its own.
	if strings.ContainsRune(curlyOpen, first) && (strings.ContainsRune(curlyClose, last) || !strings.ContainsAny(n.Value[size:], curlyClose)) {
		return fmt.Sprintf(`the curly quote %c is part of the text to YAML; write " in its place, or put " around it if it is meant`, first)
	}
	for _, c := range []rune{first, last} {
		if unicode.Is(unicode.Zs, c) || c == '\u200b' || c == '\uFEFF' {
			return fmt.Sprintf("this text starts or ends with a special space (%U), as text copied from a web page can; remove it, or put the text in quotes", c)
		}
	}
	return ""
}

// bullet returns the mark that text starts with in the place of a list's dash, or "".
func bullet(text string) string {
	if c, size := utf8.DecodeRuneInString(text); strings.ContainsRune(bullets, c) && strings.HasPrefix(text[size:], " ") {
		return text[:size]
	}
	return ""
}
