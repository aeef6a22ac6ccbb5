package adb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// A sender waits for an OKAY after each WRTE, and withholding it is how a slow
// reader pushes back. But once a socket of its own has hung up, adbd sends all
// that was left in it without waiting, so the hard limits are far higher than
// the soft ones. A stream that passes a hard limit is ended, and only that one.
const (
	streamSoftLimit = maxPayload
	streamHardLimit = 32 << 20
	connSoftLimit   = 32 << 20
	connHardLimit   = 256 << 20
)

var (
	errStreamClosed = fmt.Errorf("ADB stream: %w", net.ErrClosed)
	errPeerClosed   = fmt.Errorf("the other side closed the ADB stream: %w", io.ErrClosedPipe)
)

// stream is one of a mux's streams.
type stream struct {
	mux   *mux
	local uint32
	// life ends on Close and with the connection. flow ends then too, and also
	// when the peer closes the stream: its cause is then io.EOF.
	life, flow       context.Context
	endLife, endFlow context.CancelCauseFunc
	opened           chan struct{}
	readable         chan struct{}
	writable         chan struct{} // holds a token while no WRTE awaits its OKAY

	// Guarded by mux.mu.
	remote     uint32 // 0 until the peer has accepted our OPEN
	unanswered bool   // we have not yet accepted the peer's OPEN
	inbox      []*buffer
	buffered   int
	owesOkay   bool
	closed     bool

	readMu  sync.Mutex
	reading *buffer // taken from the inbox
	unread  []byte  // what is left of reading

	writeMu sync.Mutex
}

// newStream needs m.mu held.
func (m *mux) newStream(remote uint32) *stream {
	for m.lastID++; m.lastID == 0 || m.streams[m.lastID] != nil; {
		m.lastID++
	}
	s := &stream{
		mux: m, local: m.lastID, remote: remote,
		opened: make(chan struct{}), readable: make(chan struct{}, 1), writable: make(chan struct{}, 1),
	}
	s.life, s.endLife = context.WithCancelCause(m.ctx)
	s.flow, s.endFlow = context.WithCancelCause(s.life)
	signal(s.writable)
	m.streams[s.local] = s
	return s
}

func (s *stream) lifetime() context.Context { return s.life }

func (s *stream) send(command uint32) {
	s.mux.out.send(message{command: command, arg0: s.local, arg1: s.remote})
}

// finish takes the stream off the wire; what it has received stays readable.
// It needs mux.mu held.
func (s *stream) finish(cause error) {
	if s.mux.streams[s.local] != s {
		return
	}
	delete(s.mux.streams, s.local)
	s.endFlow(cause)
	switch {
	case s.unanswered:
		s.mux.out.send(message{command: cmdClose, arg1: s.remote})
	case s.remote != 0:
		s.send(cmdClose)
	}
}

// receive takes over the payload of a WRTE. It needs mux.mu held.
func (s *stream) receive(b *buffer) {
	last := len(s.inbox) - 1
	switch {
	case b == nil:
	case last >= 0 && len(b.data) <= cap(s.inbox[last].data)-len(s.inbox[last].data):
		s.inbox[last].data = append(s.inbox[last].data, b.data...)
		b.release()
	case s.buffered+cap(b.data) > streamHardLimit || s.mux.buffered+cap(b.data) > connHardLimit:
		b.release()
		s.finish(errorf(ErrProtocol, "the other side sent far more than was read, without waiting"))
		return
	default:
		s.inbox = append(s.inbox, b)
		s.account(cap(b.data))
	}
	s.owesOkay = true
	s.acknowledge()
	signal(s.readable)
}

func (s *stream) account(bytes int) {
	s.buffered += bytes
	s.mux.buffered += bytes
}

// acknowledge asks for more if there is room, so that the next payload travels
// while this one is read. It needs mux.mu held.
func (s *stream) acknowledge() {
	room := s.buffered == 0 || s.buffered <= streamSoftLimit && s.mux.buffered <= connSoftLimit
	if s.owesOkay && room && !s.unanswered && s.flow.Err() == nil {
		s.owesOkay = false
		s.send(cmdOkay)
	}
}

