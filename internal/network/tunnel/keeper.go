package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	defaultDeadAfter = 15 * time.Second

	lookupTime  = 4 * time.Second  // for one name
	lookupsTime = 10 * time.Second // for all of a profile's
	maxPinned   = 256

	// The pause before the next server, and the bounds of those that double:
	// after a round in which all failed, and after a refused login, which
	// providers count towards locking an account.
	nextPause                       = 250 * time.Millisecond
	firstRoundPause, lastRoundPause = time.Second, 10 * time.Second
	firstLoginPause, lastLoginPause = 30 * time.Second, 30 * time.Minute
)

// Server is a server as a profile or a setting names it.
type Server struct {
	Host  string
	Port  uint16
	Proto string // udp or tcp
}

// Target is an address of a Server.
type Target struct {
	Endpoint
	// Index is the Server's in Keeper.Servers.
	Index int
}

// Keeper keeps a way out open through one of several servers.
type Keeper struct {
	Uplink  Uplink
	Servers []Server
	// Shuffle tries them in a random order.
	Shuffle bool
	// Avoid and Retries are as in sidecar.VPN.
	Avoid   string
	Retries int
	// Hold connects to one server, calls up whenever it finds that traffic
	// passes, and returns the fault that ends it.
	Hold func(ctx context.Context, server Target, up func()) error

	pinned   []Target
	reported api.Tunnel
	// rounds and logins count the failures since a connection last held.
	rounds, logins int
}

// Refuse reports settings that cannot work, and waits for ctx to end.
func Refuse(ctx context.Context, uplink Uplink, fault error) {
	(&Keeper{Uplink: uplink}).reportFault(fault, "")
	<-ctx.Done()
}

// Run tries the servers in turn, and reports how that goes, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	k.report(api.Tunnel{State: api.TunnelConnecting})
	for ctx.Err() == nil {
		if err := k.pin(ctx); err == nil {
			k.exhaust(ctx)
		} else if ctx.Err() == nil {
			k.reportFault(err, "")
			_ = pause.For(ctx, k.roundPause())
		}
	}
}

// exhaust returns once each pinned address has failed Retries times running.
func (k *Keeper) exhaust(ctx context.Context) {
	for next, failures := 0, 0; failures < max(k.Retries, 1)*len(k.pinned); {
		server := k.pinned[next]
		held, err := k.try(ctx, server)
		if ctx.Err() != nil {
			return
		}
		k.reportFault(err, server.Addr.String())
		fault, wait := faultOf(err).Name, nextPause
		switch {
		case held > 0:
			failures, k.logins = 0, 0
			if held < lastRoundPause {
				wait = k.roundPause() // a server that accepts and then drops us is not hammered
			} else {
				k.rounds = 0
			}
		case fault == api.FaultAuth:
			failures++
			wait = doubled(firstLoginPause, lastLoginPause, &k.logins)
		default:
			if failures++; failures%len(k.pinned) == 0 {
				wait = k.roundPause()
			}
		}
		// A lost device is not the server's doing, so the exit stays as it was.
		if held == 0 || fault != api.FaultTun {
			next = (next + 1) % len(k.pinned)
		}
		if pause.For(ctx, wait) != nil {
			return
		}
	}
}

// try holds one server, and says for how long it was up.
func (k *Keeper) try(ctx context.Context, server Target) (held time.Duration, err error) {
	name := server.Addr.String()
	if k.reported.State == api.TunnelConnecting {
		k.report(api.Tunnel{State: api.TunnelConnecting, Server: name})
	}
	var since time.Time
	err = k.Hold(ctx, server, func() {
		if since.IsZero() {
			since = time.Now()
			k.report(api.Tunnel{State: api.TunnelUp, Server: name})
		}
	})
	if since.IsZero() {
		return 0, err
	}
	return max(time.Since(since), 1), err
}

