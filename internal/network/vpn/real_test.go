package vpn

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

// runOpenVPN runs the real program until it prints a match or exits.
func runOpenVPN(t *testing.T, net *lab.Net, until, config string, args ...string) (output string, matched bool) {
	t.Helper()
	file, pattern := lab.WriteFile(t, t.TempDir(), "client.conf", config), regexp.MustCompile(until+`|Use --help|Exiting due to fatal`)
	process := lab.Start(t, net.Command("openvpn", append([]string{"--dev", "tun", "--config", file, "--disable-dco", "--route-noexec"}, args...)...))
	defer process.Kill()
	process.Await(t, func() bool { return pattern.MatchString(process.Output()) })
	return process.Output(), regexp.MustCompile(until).MatchString(process.Output())
}

// accepts reports whether OpenVPN gets as far as needing the network, of which
// there is none. By then it has checked its options and loaded its keys.
func accepts(t *testing.T, net *lab.Net, config string, args ...string) (string, bool) {
	t.Helper()
	output, ok := runOpenVPN(t, net, `link remote:|Attempting to establish TCP|RESOLVE: Cannot resolve`, config, args...)
	return output, ok && !strings.Contains(output, "Options error")
}

// refusedInCorpus gives the real cause for each file that no key can mend.
var refusedInCorpus = map[string]string{
	"USA-Washington-256.ovpn":          "no CA certificate",
	"privatevpn/default.ovpn":          "dev tap",
	"proxy-http.ovpn":                  "IPv6 address",
	"static.ovpn":                      "static-key",
	"VoyNaLunu--docker-wireguard.conf": "server's configuration",
	"ra0x3--roxi.conf":                 "[[Peer]]",
}

func refusalOf(file string) string {
	for name, words := range refusedInCorpus {
		if strings.HasSuffix(filepath.ToSlash(file), "/"+name) {
			return words
		}
	}
	return ""
}

func TestTheCorpusImportsOrNamesWhatItLacks(t *testing.T) {
	found, imported := ReadPath(t.Context(), lab.Corpus(t, "vpn")), 0
	for _, f := range must(newStore(t).Import(found, false)) {
		switch words := refusalOf(f.File); {
		case words != "":
			wantError(t, f.File, f.Err, words)
		case strings.Contains(f.File, "/wireguard/"):
			wantError(t, f.File, f.Err, "placeholder")
		case f.Err == nil:
			imported++
			checkSanitised(t, f.Profile.Text())
		default:
			wantError(t, f.File, f.Err, "did not come with it")
			for _, name := range regexp.MustCompile(`"(.*?)"`).FindAllStringSubmatch(f.Err.Error(), -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(f.File), name[1])); err == nil {
					t.Errorf("%s: %s is there", f.File, name[1])
				}
			}
		}
	}
	if t.Logf("%d of %d import as they stand", imported, len(found)); imported < 22 {
		t.Error("too few")
	}
}

// madeUpFiles returns a file for each option that names one.
func madeUpFiles(t *testing.T) map[string]string {
	cert, key := madeUp()
	dir := folder(t, "cert", cert, "key", key)
	for _, line := range []string{
		"openssl pkcs12 -export -in cert -inkey key -certfile cert -passout pass: -out pkcs12",
		"openvpn --genkey tls-crypt-v2-server server",
		"openvpn --tls-crypt-v2 server --genkey tls-crypt-v2-client client",
	} {
		words := strings.Fields(line)
		cmd := exec.Command(lab.Program(t, words[0]), words[1:]...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", line, err, output)
		}
	}
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }
	return map[string]string{"ca": cert, "cert": cert, "key": key, "tls-auth": staticKey, "tls-crypt": staticKey, "pkcs12": read("pkcs12"), "tls-crypt-v2": read("client")}
}

