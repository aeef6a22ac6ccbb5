package device

import (
	"bytes"
	"context"
	"fmt"
	"image/png"
	"strings"

	"github.com/superfarm/superfarm/api"
)

const (
	screenshotWhat  = "take a screenshot"
	maxPictureBytes = 64 << 20
	maxPreamble     = 16 << 10
	maxPixels       = 8192 * 4320
	pngSignature    = "\x89PNG\r\n\x1a\n"
)

// Screenshot returns a PNG of the active display, checked to decode.
func (d *Device) Screenshot(ctx context.Context) ([]byte, error) {
	data, err := d.screencapPNG(ctx, nil)
	if err != nil {
		return nil, err
	}
	if data, err = wholePNG(data); err != nil {
		return nil, damagedPicture(err)
	}
	return data, nil
}

// screencap runs that program on the active display. Its output goes into buffer, as far as that has room.
func (d *Device) screencap(ctx context.Context, buffer []byte, args ...string) (Output, error) {
	facts := d.facts.Load()
	c := command(screenshotWhat, append([]string{"screencap"}, args...)...)
	c.limit, c.buffer = maxPictureBytes, buffer
	several := facts.multiDisplay.Load()
	if several {
		out, err := d.shell(ctx, call{what: screenshotWhat, line: displayLine})
		if err != nil {
			return Output{}, err
		}
		if panel, ok := parsePanel(string(out.Stdout)); ok {
			c.line += " -d " + panel
		}
	}
	out, err := d.shell(ctx, c)
	if err != nil {
		return Output{}, err
	}
	// Left to itself screencap takes the first panel, which may be the one that is off.
	if !several && strings.Contains(beforePicture(out).all(), "Multiple displays") {
		facts.multiDisplay.Store(true)
		return d.screencap(ctx, buffer, args...)
	}
	return out, nil
}

// beforePicture cuts screencap's output to what may be words.
func beforePicture(out Output) Output {
	out.Stdout, _, _ = bytes.Cut(out.Stdout[:min(len(out.Stdout), maxPreamble)], []byte(pngSignature))
	return out
}

// screencapPNG returns screencap's output from a PNG's signature on.
func (d *Device) screencapPNG(ctx context.Context, buffer []byte) ([]byte, error) {
	out, err := d.screencap(ctx, buffer, "-p")
	if err != nil {
		return nil, err
	}
	if start := bytes.Index(out.Stdout, []byte(pngSignature)); start >= 0 {
		return out.Stdout[start:], nil
	}
	if out.ExitCode == exitNotFound {
		return nil, failed(screenshotWhat, out)
	}
	return nil, api.Errorf(api.CodeScreenError, "could not %s: screencap sent no picture (exit code %d, %q); "+
		"the app in front may forbid screenshots", screenshotWhat, out.ExitCode, gist(beforePicture(out).all())).With("reason", "no_picture")
}

func damagedPicture(why error) error {
	return api.Errorf(api.CodeScreenError, "could not %s: the picture arrived damaged (%v); try again", screenshotWhat, why).With("reason", "bad_picture")
}

// wholePNG returns the PNG that data starts with, without whatever follows it.
func wholePNG(data []byte) ([]byte, error) {
	config, err := png.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if int64(config.Width)*int64(config.Height) > maxPixels {
		return nil, fmt.Errorf("it claims to be %dx%d, larger than an 8K screen", config.Width, config.Height)
	}
	r := bytes.NewReader(data)
	if _, err := png.Decode(r); err != nil {
		return nil, err
	}
	return data[:len(data)-r.Len()], nil
}
