package adb

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
)

// maxStreams bounds the streams that a peer may have open on one connection.
const maxStreams = 1024

// mux carries many streams over one connection. After the handshake the
// protocol is the same in both directions, so hosts and devices share it.
type mux struct {
	conn    net.Conn
	dialect dialect
	out     outbox
	lines   Lines // of the streams that the peer opens
	// ctx ends with the connection, and its cause says why.
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex // also guards the streams' state
	streams  map[uint32]*stream
	lastID   uint32
	accepted int // streams that the peer opened and whose handlers still run
	buffered int // memory held by all streams' unread data
}

func newMux(conn net.Conn, d dialect) *mux {
	m := &mux{conn: conn, dialect: d, streams: map[uint32]*stream{}}
	m.ctx, m.cancel = context.WithCancelCause(context.Background())
	ended := func() bool { return m.ctx.Err() != nil }
	m.out = outbox{conn: conn, dialect: d, fail: m.fail, ended: ended, slots: make(chan struct{}, maxQueuedWrites)}
	return m
}

func (m *mux) fail(err error) {
	m.cancel(err)
	m.conn.Close()
}

// errClosedHere is why a connection ended when Close ended it.
var errClosedHere = errorf(ErrClosed, "it was closed on this side")

func (m *mux) close() {
	m.cancel(errClosedHere)
	m.out.close()
}

// run reads messages until the connection ends, and then waits for the handlers
// that it started. It blocks on nothing but the socket, so no stream can stall
// another.
func (m *mux) run(ctx context.Context, handle Handler) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer m.out.close()
	// Small messages share a system call; large payloads go around the buffer.
	r := bufio.NewReaderSize(m.conn, 2<<10)
	for {
		msg, err := m.dialect.read(r)
		if err != nil {
			m.fail(lost(err))
			return
		}
		switch msg.command {
		case cmdOpen:
			if s, service := m.admit(msg); s != nil {
				turn := m.lines.Take(service)
				handlers.Go(func() { m.serve(ctx, s, service, turn, handle) })
			}
		case cmdOkay, cmdWrite, cmdClose:
			m.deliver(msg)
		case cmdConnect:
			m.fail(errorf(ErrClosed, "the other side started over"))
			return
		default:
			m.fail(unexpected(msg))
			return
		}
	}
}

// deliver hands a message to its stream.
func (m *mux) deliver(msg message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	remote, s := msg.arg0, m.streams[msg.arg1]
	switch {
	case s == nil:
		// An OKAY may answer an OPEN that we gave up on.
		if msg.command == cmdOkay && remote != 0 {
			m.out.send(message{command: cmdClose, arg0: msg.arg1, arg1: remote})
		}
	case msg.command == cmdClose:
		// A refusal comes from id 0, as does any close by an old adbd.
		if remote == 0 || s.remote == 0 || remote == s.remote {
			s.finish(io.EOF)
		}
	case remote == 0:
	case msg.command == cmdOkay && s.remote == 0:
		s.remote = remote
		close(s.opened)
	case remote != s.remote:
	case msg.command == cmdOkay:
		signal(s.writable)
	default:
		s.receive(msg.payload)
		return
	}
	msg.payload.release()
}

func (m *mux) serviceLimit() int { return min(MaxService, m.dialect.maxPayload-1) }

// open asks the peer for a service.
func (m *mux) open(ctx context.Context, service string) (Stream, error) {
	if err := checkService(service, m.serviceLimit()); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if m.ctx.Err() != nil {
		return nil, context.Cause(m.ctx)
	}
	m.mu.Lock()
	s := m.newStream(0)
	m.mu.Unlock()
	// Old versions of adbd need the final NUL.
	m.out.send(message{command: cmdOpen, arg0: s.local, payload: bufferOf([]byte(service + "\x00"))})

	select {
	case <-s.opened:
		return s, nil
	case <-ctx.Done():
		s.Close()
		return nil, context.Cause(ctx)
	case <-s.flow.Done():
	}
	select {
	case <-s.opened: // and already over, with its output waiting
		return s, nil
	default:
	}
	defer s.Close()
	if err := context.Cause(s.flow); !errors.Is(err, io.EOF) {
		return nil, err
	}
	return nil, errorf(ErrRefused, "the other side would not open %q", serviceName(service))
}

// admit makes a stream for the peer's OPEN, or refuses it and returns nil.
func (m *mux) admit(msg message) (*stream, string) {
	defer msg.payload.release()
	if msg.arg0 == 0 {
		return nil, ""
	}
	service := strings.TrimRight(string(msg.data()), "\x00")
	m.mu.Lock()
	defer m.mu.Unlock()
	// A second argument is a delayed_ack window, which we never offer.
	if msg.arg1 != 0 || m.accepted >= maxStreams || m.ctx.Err() != nil || checkService(service, MaxService) != nil {
		m.out.send(message{command: cmdClose, arg1: msg.arg0})
		return nil, ""
	}
	m.accepted++
	s := m.newStream(msg.arg0)
	s.unanswered = true
	return s, service
}

// serve runs the handler of a stream that the peer asked for.
func (m *mux) serve(ctx context.Context, s *stream, service string, turn Turn, handle Handler) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.flow, cancel)
	defer func() {
		stop()
		cancel()
		m.mu.Lock()
		m.accepted--
		m.mu.Unlock()
		s.Close()
	}()
	var serve func(context.Context, Stream)
	var err error
	turn.do(func() { serve, err = handle(ctx, service) })
	if err != nil {
		return
	}
	m.mu.Lock()
	s.unanswered = false
	if s.flow.Err() == nil {
		s.send(cmdOkay)
	}
	m.mu.Unlock()
	// Even if the stream has ended, serve must run, to free what handle took.
	serve(ctx, s)
}

// signal wakes whoever waits, or will next wait, on a channel of capacity one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
