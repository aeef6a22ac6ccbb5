package view

import "strings"

// LineHeight is the distance between lines of text, in ems.
const LineHeight = 1.3

// Advance returns a character's width in ems.
type Advance func(rune) float64

// Estimate is a little wider than the font that draws the screen. Layout uses
// it so that an Android which is never photographed never loads a font.
var Estimate Advance = func(r rune) float64 {
	switch {
	case r >= 0x2E80 || r == 'm' || r == 'w' || r == 'M' || r == 'W' || r == '@':
		return 0.95
	case r == ' ' || r == 'i' || r == 'l' || r == 'j' || r == 't' || r == 'f' || r == '.' || r == ',':
		return 0.33
	case r >= 'A' && r <= 'Z':
		return 0.74
	}
	return 0.58
}

// Width returns the width of text in ems.
func (advance Advance) Width(text string) float64 {
	w := 0.0
	for _, r := range text {
		w += advance(r)
	}
	return w
}

// Wrap breaks text into lines of at most width ems, after spaces where it can.
// The lines, joined, are text again.
func (advance Advance) Wrap(text string, width float64) []string {
	var lines []string
	for {
		end := advance.lineEnd(text, width)
		lines = append(lines, text[:end])
		if end == len(text) && !strings.HasSuffix(text, "\n") {
			return lines
		}
		text = text[end:]
	}
}

func (advance Advance) lineEnd(text string, width float64) int {
	afterSpace := 0
	for i, r := range text {
		width -= advance(r)
		switch {
		case r == '\n':
			return i + 1
		case r == ' ':
			afterSpace = i + 1
		case width < -1e-6 && afterSpace > 0:
			return afterSpace
		case width < -1e-6 && i > 0:
			return i
		}
	}
	return len(text)
}
