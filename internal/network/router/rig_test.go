//go:build linux

package router

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

const patience = time.Minute

// The test binary is also the sidecar.
func TestMain(m *testing.M) {
	if os.Getenv(sidecar.BootEnv) == "" {
		lab.Enclose()
		m.Run()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := Main(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// farm is a host with two bridges, as Docker would make them, and a WAN.
type farm struct {
	*wan.WAN
	t         *testing.T
	authority *sidecar.Authority
	sidecars  int
	runner    []string // goes before the sidecar's program
}

const (
	hostAddr    = "198.18.0.1"
	gatewayAddr = "198.19.128.2"
)

var sharedNet = netip.MustParsePrefix("198.18.1.0/24")

func newFarm(t *testing.T) *farm {
	t.Helper()
	lab.Enclosed(t, "nft", "unshare", "setpriv")
	t.Parallel()
	f := &farm{WAN: wan.New(t), t: t}
	// Whatever leaves a sidecar reaches the WAN, from any source.
	f.Near.Sh(t, `
		echo 1 >/proc/sys/net/ipv4/ip_forward
		ip link add bridge0 address 02:00:00:00:01:01 type bridge; ip addr add $1/24 dev bridge0; ip link set bridge0 up
		ip link add shared type bridge mcast_snooping 0; ip link set shared addrgenmode none up
		nft "table ip nat { chain out { type nat hook postrouting priority srcnat; oifname $2 masquerade; }; }"`, hostAddr, f.Link)
	text, err := sidecar.NewAuthorityPEM()
	lab.Check(t, err)
	f.authority, err = sidecar.ParseAuthority(text)
	lab.Check(t, err)
	return f
}

// plug returns a new network on the host's bridge, and its address.
func (f *farm) plug() (*lab.Net, netip.Addr) {
	f.sidecars++
	n, addr := lab.NewNet(f.t), netip.AddrFrom4([4]byte{198, 18, 0, byte(1 + f.sidecars)})
	f.Near.Sh(f.t, "ip link add $1 type veth peer name eth0 netns $2; ip link set $1 master bridge0 up", fmt.Sprint("up", f.sidecars), n.Path)
	n.Sh(f.t, "ip addr add $1/24 dev eth0; ip link set eth0 addrgenmode none up; ip route add default via $2", addr.String(), hostAddr)
	return n, addr
}

// share joins the network that was last plugged to the gateway's, as its nth host.
// As with Docker, the hardware address follows from the other.
func (f *farm) share(n *lab.Net, host int) {
	f.Near.Sh(f.t, "ip link add $1 type veth peer name eth1 netns $2; ip link set $1 master shared up", fmt.Sprint("sh", f.sidecars), n.Path)
	n.Sh(f.t, "ip addr add 198.18.1.$1/24 dev eth1; ip link set eth1 address $2 up", strconv.Itoa(host), fmt.Sprintf("02:42:c6:12:01:%02x", host))
}

// pair is a running sidecar, and the network that its Android would join.
type pair struct {
	*sidecar.Client
	t                *testing.T
	android, private *lab.Net
	addr             netip.Addr
	pid              int
	process          *lab.Process
	command          *exec.Cmd
}

func (f *farm) pair() *pair   { return f.start(sidecar.Boot{}) }
func (f *farm) member() *pair { return f.start(sidecar.Boot{Shared: sharedNet}) }
func (f *farm) gateway() *pair {
	return f.start(sidecar.Boot{Shared: sharedNet, Gateway: true})
}

func (f *farm) start(boot sidecar.Boot) *pair {
	t := f.t
	t.Helper()
	p := &pair{t: t}
	p.android, p.addr = f.plug()
	if boot.Gateway {
		f.share(p.android, 2)
	} else if boot.Shared.IsValid() {
		f.share(p.android, 128+f.sidecars)
	}
	f.launch(p, boot)
	// The client dials from its caller's network, so a relay stands in for the host.
	p.Client = f.authority.Client("sidecar", relay(t, f.Near, netip.AddrPortFrom(p.addr, sidecar.Port)))
	t.Cleanup(p.Close)
	p.process.Await(t, func() bool {
		_, err := p.Status(t.Context())
		return err == nil
	})
	p.private = lab.NetOf(t, p.threads()[1])
	return p
}

// launch starts a sidecar as process 1, with a /run of its own and only the
// capabilities that its container has.
func (f *farm) launch(p *pair, boot sidecar.Boot) {
	t := f.t
	t.Helper()
	var err error
	boot.Identity, err = f.authority.Issue("sidecar")
	lab.Check(t, err)
	text, err := json.Marshal(boot)
	lab.Check(t, err)
	self, err := os.Executable()
	lab.Check(t, err)
	cmd := p.android.Command("unshare", "--mount", "sh", "-ec", `mount -t tmpfs run /run; export TMPDIR=/run
		exec setpriv --no-new-privs --bounding-set=-all,+net_admin,+sys_admin,+net_bind_service,+net_raw "$@"`, "sh")
	cmd.Args = slices.Concat(cmd.Args, f.runner, []string{self})
	cmd.Env = append(os.Environ(), sidecar.BootEnv+"="+string(text), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	p.command, p.process = cmd, lab.Start(t, cmd)
	p.pid = p.process.PID()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the sidecar at %s said:\n%s", p.addr, p.process.Output())
		}
	})
}

// threads returns the sidecar's threads, the main one first.
func (p *pair) threads() []int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.pid))
	lab.Check(p.t, err)
	threads := []int{p.pid}
	for _, entry := range entries {
		if id, _ := strconv.Atoi(entry.Name()); id != p.pid {
			threads = append(threads, id)
		}
	}
	return threads
}

