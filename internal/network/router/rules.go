//go:build linux

package router

import (
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/net/ipv6"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
)

// chain is a chain of the firewall with its rules.
type chain struct {
	nftables.Chain
	rules []clause
	// tallied says that its count outlasts a reload.
	tallied bool
}

func (c *chain) add(clauses ...clause) { c.rules = append(c.rules, slices.Concat(clauses...)) }

func filter(name string, hook *nftables.ChainHook, policy nftables.ChainPolicy) *chain {
	return &chain{Chain: nftables.Chain{
		Name: name, Type: nftables.ChainTypeFilter, Hooknum: hook, Priority: nftables.ChainPriorityFilter, Policy: &policy,
	}}
}

func nat(name string, hook *nftables.ChainHook, priority *nftables.ChainPriority) *chain {
	return &chain{Chain: nftables.Chain{
		Name: name, Type: nftables.ChainTypeNAT, Hooknum: hook, Priority: priority, Policy: new(nftables.ChainPolicyAccept),
	}}
}

// The chains that others go to. Neither comes back.
const (
	chainRefuse = "refuse"
	chainFence  = "fence"
)

// rulesFor returns the firewall of a plan. No rule lets a packet out because
// its connection was once allowed. Those for the daemon, adbd and the servers
// keep no state at all, so their connections survive a flush of it.
func rulesFor(p plan) []*chain {
	refuse := &chain{Chain: nftables.Chain{Name: chainRefuse}}
	refuse.add(proto(tcp), reset())
	refuse.add(prohibit())
	chains := []*chain{refuse, fenceChain(p), divertChain(p), admitChain(p), inputChain(p), forwardChain(p), outputChain(p), disguiseChain(p)}
	if p.drill {
		chains = append(chains, drillChains(p)...)
	}
	return chains
}

func fenceChain(p plan) *chain {
	c := &chain{Chain: nftables.Chain{Name: chainFence}}
	for _, allowed := range p.barrier().allowed {
		c.add(to(allowed), accept())
	}
	for _, blocked := range p.barrier().blocked {
		c.add(to(blocked), goTo(chainRefuse))
	}
	c.add(accept())
	return c
}

// divertChain hands Android's DNS and TCP to the proxy.
func divertChain(p plan) *chain {
	c := nat("divert", nftables.ChainHookPrerouting, nftables.ChainPriorityNATDest)
	if p.way == viaProxy {
		android := slices.Concat(iif(lanDevice), from(single(sidecar.AndroidAddr)))
		c.add(android, to(single(sidecar.RouterAddr)), accept())
		c.add(android, dport(udp, dnsPort), redirect(dnsPort))
		c.add(android, dport(tcp, dnsPort), redirect(dnsPort))
		c.add(android, proto(tcp), redirect(proxyPort))
	}
	return c
}

// admitChain judges the destinations of the inside. It does so before routing,
// whose refusals are rationed and would leave apps waiting.
func admitChain(p plan) *chain {
	c := filter("admit", nftables.ChainHookPrerouting, nftables.ChainPolicyAccept)
	in := p.inside()
	inside := iif(in.device)
	if p.ipv6 {
		for _, kind := range discovery() {
			c.add(inside, icmp6(kind), to(netip.MustParsePrefix("fe00::/7")), accept()) // link-local and multicast
			c.add(inside, icmp6(kind), to(single(in.addr6.Addr())), accept())
		}
	}
	c.add(inside, from(in.addr4), to(single(in.addr4.Addr())), accept())
	c.add(inside, state(expr.CtStateBitINVALID), drop()) // it would leave untranslated
	for _, network := range p.carried() {
		// A connection from before a change must not show up at the new exit.
		c.add(inside, from(network), state(expr.CtStateBitNEW), midstream(), goTo(chainRefuse))
		c.add(inside, from(network), goTo(chainFence))
	}
	c.add(inside, from(in.addr4), goTo(chainRefuse))
	if p.ipv6 {
		c.add(inside, from(in.addr6), goTo(chainRefuse))
	}
	c.add(inside, drop()) // a forged source gets no answer
	return c
}

func discovery() []byte {
	return []byte{byte(ipv6.ICMPTypeRouterSolicitation), byte(ipv6.ICMPTypeNeighborSolicitation), byte(ipv6.ICMPTypeNeighborAdvertisement)}
}

func inputChain(p plan) *chain {
	c := filter("input", nftables.ChainHookInput, nftables.ChainPolicyDrop)
	in := p.inside()
	inside, uplink := iif(in.device), iif(uplinkDevice)
	c.add(iif(loopback), accept())
	for _, pin := range p.pins {
		server := slices.Concat(uplink, from(single(pin.Addr.Addr())), sport(protoOf(pin), pin.Addr.Port()))
		if protoOf(pin) == tcp {
			server = slices.Concat(server, midstream())
		}
		c.add(server, accept())
	}
	c.add(uplink, from(p.callers()), dport(tcp, sidecar.Port), accept())
	router := slices.Concat(inside, to(single(in.addr4.Addr())))
	c.add(router, dport(udp, dnsPort), accept())
	c.add(router, dport(tcp, dnsPort), accept())
	if !p.serves {
		c.add(router, sport(tcp, sidecar.ADBPort), midstream(), accept())
	}
	if p.way == viaProxy {
		c.add(router, dport(tcp, proxyPort), redirected(), accept())
	}
	if p.ipv6 {
		for _, kind := range discovery() {
			c.add(inside, icmp6(kind), accept())
			if p.gateway.IsValid() {
				c.add(iif(sharedDevice), icmp6(kind), accept())
			}
		}
	}
	c.add(known(), accept())
	c.add(inside, goTo(chainRefuse))
	return c
}

func forwardChain(p plan) *chain {
	c := filter("forward", nftables.ChainHookForward, nftables.ChainPolicyDrop)
	in, out := p.inside().device, p.way.device()
	c.add(clampMSS())
	if p.mtu > 0 {
		c.add(oif(uplinkDevice), fitMSS(p.mtu))
	}
	for _, network := range p.carried() {
		c.add(iif(in), oif(out), from(network), accept())
		c.add(iif(out), oif(in), to(network), known(), accept())
	}
	return c
}

func outputChain(p plan) *chain {
	c := filter("output", nftables.ChainHookOutput, nftables.ChainPolicyDrop)
	uplink := oif(uplinkDevice)
	if p.mtu > 0 {
		c.add(uplink, fitMSS(p.mtu))
	}
	for _, pin := range p.pins {
		c.add(uplink, to(single(pin.Addr.Addr())), dport(protoOf(pin), pin.Addr.Port()), accept())
	}
	c.add(oif(loopback), accept())
	c.add(oif(p.inside().device), accept())
	c.add(uplink, to(p.callers()), sport(tcp, sidecar.Port), midstream(), accept())
	for _, resolver := range p.resolvers {
		c.add(uplink, to(single(resolver)), dport(udp, dnsPort), accept())
		c.add(uplink, to(single(resolver)), dport(tcp, dnsPort), accept())
	}
	if p.gateway.IsValid() {
		c.add(oif(sharedDevice), accept())
	}
	for _, own := range p.link.Addresses {
		c.add(oif(tunnel.Device), from(own), accept())
	}
	for _, network := range p.carried() {
		c.add(oif(p.way.device()), familyLike(network.Addr()), goTo(chainFence))
	}
	return c
}

func disguiseChain(p plan) *chain {
	c := nat("disguise", nftables.ChainHookPostrouting, nftables.ChainPriorityNATSource)
	for _, network := range p.carried() {
		c.add(oif(p.way.device()), from(network), masquerade())
	}
	return c
}
