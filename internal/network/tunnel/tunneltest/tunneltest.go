// Package tunneltest is the rig for ways out, which use the network of their
// whole process: it gives each test a process, a network and a WAN of its own.
package tunneltest

import (
	"context"
	"flag"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/tunnel"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

const (
	aloneEnv = "SF_TEST_ALONE"
	patience = time.Minute
)

// Main is a package's TestMain.
func Main(m *testing.M) {
	lab.Enclose()
	_ = flag.Set("test.parallel", "12") // they mostly wait
	m.Run()
}

// Alone runs the test again in a new process with new mounts and a new network,
// where it calls body.
func Alone(t *testing.T, body func(w *wan.WAN)) {
	t.Helper()
	lab.Enclosed(t, "unshare", "nft")
	if os.Getenv(aloneEnv) != "" {
		here := lab.NetOf(t, os.Getpid())
		here.Sh(t, "ip link set lo up")
		body(wan.Join(t, here))
		return
	}
	t.Parallel()
	args := []string{"--net", "--mount", os.Args[0], "-test.v", "-test.timeout=3m",
		"-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"}
	if testing.CoverMode() != "" {
		args = append(args, "-test.gocoverdir="+flag.Lookup("test.gocoverdir").Value.String())
	}
	cmd := exec.Command("unshare", args...)
	cmd.Env = append(os.Environ(), aloneEnv+"=1")
	output, err := cmd.CombinedOutput()
	t.Log(strings.ReplaceAll("\n"+string(output), "\n", "\n| "))
	if err == nil && strings.Contains(string(output), "--- SKIP") {
		lab.Missing(t, "see its output")
	} else if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("it did not pass: %v", err)
	}
}

// Await waits until a condition holds.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Go calls run until the test ends, or until the result is called.
func Go(t testing.TB, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// Uplink is a tunnel.Uplink that asks the WAN's resolver, and keeps what it is told.
type Uplink struct {
	T testing.TB

	mu      sync.Mutex
	pinned  []tunnel.Endpoint
	reports []api.Tunnel
}

// Resolve implements tunnel.Uplink.
func (u *Uplink) Resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	return wan.Lookup(ctx, new(net.Dialer), "udp", wan.DNS, host)
}

// Pin implements tunnel.Uplink.
func (u *Uplink) Pin(endpoints []tunnel.Endpoint) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pinned = endpoints
	return nil
}

// Pinned returns what was last pinned.
func (u *Uplink) Pinned() []tunnel.Endpoint {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.pinned)
}

// Report implements tunnel.Uplink.
func (u *Uplink) Report(state api.Tunnel) {
	u.T.Logf("%s %s %s %s %s", time.Now().Format("05.000"), state.State, state.Server, state.Fault, state.Detail)
	u.mu.Lock()
	defer u.mu.Unlock()
	if state.State != api.TunnelConnecting {
		u.reports = append(u.reports, state)
	}
}

// Next waits for the next verdict.
func (u *Uplink) Next() (state api.Tunnel) {
	u.T.Helper()
	Await(u.T, "a report", func() bool {
		u.mu.Lock()
		defer u.mu.Unlock()
		if len(u.reports) > 0 {
			state, u.reports = u.reports[0], u.reports[1:]
		}
		return state.State != ""
	})
	return state
}

// WantUp ends the test unless the next verdict is that the way out is up through a server.
func (u *Uplink) WantUp(server *wan.Server) {
	u.T.Helper()
	if got := u.Next(); got.State != api.TunnelUp || got.Server != server.Endpoint.String() {
		u.T.Fatalf("got %+v, want up through %s, which logged:\n%s", got, server.Endpoint, server.Log())
	}
}

// WantFault ends the test unless the next verdict is that fault, with those words.
func (u *Uplink) WantFault(fault api.TunnelFault, words string) api.Tunnel {
	u.T.Helper()
	got := u.Next()
	if got.State != api.TunnelDown || got.Fault != fault || !strings.Contains(got.Detail, words) {
		u.T.Fatalf("got %+v, want %s with %q", got, fault, words)
	}
	return got
}

// Recover passes over faults until the way out is up, and returns its server.
func (u *Uplink) Recover() string {
	u.T.Helper()
	for {
		if got := u.Next(); got.State == api.TunnelUp {
			return got.Server
		}
	}
}

// WantSteady fails the test if anything is reported for a while.
func (u *Uplink) WantSteady(d time.Duration) {
	u.T.Helper()
	time.Sleep(d)
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.reports) > 0 {
		u.T.Fatalf("got %+v, want no change", u.reports)
	}
}
