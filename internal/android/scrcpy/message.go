package scrcpy

import (
	"encoding/binary"
	"image"
	"math"
	"strings"
)

// The longest texts that one message holds, in bytes.
const (
	MaxText      = 300
	MaxClipboard = maxMessage - 14
	maxMessage   = 1 << 18
)

// MaxPointers is how many fingers a server follows at once.
const MaxPointers = 10

// Action is what a finger or a key does, by Android's numbers.
type Action byte

// The actions. A key has only the first two.
const (
	Down Action = iota
	Up
	Move
	// Cancel ends the gesture of all fingers. The server still counts each as down until its Up.
	Cancel
)

const (
	typeKey          = 0
	typeText         = 1
	typeTouch        = 2
	typeScroll       = 3
	typeGetClipboard = 8
	typeSetClipboard = 9
	typeRotate       = 11
	typeResetVideo   = 17
)

// Message is something to tell a server.
type Message interface{ appendTo([]byte) []byte }

// Position is a pixel of a screen. A server with video takes it for one of the
// video, and drops it if that has another size. One without takes it for the display's.
type Position struct{ At, Screen image.Point }

func (p Position) appendTo(b []byte) []byte {
	return append16(append32(b, p.At.X, p.At.Y), p.Screen.X, p.Screen.Y)
}

// Key presses or releases a key.
type Key struct {
	Action             Action
	Code, Repeat, Meta int
}

func (m Key) appendTo(b []byte) []byte {
	return append32(append(b, typeKey, byte(m.Action)), m.Code, m.Repeat, m.Meta)
}

// Text types up to MaxText bytes. The server drops what Android's keyboard has no keys for.
type Text string

func (m Text) appendTo(b []byte) []byte { return appendText(append(b, typeText), string(m), MaxText) }

// Touch moves a finger.
type Touch struct {
	Action  Action
	Pointer uint64
	Position
	// Pressure runs from 0 to 1.
	Pressure              float64
	ActionButton, Buttons int
}

func (m Touch) appendTo(b []byte) []byte {
	b = m.Position.appendTo(binary.BigEndian.AppendUint64(append(b, typeTouch, byte(m.Action)), m.Pointer))
	return append32(append16(b, fixed(m.Pressure*(1<<16), 0, math.MaxUint16)), m.ActionButton, m.Buttons)
}

// MaxScroll is the most notches that one Scroll holds.
const MaxScroll = 16

// Scroll turns a wheel, by notches to the right and up.
type Scroll struct {
	Position
	Right, Up float64
	Buttons   int
}

func (m Scroll) appendTo(b []byte) []byte {
	notches := func(n float64) int { return fixed(n/MaxScroll*(1<<15), math.MinInt16, math.MaxInt16) }
	return append32(append16(m.Position.appendTo(append(b, typeScroll)), notches(m.Right), notches(m.Up)), m.Buttons)
}

// GetClipboard asks for the clipboard. An empty one gets no answer.
type GetClipboard struct {
	// Copy presses the key for that first.
	Copy bool
}

func (m GetClipboard) appendTo(b []byte) []byte { return append(b, typeGetClipboard, flag(m.Copy)) }

// SetClipboard puts up to MaxClipboard bytes on the clipboard.
type SetClipboard struct {
	// Sequence, unless 0, comes back in a Reply.
	Sequence uint64
	Paste    bool
	Text     string
}

func (m SetClipboard) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint64(append(b, typeSetClipboard), m.Sequence)
	return appendText(append(b, flag(m.Paste)), m.Text, MaxClipboard)
}

// Rotate turns the screen between upright and on its side.
type Rotate struct{}

func (Rotate) appendTo(b []byte) []byte { return append(b, typeRotate) }

// ResetVideo restarts the encoder, which is the only way to ask for a key frame.
type ResetVideo struct{}

func (ResetVideo) appendTo(b []byte) []byte { return append(b, typeResetVideo) }

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func fixed(value, low, high float64) int {
	if math.IsNaN(value) {
		return 0
	}
	return int(min(max(value, low), high))
}

func append16(b []byte, values ...int) []byte {
	for _, v := range values {
		b = binary.BigEndian.AppendUint16(b, uint16(v)) //nolint:gosec // two's complement is meant
	}
	return b
}

func append32(b []byte, values ...int) []byte {
	for _, v := range values {
		b = binary.BigEndian.AppendUint32(b, uint32(v)) //nolint:gosec // two's complement is meant
	}
	return b
}

// appendText cuts text at limit, between characters.
func appendText(b []byte, text string, limit int) []byte {
	text = strings.ToValidUTF8(text[:min(len(text), limit)], "")
	return append(append32(b, len(text)), text...)
}
