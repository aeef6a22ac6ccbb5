package docker

import (
	"context"
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/exit"
)

const (
	bridgeBits  = 22 // 1021 sidecars
	gatewayBits = 24
)

// subnet is one of the farm's Docker networks.
type subnet struct {
	id     string
	prefix netip.Prefix
}

// gateway returns the address of the gateway that a network is for. Docker
// keeps the one before it.
func (s subnet) gateway() netip.Addr { return s.prefix.Addr().Next().Next() }

func (r *Runtime) bridgeName() string { return r.opts.Prefix + "-bridge" }

func (r *Runtime) sharedName(gateway string) string { return r.opts.Prefix + "-gwnet-" + gateway }

// bridge returns the network that is every sidecar's uplink.
func (r *Runtime) bridge(ctx context.Context) (subnet, error) {
	return r.ensureNetwork(ctx, r.bridgeName(), func(pool netip.Prefix, taken []netip.Prefix) (client.NetworkCreateOptions, error) {
		// A small pool keeps a half for gateways.
		prefix, err := freeSubnet(pool, max(bridgeBits, pool.Bits()+1), taken)
		return client.NetworkCreateOptions{IPAM: &network.IPAM{Config: []network.IPAMConfig{{Subnet: prefix}}}}, err
	})
}

// sharedNetwork returns the network between a gateway and its members. The host
// has no address on it, so nothing leaves it but through the gateway. Docker's
// internal networks would not do: they drop what a container forwards.
func (r *Runtime) sharedNetwork(ctx context.Context, gateway, wanted string) (subnet, error) {
	return r.ensureNetwork(ctx, r.sharedName(gateway), func(pool netip.Prefix, taken []netip.Prefix) (client.NetworkCreateOptions, error) {
		prefix, err := exit.GatewaySubnet(gateway, wanted)
		switch {
		case wanted == "":
			prefix, err = freeSubnet(pool, gatewayBits, taken)
		case err == nil && slices.ContainsFunc(taken, prefix.Overlaps):
			err = api.Errorf(api.CodeConflict, "the subnet %s of the gateway %s is in use by another network of this host; give it another", wanted, gateway)
		}
		if err != nil {
			return client.NetworkCreateOptions{}, err
		}
		members := after(netip.PrefixFrom(prefix.Addr(), prefix.Bits()+1))
		return client.NetworkCreateOptions{
			IPAM: &network.IPAM{Config: []network.IPAMConfig{{Subnet: prefix, IPRange: members, Gateway: prefix.Addr().Next()}}},
			Options: map[string]string{
				"com.docker.network.bridge.inhibit_ipv4":         "true",
				"com.docker.network.bridge.enable_ip_masquerade": "false",
			},
		}, nil
	})
}

// ensureNetwork returns the farm's network with a name, which it makes if need be.
func (r *Runtime) ensureNetwork(ctx context.Context, name string, design func(pool netip.Prefix, taken []netip.Prefix) (client.NetworkCreateOptions, error)) (subnet, error) {
	r.networking.Lock()
	defer r.networking.Unlock()
	pool, err := netip.ParsePrefix(r.opts.Config().Docker.SubnetPool)
	if err != nil {
		return subnet{}, err
	}
	list, err := r.engine.NetworkList(ctx, client.NetworkListOptions{})
	if err != nil {
		return subnet{}, r.explain(err)
	}
	var taken []netip.Prefix
	for _, n := range list.Items {
		if n.Name == name && (n.Labels[labelFarm] != r.opts.Prefix || len(n.IPAM.Config) == 0) {
			return subnet{}, api.Errorf(api.CodeConflict, "a Docker network called %s exists that this farm did not make, so it is left alone; remove it, or change docker.name_prefix", name)
		}
		for _, c := range n.IPAM.Config {
			if n.Name == name {
				return subnet{n.ID, c.Subnet}, nil
			}
			taken = append(taken, c.Subnet)
		}
	}
	for _, route := range r.opts.Machine.Routes() {
		if route.To.Bits() >= pool.Bits() { // a wider one, such as the default, is meant to be cut into
			taken = append(taken, route.To)
		}
	}
	options, err := design(pool.Masked(), taken)
	if err != nil {
		return subnet{}, err
	}
	options.Driver, options.EnableIPv6, options.Labels = "bridge", new(false), map[string]string{labelFarm: r.opts.Prefix}
	ctx, cancel := uncancelled(ctx)
	defer cancel()
	made, err := r.engine.NetworkCreate(ctx, name, options)
	return subnet{made.ID, options.IPAM.Config[0].Subnet}, r.explain(err)
}

// freeSubnet returns the first range of a size in pool that overlaps none of taken.
func freeSubnet(pool netip.Prefix, bits int, taken []netip.Prefix) (netip.Prefix, error) {
	if pool.Addr().Is4() && bits >= pool.Bits() && bits <= 30 {
		candidate := netip.PrefixFrom(pool.Addr(), bits)
		for range 1 << (bits - pool.Bits()) {
			if !slices.ContainsFunc(taken, candidate.Overlaps) {
				return candidate, nil
			}
			candidate = after(candidate)
		}
	}
	return netip.Prefix{}, api.Errorf(api.CodeUnavailable, "docker.subnet_pool (%s) has no free IPv4 /%d left for another network; "+
		"set a wider range that this host does not use, or remove a network that `docker network ls` lists", pool, bits)
}

// after returns the IPv4 range of the same size that follows p.
func after(p netip.Prefix) netip.Prefix {
	a := p.Addr().As4()
	binary.BigEndian.PutUint32(a[:], binary.BigEndian.Uint32(a[:])+1<<(32-p.Bits()))
	return netip.PrefixFrom(netip.AddrFrom4(a), p.Bits())
}

// createSidecar makes a sidecar's container, on the bridge and on shared if that is a network.
func (r *Runtime) createSidecar(ctx context.Context, spec sidecarSpec, shared subnet) (id string, err error) {
	options, err := r.sidecarArguments(ctx, spec)
	if err != nil {
		return "", err
	}
	if id, err = r.create(ctx, options); err != nil || shared.id == "" {
		return id, err
	}
	link := &network.EndpointSettings{}
	if spec.boot.Gateway {
		link.IPAMConfig = &network.EndpointIPAMConfig{IPv4Address: shared.gateway()}
	}
	_, err = r.engine.NetworkConnect(ctx, shared.id, client.NetworkConnectOptions{Container: id, EndpointConfig: link})
	return id, r.explain(err)
}
