package term

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Output is a stream that a command prints to. With only W set, it is a pipe.
type Output struct {
	W        io.Writer
	Terminal bool // a person reads it
	Redraws  bool // it understands moving the cursor
	Color    bool
	Measure  func() (width, height int) // may be nil

	err error
}

// Styled is text that is clean already and may hold this package's own escapes.
type Styled string

// Style is a way to make text stand out.
type Style string

// The styles, as parameters of the escape sequence SGR.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Sprintf is fmt.Sprintf with each operand cleaned, unless it is Styled. The
// format is trusted.
func Sprintf(format string, args ...any) Styled {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = arg
		if v := reflect.ValueOf(arg); !v.CanInt() && !v.CanUint() && !v.CanFloat() {
			safe[i] = text(arg)
		}
	}
	return Styled(fmt.Sprintf(format, safe...))
}

func text(v any) Styled {
	if s, ok := v.(Styled); ok {
		return s
	}
	return Styled(Clean(fmt.Sprint(v)))
}

// Lines cleans text of several lines.
func Lines(s string) Styled { return Styled(CleanLines(s)) }

// Paint returns v in a style, if o shows colour.
func (o *Output) Paint(style Style, v any) Styled {
	s := text(v)
	if !o.Color || style == Plain || s == "" {
		return s
	}
	return "\x1b[" + Styled(style) + "m" + s + "\x1b[0m"
}

// Size returns the terminal's columns and rows, or 80 by 24 if they are unknown.
func (o *Output) Size() (width, height int) {
	if o.Measure != nil {
		if width, height = o.Measure(); width > 0 && height > 0 {
			return width, height
		}
	}
	return 80, 24
}

// Err returns the first error of a write to o, such as that of a full disk.
func (o *Output) Err() error { return o.err }

func (o *Output) write(s Styled) {
	if s == "" {
		return
	}
	if _, err := io.WriteString(o.W, string(s)); o.err == nil {
		o.err = err
	}
}

// Linef prints what Sprintf returns, and ends the line.
func (o *Output) Linef(format string, args ...any) { o.write(Sprintf(format, args...) + "\n") }

// Print prints lines that are ready.
func (o *Output) Print(lines ...Styled) {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(string(line))
		b.WriteByte('\n')
	}
	o.write(Styled(b.String()))
}

// Data lets fill write a file's or a program's bytes: exactly as they are into
// a pipe, and cleaned onto a terminal.
func (o *Output) Data(fill func(io.Writer) error) error {
	if !o.Terminal {
		return fill(o.W)
	}
	c := &cleaner{w: o.W}
	if err := fill(c); err != nil {
		return err
	}
	return c.Close()
}

// Text is Data for text in hand.
func (o *Output) Text(s string) {
	if o.Terminal {
		s = CleanLines(s)
	}
	o.write(Styled(s))
}

// JSON prints v, indented. It escapes what JSON lets pass but a terminal obeys.
func (o *Output) JSON(v any) error {
	var encoded bytes.Buffer
	enc := json.NewEncoder(&encoded)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return err
	}
	var b strings.Builder
	b.Grow(encoded.Len())
	for _, r := range encoded.String() {
		if r != '\n' && steers(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	o.write(Styled(b.String()))
	return nil
}

// Table lines up cells in columns.
type Table struct {
	rows [][]Styled
}

// Table starts a table with a row of headings, unless there are none.
func (o *Output) Table(headings ...string) *Table {
	t := &Table{}
	if len(headings) > 0 {
		cells := make([]any, len(headings))
		for i, heading := range headings {
			cells[i] = o.Paint(Bold, heading)
		}
		t.Row(cells...)
	}
	return t
}

// Row adds a row. Cells that are not Styled are cleaned.
func (t *Table) Row(cells ...any) {
	row := make([]Styled, len(cells))
	for i, cell := range cells {
		row[i] = text(cell)
	}
	t.rows = append(t.rows, row)
}

// maxColumn keeps one long cell from pushing every other row's off the screen.
const maxColumn = 48

// Lines returns the rows, aligned by the width that a terminal gives them.
func (t *Table) Lines() []Styled {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if w := ansi.StringWidth(string(cell)); w <= maxColumn {
				widths[i] = max(widths[i], w)
			}
		}
	}
	lines := make([]Styled, len(t.rows))
	for n, row := range t.rows {
		var b strings.Builder
		for i, cell := range row {
			b.WriteString(string(cell))
			b.WriteString(strings.Repeat(" ", 2+max(0, widths[i]-ansi.StringWidth(string(cell)))))
		}
		lines[n] = Styled(strings.TrimRight(b.String(), " "))
	}
	return lines
}
