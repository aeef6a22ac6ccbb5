package lab

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// Net is a network namespace inside the enclosure.
type Net struct {
	// Path is its file, which `ip link set DEVICE netns` takes too.
	Path string
}

var nets atomic.Int32

// Here returns the enclosure's own network, where the test's goroutines are.
func Here(t testing.TB) *Net {
	t.Helper()
	Enclosed(t, "nsenter")
	return &Net{Path: "/run/netns/here"}
}

// NewNet makes a network with only loopback, for the length of the test. Its
// IPv6 addresses are usable at once.
func NewNet(t testing.TB) *Net {
	t.Helper()
	name := fmt.Sprintf("net%d-%d", os.Getpid(), nets.Add(1))
	here := Here(t)
	here.Sh(t, "ip netns add "+name)
	t.Cleanup(func() { here.Sh(t, "ip netns delete "+name) })
	n := &Net{Path: filepath.Join(filepath.Dir(here.Path), name)}
	n.Sh(t, "ip link set lo up; echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad")
	return n
}

// NetOf returns the network that a process or thread is in now. The result keeps
// that network in being for the length of the test, even if the process ends.
func NetOf(t testing.TB, pid int) *Net {
	t.Helper()
	Enclosed(t, "nsenter")
	file, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	Check(t, err)
	t.Cleanup(func() { file.Close() })
	return &Net{Path: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())}
}

// Do calls f on a thread in the network. The sockets and processes that f makes
// stay there; its goroutines do not.
func (n *Net) Do(f func() error) error { return inNetwork(n.Path, f) }

// Command returns a command that runs in the network, with no process in front of it.
func (n *Net) Command(name string, args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--net=" + n.Path, "--", name}, args...)...)
}

// Sh runs a script that must succeed at each step, and returns its standard output.
// Not its complaints: `ip` makes one of any namespace that another test is just adding.
func (n *Net) Sh(t testing.TB, script string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := n.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v: %s%s", script, err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}

// DialContext connects from the network to a numeric address.
func (n *Net) DialContext(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.Do(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Listen listens for TCP in the network, for the length of the test.
func (n *Net) Listen(t testing.TB, address string) (listener net.Listener) {
	t.Helper()
	Check(t, n.Do(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	}))
	t.Cleanup(func() { listener.Close() })
	return listener
}

// ListenPacket listens for UDP in the network, for the length of the test.
func (n *Net) ListenPacket(t testing.TB, address string) (conn net.PacketConn) {
	t.Helper()
	Check(t, n.Do(func() (err error) {
		conn, err = net.ListenPacket("udp", address)
		return err
	}))
	t.Cleanup(func() { conn.Close() })
	return conn
}
