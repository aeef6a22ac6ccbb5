//go:build linux

package router

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/superfarm/superfarm/internal/network/sidecar"
)

const (
	headerSize   = 12
	maxPacket    = 4096
	queryTimeout = 4 * time.Second
	headStart    = 700 * time.Millisecond // of one attempt over the next
)

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// away reports whether an address is of one machine, outside the pair.
func away(addr netip.Addr) bool {
	unicast := addr.IsGlobalUnicast() || addr.Is4() && addr.IsLinkLocalUnicast()
	return unicast && addr != sidecar.RouterAddr && addr != sidecar.AndroidAddr
}

// usable returns the resolvers that can be asked.
func usable(addrs []netip.Addr, ipv6 bool) (kept []netip.Addr) {
	for _, addr := range addrs {
		if addr = addr.Unmap(); away(addr) && (addr.Is4() || ipv6) {
			kept = append(kept, addr)
		}
	}
	return kept[:min(len(kept), maxResolvers)]
}

// askAny returns the first good answer of the resolvers, or else the last bad
// one. Each is asked when the one before has failed or used up its head start.
func askAny(ctx context.Context, dial dialFunc, resolvers []netip.Addr, query []byte) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	type result struct {
		answer []byte
		err    error
	}
	results := make(chan result, len(resolvers))
	err = errors.New("network.dns names no resolver that a sidecar can reach")
	for asked, heard := 0, 0; heard < len(resolvers); {
		var next <-chan time.Time
		if asked < len(resolvers) {
			resolver := netip.AddrPortFrom(resolvers[asked], dnsPort).String()
			go func() {
				answer, err := askOne(ctx, dial, resolver, query)
				results <- result{answer, err}
			}()
			asked, next = asked+1, time.After(headStart)
		}
		select {
		case <-next:
		case r := <-results:
			if heard++; r.err == nil && !failed(r.answer) {
				return r.answer, nil
			}
			if answer == nil {
				answer, err = r.answer, r.err
			}
		}
	}
	return answer, err
}

// failed reports whether another resolver might do better than this answer.
func failed(answer []byte) bool {
	code := dnsmessage.RCode(answer[3] & 0x0f)
	return code == dnsmessage.RCodeServerFailure || code == dnsmessage.RCodeRefused
}

func askOne(ctx context.Context, dial dialFunc, resolver string, query []byte) ([]byte, error) {
	const truncated = 0x02
	answer, err := converse(ctx, dial, "udp", resolver, query)
	if err == nil && (answer[2]&truncated != 0 || len(answer) == maxPacket) {
		return converse(ctx, dial, "tcp", resolver, query)
	}
	return answer, err
}

// converse returns a response with the query's id, and at least a header.
func converse(ctx context.Context, dial dialFunc, network, resolver string, query []byte) ([]byte, error) {
	conn, err := dial(ctx, network, resolver)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()
	read := func(r io.Reader) ([]byte, error) {
		packet := make([]byte, maxPacket)
		n, err := r.Read(packet)
		return packet[:n], err
	}
	if network == "tcp" {
		read, err = readFrame, writeFrame(conn, query)
	} else {
		_, err = conn.Write(query)
	}
	for err == nil {
		const response = 0x80
		var answer []byte
		answer, err = read(conn)
		if err == nil && len(answer) >= headerSize && slices.Equal(answer[:2], query[:2]) && answer[2]&response != 0 {
			return answer, nil
		}
	}
	return nil, err
}

func readFrame(r io.Reader) ([]byte, error) {
	var size uint16
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	message := make([]byte, size)
	_, err := io.ReadFull(r, message)
	return message, err
}

func writeFrame(w io.Writer, message []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(message))), message...))
	return err
}

// lookup returns a name's IPv4 addresses. Unlike package net it reads no file
// and tries no search domain, so nothing is asked but that name.
func lookup(ctx context.Context, ask func(context.Context, []byte) ([]byte, error), host string) ([]netip.Addr, error) {
	name, err := dnsmessage.NewName(strings.TrimSuffix(host, ".") + ".")
	if err != nil {
		return nil, fmt.Errorf("%.80q is not a host's name", host)
	}
	message := dnsmessage.Message{
		Header:    dnsmessage.Header{RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: name, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	}
	query, err := message.Pack()
	if err != nil {
		return nil, fmt.Errorf("%.80q is not a host's name", host)
	}
	rand.Read(query[:2])
	answer, err := ask(ctx, query)
	if err == nil {
		err = message.Unpack(answer)
	}
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", host, err)
	}
	var addrs []netip.Addr
	for _, record := range message.Answers {
		if a, ok := record.Body.(*dnsmessage.AResource); ok {
			addrs = append(addrs, netip.AddrFrom4(a.A))
		}
	}
	switch {
	case len(addrs) > 0:
		return addrs, nil
	case failed(answer):
		return nil, fmt.Errorf("looking up %s: the resolver failed", host)
	default:
		return nil, &net.DNSError{Name: host, Err: "no such host, or it has no IPv4 address", IsNotFound: true}
	}
}
