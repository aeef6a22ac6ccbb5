package vpn

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/network/sidecar"
)

var attempt = Attempt{Addr: netip.MustParseAddr("192.0.2.1"), Login: sidecar.Login{Username: "ada", Password: "hunter2"}}

// dangerous are options of OpenVPN's that run, load, read, write, listen or re-route.
var dangerous = strings.Fields(`up down route-up route-pre-down ipchange tls-verify tls-crypt-v2-verify auth-user-pass-verify
	client-connect learn-address iproute script-security plugin engine providers pkcs11-providers config cd chroot capath dh askpass
	log log-append status writepid replay-persist tls-export-cert tmp-dir memstats genkey dev-node daemon syslog user group
	management management-client management-external-key http-proxy http-proxy-user-pass socks-proxy local lport bind-dev mark float
	route route-ipv6 route-gateway route-nopull redirect-gateway redirect-private client-nat allow-recursive-routing
	setenv setenv-safe ignore-unknown-option compat-mode remap-usr1`)

func TestNoSpellingGetsADangerousOptionThrough(t *testing.T) {
	clean := must(parsed(t, client("")).OpenVPN(attempt))
	for _, name := range dangerous {
		for _, form := range []string{
			"%s /x", "--%s /x", `"%s" /x`, "'%s'/x", "\v\f\t%s\t/x", "setenv opt %s /x", "--setenv 'opt' %s /x", `%s "C:\x`,
			"# a comment\r%s /x", "<%s>\n/x\n</%[1]s>", "<connection>\n%s /x\n</connection>",
		} {
			line := fmt.Sprintf(form, name)
			p := parsed(t, client(line))
			if got := must(p.OpenVPN(attempt)); got != clean || strings.Contains(p.Text(), "/x\n") && !strings.Contains(caBlock(), "/x\n") {
				t.Errorf("%q changed the file:\n%s", line, got)
			}
			if again := parsed(t, p.Text()); !slices.Equal(again.Dropped, []string{name}) {
				t.Errorf("%q: dropped %q", line, again.Dropped)
			}
		}
		for _, args := range [][]string{{"--" + name, "/x"}, {"--" + name + " /x"}, {"--mssfix", "--setenv", "opt", name, "/x"}} {
			wantError(t, fmt.Sprint(args), CheckExtraArgs(args), "network.vpn.extra_args")
		}
	}
	if must(parsed(t, client("--mssfix 1300")).OpenVPN(attempt)) == clean {
		t.Error("the control: an allowed option changed nothing")
	}
}

func TestNothingRidesAlongInABlock(t *testing.T) {
	cert, _ := madeUp()
	clean := parsed(t, client("")).Text()
	for _, body := range []string{
		"up /x\n" + cert + "up /x\n",
		// OpenVPN reads a block in pieces of 255 bytes, and would find the tag at the start of the second.
		cert + strings.Repeat("A", 255) + "</ca>\nup /x\n",
		strings.Replace(cert, "-----\n", "-----\nNote: </ca>\n\n", 1),
	} {
		if got := parsed(t, "remote vpn.test\n"+block("ca", body)).Text(); got != clean {
			t.Errorf("%q gave\n%s", body, got)
		}
	}
	if p := parsed(t, "remote vpn.test\n<ca>\n"+cert+"  </ca> rest\nup /x\n"); !slices.Equal(p.Dropped, []string{"up"}) {
		t.Errorf("after an indented tag, dropped %q", p.Dropped)
	}
}

func TestServers(t *testing.T) {
	for text, want := range map[string]string{
		"remote a": "a:1194/udp",
		"remote a 443 TCP-client\nremote 192.0.2.1 53":                                                            "a:443/tcp 192.0.2.1:53/udp",
		"remote a\nremote b 1 udp6\nrport 2\nproto tcp4-client":                                                   "a:2/tcp b:1/udp",
		"remote 2001:db8::1\nremote a":                                                                            "a:1194/udp",
		"port 2\n<connection>\nremote a\nproto tcp\n</connection>\nport 3\n<connection>\nremote b\n</connection>": "a:2/tcp b:3/udp",
	} {
		var got []string
		for _, r := range parsed(t, caBlock()+text).Remotes {
			got = append(got, fmt.Sprintf("%s:%d/%s", r.Host, r.Port, r.Proto))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", text, got, want)
		}
	}
}

