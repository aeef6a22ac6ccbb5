package apk

import (
	"encoding/binary"
	"iter"
	"unicode/utf16"
)

// The kinds of chunk and of value in Android's ResourceTypes.h.
const (
	chunkStrings      = 0x0001
	chunkTable        = 0x0002
	chunkStartElement = 0x0102
	chunkEndElement   = 0x0103
	chunkResourceMap  = 0x0180
	chunkPackage      = 0x0200
	chunkType         = 0x0201

	typeReference = 0x01
	typeString    = 0x03
	typeBool      = 0x12
)

// maxString is the length at which a string is cut.
const maxString = 1024

// block is little-endian data in which whatever lies out of range reads as zero,
// so that no offset in a hostile file needs a check of its own.
type block []byte

func (b block) from(offset int) block {
	if offset < 0 || offset > len(b) {
		return nil
	}
	return b[offset:]
}

func (b block) u8(offset int) int { return int(b.u32(offset) & 0xff) }

func (b block) u16(offset int) int { return int(b.u32(offset) & 0xffff) }

func (b block) u32(offset int) uint32 {
	var word [4]byte
	copy(word[:], b.from(offset))
	return binary.LittleEndian.Uint32(word[:])
}

// body returns what follows a chunk's header.
func (b block) body() block { return b.from(b.u16(2)) }

// chunks yields the kind and the bytes of each whole chunk in b.
func (b block) chunks() iter.Seq2[int, block] {
	return func(yield func(int, block) bool) {
		for rest := b; ; {
			size := int(rest.u32(4))
			if size < 8 || size > len(rest) || !yield(rest.u16(0), rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// string returns an entry of a string pool chunk.
func (b block) string(index uint32) string {
	if index >= b.u32(8) {
		return ""
	}
	s := b.from(int(b.u32(20)) + int(b.body().u32(4*int(index))))
	if utf8 := b.u32(16)&0x100 != 0; utf8 {
		s = s.from(1 + s.u8(0)>>7) // its length in UTF-16
		n := s.u8(0)
		if s = s.from(1); n&0x80 != 0 {
			n, s = n&0x7f<<8|s.u8(0), s.from(1)
		}
		return string(s[:min(n, len(s), maxString)])
	}
	n := s.u16(0)
	if s = s.from(2); n&0x8000 != 0 {
		n, s = maxString, s.from(2)
	}
	units := make([]uint16, min(n, len(s)/2, maxString))
	for i := range units {
		units[i] = uint16(s.u16(2 * i))
	}
	return string(utf16.Decode(units))
}

// value is an attribute's or a resource's typed value.
type value struct {
	kind int
	data uint32
	text string
}

func newValue(kind int, data uint32, pool block) value {
	if kind == typeString {
		return value{kind: kind, text: pool.string(data)}
	}
	return value{kind: kind, data: data}
}
