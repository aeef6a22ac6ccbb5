package report

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image"
	"image/color"
	"image/jpeg"
	_ "image/png" // what screenshots are
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/image/draw"

	"github.com/superfarm/superfarm/api"
)

// The limits on pictures.
const (
	maxAlbum       = 12 << 20 // all of a page's, as they are written in it
	maxPictureFile = 16 << 20
	maxPixels      = 16 << 20
	// A file up to this size is shown as it is. A larger one is scaled to longSide.
	smallPicture = 64 << 10
	longSide     = 1000
)

// picture is an image within the page.
type picture struct {
	Name string
	URL  template.URL
	// Width and Height are the original's.
	Width, Height int
}

// album makes pictures of artifacts until it is full.
type album struct {
	files fs.FS
	room  int
	full  bool
}

func newAlbum(files fs.FS) *album { return &album{files: files, room: maxAlbum} }

// add returns nil for a file that is no picture, is gone or finds no room.
func (a *album) add(file api.Artifact) *picture {
	if a.files == nil || !strings.HasPrefix(file.Type, "image/") || !fs.ValidPath(file.Path) {
		return nil
	}
	if a.full = a.room <= 0; a.full {
		return nil
	}
	f, err := a.files.Open(file.Path)
	if err != nil {
		return nil
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxPictureFile))
	if err != nil {
		return nil
	}
	// The type is what the bytes are, not what a test called them.
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || size.Width <= 0 || size.Height <= 0 || size.Width > maxPixels/size.Height {
		return nil
	}
	if len(data) > smallPicture {
		if data, err = shrink(data); err != nil {
			return nil
		}
		format = "jpeg"
	}
	url := "data:image/" + format + ";base64," + base64.StdEncoding.EncodeToString(data)
	a.room -= len(url) + 4*strings.Count(url, "+") // which the template writes as &#43;
	return &picture{shorten(path.Base(file.Path), maxLine), template.URL(url), size.Width, size.Height}
}

func shrink(data []byte) ([]byte, error) {
	original, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	size := original.Bounds().Size()
	if long := max(size.X, size.Y); long > longSide {
		size = image.Pt(max(size.X*longSide/long, 1), max(size.Y*longSide/long, 1))
	}
	small := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(small, small.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.BiLinear.Scale(small, small.Rect, original, original.Bounds(), draw.Over, nil)
	var out bytes.Buffer
	err = jpeg.Encode(&out, small, &jpeg.Options{Quality: 75})
	return out.Bytes(), err
}
