package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// A tree is files by their paths. Archives of it take nothing from the machine: no
// order, owner, mode or time.
type tree map[string][]byte

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// under returns the files moved into a folder.
func (t tree) under(folder string) tree {
	moved := tree{}
	for name, data := range t {
		moved[folder+"/"+name] = data
	}
	return moved
}

func modeOf(name string) fs.FileMode {
	if strings.HasSuffix(name, "/") || path.Base(path.Dir(name)) == "bin" || slices.Contains([]string{".exe", ".sh"}, path.Ext(name)) {
		return 0o755
	}
	return 0o644
}

// tarball lists the folders only if asked to: tar would otherwise give their mode
// and owner to those of the prefix that it unpacks into.
func (t tree) tarball(when time.Time, folders bool) ([]byte, error) {
	entries := maps.Clone(t)
	for name := range t {
		for i, c := range name {
			if folders && c == '/' {
				entries[name[:i+1]] = nil
			}
		}
	}
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range entries.names() {
		header := &tar.Header{
			Name: name, Mode: int64(modeOf(name)), Size: int64(len(entries[name])), ModTime: when, Uname: "root", Gname: "root", Format: tar.FormatGNU,
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(entries[name]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return gzipped(out.Bytes(), gzip.DefaultCompression), err
}

func gzipped(data []byte, level int) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, level) // the levels are the package's own
	w.ModTime = time.Unix(0, 0)
	_, _ = w.Write(data) // a buffer takes all
	_ = w.Close()
	return out.Bytes()
}

func (t tree) zip(when time.Time) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range t.names() {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: when}
		header.SetMode(modeOf(name))
		file, err := w.CreateHeader(header)
		if err == nil {
			_, err = file.Write(t[name])
		}
		if err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
