package tunnel

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
)

// session is a connection to one server that has got as far as a Link.
type session struct {
	link Link
	// peers are where the server's end of the tunnel is likely to be.
	peers []netip.Addr
	// received returns a count that grows with each sign that traffic passes.
	received func() uint64
	// nudge, if set, asks for such a sign in the tunnel's own protocol.
	nudge func()
	// ended gives the fault if the session finds one by itself.
	ended <-chan error
	close func()
}

func (t *tunnel) hold(ctx context.Context, server Target, up func()) error {
	connect := t.connectOpenVPN
	if t.profile.Provider == api.ProviderWireGuard {
		connect = t.connectWireGuard
	}
	s, err := connect(ctx, server)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.link.vet(server); err != nil {
		return err
	}
	defer t.network.Down()
	if err := t.network.Up(s.link); err != nil {
		return fmt.Errorf("%s could not be set up: %w", Device, err)
	}
	return t.watch(ctx, s, server, up)
}

// watch calls up at the first sign of life, and returns when they stop. While
// the tunnel is in use its traffic is the sign, and no probe is sent.
func (t *tunnel) watch(ctx context.Context, s *session, server Target, up func()) error {
	resolvers := s.link.DNS
	if len(resolvers) == 0 {
		resolvers = t.resolvers
	}
	probes := newProber(s.peers, resolvers)
	defer probes.close()

	step := min(t.DeadAfter/15, time.Second)
	heard, probed, seen := time.Now(), time.Time{}, uint64(0)
	for {
		if !deviceIsUp() {
			return errDeviceLost()
		}
		if count := s.received(); count > seen {
			heard, seen = time.Now(), count
			probes.close()
			up()
		}
		quiet := time.Since(heard)
		switch {
		case seen == 0 && quiet >= AnswerTime(t.DeadAfter):
			return Faultf(api.FaultUnreachable, "%s accepted the connection, but nothing comes back through the tunnel, not even DNS; "+
				"check that the account is active and the profile is current", server.Addr)
		case seen > 0 && quiet >= t.DeadAfter:
			return Faultf(api.FaultUnreachable, "%s has answered nothing for %v; check the server, and this machine's connection", server.Addr, t.DeadAfter)
		case seen > 0 && quiet < t.DeadAfter/3:
		case seen > 0 && probed.Before(heard):
			probed = time.Now()
			probes.echo()
		case time.Since(probed) >= step:
			probed = time.Now()
			probes.all()
			if s.nudge != nil {
				s.nudge()
			}
		}
		wait := step
		if seen == 0 {
			wait = 10 * time.Millisecond
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-s.ended:
			return err
		case <-time.After(wait):
		}
	}
}

func errDeviceLost() error {
	return Faultf(api.FaultTun, "the device %s was deleted or switched off; it is being made again", Device)
}

func errNoDevice(cause any) error {
	return Faultf(api.FaultTun, "the device %s could not be made (%v); the host needs /dev/net/tun: run `sf doctor`", Device, cause)
}

// vet makes a Link of what a server or a profile said.
func (l *Link) vet(server Target) error {
	var addresses []netip.Prefix
	for _, prefix := range l.Addresses {
		addr := prefix.Addr()
		if !addr.IsGlobalUnicast() || addr.Is4In6() || addr == server.Addr.Addr() {
			return Faultf(api.FaultConfig, "%s cannot be this end's address in the tunnel; use another server or profile", addr)
		}
		if !slices.ContainsFunc(addresses, func(p netip.Prefix) bool { return p.Addr().Is4() == addr.Is4() }) {
			addresses = append(addresses, netip.PrefixFrom(addr, addr.BitLen()))
		}
	}
	if len(addresses) == 0 {
		return Faultf(api.FaultConfig, "neither %s nor the profile gives this end an address; get a client's profile from the provider", server.Addr)
	}
	if l.MTU < MinIPv6MTU {
		addresses = slices.DeleteFunc(addresses, func(p netip.Prefix) bool { return p.Addr().Is6() })
	}
	l.Addresses = addresses

	var resolvers []netip.Addr
	for _, addr := range l.DNS {
		addr = addr.Unmap().WithZone("")
		// Some providers keep their resolver at a link-local address.
		if (addr.IsGlobalUnicast() || addr.Is4() && addr.IsLinkLocalUnicast()) && !slices.Contains(resolvers, addr) {
			resolvers = append(resolvers, addr)
		}
	}
	l.DNS = resolvers[:min(len(resolvers), 8)]
	return nil
}

// deviceIsUp and deviceBytes run every second for good, so they avoid
// netlink, whose answers would each leave 64 KB of garbage.
func deviceIsUp() bool {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true // no verdict; the probes give one
	}
	defer unix.Close(fd)
	request, _ := unix.NewIfreq(Device)
	err = unix.IoctlIfreq(fd, unix.SIOCGIFFLAGS, request)
	return !errors.Is(err, unix.ENODEV) && request.Uint16()&unix.IFF_UP != 0
}

// deviceBytes returns how many bytes have come out of the tunnel.
func deviceBytes() uint64 {
	table, _ := os.ReadFile("/proc/thread-self/net/dev")
	_, row, _ := strings.Cut(string(table), " "+Device+":")
	for field := range strings.FieldsSeq(row) {
		count, _ := strconv.ParseUint(field, 10, 64)
		return count
	}
	return 0
}
