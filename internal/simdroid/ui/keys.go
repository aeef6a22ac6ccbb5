package ui

import (
	"image"
	"slices"
	"unicode"

	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// The bits of a key's meta state, as in KeyEvent.
const (
	MetaShift = 0x1
	MetaCtrl  = 0x1000
)

// The key codes that do something, as in KeyEvent.
const (
	keyHome        = 3
	keyBack        = 4
	key0           = 7
	keyUp          = 19
	keyDown        = 20
	keyLeft        = 21
	keyRight       = 22
	keyPower       = 26
	keyA           = 29
	keyComma       = 55
	keyTab         = 61
	keySpace       = 62
	keyEnter       = 66
	keyDel         = 67
	keyGrave       = 68
	keyMenu        = 82
	keyEscape      = 111
	keyForwardDel  = 112
	keyMoveHome    = 122
	keyMoveEnd     = 123
	keyNumpadEnter = 160
	keySleep       = 223
	keyWakeUp      = 224
	keyCut         = 277
	keyCopy        = 278
	keyPaste       = 279
)

// Key presses and releases the key with a KeyEvent code.
func (m *Manager) Key(code, meta int) {
	m.mu.Lock()
	defer m.changed()
	switch {
	case code == keyPower:
		m.setPower(m.asleep)
	case code == keySleep || code == keyWakeUp:
		m.setPower(code == keyWakeUp)
	case m.asleep:
	case code == keyMenu:
		m.dismissKeyguard()
	case code == keyHome:
		m.home()
	default:
		if w := m.window(); w.Context != nil {
			w.key(code, meta)
		}
	}
}

// Text types into the focused field. A newline is Enter and a tab is Tab.
func (m *Manager) Text(text string) {
	m.mu.Lock()
	defer m.changed()
	for _, r := range text {
		c := m.active()
		switch {
		case c == nil:
			return
		case r == '\n':
			m.window().key(keyEnter, 0)
		case r == '\t':
			m.window().key(keyTab, 0)
		case c.focus != nil:
			c.focus.Insert(r)
		}
	}
}

func (m *Manager) home() {
	if !m.locked {
		m.alert = nil
		m.goHome()
	}
}

func (w placed) back() {
	if w.OnBack != nil {
		w.OnBack()
	} else {
		w.Finish()
	}
}

func (w placed) key(code, meta int) {
	switch {
	case code == keyBack && !w.Keyboard().Empty():
		w.m.keyboard = false
	case code == keyBack, code == keyEscape && w.Floating:
		w.back()
	case code == keyTab && meta&MetaShift != 0:
		w.moveFocus(-1)
	case code == keyTab:
		w.moveFocus(+1)
	default:
		fields := w.fields()
		if i := w.focusIndex(fields); i >= 0 {
			w.edit(fields[i], code, meta)
		}
	}
}

func (w placed) edit(v *view.View, code, meta int) {
	f, ctrl := v.Field, meta&MetaCtrl != 0
	if shortcut := map[rune]int{'x': keyCut, 'c': keyCopy, 'v': keyPaste}[character(code, false)]; ctrl && shortcut != 0 {
		code = shortcut
	}
	switch code {
	case keyCut, keyCopy:
		if start, end := f.Selection(); start < end && !f.Password {
			w.m.setClipboard(string([]rune(f.Text())[start:end]))
			if code == keyCut {
				f.Delete(-1)
			}
		}
	case keyDel:
		f.Delete(-1)
	case keyForwardDel:
		f.Delete(+1)
	case keyPaste:
		if w.m.clipboard.Text != "" {
			f.Paste(w.m.clipboard.Text)
		}
	case keyLeft:
		f.Step(-1)
	case keyRight:
		f.Step(+1)
	case keyUp:
		w.Metrics().Caret(v).Climb(-1)
	case keyDown:
		w.Metrics().Caret(v).Climb(+1)
	case keyMoveHome:
		w.Metrics().Caret(v).Home()
		if ctrl {
			f.MoveTo(0)
		}
	case keyMoveEnd:
		w.Metrics().Caret(v).End()
		if ctrl {
			f.MoveTo(f.Len())
		}
	case keyEnter, keyNumpadEnter:
		w.enter(f)
	default:
		if r := character(code, meta&MetaShift != 0); r != 0 && !ctrl {
			f.Insert(r)
		} else if code == keyA {
			f.SelectAll()
		}
	}
}

func (w placed) enter(f *view.Field) {
	switch fields := w.fields(); {
	case f.MultiLine:
		f.Insert('\n')
	case f.OnEnter != nil:
		f.OnEnter()
	case w.focusIndex(fields) < len(fields)-1:
		w.moveFocus(+1)
	default:
		w.m.keyboard = false
	}
}

func (w placed) fields() []*view.View {
	var fields []*view.View
	for v := range w.Root.All() {
		if v.Field != nil && !v.Is(view.Disabled|view.Invisible) {
			fields = append(fields, v)
		}
	}
	return fields
}

func (w placed) focusIndex(fields []*view.View) int {
	return slices.IndexFunc(fields, func(v *view.View) bool { return v.Field == w.focus })
}

// moveFocus goes to the next or the previous field, and round at the ends.
func (w placed) moveFocus(direction int) {
	if fields := w.fields(); len(fields) > 0 {
		w.focus = fields[(w.focusIndex(fields)+direction+len(fields))%len(fields)].Field
		w.reveal = true
	}
}

// character returns what a key types on a US keyboard, or 0.
func character(code int, shift bool) rune {
	for _, run := range [...]struct {
		first          int
		plain, shifted string
	}{
		{key0, "0123456789*#", ")!@#$%^&*(*#"},
		{keyA, "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"},
		{keyComma, ",.", "<>"},
		{keySpace, " ", " "},
		{keyGrave, "`-=[]\\;'/@", "~_+{}|:\"?@"},
	} {
		if i := code - run.first; i >= 0 && i < len(run.plain) {
			if shift {
				return rune(run.shifted[i])
			}
			return rune(run.plain[i])
		}
	}
	return 0
}

func (w placed) pressSoftKey(p image.Point) {
	area := w.Keyboard()
	area.Max.Y -= w.Metrics().Px(barHeight)
	keys := view.Keyboard(area)
	i := slices.IndexFunc(keys, func(k view.SoftKey) bool { return p.In(k.Bounds) })
	if i < 0 {
		return
	}
	switch label := keys[i].Label; label {
	case view.ShiftKey:
		w.m.shifted = !w.m.shifted
	case view.DeleteKey:
		w.focus.Delete(-1)
	case view.EnterKey:
		w.enter(w.focus)
	default:
		r := rune(label[0])
		if w.m.shifted {
			r, w.m.shifted = unicode.ToUpper(r), false
		}
		w.focus.Insert(r)
	}
}
