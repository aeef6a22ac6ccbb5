//go:build linux

package router

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
)

// The UiAutomator2 server listens on every address, and asks for no key.
func TestTheServersPortsAreClosedFromOutside(t *testing.T) {
	f := newFarm(t)
	p := f.pair()
	config := mode(api.NetDirect)
	config.Allowed = prefixes("0.0.0.0/0") // as open as an Android can be
	p.configure(config)
	neighbour, _ := f.plug()
	outside := map[string]*lab.Net{"the host": f.Near, "a neighbour": neighbour}
	for _, n := range outside {
		n.Sh(t, "ip route add 198.19.0.0/30 via $1", p.addr.String())
	}
	dial := func(ctx context.Context, from *lab.Net, addr netip.Addr, port int) error {
		ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		conn, err := from.DialContext(ctx, "tcp", fmt.Sprint(addr, ":", port))
		if err == nil {
			conn.Close()
		}
		return err
	}
	ports := []int{uia2.Port, uia2.StreamPort}
	var calls sync.WaitGroup
	for _, port := range ports {
		go handle(p.android.Listen(t, fmt.Sprint(":", port)), echo)
		for name, from := range outside {
			for _, addr := range []netip.Addr{p.addr, sidecar.AndroidAddr} {
				calls.Go(func() {
					if dial(t.Context(), from, addr, port) == nil {
						t.Errorf("%s reached %s, port %d", name, addr, port)
					}
				})
			}
		}
	}
	calls.Wait()

	p.freeze()
	p.private.Sh(t, wipeFirewall)
	for _, port := range ports {
		for name, from := range outside {
			eventually(t, "control: "+name+", with no firewall", func(ctx context.Context) error { return dial(ctx, from, sidecar.AndroidAddr, port) })
		}
	}
}
