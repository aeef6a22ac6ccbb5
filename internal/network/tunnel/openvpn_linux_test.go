package tunnel_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel/tunneltest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestLogin(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		login := sidecar.Login{Username: "zoe@example.test", Password: ` #"p\a'$(ss) ;東京 <ca> `}
		server := w.OpenVPN(t, wan.VPNOptions{Login: wan.Login(login)})
		t.Setenv(sidecar.BootEnv, "the sidecar's key")
		n := start(t, sidecar.VPN{Profile: server.Profile, Login: login})
		n.WantUp(server.Server)
		process := clients()[0]
		shown := read(process+"/cmdline") + read(process+"/environ")
		for _, secret := range []string{login.Username, "東京", "PRIVATE KEY", sidecar.BootEnv} {
			if strings.Contains(shown, secret) {
				t.Errorf("%q is in %q", secret, shown)
			}
		}
		n.stop()
		if dir := regexp.MustCompile(`/run/openvpn\d+`).FindString(shown); dir == "" {
			t.Errorf("no folder in %q", shown)
		} else if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s is left", dir)
		}

		n = start(t, sidecar.VPN{Profile: server.Profile, Login: sidecar.Login{Username: login.Username, Password: "wrong"}})
		n.WantFault(api.FaultAuth, "sf vpn credentials")
		n.WantSteady(3 * time.Second)
		if tries := strings.Count(server.Log(), "Auth Username/Password verification failed"); tries != 1 {
			t.Errorf("the wrong password was tried %d times", tries)
		}
	})
}

func TestPushesChangeNoRoute(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		var pushes strings.Builder
		pushes.WriteString("tun-mtu 1380\n")
		for _, push := range []string{
			"route 192.0.2.0 255.255.255.128", "route 203.0.113.53 255.255.255.255 net_gateway", `\"route\" 10.9.0.0 255.255.0.0`, "route-ipv6 2001:db8::/33",
			"route-delay 600", "redirect-private", "ping-restart 3600",
			"dhcp-option DNS 127.0.0.1", "dhcp-option DNS 10.8.0.1", "dhcp-option DNS6 fd00:8::1",
		} {
			pushes.WriteString(`push "` + push + "\"\n")
		}
		server := w.OpenVPN(t, wan.VPNOptions{IPv6: true, Extra: pushes.String()})
		const routes = "{ ip -4 route; ip -6 route; ip rule; } | grep -v -e ^fe80 -e '^fd00:8::1000 dev' -e ^" + wan.Site + " -e ^" + wan.Site6
		before := w.Near.Sh(t, routes)
		n := start(t, sidecar.VPN{Profile: server.Profile})
		n.WantUp(server.Server)
		if after := w.Near.Sh(t, routes); after != before {
			t.Errorf("the routes were\n%s\nand are\n%s", before, after)
		}
		if got, want := fmt.Sprint(*n.link.Load()), "{[10.8.0.2/32 fd00:8::1000/128] 1380 [10.8.0.1 fd00:8::1]}"; got != want {
			t.Errorf("link is %s, want %s", got, want)
		}
		wantExit(t, wan.Site6, server.Exit6)
		n.stop()

		// The control: a plain client obeys.
		profile := lab.WriteFile(t, t.TempDir(), "client.ovpn", server.Profile+"pull-filter ignore route-delay\n")
		lab.Start(t, w.Near.Command("openvpn", profile)).AwaitOutput(t, "Initialization Sequence Completed")
		if after := w.Near.Sh(t, routes); !strings.Contains(after, "10.9.0.0/16") {
			t.Errorf("a plain client has the routes\n%s", after)
		}
	})
}

func TestOtherWaysToNameAddressesAndResolvers(t *testing.T) {
	tunneltest.Alone(t, func(w *wan.WAN) {
		server := w.OpenVPN(t, wan.VPNOptions{IPv6: true, Extra: "topology net30\npush block-ipv6\npush \"dns server 1 address 10.8.0.1 fd00:8::1\"\nexplicit-exit-notify"})
		n := start(t, sidecar.VPN{Profile: server.Profile + "dhcp-option DNS " + wan.DNS + "\n", ExtraArgs: []string{"--explicit-exit-notify", "3"}})
		n.WantUp(server.Server)
		if got, want := fmt.Sprint(*n.link.Load()), "{[10.8.0.6/32] 1500 [10.8.0.1 fd00:8::1 "+wan.DNS+"]}"; got != want {
			t.Errorf("link is %s, want %s", got, want)
		}

		pid, _ := strconv.Atoi(filepath.Base(clients()[0]))
		lab.Check(t, syscall.Kill(pid, syscall.SIGKILL))
		n.WantFault(api.FaultTun, "")
		n.WantUp(server.Server)

		n.stop()
		tunneltest.Await(t, "the farewell", func() bool { return strings.Contains(server.Log(), "exit message received") })
	})
}

func TestOpenVPNFaults(t *testing.T) {
	t.Parallel()
	block := func(tag, profile string) string {
		return regexp.MustCompile(`(?s)<` + tag + `>.*</` + tag + `>`).FindString(profile)
	}
	// foreign replaces some blocks with those of another provider.
	foreign := func(tags ...string) func(*testing.T, *sidecar.VPN) {
		return func(t *testing.T, c *sidecar.VPN) {
			other := wan.New(t).OpenVPN(t, wan.VPNOptions{}).Profile
			for _, tag := range tags {
				c.Profile = strings.Replace(c.Profile, block(tag, c.Profile), block(tag, other), 1)
			}
		}
	}
	add := func(lines string) func(*testing.T, *sidecar.VPN) {
		return func(_ *testing.T, c *sidecar.VPN) { c.Profile += lines + "\n" }
	}
	for name, c := range map[string]struct {
		server string
		change func(*testing.T, *sidecar.VPN)
		fault  api.TunnelFault
		words  string
	}{
		"authority":   {"", foreign("ca"), api.FaultTLS, "VERIFY ERROR"},
		"certificate": {"", foreign("cert", "key"), api.FaultTLS, "current profile"},
		"name":        {"", add("verify-x509-name another name"), api.FaultTLS, "X509NAME"},
		"key":         {"", foreign("key"), api.FaultConfig, "key"},
		"cipher":      {"data-ciphers AES-128-GCM", add("data-ciphers AES-256-GCM"), api.FaultConfig, "no cipher in common"},
		"algorithm":   {"", add("auth NO-SUCH"), api.FaultConfig, "NO-SUCH"},
		"compression": {`push "compress lz4"`, add(""), api.FaultConfig, "does not allow"},
		"no-login":    {"", add("auth-user-pass"), api.FaultConfig, "sf vpn credentials"},
		"no-profile":  {"", func(_ *testing.T, c *sidecar.VPN) { c.Profile = "up /bin/true\n" }, api.FaultConfig, "cannot be used"},
		"script":      {"", func(_ *testing.T, c *sidecar.VPN) { c.ExtraArgs = []string{"--up", "/bin/true"} }, api.FaultConfig, "up"},
		"own-address": {`push "ifconfig 198.51.100.11 255.255.255.0"`, add(`pull-filter ignore "ifconfig 10"`), api.FaultConfig, "cannot be this end's address"},
	} {
		t.Run(name, func(t *testing.T) {
			tunneltest.Alone(t, func(w *wan.WAN) {
				config := sidecar.VPN{Profile: w.OpenVPN(t, wan.VPNOptions{Extra: c.server}).Profile}
				c.change(t, &config)
				start(t, config).WantFault(c.fault, c.words)
			})
		})
	}
}
