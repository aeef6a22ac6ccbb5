package device

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func split(parts ...string) (lines []LogLine) {
	s := logSplitter{each: func(l LogLine) { lines = append(lines, l) }}
	for _, part := range parts {
		_, _ = s.Write([]byte(part))
	}
	return lines
}

func TestAFollowedLogIsTheSameHoweverItIsCut(t *testing.T) {
	const heading = "03-22 22:40:55.831  1234  1250 I Tag     : "
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for _, message := range rapid.SliceOf(rapid.StringMatching(`[ -~é]{0,30}`)).Draw(t, "messages") {
			lines = append(lines, rapid.SampledFrom([]string{heading, "--------- beginning of "}).Draw(t, "start")+message+rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end"))
		}
		log := strings.Join(lines, "")
		var parts []string
		for rest := log; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "cut")
			parts, rest = append(parts, rest[:n]), rest[n:]
		}
		if got, want := split(parts...), parseLog(log); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
	got := split(heading, strings.Repeat("x", 1<<20), "\n"+heading+"next\n")
	if len(got) != 2 || len(heading+got[0].Message) != maxFollowedLine || got[1].Message != "next" {
		t.Errorf("an endless line gave %.60v", got)
	}
}

func FuzzFollowedLog(f *testing.F) {
	f.Add("03-22 22:40:55.831  1  2 I Tag: a\r\nI/Tag( 1): b\n\n", 9)
	f.Fuzz(func(t *testing.T, log string, cut int) {
		cut = min(max(cut, 0), len(log))
		if whole, parts := split(log), split(log[:cut], log[cut:]); !slices.Equal(whole, parts) {
			t.Errorf("whole %v, in two %v", whole, parts)
		}
	})
}

func FuzzCapture(f *testing.F) {
	raw := func(width, height, format uint32, pixels int) []byte {
		header, _ := binary.Append(nil, binary.LittleEndian, [4]uint32{width, height, format})
		return append(header, bytes.Repeat([]byte{1, 2, 3, 4}, pixels)...)
	}
	for _, seed := range [][]byte{raw(2, 3, 1, 6), raw(2, 3, 2, 5), raw(0, 0, 1, 0), raw(1<<16, 1<<16, 1, 0), raw(2, 3, 4, 6), []byte(pngSignature)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, ok := parseRaw(data)
		if !ok || c.check() != nil {
			var err error
			if c, err = parsePNG(data); err != nil {
				return
			}
		}
		if picture, err := c.Decode(); err == nil && (picture.Rect.Size() != c.Size || c.Size.X < 1 || len(picture.Pix) < 4*c.Size.X*c.Size.Y) {
			t.Errorf("a capture of %v gave %v, with %d bytes", c.Size, picture.Rect, len(picture.Pix))
		}
	})
}
