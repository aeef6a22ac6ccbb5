// Package textfile turns the files that people, editors and shells save into
// plain UTF-8, so that every parser reads their ordinary variants alike.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// ErrTooLarge is wrapped by the error for an input past its limit.
var ErrTooLarge = errors.New("too large")

// Read returns all of r, or refuses as soon as it has more than limit bytes.
// The error calls the input name.
func Read(r io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is %w: the limit is %s", name, ErrTooLarge, humanize.IBytes(uint64(limit)))
	}
	return data, nil
}

// ReadFile is Read for a named file.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(f, path, limit)
}

// Decode returns data as UTF-8 with no byte order mark and with \n line ends.
// It reads UTF-8 and UTF-16, and takes bytes that are neither for Windows-1252.
func Decode(data []byte) []byte {
	data = toUTF8(data)
	for bytes.HasPrefix(data, []byte("\uFEFF")) {
		data = data[len("\uFEFF"):]
	}
	// A terminal between Android and Windows doubles the carriage return.
	for _, end := range [][]byte{[]byte("\r\r\n"), []byte("\r\n"), []byte("\r")} {
		if bytes.Contains(data, end) { // ReplaceAll copies even if it finds none
			data = bytes.ReplaceAll(data, end, []byte("\n"))
		}
	}
	// Files that were joined keep each one's mark, and Windows's copy ends them with Ctrl-Z.
	if bytes.Contains(data, []byte("\n\uFEFF")) {
		data = joint.ReplaceAllLiteral(data, []byte("\n"))
	}
	return bytes.TrimRight(data, "\x1a")
}

var joint = regexp.MustCompile("\n\uFEFF+")

func toUTF8(data []byte) []byte {
	if order, ok := utf16Order(data); ok {
		if out, err := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data); err == nil {
			return out
		}
	}
	if utf8.Valid(data) {
		return data
	}
	// Byte by byte, so that one stray byte does not garble the UTF-8 around it.
	out := make([]byte, 0, len(data)+len(data)/8)
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		out = utf8.AppendRune(out, r)
		data = data[size:]
	}
	return out
}

// utf16Order recognises UTF-16 by its mark, or by two leading ASCII characters.
func utf16Order(b []byte) (unicode.Endianness, bool) {
	switch {
	case bytes.HasPrefix(b, []byte{0xFF, 0xFE}), len(b) >= 4 && b[0] != 0 && b[1] == 0 && b[2] != 0 && b[3] == 0:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(b, []byte{0xFE, 0xFF}), len(b) >= 4 && b[0] == 0 && b[1] != 0 && b[2] == 0 && b[3] != 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}
