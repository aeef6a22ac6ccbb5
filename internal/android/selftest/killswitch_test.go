package selftest

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/loopback"
)

const bait = "192.0.2.253"

// baitCounter is a sidecar that refuses the bait, and counts it.
type baitCounter struct {
	tcp, udp atomic.Int32
	// forwarded counts the packets that the mode proxy does not divert to the sidecar.
	forwarded atomic.Int32
}

// wire goes after asRedroid.
func (b *baitCounter) wire(c *simdroid.Config) {
	beyond := c.Dial
	c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, bait+":") {
			return beyond(ctx, network, address)
		}
		map[string]*atomic.Int32{"tcp": &b.tcp, "udp": &b.udp}[network].Add(1)
		if network == "udp" && address != bait+":53" {
			b.forwarded.Add(1)
		}
		return nil, loopback.ErrRefused
	}
}

func (b *baitCounter) network(mode string, found Drill, refusal error) *Network {
	return &Network{Mode: mode, Bait: []netip.Addr{netip.MustParseAddr(bait)}, Drill: func(_ context.Context, send func() error) (Drill, error) {
		if refusal != nil {
			return Drill{}, refusal
		}
		err := send()
		found.TCP, found.UDP = int(b.tcp.Swap(0)), int(b.udp.Swap(0))
		return found, err
	}}
}

// openProxy is a sidecar in the mode proxy that lets out whatever it does not divert.
func (b *baitCounter) openProxy() *Network {
	network := b.network(api.NetProxy, Drill{}, nil)
	drill := network.Drill
	network.Drill = func(ctx context.Context, send func() error) (Drill, error) {
		b.forwarded.Store(0)
		found, err := drill(ctx, send)
		found.Escaped = int(b.forwarded.Load())
		return found, err
	}
	return network
}

func TestTheKillSwitchIsJudged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sidecar baitCounter
		p := boot(t, asRedroid(t, true), sidecar.wire)
		for _, c := range []struct {
			network *Network
			noUDP   bool
			status  api.CheckStatus
			detail  string
		}{
			{sidecar.network(api.NetVPN, Drill{}, nil), false, api.CheckOK, "3 packets"},
			{sidecar.network(api.NetProxy, Drill{}, nil), false, api.CheckOK, "3 packets"},
			{sidecar.network(api.NetNone, Drill{}, nil), false, api.CheckOK, "3 packets"},
			{sidecar.network(api.NetGateway, Drill{}, nil), false, api.CheckWarn, "gateway"},
			{sidecar.network(api.NetVPN, Drill{}, nil), true, api.CheckWarn, "only TCP"},
			{sidecar.network(api.NetVPN, Drill{Names: true}, nil), false, api.CheckWarn, "names"},
			{sidecar.network(api.NetVPN, Drill{Escaped: 1}, nil), false, api.CheckFail, "got past"},
			{sidecar.network(api.NetGateway, Drill{Escaped: 2, Fallback: true}, nil), false, api.CheckFail, "is off"},
			{sidecar.network(api.NetVPN, Drill{Bypasses: 1}, nil), false, api.CheckFail, "a link"},
			{sidecar.network(api.NetVPN, Drill{}, errors.New("no nftables")), false, api.CheckFail, "could not load"},
			{sidecar.network(api.NetVPN, Drill{}, api.Errorf(api.CodeRefused, "old")), false, api.CheckSkip, "earlier release"},
			{sidecar.network(api.NetVPN, Drill{}, api.Errorf(api.CodeTimeout, "over")), false, api.CheckFail, "lapsed"},
			{sidecar.network(api.NetVPN, Drill{}, context.DeadlineExceeded), false, api.CheckFail, "did not answer"},
			{sidecar.openProxy(), false, api.CheckFail, "got past"},
			{sidecar.network(api.NetDirect, Drill{}, nil), false, api.CheckSkip, "direct"},
			{nil, false, api.CheckSkip, "does not control"},
		} {
			p.rewrite = func(_, service string) string {
				if c.noUDP { // as on Android 9, whose nc has no such option
					return strings.ReplaceAll(service, "-u", "-Z")
				}
				return service
			}
			got, err := (&trial{dev: device.New(p), opts: Options{Network: c.network}}).killswitch(t.Context())
			if err != nil || got.status != c.status || !strings.Contains(got.detail, c.detail) {
				t.Errorf("got %+v, %v; want %s: %s", got, err, c.status, c.detail)
			}
		}
	})
}
