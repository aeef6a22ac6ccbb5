package datadir

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		lab.Check(t, err)
		return value
	}
}

func file(name string, size int64) *tar.Header { return &tar.Header{Name: name, Size: size} }

func link(kind byte, name, to string) *tar.Header {
	return &tar.Header{Typeflag: kind, Name: name, Linkname: to}
}

// forge makes an archive with the standard library.
func forge(headers ...*tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, h := range headers {
		if err := w.WriteHeader(h); err != nil {
			panic(err)
		}
		_, _ = w.Write(make([]byte, h.Size))
	}
	w.Close()
	return archive.Bytes()
}

func squeeze(data []byte, c Compression) []byte {
	var out bytes.Buffer
	w, _ := c.writer(&out, Plain)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func sparse(extents ...extent) []byte {
	e := &entry{name: "sparse", kind: kindFile, size: 9000, extents: extents}
	head, _ := header(e)
	return append(head, make([]byte, 4*blockSize)...)
}

func TestForgedArchivesAreRefused(t *testing.T) {
	outside := t.TempDir()
	lab.WriteFile(t, outside, "secret", "kept")
	good := forge(file("a/b", 3000))
	wiped := slices.Concat(make([]byte, blockSize), good)
	flipped := squeeze(good, Compression{Method: Zstd})
	flipped[len(flipped)-1]++
	var wide bytes.Buffer
	w := must(zstd.NewWriter(&wide, zstd.WithWindowSize(2*maxWindow), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true)))(t)
	must(w.Write(good))(t)
	lab.Check(t, errors.Join(w.Flush(), w.Close()))
	var vast block
	vast.putNumber(fieldSize, 1<<32)
	scattered := &entry{name: "scattered", kind: kindFile, size: 1 << 30}
	for i := range int64(10000) {
		scattered.extents = append(scattered.extents, extent{i << 12, 1})
	}

	for what, c := range map[string]struct {
		archive []byte
		words   string
	}{
		"the control":            {good, ""},
		"a sparse control":       {sparse(extent{0, 10}, extent{8000, 10}), ""},
		"a parent":               {forge(file("../secret", 1)), "leaves its folder"},
		"a parent further in":    {forge(file("a/../../secret", 1)), "leaves its folder"},
		"an absolute path":       {forge(file(outside+"/secret", 1)), "leaves its folder"},
		"a long path":            {forge(file(strings.Repeat("a/", 2000)+"a", 1)), "bytes long"},
		"through a link":         {forge(link(tar.TypeSymlink, "l", outside), file("l/secret", 1)), "link"},
		"far through a link":     {forge(link(tar.TypeSymlink, "l", outside), file("l/a/b", 1)), "link"},
		"over a link":            {forge(link(tar.TypeSymlink, "l", outside+"/secret"), file("./l", 1)), `"l" is`},
		"a folder over a link":   {forge(link(tar.TypeSymlink, "l", outside), file("l/", 0)), `"l" is`},
		"a link for the top":     {forge(link(tar.TypeSymlink, ".", outside)), "twice"},
		"a hard link out":        {forge(link(tar.TypeLink, "l", "../secret")), "hard link"},
		"an absolute hard link":  {forge(link(tar.TypeLink, "l", outside+"/secret")), "hard link"},
		"a hard link by a link":  {forge(link(tar.TypeSymlink, "l", outside), link(tar.TypeLink, "h", "l/secret")), "link"},
		"through a linked link":  {forge(link(tar.TypeSymlink, "l", outside), link(tar.TypeLink, "h", "l"), file("h/secret", 1)), "link"},
		"a device":               {forge(&tar.Header{Typeflag: tar.TypeBlock, Name: "sda", Devmajor: 8}), "device"},
		"a bomb":                 {squeeze(forge(file("zeros", 2<<20)), Compression{Method: Zstd}), "more than"},
		"a bomb after the end":   {squeeze(slices.Concat(good, make([]byte, 2<<20)), Compression{Method: Gzip}), "more than"},
		"a byte in each block":   {append(must(header(scattered))(t), make([]byte, 24*blockSize)...), "far more of the disk"},
		"a wide window":          {wide.Bytes(), "window"},
		"a vast header":          {vast.seal(kindRecords), "names and attributes"},
		"overlapping extents":    {sparse(extent{0, 10}, extent{5, 10}), "sparse"},
		"an extent past the end": {sparse(extent{8995, 10}), "sparse"},
		"nothing":                {nil, "cut short"},
		"half a file":            {good[:2000], "cut short"},
		"no end":                 {good[:len(good)-2*blockSize], "cut short"},
		"half of zstd":           {flipped[:len(flipped)/2], "cut short"},
		"a wrong checksum":       {flipped, "CRC"},
		"a wiped header":         {wiped, "damaged"},
		"two archives":           {slices.Concat(good, good), "after its end"},
		"no archive":             {bytes.Repeat([]byte("text"), 500), "no tar archive"},
	} {
		_, unpacked := Unpack(t.Context(), t.TempDir(), bytes.NewReader(c.archive), Plain, 1<<20)
		_, verified := Verify(t.Context(), bytes.NewReader(c.archive), Exact, 1<<20)
		for _, err := range []error{unpacked, verified} {
			if c.words == "" && err != nil || c.words != "" && (api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), c.words)) {
				t.Errorf("%s: got %v, want %q", what, err, c.words)
			}
		}
	}
	if left := must(os.ReadDir(outside))(t); len(left) != 1 || string(must(os.ReadFile(filepath.Join(outside, "secret")))(t)) != "kept" {
		t.Errorf("outside is now %v", left)
	}

	usual := forge(link(tar.TypeSymlink, "lib", "/system/lib"))
	must(Verify(t.Context(), bytes.NewReader(usual), Exact, 1<<20))(t)
	if _, err := Verify(t.Context(), bytes.NewReader(usual), Plain, 1<<20); err == nil {
		t.Error("a simulated Android got a link")
	}
}

