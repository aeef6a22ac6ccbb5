//go:build linux

package router

import (
	"net/netip"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
)

// Each of these becomes rules that packets pass one by one.
const (
	maxRanges    = 1024
	maxResolvers = 16
)

// check refuses a Config that this sidecar cannot enforce.
func (s site) check(c sidecar.Config) error {
	refuse := func(format string, args ...any) error { return api.Errorf(api.CodeValidation, format, args...) }
	switch {
	case s.serves && c.Mode != api.NetVPN && c.Mode != api.NetNone:
		return refuse("a gateway's mode is vpn, not %.20q", c.Mode)
	case len(c.Allowed)+len(c.Blocked) > maxRanges:
		return refuse("a sidecar takes at most %d allowed and blocked ranges; merge some in network.allow_lan", maxRanges)
	case len(c.DNS) > maxResolvers:
		return refuse("a sidecar takes at most %d resolvers; shorten network.dns", maxResolvers)
	case slices.ContainsFunc(slices.Concat(c.Allowed, c.Blocked), func(p netip.Prefix) bool { return !p.IsValid() }):
		return refuse("an allowed or blocked range is empty")
	}
	switch c.Mode {
	case api.NetDirect, api.NetNone:
	case api.NetVPN:
		if c.VPN == nil {
			return refuse("the mode vpn needs a profile")
		}
	case api.NetGateway:
		if c.Gateway == nil {
			return refuse("the mode gateway needs a gateway")
		}
		if !s.shared.addr.Contains(c.Gateway.Address) || c.Gateway.Address == s.shared.addr.Addr() {
			return refuse("the sidecar is not on the network of the gateway %.64q; restart the Android", c.Gateway.Name)
		}
	case api.NetProxy:
		if c.Proxy == nil {
			return refuse("the mode proxy needs a proxy")
		}
	default:
		return refuse("the sidecar knows no mode %.20q; restart the Android to give it a newer one", c.Mode)
	}
	return nil
}
