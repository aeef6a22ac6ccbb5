package overlay

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
)

// item is something to pack: a file with text, unless kind says otherwise.
type item struct {
	name, text string
	kind       byte
	mode       int64
}

func file(name string) item         { return item{name, "text of " + name, tar.TypeReg, 0o644} }
func symlink(name, to string) item  { return item{name, to, tar.TypeSymlink, 0o777} }
func hardlink(name, to string) item { return item{name, to, tar.TypeLink, 0o644} }

// check ends a test of either kind, plain or rapid.
func check(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func tarOf(items ...item) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, it := range items {
		h := &tar.Header{Name: it.name, Typeflag: it.kind, Mode: it.mode, Uid: 1000, Gid: 1000}
		if it.kind == tar.TypeReg {
			h.Size = int64(len(it.text))
		} else {
			h.Linkname, it.text = it.text, ""
		}
		must(w.WriteHeader(h))
		_, err := io.WriteString(w, it.text)
		must(err)
	}
	must(w.Close())
	return b.Bytes()
}

func gzipOf(data []byte) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.NoCompression)
	_, err := w.Write(data)
	must(errors.Join(err, w.Close()))
	return b.Bytes()
}

func zipOf(items ...item) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, it := range items {
		h := &zip.FileHeader{Name: it.name}
		h.SetMode((&tar.Header{Typeflag: it.kind, Mode: it.mode}).FileInfo().Mode())
		f, err := w.CreateHeader(h)
		must(err)
		_, err = io.WriteString(f, it.text)
		must(err)
	}
	must(w.Close())
	return b.Bytes()
}

// rawZip holds headers that need not be true, and no data.
func rawZip(headers ...zip.FileHeader) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, h := range headers {
		_, err := w.CreateRaw(&h)
		must(err)
	}
	must(w.Close())
	return b.Bytes()
}

func (d Dir) add(name string, data []byte) error {
	return d.Add(context.Background(), name, bytes.NewReader(data))
}

// layer returns what a build would hand to Docker, in its order.
func (d Dir) layer() (*Plan, []item, error) {
	plan, err := d.Read(context.Background())
	if err != nil {
		return nil, nil, err
	}
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	if err := errors.Join(plan.Write(context.Background(), w, func(int64) {}), w.Close()); err != nil {
		panic(fmt.Sprint("what was read cannot be written: ", err))
	}
	var items []item
	for r := tar.NewReader(&b); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return plan, items, nil
		}
		must(err)
		if h.Uid != 0 || h.Gid != 0 || len(h.PAXRecords) > 0 && strings.Contains(fmt.Sprint(h.PAXRecords), "SCHILY.xattr") {
			panic(fmt.Sprintf("%s keeps its owner or attributes: %+v", h.Name, h))
		}
		text, err := io.ReadAll(r)
		must(err)
		items = append(items, item{h.Name, h.Linkname + string(text), h.Typeflag, h.Mode})
	}
}

func refused(t *testing.T, err error, code api.Code, words string) {
	t.Helper()
	if api.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got %q (%v), want %q with %q", api.CodeOf(err), err, code, words)
	}
}

// onDisk returns all that the folder holds, hidden files too.
func (d Dir) onDisk(t *testing.T) string {
	t.Helper()
	entries, err := os.ReadDir(string(d))
	if !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}
