package tunnel

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
)

// diary is an Uplink that notes when each thing happened.
type diary struct {
	start   time.Time
	names   map[string]string
	entries []string
	reports []api.Tunnel
}

func (d *diary) note(what any) {
	d.entries = append(d.entries, fmt.Sprint(time.Since(d.start), " ", what))
}

func (d *diary) Resolve(ctx context.Context, host string) (addrs []netip.Addr, _ error) {
	d.note(host + "?")
	if host == "slow" {
		<-ctx.Done()
	}
	for addr := range strings.FieldsSeq(d.names[host]) {
		addrs = append(addrs, netip.MustParseAddr(addr))
	}
	return addrs, ctx.Err()
}

func (d *diary) Pin(endpoints []Endpoint) error {
	d.note(fmt.Sprint("pin ", len(endpoints)))
	return nil
}

func (d *diary) Report(state api.Tunnel) { d.reports = append(d.reports, state) }

func TestKeeper(t *testing.T) {
	fail := func(name api.TunnelFault) func(*diary, func()) error {
		return func(*diary, func()) error { return Faultf(name, "no") }
	}
	holdThen := func(d time.Duration, name api.TunnelFault) func(*diary, func()) error {
		return func(_ *diary, up func()) error {
			up()
			time.Sleep(d)
			return Faultf(name, "no")
		}
	}
	two := []Server{{"a", 1, "udp"}, {"b", 1, "udp"}}
	for name, c := range map[string]struct {
		keeper Keeper
		hold   func(d *diary, up func()) error
		want   string
	}{
		"names are looked up again after the retries": {
			Keeper{Servers: two, Retries: 2}, fail(api.FaultUnreachable),
			"0s a?, 0s b?, 0s pin 2, 0s 1:1, 250ms 2:1, 1.25s 1:1, 1.5s 2:1, 3.5s a?, 3.5s b?, 3.5s pin 2, 3.5s 1:1, 3.75s 2:1, 7.75s 1:1, 8s 2:1, 16s a?",
		},
		"a refused login waits long": {
			Keeper{Servers: two, Retries: 5}, fail(api.FaultAuth),
			"0s a?, 0s b?, 0s pin 2, 0s 1:1, 30s 2:1, 1m30s 1:1, 3m30s 2:1, 7m30s 1:1, 15m30s 2:1, 31m30s 1:1, 1h1m30s 2:1, 1h31m30s 1:1",
		},
		"a tunnel that held needs no lookup": {
			Keeper{Servers: two}, holdThen(time.Minute, api.FaultUnreachable),
			"0s a?, 0s b?, 0s pin 2, 0s 1:1, 1m0.25s 2:1, 2m0.5s 1:1, 3m0.75s 2:1",
		},
		"a server that drops us is not hammered": {
			Keeper{Servers: two[:1]}, holdThen(0, api.FaultUnreachable),
			"0s a?, 0s pin 1, 0s 1:1, 1s 1:1, 3s 1:1, 7s 1:1, 15s 1:1, 25s 1:1",
		},
		"a lost device keeps its server": {
			Keeper{Servers: two}, holdThen(time.Minute, api.FaultTun),
			"0s a?, 0s b?, 0s pin 2, 0s 1:1, 1m0.25s 1:1",
		},
		"the avoided address is last, on any port": {
			Keeper{Servers: []Server{{"a", 1, "udp"}, {"a", 2, "udp"}, {"a", 2, "udp"}, {"192.0.2.3", 1, "udp"}}, Avoid: "192.0.2.1:1"}, fail(api.FaultTLS),
			"0s a?, 0s pin 3, 0s 3:1, 250ms 1:2, 500ms 1:1",
		},
		"the old addresses outlast their name": {
			Keeper{Servers: two[:1]}, func(d *diary, _ func()) error { clear(d.names); return errors.New("no") },
			"0s a?, 0s pin 1, 0s 1:1, 1s a?, 1s 1:1",
		},
		"one slow name does not stop the others": {
			Keeper{Servers: []Server{{"slow", 1, "udp"}, {"blocked", 1, "udp"}, {"b", 1, "udp"}}}, fail(api.FaultTLS),
			"0s slow?, 4s blocked?, 4s b?, 4s pin 1, 4s 2:1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := &diary{start: time.Now(), names: map[string]string{"a": "192.0.2.1 2001:db8::1", "b": "::ffff:192.0.2.2", "blocked": "0.0.0.0"}}
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
				defer cancel()
				c.keeper.Uplink, c.keeper.Hold = d, func(_ context.Context, server Target, up func()) error {
					d.note(strings.TrimPrefix(server.Addr.String(), "192.0.2."))
					return c.hold(d, up)
				}
				c.keeper.Run(ctx)
				if got := strings.Join(d.entries, ", "); !strings.HasPrefix(got, c.want) {
					t.Errorf("got  %.200s\nwant %s", got, c.want)
				}
				if len(slices.Compact(slices.Clone(d.reports))) != len(d.reports) {
					t.Error("a state was reported twice running")
				}
				for i, now := range d.reports[1:] {
					if before := d.reports[i]; now.State == before.State && !now.Since.Equal(before.Since) {
						t.Fatalf("%+v followed %+v", now, before)
					}
				}
			})
		})
	}
}

func TestAServersWordsStayOneShortLine(t *testing.T) {
	got := Faultf(api.FaultAuth, "%s", "a\x1b[2J\r\n"+strings.Repeat("é", 1000)).Error()
	if want := "a [2J  " + strings.Repeat("é", maxDetail-7); got != want {
		t.Errorf("got %q", got)
	}
}
