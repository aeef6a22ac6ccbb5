package network

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// Gateways lists the gateways.
func (s *Service) Gateways(ctx context.Context, caller *auth.Caller) (api.GatewayList, error) {
	if err := caller.Require(api.ScopeRead, "list gateways"); err != nil {
		return api.GatewayList{}, err
	}
	used, err := s.usage(caller)
	list, defined := api.GatewayList{Gateways: []api.Gateway{}}, s.settings().Gateways
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		list.Gateways = append(list.Gateways, s.describeGateway(ctx, name, defined[name], used))
	}
	return list, err
}

// describeGateway does without the state if it must: gateways can be defined
// and listed while Docker is stopped.
func (s *Service) describeGateway(ctx context.Context, name string, defined config.Gateway, used usage) api.Gateway {
	g := api.Gateway{Name: name, Provider: defined.Provider, Profile: defined.Profile, Credentials: defined.Credentials, UsedBy: used.gateways.of(name)}
	var err error
	if g.GatewayState, err = s.opts.Gateways.GatewayState(ctx, name); err != nil {
		g.Warning = fmt.Sprintf("its state is not known: %v", err)
	}
	g.Subnet = cmp.Or(g.Subnet, defined.Subnet)
	return g
}

// gateway returns a gateway that the caller is about to change.
func (s *Service) gateway(ctx context.Context, caller *auth.Caller, name, what string) (api.Gateway, error) {
	if err := caller.Require(api.ScopeAdmin, what); err != nil {
		return api.Gateway{}, err
	}
	all := s.settings().Gateways
	defined, ok := all[name]
	if !ok {
		return api.Gateway{}, api.Errorf(api.CodeNotFound, "there is no gateway %.80q; `sf gateway ls` lists them%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(all))))
	}
	used, err := s.usage(caller)
	return s.describeGateway(ctx, name, defined, used), err
}

// SetGateway defines a gateway in the settings, or changes one.
func (s *Service) SetGateway(ctx context.Context, caller *auth.Caller, name string, req api.GatewayRequest) (api.Gateway, error) {
	const what = "define a gateway"
	if err := caller.Require(api.ScopeAdmin, what); err != nil {
		return api.Gateway{}, err
	}
	s.defining.Lock()
	defer s.defining.Unlock()
	profile, err := s.opts.Store.Get(req.Profile)
	if err != nil {
		return api.Gateway{}, err
	}
	if req.Provider != "" && !strings.EqualFold(req.Provider, profile.Provider) {
		return api.Gateway{}, api.Errorf(api.CodeValidation, "the profile %s is for %s, not %.40q; leave the provider out", profile.Name, profile.Provider, req.Provider)
	}
	fields := map[string]any{"profile": profile.Name, "provider": profile.Provider}
	if req.Credentials != "" {
		fields["credentials"] = req.Credentials
	}
	if req.Subnet != "" {
		if _, err := exit.GatewaySubnet(name, req.Subnet); err != nil {
			return api.Gateway{}, err
		}
		fields["subnet"] = req.Subnet
	}
	changed, err := s.patchGateway(name, fields)
	if err != nil {
		return api.Gateway{}, err
	}
	g, err := s.gateway(ctx, caller, name, what)
	if _, missing := s.opts.Store.Login(g.Credentials); profile.NeedsLogin && missing != nil {
		g.Warning = fmt.Sprintf("its profile needs a user name and a password, and %v", missing)
	} else if g.Running && len(changed) > 0 {
		g.Warning = "it runs as it was defined before; `sf gateway up " + name + "` applies the change"
	}
	return g, err
}

func (s *Service) patchGateway(name string, fields any) (changed []string, err error) {
	defer s.opts.Events.Changed(api.TopicNetwork, api.TopicConfig)
	return s.opts.Config.Patch(map[string]any{"network": map[string]any{"gateways": map[string]any{name: fields}}})
}

// RemoveGateway stops a gateway and takes it out of the settings.
func (s *Service) RemoveGateway(ctx context.Context, caller *auth.Caller, name string, force bool) (api.Gateway, error) {
	g, err := s.gateway(ctx, caller, name, "remove a gateway")
	if err := cmp.Or(err, refuseInUse("the gateway "+name+" is", g.UsedBy, force)); err != nil {
		return api.Gateway{}, err
	}
	// A machine without Docker must be able to forget a gateway.
	switch err := s.opts.Gateways.GatewayDown(ctx, name, force); {
	case err == nil:
		g.Running, g.Tunnel, g.Warning = false, nil, ""
	case api.CodeOf(err) == api.CodeUnavailable && !g.Running:
		g.Warning = fmt.Sprintf("if it has a container, that is still there: %v", err)
	default:
		return api.Gateway{}, err
	}
	_, err = s.patchGateway(name, nil)
	return g, err
}

// GatewayUp starts a gateway.
func (s *Service) GatewayUp(ctx context.Context, caller *auth.Caller, name string) (api.Gateway, error) {
	g, err := s.gateway(ctx, caller, name, "start a gateway")
	if err == nil {
		g.GatewayState, err = s.opts.Gateways.GatewayUp(ctx, name)
	}
	g.Warning = ""
	return g, err
}

// GatewayDown stops a gateway. While it has running members, that takes force.
func (s *Service) GatewayDown(ctx context.Context, caller *auth.Caller, name string, force bool) (api.Gateway, error) {
	g, err := s.gateway(ctx, caller, name, "stop a gateway")
	if api.CodeOf(err) == api.CodeNotFound { // it may have been taken out of the settings as it ran
		if state, _ := s.opts.Gateways.GatewayState(ctx, name); state.Running {
			g.Name, err = name, nil
		}
	}
	if err == nil {
		err = s.opts.Gateways.GatewayDown(ctx, name, force)
	}
	g.Running, g.Tunnel, g.Warning = false, nil, ""
	return g, err
}
