//go:build linux

package router

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/superfarm/superfarm/internal/network/sidecar"
)

// podLink is what a cluster's network plugin gave the uplink, and the kernel
// forgets when that moves. Little of it can be guessed: Calico gives a /32 and a
// gateway outside it, AWS's plugin a gateway that answers no ARP, and Cilium
// puts the MTU on the route.
type podLink struct {
	routes     []route
	neighbours []netlink.Neigh // the permanent ones
}

// surveyPod completes a site, given the container's routes.
func (c container) surveyPod(s site, routes []netlink.Route) (site, error) {
	link, err := c.LinkByName(s.uplink.name)
	if err != nil {
		return s, err
	}
	index := link.Attrs().Index
	s.pod = new(podLink)
	slices.SortStableFunc(routes, func(a, b netlink.Route) int { return cmp.Compare(a.Priority, b.Priority) })
	for _, given := range routes {
		if given.LinkIndex == index {
			s.pod.routes = append(s.pod.routes, routeOf(given, map[int]string{index: uplinkDevice}))
		}
	}
	out := s.pod.routeTo(everything(s.uplink.addr.Addr()))
	if out.device == "" {
		return s, fmt.Errorf("the pod has no default route on %s", s.uplink.name)
	}
	s.host, s.uplink.mtu = cmp.Or(out.via, s.uplink.addr.Addr()), min(s.uplink.mtu, cmp.Or(out.mtu, s.uplink.mtu))
	if err := c.dropOtherLinks(index); err != nil {
		return s, err
	}
	known, err := c.NeighList(index, netlink.FAMILY_V4)
	s.pod.neighbours = slices.DeleteFunc(known, func(n netlink.Neigh) bool { return n.State&netlink.NUD_PERMANENT == 0 })
	return s, err
}

// dropOtherLinks removes a link with no IPv4 address, as EKS adds for IPv6: it would be
// a way around the router. Those that are down are the kernel's own, such as tunl0.
func (c container) dropOtherLinks(uplink int) error {
	links, err := c.LinkList()
	for _, link := range links {
		if attrs := link.Attrs(); attrs.Index != uplink && attrs.Name != loopback && attrs.Flags&net.FlagUp != 0 {
			if err := c.LinkDel(link); err != nil {
				return fmt.Errorf("the pod has the link %s besides its uplink, which cannot be removed: %w", attrs.Name, err)
			}
		}
	}
	return err
}

// routeTo returns the route that the pod had for the whole of a range.
func (l *podLink) routeTo(to netip.Prefix) (best route) {
	for _, r := range l.routes {
		if covers(r.to, to) && r.to.Bits() > best.to.Bits() {
			best = r
		}
	}
	return best
}

// podRoutes returns the pod's own routes: all of them for answers to the daemon,
// and for Android those that lead to nothing but what it may reach directly.
func (p plan) podRoutes() (routes []route) {
	if p.pod == nil {
		return nil
	}
	for _, given := range p.pod.routes {
		routes = append(routes, p.byUplink(tableServers, given.to))
		holds := func(wide netip.Prefix) bool { return covers(wide, given.to) }
		if p.way == direct && (slices.ContainsFunc(p.fence.allowed, holds) || !slices.ContainsFunc(p.fence.blocked, holds)) {
			routes = append(routes, p.byUplink(tableWay, given.to))
		}
	}
	return routes
}

// holdNeighbours adds those that the uplink lacks.
func (l *podLink) holdNeighbours(uplink netlink.Link) (touched bool, err error) {
	present, err := netlink.NeighList(uplink.Attrs().Index, netlink.FAMILY_V4)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return false, err
	}
	for _, want := range l.neighbours {
		if slices.ContainsFunc(present, func(n netlink.Neigh) bool {
			return n.IP.Equal(want.IP) && bytes.Equal(n.HardwareAddr, want.HardwareAddr) && n.State&netlink.NUD_PERMANENT != 0
		}) {
			continue
		}
		touched = true
		if err := netlink.NeighSet(&netlink.Neigh{LinkIndex: uplink.Attrs().Index, IP: want.IP, HardwareAddr: want.HardwareAddr, State: netlink.NUD_PERMANENT}); err != nil {
			return true, err
		}
	}
	return touched, nil
}

// callers returns the addresses that the daemon may call from.
func (s site) callers() netip.Prefix {
	if s.pod != nil {
		return everything(s.host)
	}
	return single(s.host)
}

// wayMTU returns the largest packet that the way out takes, if that is small, or 0.
// In a pod only the sidecar can know it.
func (s site) wayMTU(config sidecar.Config) int {
	if s.pod != nil && s.uplink.mtu < 1500 {
		return s.uplink.mtu
	}
	return config.MTU
}

// openPod puts the pod's Config in force, and then lets the kubelet start Android.
func (r *router) openPod() error {
	text, err := os.ReadFile(sidecar.ConfigFile)
	if err != nil {
		return err
	}
	var config sidecar.Config
	if json.Unmarshal(text, &config) != nil { // whose words may quote a secret
		return fmt.Errorf("%s holds no settings that this sidecar can read", sidecar.ConfigFile)
	}
	if err := r.Configure(config); err != nil {
		return err
	}
	return os.WriteFile(sidecar.ReadyFile, nil, 0o600)
}
