package wan

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// TunnelDNS is a VPN server's address inside its tunnel, and the resolver that
// it names. ProviderDNS logs the questions, as coming from the server's Exit.
const TunnelDNS = "10.8.0.1"

const (
	tunnelAddress6 = "fd00:8::1"
	vpnRules       = `table inet vpn {
		chain in { type nat hook prerouting priority dstnat; ip daddr ` + TunnelDNS + ` th dport 53 meta l4proto { tcp, udp } dnat ip to ` + ProviderDNS + `; }
		chain out { type nat hook postrouting priority srcnat; oifname eth0 masquerade; }
	}`
)

// VPNOptions say what a VPN server offers.
type VPNOptions struct {
	// IPv6 carries IPv6 inside the tunnel.
	IPv6 bool
	// DNS names TunnelDNS as the resolver.
	DNS bool
	// ByAddress puts the server's address in the profile, in place of its name.
	ByAddress bool

	// TCP, Login and Extra, which is more lines for the server, are only for OpenVPN.
	TCP   bool
	Login Login
	Extra string
}

// VPN is a running VPN server.
type VPN struct {
	*Server
	// Profile is a client's file, as a provider would publish it.
	Profile string
	// NewProfile returns the file of one more client. Clients of WireGuard cannot share one.
	NewProfile func() string
}

func (w *WAN) newVPN(t testing.TB, kind string, port uint16, o VPNOptions) (v *VPN, host string) {
	t.Helper()
	lab.Enclosed(t, "nft")
	v = &VPN{Server: w.newServer(t, kind, port)}
	v.Net.Sh(t, `echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding; nft "$1"`, vpnRules)
	if o.ByAddress {
		return v, v.Exit.String()
	}
	return v, v.Name
}

// OpenVPN starts a real OpenVPN server. All those of a WAN have one authority,
// so the profile of one works for another, given its remote.
func (w *WAN) OpenVPN(t testing.TB, o VPNOptions) *VPN {
	t.Helper()
	v, host := w.newVPN(t, "openvpn", 1194, o)
	keys := w.keys(t)
	server := "dev tun\ntopology subnet\nserver 10.8.0.0 255.255.255.0\ndh none\nduplicate-cn\nkeepalive 10 60\ndisable-dco\nverb 3\n" +
		"push \"redirect-gateway def1\"\n" + keys.server + o.Extra + "\n"
	client := fmt.Sprintf("client\ndev tun\nremote %s 1194\nnobind\npersist-key\npersist-tun\nremote-cert-tls server\nverb 3\n", host)
	if o.TCP {
		server, client = server+"proto tcp4-server\n", client+"proto tcp\n"
	} else {
		server, client = server+"proto udp4\n", client+"proto udp\n"
	}
	if o.IPv6 {
		server += "server-ipv6 fd00:8::/64\npush \"redirect-gateway ipv6\"\n"
	}
	if o.DNS {
		server += "push \"dhcp-option DNS " + TunnelDNS + "\"\n"
	}
	if o.Login != (Login{}) {
		v.file("login", o.Login.Username+"\n"+o.Login.Password+"\n")
		server += "script-security 2\nauth-user-pass-verify " + v.file("verify", "#!/bin/sh\nexec /usr/bin/cmp -s \"$1\" login\n") + " via-file\n"
		client += "auth-user-pass\n"
	}
	v.Profile = client + keys.client
	v.NewProfile = func() string { return v.Profile }
	v.launch = func() {
		v.run("openvpn", "--config", v.file("server.conf", server))
		v.process.AwaitOutput(t, "Initialization Sequence Completed")
	}
	v.launch()
	return v
}

// WireGuardListens returns a check that wireguard-go is ready for wg. Trying wg would
// not do: it deletes a socket that refuses it, which breaks a start that is under way.
func WireGuardListens(device string) func() bool {
	return func() bool {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: "/run/wireguard/" + device + ".sock"})
		return err == nil && conn.Close() == nil
	}
}

// WireGuard starts a real wireguard-go server.
func (w *WAN) WireGuard(t testing.TB, o VPNOptions) *VPN {
	t.Helper()
	lab.Enclosed(t, "wg")
	v, host := w.newVPN(t, "wireguard", 51820, o)
	device := "wg" + rand.Text()[:10] // its socket is in a folder that all share
	private, public := keyPair(t)
	server := "[Interface]\nListenPort = 51820\nPrivateKey = " + private + "\n"
	v.launch = func() {
		v.run("wireguard-go", "--foreground", device)
		v.process.Await(t, WireGuardListens(device))
		v.Net.Sh(t, "ip addr add $2/24 dev $1; ip addr add $3/64 dev $1 nodad; wg setconf $1 $4; ip link set $1 up",
			device, TunnelDNS, tunnelAddress6, v.file("server.conf", server))
	}
	v.NewProfile = func() string {
		n := 2 + strings.Count(server, "[Peer]")
		peerPrivate, peerPublic := keyPair(t)
		own, routes, dns := fmt.Sprintf("10.8.0.%d/32", n), "0.0.0.0/0", ""
		if o.IPv6 {
			own, routes = own+fmt.Sprintf(", fd00:8::%d/128", n), routes+", ::/0"
		}
		if o.DNS {
			dns = "DNS = " + TunnelDNS + "\n"
		}
		peer := fmt.Sprintf("[Peer]\nPublicKey = %s\nAllowedIPs = %s\n", peerPublic, own)
		server += peer
		v.Net.Sh(t, "wg addconf $1 $2", device, v.file("peer.conf", peer))
		return fmt.Sprintf("[Interface]\nPrivateKey = %s\nAddress = %s\n%s\n[Peer]\nPublicKey = %s\nAllowedIPs = %s\nEndpoint = %s:51820\n",
			peerPrivate, own, dns, public, routes, host)
	}
	v.launch()
	v.Profile = v.NewProfile()
	return v
}

func keyPair(t testing.TB) (private, public string) {
	key, err := ecdh.X25519().GenerateKey(rand.Reader)
	lab.Check(t, err)
	return base64.StdEncoding.EncodeToString(key.Bytes()), base64.StdEncoding.EncodeToString(key.PublicKey().Bytes())
}
