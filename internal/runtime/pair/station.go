// Package pair is what redroid behind a network sidecar needs of the daemon,
// whether the two are containers of Docker's or of a pod.
package pair

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// AnswerTimeout is how long a sidecar that runs may stay silent.
	AnswerTimeout = 30 * time.Second
	// verdictTimeout is how long a start or a rotation waits for a tunnel.
	verdictTimeout = 25 * time.Second
	retryPause     = 200 * time.Millisecond
)

// Why a Station ends. The first two complete the words "its network sidecar".
var (
	ErrSilent       = errors.New("does not answer")
	ErrUnconfigured = errors.New("was restarted, which cuts it off")
	ErrReleased     = errors.New("the farm let go of it")
)

// Station is a sidecar that runs, and the daemon's connection to it.
type Station struct {
	// Life lasts until End is called, which stops no container.
	Life context.Context
	End  context.CancelCauseFunc

	client *sidecar.Client
	// steering makes choosing a Config and sending it one step.
	steering sync.Mutex

	mu       sync.Mutex
	status   sidecar.Status
	prepared bool // the Android behind it, which has therefore booted
	// unprepared is what Prepare could not do, and warnings what its start could not.
	unprepared []string
	warnings   []string
}

// Greet asks a sidecar once for its status. The Station, which takes the client
// over, lasts no longer than life.
func Greet(ctx, life context.Context, client *sidecar.Client) (*Station, error) {
	status, err := client.Status(ctx)
	if err != nil {
		client.Close()
		return nil, err
	}
	s := &Station{client: client, status: status}
	s.Life, s.End = context.WithCancelCause(life)
	context.AfterFunc(s.Life, client.Close)
	return s, nil
}

// Configure puts a Config in force, and then is Verdict.
func (s *Station) Configure(ctx context.Context, config sidecar.Config) error {
	status, err := s.client.Configure(ctx, config)
	if err != nil {
		return api.Errorf(api.CodeUnavailable, "the network sidecar could not set up its firewall: %w; `sf doctor` checks the host", err)
	}
	s.learn(status)
	return s.Verdict(ctx)
}

// Verdict waits until the tunnel, if there is one, has been tried. It fails for
// one that cannot work until its owner acts. One that is merely down is no
// error: it is tried again, behind the kill switch.
func (s *Station) Verdict(ctx context.Context) (err error) {
	waiting, cancel := context.WithTimeout(ctx, verdictTimeout)
	defer cancel()
	for status := s.Status(); err == nil; status, err = s.client.Next(waiting, status.Revision) {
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
func (s *Station) learn(status sidecar.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if status.Revision >= s.status.Revision {
		s.status = status
	}
}

// Status returns the last that was heard.
func (s *Station) Status() sidecar.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// Follow reports each change of status, and ends the Station when the sidecar is lost.
func (s *Station) Follow(changed func(news string)) {
	last := s.Status()
	changed(describe(last.Net))
	for failing := (time.Time{}); s.Life.Err() == nil; {
		status, err := s.client.Next(s.Life, last.Revision)
		if err != nil {
			if failing = cmp.Or(failing, time.Now()); time.Since(failing) > AnswerTimeout {
				s.End(ErrSilent)
			}
			_ = pause.For(s.Life, retryPause)
			continue
		}
		if !status.Configured {
			s.End(ErrUnconfigured)
			return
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
}
