package lab

import (
	"bytes"
	"image/jpeg"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Media has ffmpeg make a file from arguments that spaces part, and returns its path.
func Media(t testing.TB, name, arguments string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	args := append(strings.Fields("-nostdin -v error "+arguments), "file:"+path)
	if said, err := exec.CommandContext(t.Context(), Program(t, "ffmpeg"), args...).CombinedOutput(); err != nil {
		t.Fatalf("ffmpeg: %v: %s", err, said)
	}
	return path
}

// Colours names the colour at the middle of each of some equal columns of a JPEG, such as "red blue".
func Colours(t testing.TB, frame []byte, columns int) string {
	t.Helper()
	picture, err := jpeg.Decode(bytes.NewReader(frame))
	Check(t, err)
	size, names := picture.Bounds().Size(), make([]string, columns)
	for i := range names {
		r, g, b, _ := picture.At(size.X*(2*i+1)/(2*columns), size.Y/2).RGBA()
		names[i] = strings.Fields("black blue green cyan red magenta yellow white")[r>>15<<2|g>>15<<1|b>>15]
	}
	return strings.Join(names, " ")
}
