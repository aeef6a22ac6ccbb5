package scrcpyd

import (
	"fmt"
	"image"
	"io"
	"strings"
)

// The types of control messages, in the order of their numbers.
const (
	injectKeycode = iota
	injectText
	injectTouch
	injectScroll
	backOrScreenOn
	expandNotifications
	expandSettings
	collapsePanels
	getClipboard
	setClipboard
	setDisplayPower
	rotateDevice
	uhidCreate
	uhidInput
	uhidDestroy
	openKeyboardSettings
	startApp
	resetVideo
	cameraTorch
	cameraZoomIn
	cameraZoomOut
	resizeDisplay
	scanFile
)

// maxMessage is the most that scrcpy's client sends, and so the longest text that is read.
const maxMessage = 1 << 18

// message is a control message. Its kind says which fields count.
type message struct {
	kind, action      int
	code, meta        int // of a key; or code is the key that copies
	pointer, sequence int64
	at, size          image.Point
	button, buttons   int // the one that changes, and those that are down
	steps             float64
	text              string
	on                bool
}

// protocolError is a message that cannot be read.
type protocolError string

func (e protocolError) Error() string {
	return "com.genymobile.scrcpy.control.ControlProtocolException: " + string(e)
}

// fields reads big-endian fields, and keeps the first error.
type fields struct {
	r   io.Reader
	err error
}

func (f *fields) bytes(n int64) []byte {
	if n > maxMessage && f.err == nil {
		f.err = protocolError(fmt.Sprintf("A field of %d bytes is longer than a message may be", n))
	}
	if f.err != nil {
		return nil
	}
	b := make([]byte, n)
	if _, f.err = io.ReadFull(f.r, b); f.err != nil {
		return nil
	}
	return b
}

func (f *fields) number(size int64) (n int64) {
	for _, digit := range f.bytes(size) {
		n = n<<8 | int64(digit)
	}
	return n
}

func (f *fields) u8() int  { return int(f.number(1)) }
func (f *fields) u16() int { return int(f.number(2)) }
func (f *fields) i32() int { return int(int32(f.number(4))) }

func (f *fields) text(lengthSize int64) string {
	return strings.ToValidUTF8(string(f.bytes(f.number(lengthSize))), "\uFFFD")
}

func (f *fields) position() (at, size image.Point) {
	return image.Pt(f.i32(), f.i32()), image.Pt(f.u16(), f.u16())
}

func readMessage(r io.Reader) (message, error) {
	f := &fields{r: r}
	m := message{kind: f.u8()}
	switch m.kind {
	case injectKeycode:
		m.action, m.code, _, m.meta = f.u8(), f.i32(), f.i32(), f.i32() // the third counts repeats
	case injectText, scanFile:
		m.text = f.text(4)
	case injectTouch:
		m.action, m.pointer = f.u8(), f.number(8)
		m.at, m.size = f.position()
		_, m.button, m.buttons = f.u16(), f.i32(), f.i32() // the first is the pressure
	case injectScroll:
		m.at, m.size = f.position()
		_, m.steps, m.buttons = f.u16(), float64(int16(f.u16()))/(1<<15)*16, f.i32() // nothing here scrolls sideways
	case backOrScreenOn:
		m.action = f.u8()
	case getClipboard:
		m.code = f.u8()
	case setClipboard:
		m.sequence, m.on, m.text = f.number(8), f.u8() != 0, f.text(4)
	case setDisplayPower, cameraTorch:
		m.on = f.u8() != 0
	case uhidCreate:
		_, m.text, _ = f.bytes(6), f.text(1), f.text(2) // three ids, a name and a descriptor
	case uhidInput:
		_, _ = f.u16(), f.text(2)
	case uhidDestroy:
		f.u16()
	case startApp:
		m.text = f.text(1)
	case resizeDisplay:
		m.size = image.Pt(f.u16(), f.u16())
	case expandNotifications, expandSettings, collapsePanels, rotateDevice, openKeyboardSettings, resetVideo, cameraZoomIn, cameraZoomOut:
	default:
		return m, protocolError(fmt.Sprint("Unknown event type: ", m.kind))
	}
	return m, f.err
}
