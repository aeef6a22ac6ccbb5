package scrcpy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/adb"
)

// Options says what a server is to do. It never wakes the device or changes a setting.
type Options struct {
	// Video is H.264, and Audio is s16le at AudioRate in AudioChannels.
	Video, Audio, Control bool
	// FollowClipboard has Control bring each change of the clipboard. GetClipboard then gets no answer.
	FollowClipboard bool
	// MaxSize is the video's longer side. A zero here leaves the server's default.
	MaxSize, MaxFPS, BitRate int
	// Extra is more of the server's options, each as key=value.
	Extra []string
	// OnError, if set, is told each error that the server prints. It must not block.
	OnError func(line string)
}

// The form of a server's sound.
const (
	AudioRate     = 48000
	AudioChannels = 2
)

// FirstAudioSDK is the API level from which there is sound. At just this one, the
// server opens a window for a moment, to be allowed to capture it.
const FirstAudioSDK = 30

func (o Options) commandLine(scid uint32) string {
	argv := []string{
		"app_process", "/", "com.genymobile.scrcpy.Server", Version,
		fmt.Sprintf("scid=%08x", scid), "log_level=warn", "tunnel_forward=true",
		// Cleaning up would delete the server's file, and takes a second process.
		"cleanup=false", "power_on=false",
	}
	// Defaults are left out: some Samsung phones abort on a long command line.
	for _, part := range []struct {
		wanted bool
		off    string
	}{{o.Video, "video=false"}, {o.Audio, "audio=false"}, {o.Control, "control=false"}, {o.FollowClipboard, "clipboard_autosync=false"}} {
		if !part.wanted {
			argv = append(argv, part.off)
		}
	}
	if o.Audio {
		argv = append(argv, "audio_codec=raw") // redroid has no encoder for Opus
	}
	for _, limit := range []struct {
		key   string
		value int
	}{{"max_size", o.MaxSize}, {"max_fps", o.MaxFPS}, {"video_bit_rate", o.BitRate}} {
		if limit.value > 0 {
			argv = append(argv, limit.key+"="+strconv.Itoa(min(limit.value, 1<<31-1)))
		}
	}
	return "CLASSPATH=" + RemotePath + " " + adb.Quote(append(argv, o.Extra...)...)
}

var optionValue = regexp.MustCompile(`^[\w.,:=+-]{1,200}$`)

// EncoderOptions picks from arguments of the program scrcpy those that tune the
// video's encoder, and words them for Options.Extra. The others are left out:
// they are about a window, or would change the device or where a touch lands.
func EncoderOptions(args []string) ([]string, error) {
	var extra []string
	for i, arg := range args {
		switch flag, value, joined := strings.Cut(arg, "="); flag {
		case "--no-downsize-on-error":
			extra = append(extra, "downsize_on_error=false")
		case "--ignore-video-encoder-constraints":
			extra = append(extra, "ignore_video_encoder_constraints=true")
		case "--video-encoder", "--video-codec-options", "--min-size-alignment":
			if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
				value = args[i+1]
			}
			if !optionValue.MatchString(value) {
				return nil, fmt.Errorf("%s takes 1 to 200 letters, digits and _.,:=+-, not %.60q", flag, value)
			}
			extra = append(extra, strings.ReplaceAll(flag[2:], "-", "_")+"="+value)
		}
	}
	return extra, nil
}
