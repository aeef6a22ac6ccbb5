package datadir

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/superfarm/superfarm/api"
)

// spareSpots are for the folders that an archive made by hand does not list.
const spareSpots = 4096

// Unpack fills the folder dir, which must be empty, from an archive that Pack or
// GNU tar wrote, and returns once that is on the disk. The archive may be
// anyone's. It is refused once it has unpacked to more than limit bytes of tar.
// r is read to its end, and an error of r's is returned as it is. After an error
// the folder holds a part of the archive.
func Unpack(ctx context.Context, dir string, r io.Reader, fidelity Fidelity, limit int64) (Stats, error) {
	t, err := openTree(dir, fidelity)
	if err != nil {
		return Stats{}, err
	}
	defer t.root.Close()
	stats, err := (&unpacker{tree: t, fidelity: fidelity}).run(ctx, r, limit)
	if err != nil {
		return Stats{}, err
	}
	return stats, t.finish()
}

// Verify makes all the checks of Unpack, and writes nothing.
func Verify(ctx context.Context, r io.Reader, fidelity Fidelity, limit int64) (Stats, error) {
	return (&unpacker{fidelity: fidelity}).run(ctx, r, limit)
}

type unpacker struct {
	tree     *tree // nil to verify
	fidelity Fidelity
	in       *meter
	buffer   []byte
	kinds    map[nameKey]byte // of all that it has made
	deferred int
	extents  int
	stats    Stats
}

// nameKey stands for a name, at a size that an archive cannot choose.
type nameKey [16]byte

func keyOf(name string) nameKey {
	sum := sha256.Sum256([]byte(name))
	return nameKey(sum[:])
}

// meter counts what is read, and keeps the first error.
type meter struct {
	ctx          context.Context
	r            io.Reader
	count, limit int64
	err          error
}

func (m *meter) Read(p []byte) (n int, err error) {
	if m.err = cmp.Or(m.err, context.Cause(m.ctx)); m.err != nil {
		return 0, m.err
	}
	n, err = m.r.Read(p)
	if m.count += int64(n); m.count > m.limit {
		n, err = 0, fmt.Errorf("it unpacks to more than the %d bytes that it should", m.limit)
	}
	if err != io.EOF { //nolint:errorlint // a reader's end is never wrapped
		m.err = err
	}
	return n, err
}

// diskError is a failure that is not the archive's fault.
type diskError struct{ error }

func (u *unpacker) run(ctx context.Context, r io.Reader, limit int64) (Stats, error) {
	// Compression that fails adds far less than this.
	source := &meter{ctx: ctx, r: r, limit: max(limit, limit+limit/8+1<<20)}
	err := u.read(ctx, bufio.NewReaderSize(source, bufferSize), limit)
	var disk diskError
	switch {
	case err == nil && source.err == nil:
		u.stats.TarBytes = u.in.count
		return u.stats, nil
	case ctx.Err() != nil:
		return Stats{}, context.Cause(ctx)
	case source.err != nil && source.count <= source.limit:
		return Stats{}, source.err
	case errors.As(err, &disk):
		return Stats{}, disk.error
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it is cut short")
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = fmt.Errorf("it needs a window of over %d MB; compress it without zstd's --long and --ultra", maxWindow>>20)
	}
	return Stats{}, api.Errorf(api.CodeValidation, "the archive is refused: %w", cmp.Or(err, source.err))
}

func (u *unpacker) read(ctx context.Context, source *bufio.Reader, limit int64) error {
	plain, err := decompress(source)
	if err != nil {
		return err
	}
	defer plain.Close()
	u.in, u.buffer = &meter{ctx: ctx, r: plain, limit: limit}, make([]byte, bufferSize)
	u.kinds = map[nameKey]byte{keyOf("."): kindFolder}
	for archive := (tarReader{in: u.in}); ; {
		e, err := archive.next()
		if err != nil {
			return err
		}
		if e == nil {
			return u.drain()
		}
		if err := u.add(e); err != nil {
			return err
		}
	}
}

// drain reads on to the end, where the checksums are.
func (u *unpacker) drain() error {
	for {
		n, err := u.in.Read(u.buffer)
		switch {
		case slices.ContainsFunc(u.buffer[:n], func(c byte) bool { return c != 0 }):
			return errors.New("it goes on after its end")
		case err != nil:
			return u.in.err
		}
	}
}

