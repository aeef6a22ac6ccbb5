package vfs

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
)

// File is an open file.
type File interface {
	io.ReadWriteCloser
	io.ReaderAt
}

// Flags for Open.
const (
	Read      = os.O_RDONLY
	ReadWrite = os.O_RDWR | os.O_CREATE
	Create    = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	Append    = os.O_WRONLY | os.O_CREATE | os.O_APPEND
)

// Open opens a file with the flags of os.OpenFile.
func (f *FS) Open(uid int, name string, flag int) (File, error) {
	file, n, err := f.open(uid, name, flag)
	if err != nil || file != nil {
		return file, err
	}
	// Content is produced outside the lock: it may ask about the file system.
	text := ""
	if n.Content != nil {
		text = n.Content()
	}
	return generated{strings.NewReader(text)}, nil
}

// open returns either an open file or the node whose content is to be read.
func (f *FS) open(uid int, name string, flag int) (File, Node, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	writes := flag&(os.O_WRONLY|os.O_RDWR) != 0
	info, err := f.walk(uid, name, true)
	fresh := err != nil
	switch {
	case fresh && (info.Path == "" || flag&os.O_CREATE == 0):
	case fresh && strings.HasSuffix(name, "/"), info.Mode.IsDir():
		err = ErrIsDir
	case fresh:
		err = f.mayCreate(uid, info.Path)
	case info.Path == "/dev/tty":
		err = ErrNoDevice
	case info.Mode&fs.ModeDevice != 0:
		return device(info.Name()), Node{}, nil
	case writes && !Stored(info.Path):
		err = ErrReadOnly
	case writes && !info.Permits(uid, 2), flag&os.O_WRONLY == 0 && !info.Permits(uid, 4):
		err = ErrPermission
	}
	if err != nil {
		return nil, Node{}, err
	}
	if !Stored(info.Path) {
		n, _ := f.node(info.Path)
		return nil, n, nil
	}
	file, err := f.openStored(info, flag)
	if err == nil && fresh {
		if err = f.created(uid, info.Path, false); err != nil {
			_ = file.release()
		}
	}
	if err != nil {
		return nil, Node{}, err
	}
	return file, Node{}, nil
}

func (f *FS) openStored(info Info, flag int) (*stored, error) {
	if f.handles >= maxOpen {
		return nil, ErrTooMany
	}
	host := hostPath(info.Path)
	file, err := f.root.OpenFile(host, flag&^os.O_APPEND, 0o600)
	if err != nil {
		return nil, fromHost(err)
	}
	n := f.inodes[host]
	if n == nil {
		n = &inode{host: host, size: info.Size}
		f.inodes[host] = n
	}
	if flag&os.O_TRUNC != 0 {
		f.used -= n.size
		n.size = 0
	}
	n.handles++
	f.handles++
	return &stored{fs: f, file: file, inode: n, appends: flag&os.O_APPEND != 0}, nil
}

// ReadFile returns a file's content, refusing one of more than limit bytes.
func (f *FS) ReadFile(uid int, name string, limit int64) ([]byte, error) {
	file, err := f.Open(uid, name, Read)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, ErrNoMemory
	}
	return data, err
}

// WriteFile creates or overwrites a file with what r holds.
func (f *FS) WriteFile(uid int, name string, r io.Reader) (int64, error) {
	file, err := f.Open(uid, name, Create)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(file, r)
}

// inode counts an open file against the quota, whatever happens to its name.
type inode struct {
	host    string // "" once removed
	size    int64
	handles int
}

// stored is an open file in the host's folder.
type stored struct {
	fs      *FS
	file    *os.File
	inode   *inode
	appends bool

	mu     sync.Mutex
	offset int64
}

func (s *stored) ReadAt(p []byte, off int64) (int, error) {
	n, err := s.file.ReadAt(p, off)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fromHost(err)
	}
	return n, err
}

func (s *stored) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.ReadAt(p, s.offset)
	s.offset += int64(n)
	if n > 0 {
		return n, nil
	}
	return 0, err
}

func (s *stored) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fs.mu.Lock()
	defer s.fs.mu.Unlock()
	if s.appends {
		s.offset = s.inode.size
	}
	room := s.inode.size - s.offset
	if !s.fs.full {
		room += max(s.fs.quota-s.fs.used, 0)
	}
	n, err := s.file.WriteAt(p[:max(min(int64(len(p)), room), 0)], s.offset)
	s.offset += int64(n)
	if grown := s.offset - s.inode.size; n > 0 && grown > 0 {
		s.inode.size += grown
		s.fs.used += grown
	}
	if err == nil && n < len(p) {
		return n, ErrNoSpace
	}
	return n, fromHost(err)
}

func (s *stored) Close() error {
	s.fs.mu.Lock()
	defer s.fs.mu.Unlock()
	return s.release()
}

func (s *stored) release() error {
	err := s.file.Close()
	if errors.Is(err, os.ErrClosed) {
		return ErrBadFile
	}
	s.fs.handles--
	if s.inode.handles--; s.inode.handles == 0 {
		if s.inode.host == "" {
			s.fs.used -= s.inode.size
		}
		delete(s.fs.inodes, s.inode.host)
	}
	return fromHost(err)
}

// generated is an open file of the read-only tree.
type generated struct{ *strings.Reader }

func (generated) Write([]byte) (int, error) { return 0, ErrBadFile }
func (generated) Close() error              { return nil }

// device is the open entry of /dev with that name.
type device string

func (d device) Read(p []byte) (int, error) {
	switch d {
	case "null":
		return 0, io.EOF
	case "zero":
		clear(p)
		return len(p), nil
	}
	return rand.Read(p)
}

func (d device) ReadAt(p []byte, _ int64) (int, error) { return d.Read(p) }
func (device) Write(p []byte) (int, error)             { return len(p), nil }
func (device) Close() error                            { return nil }
