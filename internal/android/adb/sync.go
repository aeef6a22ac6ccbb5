package adb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
)

// MaxEntries is the most files that List returns.
const MaxEntries = 200_000

// openSync opens the sync service for a request about name.
func openSync(ctx context.Context, device Opener, name string, limit int) (*boundStream, error) {
	switch {
	case name == "" || strings.Contains(name, "\x00"):
		return nil, fmt.Errorf("a path must not be empty or hold a NUL byte: %w", fs.ErrInvalid)
	case len(name) > limit:
		return nil, fmt.Errorf("the path is longer than %d bytes: %w", limit, fs.ErrInvalid)
	}
	return openBound(ctx, device, "sync:")
}

// request opens the sync service and sends its only request.
func request(ctx context.Context, device Opener, id, name string) (Stream, error) {
	s, err := openSync(ctx, device, name, MaxPath)
	if err != nil {
		return nil, err
	}
	if _, err := s.Write(appendRecord(textRecord(id, name), "QUIT", 0)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: printable(name), Err: err}
}

// Stat describes a file, following links. A device without stat_v2 (before
// Android 8) gives sizes modulo 4 GiB, reports every failure as fs.ErrNotExist,
// and follows only links to folders.
func Stat(ctx context.Context, device Opener, name string) (FileInfo, error) {
	v2 := device.Features().Has("stat_v2")
	info, err := stat(ctx, device, name, v2)
	if err == nil && !v2 && info.Mode.Type() == fs.ModeSymlink {
		if folder, err := stat(ctx, device, name+"/", v2); err == nil {
			info = folder
		}
	}
	if err != nil {
		return FileInfo{}, pathError("stat", name, err)
	}
	info.Name = path.Base(name)
	return info, nil
}

func stat(ctx context.Context, device Opener, name string, v2 bool) (FileInfo, error) {
	want := "STAT"
	if v2 {
		want = "STA2"
	}
	s, err := request(ctx, device, want, name)
	if err != nil {
		return FileInfo{}, err
	}
	defer s.Close()
	id, number, err := readRecord(s)
	if err != nil {
		return FileInfo{}, err
	}
	if id != want {
		return FileInfo{}, refusal(s, id, number)
	}
	info, errno, err := readStat(s, v2, number)
	if err == nil && errno != 0 {
		err = errnoError(errno)
	}
	return info, err
}

// List returns a folder's files, sorted by name. Links are not followed. A file
// that the device cannot describe has only a name, and fs.ModeIrregular.
func List(ctx context.Context, device Opener, dir string) ([]FileInfo, error) {
	files, err := list(ctx, device, dir)
	if err == nil && len(files) == 0 {
		err = whyEmpty(ctx, device, dir)
	}
	if err != nil {
		return nil, pathError("list", dir, err)
	}
	files = slices.DeleteFunc(files, func(f FileInfo) bool { return f.Name == "." || f.Name == ".." })
	slices.SortFunc(files, func(a, b FileInfo) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

func list(ctx context.Context, device Opener, dir string) (files []FileInfo, err error) {
	v2, ask, want := device.Features().Has("ls_v2"), "LIST", "DENT"
	if v2 {
		ask, want = "LIS2", "DNT2"
	}
	s, err := request(ctx, device, ask, dir)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for len(files) <= MaxEntries+2 { // with "." and ".."
		id, number, err := readRecord(s)
		switch {
		case err != nil || id == "DONE":
			return files, err
		case id != want:
			return nil, refusal(s, id, number)
		}
		info, _, err := readStat(s, v2, number)
		if err != nil {
			return nil, err
		}
		if info.Name, err = readName(s); err != nil {
			return nil, err
		}
		files = append(files, info)
	}
	return nil, fmt.Errorf("the folder holds more than %d files", MaxEntries)
}

// readName reads a file's name, which callers may join to a path of their own.
func readName(r io.Reader) (string, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return "", cutShort(err)
	}
	name, err := readText(r, le.Uint32(size[:]), MaxPath)
	if err == nil && (name == "" || strings.ContainsAny(name, "/\x00")) {
		err = errorf(ErrProtocol, "the device lists a file named %q", printable(name))
	}
	return name, err
}

// whyEmpty tells an empty folder from one that adbd could not open, for which
// it sends the same listing. Only an attempt to read the folder gives a reason.
func whyEmpty(ctx context.Context, device Opener, dir string) error {
	info, err := Stat(ctx, device, dir)
	if err != nil {
		return errors.Unwrap(err)
	}
	if !info.Mode.IsDir() {
		return errnoError(wireErrno(syscall.ENOTDIR).number)
	}
	if _, err := pull(ctx, device, dir, io.Discard); !errors.Is(err, syscall.EISDIR) {
		return err
	}
	return nil
}

// Pull copies a file from the device to w, and returns how much it wrote.
func Pull(ctx context.Context, device Opener, name string, w io.Writer) (int64, error) {
	n, err := pull(ctx, device, name, w)
	return n, pathError("pull", name, err)
}

func pull(ctx context.Context, device Opener, name string, w io.Writer) (total int64, err error) {
	s, err := request(ctx, device, "RECV", name)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	b := newBuffer(maxSyncData)
	defer b.release()
	for {
		id, size, err := readRecord(s)
		switch {
		case err != nil || id == "DONE":
			return total, err
		case id != "DATA":
			return total, refusal(s, id, size)
		case size > maxSyncData:
			return total, errorf(ErrProtocol, "a sync record of %d bytes is past the limit of %d", size, maxSyncData)
		}
		if _, err := io.ReadFull(s, b.data[:size]); err != nil {
			return total, cutShort(err)
		}
		n, err := w.Write(b.data[:size])
		if total += int64(n); err != nil {
			return total, err
		}
	}
}
