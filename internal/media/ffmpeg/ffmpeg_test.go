package ffmpeg

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

// halves is a square that is red on the left and blue on the right.
const halves = "-f lavfi -i color=red:s=32x32:r=10:d=0.3,drawbox=x=16:c=blue:t=fill"

func firstFrame(t *testing.T, path string, mirror bool) (first []byte, err error) {
	t.Helper()
	file, err := Probe(t.Context(), path)
	lab.Check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = Encode(ctx, Job{Format: Format{64, 32, 10, 2, mirror}, Picture: &file}, func(frame []byte) {
		if cancel(); first == nil {
			first = frame
		}
	}, nil)
	return first, err
}

func TestPicturesKeepTheirShape(t *testing.T) {
	for _, c := range []struct {
		name, made string
		mirror     bool
		want       string
	}{
		{"plain.jpg", halves + " -frames:v 1", false, "black red blue black"},
		{"mirrored.mp4", halves, true, "black blue red black"},
		{"wide pixels.mkv", halves + ",setsar=2", false, "red red blue blue"},
		{"on nothing.png", "-f lavfi -i color=black@0:s=32x32,format=rgba -frames:v 1", false, "black white white black"},
	} {
		frame, err := firstFrame(t, lab.Media(t, c.name, c.made), c.mirror)
		if frame == nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		if got := lab.Colours(t, frame, 4); got != c.want {
			t.Errorf("%s is %s, want %s", c.name, got, c.want)
		}
	}
}

func TestProbeLooksPastTheFirstSecondAndATag(t *testing.T) {
	whole := lab.Media(t, "whole.mp4", "-f lavfi -i color=s=16x16:r=5:d=4 -f lavfi -i sine=d=4:r=8000")
	for name, c := range map[string]struct {
		made string
		kind api.MediaKind
	}{
		"trimmed.mp4":    {"-ss 2 -i " + whole + " -c copy", api.MediaVideo},
		"fragmented.mp4": {"-i " + whole + " -c copy -movflags frag_keyframe+empty_moov", api.MediaVideo},
		"tagged.aac":     {"-i " + whole + " -c copy -write_id3v2 1 -metadata title=" + strings.Repeat("x", HeadBytes), api.MediaSound},
	} {
		if file, err := Probe(t.Context(), lab.Media(t, name, c.made)); err != nil || file.Kind != c.kind || !file.HasSound {
			t.Errorf("%s: %+v, %v", name, file, err)
		}
	}
}

func TestProbeRefuses(t *testing.T) {
	secret := lab.Media(t, "secret.ts", halves+" -c:v libx264 -muxrate 400k")
	whole, err := os.ReadFile(lab.Media(t, "whole.mp4", halves))
	lab.Check(t, err)
	photo, err := os.ReadFile(lab.Media(t, "whole.jpg", "-f lavfi -i testsrc -frames:v 1"))
	lab.Check(t, err)
	huge := "BM\x00\x00\x00\x00\x00\x00\x00\x00\x3e\x00\x00\x00\x28\x00\x00\x00\x00\x40\x00\x00\x00\x40\x00\x00\x01\x00\x01\x00" + strings.Repeat("\x00", 600)
	playlist := "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + secret + "\n#EXT-X-ENDLIST\n"
	for name, c := range map[string][2]string{
		"empty.mp4":    {"", "not a file of"},
		"list.m3u8":    {playlist, "not a file of"},
		"concat.mp4":   {"ffconcat version 1.0\nfile " + secret + "\n", "not a file of"},
		"tagged.m3u8":  {"ID3\x03\x00\x00\x00\x00\x00\x00" + playlist, "damaged"},
		"cut.mp4":      {string(whole[:len(whole)/2]), "cut short"},
		"cut.jpg":      {string(photo[:len(photo)/2]), "cut short"},
		"headless.png": {"\x89PNG\r\n\x1a\nnothing", "damaged"},
		"16384.bmp":    {huge, "damaged"},
	} {
		dir := t.TempDir()
		_, err := Probe(t.Context(), lab.WriteFile(t, dir, name, c[0]))
		if api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), dir) {
			t.Errorf("%s: %v", name, err)
		}
	}
	// The control: left to choose, ffmpeg does follow the playlist.
	lab.Media(t, "leaked.png", "-i "+lab.WriteFile(t, t.TempDir(), "list.m3u8", playlist)+" -frames:v 1")
}

func TestAFailureHasFFmpegsLastWords(t *testing.T) {
	path := lab.Media(t, "gone.mp4", halves)
	file, err := Probe(t.Context(), path)
	lab.Check(t, err)
	lab.Check(t, os.Remove(path))
	err = Encode(t.Context(), Job{Format: Format{64, 32, 10, 2, false}, Picture: &file}, nil, nil)
	if err == nil || !strings.Contains(err.Error(), "No such file") || strings.Contains(err.Error(), path) {
		t.Error(err)
	}
}

func TestFramesAreReadWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		frames := rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 1, 100)).Draw(t, "frames")
		var stream []byte
		for _, frame := range frames {
			stream = fmt.Appendf(stream, "--ffmpeg\r\nContent-type: image/jpeg\r\nContent-length: %d\r\n\r\n%s\r\n", len(frame), frame)
		}
		cut := rapid.IntRange(0, len(stream)).Draw(t, "cut")
		got := [][]byte{}
		err := readFrames(bytes.NewReader(stream[:cut]), func(frame []byte) { got = append(got, frame) })
		if err != nil || !slices.EqualFunc(got, frames[:len(got)], bytes.Equal) || cut == len(stream) && len(got) != len(frames) {
			t.Fatalf("%q, %v", got, err)
		}
	})
}

func FuzzWhatFFmpegWrites(f *testing.F) {
	f.Add([]byte("Content-length: 2\r\n\r\nab\r\n"))
	f.Add([]byte(`{"format":{"duration":"2"},"streams":[{"codec_type":"video","nb_read_frames":"3"}]}`))
	f.Add([]byte("[mov @ 0x1f] \x1b[2Jbad\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = readFrames(bytes.NewReader(data), func(frame []byte) {
			if !bytes.Contains(data, frame) {
				t.Errorf("the frame %q is made up", frame)
			}
		})
		if file := new(File); file.learn(data, func(int) bool { return false }) == nil && file.Kind == "" {
			t.Error("a file of no kind")
		}
		if words := lastWords(string(data)); strings.ContainsAny(words, "\x1b\n") {
			t.Errorf("%q", words)
		}
	})
}
