package bundle

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/superfarm/superfarm/api"
)

// maxDirectory bounds the list of a zip's files, which is read into memory.
const maxDirectory = 4 << 20

// Files returns the paths of all that the flows need, sorted.
func (b *Bundle) Files() []string {
	var names []string
	if b.Workspace.Config != "" {
		names = append(names, b.Workspace.Config)
	}
	for _, f := range b.Flows {
		names = append(names, f.needs...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Alone returns the text of a bundle that is one flow, and needs no other file.
func (b *Bundle) Alone() (text []byte, ok bool) {
	return b.Flows[0].text, !b.Folder && len(b.Files()) == 1
}

// Pack writes the Files as a zip. The same files give the same bytes.
func (b *Bundle) Pack(w io.Writer) error {
	names := b.Files()
	var total uint64
	for _, name := range names {
		if info, err := fs.Stat(b.files, name); err == nil {
			total += uint64(info.Size())
		}
	}
	if err := checkSize(len(names), total); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, name := range names {
		if err := b.pack(archive, name); err != nil {
			return fmt.Errorf("sending %s: %w", b.Show(name), err)
		}
	}
	return archive.Close()
}

func (b *Bundle) pack(archive *zip.Writer, name string) error {
	if !fs.ValidPath(name) {
		return errors.New("its path is not UTF-8; rename it")
	}
	f, err := b.files.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	w, err := archive.CreateHeader(&zip.FileHeader{Name: name}) // what is large is compressed already
	if err == nil {
		_, err = io.Copy(w, f)
	}
	return err
}

func checkSize(files int, bytes uint64) error {
	if files > MaxFiles || bytes > MaxBytes {
		return api.Errorf(api.CodeTooLarge, "the flows need %d files of %d MiB together, and the limits are %d files and %d MiB; run fewer at once",
			files, bytes>>20, MaxFiles, MaxBytes>>20)
	}
	return nil
}

// Unpack returns the files of a zip, which is read in place: nothing is written,
// so no name in it can lead anywhere.
func Unpack(r io.ReaderAt, size int64) (fs.FS, error) {
	rationed := &ration{r: r, left: maxDirectory}
	archive, err := zip.NewReader(rationed, size)
	if rationed.left < 0 {
		return nil, api.Errorf(api.CodeTooLarge, "the bundle has too many files: the limit is %d", MaxFiles)
	} else if err != nil {
		return nil, api.Errorf(api.CodeValidation, "the bundle is not a sound zip file: %w", err)
	}
	rationed.lifted = true
	var total uint64
	for _, f := range archive.File {
		total += min(f.UncompressedSize64, 1<<40) // zip holds a file to the size that it claims
	}
	return archive, checkSize(len(archive.File), total)
}

// ration bounds what is read, until it is lifted.
type ration struct {
	r      io.ReaderAt
	left   int
	lifted bool
}

func (r *ration) ReadAt(p []byte, at int64) (int, error) {
	if !r.lifted {
		if r.left -= len(p); r.left < 0 {
			return 0, zip.ErrFormat
		}
	}
	return r.r.ReadAt(p, at)
}

// Text returns the flow as it was read.
func (f *Flow) Text() []byte { return f.text }
