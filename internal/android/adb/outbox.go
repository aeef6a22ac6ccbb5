package adb

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	// stallTimeout is how long a peer may take no byte at all.
	stallTimeout = 30 * time.Second
	// flushTimeout is how long closing waits for queued messages to leave.
	flushTimeout = 250 * time.Millisecond
	// maxQueuedWrites bounds the payloads that wait for the socket.
	maxQueuedWrites = 16
	// maxQueued bounds the small answers that a peer can provoke without reading them.
	maxQueued = 16 * maxStreams
)

// outbox writes a connection's messages in order. Sending never blocks, so a
// peer that stops reading holds up neither the reader nor a Close. It runs a
// goroutine only while there is something to write.
type outbox struct {
	conn    net.Conn
	dialect dialect
	fail    func(error)
	// ended is true once the connection is over. Its streams end with it, and the
	// peer would take their last words for a refusal or for a whole answer.
	ended func() bool
	// slots holds a token for each queued WRTE. Its sender puts the token in.
	slots chan struct{}

	mu       sync.Mutex
	queue    []message
	flushing bool
	closed   bool
	flusher  sync.WaitGroup
}

// send queues a message and takes over its payload.
func (o *outbox) send(m message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed || o.ended():
	case len(o.queue) >= maxQueued:
		o.fail(errorf(ErrProtocol, "the peer keeps sending and does not read the answers"))
	default:
		o.queue = append(o.queue, m)
		if !o.flushing {
			o.flushing = true
			o.flusher.Go(o.flush)
		}
	}
}

func (o *outbox) flush() {
	for {
		o.mu.Lock()
		batch := o.queue
		o.queue, o.flushing = nil, len(batch) > 0
		o.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if err := o.write(batch); err != nil {
			o.fail(err)
			return
		}
		for _, m := range batch {
			m.payload.release()
			if m.command == cmdWrite {
				<-o.slots
			}
		}
	}
}

// write sends a batch with as few system calls as the connection allows.
func (o *outbox) write(batch []message) error {
	headers := make([]byte, 0, len(batch)*headerSize)
	parts := make(net.Buffers, 0, 2*len(batch))
	for _, m := range batch {
		headers = o.dialect.appendHeader(headers, m)
		parts = append(parts, headers[len(headers)-headerSize:])
		if m.payload != nil {
			parts = append(parts, m.payload.data)
		}
	}
	for {
		_ = o.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // fails only if the write will
		n, err := parts.WriteTo(o.conn)
		switch {
		case err == nil:
			return nil
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return lost(err)
		case n == 0:
			return errorf(ErrClosed, "the other side has read nothing for %v", stallTimeout)
		}
	}
}

// close gives the queued messages a moment to leave, then closes the connection.
func (o *outbox) close() {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	impatience := time.AfterFunc(flushTimeout, func() { o.conn.Close() })
	o.flusher.Wait()
	impatience.Stop()
	o.conn.Close()
}
