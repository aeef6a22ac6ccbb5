package docker

import (
	"cmp"
	"context"
	"errors"
	"net/netip"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// station is a sidecar that runs.
type station struct {
	*pair.Station
	// boxes must go on running for it to last. Android's may not even restart: its
	// first boot takes the route that a second would look for.
	boxes []*box
}

// reach waits until the sidecar in a container answers.
func (r *Runtime) reach(ctx context.Context, id string) (*station, error) {
	authority, err := r.opts.Authority()
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, pair.AnswerTimeout)
	defer cancel()
	for patience := 2 * pollPause; ; patience += patience / 2 {
		b, err := r.inspect(ctx, id)
		if err != nil {
			return nil, err
		}
		if !b.runs() {
			return nil, api.Errorf(api.CodeUnavailable, "the network sidecar ended as it started: %s; `sf doctor` checks the host", cmp.Or(r.lastWords(ctx, id), "it said nothing"))
		}
		// Its port drops packets until it is ready, and TCP would wait a second to send another.
		attempt, giveUp := context.WithTimeout(waiting, patience)
		s, err := pair.Greet(attempt, r.life, authority.Client(b.name, netip.AddrPortFrom(b.address, sidecar.Port)))
		giveUp()
		if err == nil {
			return &station{Station: s}, nil
		}
		if errors.Is(err, sidecar.ErrVersion) {
			return nil, api.Errorf(api.CodeRefused, "%s was started by a newer sf (%w); upgrade sf, or restart it", b.name, err)
		}
		if pause.For(waiting, patience/4) != nil {
			return nil, cmp.Or(context.Cause(ctx), error(api.Errorf(api.CodeUnavailable, "the network sidecar %s %w at %s (%v); "+
				"the daemon must run on Docker's own machine, and Docker must not be rootless", b.name, pair.ErrSilent, b.address, err)))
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
	if err := s.Configure(ctx, config); err != nil {
		s.End(pair.ErrReleased)
		return nil, err
	}
	return s, nil
}

// hold makes a station a unit's, and follows it for as long as it lasts.
func (r *Runtime) hold(u *unit, s *station, boxes ...*box) {
	s.boxes = boxes
	r.mu.Lock()
	u.station = s
	r.mu.Unlock()
	r.wg.Go(func() {
		s.Follow(u.changed)
		r.opts.Events.Changed(api.TopicNetwork)
	})
	r.lookSoon(u) // for what ended before it was held
}

// release lets go of a unit's station.
func (r *Runtime) release(u *unit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if u.station != nil {
		u.station.End(pair.ErrReleased)
	}
	u.station, u.place = nil, nil
}