func TestFoldersThatCouldNotBeUnpackedAreNotPacked(t *testing.T) {
	folder := &entry{name: "a", kind: kindFolder}
	p := packer{out: bufio.NewWriter(io.Discard), deferred: maxDeferred - folder.deferred()}
	lab.Check(t, p.add(folder, nil))
	if err := p.add(folder, nil); api.CodeOf(err) != api.CodeRefused {
		t.Errorf("got %v", err)
	}
}

func TestTheCallersErrorsComeBackAsTheyAre(t *testing.T) {
	theirs, dir := errors.New("the checksum is wrong"), t.TempDir()
	lab.WriteFile(t, dir, "file", "text")
	ended, cancel := context.WithCancelCause(t.Context())
	cancel(theirs)
	for _, method := range []string{Zstd, Gzip, None} {
		c := Compression{Method: method}
		whole := squeeze(forge(file("a", 10)), c)
		_, atTheEnd := Unpack(t.Context(), t.TempDir(), io.MultiReader(bytes.NewReader(whole), iotest.ErrReader(theirs)), Plain, 1<<20)
		_, unpacking := Verify(ended, bytes.NewReader(whole), Plain, 1<<20)
		r, w := io.Pipe()
		r.CloseWithError(theirs)
		_, writing := Pack(t.Context(), w, dir, Plain, c)
		_, packing := Pack(ended, io.Discard, dir, Plain, c)
		_, copying := Copy(ended, t.TempDir(), dir, Plain)
		for i, err := range []error{atTheEnd, unpacking, writing, packing, copying} {
			if !errors.Is(err, theirs) {
				t.Errorf("%s, call %d: %v", method, i, err)
			}
		}
	}
}

func TestAnyHeaderIsReadBackByUsAndTheStandardLibrary(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.ByteRange(1, 255), 1, 300), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		want := &entry{name: path.Clean("x" + text.Draw(t, "name") + "x"), kind: kindFile, attributes: attributes{
			mode: rapid.Int64Range(0, 0o7777).Draw(t, "mode"), uid: rapid.IntRange(0, 1<<31-1).Draw(t, "uid"),
			modified: time.Unix(rapid.Int64Range(-1<<40, 1<<40).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanos")),
			extended: []xattr{{text.Draw(t, "key"), string(rapid.SliceOf(rapid.Byte()).Draw(t, "value"))}},
		}}
		for _, gap := range rapid.SliceOfN(rapid.Int64Range(0, 5000), 0, 90).Draw(t, "gaps") {
			want.extents = append(want.extents, extent{want.size + gap, 3})
			want.size += gap + 3
		}
		want.size += rapid.Int64Range(0, 1<<40).Draw(t, "last hole")
		head, _ := header(want)
		archive := pad(append(head, make([]byte, want.stored())...))

		h, err := tar.NewReader(bytes.NewReader(archive)).Next()
		if err != nil || h.Name != "./"+want.name || h.Size != want.size || h.Mode != want.mode || h.Uid != want.uid || !h.ModTime.Equal(want.modified) {
			t.Fatalf("archive/tar reads %+v: %v", h, err)
		}
		got, err := (&tarReader{in: bytes.NewReader(archive)}).next()
		if err != nil {
			t.Fatal(err)
		}
		if got.name = strings.TrimPrefix(got.name, "./"); len(got.extents) == 0 {
			got.extents = nil
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

// FuzzVerify mends the checksums, or few inputs would pass the first header.
func FuzzVerify(f *testing.F) {
	acl := file("a/"+strings.Repeat("b", 200), 1)
	acl.PAXRecords = map[string]string{"SCHILY.acl.access": "user::rw-\nuser:7:r--\n", "SCHILY.xattr.user.a": "b", "mtime": "1.5"}
	f.Add(forge(acl, link(tar.TypeSymlink, "l", "/"), link(tar.TypeLink, "h", "l")))
	f.Add(forge(&tar.Header{Name: strings.Repeat("n", 200), Uid: 1 << 30, Format: tar.FormatGNU}))
	f.Add(sparse(extent{0, 10}, extent{8000, 10}))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = pad(slices.Clone(data))
		for part := range slices.Chunk(data, blockSize) {
			if b := (*block)(part); bytes.HasPrefix(b.at(fieldMagic), []byte("ustar")) {
				b.putNumber(fieldChecksum, b.checksum())
			}
		}
		stats, err := Verify(t.Context(), bytes.NewReader(data), Exact, 1<<20)
		if err != nil && api.CodeOf(err) != api.CodeValidation || stats.Bytes > stats.TarBytes {
			t.Errorf("got %+v: %v", stats, err)
		}
	})
}
