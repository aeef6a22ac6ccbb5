package exit

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// Planner makes sidecars' Configs.
type Planner struct {
	Profiles *vpn.Store
	// Chosen has the profile of each Android that has started with one.
	Chosen   *choice.Book
	Settings func() *config.Config
	// HostNetworks returns the addresses of the host, each with its subnet.
	HostNetworks func() []netip.Prefix
	// HostMTU returns the largest packet that its way out takes, or 0.
	HostMTU func() int
}

// Check refuses a spec that names a way out which does not exist, or two.
func (p *Planner) Check(spec api.NetworkSpec) error {
	if named := ways(spec); len(named) > 1 && spec.Mode == "" {
		return api.Errorf(api.CodeValidation, "%s and %s are two ways out; clear one with the value `default`, or choose with network.mode", named[0].field, named[1].field)
	}
	w := Wanted(spec, p.Settings().Network)
	var err error
	switch {
	case w.Profile != "":
		_, err = p.Profiles.Get(w.Profile)
	case w.Mode == api.NetGateway && (spec.Mode != "" || spec.Gateway != ""):
		_, err = p.gateway(w.Gateway)
	case w.Mode == api.NetProxy && (spec.Mode != "" || spec.Proxy != ""):
		_, err = p.proxy(w)
	}
	return err
}

// Config returns an Android's Config, but for its gateway's address. In the mode
// vpn it chooses a profile, which the Android then keeps.
func (p *Planner) Config(ctx context.Context, android int, w Want) (c sidecar.Config, err error) {
	c = p.base(w)
	switch w.Mode {
	case api.NetVPN:
		c.VPN, err = p.chooseVPN(ctx, android, w, "")
		return c, err
	case api.NetGateway:
		c.Gateway = &sidecar.Gateway{Name: w.Gateway}
		_, err = p.Gateway(w.Gateway)
	case api.NetProxy:
		c.Proxy, err = p.proxy(w)
	}
	if err == nil { // whatever profile it had is free for others
		err = p.Chosen.Set(ctx, android, "")
	}
	return c, err
}

// Rotate returns a Config with another exit than now has: another profile where
// the Android may have one, and otherwise another server of the same.
func (p *Planner) Rotate(ctx context.Context, android int, w Want, now api.NetStatus) (c sidecar.Config, err error) {
	c = p.base(w)
	if c.VPN, err = p.chooseVPN(ctx, android, w, now.Profile); err == nil && now.Tunnel != nil {
		c.VPN.Avoid = now.Tunnel.Server
	}
	return c, err
}

// Gateway returns the Config of a shared gateway.
func (p *Planner) Gateway(name string) (sidecar.Config, error) {
	g, err := p.gateway(name)
	if err != nil {
		return sidecar.Config{}, err
	}
	entry, err := p.Profiles.Get(g.Profile)
	if err != nil {
		return sidecar.Config{}, api.Errorf(api.CodeOf(err), "the gateway %s: %w", name, err)
	}
	c := p.base(Wanted(api.NetworkSpec{Mode: api.NetVPN, Killswitch: new(true)}, p.Settings().Network))
	c.Blocked = nil // nothing of a gateway's is direct, and a change of Config ends its members' connections
	c.VPN, err = p.vpn(entry, g.Credentials)
	return c, err
}

// GatewaySubnet reads the subnet that was given for a gateway's members.
func GatewaySubnet(gateway, text string) (netip.Prefix, error) {
	prefix, _ := netip.ParsePrefix(text)
	if widest := sidecar.SharedRange.Bits(); !prefix.Addr().Is4() || prefix.Bits() > 29 || prefix.Bits() < widest {
		return prefix, api.Errorf(api.CodeValidation, "the subnet %.50q of the gateway %.64s must be IPv4, from /%d to /29, such as 10.214.0.0/24", text, gateway, widest)
	}
	return prefix.Masked(), nil
}

// NeedsOpenVPN reports whether the sidecar of a Config runs that program.
func NeedsOpenVPN(c sidecar.Config) bool {
	if c.VPN == nil {
		return false
	}
	profile, err := vpn.Parse([]byte(c.VPN.Profile))
	return err == nil && profile.Provider == api.ProviderOpenVPN
}

func (p *Planner) base(w Want) sidecar.Config {
	c := sidecar.Config{Mode: w.Mode, Killswitch: w.Killswitch, DNSOnUplink: w.DNSOnUplink, IPv6: w.IPv6, Allowed: w.AllowLAN.Prefixes()}
	for _, text := range w.DNS {
		if addr, err := netip.ParseAddr(text); err == nil { // the settings were checked
			c.DNS = append(c.DNS, addr)
		}
	}
	if mtu := p.HostMTU(); mtu < 1500 {
		c.MTU = mtu
	}
	if w.AllowLAN.All {
		c.Allowed = []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)}
	}
	// The host and its LAN need not have private addresses, nor need the pool.
	pool, _ := netip.ParsePrefix(p.Settings().Docker.SubnetPool)
	for _, network := range append(p.HostNetworks(), pool) {
		if addr := network.Addr(); addr.Is4() && !addr.IsLoopback() && !addr.IsPrivate() {
			c.Blocked = append(c.Blocked, network.Masked())
		}
	}
	return c
}

func (p *Planner) gateway(name string) (config.Gateway, error) {
	gateways := p.Settings().Network.Gateways
	g, ok := gateways[name]
	switch {
	case name == "":
		return g, api.Errorf(api.CodeValidation, "network.gateway: the mode gateway needs one; `sf gateway ls` lists them")
	case !ok:
		return g, api.Errorf(api.CodeNotFound, "there is no gateway %.60q%s", name,
			cmp.Or(suggest.Hint(name, slices.Sorted(maps.Keys(gateways))), "; `sf gateway add` makes one"))
	}
	return g, nil
}

func (p *Planner) proxy(w Want) (proxy *sidecar.Proxy, err error) {
	if w.Proxy == "" {
		return nil, api.Errorf(api.CodeValidation, "network.proxy: the mode proxy needs one, as HOST:PORT or socks5://HOST:PORT")
	}
	proxy = &sidecar.Proxy{DeadAfter: p.Settings().Network.VPN.DeadAfterSeconds.Duration()}
	if proxy.Scheme, proxy.Address, err = config.ParseProxy(w.Proxy); err != nil {
		return nil, api.Errorf(api.CodeValidation, "network.proxy: %w", err)
	}
	if w.ProxyCredentials != "" {
		proxy.Login, err = p.Profiles.Login(w.ProxyCredentials)
	}
	return proxy, err
}

func (p *Planner) vpn(entry vpn.Entry, credentials string) (v *sidecar.VPN, err error) {
	settings := p.Settings().Network.VPN
	v = &sidecar.VPN{
		Name: entry.Name, Profile: entry.Text(), DeadAfter: settings.DeadAfterSeconds.Duration(), Retries: settings.ConnectRetryMax,
		Ping: time.Duration(settings.PingSeconds) * time.Second, PingRestart: time.Duration(settings.PingRestartSeconds) * time.Second,
	}
	if entry.Provider == api.ProviderOpenVPN {
		v.ExtraArgs = settings.ExtraArgs
		if err := vpn.CheckExtraArgs(v.ExtraArgs); err != nil {
			return nil, err
		}
	}
	if entry.NeedsLogin {
		if v.Login, err = p.Profiles.Login(credentials); err != nil {
			return nil, api.Errorf(api.CodeOf(err), "the VPN profile %s needs a user name and password: %w", entry.Name, err)
		}
	}
	return v, nil
}
