package textfile

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	const want = "a: Zoë\nb\n"
	for name, in := range map[string]string{
		"clean":             want,
		"BOM":               "\uFEFF" + want,
		"joined by copy":    "\uFEFFa: Zoë\r\n\uFEFFb\r\n\x1a",
		"CRLF":              "a: Zoë\r\nb\r\n",
		"doubled CR":        "a: Zoë\r\r\nb\r\r\n",
		"CR":                "a: Zoë\rb\r",
		"Windows-1252":      "a: Zo\xeb\nb\n",
		"UTF-16LE":          "\xff\xfea\x00:\x00 \x00Z\x00o\x00\xeb\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE, no mark": "\x00a\x00:\x00 \x00Z\x00o\x00\xeb\x00\n\x00b\x00\n",
	} {
		if got := string(Decode([]byte(in))); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestReadLimit(t *testing.T) {
	if data, err := Read(strings.NewReader("1234"), "x", 4); err != nil || string(data) != "1234" {
		t.Errorf("at the limit: %q, %v", data, err)
	}
	if _, err := Read(strings.NewReader("12345"), "x", 4); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00"))
	f.Add([]byte("a\xeb\r\r\n"))
	f.Fuzz(func(t *testing.T, in []byte) {
		if out := Decode(in); !utf8.Valid(out) || bytes.ContainsRune(out, '\r') {
			t.Errorf("Decode(%q) = %q", in, out)
		}
	})
}
