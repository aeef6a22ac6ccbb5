package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Net returns one Android's network. With refresh it first asks for its public address.
func (s *Service) Net(ctx context.Context, caller *auth.Caller, id int, refresh bool) (api.NetStatus, error) {
	net, err := s.opts.Farm.Net(ctx, caller, id, refresh)
	if err != nil {
		return api.NetStatus{}, err
	}
	err = s.flagShared(caller, api.InstanceNet{ID: id, Net: &net})
	return net, err
}

// Status is Net for a selector. A check that fails is part of the answer.
func (s *Service) Status(ctx context.Context, caller *auth.Caller, selector string, refresh bool) (api.NetList, error) {
	instances, err := s.opts.Farm.List(caller, selector)
	if err != nil {
		return api.NetList{}, err
	}
	list := api.NetList{Instances: netsOf(instances)}
	nets, ids := map[int]*api.NetStatus{}, []int{}
	for _, in := range list.Instances {
		if refresh && in.Net != nil {
			nets[in.ID], ids = in.Net, append(ids, in.ID)
		}
	}
	checks := task.Each(ids, func(id int) (string, error) {
		fresh, err := s.opts.Farm.Net(ctx, caller, id, true)
		if err == nil {
			*nets[id] = fresh
		}
		return "", err
	})
	for _, id := range checks.Failed {
		nets[id].PublicIPError = checks.Results[id].Detail
	}
	return list, s.flagShared(caller, list.Instances...)
}

// netsOf copies each network, so that it can be added to.
func netsOf(instances []api.Instance) []api.InstanceNet {
	nets := make([]api.InstanceNet, len(instances))
	for i, in := range instances {
		nets[i] = api.InstanceNet{ID: in.ID, Name: in.Name, State: in.State}
		if in.Net != nil {
			nets[i].Net = new(*in.Net)
		}
	}
	return nets
}

// flagShared fills SharedWith. It compares only with Androids that the caller
// reaches: a narrow token learns nothing of the others.
func (s *Service) flagShared(caller *auth.Caller, wanted ...api.InstanceNet) error {
	running, err := s.opts.Farm.List(caller, "running")
	running = slices.DeleteFunc(running, func(in api.Instance) bool { return in.Net == nil })
	for _, in := range wanted {
		if !slices.ContainsFunc(running, func(other api.Instance) bool { return other.ID == in.ID }) || in.Net == nil {
			continue
		}
		for _, other := range running {
			if other.ID != in.ID && sameExit(in.Net, other.Net) {
				in.Net.SharedWith = append(in.Net.SharedWith, other.ID)
			}
		}
	}
	return err
}

func sameExit(a, b *api.NetStatus) bool {
	if a.PublicIP != "" && b.PublicIP != "" {
		return a.PublicIP == b.PublicIP
	}
	return serverOf(a) != "" && serverOf(a) == serverOf(b)
}

// serverOf returns what traffic leaves by, or "" if none does. A VPN server is
// one exit on all its ports, while a proxy may have one for each.
func serverOf(net *api.NetStatus) string {
	if net.Tunnel == nil || net.Tunnel.State != api.TunnelUp {
		return ""
	}
	if server, err := netip.ParseAddrPort(net.Tunnel.Server); err == nil && net.Mode != api.NetProxy {
		return server.Addr().String()
	}
	return net.Tunnel.Server
}

// Rotate starts a task that moves each selected Android to another exit.
func (s *Service) Rotate(ctx context.Context, caller *auth.Caller, req api.RotateRequest) (api.Task, error) {
	chosen, err := s.opts.Farm.Select(caller, req.Selector)
	if err != nil {
		return api.Task{}, err
	}
	spec := task.Spec{Kind: "vpn-rotate", Title: "rotate the VPN exit", Targets: chosen.IDs()}
	return s.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		if in, err := s.opts.Farm.Get(caller, job.Android); err == nil && in.UID != chosen[job.Android] {
			return "", api.Errorf(api.CodeNotFound, "Android %d was deleted", job.Android)
		}
		net, err := s.opts.Farm.Rotate(ctx, caller, job.Android)
		if err != nil {
			return "", err
		}
		if net.Tunnel == nil || net.Tunnel.Server == "" {
			return "now on " + net.Profile, nil
		}
		return fmt.Sprintf("now on %s, server %s", net.Profile, net.Tunnel.Server), nil
	})
}
