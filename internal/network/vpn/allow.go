package vpn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// A rule says which arguments an allowed option takes.
type rule struct {
	// need is how many of args must be given.
	need int
	args []value
	// perServer options may stand in a <connection> block.
	perServer bool
}

// A value is a kind of argument. Its check returns the argument as OpenVPN spells it.
type value struct {
	want  string
	check func(string) (string, bool)
}

func takes(need int, args ...value) rule { return rule{need: need, args: args} }

func (r rule) alsoPerServer() rule {
	r.perServer = true
	return r
}

// ruleFor is the allow-list of OpenVPN's plain settings. None of them names a
// file, a program, a library, a device, a route or another host. Servers, keys,
// resolvers and the login are read in openvpn.go.
//
//nolint:gocyclo // a table
func ruleFor(name string) (rule, bool) {
	var (
		number = value{"a number", func(s string) (string, bool) { return s, s != "" && len(s) <= 10 && only(s, digits) }}
		text   = value{"text", func(s string) (string, bool) { return s, s != "" && excerpt.IsPlain(s) }}
		tls    = oneOf("1.0", "1.1", "1.2", "1.3")
	)
	switch name {
	case "comp-noadapt", "disable-occ", "fast-io", "mute-replay-warnings", "push-peer-info":
		return takes(0), true
	case "hand-window", "rcvbuf", "reneg-bytes", "reneg-pkts", "sndbuf", "tls-timeout", "tran-window", "tun-mtu-max", "txqueuelen":
		return takes(1, number), true
	case "reneg-sec", "replay-window":
		return takes(1, number, number), true
	case "link-mtu", "max-packet-size", "tun-mtu", "tun-mtu-extra":
		return takes(1, number).alsoPerServer(), true
	case "explicit-exit-notify":
		return takes(0, number).alsoPerServer(), true
	case "fragment":
		return takes(1, number, oneOf("mtu")).alsoPerServer(), true
	case "mssfix":
		return takes(0, number, oneOf("mtu", "fixed")).alsoPerServer(), true
	case "mtu-disc":
		return takes(1, oneOf("no", "maybe", "yes")).alsoPerServer(), true
	case "key-direction":
		return takes(1, oneOf("0", "1")).alsoPerServer(), true
	case "socket-flags":
		return takes(1, oneOf("TCP_NODELAY")), true
	case "topology":
		return takes(1, oneOf("net30", "p2p", "subnet")), true

	case "allow-compression":
		return takes(1, oneOf("no", "asym", "yes")), true
	case "comp-lzo":
		return takes(0, oneOf("no", "yes", "adaptive")), true
	case "compress":
		return takes(0, oneOf("lzo", "lz4", "lz4-v2", "stub", "stub-v2")), true

	case "auth", "cipher", "data-ciphers-fallback":
		return takes(1, algorithms("-")), true
	case "data-ciphers":
		return takes(1, algorithms("-:?")), true
	case "ecdh-curve", "tls-cipher", "tls-ciphersuites", "tls-groups":
		return takes(1, value{"a list of algorithms", func(s string) (string, bool) { return s, s != "" && only(s, alphanumeric+"-_:!+@=, ") }}), true
	case "tls-cert-profile":
		return takes(1, oneOf("insecure", "legacy", "preferred", "suiteb")), true
	case "tls-version-min":
		return takes(1, tls, oneOf("or-highest")), true
	case "tls-version-max":
		return takes(1, tls), true

	case "ns-cert-type", "remote-cert-tls":
		return takes(1, oneOf("server", "client")), true
	case "remote-cert-eku":
		return takes(1, text), true
	case "remote-cert-ku":
		usage := value{"a hexadecimal number", func(s string) (string, bool) { return s, s != "" && only(s, digits+"abcdefxABCDEFX") }}
		return takes(0, slices.Repeat([]value{usage}, 8)...), true
	case "verify-x509-name":
		return takes(1, text, oneOf("subject", "name", "name-prefix")), true
	case "peer-fingerprint":
		return takes(1, value{"a SHA-256 fingerprint", fingerprint(32)}), true
	case "verify-hash":
		return takes(1, value{"a fingerprint", fingerprint(20, 32)}, oneOf("SHA1", "SHA256")), true

	case "pull-filter": // "accept" would get ahead of the tunnel's own filters
		return takes(2, oneOf("ignore", "reject"), text), true
	case "setenv": // push-peer-info sends UV_ variables, by which some servers know a client
		return takes(2, value{"a name that starts with UV_", func(s string) (string, bool) {
			return s, strings.HasPrefix(s, "UV_") && only(s, alphanumeric+"_")
		}}, text), true
	}
	return rule{}, false
}

// isFarms reports whether the farm makes this setting itself, so that a
// profile's is neither used nor worth a mention.
func isFarms(s statement) bool {
	switch s.name {
	case "client", "pull", "tls-client", "nobind", "resolv-retry", "auth-nocache", "auth-retry",
		"persist-key", "persist-tun", "persist-local-ip", "persist-remote-ip",
		"connect-retry", "connect-retry-max", "connect-timeout", "server-poll-timeout",
		"keepalive", "ping", "ping-exit", "ping-restart", "ping-timer-rem", "verb", "mute", "disable-dco":
		return true
	case "providers": // as modernised writes it; any other would load a library
		return slices.Equal(s.args, []string{"legacy", "default"})
	}
	return false
}

// option returns the statement as an option, if the rule allows its arguments.
func (r rule) option(s statement) (option, error) {
	switch {
	case s.block:
		return option{}, fmt.Errorf("%s cannot be a block", s.name)
	case s.err != nil:
		return option{}, s.err
	case len(s.args) < r.need:
		return option{}, fmt.Errorf("%s needs %s", s.name, r.args[len(s.args)].want)
	case len(s.args) > len(r.args):
		return option{}, fmt.Errorf("%s has too many arguments: it takes %d", s.name, len(r.args))
	}
	o := option{name: s.name}
	for i, arg := range s.args {
		spelt, ok := r.args[i].check(arg)
		if !ok {
			return option{}, fmt.Errorf("%s needs %s, not %.40q", s.name, r.args[i].want, arg)
		}
		o.args = append(o.args, spelt)
	}
	if len(join(o.name, o.args...)) > maxLine {
		return option{}, fmt.Errorf("%s is longer than the %d characters that OpenVPN reads of a line", s.name, maxLine)
	}
	return o, nil
}

func oneOf(words ...string) value {
	return value{strings.Join(words, " or "), func(s string) (string, bool) {
		i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, s) })
		return words[max(i, 0)], i >= 0
	}}
}

func algorithms(punctuation string) value {
	return value{"the name of an algorithm", func(s string) (string, bool) {
		ok := s != "" && len(s) <= maxCipherList && only(s, alphanumeric+punctuation)
		// OpenSSL takes any case, but the word "none" is OpenVPN's own.
		return strings.ReplaceAll(strings.ToUpper(s), "NONE", "none"), ok
	}}
}

func fingerprint(sizes ...int) func(string) (string, bool) {
	return func(s string) (string, bool) {
		bytes := strings.Split(s, ":")
		return s, slices.Contains(sizes, len(bytes)) &&
			!slices.ContainsFunc(bytes, func(b string) bool { return len(b) != 2 || !only(b, digits+"abcdefABCDEF") })
	}
}