func TestRealOpenVPNAcceptsEachProfileOfTheCorpus(t *testing.T) {
	t.Parallel()
	lab.Enclosed(t, "openvpn")
	corpus, keys, net := t.TempDir(), madeUpFiles(t), lab.NewNet(t)
	lab.Check(t, os.CopyFS(corpus, os.DirFS(lab.Corpus(t, "vpn", "openvpn"))))
	login := lab.WriteFile(t, t.TempDir(), "login", "ada\nhunter2\n")
	accepted := 0
	for _, f := range ReadPath(t.Context(), corpus) {
		if refusalOf(f.File) != "" {
			continue
		}
		if f.Err != nil {
			for _, missing := range regexp.MustCompile(`"(.*?)" \((.*?)\)`).FindAllStringSubmatch(f.Err.Error(), -1) {
				lab.WriteFile(t, filepath.Dir(f.File), missing[1], keys[missing[2]])
			}
			if f = ReadPath(t.Context(), f.File)[0]; f.Err != nil {
				t.Fatalf("%s with made-up keys: %v", f.File, f.Err)
			}
		}
		if output, ok := accepts(t, net, f.Profile.Text(), "--auth-user-pass", login); !ok {
			t.Errorf("%s as stored:\n%s", f.File, output)
		}
		tried := map[string]bool{}
		for i, remote := range f.Profile.Remotes {
			if a := attempt; !tried[remote.Proto] {
				a.Remote, tried[remote.Proto] = i, true
				if output, ok := accepts(t, net, must(f.Profile.OpenVPN(a))); !ok {
					t.Errorf("%s over %s:\n%s", f.File, remote.Proto, output)
				}
			}
		}
		accepted++
	}
	if t.Logf("ran %d profiles", accepted); accepted < 44 {
		t.Error("too few")
	}

	// The controls: a removed option, and an algorithm that is looked for only after the options are read.
	for _, line := range []string{"tls-remote x", "data-ciphers-fallback BF-CBC"} {
		if output, ok := accepts(t, net, client(line), "--auth-user-pass", login); ok {
			t.Errorf("it accepts %s:\n%s", line, output)
		}
		if output, ok := accepts(t, net, must(parsed(t, client(line)).OpenVPN(attempt))); !ok {
			t.Errorf("%s, sanitised:\n%s", line, output)
		}
	}
}

func TestRealOpenVPNAcceptsEachAllowedOption(t *testing.T) {
	t.Parallel()
	lab.Enclosed(t, "openvpn")
	net, hash := lab.NewNet(t), strings.Repeat("AB:", 31)+"AB"
	for _, lines := range []string{
		"comp-noadapt;disable-occ;fast-io;mute-replay-warnings;push-peer-info;hand-window 30;rcvbuf 0;sndbuf 0;reneg-bytes 0;reneg-pkts 0;reneg-sec 60 50",
		"tls-timeout 2;tran-window 60;tun-mtu-max 1600;txqueuelen 100;replay-window 64 15;max-packet-size 1200;tun-mtu 1400;tun-mtu-extra 32;mtu-disc maybe",
		"udp-mtu 1400;explicit-exit-notify;fragment 1300 mtu;mssfix 1200 fixed;socket-flags tcp_nodelay;topology subnet;compress lz4-v2;auth none;cipher none",
		"ecdh-curve secp384r1;tls-ciphersuites TLS_AES_256_GCM_SHA384;tls-groups X25519;tls-cert-profile insecure;tls-version-min 1.0 or-highest;tls-version-max 1.3",
		"remote-cert-ku a0 88;verify-hash " + hash + " sha256;pull-filter reject route;setenv UV_ID 1;cipher DES-CBC;auth whirlpool",
		"<peer-fingerprint>;# a comment;" + hash + ";</peer-fingerprint>;fragment 1300;explicit-exit-notify;proto tcp",
	} {
		p := parsed(t, client(strings.ReplaceAll(lines, ";", "\n")))
		if output, ok := accepts(t, net, must(p.OpenVPN(attempt))); !ok || len(p.Dropped) > 0 {
			t.Errorf("%s: dropped %q\n%s", lines, p.Dropped, output)
		}
	}
}

// At verb 4 OpenVPN prints its settings, and so how it read a line.
func TestWordsAreSplitAndJoinedAsRealOpenVPNDoes(t *testing.T) {
	t.Parallel()
	lab.Enclosed(t, "openvpn")
	net, base := lab.NewNet(t), must(parsed(t, client("")).OpenVPN(attempt))
	readByOpenVPN := func(line string) string {
		output, _ := runOpenVPN(t, net, `verify_x509_name = .*\n`, base+line+"\n", "--verb", "4")
		if match := regexp.MustCompile(`verify_x509_name = '(.*)'\n`).FindStringSubmatch(output); match != nil {
			return match[1]
		}
		return ""
	}
	args := []string{`a\ b`, `"a \"b\" \\"`, `'a\b "c"'`, `a#b;c #d`, `"a"name`, `a"b'c`, `\"a`, `\ a`, `a \#b`, `\'a'`, `"a\'"`, `"" name`, `a\b`, `"a`, `'a`, "a\vname", `"é"`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		arg := make([]byte, 1+random.IntN(6))
		for i := range arg {
			arg[i] = `aa"'\ #`[random.IntN(7)]
		}
		args = append(args, string(arg)+" ") // a backslash would take the line end into the word, which we refuse
	}
	for _, arg := range args {
		line, want := "verify-x509-name "+arg, ""
		p, err := Parse([]byte(client(line)))
		if err == nil {
			want = p.options.arg("verify-x509-name")
			if written := join("verify-x509-name", want); readByOpenVPN(written) != want {
				t.Errorf("OpenVPN does not read %s as %q", written, want)
			}
		}
		if got := readByOpenVPN(line); got != want {
			t.Errorf("%s is %q to OpenVPN, and %q to us (%v)", line, got, want, err)
		}
	}
}

