package network

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// usage says what depends on each thing, by its name.
type usage struct {
	profiles, credentials, gateways users
}

type users map[string]*api.Users

func (u users) of(name string) api.Users { return *cmp.Or(u[name], &api.Users{}) }

func (u users) entry(name string) *api.Users {
	if u[name] == nil {
		u[name] = &api.Users{}
	}
	return u[name]
}

func (u users) addAndroid(id int, names ...string) {
	for _, name := range names {
		if e := u.entry(name); !slices.Contains(e.Androids, id) {
			e.Androids = append(e.Androids, id)
		}
	}
}

func (u users) addGateway(name, gateway string) {
	u.entry(name).Gateways = append(u.entry(name).Gateways, gateway)
}

func (u users) addSetting(name, key string) {
	u.entry(name).Settings = append(u.entry(name).Settings, key)
}

// usage counts what names a thing and what runs on it. A profile that was only
// chosen for a stopped Android is free: that Android would be given another.
func (s *Service) usage(caller *auth.Caller) (usage, error) {
	u, settings := usage{users{}, users{}, users{}}, s.settings()
	u.profiles.addSetting(vpn.NameKey(settings.VPN.Profile), "network.vpn.profile")
	u.credentials.addSetting(settings.ProxyCredentials, "network.proxy_credentials")
	u.gateways.addSetting(settings.Gateway, "network.gateway")
	for _, name := range slices.Sorted(maps.Keys(settings.Gateways)) {
		gateway := settings.Gateways[name]
		u.profiles.addGateway(vpn.NameKey(gateway.Profile), name)
		if gateway.Provider == api.ProviderOpenVPN {
			u.credentials.addGateway(gateway.Credentials, name)
		}
	}
	instances, err := s.opts.Farm.List(caller, "all")
	for _, in := range instances {
		// Only the single read has the spec. An error means that it was just deleted.
		if in, err := s.opts.Farm.Get(caller, in.ID); err == nil && in.Net != nil {
			own := in.Spec.Network
			u.profiles.addAndroid(in.ID, vpn.NameKey(own.VPNProfile))
			u.gateways.addAndroid(in.ID, own.Gateway, in.Net.Gateway)
			u.credentials.addAndroid(in.ID, own.ProxyCredentials)
			if in.Net.Mode == api.NetVPN && in.State.Up() {
				u.profiles.addAndroid(in.ID, vpn.NameKey(in.Net.Profile))
			}
			if in.Net.Mode == api.NetVPN && in.Net.Provider != api.ProviderWireGuard {
				u.credentials.addAndroid(in.ID, settings.VPN.Credentials)
			}
		}
	}
	return u, err
}

// refuseInUse returns nil if nothing uses what is to be removed, or with force.
func refuseInUse(what string, by api.Users, force bool) error {
	var parts []string
	add := func(noun string, names []string) {
		if len(names) > 1 {
			noun += "s"
		}
		if len(names) > 0 {
			parts = append(parts, noun+" "+strings.Join(names, ", "))
		}
	}
	var ids []string
	for _, id := range by.Androids {
		ids = append(ids, strconv.Itoa(id))
	}
	add("Android", ids)
	add("the gateway", by.Gateways)
	add("the setting", by.Settings)
	if force || len(parts) == 0 {
		return nil
	}
	return api.Errorf(api.CodeNeedsForce, "%s in use by %s; change that first, or add --force",
		what, strings.Join(parts, " and ")).With("used_by", by)
}
