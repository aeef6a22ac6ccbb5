package vpn

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// Attempt is one run of OpenVPN against one address.
type Attempt struct {
	// Remote is an index of Profile.Remotes, and Addr one of that server's addresses.
	Remote int
	Addr   netip.Addr
	// Login is used if the profile needs one.
	Login sidecar.Login
	// ExtraArgs override the profile's settings.
	ExtraArgs []string
}

// OpenVPN returns the configuration file for an attempt, keys and login
// included. The caller adds the device, and what concerns logging, routes,
// pings and retries: of those the file says nothing.
func (p *Profile) OpenVPN(a Attempt) (string, error) {
	if p.WireGuard != nil || a.Remote < 0 || a.Remote >= len(p.Remotes) || !a.Addr.Is4() {
		return "", fmt.Errorf("the profile has no OpenVPN server %d at %s", a.Remote, a.Addr)
	}
	extra, err := parseExtraArgs(a.ExtraArgs)
	if err != nil {
		return "", err
	}
	login := p.login
	if p.NeedsLogin {
		login = a.Login
		if err := checkOpenVPNLogin(login); err != nil {
			return "", invalid("the profile needs a login, and %w; store one with `sf vpn credentials --username USER`", err)
		}
	}

	remote, all := p.Remotes[a.Remote], slices.Clone(p.options)
	if remote.options.has(wraps()...) {
		all.remove(wraps()...)
	}
	for _, o := range slices.Concat(remote.options, extra) {
		all.set(o)
	}
	// OpenVPN refuses these pairs.
	if remote.Proto == "tcp" {
		all.remove("fragment", "explicit-exit-notify", "fast-io")
	}
	if remote.options.has("tun-mtu") || extra.has("tun-mtu") {
		all.remove("link-mtu")
	}
	all.modernise()

	var b strings.Builder
	b.WriteString("client\nnobind\n")
	remote.Host = a.Addr.String()
	writeRemote(&b, remote)
	all.write(&b)
	writeLogin(&b, login)
	return b.String(), nil
}

// writeOpenVPN writes a file that OpenVPN could also use as it stands.
func (p *Profile) writeOpenVPN(b *strings.Builder) {
	b.WriteString("client\ndev tun\nnobind\n")
	blocks := slices.ContainsFunc(p.Remotes, func(r Remote) bool { return len(r.options) > 0 })
	if !blocks {
		for _, remote := range p.Remotes {
			writeRemote(b, remote)
		}
	}
	if p.Shuffle {
		b.WriteString("remote-random\n")
	}
	for _, addr := range p.DNS {
		fmt.Fprintf(b, "dhcp-option DNS %s\n", addr)
	}
	if p.NeedsLogin {
		b.WriteString("auth-user-pass\n")
	}
	p.options.write(b)
	writeLogin(b, p.login)
	// A block inherits only what stands before it.
	for _, remote := range p.Remotes {
		if blocks && b.Len() <= MaxSize {
			b.WriteString("<connection>\n")
			writeRemote(b, remote)
			remote.options.write(b)
			b.WriteString("</connection>\n")
		}
	}
}

func writeRemote(b *strings.Builder, r Remote) {
	fmt.Fprintf(b, "remote %s %d %s\n", r.Host, r.Port, r.Proto)
}

func writeLogin(b *strings.Builder, login sidecar.Login) {
	if login != (sidecar.Login{}) {
		fmt.Fprintf(b, "<auth-user-pass>\n%s\n%s\n</auth-user-pass>\n", login.Username, login.Password)
	}
}

func checkOpenVPNLogin(login sidecar.Login) error {
	// OpenVPN reads a long line in pieces, any of which can close the block.
	if strings.Contains(strings.ToLower(login.Username+"\n"+login.Password), "</auth-user-pass>") {
		return errors.New("the login holds the tag that ends it")
	}
	return checkLogin(login)
}

// CheckExtraArgs says whether network.vpn.extra_args holds only plain settings
// from the allow-list of profiles.
func CheckExtraArgs(args []string) error {
	_, err := parseExtraArgs(args)
	return err
}

// parseExtraArgs reads a command line. An option and its arguments may also be one item.
func parseExtraArgs(args []string) (options, error) {
	if len(args) > maxOptions {
		return nil, invalid("network.vpn.extra_args has %d items; the limit is %d", len(args), maxOptions)
	}
	var lines [][]string
	for _, arg := range args {
		switch {
		case !excerpt.IsPlain(arg):
			return nil, invalid("network.vpn.extra_args: an item holds a line break or another control character")
		case strings.HasPrefix(arg, "--"):
			words, err := split(arg)
			if err != nil {
				return nil, invalid("network.vpn.extra_args: %w", err)
			}
			lines = append(lines, words)
		case len(lines) == 0:
			return nil, invalid("network.vpn.extra_args: %.40q is not an option; start with one, as in [--mssfix, \"1300\"]", arg)
		default:
			lines[len(lines)-1] = append(lines[len(lines)-1], arg)
		}
	}
	var extra options
	for _, words := range lines {
		s := statementOf(words)
		if s.name = currentName(s.name); isFarms(s) {
			continue
		}
		rule, ok := ruleFor(s.name)
		if !ok {
			return nil, invalid("network.vpn.extra_args: %.40q is not allowed: only plain settings are, which cannot run a program, "+
				"load code, touch a file or change where traffic goes; remove it", "--"+s.name)
		}
		o, err := rule.option(s)
		if err != nil {
			return nil, invalid("network.vpn.extra_args: --%w", err)
		}
		extra.set(o)
	}
	return extra, nil
}
