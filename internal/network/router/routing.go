//go:build linux

package router

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/internal/network/tunnel"
)

// The routing tables. No rule leads to the main one, and a packet that finds no
// route in these is refused: whatever is deleted, less gets out and never more.
const (
	tableWay     = 100 + iota // the way out
	tableInside               // back to Android, or to the members
	tableServers              // what the sidecar itself may reach
	tableTunnel               // for its own sockets on the tunnel
)

// policy is a routing rule.
type policy struct {
	family, priority, table int
	iif, oif                string
	from, to                netip.Prefix
	proto                   int
	port                    uint16
	foreign                 bool // it selects by something that ours never do
}

// route with no device refuses what it matches.
type route struct {
	table  int
	to     netip.Prefix
	device string
	via    netip.Addr
	mtu    int
}

type routing struct {
	policies []policy
	routes   []route
}

func familyOf(addr netip.Addr) int {
	if addr.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func routingFor(p plan) routing {
	var r routing
	in, out := p.inside(), p.way.device()
	for _, network := range []netip.Prefix{in.addr4.Masked(), in.addr6.Masked()} {
		family := familyOf(network.Addr())
		r.policies = append(r.policies, policy{family: family, table: unix.RT_TABLE_LOCAL})
		if family == unix.AF_INET6 && !p.ipv6 {
			continue
		}
		r.policies = append(r.policies, policy{family: family, priority: 100, iif: loopback, table: tableInside})
		r.routes = append(r.routes, route{table: tableInside, to: network, device: in.device})
	}
	r.addServers(p)
	for _, own := range p.link.Addresses {
		family := familyOf(own.Addr())
		r.policies = append(r.policies,
			policy{family: family, priority: 150, oif: tunnel.Device, table: tableTunnel},
			policy{family: family, priority: 250, iif: loopback, from: own, table: tableTunnel})
		r.routes = append(r.routes, route{table: tableTunnel, to: everything(own.Addr()), device: tunnel.Device})
	}
	for _, blocked := range p.barrier().blocked { // before the routes that they limit
		r.routes = append(r.routes, route{table: tableWay, to: blocked})
	}
	for _, allowed := range p.barrier().allowed {
		r.routes = append(r.routes, p.byUplink(tableWay, allowed))
	}
	for _, network := range p.carried() {
		family := familyOf(network.Addr())
		r.policies = append(r.policies,
			policy{family: family, priority: 300, iif: loopback, table: tableWay},
			policy{family: family, priority: 400, iif: in.device, table: tableWay},
			policy{family: family, priority: 500, iif: out, table: tableInside})
		way := route{table: tableWay, to: everything(network.Addr()), device: out}
		switch {
		case p.way == direct:
			way = p.byUplink(tableWay, way.to)
		case p.way == viaGateway && family == unix.AF_INET:
			way.via = p.gateway
		case p.way == viaGateway:
			way.via = shared6(p.gateway)
		}
		if !slices.Contains(p.barrier().blocked, way.to) {
			r.routes = append(r.routes, way)
		}
	}
	r.routes = append(r.routes, p.podRoutes()...)
	return r
}

// addServers lets the sidecar reach the daemon, the resolvers and its servers.
// Only the last are open to a socket that does not have the uplink's address.
func (r *routing) addServers(p plan) {
	own := policy{family: unix.AF_INET, priority: 200, iif: loopback, table: tableServers}
	answers := own
	answers.priority, answers.from = 210, single(p.uplink.addr.Addr())
	r.policies = append(r.policies, answers)
	r.routes = append(r.routes, p.byUplink(tableServers, single(p.host)))
	for _, resolver := range p.resolvers {
		r.routes = append(r.routes, p.byUplink(tableServers, single(resolver)))
	}
	for _, pin := range p.pins {
		to := own
		to.to, to.proto, to.port = single(pin.Addr.Addr()), int(protoOf(pin)), pin.Addr.Port()
		r.policies = append(r.policies, to)
		r.routes = append(r.routes, p.byUplink(tableServers, to.to))
	}
	if p.gateway.IsValid() {
		own.to = single(p.gateway)
		r.policies = append(r.policies, own)
		r.routes = append(r.routes, route{table: tableServers, to: own.to, device: sharedDevice})
	}
}

func (s site) byUplink(table int, to netip.Prefix) route {
	r := route{table: table, to: to, device: uplinkDevice}
	if s.pod != nil {
		given := s.pod.routeTo(to)
		r.via, r.mtu = given.via, given.mtu
		return r
	}
	if to.Bits() < s.uplink.addr.Bits() || !s.uplink.addr.Overlaps(to) {
		r.via = s.host
	}
	return r
}

// holdRouting makes the kernel's routing match, and is done when a fresh
// reading shows no difference. It leaves alone what is right already.
func holdRouting(want routing) (touched bool, err error) {
	for range 5 {
		var steps []func() error
		if steps, err = want.difference(); err != nil {
			continue
		}
		if len(steps) == 0 {
			return touched, nil
		}
		touched, err = true, errors.New("it keeps changing")
		for _, step := range steps {
			if failure := step(); failure != nil {
				err = failure
			}
		}
	}
	return touched, fmt.Errorf("loading the routes: %w", err)
}

// difference returns the steps from the kernel's routing to this one. Rules go
// first and come last, so that no packet meets a table that is half made.
func (r routing) difference() ([]func() error, error) {
	links, err := netlink.LinkList()
	if err != nil {
		return nil, err
	}
	names, indexes := map[int]string{}, map[string]int{}
	for _, link := range links {
		names[link.Attrs().Index], indexes[link.Attrs().Name] = link.Attrs().Name, link.Attrs().Index
	}
	var delRules, delRoutes, addRoutes, addRules []func() error
	for _, family := range []int{unix.AF_INET, unix.AF_INET6} {
		rules, err := netlink.RuleList(family)
		if family == unix.AF_INET6 && (errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EOPNOTSUPP)) {
			continue // a kernel without IPv6
		} else if err != nil {
			return nil, err
		}
		routes, err := netlink.RouteListFiltered(family, &netlink.Route{}, netlink.RT_FILTER_TABLE)
		if err != nil {
			return nil, err
		}
		routes = slices.DeleteFunc(routes, func(r netlink.Route) bool { return !governed(r) })

		extraRules, missingRules := compare(rules, r.policies, policyOf)
		extraRoutes, missingRoutes := compare(routes, r.routes, func(r netlink.Route) route { return routeOf(r, names) })
		for _, rule := range extraRules {
			delRules = append(delRules, func() error { return netlink.RuleDel(&rule) })
		}
		for _, extra := range extraRoutes {
			extra.Flags = 0 // the kernel reports some that it does not take
			delRoutes = append(delRoutes, func() error { return netlink.RouteDel(&extra) })
		}
		for _, missing := range missingRoutes {
			if familyOf(missing.to.Addr()) == family {
				addRoutes = append(addRoutes, func() error { return missing.add(indexes) })
			}
		}
		for _, missing := range missingRules {
			if missing.family == family {
				addRules = append(addRules, missing.add)
			}
		}
	}
	return slices.Concat(delRules, delRoutes, addRoutes, addRules), nil
}

