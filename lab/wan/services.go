package wan

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"testing"
)

// A Call is a datagram, or the first bytes of a connection, that reached an EchoPort.
type Call struct {
	// Network is "tcp" or "udp".
	Network  string
	From, To netip.Addr
	Text     string
}

// Calls returns the calls so far.
func (w *WAN) Calls() []Call {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.calls)
}

// serve opens the ports of every address.
func (w *WAN) serve(t testing.TB) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	web := &http.Server{Handler: http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.RemoteAddr)
		fmt.Fprint(reply, host)
	})}
	t.Cleanup(func() { // after the listeners have closed
		cancel()
		web.Close()
		serving.Wait()
	})
	streams := map[string]func(net.Conn){EchoPort: w.echoStream, DiscardPort: discard, DNSPort: w.answerStream}
	datagrams := map[string]func(Call) []byte{EchoPort: w.echo, DNSPort: w.answer}
	for _, address := range addresses {
		pages := w.Net.Listen(t, net.JoinHostPort(address, HTTPPort))
		serving.Go(func() { _ = web.Serve(pages) })
		for port, handle := range streams {
			listener := w.Net.Listen(t, net.JoinHostPort(address, port))
			serving.Go(func() { serveStreams(ctx, listener, handle) })
		}
		for port, handle := range datagrams {
			conn := w.Net.ListenPacket(t, net.JoinHostPort(address, port))
			serving.Go(func() { serveDatagrams(conn, handle) })
		}
	}
}

func serveStreams(ctx context.Context, listener net.Listener, handle func(net.Conn)) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		serving.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			handle(conn)
		})
	}
}

func serveDatagrams(conn net.PacketConn, handle func(Call) []byte) {
	for buffer := make([]byte, 1<<16); ; {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		if reply := handle(newCall(from, conn.LocalAddr(), buffer[:n])); reply != nil {
			_, _ = conn.WriteTo(reply, from)
		}
	}
}

func newCall(from, to net.Addr, text []byte) Call {
	host := func(a net.Addr) netip.Addr { return netip.MustParseAddrPort(a.String()).Addr() }
	return Call{Network: to.Network(), From: host(from), To: host(to), Text: string(text)}
}

func (w *WAN) echo(call Call) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, call)
	return []byte(call.Text)
}

func (w *WAN) echoStream(conn net.Conn) {
	first := make([]byte, 512)
	n, _ := conn.Read(first)
	if _, err := conn.Write(w.echo(newCall(conn.RemoteAddr(), conn.LocalAddr(), first[:n]))); err == nil {
		_, _ = io.Copy(conn, conn)
	}
}

func discard(conn net.Conn) {
	var total int
	for buffer := make([]byte, 256<<10); ; {
		n, err := conn.Read(buffer)
		if total += n; err != nil {
			fmt.Fprint(conn, total)
			return
		}
	}
}