// relay returns a loopback address that leads, from a network, to another address.
func relay(t *testing.T, from *lab.Net, to netip.AddrPort) netip.AddrPort {
	listener := lab.Here(t).Listen(t, "127.0.0.1:0")
	go handle(listener, func(near net.Conn) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond) // a sidecar that is starting drops it
		defer cancel()
		far, err := from.DialContext(ctx, "tcp", to.String())
		for ; os.IsTimeout(err) && t.Context().Err() == nil; cancel() {
			ctx, cancel = context.WithTimeout(t.Context(), 100*time.Millisecond)
			far, err = from.DialContext(ctx, "tcp", to.String())
		}
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(far, near)
			far.Close()
		}()
		_, _ = io.Copy(near, far)
	})
	return netip.MustParseAddrPort(listener.Addr().String())
}

func handle(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			serve(conn)
		}()
	}
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

func mode(name string) sidecar.Config {
	return sidecar.Config{Mode: name, Killswitch: true, DNS: []netip.Addr{netip.MustParseAddr(wan.DNS)}}
}

func through(server *wan.VPN) sidecar.Config {
	config := mode(api.NetVPN)
	config.VPN = &sidecar.VPN{
		Name: server.Name, Profile: server.NewProfile(),
		Ping: 10 * time.Second, PingRestart: 2 * time.Minute, DeadAfter: 15 * time.Second, Retries: 5,
	}
	return config
}

func behindGateway() sidecar.Config {
	config := mode(api.NetGateway)
	config.Gateway = &sidecar.Gateway{Name: "office", Address: netip.MustParseAddr(gatewayAddr)}
	return config
}

func behind(server *wan.Proxy) sidecar.Config {
	config := mode(api.NetProxy)
	config.Proxy = &sidecar.Proxy{Scheme: server.Scheme, Address: fmt.Sprint(server.Name, ":", server.Endpoint.Port()), DeadAfter: 15 * time.Second}
	return config
}

func (p *pair) configure(config sidecar.Config) sidecar.Status {
	p.t.Helper()
	status, err := p.Configure(p.t.Context(), config)
	if err != nil || !status.Configured || !status.Net.Enforced {
		p.t.Fatalf("configuring %s: %+v, %v", config.Mode, status, err)
	}
	return status
}

// connect configures the sidecar, and waits for its tunnel.
func (p *pair) connect(config sidecar.Config) sidecar.Status {
	p.t.Helper()
	p.configure(config)
	return p.await("the tunnel is up", tunnelIs(api.TunnelUp))
}

func tunnelIs(state api.TunnelState) func(sidecar.Status) bool {
	return func(s sidecar.Status) bool { return s.Net.Tunnel.State == state }
}

func (p *pair) await(what string, done func(sidecar.Status) bool) sidecar.Status {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	var last sidecar.Status
	for {
		status, err := p.Next(ctx, last.Revision)
		if err != nil {
			p.t.Fatalf("waiting until %s: %v; last %+v, %+v", what, err, last, last.Net.Tunnel)
		}
		if last = status; done(last) {
			return last
		}
	}
}

