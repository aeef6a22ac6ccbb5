//go:build linux

package router

import (
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"github.com/google/nftables"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
)

// The chains that count a drill's bait.
const (
	chainBaitTCP = "bait_tcp"
	chainBaitUDP = "bait_udp"
	chainEscaped = "escaped"
)

// drillPlan returns the plan that would follow the loss of the tunnel. That stays
// up, and the sidecar's own sockets go on using it.
func (s *session) drillPlan() plan {
	// Only a member with no kill switch ever gives up on its gateway.
	p := s.planFor(s.wayWith(false, s.killswitch()))
	p.drill, p.suspended = true, s.way()
	return p
}

// drillChains returns what a drill adds to the firewall. They let nothing by that
// the rest would stop: they count the bait on its way in, and drop it where it
// would leave, once the rules and the routes have both had their say.
func drillChains(p plan) []*chain {
	counter := func(name string, verdict clause) *chain {
		c := &chain{Chain: nftables.Chain{Name: name}, tallied: true}
		c.add(count(), verdict)
		return c
	}
	in := filter("drill_in", nftables.ChainHookPrerouting, nftables.ChainPolicyAccept)
	in.Priority = nftables.ChainPriorityMangle // before a proxy's redirect
	out := filter("drill_out", nftables.ChainHookPostrouting, nftables.ChainPolicyAccept)
	inside := iif(p.inside().device)
	for _, addr := range sidecar.Bait() {
		bait := to(single(addr))
		in.add(inside, bait, proto(tcp), goTo(chainBaitTCP))
		in.add(inside, bait, proto(udp), goTo(chainBaitUDP))
		if p.way == viaGateway {
			out.add(bait, oif(sharedDevice), drop())
		}
		out.add(bait, goTo(chainEscaped))
	}
	if p.suspended != p.way {
		// All else waits in silence. A refusal would end its connection, and a fallback leak it.
		in.add(inside, to(single(p.inside().addr4.Addr())), accept())
		for _, kind := range discovery() {
			in.add(inside, icmp6(kind), accept())
		}
		in.add(inside, drop())
		in.add(masqueraded(), drop())
	}
	return []*chain{counter(chainBaitTCP, accept()), counter(chainBaitUDP, accept()), counter(chainEscaped, drop()), in, out}
}

// StartDrill implements sidecar.Router.
func (r *router) StartDrill() error {
	if r.site.serves {
		return api.Errorf(api.CodeRefused, "a gateway has no Android to hold a drill with")
	}
	r.note(r.stopDrill) // whose counts must not be carried over
	slog.Info("drill")
	err := r.change(func() {
		var lapse *time.Timer
		lapse = time.AfterFunc(sidecar.DrillLimit, func() {
			r.note(func() {
				if r.drill == lapse {
					r.stopDrill()
				}
			})
		})
		r.drill = lapse
	})
	if err != nil {
		r.note(r.stopDrill)
	}
	return err
}

func (r *router) stopDrill() {
	if r.drill != nil {
		r.drill.Stop()
		r.drill = nil
	}
}

// EndDrill implements sidecar.Router.
func (r *router) EndDrill() (found sidecar.Drill, err error) {
	problem := r.change(func() {
		found, err = r.review()
		r.stopDrill()
	})
	if err == nil {
		err = problem
	}
	return found, err
}

// review returns what the drill has shown so far.
func (r *router) review() (sidecar.Drill, error) {
	switch {
	case r.drill == nil:
		return sidecar.Drill{}, api.Errorf(api.CodeTimeout, "no drill is under way; one ends by itself after %s", sidecar.DrillLimit)
	case r.problem != nil:
		return sidecar.Drill{}, r.problem
	}
	found := sidecar.Drill{Fallback: !r.session.killswitch(), Names: r.session.dnsOnUplink()}
	var err error
	for name, packets := range map[string]*int{chainBaitTCP: &found.TCP, chainBaitUDP: &found.UDP, chainEscaped: &found.Escaped} {
		if *packets, err = r.kernel.firewall.counted(name); err != nil {
			return found, fmt.Errorf("reading the drill's counts: %w", err)
		}
	}
	found.Bypasses, err = r.kernel.outer.bypasses()
	return found, err
}

// bypasses counts the links of Android's that lead elsewhere than to the router.
// Those of its own making, as for a VPN app, have no other end.
func (c container) bypasses() (n int, err error) {
	links, err := c.LinkList()
	if err != nil {
		return 0, fmt.Errorf("listing Android's links: %w", err)
	}
	for _, link := range links {
		attrs := link.Attrs()
		if attrs.Name != loopback && attrs.Name != androidDevice && (attrs.NetNsID >= 0 || link.Type() == "device") {
			n++
		}
	}
	return n, nil
}

// reachable says whether the proxy may be asked for an address.
func (s *session) reachable(addr netip.Addr) bool {
	return s.fence.open(addr) && addr != sidecar.Bait()[0]
}
