package device

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/superfarm/superfarm/api"
)

// localError is for a failure at our own end of a transfer. It keeps the code
// that the reader or writer gave, such as too_large.
func localError(what string, err error) error {
	return api.Errorf(cmp.Or(api.CodeOf(err), api.CodeBadRequest), "could not %s: %w", what, err)
}

// exactly reads left bytes. An earlier end is an error, as the device would wait for the rest.
type exactly struct {
	r    io.Reader
	left int64
}

func (e *exactly) Read(p []byte) (int, error) {
	if e.left == 0 {
		return 0, io.EOF
	}
	n, err := e.r.Read(p[:min(int64(len(p)), e.left)])
	if e.left -= int64(n); errors.Is(err, io.EOF) && e.left > 0 {
		err = fmt.Errorf("the file ends %d bytes early", e.left)
	}
	return n, err
}

// source remembers a reader's failure, so that it is not blamed on the device.
type source struct {
	r   io.Reader
	err atomic.Pointer[error]
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.r.Read(p)
	if err != nil && err != io.EOF { // a wrapped EOF is a failure
		s.err.Store(&err)
	}
	return n, err
}

func (s *source) failure() error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}

// sink does the same for a writer.
type sink struct {
	w   io.Writer
	err error
}

func (s *sink) Write(p []byte) (n int, err error) {
	n, s.err = s.w.Write(p)
	return n, s.err
}
