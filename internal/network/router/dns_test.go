//go:build linux

package router

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
)

// question returns a query, with EDNS if it is given a size.
func question(t testing.TB, size int) []byte {
	message := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: 7},
		Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName("a.test."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	}
	if size > 0 {
		opt := dnsmessage.Resource{Body: &dnsmessage.OPTResource{}}
		lab.Check(t, opt.Header.SetEDNS0(size, 0, false))
		message.Additionals = append(message.Additionals, opt)
	}
	packed, err := message.Pack()
	lab.Check(t, err)
	return packed
}

// reply returns a response to a query with a code and some addresses.
func reply(query []byte, code dnsmessage.RCode, addresses int) []byte {
	var message dnsmessage.Message
	_ = message.Unpack(query)
	message.Response, message.RCode = true, code
	for i := range addresses {
		message.Answers = append(message.Answers, dnsmessage.Resource{
			Header: dnsmessage.ResourceHeader{Name: message.Questions[0].Name, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.AResource{A: [4]byte{192, 0, 2, byte(i)}},
		})
	}
	packed, _ := message.Pack()
	return packed
}

func TestRespond(t *testing.T) {
	probe := []byte{0, 7, headerSize - 1: 0}
	type outcome struct {
		code      dnsmessage.RCode
		truncated bool
		addresses int
	}
	for name, c := range map[string]struct {
		query        []byte
		stream, shut bool
		want         outcome
	}{
		"too long for a packet": {query: question(t, 0), want: outcome{truncated: true}},
		"too long for its size": {query: question(t, 600), want: outcome{truncated: true}},
		"within its size":       {query: question(t, 1232), want: outcome{addresses: 50}},
		"on a stream":           {query: question(t, 0), stream: true, want: outcome{addresses: 50}},
		"with no way out":       {query: question(t, 0), shut: true, want: outcome{code: dnsmessage.RCodeServerFailure}},
		"cut short":             {query: question(t, 0)[:15], want: outcome{code: dnsmessage.RCodeFormatError}},
		"a probe":               {query: probe},
		"a probe, closed":       {query: probe, shut: true, want: outcome{code: dnsmessage.RCodeRefused}},
	} {
		var got dnsmessage.Message
		err := got.Unpack(respond(c.query, !c.stream, !c.shut, func() ([]byte, error) {
			if c.shut {
				return nil, errNoWay
			}
			return reply(c.query, 0, 50), nil
		}))
		if err != nil || got.ID != 7 || !got.Response || (outcome{got.RCode, got.Truncated, len(got.Answers)}) != c.want {
			t.Errorf("%s: got %v with %d addresses, %v", name, got.Header, len(got.Answers), err)
		}
	}
	for _, message := range [][]byte{nil, {1}, reply(question(t, 0), 0, 1)} {
		if got := respond(message, true, true, nil); got != nil {
			t.Errorf("%x is no query, and got %x", message, got)
		}
	}
}

func TestTheSidecarsOwnNameIsNotForwarded(t *testing.T) {
	for kind, want := range map[dnsmessage.Type]int{dnsmessage.TypeA: 1, dnsmessage.TypeAAAA: 0} {
		name := dnsmessage.MustNewName(strings.ToUpper(redroid.SidecarName) + ".")
		query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{{Name: name, Type: kind, Class: dnsmessage.ClassINET}}}).Pack()
		lab.Check(t, err)
		var got dnsmessage.Message
		lab.Check(t, got.Unpack(respond(query, true, false, func() ([]byte, error) { return nil, errNoWay })))
		if got.RCode != dnsmessage.RCodeSuccess || len(got.Answers) != want {
			t.Fatalf("%v: got %v with %v", kind, got.RCode, got.Answers)
		}
		for _, answer := range got.Answers {
			if a, ok := answer.Body.(*dnsmessage.AResource); !ok || a.A != sidecar.RouterAddr.As4() {
				t.Errorf("got %v", answer.Body)
			}
		}
	}
}

func FuzzRespond(f *testing.F) {
	f.Add(question(f, 0))
	f.Add(question(f, 1232))
	f.Fuzz(func(t *testing.T, query []byte) {
		got := respond(query, true, true, func() ([]byte, error) { return make([]byte, maxPacket+1), nil })
		if got != nil && (len(got) > 512 || !slices.Equal(got[:2], query[:2])) {
			t.Errorf("got %x", got)
		}
	})
}

// resolvers dials servers that behave as the last byte of their address says.
func resolvers(_ context.Context, network, address string) (net.Conn, error) {
	const silent, refusing, truncating, confused, unreachable = 1, 2, 3, 4, 5
	kind := netip.MustParseAddrPort(address).Addr().As4()[3]
	if kind == unreachable {
		return nil, errors.New("unreachable")
	}
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		if network == "tcp" {
			query, _ := readFrame(far)
			_ = writeFrame(far, reply(query, 0, 100))
			return
		}
		query := make([]byte, maxPacket)
		n, _ := far.Read(query)
		answer := reply(query[:n], 0, 1)
		switch kind {
		case silent:
			_, _ = far.Read(query)
		case refusing:
			answer = reply(query[:n], dnsmessage.RCodeRefused, 0)
		case truncating:
			answer[2] |= 2
		case confused:
			other := reply(query[:n], 0, 2)
			other[0]++
			for _, stray := range [][]byte{{1}, query[:n], other} {
				_, _ = far.Write(stray)
			}
		}
		_, _ = far.Write(answer)
	}()
	return near, nil
}

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		kinds     []byte
		addresses int
		takes     time.Duration
		fails     string
	}{
		{kinds: []byte{9}, addresses: 1},
		{kinds: []byte{1, 9}, addresses: 1, takes: headStart},
		{kinds: []byte{2, 5, 9}, addresses: 1},
		{kinds: []byte{3}, addresses: 100},
		{kinds: []byte{4}, addresses: 1},
		{kinds: []byte{2, 5}, fails: "the resolver failed"},
		{kinds: []byte{1, 1}, takes: queryTimeout, fails: "timeout"},
		{fails: "network.dns"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var addrs []netip.Addr
			for _, kind := range c.kinds {
				addrs = append(addrs, netip.AddrFrom4([4]byte{192, 0, 2, kind}))
			}
			start := time.Now()
			got, err := lookup(t.Context(), func(ctx context.Context, query []byte) ([]byte, error) {
				return askAny(ctx, resolvers, addrs, query)
			}, "a.test")
			if len(got) != c.addresses || time.Since(start) != c.takes || err != nil && !strings.Contains(err.Error(), c.fails) {
				t.Errorf("%v: got %d addresses after %v, %v", c.kinds, len(got), time.Since(start), err)
			}
		})
	}
	for _, name := range []string{"a..test", strings.Repeat("a", 64) + ".test", strings.Repeat("a.", 200)} {
		if _, err := lookup(t.Context(), nil, name); err == nil || !strings.Contains(err.Error(), "not a host's name") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
