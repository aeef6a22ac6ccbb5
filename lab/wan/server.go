package wan

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// Server is a machine of a WAN that runs one real program.
type Server struct {
	// Name resolves to the address of Endpoint, where the program listens.
	Name     string
	Endpoint netip.AddrPort
	// Exit and Exit6 are the addresses that its clients have in the WAN.
	Exit, Exit6 netip.Addr
	// Net is the machine's network.
	Net *lab.Net

	t       testing.TB
	dir     string
	launch  func() // sets process, and waits until it serves
	process *lab.Process
}

// Login is a user name and a password. A server with the zero Login asks for none.
type Login struct{ Username, Password string }

func (w *WAN) newServer(t testing.TB, kind string, port uint16) *Server {
	t.Helper()
	w.mu.Lock()
	w.servers++
	n := 10 + w.servers
	w.mu.Unlock()
	s := &Server{
		Name: fmt.Sprintf("%s%d.test", kind, n), Net: lab.NewNet(t), t: t, dir: lab.OpenDir(t),
		Exit: netip.AddrFrom4([4]byte{198, 51, 100, n}), Exit6: netip.MustParseAddr(fmt.Sprint("2001:db8:100::", n)),
	}
	s.Endpoint = netip.AddrPortFrom(s.Exit, port)
	w.SetName(s.Name, s.Exit)
	w.Net.Sh(t, "ip link add $1 type veth peer name eth0 netns $2; ip link set $1 master servers up", fmt.Sprint("server", n), s.Net.Path)
	s.Net.Sh(t, `
		ip addr add $1/24 dev eth0; ip addr add $2/64 dev eth0 nodad; ip link set eth0 up
		ip route add default via 198.51.100.1; ip -6 route add default via 2001:db8:100::1`, s.Exit.String(), s.Exit6.String())
	return s
}

func (s *Server) file(name, text string) string { return lab.WriteFile(s.t, s.dir, name, text) }

func (s *Server) run(name string, args ...string) {
	cmd := s.Net.Command(lab.Program(s.t, name), args...)
	cmd.Dir = s.dir
	s.process = lab.Start(s.t, cmd)
}

// Kill ends the program as kill -9 does. Its machine then refuses callers.
func (s *Server) Kill() { s.process.Kill() }

// Restart starts the program afresh, with the same keys, and waits until it serves.
func (s *Server) Restart() {
	s.Kill()
	s.launch()
}

// Silence makes the machine drop all that it gets, until the result is called.
func (s *Server) Silence() (undo func()) {
	lab.Program(s.t, "nft")
	s.Net.Sh(s.t, "nft 'table inet silence { chain in { type filter hook prerouting priority raw; policy drop; }; }'")
	return func() { s.Net.Sh(s.t, "nft delete table inet silence") }
}

// Log returns what the program has printed since it last started.
func (s *Server) Log() string { return s.process.Output() }
