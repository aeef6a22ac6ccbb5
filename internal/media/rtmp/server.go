// Package rtmp takes one live stream, from a publisher that has the stream key,
// and hands it on as FLV. Nobody can play it back.
package rtmp

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bluenviron/gortmplib"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// Until it has shown the key, a connection has these limits. Afterwards
// gortmplib holds each message to 10 MiB.
const (
	greetingTime  = 5 * time.Second
	greetingBytes = 64 << 10
	// maxGreeting is how many may be at that stage. One more cuts the oldest, so
	// that idle connections cannot lock the publisher out.
	maxGreeting = 16
)

const (
	// silence is how long a publisher may send nothing.
	silence = 10 * time.Second
	// handover is how long a publisher that comes back waits for its old connection to be missed.
	handover = time.Second
)

// Options is what a Server needs.
type Options struct {
	// Address is a host and a port.
	Address string
	// AllowRemote allows an Address that is not loopback.
	AllowRemote bool
	// Key returns the present stream key.
	Key func() (string, error)
	// Changed is called when Status has changed.
	Changed func()
}

// Server listens for a publisher.
type Server struct {
	opts     Options
	listener net.Listener
	life     context.Context
	end      context.CancelFunc
	wg       sync.WaitGroup
	seat     chan struct{} // full while somebody publishes
	relay    relay

	mu        sync.Mutex
	greeting  []net.Conn // oldest first
	publisher net.Conn
	refused   int
	problem   string
}

// URL returns where a publisher connects, short of the key.
func URL(address string) string { return "rtmp://" + address + "/live" }

// Listen starts a Server. It judges the very address that it binds, not a name for it.
func Listen(opts Options) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", opts.Address)
	if err != nil {
		return nil, api.Errorf(api.CodeValidation, "media.camera.rtmp_bind is no address of this machine: %w", err)
	}
	if !address.IP.IsLoopback() && !opts.AllowRemote {
		return nil, api.Errorf(api.CodeRefused, "RTMP would listen on %s, which is not loopback; use an SSH tunnel, or set media.camera.rtmp_allow_remote", address)
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, api.Errorf(api.CodeConflict, "cannot listen for RTMP; change media.camera.rtmp_port or rtmp_bind: %w", err)
	}
	s := &Server{opts: opts, listener: listener, seat: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	s.wg.Go(s.accept)
	return s, nil
}

// Close cuts every connection, and frees the port.
func (s *Server) Close() {
	s.end()
	s.listener.Close()
	s.wg.Wait()
}

// Status describes the server.
func (s *Server) Status() api.RTMPStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	return api.RTMPStatus{URL: URL(s.listener.Addr().String()), Listening: true, Publishing: s.publisher != nil, Refused: s.refused, Problem: s.problem}
}

// Dismiss cuts the publisher, and all that may be about to become it. Call it when the key has changed.
func (s *Server) Dismiss() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range append([]net.Conn{s.publisher}, s.greeting...) {
		if conn != nil {
			conn.Close()
		}
	}
}

// Await returns the stream from its next key frame on. With orSound, one that has only sound will do.
func (s *Server) Await(ctx context.Context, orSound bool) (*Stream, error) {
	return s.relay.await(ctx, orSound)
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	s.opts.Changed()
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			if pause.For(s.life, 100*time.Millisecond) != nil {
				return
			}
			continue
		}
		s.mu.Lock()
		if len(s.greeting) == maxGreeting {
			s.greeting[0].Close()
			s.greeting = s.greeting[1:]
		}
		s.greeting = append(s.greeting, conn)
		s.mu.Unlock()
		s.wg.Go(func() { s.serve(conn) })
	}
}

// The reasons are our own words: the library's errors quote what was sent, key and all.
var (
	errNotRTMP  = errors.New("a connection did not begin to publish by RTMP within 5 s and 64 KiB")
	errPlayer   = errors.New("a player was turned away: the stream can only be published")
	errWrongKey = errors.New("a publisher had a wrong stream key; `sf camera key` shows the right one")
	errOccupied = errors.New("a second publisher was turned away: there can be only one")
	errCodec    = errors.New("the publisher was cut off: it must send H.264, with AAC or MP3 or no sound (for ffmpeg, -c:v libx264 -c:a aac)")
	errSilent   = errors.New("the publisher was cut off: it sent nothing for 10 s")
)

func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(s.life, func() { conn.Close() })()
	budget := &io.LimitedReader{R: conn, N: greetingBytes}
	peer := &gortmplib.ServerConn{RW: struct {
		io.Reader
		io.Writer
	}{budget, conn}}

	_ = conn.SetDeadline(time.Now().Add(greetingTime)) // it fails only once closed
	err := contain(errNotRTMP, func() error { return s.admit(peer) })
	s.update(func() {
		s.greeting = slices.DeleteFunc(s.greeting, func(c net.Conn) bool { return c == conn })
		if err != nil {
			s.refused, s.problem = s.refused+1, err.Error()
		} else {
			s.publisher, s.problem = conn, ""
		}
	})
	if err != nil {
		return
	}
	budget.N = 1<<63 - 1
	err = contain(errCodec, func() error { return s.receive(conn, peer) })
	s.relay.reset()
	s.update(func() {
		if s.publisher = nil; err != nil {
			s.problem = err.Error()
		}
	})
	<-s.seat
}

// contain keeps a stranger's bytes from ending the daemon through a fault in a parser.
func contain(instead error, parse func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = instead
		}
	}()
	return parse()
}

// admit returns nil once the peer has the seat.
func (s *Server) admit(peer *gortmplib.ServerConn) (err error) {
	if peer.Initialize() != nil || peer.AcceptConn() != nil {
		return errNotRTMP
	}
	defer func() {
		if err != nil {
			_ = peer.RejectAction() // it is closed next anyway
		}
	}()
	if !peer.Publish {
		return errPlayer
	}
	key, err := s.opts.Key()
	if err != nil {
		return errors.New("the stream key cannot be read; `sf camera key` says why")
	}
	given, want := sha256.Sum256([]byte(peer.URL.Path[strings.LastIndexByte(peer.URL.Path, '/')+1:])), sha256.Sum256([]byte(key))
	if subtle.ConstantTimeCompare(given[:], want[:]) != 1 {
		return errWrongKey
	}
	select {
	case s.seat <- struct{}{}:
		return nil
	case <-time.After(handover):
	case <-s.life.Done():
	}
	return errOccupied
}

// receive returns nil when the publisher has left.
func (s *Server) receive(conn net.Conn, peer *gortmplib.ServerConn) error {
	for err := peer.AcceptAction(); ; {
		var broken net.Error
		switch {
		case errors.As(err, &broken) && broken.Timeout():
			return errSilent
		case broken != nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil //nolint:nilerr // it has left
		case err != nil:
			return errCodec
		}
		_ = conn.SetDeadline(time.Now().Add(silence)) // it fails only once closed
		err = s.relay.read(peer)
	}
}
