package tunnel

import (
	"context"
	"net/netip"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/vpn"
)

type tunnel struct {
	sidecar.VPN
	profile   *vpn.Profile
	resolvers []netip.Addr
	network   Network
}

// Run keeps a tunnel up until ctx ends, and leaves no process or device behind.
// It probes the resolvers through a tunnel that names none of its own.
func Run(ctx context.Context, config sidecar.VPN, resolvers []netip.Addr, network Network) {
	profile, err := vpn.Parse([]byte(config.Profile))
	if err != nil {
		Refuse(ctx, network, Faultf(api.FaultConfig, "the profile %.64s cannot be used: %v", config.Name, err))
		return
	}
	config.DeadAfter = DeadAfter(config.DeadAfter)
	t := &tunnel{VPN: config, profile: profile, resolvers: resolvers, network: network}
	keeper := Keeper{Uplink: network, Shuffle: profile.Shuffle, Avoid: config.Avoid, Retries: config.Retries, Hold: t.hold}
	for _, remote := range profile.Remotes {
		keeper.Servers = append(keeper.Servers, Server{Host: remote.Host, Port: remote.Port, Proto: remote.Proto})
	}
	keeper.Run(ctx)
}
