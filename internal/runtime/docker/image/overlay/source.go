package overlay

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"
)

// A source is a file or folder of an overlay.
type source struct{ name, path string }

// An entry is something in a source, named as the source names it.
type entry struct {
	name string
	mode fs.FileMode
	size int64
	// link is where a symbolic link leads, or the entry that a hard link repeats.
	link string
	hard bool
	// open is valid while the entry is being visited.
	open func() (io.ReadCloser, error)
}

// walk visits what a folder or an archive holds. It follows no link inside them.
func (s source) walk(visit func(entry) error) error {
	info, err := os.Stat(s.path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return s.walkFolder(visit)
	case !info.Mode().IsRegular() || !isArchive(s.name):
		return errUnknownKind
	case info.Size() == 0:
		return errors.New("it is empty; download it again")
	}
	f, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer f.Close()
	// By content: a browser may unpack a download and keep its name.
	buffered := bufio.NewReaderSize(f, 64<<10)
	switch start, _ := buffered.Peek(4); {
	case bytes.Equal(start, []byte("PK\x03\x04")), bytes.Equal(start, []byte("PK\x05\x06")):
		return walkZip(f, info.Size(), visit)
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return damaged(err)
		}
		if err := walkTar(unpacked, visit); err != nil {
			return err
		}
		// The checksum comes after the tar's padding.
		if _, err := io.CopyN(io.Discard, unpacked, 1<<20); err != nil && !errors.Is(err, io.EOF) {
			return damaged(err)
		}
		return nil
	}
	return walkTar(buffered, visit)
}

func damaged(err error) error {
	if errors.Is(err, errBloated) {
		return errBloated
	}
	return fmt.Errorf("it is damaged, cut short or no archive (%w); download it again", err)
}

func (s source) walkFolder(visit func(entry) error) error {
	root, err := os.OpenRoot(s.path)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		e := entry{name: path.Join(s.name, name), mode: info.Mode(), open: func() (io.ReadCloser, error) { return root.Open(name) }}
		switch info.Mode().Type() {
		case 0:
			e.size = info.Size()
		case fs.ModeSymlink:
			if e.link, err = root.Readlink(name); err != nil {
				return err
			}
		}
		return visit(e)
	})
}

func walkTar(r io.Reader, visit func(entry) error) error {
	limited := &ration{Reader: r, left: maxIndex}
	for archive := tar.NewReader(limited); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(err)
		}
		limited.left += min(max(h.Size, 0), maxSize) + maxHeader
		err = visit(entry{
			name: h.Name, mode: h.FileInfo().Mode(), size: h.Size, link: h.Linkname, hard: h.Typeflag == tar.TypeLink,
			open: func() (io.ReadCloser, error) { return io.NopCloser(archive), nil },
		})
		if err != nil {
			return err
		}
	}
}

func walkZip(r io.ReaderAt, size int64, visit func(entry) error) error {
	limited := &ration{ReaderAt: r, left: maxIndex}
	archive, err := zip.NewReader(limited, size)
	if err != nil {
		return damaged(err)
	}
	limited.left = math.MaxInt64 // the tally limits the files
	for _, f := range archive.File {
		// Some of Windows's tools write backslashes.
		e := entry{name: strings.ReplaceAll(f.Name, `\`, "/"), mode: f.Mode(), size: int64(min(f.UncompressedSize64, maxSize+1)), open: f.Open}
		if f.Flags&1 != 0 {
			return errors.New("it has a password; unpack it, and pack it again without one")
		}
		if strings.HasSuffix(e.name, "/") {
			e.mode |= fs.ModeDir
		}
		if e.mode.Type() == fs.ModeSymlink {
			target, err := e.read(maxPath + 1)
			if err != nil {
				return err
			}
			e.link = string(target)
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// read returns the start of an entry.
func (e entry) read(most int64) ([]byte, error) {
	r, err := e.open()
	if err != nil {
		return nil, damaged(err)
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, most))
	if err != nil {
		return nil, damaged(err)
	}
	return data, nil
}
