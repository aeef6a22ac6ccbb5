package control

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/superfarm/superfarm/api"
)

// Upload is a file that a caller is sending.
type Upload struct {
	// Name is the sender's own word for it, and never a path on this host.
	Name string
	// Size is -1 if the sender did not say.
	Size int64
	Body io.Reader
	// Abort makes reads of Body fail, also one that is waiting for the sender.
	Abort func(why error)
}

// Label names the upload in a message.
func (u Upload) Label() string { return fmt.Sprintf("%.100q", cmp.Or(u.Name, "the upload")) }

// Limit is the most that a file may hold, and the setting that says so, if any.
type Limit struct {
	MiB     int
	Setting string
}

// Bytes returns the limit in bytes.
func (l Limit) Bytes() int64 { return int64(l.MiB) << 20 }

// ExceededBy returns the refusal of something that is past the limit.
func (l Limit) ExceededBy(what string) error {
	if l.Setting == "" {
		return api.Errorf(api.CodeTooLarge, "%s is larger than the limit of %d MiB", what, l.MiB)
	}
	return api.Errorf(api.CodeTooLarge, "%s is larger than the limit of %d MiB; the setting %s raises it", what, l.MiB, l.Setting)
}

// Within returns the upload with a body that fails past a limit. One that says
// it is too large is refused before any of it is read.
func (u Upload) Within(limit Limit) (Upload, error) {
	tooLarge := limit.ExceededBy(u.Label())
	if u.Size > limit.Bytes() {
		return u, tooLarge
	}
	u.Body = &boundedReader{r: u.Body, left: limit.Bytes(), err: tooLarge}
	return u, nil
}

type boundedReader struct {
	r    io.Reader
	left int64
	err  error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, b.err
	}
	return n, err
}

// Spooled is an upload on disk.
type Spooled struct {
	*os.File
	Size int64
}

// Spool stores an upload so that it can be read more than once. Discard it when done.
func (s *Service) Spool(upload Upload, limit Limit) (*Spooled, error) {
	upload, err := upload.Within(limit)
	if err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(s.SpoolDir, "upload-*")
	if err != nil {
		return nil, err
	}
	file := &Spooled{File: f}
	if file.Size, err = io.Copy(f, upload.Body); err != nil {
		file.Discard()
		return nil, err
	}
	return file, nil
}

// Discard removes the file.
func (f *Spooled) Discard() {
	f.Close()
	os.Remove(f.Name())
}
