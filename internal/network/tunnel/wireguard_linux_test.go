package tunnel_test

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"testing"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel/tunneltest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestWireGuardGivesMemoryBackAndLosesNoByte(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		server := w.WireGuard(t, wan.VPNOptions{})
		start(t, sidecar.VPN{Profile: server.Profile}).WantUp(server.Server)
		before := heapResident()
		const size = 32 << 20
		conn, err := net.Dial("tcp", net.JoinHostPort(wan.Site, wan.EchoPort))
		lab.Check(t, err)
		defer conn.Close()
		go io.CopyN(conn, ones{}, size) //nolint:errcheck // the reader notices
		if _, err := io.CopyN(ones{}, conn, size); err != nil {
			t.Fatal(err)
		}
		busy := heapResident()
		if busy < before+8<<10 {
			t.Fatalf("load took the memory from %d to only %d KB, so this shows nothing", before, busy)
		}
		tunneltest.Await(t, "the memory to go back", func() bool { return heapResident() < before+4<<10 })
		t.Logf("%d KB at first, %d under load, %d after", before, busy, heapResident())
		wantExit(t, wan.Site, server.Exit)
	})
}

// ones gives bytes of 1, and takes no others.
type ones struct{}

func (ones) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 1
	}
	return len(p), nil
}

func (ones) Write(p []byte) (int, error) {
	for i, b := range p {
		if b != 1 {
			return i, io.ErrShortWrite
		}
	}
	return len(p), nil
}

// heapResident returns the KB of Go's heap that are in memory, which leaves out
// what the race detector takes.
func heapResident() (kb int) {
	mappings := regexp.MustCompile(`(?m)^([0-9a-f]+)-\S+ rw-p 0+ 00:00 0 .*\n(?:.*\n){3}Rss: +(\d+)`).FindAllStringSubmatch(read("/proc/self/smaps"), -1)
	for _, mapping := range mappings {
		if start, _ := strconv.ParseUint(mapping[1], 16, 64); start>>36 == heapAddress()>>36 {
			n, _ := strconv.Atoi(mapping[2])
			kb += n
		}
	}
	return kb
}

func heapAddress() uint64 {
	address, _ := strconv.ParseUint(fmt.Sprintf("%p", new(int)), 0, 64)
	return address
}
