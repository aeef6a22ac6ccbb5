package doctor

import (
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
)

// adbPorts is how many ADB ports are looked at, from the first.
const adbPorts = 100

// listeners returns the sockets that the farm's daemon listens on, and the rest.
func (e *exam) listeners() (own, others []host.Listener) {
	var inodes map[string]bool
	if info, err := e.home.ReadDaemonInfo(); err == nil && e.home.DaemonRunning() {
		inodes = e.Sockets(info.PID)
	}
	for _, l := range e.Listeners() {
		if inodes[l.Inode] {
			own = append(own, l)
		} else {
			others = append(others, l)
		}
	}
	return own, others
}

// taken returns those of count ports that listeners keep from an address.
func taken(listeners []host.Listener, address string, first, count int) (ports []int) {
	wanted, err := netip.ParseAddr(address)
	if address == "localhost" {
		wanted, err = netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
	}
	for _, l := range listeners {
		at, port := l.At.Addr(), int(l.At.Port())
		if first > 0 && first <= port && port < first+count && (err != nil || at == wanted || at.IsUnspecified() || wanted.IsUnspecified()) {
			ports = append(ports, port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// freePorts returns the first of count free ports, from a port on in steps of count.
func freePorts(listeners []host.Listener, from, count int) int {
	for ; from+count <= math.MaxUint16; from += count {
		if len(taken(listeners, "", from, count)) == 0 {
			return from
		}
	}
	return 0 // which stands for any
}

func (e *exam) ports() verdict {
	if !e.Exists("/proc/net/tcp") {
		return skip("the system does not list them")
	}
	own, others := e.listeners()
	server, network, running := e.cfg.Server, e.cfg.Network, e.home.DaemonRunning()
	switch busy := taken(others, network.ADBBind, network.ADBPortBase, adbPorts); {
	case running && len(own) == 0:
		return skip("the daemon runs, and this user cannot tell its ports from others")
	case !running && len(taken(others, server.Host, server.Port, 1)) > 0:
		return fail(fmt.Sprintf("sf config set server.port %d", freePorts(others, server.Port, 1)), "another program, or another farm, listens on port %d", server.Port)
	case len(busy) > 0:
		return warn(fmt.Sprintf("sf config set network.adb_port_base %d", freePorts(others, 15555, adbPorts)),
			"other programs listen on ports that Androids would get for ADB: %s", strings.Trim(fmt.Sprint(busy), "[]"))
	}
	return ok("no other program has those of the API or ADB")
}

func (e *exam) adbBind() verdict {
	if bind := e.cfg.Network.ADBBind; !isLoopback(bind) {
		return warn("sf config unset network.adb_bind", "the ADB ports are on %s; they ask for a trusted key, but ADB is not encrypted", bind)
	}
	return ok("only this machine reaches the ADB ports")
}

func isLoopback(name string) bool {
	address, err := netip.ParseAddr(name)
	return err == nil && address.Unmap().IsLoopback() || strings.EqualFold(name, "localhost")
}

// panel returns where the daemon listens, which `sf serve --host` may have
// chosen, or else where it would.
func (e *exam) panel() (address string, encrypted bool) {
	own, _ := e.listeners()
	info, _ := e.home.ReadDaemonInfo()
	if announced, err := url.Parse(info.URL); err == nil {
		for _, l := range own {
			if strconv.Itoa(int(l.At.Port())) == announced.Port() {
				return l.At.Addr().String(), announced.Scheme == "https"
			}
		}
	}
	return e.cfg.Server.Host, e.cfg.Server.TLSCert != ""
}

func (e *exam) panelExposure() verdict {
	const ask = "sf config unset server.auth_required"
	const plain = "the API is on %s without TLS, so tokens cross the network in the clear; "
	switch address, encrypted := e.panel(); {
	case !e.cfg.Server.AuthRequired && !isLoopback(address):
		return fail(ask, "server.auth_required is off, so the daemon refuses to start on %s", address)
	case !e.cfg.Server.AuthRequired:
		return warn(ask, "server.auth_required is off, so every user and program on this machine is an admin of the farm")
	case isLoopback(address):
		return ok("only this machine reaches the API")
	case encrypted:
		return ok("the API is on %s, with TLS and tokens", address)
	case isLoopback(e.cfg.Server.Host):
		info, _ := e.home.ReadDaemonInfo()
		return warn(fmt.Sprintf("kill %d && tail --pid=%[1]d -f /dev/null && sf serve", info.PID), plain+"`sf serve --host` or an earlier setting put it there", address)
	default:
		return warn("sf config unset server.host", plain+"set server.tls_cert and server.tls_key, or restart the daemon after the fix", address)
	}
}
