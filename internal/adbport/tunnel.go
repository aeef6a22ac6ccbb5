package adbport

import (
	"cmp"
	"context"
	"net"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Tunnel plays the device on conn, which it closes, for a caller whom the API
// knows, and so asks for no key. It calls ready once the caller is let in, and
// returns why the access ended, or nil if the client left.
func (p *Ports) Tunnel(ctx context.Context, caller *auth.Caller, id int, address string, conn net.Conn, ready func() error) (err error) {
	defer conn.Close()
	c := &client{ports: p, android: id, address: address, caller: caller}
	if c.handle, err = p.opts.Farm.Acquire(ctx, caller, id, farm.Shell); err != nil {
		if api.CodeOf(err) != api.CodeDeviceUnavailable { // which a client that waits for a boot meets again and again
			c.audit("connect", err)
		}
		return err
	}
	defer c.handle.Release()
	defer p.countTunnel(id, -1)
	if p.countTunnel(id, 1) > maxClients {
		return api.Errorf(api.CodeConflict, "Android %d has %d ADB clients through the API already; end one", id, maxClients)
	}
	ctx = c.handle.Context()
	lost, err := c.handle.Lost(ctx)
	if err != nil {
		return err
	}
	c.audit("connect", nil)
	if err := ready(); err != nil {
		return err
	}
	host, err := adb.Accept(ctx, conn, adb.DeviceSide{Banner: banner(c.handle)})
	if err != nil {
		return cmp.Or(c.handle.Err(), error(api.Errorf(api.CodeBadRequest, "this socket carries ADB's own protocol: %w", err)))
	}
	defer host.Close()
	c.play(host, lost)
	select {
	case <-lost:
		return cmp.Or(c.handle.Err(), error(api.Errorf(api.CodeDeviceUnavailable, "the connection to Android %d was lost", id)))
	default:
		return c.handle.Err()
	}
}

func (p *Ports) countTunnel(id, change int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := p.tunnels[id] + change
	if p.tunnels[id] = n; n == 0 {
		delete(p.tunnels, id)
	}
	return n
}
