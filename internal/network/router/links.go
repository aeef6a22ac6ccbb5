//go:build linux

package router

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
)

// androidDevice is the only name under which redroid looks for its address.
const androidDevice = "eth0"

// container is the namespace that the sidecar was started in, and Android joins.
type container struct {
	*netlink.Handle
	namespace netns.NsHandle
}

// survey finds what the container was given. It refuses any other interface:
// that would be a way around the router, or a sign that this is no container.
func (c container) survey(boot sidecar.Boot) (site, error) {
	s := site{serves: boot.Gateway}
	addrs, err := c.AddrList(nil, netlink.FAMILY_V4)
	if err != nil {
		return s, fmt.Errorf("listing the container's addresses: %w", err)
	}
	for _, addr := range addrs {
		link, err := c.LinkByIndex(addr.LinkIndex)
		if err != nil {
			return s, err
		}
		found := port{link.Attrs().Name, prefixOf(addr.IPNet), link.Attrs().MTU}
		switch {
		case found.name == loopback:
		case boot.Shared.Contains(found.addr.Addr()) && s.shared.name == "":
			s.shared = port{found.name, sidecar.Alias(found.addr), found.mtu}
		case s.uplink.name == "":
			s.uplink = found
		default:
			return s, fmt.Errorf("the container has both %s and %s, and a sidecar takes one uplink", s.uplink.addr, found.addr)
		}
	}
	lan := site{}.inside().addr4.Masked()
	switch {
	case s.uplink.name == "":
		return s, errors.New("the container has no IPv4 uplink")
	case s.shared.name == "" && (boot.Shared.IsValid() || boot.Gateway):
		return s, fmt.Errorf("the container has no address on the gateway's network, %s", boot.Shared)
	case s.uplink.addr.Overlaps(lan) || s.uplink.addr.Overlaps(sidecar.SharedRange):
		return s, fmt.Errorf("the container's network overlaps %s or %s, which sidecars use; change docker.subnet_pool", lan, sidecar.SharedRange)
	}
	routes, err := c.RouteList(nil, netlink.FAMILY_V4)
	if err != nil {
		return s, fmt.Errorf("listing the container's routes: %w", err)
	}
	if boot.Pod {
		return c.surveyPod(s, routes)
	}
	// Docker may have given the default route to the other network. Its bridges
	// take the first address.
	s.host = s.uplink.addr.Masked().Addr().Next()
	for _, route := range routes {
		if via := addrOf(route.Gw); s.uplink.addr.Contains(via) {
			s.host = via
		}
	}
	return s, nil
}

// surrender moves the container's interfaces to the calling thread's namespace,
// where they arrive down and with no address.
func (c container) surrender(s site) error {
	private, err := netns.GetFromPath(ownNamespace)
	if err != nil {
		return err
	}
	defer private.Close()
	for name, p := range map[string]port{uplinkDevice: s.uplink, sharedDevice: s.shared} {
		if p.name == "" {
			continue
		}
		link, err := c.LinkByName(p.name)
		if err == nil {
			err = errors.Join(c.LinkSetDown(link), c.LinkSetName(link, name))
		}
		if err == nil && name == sharedDevice { // for the reason that its address is an alias
			err = c.LinkSetHardwareAddr(link, append(net.HardwareAddr{0x02, 0x53}, p.addr.Addr().AsSlice()...))
		}
		if err == nil {
			err = c.LinkSetNsFd(link, int(private))
		}
		if err != nil {
			return fmt.Errorf("taking %s out of the container, which takes the capability NET_ADMIN: %w", p.name, err)
		}
	}
	return nil
}

// connect makes the link to Android, and sets up Android's end.
func (c container) connect(s site) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU = lanDevice, s.uplink.mtu
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerNamespace = androidDevice, netlink.NsFd(c.namespace)
	if err := netlink.LinkAdd(veth); err != nil {
		return fmt.Errorf("making the link to Android: %w", err)
	}
	link, err := c.LinkByName(androidDevice)
	if err != nil {
		return err
	}
	return errors.Join(
		tune(veth), netlink.LinkSetUp(veth),
		// Android has no address for a moment as it boots, and ARP would not ask again for a second.
		netlink.NeighSet(&netlink.Neigh{LinkIndex: veth.Index, IP: sidecar.AndroidAddr.AsSlice(), HardwareAddr: link.Attrs().HardwareAddr, State: netlink.NUD_PERMANENT}),
		c.AddrAdd(link, &netlink.Addr{IPNet: ipNet(netip.PrefixFrom(sidecar.AndroidAddr, s.inside().addr4.Bits()))}),
		c.LinkSetUp(link),
		c.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: sidecar.RouterAddr.AsSlice()}),
	)
}

