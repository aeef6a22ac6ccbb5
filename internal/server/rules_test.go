package server

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/internal/platform/config"
)

// These are the protections that a daemon on loopback cannot show, or only in minutes.

func TestTheHostsOfADaemonOnTheNetwork(t *testing.T) {
	for _, c := range []struct {
		told, bound, host string
		answers           bool
	}{
		{"0.0.0.0", "0.0.0.0", "192.0.2.7:7700", true},
		{"::", "::", "[2001:db8::7]:7700", true},
		{"0.0.0.0", "0.0.0.0", "other.example:7700", false},
		{"0.0.0.0", "0.0.0.0", "", false},
		{"farm.example", "192.0.2.7", "Farm.Example:7700", true},
		{"farm.example", "192.0.2.7", "192.0.2.7:7700", true},
		{"farm.example", "192.0.2.7", "192.0.2.8:7700", false},
		{"farm.example", "192.0.2.7", "farm.example.other.example", false},
	} {
		s := &Server{Options: Options{Host: c.told, Bound: netip.MustParseAddr(c.bound)}}
		if err := s.checkHost(&exchange{r: &http.Request{Host: c.host}, cfg: &config.Default().Server}); (err == nil) != c.answers {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestWrongTokensAreRefusedForAMinuteAndCostBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f failures
		// The second reaches the limit, and the minute runs from then.
		for _, c := range []struct {
			after time.Duration
			count int
		}{{0, 1}, {50 * time.Second, 2}, {59 * time.Second, 3}, {2 * time.Second, 1}} {
			time.Sleep(c.after)
			if got := f.add("a", 2); got != c.count {
				t.Errorf("%s later it counts %d, want %d", c.after, got, c.count)
			}
		}
		for i := range maxAddresses + 1 {
			f.add(fmt.Sprint(i), 2)
		}
		if len(f.counts) > maxAddresses {
			t.Errorf("it keeps %d addresses", len(f.counts))
		}
	})
}

// piped is the answer to a request that comes over a connection in memory.
type piped struct {
	http.ResponseWriter
	conn net.Conn
}

func (p piped) SetReadDeadline(at time.Time) error { return p.conn.SetReadDeadline(at) }

func TestABodyThatStandsStillIsCut(t *testing.T) {
	for pause, cut := range map[time.Duration]bool{29 * time.Second: false, 31 * time.Second: true} {
		synctest.Test(t, func(t *testing.T) {
			ours, theirs := net.Pipe()
			read := make(chan error, 1)
			go func() {
				defer ours.Close()
				body := newRequestBody(piped{conn: ours}, &http.Request{Body: ours, ContentLength: -1})
				body.left = maxJSON
				_, err := io.ReadAll(body)
				read <- err
			}()
			for range 3 { // so a slow one may take longer in all
				time.Sleep(pause)
				_, _ = theirs.Write([]byte("x")) // it fails once the body is cut
			}
			theirs.Close()
			if err := <-read; (err != nil) != cut || cut && !strings.Contains(err.Error(), "stood still for 30s") {
				t.Errorf("with pauses of %s: %v", pause, err)
			}
		})
	}
}
