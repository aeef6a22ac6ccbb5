//go:build linux

package leak

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
	"github.com/superfarm/superfarm/lab/leaklab"
	"github.com/superfarm/superfarm/lab/wan"
)

// A pair is a farm with one Android, whose every packet is watched.
type pair struct {
	*farmlab.Farm
	*leaklab.Prober
	mode mode
	// servers are the only ones that its sidecars may talk to, by the name of their profile.
	servers map[string]*wan.Server

	mu       sync.Mutex
	captures []*wan.Capture
	watched  map[string]bool // the ids of Docker's networks
	// boots holds, for each start of the Android, the frames sent before it.
	boots []wan.Count
	// judged is how many packets of each capture have been looked at.
	judged map[*wan.Capture]int
}

func newPair(t *testing.T, m mode, settings ...string) *pair {
	engine := dockerlab.Shared(t)
	p := &pair{mode: m, servers: map[string]*wan.Server{}, watched: map[string]bool{}, judged: map[*wan.Capture]int{}}
	// Each start of a container is held until beforeStart returns. So no packet comes
	// before its capture, and probes are sent at the first instant at which Android could send.
	front := engine.Front(t, func(r *http.Request, pass func()) {
		if dir, verb := path.Split(r.URL.Path); verb == "start" && strings.Contains(dir, "/containers/") {
			p.beforeStart(t, path.Base(dir))
		}
		pass()
	})
	p.Farm = farmlab.New(t, engine, append([]string{"docker.host=" + front, "network.ipv6=true", "network.vpn.dead_after_seconds=3"}, settings...)...)
	p.Prober = leaklab.NewProber(t)
	p.captures = append(p.captures, p.WAN.Capture(t))
	p.Serve()
	daemontest.Must(p.Create(t.Context(), api.CreateRequest{Count: 1, Template: api.Spec{Network: m.prepare(t, p)}}))(t)
	return p
}

func (p *pair) beforeStart(t *testing.T, id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	farms := client.NetworkListOptions{Filters: client.Filters{}.Add("label", "io.superfarm.farm="+p.Prefix)}
	for _, network := range daemontest.Must(p.Engine.NetworkList(t.Context(), farms))(t).Items {
		if !p.watched[network.ID] {
			p.watched[network.ID] = true
			bridge := daemontest.Must(net.InterfaceByName("br-" + network.ID[:12]))(t)
			p.captures = append(p.captures, wan.Watch(t, p.Engine.Net, fmt.Sprint("ifindex ", bridge.Index)))
		}
	}
	starting := daemontest.Must(p.Engine.ContainerInspect(t.Context(), id, client.ContainerInspectOptions{}))(t).Container
	if joined := starting.HostConfig.NetworkMode; joined.IsContainer() {
		router := p.router(t, joined.ConnectedContainer())
		p.Join(t, p.Engine.NetOf(t, joined.ConnectedContainer()), router.Link(t, "lan0").HardwareAddr, uplinkOf(t, p.Farm, joined.ConnectedContainer()))
		p.boots = append(p.boots, p.Burst())
	}
}

func (p *pair) booted() []wan.Count {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.boots)
}

// leaks returns what the farm's containers have sent the host or the WAN since
// the last call, but for what a kill switch lets by.
func (p *pair) leaks() (leaks wan.Packets) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, capture := range p.captures {
		packets := capture.Packets()
		leaks = append(leaks, packets[p.judged[capture]:].Where(func(packet wan.Packet) bool { return !p.allowed(packet) })...)
		p.judged[capture] = len(packets)
	}
	return leaks
}

// allowed is true of the tunnel's transport, a lookup of its server's name, and
// an answer to the daemon. The transport includes the kernel's answer to a packet
// of the server's that comes after the tunnel's socket has closed.
func (p *pair) allowed(packet wan.Packet) bool {
	for _, server := range p.servers {
		if packet.To == server.Endpoint && packet.Protocol == p.mode.transport ||
			packet.To.Addr() == server.Endpoint.Addr() && packet.Declines == server.Endpoint ||
			packet.To.String() == wan.DNS+":"+wan.DNSPort && leaklab.Asked(packet.Payload) == server.Name+"." {
			return true
		}
	}
	return packet.Protocol == "tcp" && packet.From.Port() == sidecar.Port && packet.To.Addr() == p.host()
}

// host returns the host's address on the farm's bridge, which takes the start of the pool.
func (p *pair) host() netip.Addr { return p.Pool.Addr().Next() }

func (p *pair) router(t *testing.T, container string) leaklab.Router {
	t.Helper()
	return leaklab.RouterOf(t, p.Engine.PID(t, container))
}

func uplinkOf(t *testing.T, f *farmlab.Farm, container string) netip.Addr {
	t.Helper()
	found := daemontest.Must(f.Engine.ContainerInspect(t.Context(), container, client.ContainerInspectOptions{}))(t)
	return found.Container.NetworkSettings.Networks[f.Prefix+"-bridge"].IPAddress
}
