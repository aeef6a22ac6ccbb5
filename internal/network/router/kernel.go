//go:build linux

package router

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"

	nlsocket "github.com/mdlayher/netlink"
	"github.com/vishvananda/netlink"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// kernel is the private namespace.
type kernel struct {
	outer    container
	firewall firewall
	way      way // that the tracked connections took
}

// hold makes the kernel match a plan, reads it back, and reports whether that
// changed anything. A layer that fails does not keep the other from being loaded.
func (k *kernel) hold(p plan) (touched bool, err error) {
	rules, errRules := k.firewall.hold(rulesFor(p))
	var errFlows error
	if p.lasting() != k.way { // connections must not outlive their exit
		if errFlows = netlink.ConntrackTableFlush(netlink.ConntrackTable); errFlows == nil {
			k.way = p.lasting()
		} else {
			errFlows = fmt.Errorf("forgetting old connections, which takes the kernel's nf_conntrack_netlink: %w", errFlows)
		}
	}
	links, errLinks := k.holdLinks(p)
	routes, errRoutes := holdRouting(routingFor(p))
	return rules || links || routes, errors.Join(errRules, errLinks, errRoutes, errFlows)
}

// watch returns a channel that is signalled after any change to the firewall,
// the routing or the interfaces, the router's own included.
func watch(ctx context.Context, group *errgroup.Group) (<-chan struct{}, error) {
	events := make(chan struct{}, 1)
	for family, groups := range map[int]uint32{
		unix.NETLINK_NETFILTER: 1 << (unix.NFNLGRP_NFTABLES - 1),
		unix.NETLINK_ROUTE: unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV4_ROUTE | unix.RTMGRP_IPV4_RULE |
			unix.RTMGRP_IPV6_IFADDR | unix.RTMGRP_IPV6_ROUTE | 1<<(unix.RTNLGRP_IPV6_RULE-1),
	} {
		conn, err := nlsocket.Dial(family, &nlsocket.Config{Groups: groups})
		if err != nil {
			return nil, fmt.Errorf("watching the rules: %w", err)
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		group.Go(func() error {
			for {
				_, err := conn.Receive()
				if ctx.Err() != nil {
					return nil //nolint:nilerr // it was closed
				}
				if err != nil && !errors.Is(err, unix.ENOBUFS) { // lost events are an event
					return fmt.Errorf("watching the rules: %w", err)
				}
				select {
				case events <- struct{}{}:
				default:
				}
			}
		})
	}
	return events, nil
}

// bound returns a dialer whose packets leave by one interface, or not at all.
func bound(device string) *net.Dialer {
	return &net.Dialer{Control: func(_, _ string, conn syscall.RawConn) error {
		var refused error
		err := conn.Control(func(fd uintptr) { refused = unix.BindToDevice(int(fd), device) })
		return errors.Join(err, refused)
	}}
}
