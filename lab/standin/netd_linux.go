package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// netd does to the network what Android's netd and Ethernet service do at boot.
func netd() error {
	link, address, gateway := staticConfig()
	if err := resetRules(); err != nil {
		return fmt.Errorf("routing rules: %w", err)
	}
	// Redroid carries on without a firewall.
	if err := resetFirewall(); err != nil {
		log.Printf("firewall: %v", err)
	}
	if address == nil {
		log.Print("eth0 has no IPv4 address, so this Android has no network")
		return nil
	}
	if gateway == nil {
		log.Print("eth0 has no default gateway, so this Android reaches only its own subnet")
	}
	if err := provision(link, address, gateway); err != nil {
		return fmt.Errorf("eth0: %w", err)
	}
	return nil
}

// staticConfig is redroid's ipconfigstore: eth0's first address, and its default
// route in the main table.
func staticConfig() (link netlink.Link, address *net.IPNet, gateway net.IP) {
	link, err := netlink.LinkByName("eth0")
	if err != nil {
		return nil, nil, nil
	}
	if addresses, _ := netlink.AddrList(link, unix.AF_INET); len(addresses) > 0 {
		address = addresses[0].IPNet
	}
	routes, _ := netlink.RouteList(link, unix.AF_INET)
	if i := slices.IndexFunc(routes, func(r netlink.Route) bool { return r.Dst == nil || r.Dst.IP.IsUnspecified() }); i >= 0 {
		gateway = routes[i].Gw
	}
	return link, address, gateway
}

// The priorities of netd's rules.
const outputInterface, defaultNetwork, unreachable = 17000, 31000, 32000

// resetRules leaves the rule for local addresses, and makes all else unreachable.
func resetRules() error {
	for _, family := range families() {
		rules, err := netlink.RuleList(family)
		if err != nil {
			return err
		}
		for _, old := range rules {
			if old.Priority <= 0 {
				continue
			}
			rule := netlink.NewRule()
			rule.Family, rule.Priority = family, old.Priority
			if err := netlink.RuleDel(rule); err != nil {
				return err
			}
		}
	}
	return addRule(unreachable, func(r *netlink.Rule) { r.Type = unix.FR_ACT_UNREACHABLE })
}

func families() []int {
	if _, err := os.Stat("/proc/sys/net/ipv6"); err != nil {
		return []int{unix.AF_INET}
	}
	return []int{unix.AF_INET, unix.AF_INET6}
}

func addRule(priority int, fill func(*netlink.Rule)) error {
	for _, family := range families() {
		rule := netlink.NewRule()
		rule.Family, rule.Priority = family, priority
		fill(rule)
		if err := netlink.RuleAdd(rule); err != nil {
			return err
		}
	}
	return nil
}

// provision clears the link's addresses, which takes every route through it with
// them, and then makes it the default network.
func provision(link netlink.Link, address *net.IPNet, gateway net.IP) error {
	index := link.Attrs().Index
	table := 1000 + index
	setIPv6("disable_ipv6", "1")
	old, err := netlink.AddrList(link, unix.AF_UNSPEC)
	if err != nil {
		return err
	}
	for _, a := range slices.Backward(old) {
		if err := netlink.AddrDel(link, &a); err != nil && !errors.Is(err, unix.EADDRNOTAVAIL) {
			return err
		}
	}
	if err := followAdvertisements(index, table); err != nil {
		return err
	}
	setIPv6("accept_ra", "2")
	setIPv6("disable_ipv6", "0")

	if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: address}); err != nil {
		return err
	}
	subnet := &net.IPNet{IP: address.IP.Mask(address.Mask), Mask: address.Mask}
	err = netlink.RouteReplace(&netlink.Route{LinkIndex: index, Table: table, Dst: subnet, Scope: netlink.SCOPE_LINK, Protocol: unix.RTPROT_STATIC})
	if gateway != nil {
		err = errors.Join(err, netlink.RouteReplace(&netlink.Route{LinkIndex: index, Table: table, Gw: gateway, Protocol: unix.RTPROT_STATIC}))
	}
	return errors.Join(err,
		addRule(outputInterface, func(r *netlink.Rule) { r.IifName, r.OifName, r.Table = "lo", "eth0", table }),
		addRule(defaultNetwork, func(r *netlink.Rule) { r.IifName, r.Mask, r.Table = "lo", new(uint32(0xffff)), table }))
}

// setIPv6 fails only where there is no IPv6, or /proc/sys is not the container's to write.
func setIPv6(name, value string) {
	_ = os.WriteFile("/proc/sys/net/ipv6/conf/eth0/"+name, []byte(value), 0)
}

// followAdvertisements copies into the link's table the IPv6 routes that the
// kernel learns, as Android's IpClient has netd do.
func followAdvertisements(index, table int) error {
	updates := make(chan netlink.RouteUpdate)
	if err := netlink.RouteSubscribe(updates, nil); err != nil {
		return err
	}
	go func() {
		for u := range updates {
			learnt := u.Protocol == unix.RTPROT_RA || u.Protocol == unix.RTPROT_KERNEL
			if !learnt || u.Family != unix.AF_INET6 || u.LinkIndex != index || u.Table != unix.RT_TABLE_MAIN {
				continue
			}
			change := netlink.RouteReplace
			if u.Type == unix.RTM_DELROUTE {
				change = netlink.RouteDel
			}
			err := change(&netlink.Route{LinkIndex: index, Table: table, Dst: u.Dst, Gw: u.Gw, Protocol: unix.RTPROT_STATIC})
			if err != nil && !errors.Is(err, unix.ESRCH) {
				log.Printf("IPv6 route to %v: %v", u.Dst, err)
			}
		}
	}()
	return nil
}

// flushed lists the chains of iptables that netd takes for its own.
const flushed = "filter/INPUT filter/FORWARD raw/PREROUTING mangle/FORWARD mangle/INPUT mangle/OUTPUT nat/PREROUTING nat/POSTROUTING"

// resetFirewall empties those chains, and lets nothing be forwarded.
func resetFirewall() error {
	var c nftables.Conn
	chains, err := c.ListChains()
	if err != nil {
		return err
	}
	iptables := []nftables.TableFamily{nftables.TableFamilyIPv4, nftables.TableFamilyIPv6}
	for _, chain := range chains {
		if slices.Contains(iptables, chain.Table.Family) && slices.Contains(strings.Fields(flushed), chain.Table.Name+"/"+chain.Name) {
			c.FlushChain(chain)
		}
	}
	for _, family := range iptables {
		filter := c.AddTable(&nftables.Table{Family: family, Name: "filter"})
		forward := c.AddChain(&nftables.Chain{
			Table: filter, Name: "FORWARD", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookForward, Priority: nftables.ChainPriorityFilter,
		})
		c.AddRule(&nftables.Rule{Table: filter, Chain: forward, Exprs: []expr.Any{&expr.Verdict{Kind: expr.VerdictDrop}}})
	}
	return c.Flush()
}
