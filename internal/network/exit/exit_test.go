package exit

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/lab"
)

const (
	openVPN     = "client\nremote %s.test\nauth-user-pass\npeer-fingerprint " + fingerprint + "\n"
	fingerprint = "AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB:AB"
	key         = "AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRobHB0eH0A="
	wireGuard   = "[Interface]\nPrivateKey = " + key + "\nAddress = 10.8.0.2/32\n[Peer]\nPublicKey = " + key + "\nAllowedIPs = 0.0.0.0/0\nEndpoint = %s.test:51820\n"
)

// rig has the OpenVPN profiles a, b and c, the WireGuard profile w, and nine Androids.
type rig struct {
	*Planner
	t        *testing.T
	dir      home.Dir
	settings *config.File
}

func newRig(t *testing.T, settings ...string) rig {
	dir := home.Dir(t.TempDir())
	db, err := store.Open(t.Context(), dir.Path("farm.db"))
	lab.Check(t, err)
	t.Cleanup(func() { db.Close() })
	for id := 1; id <= 9; id++ {
		lab.Check(t, store.Exec(t.Context(), db, `INSERT INTO androids VALUES (?, 'docker', '', ?, '', '{}', '[]', 0, 0, 0, 0)`, id, id))
	}
	r := rig{t: t, dir: dir, settings: config.OpenAnyway(dir.Path("config.yaml"))}
	r.Planner = &Planner{Profiles: vpn.NewStore(dir), Chosen: choice.NewBook(db, "vpn"), Settings: r.settings.Current, HostMTU: func() int { return 1460 }, HostNetworks: func() []netip.Prefix {
		return []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8"), netip.MustParsePrefix("192.168.1.4/24"), netip.MustParsePrefix("203.0.113.9/28")}
	}}
	for file, text := range map[string]string{"a.ovpn": openVPN, "b.ovpn": openVPN, "c.ovpn": openVPN, "w.conf": wireGuard, "broken.ovpn": "%s"} {
		lab.WriteFile(t, dir.Path("vpn"), file, fmt.Sprintf(text, file[:1]))
	}
	lab.Check(t, r.Profiles.SetLogin("default", sidecar.Login{Username: "ann", Password: "sesame"}))
	r.set(settings...)
	return r
}

func (r rig) set(settings ...string) {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		lab.Check(r.t, r.settings.Set(key, value))
	}
}

func (r rig) want(spec api.NetworkSpec) Want { return Wanted(spec, r.Settings().Network) }

// start returns the profile that an Android gets, or the error.
func (r rig) start(id int, pin string) string {
	c, err := r.Config(r.t.Context(), id, r.want(api.NetworkSpec{Mode: api.NetVPN, VPNProfile: pin}))
	if err != nil {
		return err.Error()
	}
	return c.VPN.Name
}

func (r rig) gets(want string, ids ...int) {
	r.t.Helper()
	var got []string
	for _, id := range ids {
		got = append(got, r.start(id, ""))
	}
	if text := strings.Join(got, " "); text != want && (len(ids) > 1 || len(want) == 1 || !strings.Contains(text, want)) {
		r.t.Errorf("Androids %v get %q, want %q", ids, text, want)
	}
}

func TestRoundRobinTakesTheLeastUsed(t *testing.T) {
	r := newRig(t)
	r.start(9, "a")
	r.gets("b c a b", 1, 2, 3, 4)
	r.gets("b a c b", 4, 3, 2, 1)

	lab.Check(t, r.Profiles.Remove("b"))
	r.gets("c a", 1, 3)
	r.set("network.vpn.provider=wireguard")
	r.gets("w", 1)
	lab.Check(t, r.Profiles.Remove("w"))
	r.gets("no wireguard profile", 1)
}

func TestRandomDrawsEachAndKeepsIt(t *testing.T) {
	r := newRig(t, "network.vpn.selection=random")
	first := r.start(1, "")
	for range 20 {
		r.gets(first, 1)
	}
	drawn := map[string]bool{}
	for range 200 {
		drawn[pick([]string{"a", "b", "c"}, "random", map[string]int{"a": 5}, "c")] = true
	}
	if len(drawn) != 2 || drawn["c"] {
		t.Errorf("leaving c, it draws %v", drawn)
	}
}

func TestFixed(t *testing.T) {
	r := newRig(t, "network.vpn.selection=fixed")
	r.gets("set network.vpn.profile", 1)
	r.set("network.vpn.profile=C.ovpn")
	r.gets("c c", 1, 2)
	if got := r.start(3, "w"); got != "w" {
		t.Errorf("the pinned one gets %s", got)
	}
}

func TestUniqueRunsOut(t *testing.T) {
	r := newRig(t)
	r.gets("a b c a", 1, 2, 3, 4)
	r.set("network.vpn.selection=unique")
	r.gets("other Androids have all 3", 4)
	_, err := r.Config(t.Context(), 2, r.want(api.NetworkSpec{}))
	lab.Check(t, err)
	r.gets("b a c", 4, 1, 3)
	r.gets("other Androids have all 3", 2)
}