// freeze stops the sidecar, so that it repairs nothing, until the result is called.
func (p *pair) freeze() (thaw func()) {
	p.process.Signal(syscall.SIGSTOP)
	p.process.Await(p.t, func() bool {
		for _, id := range p.threads() {
			var state rune
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
			if _, _ = fmt.Sscanf(string(stat), "%d %s %c", new(int), new(string), &state); state != 'T' {
				return false
			}
		}
		return true
	})
	return func() { p.process.Signal(syscall.SIGCONT) }
}

// eventually tries until something works.
func eventually(t *testing.T, what string, try func(context.Context) error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		err := try(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: %v", what, err)
		}
	}
}

// exits waits until Android's TCP to a host arrives from an address.
func (p *pair) exits(host string, want netip.Addr) {
	p.t.Helper()
	eventually(p.t, "reaching "+host, func(ctx context.Context) error {
		got, err := wan.Exit(ctx, p.android, host)
		if err == nil && got != want {
			return fmt.Errorf("came from %s, want %s", got, want)
		}
		return err
	})
}

// refused checks that Android's TCP to an address fails, and not by waiting.
func (p *pair) refused(host string, port any) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	conn, err := p.android.DialContext(ctx, "tcp", net.JoinHostPort(host, fmt.Sprint(port)))
	if err == nil {
		conn.Close()
	}
	if err == nil || os.IsTimeout(err) {
		p.t.Errorf("connecting to %s, port %v: got %v, want a refusal", host, port, err)
	}
}

// resolves checks that Android can look a name up at a resolver, and returns
// the question as the WAN got it.
func (f *farm) resolves(p *pair, network, resolver, name string) (asked wan.Query) {
	f.t.Helper()
	eventually(f.t, "looking up "+name, func(ctx context.Context) error {
		_, err := wan.Lookup(ctx, p.android, network, resolver, name)
		return err
	})
	for _, q := range f.Queries() {
		if q.Name == name {
			if asked.Name != "" && q.From != asked.From {
				f.t.Errorf("%s was asked from both %s and %s", name, asked.From, q.From)
			}
			asked = q
		}
	}
	return asked
}

// adb returns a stream through the sidecar to an adbd that echoes.
func (p *pair) adb() net.Conn {
	p.t.Helper()
	listener := p.android.Listen(p.t, fmt.Sprint(":", sidecar.ADBPort))
	go handle(listener, echo)
	conn, err := p.DialADB(p.t.Context())
	lab.Check(p.t, err)
	p.t.Cleanup(func() { conn.Close() })
	lab.Check(p.t, echoes(conn))
	listener.Close()
	return conn
}

func echoes(conn net.Conn) error {
	_ = conn.SetDeadline(time.Now().Add(patience))
	if _, err := conn.Write([]byte("hello")); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, len("hello")))
	return err
}

// spray sends TCP, UDP and DNS from Android, and waits for no answer. A veth
// hands a packet on before the call that sent it returns.
func (p *pair) spray(hosts ...string) {
	for _, host := range hosts {
		for _, to := range []struct{ network, port string }{{"udp", wan.EchoPort}, {"udp", wan.DNSPort}, {"tcp", wan.EchoPort}} {
			p.send(to.network, net.JoinHostPort(host, to.port))
		}
	}
}

// send has Android send a packet, and waits for no answer.
func (p *pair) send(network, address string) {
	// Only TCP's dial waits for the other end.
	ctx, cancel := context.WithTimeout(p.t.Context(), map[string]time.Duration{"tcp": 30 * time.Millisecond, "udp": patience}[network])
	defer cancel()
	if conn, err := p.android.DialContext(ctx, network, address); err == nil {
		_, _ = conn.Write([]byte("spray"))
		conn.Close()
	}
}

// watch records what a sidecar sends by its uplink, but for its talk with the daemon.
func (f *farm) watch(p *pair) *wan.Capture {
	var link *net.Interface
	lab.Check(f.t, f.Near.Do(func() (err error) {
		link, err = net.InterfaceByName(fmt.Sprint("up", p.addr.As4()[3]-1))
		return err
	}))
	return wan.Watch(f.t, f.Near, fmt.Sprintf("ifindex %d and not (dst host %s and tcp src port %d)", link.Index, hostAddr, sidecar.Port))
}
