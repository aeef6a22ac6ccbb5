package tidy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
)

const (
	sdcard = "/sdcard"
	// listers is how many folders are read at once.
	listers = 16
)

// file is a file, a folder or a link.
type file struct {
	adb.FileInfo
	path string
	// closed marks a folder whose content is not known, and so is never touched.
	closed bool
}

// walk lists both trees, each folder before its content. It uses adbd's own
// listing, which passes any name and follows no link. Only a lack of permission
// closes a folder: any other failure is the whole walk's.
func walk(ctx context.Context, d *device.Device, most int, skip func(dir string) bool) ([]file, error) {
	files := []file{{path: sdcard}, {path: device.TempDir}}
	for done := 0; done < len(files); {
		var dirs []*file
		for ; done < len(files) && len(dirs) < listers; done++ {
			switch f := &files[done]; {
			case isRoot(f.path), f.Mode.IsDir() && !skip(f.path):
				dirs = append(dirs, f)
			case f.Mode.IsDir(), f.Mode&fs.ModeIrregular != 0:
				f.closed = true
			}
		}
		found, errs := make([][]file, len(dirs)), make([]error, len(dirs))
		var listing sync.WaitGroup
		for i, dir := range dirs {
			listing.Go(func() { found[i], errs[i] = list(ctx, d, dir) })
		}
		listing.Wait()
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		if files = append(files, slices.Concat(found...)...); len(files) > most {
			return nil, api.Errorf(api.CodeRefused, "%s and %s hold more than %d files and folders, which is too many to keep track of; move some off the Android", sdcard, device.TempDir, most)
		}
	}
	return files, nil
}

func isRoot(dir string) bool { return dir == sdcard || dir == device.TempDir }

func list(ctx context.Context, d *device.Device, dir *file) (files []file, err error) {
	if isRoot(dir.path) {
		if dir.FileInfo, err = d.Stat(ctx, dir.path); err != nil {
			return nil, fmt.Errorf("%w; a phone must be unlocked once after it has started", err)
		}
	} else if len(dir.path) > adb.MaxPath {
		dir.closed = true
		return nil, nil
	}
	infos, err := d.List(ctx, dir.path)
	if !isRoot(dir.path) && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)) {
		dir.closed = true
		return nil, nil
	}
	for _, info := range infos {
		if f := (file{FileInfo: info, path: dir.path + "/" + info.Name}); !isFarms(f) {
			files = append(files, f)
		}
	}
	return files, err
}

// isFarms reports whether the farm keeps a file for its own use: receipts, dumps and scrcpy's server.
func isFarms(f file) bool {
	return f.Mode.IsRegular() && path.Dir(f.path) == device.TempDir &&
		(f.Name == "sf-input" || f.Name == "sf-input.void" || strings.HasPrefix(f.path, device.DumpPrefix) || strings.HasPrefix(f.Name, "superfarm-scrcpy-"))
}

// appParents hold a folder for each app, which is part of its data.
var appParents = []string{sdcard + "/Android/data", sdcard + "/Android/media", sdcard + "/Android/obb"}

func isAppFolder(dir string) bool { return slices.Contains(appParents, path.Dir(dir)) }

// record is what a baseline keeps of a file, beside a hash of its path.
type record struct {
	// name and stamp find a file that was moved. Stamp is a hash of its size and
	// time, with its kind in the lowest two bits.
	name, stamp uint32
}

const recordSize = 16

const (
	kindFile  = iota // with something in it
	kindEmpty        // also a link, a socket or the like
	kindFolder
	kindClosed
	kindMask = 3
)

func (r record) kind() uint32 { return r.stamp & kindMask }

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

func (f file) record() record {
	size, kind := f.Size, uint32(kindEmpty)
	switch {
	case f.closed:
		kind = kindClosed
	case f.Mode.IsDir():
		size, kind = 0, kindFolder
	case f.Mode.IsRegular() && size > 0:
		kind = kindFile
	}
	return record{uint32(hash(f.Name)), uint32(hash(fmt.Sprint(size, f.ModTime.Unix())))&^kindMask | kind}
}

func pack(files []file) []byte {
	packed := make([]byte, 0, len(files)*recordSize)
	for _, f := range files {
		r := f.record()
		packed = binary.BigEndian.AppendUint64(packed, hash(f.path))
		packed = binary.BigEndian.AppendUint32(packed, r.name)
		packed = binary.BigEndian.AppendUint32(packed, r.stamp)
	}
	return packed
}

func unpack(packed []byte) map[uint64]record {
	records := make(map[uint64]record, len(packed)/recordSize)
	for b := range slices.Chunk(packed, recordSize) {
		records[binary.BigEndian.Uint64(b)] = record{binary.BigEndian.Uint32(b[8:]), binary.BigEndian.Uint32(b[12:])}
	}
	return records
}