func TestOldProfilesConnect(t *testing.T) {
	for name, c := range map[string]struct{ server, client, failure string }{
		"cipher alone":       {"data-ciphers AES-256-CBC", "cipher AES-256-CBC", "AUTH_FAILED"},
		"Blowfish":           {"providers legacy default\ndata-ciphers BF-CBC", "cipher BF-CBC", "AUTH_FAILED"},
		"pushed compression": {"comp-lzo\npush \"comp-lzo yes\"", "comp-lzo no", "Compression is not allowed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lab.Enclosed(t, "openvpn")
			w := wan.New(t)
			server := w.OpenVPN(t, wan.VPNOptions{ByAddress: true, Extra: c.server})
			const connected = "Initialization Sequence Completed"
			old, until := server.Profile+c.client+"\n", connected+"|"+c.failure
			if output, _ := runOpenVPN(t, w.Near, until, old); !strings.Contains(output, c.failure) {
				t.Errorf("the control, as published:\n%s", output)
			}
			if output, _ := runOpenVPN(t, w.Near, until, must(parsed(t, old).OpenVPN(Attempt{Addr: server.Exit}))); !strings.Contains(output, connected) {
				t.Errorf("sanitised:\n%s", output)
			}
		})
	}
}

func TestRealWireGuardAcceptsEachProfileOfTheCorpus(t *testing.T) {
	t.Parallel()
	lab.Enclosed(t, "wg", "wg-quick", "wireguard-go")
	net := lab.NewNet(t)
	process := lab.Start(t, net.Command("wireguard-go", "--foreground", "wgcorpus"))
	process.Await(t, wan.WireGuardListens("wgcorpus"))
	accepts := func(text string) ([]byte, error) {
		file := lab.WriteFile(t, t.TempDir(), "wgcorpus.conf", text)
		return net.Command("bash", "-ec", `wg setconf wgcorpus <(wg-quick strip "$0")`, file).CombinedOutput()
	}
	// The corpus has templates, whose blanks a user fills in.
	blanks := [][2]string{
		{`(\w+Key) =.*`, "$1 = " + wgKey}, {`Endpoint =.*`, "Endpoint = 192.0.2.1:51820"},
		{`(Address|DNS) = [$<].*`, "$1 = 10.0.0.2"}, {`AllowedIPs = \$.*`, "AllowedIPs = 0.0.0.0/0"},
	}
	for _, file := range lab.CorpusFiles(t, "vpn/wireguard/*") {
		if refusalOf(file) != "" {
			continue
		}
		text := string(must(os.ReadFile(file)))
		for _, blank := range blanks {
			text = regexp.MustCompile(blank[0]).ReplaceAllString(text, blank[1])
		}
		if output, err := accepts(parsed(t, text).Text()); err != nil || !strings.Contains(net.Sh(t, "wg show wgcorpus endpoints"), "192.0.2.1:51820") {
			t.Errorf("%s: %v: %s", file, err, output)
		}
	}
	if _, err := accepts("[Interface]\nColour = red\n"); err == nil {
		t.Error("the control: it accepts an unknown setting")
	}
}

func TestOnlyARevocationListThatNewOpenSSLRefusesIsDropped(t *testing.T) {
	dropped := 0
	for _, f := range ReadPath(t.Context(), lab.Corpus(t, "vpn", "openvpn")) {
		if f.Err != nil {
			continue
		}
		if got, want := slices.Contains(f.Profile.Dropped, "crl-verify"), strings.Contains(f.File, "/pia"); got != want {
			t.Errorf("%s: dropped is %v", f.File, got)
		} else if got {
			dropped++
		}
	}
	cert, key := madeUp()
	cmd := exec.Command(lab.Program(t, "openssl"), "ca", "-gencrl", "-config", "conf", "-cert", "cert", "-keyfile", "key", "-crldays", "9", "-md", "sha256")
	cmd.Dir = folder(t, "cert", cert, "key", key, "index", "R\t400101000000Z\t200101000000Z\t0A\tunknown\t/CN=gone\n", "conf", "[ca]\ndefault_ca=c\n[c]\ndatabase=index\n")
	if p := parsed(t, client("<crl-verify>\n"+string(must(cmd.Output()))+"</crl-verify>")); dropped == 0 || !strings.Contains(p.Text(), "X509 CRL") {
		t.Errorf("%d were dropped, and of a sound one %v", dropped, p.Dropped)
	}
}
