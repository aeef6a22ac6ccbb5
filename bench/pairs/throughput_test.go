//go:build linux

package pairs

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
	"github.com/superfarm/superfarm/lab/wan"
)

const (
	// Each sends zeros to whoever calls, or reads them.
	source, sink = wan.Site + ":5001", wan.Site + ":" + wan.DiscardPort
	transferTime = 2 * time.Second
)

// A plainClient makes a tunnel in a container of its own, and returns its network.
type plainClient func(testing.TB, *farmlab.Farm, *wan.VPN) *lab.Net

func BenchmarkThroughputOpenVPN(b *testing.B) {
	f := farmlab.Start(b)
	throughput(b, f, "OpenVPN", f.WAN.OpenVPN(b, wan.VPNOptions{ByAddress: true}), plainOpenVPN)
}

// Debian's wireguard-go is far slower than the version in the sidecar, and would
// hide any cost. So the server and the plain client are that version too.
func BenchmarkThroughputWireGuard(b *testing.B) {
	dir := lab.OpenDir(b)
	if output, err := exec.Command("go", "build", "-o", filepath.Join(dir, "wireguard-go"), "golang.zx2c4.com/wireguard").CombinedOutput(); err != nil {
		b.Fatalf("building wireguard-go: %v\n%s", err, output)
	}
	b.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	f := farmlab.Start(b)
	throughput(b, f, "WireGuard", f.WAN.WireGuard(b, wan.VPNOptions{ByAddress: true}), plainWireGuard)
}

func plainOpenVPN(t testing.TB, f *farmlab.Farm, server *wan.VPN) *lab.Net {
	in := plainContainer(t, f, "openvpn", "--config", f.WriteFile("plain.ovpn", server.Profile), "--disable-dco", "--tmp-dir", "/")
	dt.Eventually(t, "it has connected", func() bool { return strings.Contains(in.Sh(t, "ip route"), "128.0.0.0/1") })
	return in
}

func plainWireGuard(t testing.TB, f *farmlab.Farm, server *wan.VPN) *lab.Net {
	in := plainContainer(t, f, "wireguard-go", "--foreground", "plain")
	dt.Eventually(t, "it has a device", wan.WireGuardListens("plain"))
	in.Sh(t, `grep -v ^Address $1 | wg setconf plain /dev/stdin; ip addr add $(sed -n 's/^Address = //p' $1) dev plain
		ip link set plain up; ip route add $2 dev plain`, f.WriteFile("plain.conf", server.NewProfile()), wan.Site)
	return in
}

// plainContainer runs a program on the farm's bridge, and returns its network.
func plainContainer(t testing.TB, f *farmlab.Farm, program string, args ...string) *lab.Net {
	image := "lab.invalid/plain:" + program
	f.Engine.Import(t, image, dockerlab.Root(t, program))
	return f.Engine.NetOf(t, f.Engine.Docker(t, append([]string{
		"run", "--detach", "--label", "io.superfarm.farm=" + f.Prefix, "--network", f.Prefix + "-bridge", "--cap-add", "NET_ADMIN", "--device", "/dev/net/tun",
		"--volume", f.Dir + ":" + f.Dir, "--volume", "/run/wireguard:/var/run/wireguard", image, lab.Program(t, program),
	}, args...)...))
}

// throughput compares an Android's network with that of a plain container on the
// same bridge, which has a tunnel of its own to the same server.
func throughput(b *testing.B, f *farmlab.Farm, name string, server *wan.VPN, connect plainClient) {
	w := through(name, f, server)
	id, neighbour := w.create(b, f), w.create(b, f) // with which it shares the program's pages
	f.Run("start", "all")
	w.check(b, f, id)
	ends := []*lab.Net{f.Engine.NetOf(b, fmt.Sprint(f.Prefix, "-android-", id)), connect(b, f, server)}
	if from := dt.Must(wan.Exit(b.Context(), ends[1], wan.Site))(b); from != server.Exit {
		b.Fatalf("the plain container's calls come from %s", from)
	}
	go serveZeros(f.WAN.Net.Listen(b, source))

	directions := []struct {
		name  string
		move  func(testing.TB, *lab.Net) float64
		rates [2][]float64
	}{{name: "download", move: download}, {name: "upload", move: upload}}
	var loaded []float64
	sidecar := fmt.Sprint(f.Prefix, "-net-", id)
	for round := 0; b.Loop(); round++ {
		for d := range directions {
			for i := range ends {
				end := (round + i) % len(ends) // they take turns to go first
				directions[d].rates[end] = append(directions[d].rates[end], directions[d].move(b, ends[end]))
			}
		}
		loaded = append(loaded, privateMB(b, f, sidecar))
	}
	for _, d := range directions {
		share := 100 * median(d.rates[0]) / median(d.rates[1])
		record(name+" "+d.name+", no sidecar", "Mbit/s", d.rates[1], "")
		record(name+" "+d.name+", from Android", "Mbit/s", d.rates[0], fmt.Sprintf("%.0f%%; %s", share, verdict("90%", share >= 90)))
	}
	record("A sidecar's private memory, "+name+" at full speed", "MB", loaded, "")
	time.Sleep(15 * time.Second)
	record("  15 s later", "MB", []float64{privateMB(b, f, sidecar)}, "")
	w.check(b, f, neighbour)
}

func serveZeros(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go sendZeros(conn)
	}
}

// sendZeros sends for transferTime, and then ends its half of the connection.
func sendZeros(conn net.Conn) {
	zeros := make([]byte, 256<<10)
	for began := time.Now(); time.Since(began) < transferTime; {
		if _, err := conn.Write(zeros); err != nil {
			break
		}
	}
	_ = conn.(*net.TCPConn).CloseWrite()
}

func download(t testing.TB, from *lab.Net) float64 {
	return rate(t, from, source, func(conn net.Conn) (int64, error) {
		return io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, 256<<10))
	})
}

func upload(t testing.TB, from *lab.Net) float64 {
	return rate(t, from, sink, func(conn net.Conn) (int64, error) {
		sendZeros(conn)
		return strconv.ParseInt(strings.TrimSpace(string(dt.Must(io.ReadAll(conn))(t))), 10, 64)
	})
}

// rate returns Mbit/s, by the receiver's count.
func rate(t testing.TB, from *lab.Net, to string, move func(net.Conn) (int64, error)) float64 {
	conn := dt.Must(from.DialContext(context.Background(), "tcp", to))(t)
	defer conn.Close()
	began := time.Now()
	return float64(dt.Must(move(conn))(t)) * 8 / 1e6 / time.Since(began).Seconds()
}
