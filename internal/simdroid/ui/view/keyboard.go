package view

import "image"

// The soft keys that do not type their own label.
const (
	ShiftKey  = "shift"
	DeleteKey = "backspace"
	EnterKey  = "enter"
)

// SoftKey is one key of the on-screen keyboard.
type SoftKey struct {
	Label  string
	Bounds image.Rectangle
}

// Keyboard returns the keys of a QWERTY keyboard that fills area.
func Keyboard(area image.Rectangle) []SoftKey {
	var keys []SoftKey
	// Widths are in twentieths of the keyboard: a letter is two.
	row, x := 0, 0
	add := func(label string, width int) {
		r := image.Rect(x*area.Dx()/20, row*area.Dy()/5, (x+width)*area.Dx()/20, (row+1)*area.Dy()/5)
		keys = append(keys, SoftKey{label, r.Add(area.Min)})
		x += width
	}
	letters := func(labels string) {
		for _, r := range labels {
			add(string(r), 2)
		}
	}
	letters("1234567890")
	row, x = 1, 0
	letters("qwertyuiop")
	row, x = 2, 1
	letters("asdfghjkl")
	row, x = 3, 0
	add(ShiftKey, 3)
	letters("zxcvbnm")
	add(DeleteKey, 3)
	row, x = 4, 0
	add("@", 3)
	add(",", 2)
	add(" ", 10)
	add(".", 2)
	add(EnterKey, 3)
	return keys
}
