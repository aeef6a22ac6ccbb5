package docker

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/moby/moby/client"
	"golang.org/x/sync/semaphore"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

const (
	maxGatewayBackoff = 5 * time.Minute
	// refusalTime is how long a gateway that was refused is not tried again for
	// its members. Each would be another failed login.
	refusalTime = 30 * time.Second
)

// gateway is a sidecar whose tunnel several Androids share.
type gateway struct {
	name string
	unit *unit
	// busy is held while it is started or stopped, and guards what follows.
	busy        *semaphore.Weighted
	stopKeeping context.CancelFunc // nil unless it is meant to run
	refusal     refusal
}

// refusal is the last failure of a gateway that only its owner can mend.
type refusal struct {
	err    error
	config string // a digest
	at     time.Time
}

func (r *Runtime) gateway(name string) *gateway {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gateways[name] == nil {
		u := &unit{uid: "gateway:" + name + ":" + string(r.opts.Home), changed: func(news string) {
			r.opts.Events.Changed(api.TopicNetwork)
			for _, member := range r.membersOf(name) {
				member.changed(news)
			}
		}}
		r.units[u.uid], r.gateways[name] = u, &gateway{name: name, unit: u, busy: semaphore.NewWeighted(1)}
	}
	return r.gateways[name]
}

// membersOf returns the Androids that run behind a gateway.
func (r *Runtime) membersOf(name string) []*unit {
	return slices.DeleteFunc(r.allUnits(), func(u *unit) bool {
		s := r.stationOf(u)
		return s == nil || s.Status().Net.Mode != api.NetGateway || s.Status().Net.Gateway != name
	})
}

func (r *Runtime) gatewayTunnel(name string) *api.Tunnel {
	if s := r.stationOf(r.gateway(name).unit); s != nil && s.Life.Err() == nil {
		return s.Status().Net.Tunnel
	}
	return &api.Tunnel{State: api.TunnelDown, Fault: api.FaultUnreachable, Detail: "it is not running; `sf gateway up " + name + "` starts it"}
}

// with runs do while nothing else starts or stops the gateway.
func (g *gateway) with(ctx context.Context, do func() error) error {
	if g.busy.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer g.busy.Release(1)
	return do()
}

// GatewayState returns what a gateway is doing.
func (r *Runtime) GatewayState(ctx context.Context, name string) (state api.GatewayState, err error) {
	g := r.gateway(name)
	if g.busy.TryAcquire(1) {
		if state.Running, err = r.adoptGateway(ctx, g); state.Running {
			r.keep(g)
		}
		g.busy.Release(1)
	}
	if s := r.stationOf(g.unit); s != nil && s.Life.Err() == nil {
		state.Running, state.Tunnel = true, s.Status().Net.Tunnel
	}
	if got, err := r.engine.NetworkInspect(ctx, r.sharedName(name), client.NetworkInspectOptions{}); err == nil && len(got.Network.IPAM.Config) > 0 {
		state.Subnet = got.Network.IPAM.Config[0].Subnet.String()
	}
	return state, err
}

// GatewayUp starts a gateway, or gives one that runs its present settings.
func (r *Runtime) GatewayUp(ctx context.Context, name string) (api.GatewayState, error) {
	if _, err := r.raiseGateway(ctx, name, true, func(string) {}); err != nil {
		return api.GatewayState{}, err
	}
	return r.GatewayState(ctx, name)
}

// GatewayDown removes a gateway's container and, if no member runs, its network.
// Members that force leaves behind are offline, unless their kill switch is off.
func (r *Runtime) GatewayDown(ctx context.Context, name string, force bool) error {
	g := r.gateway(name)
	return g.with(ctx, func() error {
		if n := len(r.membersOf(name)); n > 0 && !force {
			return api.Errorf(api.CodeNeedsForce, "Androids run behind the gateway %s (%d of them) and would go offline; stop them, or give --force", name, n)
		}
		if g.stopKeeping != nil {
			g.stopKeeping()
			g.stopKeeping = nil
		}
		return r.dismantle(ctx, g)
	})
}

func (r *Runtime) dismantle(ctx context.Context, g *gateway) error {
	defer r.opts.Events.Changed(api.TopicNetwork)
	ctx, cancel := uncancelled(ctx)
	defer cancel()
	r.release(g.unit)
	boxes, err := r.look(ctx, g.unit)
	if err != nil {
		return err
	}
	// Stopped first, so that it tells its server that it has left.
	if err := errors.Join(r.halt(ctx, boxes[roleGateway]), r.remove(ctx, boxes[roleGateway])); err != nil {
		return err
	}
	got, err := r.engine.NetworkInspect(ctx, r.sharedName(g.name), client.NetworkInspectOptions{})
	if err == nil && got.Network.Labels[labelFarm] == r.opts.Prefix && len(got.Network.Containers) == 0 {
		_, err = r.engine.NetworkRemove(ctx, got.Network.ID, client.NetworkRemoveOptions{})
	}
	return r.unlessGone(err)
}

