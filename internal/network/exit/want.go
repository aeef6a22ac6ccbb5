// Package exit decides how each Android reaches the network: it turns what an
// owner asked for into the Config that a sidecar enforces.
package exit

import (
	"cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// Want is an Android's network, filled in from the settings. It holds only what
// its mode reads, and no secret. A new field must be omitzero: digests of it are stored.
type Want struct {
	Mode       string `json:"mode"`
	Killswitch bool   `json:"killswitch,omitzero"`

	Profile          string `json:"profile,omitzero"` // if it is pinned
	Gateway          string `json:"gateway,omitzero"`
	Proxy            string `json:"proxy,omitzero"`
	ProxyCredentials string `json:"proxy_credentials,omitzero"`

	DNS         []string   `json:"dns,omitzero"`
	DNSOnUplink bool       `json:"dns_on_uplink,omitzero"`
	IPv6        bool       `json:"ipv6,omitzero"`
	AllowLAN    config.LAN `json:"allow_lan,omitzero"`
}

// Wanted fills in a spec. One that names a way out and no mode gets that way's
// mode, whatever the farm's is: whoever names a VPN must not go out directly.
func Wanted(spec api.NetworkSpec, farm config.Network) Want {
	w := Want{Mode: spec.Mode, DNS: farm.DNS}
	for _, way := range ways(spec) {
		w.Mode = cmp.Or(w.Mode, way.mode)
	}
	switch w.Mode = cmp.Or(w.Mode, farm.Mode); w.Mode {
	case api.NetVPN, api.NetGateway:
		w.Killswitch, w.DNSOnUplink, w.IPv6 = *cmp.Or(spec.Killswitch, &farm.Killswitch), !farm.DNSLeakProtection, farm.IPv6
		if w.Mode == api.NetVPN {
			w.Profile = spec.VPNProfile
		} else {
			w.Gateway = cmp.Or(spec.Gateway, farm.Gateway)
		}
	case api.NetProxy:
		w.Killswitch, w.Proxy, w.ProxyCredentials = true, cmp.Or(spec.Proxy, farm.Proxy), cmp.Or(spec.ProxyCredentials, farm.ProxyCredentials)
	case api.NetNone:
		w.Killswitch, w.DNS = true, nil
	}
	if !w.Killswitch {
		w.AllowLAN = farm.AllowLAN
	}
	return w
}

// way is a field of a spec that names a way out.
type way struct{ mode, field string }

func ways(spec api.NetworkSpec) (named []way) {
	if spec.VPNProfile != "" {
		named = append(named, way{api.NetVPN, "network.vpn_profile"})
	}
	if spec.Gateway != "" {
		named = append(named, way{api.NetGateway, "network.gateway"})
	}
	if spec.Proxy != "" {
		named = append(named, way{api.NetProxy, "network.proxy"})
	}
	return named
}

// Unused returns the fields of a spec that name a way out which w does not take.
func (w Want) Unused(spec api.NetworkSpec) (fields []string) {
	for _, way := range ways(spec) {
		if way.mode != w.Mode {
			fields = append(fields, way.field)
		}
	}
	return fields
}

// Status describes the network of an Android that does not run.
func (w Want) Status() api.NetStatus {
	return api.NetStatus{Mode: w.Mode, Killswitch: w.Killswitch, Profile: w.Profile, Gateway: w.Gateway, Proxy: w.Proxy}
}