func TestOptionsOfARun(t *testing.T) {
	blocks := "mssfix 1400\nfragment 1300\n" + block("tls-auth", staticKey) +
		"<connection>\nremote b 443 tcp\nmssfix 1200\n" + block("tls-crypt", staticKey) + "</connection>"
	for _, c := range []struct {
		text     string
		remote   int
		extra    []string
		has, not string // lines, with | between them
	}{
		{text: "cipher aes-256-cbc", has: "data-ciphers " + defaultCiphers + ":AES-256-CBC|data-ciphers-fallback AES-256-CBC", not: "providers"},
		{text: "cipher BF-CBC\nncp-ciphers AES-128-GCM\nkeysize 128", has: "data-ciphers AES-128-GCM:BF-CBC|providers legacy default", not: "keysize"},
		{text: "tls-cipher DHE-RSA-AES256-SHA", has: "tls-cipher DHE-RSA-AES256-SHA:ECDHE+AESGCM"},
		{text: "comp-lzo no", has: "comp-lzo no|allow-compression asym"},
		{text: "tls-remote /C=US/CN=x", has: `verify-x509-name "C=US, CN=x" subject`, not: "tls-remote"},
		{text: "tls-remote x", has: "verify-x509-name x name-prefix"},
		{text: "tls-auth [inline] 1\n" + block("tls-auth", staticKey), has: "key-direction 1|<tls-auth>"},
		{text: "setenv UV_ID 'a \"b'\nsetenv PATH /x", has: `setenv UV_ID "a \"b"`, not: "setenv PATH"},
		{text: "pull-filter accept route\npull-filter ignore ifconfig-ipv6", has: "pull-filter ignore ifconfig-ipv6", not: "pull-filter accept"},
		{text: "setenv opt mssfix 1300\nsetenv opt sndbuf much", has: "mssfix 1300", not: "sndbuf"},
		{text: "keepalive 1 5\npersist-tun\nverb 9\ndhcp-option DNS 10.0.0.1", not: "keepalive|persist|verb|dhcp|dev"},
		{text: "mssfix 1400", extra: []string{"--mssfix", "1300", "--auth sha256", "--verb", "4"}, has: "mssfix 1300|auth SHA256", not: "mssfix 1400|verb"},
		{text: blocks, has: "remote 192.0.2.1 1194 udp|mssfix 1400|fragment 1300|<tls-auth>", not: "<tls-crypt>|<connection>"},
		{text: blocks, remote: 1, has: "remote 192.0.2.1 443 tcp|mssfix 1200|<tls-crypt>", not: "fragment|<tls-auth>|mssfix 1400"},
	} {
		a := attempt
		a.Remote, a.ExtraArgs = c.remote, c.extra
		got := must(parsed(t, parsed(t, client(c.text)).Text()).OpenVPN(a))
		for line := range strings.SplitSeq(c.has, "|") {
			if line != "" && !strings.Contains(got, "\n"+line+"\n") {
				t.Errorf("%q lacks %q:\n%s", c.text, line, got)
			}
		}
		for line := range strings.SplitSeq(c.not, "|") {
			if line != "" && strings.Contains(strings.Replace(got, caBlock(), "", 1), "\n"+line) {
				t.Errorf("%q has %q:\n%s", c.text, line, got)
			}
		}
	}
}

func TestResolvers(t *testing.T) {
	p := parsed(t, client("dhcp-option DNS 10.0.0.1\ndhcp-option dns 10.0.0.1\ndhcp-option DNS 127.0.0.1\ndns server 1 address 10.0.0.2:53 fd00::1"))
	if got := fmt.Sprint(p.DNS, p.Dropped); got != "[10.0.0.1 10.0.0.2 fd00::1] [dhcp-option]" {
		t.Error(got)
	}
}

