package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// answerTimeout is how long a sidecar that runs may stay silent.
	answerTimeout = 30 * time.Second
	// verdictTimeout is how long a start or a rotation waits for a tunnel.
	verdictTimeout = 25 * time.Second
)

var (
	errSilent       = errors.New("does not answer")
	errUnconfigured = errors.New("was restarted, which cuts it off")
	errReleased     = errors.New("the farm let go of it")
)

// station is a sidecar that runs, and the daemon's connection to it.
type station struct {
	client *sidecar.Client
	// boxes must go on running for it to last. Android's may not even restart: its
	// first boot takes the route that a second would look for.
	boxes []*box
	life  context.Context
	end   context.CancelCauseFunc
	// steering makes choosing a Config and sending it one step.
	steering sync.Mutex

	mu       sync.Mutex
	status   sidecar.Status
	prepared bool // the Android behind it, which has therefore booted
	// unprepared is what Prepare could not do, and warnings what its start could not.
	unprepared []string
	warnings   []string
}

// reach waits until the sidecar in a container answers.
func (r *Runtime) reach(ctx context.Context, id string) (*station, error) {
	authority, err := r.opts.Authority()
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for patience := 2 * pollPause; ; patience += patience / 2 {
		b, err := r.inspect(ctx, id)
		if err != nil {
			return nil, err
		}
		if !b.runs() {
			return nil, api.Errorf(api.CodeUnavailable, "the network sidecar ended as it started: %s; `sf doctor` checks the host", cmp.Or(r.lastWords(ctx, id), "it said nothing"))
		}
		s := &station{client: authority.Client(b.name, netip.AddrPortFrom(b.address, sidecar.Port))}
		// Its port drops packets until it is ready, and TCP would wait a second to send another.
		attempt, giveUp := context.WithTimeout(waiting, patience)
		s.status, err = s.client.Status(attempt)
		giveUp()
		if err == nil {
			s.life, s.end = context.WithCancelCause(r.life)
			context.AfterFunc(s.life, s.client.Close)
			return s, nil
		}
		s.client.Close()
		if errors.Is(err, sidecar.ErrVersion) {
			return nil, api.Errorf(api.CodeRefused, "%s was started by a newer sf (%w); upgrade sf, or restart it", b.name, err)
		}
		if pause.For(waiting, patience/4) != nil {
			return nil, cmp.Or(context.Cause(ctx), error(api.Errorf(api.CodeUnavailable, "the network sidecar %s %w at %s (%v); "+
				"the daemon must run on Docker's own machine, and Docker must not be rootless", b.name, errSilent, b.address, err)))
		}
	}
}

// raise starts a sidecar's container, and returns once a Config is in force and
// its tunnel, if it has one, has been tried.
func (r *Runtime) raise(ctx context.Context, id string, config sidecar.Config, report func(string)) (*station, error) {
	if err := r.start(ctx, id); err != nil {
		return nil, err
	}
	s, err := r.reach(ctx, id)
	if err != nil {
		return nil, err
	}
	if config.VPN != nil || config.Proxy != nil {
		report("connecting to its exit")
	}
	if err := s.configure(ctx, config); err != nil {
		s.end(errReleased)
		return nil, err
	}
	return s, nil
}

// configure fails for a tunnel that cannot work until its owner acts. One that
// is merely down is no error: it is tried again, behind the kill switch.
func (s *station) configure(ctx context.Context, config sidecar.Config) error {
	status, err := s.client.Configure(ctx, config)
	if err != nil {
		return api.Errorf(api.CodeUnavailable, "the network sidecar could not set up its firewall: %w; `sf doctor` checks the host", err)
	}
	waiting, cancel := context.WithTimeout(ctx, verdictTimeout)
	defer cancel()
	for ; err == nil; status, err = s.client.Next(waiting, status.Revision) {
		s.learn(status)
		switch t := status.Net.Tunnel; {
		case t == nil, t.State == api.TunnelUp:
			return nil
		case t.Fault == api.FaultAuth, t.Fault == api.FaultConfig, t.Fault == api.FaultTun:
			return api.Errorf(api.CodeRefused, "%s", describe(status.Net)).With("fault", t.Fault)
		case t.State == api.TunnelDown:
			return nil
		}
	}
	return context.Cause(ctx)
}

// learn takes a status unless it is older than the one that is known.
func (s *station) learn(status sidecar.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if status.Revision >= s.status.Revision {
		s.status = status
	}
}

func (s *station) current() sidecar.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// hold makes a station a unit's, and follows it for as long as it lasts.
func (r *Runtime) hold(u *unit, s *station, boxes ...*box) {
	s.boxes = boxes
	r.mu.Lock()
	u.station = s
	r.mu.Unlock()
	r.wg.Go(func() {
		s.end(s.follow(u.changed))
		r.opts.Events.Changed(api.TopicNetwork)
	})
	r.lookSoon(u) // for what ended before it was held
}

// release lets go of a unit's station.
func (r *Runtime) release(u *unit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if u.station != nil {
		u.station.end(errReleased)
	}
	u.station, u.place = nil, nil
}

// follow reports each change of status, until the sidecar is lost.
func (s *station) follow(changed func(news string)) error {
	last := s.current()
	changed(describe(last.Net))
	for failing := (time.Time{}); s.life.Err() == nil; {
		status, err := s.client.Next(s.life, last.Revision)
		if err != nil {
			if failing = cmp.Or(failing, time.Now()); time.Since(failing) > answerTimeout {
				return errSilent
			}
			_ = pause.For(s.life, 10*pollPause)
			continue
		}
		if !status.Configured {
			return errUnconfigured
		}
		s.learn(status)
		var news string
		if status.Net.Repairs > last.Net.Repairs {
			news = "its firewall was changed from outside, and put back"
		} else if now := describe(status.Net); now != describe(last.Net) {
			news = now
		}
		changed(news)
		last, failing = status, time.Time{}
	}
	return nil
}

// describe says in a sentence how a tunnel is doing, if there is one.
func describe(net api.NetStatus) string {
	way := "the VPN " + net.Profile
	switch net.Mode {
	case api.NetProxy:
		way = "the proxy " + net.Proxy
	case api.NetGateway:
		way = "the gateway " + net.Gateway
	}
	switch t := net.Tunnel; {
	case t == nil:
		return ""
	case t.State == api.TunnelUp:
		return fmt.Sprintf("%s is up, through %s", way, t.Server)
	case t.State == api.TunnelConnecting:
		return way + " is connecting"
	default:
		return fmt.Sprintf("%s is down (%s): %s", way, t.Fault, t.Detail)
	}
}
