package main

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/internal/simdroid/loopback"
)

var errNoAddress = errors.New("No address associated with hostname")

// dialer connects from the container. Android has no resolv.conf, so names go
// to the servers given, in turn.
func dialer(servers []string) loopback.Dialer {
	var turn atomic.Uint32
	d := net.Dialer{Resolver: &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		server := servers[int(turn.Add(1)-1)%len(servers)]
		return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(server, "53"))
	}}}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := d.DialContext(ctx, network, address)
		if _, ok := errors.AsType[*net.DNSError](err); ok {
			return nil, errNoAddress
		}
		if errno, ok := errors.AsType[unix.Errno](err); ok {
			text := errno.Error()
			return nil, errors.New(strings.ToUpper(text[:1]) + text[1:])
		}
		return conn, err
	}
}