// raiseGateway makes a gateway run from now on, and returns its members' network.
// One that runs already is changed only if its owner asks: that moves all its members.
func (r *Runtime) raiseGateway(ctx context.Context, name string, asked bool, report func(string)) (shared subnet, err error) {
	g := r.gateway(name)
	defer r.opts.Events.Changed(api.TopicNetwork)
	err = g.with(ctx, func() (err error) {
		if shared, err = r.ensureGateway(ctx, g, asked, report); err == nil {
			r.keep(g)
		}
		return err
	})
	return shared, err
}

// rejoinGateway has the gateway of an adopted Android, if it has one, kept running.
func (r *Runtime) rejoinGateway(ctx context.Context, u *unit) error {
	net := r.stationOf(u).Status().Net
	if net.Mode != api.NetGateway {
		return nil
	}
	g := r.gateway(net.Gateway)
	return g.with(ctx, func() error {
		_, err := r.adoptGateway(ctx, g)
		r.keep(g)
		return err
	})
}

// adoptGateway reports whether a gateway runs, and holds it if so. It needs g.busy.
func (r *Runtime) adoptGateway(ctx context.Context, g *gateway) (bool, error) {
	if s := r.stationOf(g.unit); s != nil && s.Life.Err() == nil {
		return true, nil
	}
	r.release(g.unit)
	boxes, err := r.look(ctx, g.unit)
	if err != nil {
		return false, err
	}
	return r.adopt(ctx, g.unit, boxes[roleGateway])
}

// ensureGateway needs g.busy.
func (r *Runtime) ensureGateway(ctx context.Context, g *gateway, asked bool, report func(string)) (subnet, error) {
	config, err := r.opts.Exits.Gateway(g.name)
	if err != nil {
		return subnet{}, err
	}
	runs, err := r.adoptGateway(ctx, g)
	if err != nil {
		return subnet{}, err
	}
	if last := g.refusal; !runs && !asked && last.config == pair.Digest(config) && time.Since(last.at) < refusalTime {
		return subnet{}, last.err
	}
	wanted := r.opts.Config().Network.Gateways[g.name].Subnet
	shared, err := r.sharedNetwork(ctx, g.name, wanted)
	switch prefix, _ := netip.ParsePrefix(wanted); {
	case err != nil:
		return subnet{}, err
	case asked && prefix.IsValid() && prefix.Masked() != shared.prefix:
		return subnet{}, api.Errorf(api.CodeConflict, "the gateway %s still has the subnet %s; stop its members and run `sf gateway down %[1]s` first", g.name, shared.prefix)
	case runs && !asked:
		return shared, nil
	case runs && r.stationOf(g.unit).boxes[0].labels[labelPlan] == pair.Digest(config.IPv6):
		return shared, r.stationOf(g.unit).Configure(ctx, config)
	}
	r.release(g.unit)
	if err := r.startGateway(ctx, g, config, shared, report); err != nil {
		if api.CodeOf(err) == api.CodeRefused {
			g.refusal = refusal{err, pair.Digest(config), time.Now()}
		}
		return subnet{}, errors.Join(err, r.dismantle(ctx, g))
	}
	return shared, nil
}

func (r *Runtime) startGateway(ctx context.Context, g *gateway, config sidecar.Config, shared subnet, report func(string)) error {
	image, err := r.sidecarImage(ctx, config, report)
	if err != nil {
		return err
	}
	if _, err := r.bridge(ctx); err != nil {
		return err
	}
	report("starting the gateway " + g.name)
	labels := r.labelsOf(g.unit.uid, roleGateway)
	labels[labelPlan] = pair.Digest(config.IPv6) // all that a Config cannot change
	id, err := r.createSidecar(ctx, sidecarSpec{
		name: r.opts.Prefix + "-gw-" + g.name, image: image.ID, labels: labels,
		log: logLimitOf(r.opts.Config()), boot: sidecar.Boot{Shared: shared.prefix, Gateway: true}, ipv6: config.IPv6,
	}, shared)
	if err != nil {
		return err
	}
	s, err := r.raise(ctx, id, config, report)
	if err != nil {
		return err
	}
	return r.holdStarted(ctx, g.unit, s, roleGateway)
}

// keep starts a gateway again whenever it ends, until GatewayDown. It needs g.busy.
func (r *Runtime) keep(g *gateway) {
	if g.stopKeeping != nil {
		return
	}
	ctx, stop := context.WithCancel(r.life)
	g.stopKeeping = stop
	r.wg.Go(func() {
		for wait := time.Duration(0); ; wait = min(max(2*wait, time.Second), maxGatewayBackoff) {
			if s, since := r.stationOf(g.unit), time.Now(); s != nil {
				<-s.Life.Done()
				if time.Since(since) > maxGatewayBackoff {
					wait = 0
				}
			}
			g.unit.changed("")
			if pause.For(ctx, wait) != nil {
				return
			}
			err := g.with(ctx, func() error {
				_, err := r.ensureGateway(ctx, g, false, func(string) {})
				return err
			})
			if err != nil && ctx.Err() == nil {
				r.opts.Log.Warn("cannot start a gateway again", "gateway", g.name, "error", err)
			}
		}
	})
}