func TestLogins(t *testing.T) {
	cert, key := madeUp()
	own := block("cert", cert) + block("key", key)
	for text, want := range map[string]string{
		"":                                   "ada\nhunter2",
		own:                                  "",
		own + "auth-user-pass /etc/passwd":   "ada\nhunter2",
		block("auth-user-pass", "bob\n"):     "ada\nhunter2",
		block("auth-user-pass", "bob\n#x\n"): "bob\n#x",
	} {
		p := parsed(t, parsed(t, client(text)).Text())
		_, login, _ := strings.Cut(must(p.OpenVPN(attempt)), "<auth-user-pass>\n")
		if got := strings.TrimSuffix(login, "\n</auth-user-pass>\n"); got != want || p.NeedsLogin != strings.HasPrefix(want, "ada") {
			t.Errorf("%q: the login is %q, want %q; NeedsLogin: %v", text, got, want, p.NeedsLogin)
		}
	}
	for _, password := range []string{"", "x\nup /x", "</auth-user-pass>", strings.Repeat("x", 256)} {
		a := attempt
		a.Login.Password = password
		_, err := parsed(t, client("")).OpenVPN(a)
		wantError(t, password, err, "needs a login")
	}
}

func TestStrayLinesAreNotRepeated(t *testing.T) {
	p := parsed(t, client("auth-user-pass\nhunter2\np@ss\n\x1b[2J"))
	if !slices.Equal(p.Dropped, []string{droppedUnreadable}) {
		t.Errorf("dropped %q", p.Dropped)
	}
}

func TestRefusals(t *testing.T) {
	cert, key := madeUp()
	lines := strings.SplitAfter(cert, "\n")
	var unknown strings.Builder
	for i := range maxDropped + 1 {
		fmt.Fprintf(&unknown, "x-%d\n", i)
	}
	for text, words := range map[string]string{
		" \n":                                "empty",
		"\x7fELF\x00":                        "not text",
		"<!DOCTYPE html>\n<html>\n<p>":       "never closed",
		"hello":                              "names no server",
		cert:                                 "outside any block",
		client(strings.Repeat("#", MaxSize)): "256 KiB",
		client(unknown.String()):             "unknown settings",
		client(strings.Repeat("remote a\n", maxRemotes)): "servers at most",
		"remote a":                                     "no CA certificate",
		"remote a\nca /etc/ssl/ca.crt":                 `"ca.crt" (ca)`,
		"remote ::1\n" + caBlock():                     "IPv6",
		client("server 10.8.0.0 255.0.0.0"):            "server's configuration",
		client("dev tap0"):                             "dev tap",
		client("secret x"):                             "static-key",
		client("static-challenge code 1"):              "one-time code",
		client("scramble xormask x"):                   "patched OpenVPN",
		"remote a\nifconfig 1 2\n" + caBlock():         "point-to-point",
		"\n\nremote a 65536":                           "line 3: remote needs a port",
		"remote 'a b'":                                 "name or address",
		"remote a\nproto tcp-server":                   "udp or tcp",
		`ca C:\keys\ca.crt`:                            "backslash",
		`verify-x509-name "a`:                          "not closed",
		"verify-x509-name a\\":                         "ends in a backslash",
		"verify-x509-name a\x1b":                       "needs text",
		"verify-x509-name " + strings.Repeat("x", 240): "254 characters",
		"cipher /x":                                    "name of an algorithm",
		"mssfix 1 mtu x":                               "too many",
		block("cipher", "x\n"):                         "cannot be a block",
		client(block("cert", cert)):                    "without its private key",
		client(block("key", key)):                      "without its client certificate",
		client(block("cert", key)):                     "holds no certificate",
		block("ca", strings.Join(slices.Delete(lines, 2, 3), "")):             "damaged certificate",
		block("key", strings.ReplaceAll(key, "PRIVATE", "ENCRYPTED PRIVATE")): "passphrase",
		block("tls-auth", strings.Replace(staticKey, "0123", "", 1)):          "damaged static key",
		block("tls-auth", staticKey) + block("tls-crypt", staticKey):          "only one of",
		block("pkcs12", "AAAA\n"):                                             "no PKCS #12",
	} {
		_, err := Parse([]byte(text))
		wantError(t, text, err, words)
	}
}

func TestExtraArgsRefusals(t *testing.T) {
	for words, args := range map[string][]string{
		"not an option":      {"client.ovpn"},
		"control character":  {"--verify-x509-name", "a\nup /x"},
		"needs a number":     {"--mssfix", "/x"},
		`"--remote"`:         {"--remote", "a"},
		`"--ca"`:             {"--ca", "/x"},
		`"--auth-user-pass"`: {"--auth-user-pass", "/x"},
		`"--dev"`:            {"--dev", "tap"},
		`"--<ca>"`:           {"--<ca>"},
	} {
		wantError(t, fmt.Sprint(args), CheckExtraArgs(args), words)
	}
}
