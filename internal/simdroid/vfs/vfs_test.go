package vfs_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

func open(t *testing.T, dir string, quota int64) *vfs.FS {
	t.Helper()
	f, err := vfs.New(dir, quota)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func TestLinksOnTheHostAreNotFollowed(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	f := open(t, dir, 100)
	link := filepath.Join(dir, "local/tmp/out")
	if err := errors.Join(os.WriteFile(filepath.Join(outside, "secret"), nil, 0o600), os.Symlink(outside, link)); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(link + "/secret"); err != nil {
		t.Fatalf("the link does not lead out: %v", err)
	}
	for _, name := range []string{"/data/local/tmp/out/secret", "/data/local/tmp/out/new", "/data/../.." + outside + "/secret", "/data/.sim/x", "/data/.SIM"} {
		for _, flag := range []int{vfs.Read, vfs.Create} {
			if _, err := f.Open(vfs.Root, name, flag); err == nil || strings.Contains(err.Error(), dir) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	f := open(t, t.TempDir(), 100)
	deep := "/sdcard/a" + strings.Repeat("/"+strings.Repeat("d", 200), 4)
	if err := errors.Join(f.MkdirAll(vfs.Shell, deep), f.Rename(vfs.Shell, "/sdcard/a", "/sdcard/b")); err != nil {
		t.Fatal(err)
	}
	if err := f.Rename(vfs.Shell, "/sdcard/b", "/sdcard/"+strings.Repeat("b", 250)); !errors.Is(err, vfs.ErrTooLong) {
		t.Errorf("moving files out of reach: %v", err)
	}
	for i := range 257 {
		file, err := f.Open(vfs.Shell, "/sdcard/f", vfs.Create)
		if errors.Is(err, vfs.ErrTooMany) != (i == 256) {
			t.Fatalf("open file %d: %v", i, err)
		}
		if err == nil {
			defer file.Close()
		}
	}
}

// Whatever happens to open files and their names, the quota holds, and once they
// are closed the count is what the host's disk says.
func TestUsageStaysTrue(t *testing.T) {
	const quota = 1000
	dir := t.TempDir()
	f := open(t, dir, quota)
	names := rapid.SampledFrom([]string{"/sdcard/a", "/sdcard/d", "/sdcard/d/a", "/data/media/0/a", "/data/local/tmp/a", "/data/local/tmp/a/b"})
	rapid.Check(t, func(t *rapid.T) {
		var files []vfs.File
		t.Repeat(map[string]func(*rapid.T){
			"open": func(t *rapid.T) {
				if file, err := f.Open(vfs.Root, names.Draw(t, "name"), rapid.SampledFrom([]int{vfs.Create, vfs.Append, vfs.ReadWrite}).Draw(t, "flag")); err == nil {
					files = append(files, file)
				}
			},
			"write": func(t *rapid.T) {
				if len(files) > 0 {
					_, _ = rapid.SampledFrom(files).Draw(t, "file").Write(make([]byte, rapid.IntRange(0, quota).Draw(t, "size")))
				}
			},
			"mkdir":  func(t *rapid.T) { _ = f.Mkdir(vfs.Root, names.Draw(t, "name")) },
			"remove": func(t *rapid.T) { _ = f.RemoveAll(vfs.Root, names.Draw(t, "name")) },
			"rename": func(t *rapid.T) { _ = f.Rename(vfs.Root, names.Draw(t, "from"), names.Draw(t, "to")) },
		})
		for _, file := range files {
			file.Close()
		}
		var onDisk int64
		_ = filepath.Walk(dir, func(name string, info fs.FileInfo, _ error) error {
			if !info.IsDir() && !strings.Contains(name, vfs.Private) {
				onDisk += info.Size()
			}
			return nil
		})
		if _, used := f.Usage(); used != onDisk || onDisk > quota {
			t.Fatalf("counted %d bytes; the disk has %d", used, onDisk)
		}
	})
}
