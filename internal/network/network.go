// Package network is the service for VPN profiles, their credentials, shared
// gateways, and the state of each Android's way out.
package network

import (
	"context"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Farm is what the service needs of *farm.Farm.
type Farm interface {
	List(caller *auth.Caller, selector string) ([]api.Instance, error)
	Get(caller *auth.Caller, id int) (api.Instance, error)
	Select(caller *auth.Caller, selector string) (farm.Chosen, error)
	Net(ctx context.Context, caller *auth.Caller, id int, refresh bool) (api.NetStatus, error)
	Rotate(ctx context.Context, caller *auth.Caller, id int) (api.NetStatus, error)
}

// Gateways runs the gateways that the settings define.
type Gateways interface {
	GatewayState(ctx context.Context, name string) (api.GatewayState, error)
	GatewayUp(ctx context.Context, name string) (api.GatewayState, error)
	GatewayDown(ctx context.Context, name string, force bool) error
}

// Options is what a Service needs.
type Options struct {
	Store    *vpn.Store
	Farm     Farm
	Gateways Gateways
	Config   *config.File
	Tasks    *task.Manager
	Events   *event.Hub
}

// Service manages the farm's ways out.
type Service struct {
	opts Options
	// defining keeps a gateway from being given a profile that is being removed.
	defining sync.Mutex
}

// New returns a Service.
func New(opts Options) *Service { return &Service{opts: opts} }

func (s *Service) settings() config.Network { return s.opts.Config.Current().Network }
