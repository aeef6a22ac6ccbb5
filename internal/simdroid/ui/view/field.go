package view

import (
	"image"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxFieldLength is the most characters that a field holds. Further ones are
// dropped, as with android:maxLength.
const MaxFieldLength = 10_000

// Field is the lasting state of an EditText.
type Field struct {
	Hint      string
	Password  bool
	MultiLine bool
	OnChange  func() // after each edit by the user
	OnEnter   func() // the editor action of a single-line field

	text           []rune
	cursor, anchor int // the selection lies between them
}

// Text returns what the field holds.
func (f *Field) Text() string { return string(f.text) }

// SetText replaces what the field holds and puts the cursor at the end.
func (f *Field) SetText(text string) {
	f.text = []rune(text)
	f.text = f.text[:min(len(f.text), MaxFieldLength)]
	f.MoveTo(len(f.text))
}

// Len returns the number of characters that the field holds.
func (f *Field) Len() int { return len(f.text) }

// Display returns what the field shows: its hint while it is empty, and
// bullets for a password.
func (f *Field) Display() string {
	switch {
	case len(f.text) == 0:
		return f.Hint
	case f.Password:
		return strings.Repeat("•", len(f.text))
	}
	return string(f.text)
}

// Selection returns the selected range. Without one, both ends are the cursor.
func (f *Field) Selection() (start, end int) {
	return min(f.cursor, f.anchor), max(f.cursor, f.anchor)
}

// SelectAll selects the whole text.
func (f *Field) SelectAll() { f.anchor, f.cursor = 0, len(f.text) }

// MoveTo puts the cursor before the character at i.
func (f *Field) MoveTo(i int) {
	f.cursor = max(0, min(i, len(f.text)))
	f.anchor = f.cursor
}

// Step moves the cursor one character left (-1) or right (+1), or to that end
// of the selection.
func (f *Field) Step(direction int) {
	switch start, end := f.Selection(); {
	case start == end:
		f.MoveTo(start + direction)
	case direction < 0:
		f.MoveTo(start)
	default:
		f.MoveTo(end)
	}
}

// Insert types r over the selection.
func (f *Field) Insert(r rune) {
	if start, end := f.Selection(); len(f.text)-(end-start) < MaxFieldLength {
		f.replace(start, end, r)
	}
}

// Paste puts text over the selection, in one edit.
func (f *Field) Paste(text string) {
	start, end := f.Selection()
	with := []rune(text)
	f.replace(start, end, with[:min(len(with), MaxFieldLength-len(f.text)+end-start)]...)
}

// Delete removes the selection, or else the character before (-1) or after
// (+1) the cursor.
func (f *Field) Delete(direction int) {
	if f.cursor == f.anchor {
		f.anchor = max(0, min(f.cursor+direction, len(f.text)))
	}
	if start, end := f.Selection(); start < end {
		f.replace(start, end)
	}
}

func (f *Field) replace(start, end int, with ...rune) {
	f.text = slices.Replace(f.text, start, end, with...)
	f.MoveTo(start + len(with))
	if f.OnChange != nil {
		f.OnChange()
	}
}

// Lines returns what the field shows, broken at a width in ems.
func (f *Field) Lines(advance Advance, width float64) []string {
	if !f.MultiLine {
		return []string{f.Display()}
	}
	return advance.Wrap(f.Display(), width)
}

// Locate returns the line and column of the character at i.
func Locate(lines []string, i int) (line, column int) {
	for line < len(lines)-1 {
		n := utf8.RuneCountInString(lines[line])
		if i < n {
			break
		}
		i -= n
		line++
	}
	return line, i
}

// Caret moves the cursor of a field as it is laid out on screen.
type Caret struct {
	field *Field
	area  image.Rectangle
	size  float64
	lines []string
}

// Caret returns the caret of v, which has a Field.
func (m Metrics) Caret(v *View) Caret {
	c := Caret{field: v.Field, area: m.Inner(v), size: m.TextSize(v)}
	c.lines = v.Field.Lines(Estimate, float64(c.area.Dx())/c.size)
	return c
}

// Touch puts the cursor at the character nearest to p.
func (c Caret) Touch(p image.Point) {
	p = p.Sub(c.area.Min)
	c.move(int(float64(p.Y)/(c.size*LineHeight)), float64(p.X)/c.size)
}

// Home moves to the start of the cursor's line, not of the text.
func (c Caret) Home() { line, _ := Locate(c.lines, c.field.cursor); c.move(line, 0) }

// End moves to the end of the cursor's line, not of the text.
func (c Caret) End() { line, _ := Locate(c.lines, c.field.cursor); c.move(line, math.Inf(1)) }

// Climb moves one line up (-1) or down (+1).
func (c Caret) Climb(direction int) {
	line, column := Locate(c.lines, c.field.cursor)
	switch to := line + direction; {
	case to < 0:
		c.field.MoveTo(0)
	case to >= len(c.lines):
		c.field.MoveTo(c.field.Len())
	default:
		c.move(to, Estimate.Width(string([]rune(c.lines[line])[:column])))
	}
}

func (c Caret) move(line int, x float64) {
	line = max(0, min(line, len(c.lines)-1))
	i := 0
	for _, above := range c.lines[:line] {
		i += utf8.RuneCountInString(above)
	}
	text := []rune(c.lines[line])
	if line < len(c.lines)-1 {
		text = text[:len(text)-1] // past its last character is the next line
	}
	for _, r := range text {
		if x < Estimate(r)/2 {
			break
		}
		x -= Estimate(r)
		i++
	}
	c.field.MoveTo(i)
}
