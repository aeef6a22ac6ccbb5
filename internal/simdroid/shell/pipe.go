package shell

import (
	"bytes"
	"context"
	"io"
	"sync"
)

const pipeSize = 64 << 10

// Pipe is a bounded buffer between processes. Unlike io.Pipe, waiting on it
// ends when the process that waits is killed.
type Pipe struct {
	mu                      sync.Mutex
	buf                     bytes.Buffer
	readClosed, writeClosed bool
	changed                 chan struct{} // nil while nobody waits
}

// wait releases the lock until the pipe changes or ctx ends.
func (p *Pipe) wait(ctx context.Context) error {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	changed := p.changed
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *Pipe) wake() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

// Read waits for data. It returns io.EOF once the pipe is closed and drained.
func (p *Pipe) Read(ctx context.Context, b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.buf.Len() == 0 {
		if p.writeClosed || p.readClosed {
			return 0, io.EOF
		}
		if err := p.wait(ctx); err != nil {
			return 0, err
		}
	}
	p.wake()
	return p.buf.Read(b)
}

// Write waits for room. It returns SIGPIPE if nobody is left to read.
func (p *Pipe) Write(ctx context.Context, b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for done := 0; ; {
		if p.readClosed || p.writeClosed {
			return done, SIGPIPE
		}
		if n := min(len(b)-done, pipeSize-p.buf.Len()); n > 0 {
			p.buf.Write(b[done : done+n])
			done += n
			p.wake()
		}
		if done == len(b) {
			return done, nil
		}
		if err := p.wait(ctx); err != nil {
			return done, err
		}
	}
}

// CloseWrite ends the data.
func (p *Pipe) CloseWrite() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writeClosed = true
	p.wake()
}

// CloseRead makes writing fail.
func (p *Pipe) CloseRead() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.readClosed = true
	p.wake()
}
