package overlay

import (
	"io"

	"github.com/superfarm/superfarm/api"
)

const (
	// maxIndex is the most that an archive may spend on naming its files,
	// besides maxHeader for each of a tar's.
	maxIndex  = 12 << 20
	maxHeader = 4 << 10
)

var errBloated = api.Errorf(api.CodeTooLarge, "its list of files takes more than %d MiB, which is the limit", maxIndex>>20)

// A ration is one of its two readers, until so many bytes were read. Go reads a
// zip's whole list, and any number of a tar's extra headers, before it shows a
// file that could be counted.
type ration struct {
	io.Reader
	io.ReaderAt
	left int64
}

func (r *ration) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, errBloated
	}
	n, err := r.Reader.Read(p)
	r.left -= int64(n)
	return n, err
}

func (r *ration) ReadAt(p []byte, at int64) (int, error) {
	if r.left <= 0 {
		return 0, errBloated
	}
	n, err := r.ReaderAt.ReadAt(p, at)
	r.left -= int64(n)
	return n, err
}
