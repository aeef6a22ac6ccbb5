package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/tunnel"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// surveyEvery is how often a proxy that carried no DNS is tried for it again.
const surveyEvery = time.Minute

// monitor decides whether the proxy works, and what it will carry. The only
// destinations that it knows are the resolvers, on the ports 53 and 443.
type monitor struct {
	*Proxy
	surveyed time.Time
	// reached is set once a probe has got through. From then on, a proxy that
	// answers but connects none is down.
	reached bool
	// accused is set while the proxy is down only because it turns the probes
	// away, with the count of carried connections at that time. One more shows
	// that it is just picky, and it is then excused.
	accused   bool
	accusedAt uint64
	excused   bool
}

// hold is a tunnel.Keeper's Hold. A probe follows a third of DeadAfter after the
// last, and has the rest to succeed in.
func (m *monitor) hold(ctx context.Context, target tunnel.Target, up func()) error {
	server := &upstream{addr: target.Addr, scheme: m.options.Scheme, login: m.options.Login}
	deadAfter := m.options.DeadAfter
	m.surveyed = time.Time{}
	for patience := tunnel.AnswerTime(deadAfter); ; patience = deadAfter * 2 / 3 {
		if err := m.probe(ctx, server, patience); err != nil {
			m.dns.closeIdle(0)
			if m.server.Store(nil); m.accused {
				m.server.Store(server)
			}
			return err
		}
		m.server.Store(server)
		up()
		m.dns.closeIdle(dnsIdleTime)
		rest := time.After(deadAfter / 3)
		if err := pause.For(ctx, deadAfter/15); err != nil { // however many doubts there are
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-m.doubt:
		case <-rest:
		}
	}
}

// probe takes at most patience, a third of it for each step.
func (m *monitor) probe(ctx context.Context, server *upstream, patience time.Duration) error {
	if m.accused && m.carried.Load() != m.accusedAt {
		m.excused = true
	}
	m.accused = false
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	step := func(f func(context.Context, *upstream) error) error {
		ctx, cancel := context.WithTimeout(ctx, patience/3)
		defer cancel()
		return f(ctx, server)
	}

	if !m.byName.Load() || time.Since(m.surveyed) >= surveyEvery {
		m.surveyed = time.Now()
		err := step(m.probeDNS)
		if err == nil {
			m.byName.Store(false)
			m.reached, m.excused = true, false
		}
		if err == nil || isVerdict(err) {
			return err
		}
	}
	// Squid looks at the port before the password, so only this step tests the login.
	err := step(m.probeHTTPS)
	switch {
	case isVerdict(err):
		return err
	case err == nil:
		m.reached, m.excused = true, false
	case !errors.Is(err, errDenied):
		if err := m.probeGreeting(ctx, server); err != nil {
			return err
		}
	}
	m.byName.Store(true)
	return m.judge(server, err)
}

// isVerdict is true of a fault that another try would not change.
func isVerdict(err error) bool {
	fault, ok := errors.AsType[*tunnel.FaultError](err)
	return ok && fault.Name != api.FaultUnreachable
}

// judge takes what a proxy that is alive said to the probe of port 443.
func (m *monitor) judge(server *upstream, said error) (err error) {
	switch {
	case said == nil || m.excused || isFault(said): // it has answered the greeting since
	case errors.Is(said, errDenied):
		err = tunnel.Faultf(api.FaultUnreachable, "the proxy %s turns every probe away: %v; if it allows only some sites, "+
			"it counts as up once an app reaches one, and otherwise allow this machine to CONNECT to port 443 there", server.addr, said)
	case m.reached:
		err = tunnel.Faultf(api.FaultUnreachable, "the proxy %s answers, but no longer reaches anything; check its own connection", server.addr)
	}
	m.accused, m.accusedAt = err != nil, m.carried.Load()
	return err
}

func (m *monitor) probeDNS(ctx context.Context, server *upstream) error {
	// A question for the root's address, which every resolver has a short answer to.
	query := []byte{0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1}
	return m.dns.each(ctx, func(ctx context.Context, addr netip.Addr) error {
		conn, err := server.connect(ctx, addr.String(), 53)
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = ask(ctx, conn, query)
		return err
	})
}

func (m *monitor) probeHTTPS(ctx context.Context, server *upstream) error {
	var conn net.Conn
	err := m.dns.each(ctx, func(ctx context.Context, addr netip.Addr) (err error) {
		conn, err = server.connect(ctx, addr.String(), 443)
		return err
	})
	if err == nil {
		conn.Close()
	}
	return err
}

func (m *monitor) probeGreeting(ctx context.Context, server *upstream) error {
	err := server.greet(ctx)
	switch {
	case err == nil || isFault(err):
		return err
	case errors.Is(err, errSilent):
		return tunnel.Faultf(api.FaultUnreachable, "the proxy %s accepts connections but does not answer; check that it works, and its kind: %s", server.addr, fixScheme)
	}
	return tunnel.Faultf(api.FaultUnreachable, "the proxy %s hangs up without an answer; check that it allows this machine, and its kind: %s", server.addr, fixScheme)
}