func (u *unpacker) add(e *entry) (err error) {
	if u.stats.count(e); max(u.stats.Files, len(u.kinds)) > maxEntries {
		return fmt.Errorf("it has over %d files", maxEntries)
	}
	if e.name, err = cleanName(e.name); err != nil {
		return err
	}
	if e.kind == kindPipe { // which Pack leaves out too
		return nil
	}
	if err := u.check(e); err != nil {
		return fmt.Errorf("%.200q %w", e.name, err)
	}
	if err := u.needFolder(path.Dir(e.name), e.name); err != nil {
		return err
	}
	u.kinds[keyOf(e.name)] = e.kind
	// A name or an extent may take a whole block of the disk, and an honest archive spends one of its own on each.
	if u.extents += len(e.extents); int64(len(u.kinds)+u.extents) > u.in.limit/blockSize+spareSpots {
		return errors.New("it would take far more of the disk than its size says")
	}
	if u.tree == nil {
		return u.content(e, nil)
	}
	var unread error
	err = u.tree.add(e, func(f *os.File) error {
		unread = u.content(e, f)
		return unread
	})
	if err != nil && unread == nil {
		return diskError{err}
	}
	return err
}

// cleanName refuses a name that could lead out of the folder.
func cleanName(name string) (string, error) {
	if name == "" || name[0] == '/' || strings.Contains(name, "\x00") || strings.Contains("/"+name+"/", "/../") {
		return "", fmt.Errorf("the path %.200q leaves its folder", name)
	}
	if name = path.Clean(name); len(name) > maxPath {
		return "", fmt.Errorf("the path %.200q… is over %d bytes long", name, maxPath)
	}
	return name, nil
}

func (u *unpacker) check(e *entry) (err error) {
	if was, seen := u.kinds[keyOf(e.name)]; seen && (was != kindFolder || e.kind != kindFolder) {
		return errors.New("is in it twice")
	}
	switch e.kind {
	case kindFile:
	case kindFolder:
		e.name, e.link = strings.Clone(e.name), "" // else they would keep the whole header in memory
		for i, x := range e.extended {
			e.extended[i] = xattr{strings.Clone(x.name), strings.Clone(x.value)}
		}
		if u.deferred += e.deferred(); u.deferred > maxDeferred {
			return fmt.Errorf("takes the names and attributes of its folders over %d MB", maxDeferred>>20)
		}
	case kindSymlink:
		if u.fidelity == Plain {
			return errors.New("is a symbolic link, and a simulated Android has none")
		}
		if e.link == "" || len(e.link) >= 4096 || strings.Contains(e.link, "\x00") {
			return errors.New("is a symbolic link to no possible path")
		}
	case kindHardLink:
		target, _ := cleanName(e.link)
		if was, seen := u.kinds[keyOf(target)]; !seen || was == kindFolder {
			return fmt.Errorf("is a hard link to %.200q, which is no file that came before it", e.link)
		}
		e.link = target
	default:
		return fmt.Errorf("is a device or another special file (type %q)", e.kind)
	}
	return nil
}

// needFolder makes a folder that the archive did not list, and refuses anything else in its place.
func (u *unpacker) needFolder(dir, of string) error {
	switch kind, seen := u.kinds[keyOf(dir)]; {
	case kind == kindFolder:
		return nil
	case seen:
		return fmt.Errorf("%.200q would be written through %.200q, which is a link or a file", of, dir)
	}
	if err := u.needFolder(path.Dir(dir), of); err != nil {
		return err
	}
	if u.kinds[keyOf(dir)] = kindFolder; u.tree != nil {
		if err := u.tree.mkdir(dir); err != nil {
			return diskError{err}
		}
	}
	return nil
}

// content moves a file's extents to f, unless that is nil.
func (u *unpacker) content(e *entry, f *os.File) error {
	for _, x := range e.extents {
		for x.length > 0 {
			data := u.buffer[:min(x.length, bufferSize)]
			if _, err := io.ReadFull(u.in, data); err != nil {
				return err
			}
			if f != nil {
				if _, err := f.WriteAt(data, x.offset); err != nil {
					return diskError{err}
				}
			}
			x = extent{x.offset + int64(len(data)), x.length - int64(len(data))}
		}
	}
	return nil
}
