package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// Network is the group "network".
type Network struct {
	ADBBind           string             `json:"adb_bind" default:"127.0.0.1" check:"ip" is:"restart" doc:"The address on which the daemon serves each Android to adb."`
	ADBPortBase       int                `json:"adb_port_base" default:"5555" range:"0..65535" is:"restart" doc:"Android N is served on this port plus N; 0 takes any free ports."`
	Mode              string             `json:"mode" default:"direct" choices:"direct|vpn|gateway|proxy|none" doc:"How an Android reaches the network."`
	Gateway           string             `json:"gateway" check:"name" doc:"The gateway for the mode gateway."`
	Proxy             string             `json:"proxy" check:"proxy" doc:"The proxy for the mode proxy: HOST:PORT for HTTP, or socks5://HOST:PORT."`
	ProxyCredentials  string             `json:"proxy_credentials" check:"name" doc:"The name of the stored user name and password for proxies. Empty sends none."`
	Killswitch        bool               `json:"killswitch" default:"true" doc:"Let nothing out while a tunnel is down."`
	AllowLAN          LAN                `json:"allow_lan" default:"false" doc:"Let Androids in the mode direct reach private addresses and the host: true for all of them, or a list of ranges."`
	DNS               []string           `json:"dns" default:"1.1.1.1,8.8.8.8" check:"ip" doc:"The resolvers that Androids use, unless their VPN names its own."`
	DNSLeakProtection bool               `json:"dns_leak_protection" default:"true" doc:"Send DNS only through the tunnel."`
	IPv6              bool               `json:"ipv6" default:"false" doc:"Allow IPv6 inside the tunnel."`
	VPN               VPN                `json:"vpn" doc:"An Android's own tunnel."`
	Gateways          map[string]Gateway `json:"gateways" doc:"Tunnels that Androids share, by name."`
}

// VPN is the group "network.vpn".
type VPN struct {
	Provider           string   `json:"provider" default:"openvpn" choices:"openvpn|wireguard" doc:"The kind of profile that an Android gets unless it names one."`
	Selection          string   `json:"selection" default:"round-robin" choices:"round-robin|random|fixed|unique" doc:"How an Android gets its profile."`
	Profile            string   `json:"profile" doc:"The profile for the selection fixed."`
	Credentials        string   `json:"credentials" default:"default" check:"name" doc:"The name of the stored user name and password."`
	PingSeconds        int      `json:"ping_seconds" default:"10" range:"1..3600" doc:"Seconds between pings to the server."`
	PingRestartSeconds int      `json:"ping_restart_seconds" default:"120" range:"1..86400" doc:"Seconds of silence after which OpenVPN itself reconnects. dead_after_seconds usually comes first."`
	DeadAfterSeconds   Seconds  `json:"dead_after_seconds" default:"15" range:"1..3600" doc:"Seconds after which a tunnel or a proxy that answers no probe is reported as down, and the next server is tried."`
	ConnectRetryMax    int      `json:"connect_retry_max" default:"5" range:"0..10000" doc:"How often each server address is tried before the names are looked up again."`
	ExtraArgs          []string `json:"extra_args" doc:"More arguments for OpenVPN."`
	PublicIPURL        string   `json:"public_ip_url" default:"https://api.ipify.org" check:"url" doc:"The service that tells an Android's public address."`
}

// Gateway is one of "network.gateways".
type Gateway struct {
	Provider    string `json:"provider" default:"openvpn" choices:"openvpn|wireguard" doc:"The kind of tunnel."`
	Profile     string `json:"profile" is:"required" doc:"The VPN profile."`
	Credentials string `json:"credentials" default:"default" check:"name" doc:"The name of the stored user name and password."`
	Subnet      string `json:"subnet" check:"cidr" doc:"The members' network. Empty takes one from docker.subnet_pool."`
}

// LAN is the setting network.allow_lan, which is true, false or a list.
type LAN struct {
	All    bool
	Ranges []string
}

// Prefixes returns Ranges as ranges.
func (l LAN) Prefixes() []netip.Prefix { return prefixes(l.Ranges) }

// MarshalJSON implements json.Marshaler.
func (l LAN) MarshalJSON() ([]byte, error) {
	if l.Ranges != nil {
		return json.Marshal(l.Ranges)
	}
	return json.Marshal(l.All)
}

// UnmarshalJSON implements json.Unmarshaler.
func (l *LAN) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return json.Unmarshal(text, &l.Ranges)
	}
	return json.Unmarshal(text, &l.All)
}

// ParseProxy splits the name of a proxy into its scheme, http or socks5, and HOST:PORT.
func ParseProxy(v string) (scheme, address string, err error) {
	if strings.Contains(v, "@") {
		return "", "", errors.New("the proxy's address holds a user name or password, which whoever reads the farm would see; " +
			"store them with `sf vpn credentials NAME`, and set network.proxy_credentials to that name")
	}
	scheme, address, given := strings.Cut(strings.TrimSuffix(v, "/"), "://")
	if !given {
		scheme, address = "http", scheme
	}
	scheme, known := map[string]string{"http": "http", "socks5": "socks5", "socks5h": "socks5"}[strings.ToLower(scheme)]
	if !known || !isHostPort(address) {
		return "", "", fmt.Errorf("%.60q is not a proxy; give HOST:PORT, http://HOST:PORT or socks5://HOST:PORT", v)
	}
	return scheme, address, nil
}