// pin looks the servers up. If none can be, the addresses of last time stay.
func (k *Keeper) pin(ctx context.Context) error {
	found, err := k.lookUp(ctx)
	if len(found) == 0 {
		if len(k.pinned) > 0 {
			return nil
		}
		return err
	}
	// Another port of the avoided address is likely to have the same exit.
	avoid, _ := netip.ParseAddrPort(k.Avoid)
	rank := func(e Target) int {
		switch {
		case e.Addr == avoid:
			return 2
		case e.Addr.Addr() == avoid.Addr():
			return 1
		}
		return 0
	}
	slices.SortStableFunc(found, func(a, b Target) int { return cmp.Compare(rank(a), rank(b)) })
	found = found[:min(len(found), maxPinned)]
	endpoints := make([]Endpoint, len(found))
	for i, target := range found {
		endpoints[i] = target.Endpoint
	}
	if err := k.Uplink.Pin(endpoints); err != nil {
		k.pinned = nil
		return fmt.Errorf("the firewall could not be opened to the servers: %w", err)
	}
	k.pinned = found
	return nil
}

// lookUp returns the addresses that could be found, and the first failure.
func (k *Keeper) lookUp(ctx context.Context) (found []Target, failure error) {
	ctx, cancel := context.WithTimeout(ctx, lookupsTime)
	defer cancel()
	known := map[string][]netip.Addr{}
	order := rand.Perm(len(k.Servers))
	if !k.Shuffle {
		slices.Sort(order)
	}
	for _, i := range order {
		server := k.Servers[i]
		addrs, asked := known[server.Host]
		if !asked {
			var err error
			if addrs, err = k.resolve(ctx, server.Host); err != nil && failure == nil {
				failure = Faultf(api.FaultDNS, "the server %.100s could not be looked up (%.120v); check its name, and network.dns", server.Host, err.Error())
			}
			known[server.Host] = addrs
		}
		for _, addr := range addrs {
			e := Endpoint{netip.AddrPortFrom(addr, server.Port), server.Proto}
			if !slices.ContainsFunc(found, func(t Target) bool { return t.Endpoint == e }) {
				found = append(found, Target{e, i})
			}
		}
	}
	return found, cmp.Or(failure, Faultf(api.FaultConfig, "no server is named; import the profile again"))
}

func (k *Keeper) resolve(ctx context.Context, host string) (found []netip.Addr, err error) {
	addr, err := netip.ParseAddr(host)
	addrs := []netip.Addr{addr}
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		ctx, cancel := context.WithTimeout(ctx, lookupTime)
		defer cancel()
		if addrs, err = k.Uplink.Resolve(ctx, host); err != nil {
			return nil, err
		}
	}
	for _, addr := range addrs {
		// Resolvers that block a name answer 0.0.0.0.
		if addr = addr.Unmap(); addr.Is4() && !addr.IsUnspecified() {
			found = append(found, addr)
		}
	}
	if len(found) == 0 {
		return nil, errors.New("it has no IPv4 address")
	}
	return found, nil
}

func (k *Keeper) reportFault(err error, server string) {
	fault := faultOf(err)
	k.report(api.Tunnel{State: api.TunnelDown, Fault: fault.Name, Detail: fault.Detail, Server: server})
}

func (k *Keeper) report(now api.Tunnel) {
	if now.Since = k.reported.Since; now.State != k.reported.State {
		now.Since = time.Now().UTC()
	}
	if now != k.reported {
		k.reported = now
		k.Uplink.Report(now)
	}
}

func (k *Keeper) roundPause() time.Duration {
	return doubled(firstRoundPause, lastRoundPause, &k.rounds)
}

// doubled returns a pause that doubles with each failure, and counts this one.
func doubled(first, last time.Duration, failures *int) time.Duration {
	*failures++
	return min(first<<min(*failures-1, 16), last)
}

// DeadAfter returns a setting of that name, or its default.
func DeadAfter(setting time.Duration) time.Duration {
	if setting <= 0 {
		return defaultDeadAfter
	}
	return setting
}

// AnswerTime is how long a server has to give a first sign of life. It is
// short, since an Android's boot waits for the first verdict, but leaves room
// for a lost packet to be sent again.
func AnswerTime(deadAfter time.Duration) time.Duration {
	return max(deadAfter/2, 4*time.Second)
}
