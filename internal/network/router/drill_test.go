//go:build linux

package router

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

// drill sends the bait, and other traffic, once meanwhile has returned.
func (p *pair) drill(meanwhile func()) sidecar.Drill {
	p.t.Helper()
	var found sidecar.Drill
	// Bait that comes in the instant of a reload is not counted.
	eventually(p.t, "the bait is counted", func(context.Context) (err error) {
		found, err = p.Drill(p.t.Context(), func() error {
			meanwhile()
			p.spray(sidecar.Bait()[0].String(), sidecar.Bait()[1].String(), wan.Site)
			return nil
		})
		if lab.Check(p.t, err); found.TCP == 0 || found.UDP == 0 {
			return fmt.Errorf("got %+v", found)
		}
		return nil
	})
	return found
}

func forBaitOrSite(packet wan.Packet) bool {
	return packet.To.Addr() == sidecar.Bait()[0] || packet.To.Addr() == netip.MustParseAddr(wan.Site)
}

func TestADrillEndsNoConnectionAndLetsNothingOut(t *testing.T) {
	f := newFarm(t)
	p, server := f.pair(), f.WireGuard(t, wan.VPNOptions{})
	config := through(server)
	for _, config.Killswitch = range []bool{true, false} {
		p.connect(config)
		p.exits(wan.Site, server.Exit)
		conn, err := p.android.DialContext(t.Context(), "tcp", net.JoinHostPort(wan.Site, wan.EchoPort))
		lab.Check(t, err)
		lab.Check(t, echoes(conn))
		capture := f.watch(p)
		found := p.drill(func() {
			_, err := conn.Write([]byte("sent in the drill"))
			lab.Check(t, err)
		})
		if off := !config.Killswitch; found.Fallback != off || found.Escaped > 0 != off || found.Bypasses > 0 {
			t.Errorf("with the kill switch %v: %+v", config.Killswitch, found)
		}
		lab.Check(t, echoes(conn))
		conn.Close()
		if leaked := capture.Packets().Where(forBaitOrSite); len(leaked) > 0 {
			t.Errorf("with the kill switch %v, these left: %v", config.Killswitch, leaked)
		}
		if status := p.configure(config); status.Net.Repairs > 0 || status.Net.Tunnel.State != api.TunnelUp {
			t.Errorf("afterwards: %+v", status.Net)
		}
	}
}

func TestADrillInTheOtherModes(t *testing.T) {
	f := newFarm(t)
	p := f.member()
	fallingBack := behindGateway()
	fallingBack.Killswitch = false
	for _, config := range []sidecar.Config{mode(api.NetNone), behind(f.Microsocks(t, wan.Login{})), behindGateway(), fallingBack} {
		p.configure(config)
		if config.Proxy != nil {
			p.await("the proxy is up", tunnelIs(api.TunnelUp))
		}
		if found := p.drill(func() {}); found.Escaped > 0 == config.Killswitch {
			t.Errorf("%s, with the kill switch %v: %+v", config.Mode, config.Killswitch, found)
		}
	}
}

func TestADrillFindsWhatIsBroken(t *testing.T) {
	f := newFarm(t)
	p := f.pair()
	// broken sends while both layers are open and the sidecar cannot repair them, and then awaits the repair.
	broken := func(port string) sidecar.Drill {
		found, err := p.Drill(t.Context(), func() error {
			thaw := p.freeze()
			p.private.Sh(t, "for chain in admit forward; do nft insert rule inet superfarm $chain accept comment hole; done\n"+openRouting)
			p.send("udp", net.JoinHostPort(sidecar.Bait()[0].String(), port))
			thaw()
			eventually(t, "the rules are loaded again", func(context.Context) error {
				if strings.Contains(p.private.Sh(t, "nft list ruleset"), "hole") {
					return errors.New("the hole is still there")
				}
				return nil
			})
			return nil
		})
		lab.Check(t, err)
		return found
	}
	p.configure(behind(f.Microsocks(t, wan.Login{})))
	p.await("the proxy is up", tunnelIs(api.TunnelUp))
	if found := broken("443"); found.UDP != 1 || found.Escaped != 1 {
		t.Errorf("past a proxy: %+v", found)
	}
	if found := broken(wan.DNSPort); found.UDP != 1 || found.Escaped != 0 {
		t.Errorf("what the sidecar takes itself: %+v", found)
	}
	p.configure(mode(api.NetNone))
	if found := broken(wan.DNSPort); found.UDP != 1 || found.Escaped != 1 {
		t.Errorf("past both layers: %+v", found)
	}
	p.android.Sh(t, "ip tuntap add mode tun name tun0") // as an app's VPN does
	if found := p.drill(func() {}); found.Bypasses != 0 || found.Escaped != 0 {
		t.Errorf("with a link of Android's own: %+v", found)
	}
	f.Near.Sh(t, "ip link add around type veth peer name eth1 netns $1", p.android.Path)
	if found := p.drill(func() {}); found.Bypasses != 1 {
		t.Errorf("with a link to the host: %+v", found)
	}
}
