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
	screenshotWhat = "take a screenshot"
	maxPNGBytes    = 64 << 20
	maxPixels      = 8192 * 4320
	pngSignature   = "\x89PNG\r\n\x1a\n"
)

// Screenshot returns a PNG of the active display, checked to decode.
func (d *Device) Screenshot(ctx context.Context) ([]byte, error) {
	facts := d.facts.Load()
	c := command(screenshotWhat, "screencap", "-p")
	c.limit = maxPNGBytes
	several := facts.multiDisplay.Load()
	if several {
		out, err := d.shell(ctx, call{what: screenshotWhat, line: displayLine})
		if err != nil {
			return nil, err
		}
		if panel, ok := parsePanel(string(out.Stdout)); ok {
			c.line += " -d " + panel
		}
	}
	out, err := d.shell(ctx, c)
	if err != nil {
		return nil, err
	}
	start := bytes.Index(out.Stdout, []byte(pngSignature))
	var data []byte
	if start >= 0 {
		out.Stdout, data = out.Stdout[:start], out.Stdout[start:]
	}
	// Left to itself screencap takes the first panel, which may be the one that is off.
	if !several && strings.Contains(out.all(), "Multiple displays") {
		facts.multiDisplay.Store(true)
		return d.Screenshot(ctx)
	}
	if start < 0 {
		if out.ExitCode == exitNotFound {
			return nil, failed(screenshotWhat, out)
		}
		return nil, api.Errorf(api.CodeScreenError, "could not %s: screencap sent no picture (exit code %d, %q); "+
			"the app in front may forbid screenshots", screenshotWhat, out.ExitCode, gist(out.all())).With("reason", "no_picture")
	}
	if data, err = wholePNG(data); err != nil {
		return nil, api.Errorf(api.CodeScreenError, "could not %s: the picture arrived damaged (%v); try again", screenshotWhat, err).With("reason", "bad_picture")
	}
	return data, nil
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