// addressesFor returns each interface that a plan needs, with its addresses.
func addressesFor(p plan) map[string][]netip.Prefix {
	links := map[string][]netip.Prefix{loopback: nil, uplinkDevice: {p.uplink.addr}}
	add := func(s side) {
		links[s.device] = []netip.Prefix{s.addr4}
		if p.ipv6 {
			local := s.addr6.Addr().As16()
			copy(local[:8], []byte{0xfe, 0x80, 7: 0})
			links[s.device] = append(links[s.device], s.addr6, netip.PrefixFrom(netip.AddrFrom16(local), 64))
		}
	}
	add(p.inside())
	if p.shared.addr.IsValid() {
		add(p.sharedSide())
	}
	if len(p.link.Addresses) > 0 {
		links[tunnel.Device] = p.link.Addresses
	}
	return links
}

func (k *kernel) holdLinks(p plan) (touched bool, err error) {
	for name, addrs := range addressesFor(p) {
		link, failure := netlink.LinkByName(name)
		if _, gone := errors.AsType[netlink.LinkNotFoundError](failure); gone && name == lanDevice {
			if failure = k.outer.connect(p.site); failure == nil {
				link, failure = netlink.LinkByName(name)
			}
		}
		if failure == nil {
			var raised bool
			raised, failure = raise(link, addrs)
			touched = touched || raised
		}
		if failure == nil && name == uplinkDevice && p.pod != nil {
			var added bool
			added, failure = p.pod.holdNeighbours(link)
			touched = touched || added
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("setting up %s: %w", name, failure))
		}
	}
	return touched, err
}

// raise makes sure that an interface is up and has these addresses.
func raise(link netlink.Link, addrs []netip.Prefix) (touched bool, err error) {
	if link.Attrs().Flags&net.FlagUp == 0 {
		touched = true
		if err := errors.Join(tune(link), netlink.LinkSetUp(link)); err != nil {
			return true, err
		}
	}
	present, err := netlink.AddrList(link, netlink.FAMILY_ALL)
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return touched, err
	}
	for _, addr := range addrs {
		if !slices.ContainsFunc(present, func(a netlink.Addr) bool { return prefixOf(a.IPNet) == addr }) {
			touched = true
			if err := netlink.AddrReplace(link, &netlink.Addr{IPNet: ipNet(addr), Flags: unix.IFA_F_NODAD}); err != nil {
				return true, err
			}
		}
	}
	return touched, nil
}

// tune sets an interface's sysctls by netlink, as /proc/sys is read-only.
func tune(link netlink.Link) error {
	const (
		forwarding, rpFilter = 1, 8 // IPV4_DEVCONF_*
		loose                = 2    // outranks whatever the namespace inherits from the host
		addrGenNone          = 1    // IN6_ADDR_GEN_MODE_NONE
	)
	message := nl.NewIfInfomsg(unix.AF_UNSPEC)
	message.Index = int32(link.Attrs().Index)
	spec := nl.NewRtAttr(unix.IFLA_AF_SPEC, nil)
	conf := spec.AddRtAttr(unix.AF_INET, nil).AddRtAttr(unix.IFLA_INET_CONF, nil)
	conf.AddRtAttr(forwarding, nl.Uint32Attr(1))
	conf.AddRtAttr(rpFilter, nl.Uint32Attr(loose))
	request := nl.NewNetlinkRequest(unix.RTM_SETLINK, unix.NLM_F_ACK)
	request.AddData(message)
	request.AddData(spec)
	if _, err := request.Execute(unix.NETLINK_ROUTE, 0); err != nil {
		return fmt.Errorf("turning forwarding on: %w", err)
	}
	// With no address of its own making, an interface says nothing in IPv6.
	if err := netlink.LinkSetIP6AddrGenMode(link, addrGenNone); err != nil && !errors.Is(err, unix.EAFNOSUPPORT) {
		return fmt.Errorf("silencing IPv6: %w", err)
	}
	return nil
}

// forwardIPv6 turns on what netlink cannot.
func forwardIPv6() error {
	if err := os.WriteFile("/proc/sys/net/ipv6/conf/all/forwarding", []byte("1"), 0); err != nil {
		return api.Errorf(api.CodeUnavailable, "the sidecar cannot forward IPv6: %w; restart the Android if it was started "+
			"with network.ipv6 off, or turn that off if the host has no IPv6", err)
	}
	return nil
}

func exists(index int) bool {
	_, err := netlink.LinkByIndex(index)
	_, gone := errors.AsType[netlink.LinkNotFoundError](err)
	return !gone
}

func addrOf(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

func prefixOf(n *net.IPNet) netip.Prefix {
	if n == nil {
		return netip.Prefix{}
	}
	bits, _ := n.Mask.Size()
	return netip.PrefixFrom(addrOf(n.IP), bits)
}

func ipNet(p netip.Prefix) *net.IPNet {
	if !p.IsValid() {
		return nil
	}
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}
