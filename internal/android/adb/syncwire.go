package adb

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"time"
)

// The sync service exchanges records: a four-letter id, a 32-bit number that is
// usually a length, and whatever the id calls for.
const (
	syncHeaderSize = 8
	maxSyncData    = 64 << 10
	// MaxPath is the length of the longest path that the sync service takes.
	MaxPath = 1024
)

func appendRecord(b []byte, id string, number uint32) []byte {
	return le.AppendUint32(append(b, id...), number)
}

func textRecord(id, text string) []byte {
	return append(appendRecord(nil, id, uint32(len(text))), text...)
}

func readRecord(r io.Reader) (id string, number uint32, err error) {
	var header [syncHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return "", 0, cutShort(err)
	}
	return string(header[:4]), le.Uint32(header[4:]), nil
}

func readText(r io.Reader, size, limit uint32) (string, error) {
	if size > limit {
		return "", errorf(ErrProtocol, "a sync record of %d bytes is past the limit of %d", size, limit)
	}
	text := make([]byte, size)
	_, err := io.ReadFull(r, text)
	return string(text), cutShort(err)
}

// FileInfo describes a file on a device.
type FileInfo struct {
	Name    string
	Size    int64
	Mode    fs.FileMode
	ModTime time.Time
}

// statV1 follows a record whose number is the mode.
type statV1 struct{ Size, ModTime uint32 }

// statV2 follows a record whose number is an errno.
type statV2 struct {
	Device, Inode                         uint64
	Mode, Links, UID, GID                 uint32
	Size, AccessTime, ModTime, ChangeTime int64
}

// readStat reads the rest of a record that describes a file.
func readStat(r io.Reader, v2 bool, number uint32) (info FileInfo, errno uint32, err error) {
	if v2 {
		var s statV2
		err := binary.Read(r, le, &s)
		return FileInfo{Size: s.Size, Mode: fileMode(s.Mode), ModTime: time.Unix(s.ModTime, 0)}, number, cutShort(err)
	}
	var s statV1
	err = binary.Read(r, le, &s)
	if number == 0 { // all that version 1 can say of a failure
		errno = wireErrno(fs.ErrNotExist).number
	}
	return FileInfo{Size: int64(s.Size), Mode: fileMode(number), ModTime: time.Unix(int64(s.ModTime), 0)}, errno, cutShort(err)
}

// appendStat appends a record that describes a file, or the failure to find it.
func appendStat(b []byte, id string, v2 bool, info FileInfo, failure error) []byte {
	var number uint32
	var body any
	switch mode, mtime := unixMode(info.Mode), info.ModTime.Unix(); {
	case v2 && failure != nil:
		number, body = wireErrno(failure).number, statV2{}
	case v2:
		body = statV2{Mode: mode, Links: 1, Size: info.Size, AccessTime: mtime, ModTime: mtime, ChangeTime: mtime}
	case failure != nil:
		body = statV1{}
	default:
		number, body = mode, statV1{Size: uint32(info.Size), ModTime: uint32(mtime)}
	}
	b, _ = binary.Append(appendRecord(b, id, number), le, body) // both types have a fixed size
	return b
}

const unixTypeMask = 0o170000

type modeBit struct {
	unix uint32
	mode fs.FileMode
}

var (
	fileTypes = []modeBit{
		{0o100000, 0}, {0o040000, fs.ModeDir}, {0o120000, fs.ModeSymlink}, {0o010000, fs.ModeNamedPipe},
		{0o140000, fs.ModeSocket}, {0o060000, fs.ModeDevice}, {0o020000, fs.ModeDevice | fs.ModeCharDevice},
	}
	specialBits = []modeBit{{0o4000, fs.ModeSetuid}, {0o2000, fs.ModeSetgid}, {0o1000, fs.ModeSticky}}
)

func fileMode(unix uint32) fs.FileMode {
	mode := fs.ModeIrregular
	for _, t := range fileTypes {
		if unix&unixTypeMask == t.unix {
			mode = t.mode
		}
	}
	for _, bit := range specialBits {
		if unix&bit.unix != 0 {
			mode |= bit.mode
		}
	}
	return mode | fs.FileMode(unix).Perm()
}

func unixMode(mode fs.FileMode) uint32 {
	unix := uint32(mode.Perm())
	for _, t := range fileTypes {
		if mode.Type() == t.mode {
			unix |= t.unix
		}
	}
	for _, bit := range specialBits {
		if mode&bit.mode != 0 {
			unix |= bit.unix
		}
	}
	return unix
}

// ErrNoSpace matches a sync error that says that the device's storage is full.
var ErrNoSpace error = syscall.ENOSPC

// errno is a failure as a device reports it, by number or in words.
type errno struct {
	number uint32
	text   string
	is     error
}

// errnos is searched in order, and ends with the catch-all.
var errnos = []errno{
	{1, "Operation not permitted", syscall.EPERM},
	{2, "No such file or directory", fs.ErrNotExist},
	{13, "Permission denied", fs.ErrPermission},
	{17, "File exists", fs.ErrExist},
	{20, "Not a directory", syscall.ENOTDIR},
	{21, "Is a directory", syscall.EISDIR},
	{22, "Invalid argument", fs.ErrInvalid},
	{27, "File too large", syscall.EFBIG},
	{28, "No space left on device", ErrNoSpace},
	{30, "Read-only file system", syscall.EROFS},
	{36, "File name too long", syscall.ENAMETOOLONG},
	{40, "Too many symbolic links encountered", syscall.ELOOP},
	{122, "Quota exceeded", ErrNoSpace},
	{5, "I/O error", syscall.EIO},
}

func findErrno(match func(errno) bool) errno {
	for _, e := range errnos {
		if match(e) {
			return e
		}
	}
	return errnos[len(errnos)-1]
}

func wireErrno(err error) errno {
	return findErrno(func(e errno) bool { return errors.Is(err, e.is) })
}

// SyncError is a device's refusal of a file operation. With errors.Is it
// matches fs.ErrNotExist, fs.ErrPermission (a read-only file system too),
// ErrNoSpace, syscall.EISDIR and the like.
type SyncError struct {
	// Message is in the device's words, such as "open failed: Permission denied".
	Message string
}

func (e *SyncError) Error() string { return e.Message }

// Unwrap returns the cause that the message names.
func (e *SyncError) Unwrap() []error {
	message := strings.ToLower(e.Message)
	cause := findErrno(func(e errno) bool { return strings.HasSuffix(message, strings.ToLower(e.text)) }).is
	if errors.Is(cause, syscall.EROFS) {
		return []error{cause, fs.ErrPermission}
	}
	return []error{cause}
}

func errnoError(number uint32) error {
	return &SyncError{findErrno(func(e errno) bool { return e.number == number }).text}
}

// refusal returns the error for a record other than the one that was due.
func refusal(r io.Reader, id string, size uint32) error {
	if id != "FAIL" {
		return errorf(ErrProtocol, "unexpected sync record %q", id)
	}
	message, err := readText(r, size, maxSyncData)
	if err != nil {
		return err
	}
	return &SyncError{printable(message)}
}
