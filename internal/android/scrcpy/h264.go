package scrcpy

import (
	"bytes"
	"fmt"
)

// The kinds of H.264's units that matter here.
const (
	unitSlice    = 1
	unitKeySlice = 5
	unitSPS      = 7
)

// Codec finds the sequence parameter set ahead of the picture in H.264 of Annex B
// form, and returns its profile and level as WebCodecs names them.
func Codec(data []byte) (name string, ok bool) {
	for {
		if _, data, ok = bytes.Cut(data, []byte{0, 0, 1}); !ok || len(data) < 4 {
			return "", false
		}
		switch data[0] & 0x1f {
		case unitSPS:
			return fmt.Sprintf("avc1.%x", data[1:4]), true
		case unitSlice, unitKeySlice:
			return "", false
		}
	}
}