func TestRotatingVisitsEveryProfile(t *testing.T) {
	r := newRig(t)
	for pin, want := range map[string]string{"": "bcab", "a": "aaaa"} {
		now, got := r.start(1, "a"), ""
		for range want {
			c, err := r.Rotate(t.Context(), 1, r.want(api.NetworkSpec{Mode: api.NetVPN, VPNProfile: pin}), api.NetStatus{Profile: now, Tunnel: &api.Tunnel{Server: "s"}})
			lab.Check(t, err)
			if now, got = c.VPN.Name, got+c.VPN.Name; c.VPN.Avoid != "s" {
				t.Errorf("it avoids %q", c.VPN.Avoid)
			}
		}
		if got != want {
			t.Errorf("pinned to %q it visits %s, want %s", pin, got, want)
		}
	}
}

func TestWhatCannotStartTakesNoProfile(t *testing.T) {
	r := newRig(t, "network.vpn.selection=unique", "network.vpn.credentials=absent")
	r.gets("needs a user name and password", 1)
	r.set("network.vpn.credentials=default", "network.vpn.extra_args=--up,/bin/sh")
	r.gets("up", 1)
	r.set("network.vpn.extra_args=--verb,4")
	r.gets("a b c", 2, 3, 4)
}

func TestAProfileIsSanitisedAtEachStart(t *testing.T) {
	r := newRig(t)
	lab.Check(t, os.WriteFile(r.dir.Path("vpn", "a.ovpn"), fmt.Appendf(nil, openVPN+"up /bin/evil\n", "edited"), 0o600))
	c, err := r.Config(t.Context(), 1, r.want(api.NetworkSpec{VPNProfile: "a"}))
	if lab.Check(t, err); !strings.Contains(c.VPN.Profile, "edited.test") || strings.Contains(c.VPN.Profile, "evil") || !NeedsOpenVPN(c) {
		t.Errorf("got %s", c.VPN.Profile)
	}
}

func TestWanted(t *testing.T) {
	r := newRig(t, "network.dns=192.0.2.53", "network.allow_lan=10.1.0.0/16", "network.gateway=eu", "network.proxy=p:1")
	// Digests of these texts are stored.
	const dns = `"dns":["192.0.2.53"]`
	for want, spec := range map[string]api.NetworkSpec{
		`{"mode":"direct",` + dns + `,"allow_lan":["10.1.0.0/16"]}`:             {},
		`{"mode":"vpn","killswitch":true,"profile":"a",` + dns + `}`:            {VPNProfile: "a"},
		`{"mode":"vpn",` + dns + `,"allow_lan":["10.1.0.0/16"]}`:                {Mode: api.NetVPN, Killswitch: new(false)},
		`{"mode":"gateway","killswitch":true,"gateway":"eu",` + dns + `}`:       {Mode: api.NetGateway, VPNProfile: "a"},
		`{"mode":"proxy","killswitch":true,"proxy":"socks5://q:2",` + dns + `}`: {Proxy: "socks5://q:2", Killswitch: new(false)},
		`{"mode":"none","killswitch":true}`:                                     {Mode: api.NetNone, Killswitch: new(false)},
	} {
		if got, _ := json.Marshal(r.want(spec)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheHostsPublicNetworksAreBlocked(t *testing.T) {
	r := newRig(t, "docker.subnet_pool=192.0.2.0/24")
	if got := r.base(r.want(api.NetworkSpec{})); fmt.Sprint(got.Blocked, got.Allowed, got.MTU) != "[203.0.113.0/28 192.0.2.0/24] [] 1460" {
		t.Errorf("got %+v", got)
	}
	r.set("network.allow_lan=true")
	if got := r.base(r.want(api.NetworkSpec{})); !slices.Equal(got.Allowed, []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")}) {
		t.Errorf("got %+v", got)
	}
}

func TestCheck(t *testing.T) {
	r := newRig(t, "network.gateways.office.profile=w")
	for want, spec := range map[string]api.NetworkSpec{
		"<nil>":                   {Gateway: "office"},
		`did you mean "office"`:   {Gateway: "ofice"},
		"gateway needs one":       {Mode: api.NetGateway},
		"proxy needs one":         {Mode: api.NetProxy},
		"two ways out":            {VPNProfile: "a", Proxy: "p:1"},
		"cannot be used":          {VPNProfile: "broken"},
		"holds a user name":       {Proxy: "http://ann:sesame@p:1"},
		"is not a proxy":          {Proxy: "ftp://p:1"},
		"no credentials named pa": {Proxy: "p:1", ProxyCredentials: "pa"},
	} {
		if got := fmt.Sprint(r.Check(spec)); !strings.Contains(got, want) || strings.Contains(got, "sesame") {
			t.Errorf("%+v: got %s, want %s", spec, got, want)
		}
	}
}
