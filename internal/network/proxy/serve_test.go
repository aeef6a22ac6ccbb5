package proxy

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/lab"
)

func pair(t *testing.T) (near, far *net.TCPConn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	lab.Check(t, err)
	defer listener.Close()
	near, err = net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	lab.Check(t, err)
	far, err = listener.AcceptTCP()
	lab.Check(t, err)
	t.Cleanup(func() { near.Close(); far.Close() })
	lab.Check(t, near.SetDeadline(time.Now().Add(time.Minute)))
	return near, far
}

// The real proxies end both directions at once, so this is between plain sockets.
func TestRelayPassesOnEachEndByItself(t *testing.T) {
	for _, first := range []int{0, 1} {
		app, client := pair(t)
		site, server := pair(t)
		var relay sync.WaitGroup
		var b buffers
		relay.Go(func() { b.relay(t.Context(), client, server) })
		ends, sent := []*net.TCPConn{app, site}, bytes.Repeat([]byte("0123456"), 1<<18)
		for _, from := range []int{first, 1 - first} {
			go func() {
				_, _ = ends[from].Write(sent)
				_ = ends[from].CloseWrite()
			}()
			if got, err := io.ReadAll(ends[1-from]); err != nil || !bytes.Equal(got, sent) {
				t.Fatalf("%d of %d bytes, %v", len(got), len(sent), err)
			}
		}
		if relay.Wait(); b.lent.Load() != 0 {
			t.Errorf("%d buffers are still out", b.lent.Load())
		}
	}
}

func TestRelayPassesOnAReset(t *testing.T) {
	app, client := pair(t)
	site, server := pair(t)
	reset(site)
	new(buffers).relay(t.Context(), client, server)
	if _, err := io.ReadAll(app); err == nil {
		t.Error("a broken download looks whole")
	}
}

// script is a proxy that says the same whatever it is asked.
type script struct {
	net.Conn
	said *bytes.Reader
}

func (s script) Read(p []byte) (int, error)  { return s.said.Read(p) }
func (s script) Write(p []byte) (int, error) { return len(p), nil }

func FuzzTheDestinationsBytesAreLeftUnread(f *testing.F) {
	f.Add([]byte("HTTP/1.0 200 Connection established\r\nContent-Length: 9\r\n\r\n"))
	f.Add([]byte("\x05\x00\x05\x00\x00\x03\x01a\x00\x07"))
	f.Add([]byte("\x05\x00\x05\x00\x00\x01\x00\x00\x00\x00\x00\x07"))
	u := new(upstream)
	dialogues := []func(net.Conn) error{
		func(conn net.Conn) error { return u.httpConnect(conn, "a.test", 7) },
		func(conn net.Conn) error { return errors.Join(u.socksLogin(conn), u.socksConnect(conn, "a.test", 7)) },
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		for _, dialogue := range dialogues {
			if dialogue(script{said: bytes.NewReader(said)}) != nil {
				continue
			}
			more := bytes.NewReader(append(said[:len(said):len(said)], "220 hello"...))
			if err := dialogue(script{said: more}); err != nil || more.Len() < len("220 hello") {
				t.Errorf("%d bytes are left (%v)", more.Len(), err)
			}
		}
	})
}
