package device

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/superfarm/superfarm/api"
)

// cancelling gives up on a transfer when it is read.
type cancelling func()

func (c cancelling) Read(p []byte) (int, error) {
	c()
	return len(p), nil
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, api.Errorf(api.CodeDiskFull, "no room here") }

// testFiles is run on the simulator and on the real adbd.
func testFiles(t *testing.T, d *Device) {
	const dir = TempDir + "/new folder"
	const name = "-it's $(a), b.txt"
	push := func(ctx context.Context, r io.Reader, remote, baseName string) error {
		_, _, err := d.Push(ctx, r, remote, baseName, 0o644)
		return err
	}
	holds := func(want string) {
		t.Helper()
		var got bytes.Buffer
		must(t, errOf(d.Pull(t.Context(), dir+"/"+name, &got)))
		equal(t, "content", got.String(), want)
	}
	for remote, content := range map[string]string{dir + "/": "first", dir + "//": "second", dir + "/" + name: ""} {
		path, n, err := d.Push(t.Context(), strings.NewReader(content), remote, name, 0o644)
		must(t, err)
		equal(t, remote, []any{path, int(n)}, []any{dir + "/" + name, len(content)})
		holds(content)
	}
	must(t, push(t.Context(), strings.NewReader("kept"), dir, name))
	files, err := d.List(t.Context(), dir)
	must(t, err)
	equal(t, "files in the folder", len(files), 1)
	info, err := d.Stat(t.Context(), dir+"/"+name)
	must(t, err)
	equal(t, "size", info.Size, 4)
	wantError(t, errOf(d.Stat(t.Context(), dir+"/none")), api.CodeNotFound)
	wantError(t, errOf(d.List(t.Context(), dir+"/none")), api.CodeNotFound)

	half := func(then io.Reader) io.Reader { return io.MultiReader(bytes.NewReader(make([]byte, 2<<20)), then) }
	wantError(t, push(t.Context(), half(iotest.ErrReader(io.ErrUnexpectedEOF)), dir, name), api.CodeBadRequest, "unexpected EOF")
	holds("kept")
	ctx, cancel := context.WithCancel(t.Context())
	if err := push(ctx, half(cancelling(cancel)), dir, name); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled push: %v", err)
	}
	holds("kept")

	empty := strings.NewReader("")
	wantError(t, push(t.Context(), empty, dir, "../x"), api.CodeValidation)
	wantError(t, push(t.Context(), empty, TempDir, "new folder"), api.CodeConflict, "not a plain file")
	wantError(t, push(t.Context(), empty, dir+"/"+name+"/x", ""), api.CodeCommandFailed, "Not a directory")
	wantError(t, errOf(d.Pull(t.Context(), dir+"/none", io.Discard)), api.CodeNotFound, dir+"/none")
	wantError(t, errOf(d.Pull(t.Context(), dir, io.Discard)), api.CodeCommandFailed, "Is a directory")
	wantError(t, errOf(d.Pull(t.Context(), dir+"/"+name, fullDisk{})), api.CodeDiskFull)
}
