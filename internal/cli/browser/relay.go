package browser

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// relay is a loopback address that redirects once to the link, and only for a
// connection of this user's. Its own address is therefore no secret.
type relay struct {
	address string
	passed  chan error
	close   func()
}

// newRelay fails where the system does not say whose a connection is.
func newRelay(user int, link func() (string, error)) (*relay, error) {
	l, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	here := l.Addr().(*net.TCPAddr).AddrPort()
	if _, known := owner(here, netip.AddrPortFrom(netip.IPv4Unspecified(), 0)); !known {
		l.Close()
		return nil, errors.ErrUnsupported
	}
	// A web page may connect as this user too, but cannot know the path.
	path := "/" + rand.Text()
	r := &relay{address: "http://" + here.String() + path, passed: make(chan error, 1)}
	var used atomic.Bool
	server := &http.Server{ReadHeaderTimeout: 5 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		peer, _ := netip.ParseAddrPort(req.RemoteAddr)
		if uid, known := owner(peer, here); !known || uid != user || req.URL.Path != path {
			http.Error(w, "This is for the user who ran sf. `sf open --print` prints a link for any browser.", http.StatusForbidden)
			return
		}
		if used.Swap(true) {
			http.Error(w, "This has signed a browser in already. `sf open` does it again.", http.StatusGone)
			return
		}
		target, err := link()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Length", "0")
		if err == nil {
			w.Header().Set("Location", target)
			w.WriteHeader(http.StatusSeeOther)
		} else {
			w.WriteHeader(http.StatusBadGateway) // sf says why
		}
		_ = http.NewResponseController(w).Flush() // before the server is closed
		r.passed <- err
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) })
	r.close = func() {
		server.Close()
		serving.Wait()
	}
	return r, nil
}

// owner returns the user of the open IPv4 socket between two addresses, from Linux's tables.
func owner(local, remote netip.AddrPort) (uid int, known bool) {
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		mapped := strings.HasSuffix(table, "6")
		from, to := tableAddress(local, mapped), tableAddress(remote, mapped)
		for line := range strings.Lines(string(text)) {
			// A socket that was closed shows the user 0, and the inode 0.
			if f := strings.Fields(line); len(f) > 9 && f[1] == from && f[2] == to && f[9] != "0" {
				uid, err := strconv.Atoi(f[7])
				return uid, err == nil
			}
		}
	}
	return 0, false
}

func tableAddress(a netip.AddrPort, mapped bool) (text string) {
	ip := a.Addr().As16()
	rest := ip[:]
	if !mapped {
		rest = rest[12:]
	}
	for ; len(rest) > 0; rest = rest[4:] {
		text += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(rest))
	}
	return fmt.Sprintf("%s:%04X", text, a.Port())
}
