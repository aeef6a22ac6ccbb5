package datadir

import (
	"io/fs"
	"time"
)

// The limits of an archive. Pack keeps to them too, so what it writes can be read.
const (
	maxEntries = 4 << 20
	maxPath    = 3800    // with the folder's own path, under the kernel's 4096
	maxRecords = 1 << 20 // bytes of one entry's extended header
	maxExtents = 1 << 20 // of one sparse file
	// maxDeferred bounds the memory for folders whose attributes are still to be set.
	maxDeferred = 256 << 20
)

// The kinds of entry, as tar's type flags.
const (
	kindFile     = '0'
	kindHardLink = '1'
	kindSymlink  = '2'
	kindPipe     = '6'
	kindFolder   = '5'
)

// entry is a file, folder or link, on the disk or in an archive.
type entry struct {
	name string // with slashes, from the top, which is "."
	kind byte
	link string
	attributes
	size    int64
	extents []extent // the parts of a file that are no holes
}

// attributes is what a file has besides its name and content.
type attributes struct {
	mode     int64 // with the set-id and sticky bits
	uid, gid int
	modified time.Time
	extended []xattr
}

type xattr struct{ name, value string }

type extent struct{ offset, length int64 }

// stored is the size of a file without its holes.
func (e *entry) stored() (n int64) {
	for _, x := range e.extents {
		n += x.length
	}
	return n
}

// deferred is what an entry counts towards maxDeferred.
func (e *entry) deferred() int {
	if e.kind != kindFolder {
		return 0
	}
	n := 200 + len(e.name)
	for _, x := range e.extended {
		n += 32 + len(x.name) + len(x.value)
	}
	return n
}

func unixMode(mode fs.FileMode) int64 {
	bits := int64(mode.Perm())
	for i, flag := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&flag != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}

// Stats counts what was packed, unpacked or copied.
type Stats struct {
	// Files are files, folders and links.
	Files int
	// Bytes are those of the files, without their holes.
	Bytes int64
	// TarBytes is the size of an archive before compression: the limit to unpack it with.
	TarBytes int64
	// Reflinked says that a copy shares all its blocks with the original.
	Reflinked bool
}

func (s *Stats) count(e *entry) {
	s.Files++
	s.Bytes += e.stored()
}
