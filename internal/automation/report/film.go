package report

import (
	"encoding/base64"
	"html/template"
	"io"
	"io/fs"
	"net/url"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
)

// The limits on the videos within a page.
const (
	maxFilms    = 16 << 20 // all of them, as they are written in it
	maxFilmFile = 6 << 20
)

// film is the video of a failure.
type film struct {
	Name, Size string
	// URL holds the video itself, if the page has room. Link leads to its file beside the page.
	URL  template.URL
	Link string
}

func (p *page) film(file api.Artifact) *film {
	f := &film{Name: shorten(file.Path, maxLine), Size: humanize.IBytes(uint64(max(file.Size, 0)))}
	if !fs.ValidPath(file.Path) {
		return f
	}
	if !p.alone {
		f.Link = (&url.URL{Path: "./" + file.Path}).EscapedPath()
	}
	if p.album.files == nil || file.Size > maxFilmFile || p.films+file.Size*3/2 > maxFilms {
		return f
	}
	r, err := p.album.files.Open(file.Path)
	if err != nil {
		return f
	}
	defer r.Close()
	if data, err := io.ReadAll(io.LimitReader(r, maxFilmFile)); err == nil {
		text := base64.StdEncoding.EncodeToString(data)
		p.films += int64(len(text) + 4*strings.Count(text, "+")) // which the template writes as &#43;
		f.URL = template.URL("data:video/mp4;base64," + text)    //nolint:gosec // base64 of a fixed type
	}
	return f
}