// compare returns what is there and not wanted, and what is wanted and not there.
func compare[T any, K comparable](have []T, want []K, key func(T) K) (extra []T, missing []K) {
	lacking := make(map[K]bool, len(want))
	for _, k := range want {
		lacking[k] = true
	}
	for _, item := range have {
		if k := key(item); lacking[k] {
			lacking[k] = false
		} else {
			extra = append(extra, item)
		}
	}
	for _, k := range want {
		if lacking[k] {
			lacking[k] = false
			missing = append(missing, k)
		}
	}
	return extra, missing
}

// governed reports whether a route could carry a packet away, and is not the kernel's own.
func governed(r netlink.Route) bool {
	if r.Table == unix.RT_TABLE_LOCAL {
		return r.Protocol != unix.RTPROT_KERNEL && r.Type == unix.RTN_UNICAST && r.Dst != nil && !r.Dst.IP.IsMulticast()
	}
	return r.Table >= tableWay && r.Table <= tableTunnel
}

func policyOf(r netlink.Rule) policy {
	p := policy{
		family: r.Family, priority: r.Priority, table: r.Table, iif: r.IifName, oif: r.OifName,
		from: prefixOf(r.Src), to: prefixOf(r.Dst), proto: r.IPProto,
		foreign: r.Invert || r.Mask != nil || r.Tos != 0 || r.Sport != nil || r.UIDRange != nil || r.SuppressPrefixlen >= 0,
	}
	if r.Dport != nil {
		p.port, p.foreign = r.Dport.Start, p.foreign || r.Dport.End != r.Dport.Start
	}
	return p
}

func (p policy) add() error {
	r := netlink.NewRule()
	r.Family, r.Priority, r.Table, r.IifName, r.OifName = p.family, p.priority, p.table, p.iif, p.oif
	r.Src, r.Dst, r.IPProto = ipNet(p.from), ipNet(p.to), p.proto
	if p.port != 0 {
		r.Dport = netlink.NewRulePortRange(p.port, p.port)
	}
	if err := netlink.RuleAdd(r); err != nil {
		return fmt.Errorf("adding rule %d: %w", p.priority, err)
	}
	return nil
}

func routeOf(r netlink.Route, names map[int]string) route {
	found := route{table: r.Table, to: prefixOf(r.Dst)}
	if r.Type != unix.RTN_UNREACHABLE {
		found.via, found.mtu = addrOf(r.Gw), r.MTU
		if found.device = names[r.LinkIndex]; found.device == "" {
			found.device = "?" // of another type, or with many hops: none of ours
		}
	}
	return found
}

func (r route) add(indexes map[string]int) error {
	added := &netlink.Route{Table: r.table, Dst: ipNet(r.to), LinkIndex: indexes[r.device], MTU: r.mtu}
	switch {
	case r.device == "":
		added.Type = unix.RTN_UNREACHABLE
	case r.via.IsValid():
		added.Gw, added.Flags = r.via.AsSlice(), int(netlink.FLAG_ONLINK)
	default:
		added.Scope = netlink.SCOPE_LINK
	}
	if err := netlink.RouteAdd(added); err != nil {
		return fmt.Errorf("adding the route to %s: %w", r.to, err)
	}
	return nil
}
