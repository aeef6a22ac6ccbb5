package tunnel

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// blockIPv6 is pushed by a server whose IPv6 address for us leads nowhere.
const blockIPv6 = "block-ipv6"

// manager is our side of OpenVPN's management interface.
type manager struct {
	server   Endpoint
	password string
	// advanced is told of each stage that the server has taken part in.
	advanced chan struct{}
	// opened gets OpenVPN's environment once it has made the device.
	opened chan map[string]string

	env map[string]string
	// cause is the first thing in the log that could explain a failure.
	cause        error
	isUp, noIPv6 bool
}

func newManager(server Endpoint, password string) *manager {
	return &manager{server: server, password: password, advanced: make(chan struct{}, 1), opened: make(chan map[string]string, 1)}
}

// manage returns the first fault, or nil if OpenVPN hangs up without naming one.
func (m *manager) manage(conn io.ReadWriter) error {
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		reply, err := m.handle(lines.Text())
		if err != nil {
			return err
		}
		if reply != "" {
			_, _ = io.WriteString(conn, reply) // if it is gone, the next read says so
		}
	}
	return nil
}

func (m *manager) handle(line string) (reply string, err error) {
	kind, text, _ := strings.Cut(line, ":")
	switch kind {
	case ">HOLD":
		return "state on\nlog on\nhold release\n", nil
	case ">PASSWORD":
		if reason, refused := strings.CutPrefix(text, "Verification Failed: 'Auth'"); refused {
			return "", m.refusedLogin(reason)
		} else if strings.HasPrefix(text, "Need ") {
			return "", Faultf(api.FaultConfig, "the profile asks for a key's passphrase or a one-time code, which nobody is there to type; get one that needs neither")
		}
	case ">UPDOWN":
		m.upDown(text)
	case ">LOG": // time,flags,message
		return "", m.log(field(text, 2, 3))
	case ">STATE": // time,state,reason,...
		switch field(text, 1, 4) {
		case "AUTH", "AUTH_PENDING", "GET_CONFIG":
			select {
			case m.advanced <- struct{}{}:
			default:
			}
		case "RECONNECTING", "EXITING":
			return "", m.explain(field(text, 2, 4))
		}
	case ">FATAL":
		return "", m.explainFatal(text)
	}
	return "", nil
}

// field returns field i of a line that has n.
func field(line string, i, n int) string {
	if fields := strings.SplitN(line, ",", n); i < len(fields) {
		return fields[i]
	}
	return ""
}

func (m *manager) refusedLogin(reason string) error {
	if m.password != "" { // a server may quote it
		reason = strings.ReplaceAll(reason, m.password, "***")
	}
	if strings.Contains(reason, "cipher") {
		return Faultf(api.FaultConfig, "%s has no cipher in common with the profile; get a current profile", m.server.Addr)
	}
	return Faultf(api.FaultAuth, "%s refused the login%.120s; store the right user name and password with `sf vpn credentials`, "+
		"and check the account's limit of connections", m.server.Addr, reason)
}

func (m *manager) upDown(text string) {
	switch {
	case text == "UP" && !m.isUp:
		m.env = map[string]string{}
	case m.env == nil:
	case text == "ENV,END":
		if m.noIPv6 {
			delete(m.env, "ifconfig_ipv6_local")
		}
		m.opened <- m.env
		m.env, m.cause, m.isUp = nil, nil, true
	default:
		name, value, _ := strings.Cut(strings.TrimPrefix(text, "ENV,"), "=")
		m.env[name] = value
	}
}

