package recorded_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// load goes the whole way that `sf sim add` does.
func load(t testing.TB, fsys fs.FS, name string) ui.App {
	t.Helper()
	m, err := recorded.Load(fsys, name)
	if err != nil {
		t.Fatal(err)
	}
	pack, err := m.Pack()
	if err != nil {
		t.Fatal(err)
	}
	app, err := recorded.Open(bytes.NewReader(pack), int64(len(pack)))
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func loadPath(t testing.TB, path string) ui.App {
	t.Helper()
	return load(t, os.DirFS(filepath.Dir(path)), filepath.Base(path))
}
