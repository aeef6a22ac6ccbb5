package wan

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/superfarm/superfarm/lab"
)

// A capture is known to be whole once it holds a datagram that was sent to
// markHost after all the rest.
const markHost = "127.0.0.9"

// Capture is a running tcpdump.
type Capture struct {
	t       testing.TB
	where   *lab.Net
	path    string
	tcpdump *lab.Process
}

// Capture records all IP that enters the WAN from Near, from now on.
func (w *WAN) Capture(t testing.TB) *Capture {
	t.Helper()
	index, _, _ := strings.Cut(w.Net.Sh(t, "ip -o link show uplink"), ":")
	return Watch(t, w.Net, "ifindex "+index)
}

// Watch records the IP packets that a network receives on any link, and that
// match a filter of tcpdump's. One that enters by a bridge is there twice: for
// the port, and for the bridge.
func Watch(t testing.TB, where *lab.Net, filter string) *Capture {
	t.Helper()
	c := &Capture{t: t, where: where, path: filepath.Join(t.TempDir(), "pcap")}
	c.tcpdump = lab.Start(t, where.Command(lab.Program(t, "tcpdump"),
		"-i", "any", "-y", "LINUX_SLL2", "-Z", "root", "-n", "-s", "256", "-B", "8192", "-U", "--immediate-mode", "-w", c.path,
		"inbound and (ip or ip6) and (("+filter+") or dst host "+markHost+")"))
	c.tcpdump.AwaitOutput(t, "listening on")
	return c
}

// Packets returns all that has come so far, but for IPv6's talk between neighbours.
// It fails the test if tcpdump has missed any.
func (c *Capture) Packets() Packets {
	c.t.Helper()
	mark := rand.Text()
	conn, err := c.where.DialContext(context.Background(), "udp", markHost+":9")
	lab.Check(c.t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, mark)
	lab.Check(c.t, err)
	var recorded []byte
	c.tcpdump.Await(c.t, func() bool {
		recorded, _ = os.ReadFile(c.path)
		return bytes.Contains(recorded, []byte(mark))
	})
	c.checkWhole()

	reader, err := pcapgo.NewReader(bytes.NewReader(recorded))
	lab.Check(c.t, err)
	var packets Packets
	for {
		data, info, err := reader.ReadPacketData()
		if err != nil { // the end, or a packet after the mark that is half written
			return slices.DeleteFunc(packets, func(p Packet) bool { return p.neighbourly || p.To.Addr().String() == markHost })
		}
		packets = append(packets, decode(data, layers.LayerTypeLinuxSLL2, info.Timestamp))
	}
}

func (c *Capture) checkWhole() {
	c.t.Helper()
	before := len(c.tcpdump.Output())
	c.tcpdump.Signal(statisticsSignal)
	c.tcpdump.Await(c.t, func() bool { return strings.Contains(c.tcpdump.Output()[before:], "dropped by kernel") })
	if said := c.tcpdump.Output()[before:]; !strings.Contains(said, " 0 packets dropped by kernel") {
		c.t.Fatalf("the capture is not whole: %s", said)
	}
}

// statisticsSignal is Linux's SIGUSR1, which package syscall lacks on Windows.
const statisticsSignal = syscall.Signal(10)
