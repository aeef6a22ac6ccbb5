package device

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/draw"
	"image/png"

	"github.com/superfarm/superfarm/api"
)

const (
	maxCaptureSide   = 8192
	maxCapturePixels = 3840 * 4096

	// rawHeader is width, height, pixel format and colour space, of 32 bits each.
	rawHeader      = 16
	formatRGBA8888 = 1
	formatRGBX8888 = 2
)

// Capture is a picture of the screen that is not yet decoded, of a size that is safe to decode.
type Capture struct {
	// Data is the same for the same picture.
	Data []byte
	Size image.Point
	raw  bool
}

// Capture takes a picture of the active display, into buffer if that has room.
// With raw the device is spared the compression and sends four bytes a pixel.
func (d *Device) Capture(ctx context.Context, raw bool, buffer []byte) (Capture, error) {
	facts := d.facts.Load()
	if raw = raw && !facts.oddPixels.Load(); raw {
		out, err := d.screencap(ctx, buffer)
		if err != nil {
			return Capture{}, err
		}
		if c, ok := parseRaw(out.Stdout); ok {
			return c, c.check()
		}
		raw = out.ExitCode == 0 && len(out.Stdout) > 0
	}
	data, err := d.screencapPNG(ctx, buffer)
	if err != nil {
		return Capture{}, err
	}
	if raw {
		facts.oddPixels.Store(true)
	}
	return parsePNG(data)
}

func parseRaw(data []byte) (Capture, bool) {
	if len(data) < rawHeader {
		return Capture{}, false
	}
	word := func(i int) uint64 { return uint64(binary.LittleEndian.Uint32(data[4*i:])) }
	width, height, format := word(0), word(1), word(2)
	pixels := uint64(len(data) - rawHeader)
	ok := (format == formatRGBA8888 || format == formatRGBX8888) && pixels%4 == 0 && width*height == pixels/4
	return Capture{Data: data, Size: image.Pt(int(width), int(height)), raw: true}, ok
}

func parsePNG(data []byte) (Capture, error) {
	config, err := png.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Capture{}, damagedPicture(err)
	}
	c := Capture{Data: data, Size: image.Pt(config.Width, config.Height)}
	return c, c.check()
}

func (c Capture) check() error {
	if w, h := c.Size.X, c.Size.Y; min(w, h) < 1 || max(w, h) > maxCaptureSide || w*h > maxCapturePixels {
		return api.Errorf(api.CodeScreenError, "the Android sent a picture of %dx%d; a frame is made of one up to %d pixels long and %d in all",
			w, h, maxCaptureSide, maxCapturePixels).With("reason", "bad_picture")
	}
	return nil
}

// Decode returns the picture, which may share Data's memory. Its alpha means nothing.
func (c Capture) Decode() (*image.RGBA, error) {
	if c.raw {
		return &image.RGBA{Pix: c.Data[rawHeader:], Stride: 4 * c.Size.X, Rect: image.Rectangle{Max: c.Size}}, nil
	}
	decoded, err := png.Decode(bytes.NewReader(c.Data))
	if err != nil {
		return nil, damagedPicture(err)
	}
	switch picture := decoded.(type) {
	case *image.RGBA:
		return picture, nil
	case *image.NRGBA:
		return (*image.RGBA)(picture), nil
	}
	picture := image.NewRGBA(decoded.Bounds())
	draw.Draw(picture, picture.Rect, decoded, image.Point{}, draw.Src)
	return picture, nil
}
