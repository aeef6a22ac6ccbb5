package vpn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
)

// maxOptions bounds the settings that add up, and so the work of adding one.
const maxOptions = 256

// A reader turns the statements of an OpenVPN profile into a Profile.
type reader struct {
	*Profile
	beside finder
	// missing are the files that were named and not found.
	missing []string
	// These are judged once all is read.
	device, deviceType, oldName string
	pulls, ownAddress           bool
}

// A scope is the top of a profile, or one <connection> block.
type scope struct {
	nested  bool
	options options
	remotes []Remote
	// port and proto are for the remotes that give none.
	port  uint16
	proto string
	// files holds the last statement of each option that names a file.
	files []statement
}

func (p *Profile) readOpenVPN(lines []string, beside finder) error {
	p.Provider = api.ProviderOpenVPN
	r := &reader{Profile: p, beside: beside}
	top := &scope{port: 1194, proto: "udp"}
	if err := r.read(top, lines, 1); err != nil {
		return err
	}
	p.options, p.Remotes = top.options, top.remotes
	r.convertOldName()
	if err := r.check(); err != nil {
		return err
	}
	// Without a certificate, only a login can get a client in.
	p.NeedsLogin = p.login == sidecar.Login{} && (p.options.has("auth-user-pass") || !p.options.has("cert", "pkcs12"))
	p.options.remove("auth-user-pass")
	if p.options.modernise(); len(p.options) >= maxOptions {
		return errTooManyOptions()
	}
	return nil
}

func errTooManyOptions() error {
	return invalid("a profile may have %d settings and %d servers at most", maxOptions, maxRemotes)
}

func (r *reader) read(in *scope, lines []string, first int) error {
	statements, err := scan(lines, first)
	if err != nil {
		return err
	}
	for _, s := range statements {
		if s.name == "connection" && s.block && !in.nested {
			block := &scope{nested: true, port: in.port, proto: in.proto}
			if err := r.read(block, s.body, s.line+1); err != nil {
				return err
			}
			for _, remote := range block.remotes {
				remote.options = block.options
				in.remotes = append(in.remotes, remote)
			}
		} else if err := r.take(in, s); err != nil && s.optional {
			r.drop(s.name)
		} else if err != nil {
			return invalid("line %d: %w", s.line, err)
		}
		if len(in.options) > maxOptions || len(in.remotes) > maxRemotes {
			return errTooManyOptions()
		}
	}
	for i := range in.remotes {
		remote := &in.remotes[i]
		remote.Port, remote.Proto = cmp.Or(remote.Port, in.port), cmp.Or(remote.Proto, in.proto)
	}
	return r.inlineFiles(in)
}

// take keeps a statement, drops it, or says why the profile cannot be used.
func (r *reader) take(in *scope, s statement) error {
	s.name = currentName(s.name)
	rule, plain := ruleFor(s.name)
	switch {
	case isFarms(s):
		r.pulls = r.pulls || s.name == "client" || s.name == "pull"
	case isServer(s.name):
		return r.takeServer(in, s)
	case meant(s) != "":
		return fmt.Errorf("%s is written with only a space after it, and no dash before it", meant(s))
	case in.nested && !rule.perServer && !isWrap(s.name):
		r.drop(s.name)
	case isFile(s.name):
		return in.takeFile(s)
	case s.name == "auth-user-pass":
		return r.takeLogin(in, s)
	case s.name == "peer-fingerprint" && s.block:
		return in.takeFingerprints(rule, s)
	case plain:
		switch o, err := rule.option(s); {
		case err == nil:
			in.options.set(o)
		case s.name == "setenv" || s.name == "pull-filter" || s.name == "socket-flags":
			r.drop(s.name) // only some of their uses are allowed
		default:
			return err
		}
	default:
		return r.takeOther(s)
	}
	return nil
}

// meant returns the option that a name such as "proto=tcp" or "–proto" stands for,
// if that checks the server or chooses TCP. A profile may well work without any other.
func meant(s statement) string {
	bare := strings.TrimLeft(s.name, "-–—")
	bare = bare[:strings.IndexAny(bare+"=", "=:")]
	checks := []string{
		"remote-cert-tls", "remote-cert-ku", "remote-cert-eku", "ns-cert-type", "verify-x509-name", "verify-hash", "peer-fingerprint", "crl-verify", "tls-version-min",
	}
	tcp := bare == "proto" && strings.Contains(strings.ToLower(join(s.name, s.args...)), "tcp")
	if bare != s.name && (tcp || slices.Contains(checks, bare)) {
		return bare
	}
	return ""
}

