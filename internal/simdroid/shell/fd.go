package shell

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

type transfer func(context.Context, []byte) (int, error)

// plain adapts the Read or Write of something that does not block.
func plain(f func([]byte) (int, error)) transfer {
	return func(_ context.Context, b []byte) (int, error) { return f(b) }
}

// file is an open file, closed when its last descriptor is. A nil file is a
// closed descriptor.
type file struct {
	read, write transfer // nil if it is not open for that
	close       func()
	terminal    bool
	copies      atomic.Int32 // descriptors beyond the first
}

func (f *file) dup() *file {
	if f != nil {
		f.copies.Add(1)
	}
	return f
}

func (f *file) release() {
	if f != nil && f.copies.Add(-1) < 0 && f.close != nil {
		f.close()
	}
}

// hold charges memory to the device until the file is closed.
func (s *System) hold(bytes int) (*file, error) {
	held := &account{sys: s}
	if err := held.take(bytes); err != nil {
		return nil, err
	}
	return &file{close: func() { held.shrink(0) }}, nil
}

func newPipe() (r, w *file) {
	p := new(Pipe)
	return &file{read: p.Read, close: p.CloseRead}, &file{write: p.Write, close: p.CloseWrite}
}

// descriptors is a process's table; mksh gives scripts the first ten.
type descriptors [10]*file

func (d *descriptors) dup() descriptors {
	for _, f := range d {
		f.dup()
	}
	return *d
}

func (d *descriptors) release() {
	for _, f := range d {
		f.release()
	}
	*d = descriptors{}
}

func (d *descriptors) set(fd int, f *file) {
	d[fd].release()
	d[fd] = f
}

// handle is a file in the hands of one process: it stops working when the
// process is killed, and a broken pipe kills the process.
type handle struct {
	ctx  context.Context
	file *file
	proc *Proc
}

var _ io.ReadWriteCloser = handle{}

func (h handle) Read(b []byte) (int, error) {
	if h.ctx.Err() != nil {
		return 0, context.Cause(h.ctx)
	}
	if h.file == nil || h.file.read == nil {
		return 0, vfs.ErrBadFile
	}
	n, err := h.file.read(h.ctx, b)
	h.proc.System.pace(h.ctx, int64(n>>10))
	return n, err
}

func (h handle) Write(b []byte) (int, error) {
	if h.ctx.Err() != nil {
		return 0, context.Cause(h.ctx)
	}
	if h.file == nil || h.file.write == nil {
		return 0, vfs.ErrBadFile
	}
	n, err := h.file.write(h.ctx, b)
	h.proc.System.pace(h.ctx, int64(1+n>>10))
	if errors.Is(err, SIGPIPE) {
		h.proc.kill(SIGPIPE)
	}
	return n, err
}

func (h handle) Close() error {
	h.file.release()
	return nil
}
