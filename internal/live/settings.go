package live

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// The bit rates that a video may have.
const (
	minBitRate = 10_000
	maxBitRate = 200_000_000
)

var errOff = errors.New("the setting stream.h264 is off; `sf config set stream.h264 auto` turns video on")

// videoOptions words the settings for a server. Its control socket only asks for key frames.
func videoOptions(settings config.Stream) (scrcpy.Options, error) {
	if settings.H264 == "off" {
		return scrcpy.Options{}, errOff
	}
	rate, err := humanize.ParseBytes(strings.TrimSpace(settings.ScrcpyBitrate))
	if err != nil || rate < minBitRate || rate > maxBitRate {
		return scrcpy.Options{}, fmt.Errorf("the setting stream.scrcpy_bitrate is %.40q; give 10K to 200M", settings.ScrcpyBitrate)
	}
	extra, err := scrcpy.EncoderOptions(settings.ScrcpyExtraArgs)
	if err != nil {
		return scrcpy.Options{}, fmt.Errorf("in the setting stream.scrcpy_extra_args, %w", err)
	}
	return scrcpy.Options{Video: true, Control: true, MaxSize: settings.ScrcpyMaxSize, MaxFPS: settings.ScrcpyMaxFPS, BitRate: int(rate), Extra: extra}, nil
}