// fill waits until s.unread holds something. It needs readMu held.
func (s *stream) fill() error {
	for len(s.unread) == 0 {
		s.reading.release()
		var err error
		if s.reading, err = s.take(); err != nil {
			return err
		}
		if s.reading != nil {
			s.unread = s.reading.data
			break
		}
		select {
		case <-s.readable:
		case <-s.flow.Done():
		}
	}
	return nil
}

// take returns the next payload, or why none will come, or neither.
func (s *stream) take() (*buffer, error) {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	switch {
	case s.closed:
		return nil, errStreamClosed
	case len(s.inbox) == 0:
		return nil, context.Cause(s.flow)
	}
	b := s.inbox[0]
	s.inbox[0], s.inbox = nil, s.inbox[1:]
	s.account(-cap(b.data))
	s.acknowledge()
	return b, nil
}

func (s *stream) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.readMu.Lock()
	defer s.readMu.Unlock()
	if err := s.fill(); err != nil {
		return 0, err
	}
	n := copy(p, s.unread)
	if s.unread = s.unread[n:]; len(s.unread) == 0 { // the next Read may be hours away
		s.reading.release()
		s.reading, s.unread = nil, nil
	}
	return n, nil
}

// WriteTo lets io.Copy pass on whole payloads, with no buffer of its own.
func (s *stream) WriteTo(w io.Writer) (total int64, err error) {
	s.readMu.Lock()
	defer s.readMu.Unlock()
	for {
		if err := s.fill(); errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		n, err := w.Write(s.unread)
		s.unread = s.unread[n:]
		total += int64(n)
		if err != nil {
			return total, err
		}
	}
}

// Write returns once the last payload is queued, so the caller prepares more
// while it travels. A Close that follows is queued behind it and loses nothing.
func (s *stream) Write(p []byte) (n int, err error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	for n < len(p) {
		size := min(len(p)-n, s.mux.dialect.maxPayload)
		if err := s.transmit(bufferOf(p[n : n+size])); err != nil {
			return n, err
		}
		n += size
	}
	return n, nil
}

// ReadFrom lets io.Copy read straight into payloads. They grow with what the
// source gives, so that a quiet source does not hold a large one.
func (s *stream) ReadFrom(r io.Reader) (total int64, err error) {
	size := minPayload
	for {
		b := newBuffer(size)
		n, readErr := r.Read(b.data)
		size = min(max(4*n, minPayload), s.mux.dialect.maxPayload)
		if b.data = b.data[:n]; n == 0 {
			b.release()
		} else {
			s.writeMu.Lock()
			err = s.transmit(b)
			s.writeMu.Unlock()
		}
		if err != nil {
			return total, err
		}
		total += int64(n)
		if readErr == io.EOF {
			return total, nil
		} else if readErr != nil {
			return total, readErr
		}
	}
}

// transmit takes over a payload, and queues it when the peer is ready for one.
func (s *stream) transmit(b *buffer) error {
	out := &s.mux.out
	select {
	case <-s.writable:
		select {
		case out.slots <- struct{}{}:
			// The lock keeps the WRTE from following the stream's CLSE.
			s.mux.mu.Lock()
			defer s.mux.mu.Unlock()
			if s.flow.Err() == nil {
				out.send(message{command: cmdWrite, arg0: s.local, arg1: s.remote, payload: b})
				return nil
			}
			<-out.slots
		case <-s.flow.Done():
		}
	case <-s.flow.Done():
	}
	b.release()
	if err := context.Cause(s.flow); !errors.Is(err, io.EOF) {
		return err
	}
	return errPeerClosed
}

func (s *stream) Close() error {
	s.mux.mu.Lock()
	defer s.mux.mu.Unlock()
	s.closed = true
	s.finish(errStreamClosed)
	s.endLife(errStreamClosed)
	for _, b := range s.inbox {
		b.release()
	}
	s.inbox = nil
	s.account(-s.buffered)
	return nil
}