// log notes what could explain a failure, and returns a fault that OpenVPN
// would only go on waiting after.
func (m *manager) log(message string) error {
	begins := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(message, prefix) {
				return true
			}
		}
		return false
	}
	switch {
	case !m.isUp && (begins("read UDP") && strings.Contains(message, "ECONNREFUSED") || begins("TCP: connect to") && strings.Contains(message, "failed")):
		cause, _, _ := strings.Cut(message[strings.LastIndex(message, ": ")+1:], " (")
		return Faultf(api.FaultUnreachable, "%s cannot be reached over %s (%s); check the server, and this machine's connection",
			m.server.Addr, m.server.Proto, strings.TrimSpace(cause))
	case begins("Pushed option removed by filter: '" + blockIPv6):
		m.noIPv6 = true
	case m.cause != nil:
	case begins("VERIFY ERROR", "VERIFY X509NAME ERROR", "VERIFY KU ERROR", "VERIFY EKU ERROR", "TLS Error: --tls-verify/--peer-fingerprint", "OpenSSL: ", "TLS_ERROR"):
		m.cause = Faultf(api.FaultTLS, "the handshake with %s failed (%.160s); get a current profile, and check this machine's clock", m.server.Addr, message)
	case begins("OPTIONS ERROR", "Compression or compression stub framing is not allowed"):
		m.cause = Faultf(api.FaultConfig, "%s wants what the profile does not allow (%.200s); get a current profile", m.server.Addr, message)
	}
	return nil //nolint:nilerr // the cause is kept for when OpenVPN gives up
}

// explain names the fault for which OpenVPN gives up on a connection.
func (m *manager) explain(reason string) error {
	switch {
	case strings.HasPrefix(reason, "auth-"):
		return m.refusedLogin("")
	case m.isUp && !deviceIsUp():
		return errDeviceLost()
	case m.cause != nil && (!m.isUp || reason == "tls-error"):
		return m.cause
	case reason == "tls-error":
		return Faultf(api.FaultTLS, "the handshake with %s failed; get a current profile", m.server.Addr)
	case reason == "process-push-msg-failed":
		return Faultf(api.FaultConfig, "%s wants what the profile does not allow; get a current profile", m.server.Addr)
	case reason == "ping-restart":
		return Faultf(api.FaultUnreachable, "%s has stopped answering; check the server, and this machine's connection", m.server.Addr)
	}
	return Faultf(api.FaultUnreachable, "the connection to %s ended (%.60s); if it goes on, check the server, and that the profile is current", m.server.Addr, reason)
}

func (m *manager) explainFatal(message string) error {
	if strings.Contains(message, "TUN") || strings.Contains(message, "/dev/net/tun") {
		return errNoDevice(message)
	}
	return Faultf(api.FaultConfig, "OpenVPN cannot use the profile (%.200s); import a current one, and check network.vpn.extra_args", message)
}

// explainExit is for an OpenVPN that left without a word to its manager.
func (m *manager) explainExit(output, status string) error {
	for line := range strings.Lines(output) {
		if !m.isUp && strings.HasPrefix(line, "Options error") {
			return m.explainFatal(strings.TrimSpace(line))
		}
	}
	return Faultf(api.FaultTun, "OpenVPN stopped (%s); it is being started again", status)
}

// linkOf reads the environment that OpenVPN would give a script. It also
// returns where the server's end is likely to be.
func linkOf(env map[string]string) (link Link, peers []netip.Addr) {
	mtu, _ := strconv.Atoi(env["tun_mtu"])
	link.MTU = cmp.Or(mtu, 1500)
	if addr, err := netip.ParseAddr(env["ifconfig_local"]); err == nil {
		// Without a mask the peer is a fiction of the net30 topology, or real in p2p.
		bits, _ := net.IPMask(net.ParseIP(cmp.Or(env["ifconfig_netmask"], "255.255.255.0")).To4()).Size()
		link.Addresses = append(link.Addresses, netip.PrefixFrom(addr, bits))
		peers = firstHost(link.Addresses[0])
	}
	if addr, err := netip.ParseAddr(env["ifconfig_ipv6_local"]); err == nil {
		link.Addresses = append(link.Addresses, netip.PrefixFrom(addr, addr.BitLen()))
	}
	for _, name := range []string{"ifconfig_remote", "ifconfig_ipv6_remote"} {
		if addr, err := netip.ParseAddr(env[name]); err == nil && addr.IsGlobalUnicast() {
			peers = append(peers, addr)
		}
	}
	for i := 1; env["foreign_option_"+strconv.Itoa(i)] != ""; i++ {
		words := strings.Fields(env["foreign_option_"+strconv.Itoa(i)])
		if len(words) == 3 && words[0] == "dhcp-option" && (words[1] == "DNS" || words[1] == "DNS6") {
			if addr, err := netip.ParseAddr(words[2]); err == nil {
				link.DNS = append(link.DNS, addr)
			}
		}
	}
	return link, peers
}