func isServer(name string) bool {
	return slices.Contains([]string{"remote", "port", "rport", "proto"}, name)
}

func currentName(name string) string {
	switch name {
	case "ncp-ciphers":
		return "data-ciphers"
	case "udp-mtu":
		return "link-mtu"
	}
	return name
}

// takeOther reads the statements that tell something and are not passed on.
func (r *reader) takeOther(s statement) error {
	arg := func(i int) string {
		if i >= len(s.args) {
			return ""
		}
		return strings.ToLower(s.args[i])
	}
	switch {
	case s.name == "server", s.name == "server-bridge", s.name == "tls-server", s.name == "mode" && arg(0) == "server":
		return fmt.Errorf("%s makes this a server's configuration; import the profile of one of its clients", s.name)
	case s.name == "secret":
		return errors.New("secret makes this a static-key tunnel without TLS, which is not supported; ask for a client profile with certificates")
	case s.name == "static-challenge":
		return errors.New("static-challenge asks for a one-time code at each connection, which nobody is there to type")
	case s.name == "scramble":
		return errors.New("scramble needs a patched OpenVPN; ask for a profile without obfuscation")
	case s.name == "dev":
		r.device = arg(0)
	case s.name == "dev-type":
		r.deviceType = arg(0)
	case s.name == "remote-random":
		r.Shuffle = true
	case s.name == "tls-remote" && len(s.args) == 1:
		r.oldName = s.args[0]
	case s.name == "dhcp-option" && (arg(0) == "dns" || arg(0) == "dns6") && r.addDNS(arg(1)):
	case s.name == "dns" && arg(0) == "server" && arg(2) == "address":
		for _, addr := range s.args[3:] {
			if !r.addDNS(strings.Trim(strings.TrimSuffix(addr, ":53"), "[]")) {
				r.drop(s.name)
			}
		}
	case len(s.args) == 0 && only(s.name, alphanumeric) && strings.ContainsAny(s.name, digits):
		r.drop(droppedUnreadable) // no option looks like this, and a stray password or key does
	default:
		r.ownAddress = r.ownAddress || s.name == "ifconfig"
		r.drop(s.name)
	}
	return nil
}

func (r *reader) takeServer(in *scope, s statement) error {
	port := value{"a port from 1 to 65535", func(s string) (string, bool) { _, ok := parsePort(s); return s, ok }}
	proto := value{"udp or tcp", func(s string) (string, bool) {
		// The family is dropped: a name may have an IPv4 address too.
		spelt, ok := oneOf("udp", "udp4", "udp6", "tcp", "tcp4", "tcp6", "tcp-client", "tcp4-client", "tcp6-client").check(s)
		return spelt[:3], ok
	}}
	host := value{"a server's name or address", func(s string) (string, bool) { return s, isHost(s) || isIPv6(s) }}
	rules := map[string]rule{"remote": takes(1, host, port, proto), "proto": takes(1, proto), "port": takes(1, port), "rport": takes(1, port)}
	o, err := rules[s.name].option(s)
	switch {
	case err != nil:
		return err
	case s.name == "proto":
		in.proto = o.args[0]
	case s.name != "remote":
		in.port, _ = parsePort(o.args[0])
	case isIPv6(o.args[0]):
		r.drop(droppedIPv6)
	default:
		args := slices.Concat(o.args, []string{"", ""})
		number, _ := parsePort(args[1])
		in.remotes = append(in.remotes, Remote{Host: args[0], Port: number, Proto: args[2]})
	}
	return nil
}

// takeLogin never reads a file that auth-user-pass names: any file's first two
// lines would do as a login, and be sent to the server.
func (r *reader) takeLogin(in *scope, s statement) error {
	in.options.set(option{name: s.name})
	login, whole := loginIn(s.body)
	if !whole {
		return nil
	}
	if err := checkOpenVPNLogin(login); err != nil {
		return err
	}
	r.login = login
	return nil
}

// loginIn reads a user name and a password, each on its line, past blank lines and a
// heading. A password may have spaces around it, but those that the user name has
// too are an editor's.
func loginIn(lines []string) (login sidecar.Login, whole bool) {
	blank := func(c rune) bool { return unicode.IsSpace(c) || c == '\u200b' }
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.TrimFunc(line, blank) == "" })
	for len(lines) > 2 && (strings.HasPrefix(lines[0], "#") || strings.HasPrefix(lines[0], "```")) {
		lines = lines[1:]
	}
	if len(lines) < 2 {
		return login, false
	}
	user := strings.TrimFunc(lines[0], blank)
	before, after, _ := strings.Cut(lines[0], user)
	return sidecar.Login{Username: user, Password: strings.TrimSuffix(strings.TrimPrefix(lines[1], before), after)}, true
}

