package appfile

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/superfarm/superfarm/api"
)

// Inflate rewrites a bundle so that Open can read it in place: uncompressed, and
// without the files that no install needs. First it asks admit, with their size.
func Inflate(ctx context.Context, w io.Writer, file io.ReaderAt, size int64, admit func(size int64) error) error {
	b, err := list(cancellable{ctx, file}, size)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	names := b.contents()
	for _, name := range []string{xapkFile, apkmFile, saiFile, oldSAIFile, tocFile, iconFile} {
		if b.members[name] != nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	var total int64
	for _, name := range names {
		total += int64(b.members[name].UncompressedSize64)
	}
	if err := admit(total); err != nil {
		return err
	}
	out := zip.NewWriter(w)
	for _, name := range names {
		if err := store(out, b.members[name]); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return out.Close()
}

func store(out *zip.Writer, f *zip.File) error {
	content, err := f.Open()
	if err != nil {
		return invalid("%.100q in it cannot be unpacked (%w); zip it again with deflate", f.Name, err)
	}
	defer content.Close()
	w, err := out.CreateHeader(&zip.FileHeader{Name: f.Name, Method: zip.Store})
	if err == nil {
		_, err = io.Copy(w, unpacking{content, f.Name})
	}
	return err
}

// unpacking tells the bundle's faults from those of the disk that it is written to.
type unpacking struct {
	io.Reader
	name string
}

func (u unpacking) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = api.Errorf(api.CodeValidation, "%.100q in it is damaged or forged (%w); download it again", u.name, err)
	}
	return n, err
}
