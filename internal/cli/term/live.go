package term

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Live is a block of lines at the foot of a terminal that is drawn again in place.
type Live struct {
	out   *Output
	shown []Styled
}

// Live returns an empty block. It is for an Output that Redraws.
func (o *Output) Live() *Live { return &Live{out: o} }

// Room returns how many lines the block can hold. The cursor cannot go back to
// a line that has scrolled away, and needs one of its own.
func (l *Live) Room() int {
	_, height := l.out.Size()
	return max(1, height-1)
}

// Draw replaces the block. What does not fit the terminal is cut off.
func (l *Live) Draw(lines []Styled) {
	if room := l.Room(); len(lines) > room {
		lines = append(lines[:room-1:room-1], l.out.Paint(Dim, fmt.Sprintf("… and %d more", len(lines)-room+1)))
	}
	if slices.Equal(lines, l.shown) {
		return
	}
	width, _ := l.out.Size()
	var b strings.Builder
	b.WriteString("\r")
	if len(l.shown) > 0 {
		b.WriteString(ansi.CursorUp(len(l.shown)))
	}
	for _, line := range lines {
		// Erasing after the text, not before it, avoids flicker.
		b.WriteString(ansi.Truncate(string(line), width-1, "…") + ansi.EraseLineRight + "\n")
	}
	b.WriteString(ansi.EraseScreenBelow)
	l.out.write(Styled(b.String()))
	l.shown = lines
}

// Clear removes the block.
func (l *Live) Clear() { l.Draw(nil) }
