package tunnel

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.zx2c4.com/wireguard/conn"
	"golang.zx2c4.com/wireguard/device"
	"golang.zx2c4.com/wireguard/tun"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/vpn"
)

// connectWireGuard returns once the server has answered a handshake.
func (t *tunnel) connectWireGuard(ctx context.Context, server Target) (_ *session, err error) {
	own := t.profile.WireGuard
	link := Link{Addresses: own.Addresses, MTU: cmp.Or(own.MTU, device.DefaultMTU), DNS: t.profile.DNS}
	file, err := openDevice()
	if err != nil {
		return nil, errNoDevice(err)
	}
	thrift := startThrift()
	wg := device.NewDevice(&thriftyDevice{file, link.MTU, thrift.reader()}, &thriftyBind{conn.NewStdNetBind(), thrift}, device.NewLogger(device.LogLevelSilent, ""))
	s := &session{link: link, received: func() uint64 { return receivedBy(wg) }, close: func() {
		wg.Close()
		thrift.stop()
	}}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if err := wg.IpcSet(wireGuardSettings(own.PrivateKey, own.Peers[server.Index], server.Addr)); err != nil {
		return nil, Faultf(api.FaultConfig, "WireGuard cannot use the profile (%v); import a current one", err)
	}
	peer := wg.LookupPeer(device.NoisePublicKey(own.Peers[server.Index].PublicKey))
	if peer == nil {
		return nil, Faultf(api.FaultConfig, "the profile's PublicKey is this end's own, not the server's; get a new profile")
	}
	wg.DisableSomeRoamingForBrokenMobileSemantics() // no other address is pinned
	if err := wg.Up(); err != nil {
		return nil, fmt.Errorf("WireGuard could not start: %w", err)
	}
	// A server answers a handshake whatever it filters. WireGuard sends one every 5 s at most.
	s.nudge = func() { _ = peer.SendHandshakeInitiation(false) }
	if addr := own.Addresses[0].Addr(); addr.Is4() {
		s.peers = firstHost(netip.PrefixFrom(addr, 24))
	}

	patience := max(AnswerTime(t.DeadAfter), device.RekeyTimeout+time.Second)
	for deadline := time.After(patience); s.received() == 0; {
		s.nudge()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-wg.Wait():
			return nil, errDeviceLost()
		case <-deadline:
			return nil, Faultf(api.FaultUnreachable, "%s did not answer a handshake within %v; check this machine's connection, and that the profile is current: "+
				"a server ignores a key that it does not know", server.Addr, patience)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return s, nil
}

// openDevice makes Device, which lasts until it is closed. Unlike tun.CreateTUN
// it watches no events, by which WireGuard would stop whenever the device is down.
func openDevice() (tun.Device, error) {
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	request, _ := unix.NewIfreq(Device)
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI | unix.IFF_VNET_HDR)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		unix.Close(fd)
		return nil, err
	}
	file, _, err := tun.CreateUnmonitoredTUNFromFD(fd)
	return file, err
}

func wireGuardSettings(key vpn.Key, peer vpn.Peer, server netip.AddrPort) string {
	var b strings.Builder
	fmt.Fprintf(&b, "private_key=%x\npublic_key=%x\npreshared_key=%x\nendpoint=%s\npersistent_keepalive_interval=%d\n",
		key[:], peer.PublicKey[:], peer.PresharedKey[:], server, peer.Keepalive)
	for _, prefix := range peer.AllowedIPs {
		fmt.Fprintf(&b, "allowed_ip=%s\n", prefix)
	}
	return b.String()
}

// receivedBy counts the bytes that were proved to be the server's, handshakes included.
func receivedBy(wg *device.Device) uint64 {
	state, _ := wg.IpcGet()
	_, rest, _ := strings.Cut(state, "\nrx_bytes=")
	digits, _, _ := strings.Cut(rest, "\n")
	count, _ := strconv.ParseUint(digits, 10, 64)
	return count
}
