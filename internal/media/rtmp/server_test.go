package rtmp

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gortmplib"
	"github.com/bluenviron/gortmplib/pkg/message"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

const key = "0123456789abcdef"

func serve(t *testing.T) *Server {
	t.Helper()
	t.Parallel()
	s, err := Listen(Options{Address: "127.0.0.1:0", Key: func() (string, error) { return key, nil }, Changed: func() {}})
	lab.Check(t, err)
	t.Cleanup(s.Close)
	return s
}

func (s *Server) client(t *testing.T, key string, publish bool) (*gortmplib.Client, error) {
	t.Helper()
	address, err := url.Parse(s.Status().URL + "/" + key)
	lab.Check(t, err)
	c := &gortmplib.Client{URL: address, Publish: publish}
	if err = c.Initialize(t.Context()); err == nil {
		t.Cleanup(c.Close)
	}
	return c, err
}

func (s *Server) until(t *testing.T, done func(api.RTMPStatus) bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !done(s.Status()); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("it stays %+v", s.Status())
		}
	}
}

func TestWhoIsAdmitted(t *testing.T) {
	s := serve(t)
	refusals := 0
	refuses := func(key string, publish bool, why error) {
		t.Helper()
		if _, err := s.client(t, key, publish); err == nil {
			t.Fatalf("%q is let in", key)
		}
		refusals++
		s.until(t, func(now api.RTMPStatus) bool { return now.Refused == refusals && now.Problem == why.Error() })
	}
	for _, wrong := range []string{"", "camera", key[1:], key + "0", key + "/x", strings.ToUpper(key)} {
		refuses(wrong, true, errWrongKey)
	}
	refuses(key, false, errPlayer)
	refuses(strings.Repeat("a", 40<<10)+"/"+key, true, errNotRTMP)

	first, err := s.client(t, key, true)
	lab.Check(t, err)
	refuses(key, true, errOccupied)
	first.Close()
	_, err = s.client(t, key+"?option=1", true)
	lab.Check(t, err)
	s.Dismiss()
	s.until(t, func(now api.RTMPStatus) bool { return !now.Publishing })

	last, err := s.client(t, key, true)
	lab.Check(t, err)
	lab.Check(t, last.Write(&message.Video{ChunkStreamID: 6, Codec: message.CodecH265, Type: message.VideoTypeAU, AU: []byte{1}}))
	s.until(t, func(now api.RTMPStatus) bool { return now.Problem == errCodec.Error() })
}

func TestIdleConnectionsLockNobodyOut(t *testing.T) {
	s := serve(t)
	var idle []net.Conn
	for range 2 * maxGreeting {
		conn, err := net.Dial("tcp", s.listener.Addr().String())
		lab.Check(t, err)
		defer conn.Close()
		idle = append(idle, conn)
	}
	_, err := s.client(t, key, true)
	lab.Check(t, err)
	for _, conn := range idle { // the oldest were cut at once, and the rest run out of time
		_, _ = io.Copy(io.Discard, conn)
	}
	s.until(t, func(now api.RTMPStatus) bool { return now.Refused == len(idle) })
}

func TestOnlyLoopbackUnlessAllowed(t *testing.T) {
	for _, address := range []string{"0.0.0.0:0", ":0", "[::]:0", "192.0.2.1:0"} {
		if _, err := Listen(Options{Address: address}); api.CodeOf(err) != api.CodeRefused {
			t.Errorf("%s: %v", address, err)
		}
	}
	// The control gets as far as binding, to an address that no machine has.
	if _, err := Listen(Options{Address: "192.0.2.1:0", AllowRemote: true}); api.CodeOf(err) != api.CodeConflict {
		t.Error(err)
	}
}

func TestAStreamThatIsNotReadEndsAlone(t *testing.T) {
	var r relay
	join := func() *Stream {
		s := &Stream{relay: &r, begun: make(chan struct{}), tags: make(chan []byte, maxQueuedTags)}
		r.waiting = append(r.waiting, s)
		return s
	}
	stuck, lively := join(), join()
	r.pass(tag{kind: tagVideo, setup: true, body: []byte("setup")})
	r.pass(tag{kind: tagVideo, body: []byte("early")})
	r.pass(tag{kind: tagVideo, key: true, body: []byte("key")})
	if opening := <-lively.tags; !bytes.HasPrefix(opening, []byte("FLV")) || !bytes.Contains(opening, []byte("setup")) || !bytes.Contains(<-lively.tags, []byte("key")) {
		t.Fatalf("it opens with %q", opening)
	}
	for range 2 * maxQueuedTags {
		r.pass(tag{kind: tagVideo})
		if _, open := <-lively.tags; !open {
			t.Fatal("the one that reads is ended")
		}
	}
	stuck.Copy(t.Context(), io.Discard) // which returns only if it has ended
}

func FuzzGreeting(f *testing.F) {
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Add([]byte("\x03\x00\x00\x00\xff\xff\xff\x14\x00\x00\x00\x00"))
	f.Add([]byte("\x03\x00\x00\x00\x00\x00\x0a\x14\x00\x00\x00\x00\x02\x00\x07connect"))
	s := &Server{opts: Options{Key: func() (string, error) { return "no/key", nil }}}
	f.Fuzz(func(t *testing.T, data []byte) {
		handshake := append([]byte{3}, make([]byte, 2*1536)...)
		peer := &gortmplib.ServerConn{RW: struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(append(handshake, data...)), io.Discard}}
		if contain(errNotRTMP, func() error { return s.admit(peer) }) == nil {
			t.Error("it is let in")
		}
	})
}
