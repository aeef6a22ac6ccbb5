package adb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// SyncFS is the storage behind ServeSync. Paths come as the client sent them.
// Errors reach the client as the errno that they match with errors.Is, such as
// fs.ErrNotExist, fs.ErrPermission, ErrNoSpace, syscall.EISDIR or syscall.EROFS.
type SyncFS interface {
	Stat(path string) (FileInfo, error)
	Lstat(path string) (FileInfo, error)
	// ReadDir lists a folder without "." and "..".
	ReadDir(path string) ([]FileInfo, error)
	Open(path string) (io.ReadCloser, error)
	// Create replaces a file, making the folders above it as needed.
	Create(path string, mode fs.FileMode) (io.WriteCloser, error)
	Chtimes(path string, mtime time.Time) error
	// Remove deletes what a failed push left.
	Remove(path string) error
}

// ServeSync is the device's side of the "sync:" service, with the features
// stat_v2, ls_v2, fixed_push_mkdir and sendrecv_v2 (without compression). Like
// shared storage, it refuses links. As adbd does, it stops at the first failed
// transfer, which it reports to the client and returns.
func ServeSync(ctx context.Context, s Stream, files SyncFS) error {
	bound := bind(ctx, s)
	defer bound.stop()
	server := syncServer{bound, files}
	for {
		id, size, err := readRecord(bound)
		if err != nil || id == "QUIT" {
			return err
		}
		if size > MaxPath {
			return server.fail("path too long")
		}
		name, err := readText(bound, size, MaxPath)
		if err != nil {
			return err
		}
		name, _, _ = strings.Cut(name, "\x00")
		if err := server.answer(id, name); err != nil {
			return err
		}
	}
}

type syncServer struct {
	stream Stream
	files  SyncFS
}

func (s syncServer) answer(id, name string) error {
	switch id {
	case "STAT", "LST2":
		info, err := s.files.Lstat(name)
		return s.write(appendStat(nil, id, id == "LST2", info, err))
	case "STA2":
		info, err := s.files.Stat(name)
		return s.write(appendStat(nil, id, true, info, err))
	case "LIST":
		return s.list(name, "DENT", false)
	case "LIS2":
		return s.list(name, "DNT2", true)
	case "RECV":
		return s.sendFile(name)
	case "RCV2":
		if _, flags, err := readRecord(s.stream); err != nil {
			return err
		} else if flags != 0 {
			return s.fail(fmt.Sprintf("unknown flags: %d", flags))
		}
		return s.sendFile(name)
	case "SEND":
		comma := strings.LastIndexByte(name, ',')
		if comma < 0 {
			return s.fail("missing , in ID_SEND_V1")
		}
		mode, err := strconv.ParseUint(name[comma+1:], 0, 32)
		if err != nil {
			return s.fail("bad mode")
		}
		return s.receiveFile(name[:comma], uint32(mode))
	case "SND2":
		var setup [12]byte // id, mode, flags
		if _, err := io.ReadFull(s.stream, setup[:]); err != nil {
			return cutShort(err)
		} else if flags := le.Uint32(setup[8:]); flags != 0 {
			return s.fail(fmt.Sprintf("unknown flags: %d", flags))
		}
		return s.receiveFile(name, le.Uint32(setup[4:]))
	}
	return s.fail(fmt.Sprintf("unknown command %08x", le.Uint32([]byte(id))))
}

func (s syncServer) write(b []byte) error {
	_, err := s.stream.Write(b)
	return err
}

func (s syncServer) fail(message string) error {
	return errors.Join(&SyncError{message}, s.write(textRecord("FAIL", message)))
}

func (s syncServer) failWith(what string, cause error) error {
	return s.fail(what + ": " + wireErrno(cause).text)
}

func (s syncServer) list(dir, id string, v2 bool) error {
	var b []byte
	// A folder that cannot be read is listed as nothing at all.
	if files, err := s.files.ReadDir(dir); err == nil {
		self, _ := s.files.Stat(dir)
		dot, dotdot := self, self
		dot.Name, dotdot.Name = ".", ".."
		for _, f := range append([]FileInfo{dot, dotdot}, files...) {
			b = append(le.AppendUint32(appendStat(b, id, v2, f, nil), uint32(len(f.Name))), f.Name...)
		}
	}
	blankEntry := make([]byte, len(appendStat(nil, "", v2, FileInfo{}, nil))+4)
	return s.write(append(append(b, "DONE"...), blankEntry...))
}

func (s syncServer) sendFile(name string) error {
	file, err := s.files.Open(name)
	if errors.Is(err, syscall.EISDIR) { // Linux opens a folder, and fails to read it
		return s.failWith("read failed", err)
	} else if err != nil {
		return s.failWith("open failed", err)
	}
	defer file.Close()
	b := newBuffer(maxSyncData)
	defer b.release()
	for {
		n, readErr := file.Read(b.data[syncHeaderSize:])
		if n > 0 {
			appendRecord(b.data[:0], "DATA", uint32(n))
			if err := s.write(b.data[:syncHeaderSize+n]); err != nil {
				return err
			}
		}
		if readErr == io.EOF {
			return s.write(appendRecord(nil, "DONE", 0))
		} else if readErr != nil {
			return s.failWith("read failed", readErr)
		}
	}
}

func (s syncServer) receiveFile(name string, unix uint32) error {
	if fileMode(unix).Type() == fs.ModeSymlink {
		return s.refusePush("symlink failed", fs.ErrPermission)
	}
	// adbd copies the owner's permissions to the group, and those to the others.
	mode := fs.FileMode(unix).Perm()
	mode |= mode >> 3 & 0o070
	mode |= mode >> 3 & 0o007
	file, err := s.files.Create(name, mode)
	if err != nil {
		return s.refusePush("couldn't create file", err)
	}
	mtime, writeErr, err := s.receiveData(file)
	closeErr := file.Close()
	if err == nil && writeErr == nil && closeErr == nil {
		_ = s.files.Chtimes(name, mtime) // adbd ignores a failure too
		return s.write(appendRecord(nil, "OKAY", 0))
	}
	_ = s.files.Remove(name) // the first failure is the one to report
	switch {
	case err != nil:
		return err
	case writeErr != nil:
		return s.refusePush("write failed", writeErr)
	}
	return s.failWith("write failed", closeErr)
}

// refusePush reports a failure, and swallows the rest of the file for the sake
// of clients that read nothing until they have sent it all.
func (s syncServer) refusePush(what string, cause error) error {
	err := s.failWith(what, cause)
	_, _, _ = s.receiveData(io.Discard)
	return err
}

// receiveData copies DATA records to w, up to the DONE that holds the file's time.
func (s syncServer) receiveData(w io.Writer) (mtime time.Time, writeErr, err error) {
	b := newBuffer(maxSyncData)
	defer b.release()
	for writeErr == nil {
		id, number, err := readRecord(s.stream)
		switch {
		case err != nil || id == "DONE":
			return time.Unix(int64(number), 0), nil, err
		case id != "DATA" || number > maxSyncData:
			return mtime, nil, s.fail("invalid data message")
		}
		if _, err := io.ReadFull(s.stream, b.data[:number]); err != nil {
			return mtime, nil, cutShort(err)
		}
		_, writeErr = w.Write(b.data[:number])
	}
	return mtime, writeErr, nil
}
