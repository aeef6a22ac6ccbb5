package proxy

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	dnsTime        = 8 * time.Second
	dnsIdleTime    = 5 * time.Second
	maxQueries     = 32 // at once; more wait
	maxIdleDNS     = 4
	dnsHeaderBytes = 12
)

// Exchange answers one DNS message.
func (p *Proxy) Exchange(ctx context.Context, query []byte) ([]byte, error) {
	server := p.server.Load()
	switch {
	case len(query) < dnsHeaderBytes || len(query) > 0xffff:
		return nil, errors.New("not a DNS message")
	case server == nil:
		return nil, errDown
	case p.byName.Load():
		return p.names.answer(query)
	}
	answer, err := p.dns.exchange(ctx, server, query)
	if err != nil {
		p.raiseDoubt()
	}
	if errors.Is(err, errDenied) {
		return p.names.answer(query)
	}
	return answer, err
}

// resolver asks the resolvers over TCP, and keeps a few connections for the
// queries that follow, since each new one costs two round trips.
type resolver struct {
	addrs []netip.Addr
	// first is the index of the one that answered last.
	first atomic.Int64
	slots chan struct{}

	mu   sync.Mutex
	idle []idleConn
}

type idleConn struct {
	net.Conn
	since time.Time
}

func newResolver(addrs []netip.Addr) *resolver {
	return &resolver{addrs: addrs, slots: make(chan struct{}, maxQueries)}
}

func (r *resolver) exchange(ctx context.Context, server *upstream, query []byte) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, dnsTime)
	defer cancel()
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	use := func(ctx context.Context, conn net.Conn) (err error) {
		if answer, err = ask(ctx, conn, query); err != nil || !r.keep(conn) {
			conn.Close()
		}
		return err
	}
	if conn := r.take(); conn != nil {
		ctx, cancel := context.WithTimeout(ctx, dnsTime/4)
		defer cancel()
		if use(ctx, conn) == nil { // or else the other end had closed it
			return answer, nil
		}
	}
	err = r.each(ctx, func(ctx context.Context, addr netip.Addr) error {
		conn, err := server.connect(ctx, addr.String(), 53)
		if err != nil {
			return err
		}
		return use(ctx, conn)
	})
	return answer, err
}

// each tries two resolvers at most, sharing ctx's time between them. The next
// call begins with the one that worked, or else with one not yet tried.
func (r *resolver) each(ctx context.Context, try func(context.Context, netip.Addr) error) error {
	err := errFailed
	deadline, _ := ctx.Deadline()
	first, tries := int(r.first.Load()), min(len(r.addrs), 2)
	for i := range tries {
		ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(tries-i))
		at := (first + i) % len(r.addrs)
		err = try(ctx, r.addrs[at])
		cancel()
		if err == nil || isVerdict(err) {
			r.first.Store(int64(at))
			return err
		}
	}
	r.first.Store(int64(first + tries))
	return err
}

func (r *resolver) take() net.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.idle) == 0 {
		return nil
	}
	last := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return last.Conn
}

func (r *resolver) keep(conn net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.idle) == maxIdleDNS {
		return false
	}
	r.idle = append(r.idle, idleConn{conn, time.Now()})
	return true
}

func (r *resolver) closeIdle(longerThan time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = slices.DeleteFunc(r.idle, func(conn idleConn) bool {
		stale := time.Since(conn.since) >= longerThan
		if stale {
			conn.Close()
		}
		return stale
	})
}

// ask sends a query and reads its answer, as DNS does over TCP.
func ask(ctx context.Context, conn net.Conn, query []byte) ([]byte, error) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	size, err := converse(conn, append(binary.BigEndian.AppendUint16(nil, uint16(len(query))), query...), 2)
	if err != nil {
		return nil, err
	}
	answer := make([]byte, binary.BigEndian.Uint16(size))
	if _, err := io.ReadFull(conn, answer); err != nil {
		return nil, err
	}
	if len(answer) < dnsHeaderBytes || [2]byte(answer) != [2]byte(query) || answer[2]&0x80 == 0 {
		return nil, errors.New("what came back is not the answer to the query")
	}
	return answer, nil
}
