package scrcpy

import (
	"slices"
	"strings"
	"testing"
)

func TestConsoleKeepsTheCause(t *testing.T) {
	for printed, want := range map[string]string{
		"[server] INFO: Device: x\n":                                                               "",
		"sh: app_process: not found\n":                                                             "sh: app_process: not found",
		"[server] WARN: Audio disabled: not before 11\r\n":                                         "Audio disabled: not before 11",
		"[server] WARN: w\n[server] ERROR: a \x1b[2Jb\n":                                           "a  [2Jb",
		"[server] ERROR: null\njava.lang.NullPointerException\n\tat a.b(c)\n\t... 3 more\nAborted": "null; java.lang.NullPointerException",
		"[server] ERROR: wrong version\njava.lang.IllegalArgumentException: wrong version\n":       "wrong version",
		"[server] ERROR: 1\n[server] ERROR: 2\n[server] ERROR: 3\n[server] ERROR: 4\n":             "2; 3; 4",
		strings.Repeat("x", 1<<20):                                                                 strings.Repeat("x", maxLine),
	} {
		var c console
		_, _ = c.Write([]byte(printed))
		if got := c.cause(); got != want {
			t.Errorf("%.60q: got %.60q, want %.60q", printed, got, want)
		}
	}
}

func TestEncoderOptions(t *testing.T) {
	got, err := EncoderOptions([]string{"--fullscreen", "--video-encoder", "c2.android.avc.encoder", "--crop=1:1:0:0", "--video-codec-options=profile=1,level=8", "--no-downsize-on-error"})
	if want := []string{"video_encoder=c2.android.avc.encoder", "video_codec_options=profile=1,level=8", "downsize_on_error=false"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range [][]string{{"--video-encoder"}, {"--video-encoder", "--fullscreen"}, {"--video-encoder=a b"}, {"--video-encoder=$(id)"}} {
		if _, err := EncoderOptions(bad); err == nil || !strings.Contains(err.Error(), "--video-encoder takes") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}