func (in *scope) takeFingerprints(rule rule, s statement) error {
	for _, line := range s.body {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		o, err := rule.option(statement{name: s.name, args: []string{line}})
		if err != nil {
			return err
		}
		in.options.set(o)
	}
	return nil
}

func (in *scope) takeFile(s statement) error {
	switch {
	case s.err != nil:
		return s.err
	case !s.block && len(s.args) == 0:
		return fmt.Errorf("%s needs the name of a file", s.name)
	case s.name == "tls-auth" && len(s.args) > 1:
		rule, _ := ruleFor("key-direction")
		o, err := rule.option(statement{name: "key-direction", args: s.args[1:]})
		if err != nil {
			return err
		}
		in.options.set(o)
	}
	// A block outranks a name, which is often a leftover or the word [inline].
	if i := slices.IndexFunc(in.files, func(old statement) bool { return old.name == s.name }); i < 0 {
		in.files = append(in.files, s)
	} else if s.block || !in.files[i].block {
		in.files[i] = s
	}
	return nil
}

func (r *reader) inlineFiles(in *scope) error {
	for _, s := range in.files {
		data, source := []byte(strings.Join(s.body, "\n")), "<"+s.name+">"
		if !s.block {
			name := s.args[0][strings.LastIndexAny(s.args[0], `/\`)+1:]
			source = fmt.Sprintf("%.80q (%s)", name, s.name)
			err := fs.ErrNotExist
			if r.beside != nil {
				data, err = r.beside(name)
			}
			if errors.Is(err, fs.ErrNotExist) {
				r.missing = append(r.missing, source)
				continue
			} else if err != nil {
				return invalid("line %d: %s: %w", s.line, source, err)
			}
		}
		text, err := recode(s.name, data)
		if err != nil {
			return invalid("line %d: %s %w", s.line, source, err)
		}
		if s.name == "crl-verify" && !hasSoundDates(text) {
			r.drop(s.name)
			continue
		}
		if isWrap(s.name) && in.options.has(wraps()...) {
			return invalid("line %d: only one of tls-auth, tls-crypt and tls-crypt-v2 can be used", s.line)
		}
		in.options.set(option{name: s.name, inline: text})
	}
	return nil
}

// convertOldName keeps the check of tls-remote, which OpenVPN 2.4 removed.
// Without it, any holder of a certificate from the same authority could be the server.
func (r *reader) convertOldName() {
	if r.oldName == "" {
		return
	}
	s := statement{name: "verify-x509-name", args: []string{r.oldName, "name-prefix"}}
	if subject, ok := strings.CutPrefix(r.oldName, "/"); ok {
		s.args = []string{strings.ReplaceAll(subject, "/", ", "), "subject"}
	}
	rule, _ := ruleFor(s.name)
	if o, err := rule.option(s); err == nil && !r.options.has(s.name) {
		r.options.set(o)
	} else {
		r.drop("tls-remote")
	}
}

// check names the most basic reason why the profile cannot work, if there is one.
func (r *reader) check() error {
	switch o := r.options; {
	case len(r.Remotes) == 0 && slices.Contains(r.Dropped, droppedIPv6):
		return errOnlyIPv6()
	case len(r.Remotes) == 0:
		return invalid("it names no server: an OpenVPN profile has a `remote` line, and a WireGuard one an [Interface] and a [Peer]")
	case strings.HasPrefix(cmp.Or(r.deviceType, r.device), "tap"):
		return invalid("it bridges Ethernet (dev tap), and only routed tunnels (dev tun) are supported")
	case r.ownAddress && !r.pulls:
		return invalid("it is one end of a point-to-point link (ifconfig without client), and only clients of a server are supported")
	case len(r.missing) > 0:
		return invalid("it needs a file that did not come with it: %s; put each beside the profile and import it again, or inline it",
			strings.Join(r.missing[:min(len(r.missing), 8)], ", "))
	case !o.has("ca", "pkcs12", "peer-fingerprint"):
		return invalid("it has no CA certificate (ca) or peer-fingerprint by which to know the server; add the provider's as <ca>")
	case o.has("pkcs12") && o.has("cert", "key"):
		return invalid("it has pkcs12 as well as cert or key; keep one or the other")
	case o.has("cert") && !o.has("key"):
		return invalid("it has a client certificate (cert) without its private key (key)")
	case o.has("key") && !o.has("cert"):
		return invalid("it has a private key (key) without its client certificate (cert)")
	}
	return nil
}
