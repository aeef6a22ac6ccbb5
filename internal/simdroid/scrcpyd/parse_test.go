package scrcpyd

import (
	"bytes"
	"image"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A message that is read whole cannot be read from any less.
func FuzzMessage(f *testing.F) {
	for kind := range byte(scanFile + 2) {
		f.Add(append([]byte{kind}, make([]byte, 40)...))
		f.Add(append([]byte{kind}, bytes.Repeat([]byte{0xff}, 40)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		if m, err := readMessage(r); err == nil {
			if _, err := readMessage(bytes.NewReader(data[:len(data)-r.Len()-1])); err == nil {
				t.Errorf("%+v does not need its last byte", m)
			}
		}
	})
}

func FuzzOptions(f *testing.F) {
	f.Add("scid=-1 log_level=warn max_fps=NaN video_codec_options=i-frame-interval:float=1e30,a=1 raw_stream=TRUE min_size_alignment=0")
	f.Fuzz(func(t *testing.T, line string) {
		o, err := parseOptions(append([]string{Version}, strings.Fields(line)...), func(string) {})
		if err == nil && (o.alignment < 1 || o.logLevel < 0 || !(o.keyInterval >= 0 && o.keyInterval <= 3600)) {
			t.Errorf("accepted %+v", o)
		}
	})
}

func TestVideoSizeFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(200, 4096)
		screen, limit := image.Pt(side.Draw(t, "w"), side.Draw(t, "h")), side.Draw(t, "limit")
		alignment := 1 << rapid.IntRange(0, 4).Draw(t, "alignment")
		size := videoSize(screen, limit, alignment)
		longer := min(limit, max(screen.X, screen.Y))
		if size.X%alignment != 0 || size.Y%alignment != 0 || min(size.X, size.Y) < 1 || max(size.X, size.Y) != longer-longer%alignment {
			t.Errorf("got %v", size)
		}
	})
}
