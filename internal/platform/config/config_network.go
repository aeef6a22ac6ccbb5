package config

// Network is the group "network".
type Network struct {
	ADBBind           string             `json:"adb_bind" default:"127.0.0.1" check:"ip" is:"active,restart" doc:"The address on which the daemon serves each Android to adb."`
	ADBPortBase       int                `json:"adb_port_base" default:"5555" range:"0..65535" is:"active,restart" doc:"Android N is served on this port plus N; 0 takes any free ports."`
	Mode              string             `json:"mode" default:"direct" choices:"direct|vpn|gateway|proxy|none" doc:"How an Android reaches the network."`
	Gateway           string             `json:"gateway" check:"name" doc:"The gateway for the mode gateway."`
	Proxy             string             `json:"proxy" check:"hostport" doc:"The HTTP proxy for the mode proxy, as HOST:PORT."`
	Killswitch        bool               `json:"killswitch" default:"true" doc:"Let nothing out while a tunnel is down."`
	AllowLAN          bool               `json:"allow_lan" default:"false" doc:"Let Androids reach private addresses."`
	DNS               []string           `json:"dns" default:"1.1.1.1,8.8.8.8" check:"ip" doc:"The resolvers that Androids use."`
	DNSLeakProtection bool               `json:"dns_leak_protection" default:"true" doc:"Send DNS only through the tunnel."`
	IPv6              bool               `json:"ipv6" default:"false" doc:"Allow IPv6 inside the tunnel."`
	VPN               VPN                `json:"vpn" doc:"An Android's own tunnel."`
	Gateways          map[string]Gateway `json:"gateways" doc:"Tunnels that Androids share, by name."`
}

// VPN is the group "network.vpn".
type VPN struct {
	Provider           string   `json:"provider" default:"openvpn" choices:"openvpn|wireguard" doc:"The kind of tunnel."`
	Selection          string   `json:"selection" default:"round-robin" choices:"round-robin|random|fixed|unique" doc:"How an Android gets its profile."`
	Profile            string   `json:"profile" doc:"The profile for the selection fixed."`
	Credentials        string   `json:"credentials" default:"default" check:"name" doc:"The name of the stored user name and password."`
	PingSeconds        int      `json:"ping_seconds" default:"10" range:"1..3600" doc:"Seconds between pings to the server."`
	PingRestartSeconds int      `json:"ping_restart_seconds" default:"120" range:"1..86400" doc:"Seconds of silence after which the tunnel reconnects."`
	ConnectRetryMax    int      `json:"connect_retry_max" default:"5" range:"0..10000" doc:"How often each server address is tried."`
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
