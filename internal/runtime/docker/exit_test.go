package docker_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestAWrongVPNPassword(t *testing.T) {
	f := start(t)
	login := wan.Login{Username: "ann", Password: "right-horse"}
	server := f.WAN.OpenVPN(t, wan.VPNOptions{Login: login})
	f.AddProfile("paid", server.Profile)
	f.refuses("create --vpn pade", "paid")
	f.Run("create", "--vpn", "paid")
	f.refuses("start 1", "needs a user name and password", "sf vpn credentials")

	store := func(password string) {
		dt.Must(f.SetCredentials(t.Context(), "default", api.CredentialsRequest{Username: login.Username, Password: password}))(t)
	}
	store("wrong")
	f.refuses("start 1", "auth_failed")
	f.has("container")
	f.has("volume")

	store(login.Password)
	f.Run("start", "1")
	if got := f.Exit(1); got != server.Exit.String() {
		t.Errorf("its calls come from %q", got)
	}
	described := dt.Must(json.Marshal(f.inspect(f.name("net", 1))))(t)
	if strings.Contains(string(described)+f.docker("logs", f.name("net", 1))+f.History(1), login.Password) {
		t.Error("the password shows")
	}

	// A pair that was there stays, and so keeps its volume from being pruned.
	store("wrong")
	f.refuses("restart 1", "auth_failed")
	f.has("container", "android-1", "net-1")

	// A gateway's login is tried once, not once for each member.
	f.Run("gateway", "add", "office", "--profile", "paid")
	f.Run("create", "-n", "3", "--gateway", "office")
	before := strings.Count(server.Log(), "verification failed")
	f.refuses("start 2-4", "Androids 2-4", "auth_failed")
	if tries := strings.Count(server.Log(), "verification failed") - before; tries != 1 {
		t.Errorf("the server saw %d failed logins:\n%s", tries, server.Log())
	}
}

func TestRotate(t *testing.T) {
	f := start(t)
	servers := map[string]*wan.VPN{"a": f.WAN.OpenVPN(t, wan.VPNOptions{}), "b": f.WAN.OpenVPN(t, wan.VPNOptions{})}
	for name, server := range servers {
		f.AddProfile(name, server.Profile)
	}
	leaves := func(id int, profile string) {
		t.Helper()
		if got := f.Exit(id); got != servers[profile].Exit.String() {
			t.Errorf("the calls of Android %d come from %q, want the exit of %s", id, got, profile)
		}
	}
	shares := func() []int { return dt.Must(f.Net(t.Context(), 1, true))(t).SharedWith }
	f.boot("--net", "vpn")
	f.boot("--net", "vpn")
	leaves(1, "a")
	leaves(2, "b")
	if got := shares(); len(got) > 0 {
		t.Errorf("it shares its exit with %v", got)
	}

	before := f.life()
	f.Run("vpn", "rotate", "1")
	leaves(1, "b")
	if f.life() != before || strings.Contains(f.History(1), "lost the connection") {
		t.Errorf("it was disturbed: %s", f.History(1))
	}
	f.holds("sf vpn status", f.Run("vpn", "status", "--refresh"), servers["b"].Exit.String())
	if got := shares(); !slices.Equal(got, []int{2}) {
		t.Errorf("it shares its exit with %v, want 2", got)
	}
	f.Restarted()
	f.Run("recreate", "1")
	leaves(1, "b")

	// Pinned, it can only change servers.
	f.AddProfile("both", servers["a"].Profile+"\nremote "+servers["b"].Name+" "+strings.Split(servers["b"].Endpoint.String(), ":")[1]+"\n")
	leaves(f.boot("--vpn", "both"), "a")
	f.Run("vpn", "rotate", "3")
	leaves(3, "b")
	f.boot("--vpn", "a")
	f.refuses("vpn rotate 4", "only server")
}

func TestAVPNThatIsDownDoesNotKeepAndroidFromBooting(t *testing.T) {
	f := start(t, "network.vpn.dead_after_seconds=2")
	server := f.WAN.OpenVPN(t, wan.VPNOptions{TCP: true})
	f.AddProfile("away", server.Profile)
	server.Kill()
	f.Run("create", "--vpn", "away")
	output, _ := f.Try("start", "1")
	f.holds("the start", output, "booted", "it is offline", "unreachable")
	if got := f.Exit(1); got != "" {
		t.Errorf("its calls come from %s", got)
	}
	server.Restart()
	dt.Eventually(t, "it is online", func() bool { return f.Exit(1) == server.Exit.String() })
	f.holds("its log", f.History(1), "the VPN away is up")
}

func TestGateway(t *testing.T) {
	f := start(t)
	server := f.WAN.WireGuard(t, wan.VPNOptions{})
	f.AddProfile("wg", server.Profile)
	f.refuses("create --gateway office", "no gateway")
	f.Run("gateway", "add", "office", "--profile", "wg")
	f.Run("create", "-n", "2", "--gateway", "office")
	f.Run("start", "all")
	online := func() bool { return f.Exit(1) == server.Exit.String() && f.Exit(2) == server.Exit.String() }
	dt.Eventually(t, "both are online", online)
	f.has("container", "android-1", "android-2", "gw-office", "net-1", "net-2")
	f.has("network", "bridge", "gwnet-office")
	f.refuses("vpn rotate 1", "gateway")

	// A new daemon adopts it, and starts it again when it dies.
	before, gateway := f.life(), f.inspect(f.Prefix+"-gw-office").ID
	f.Restarted()
	f.AwaitState(1, api.StateBooted)
	f.AwaitState(2, api.StateBooted)
	if f.inspect(f.Prefix+"-gw-office").ID != gateway {
		t.Error("the gateway was replaced")
	}
	f.docker("kill", gateway)
	dt.Eventually(t, "both are online again", online)

	f.refuses("gateway down office", "--force")
	f.Run("gateway", "down", "office", "--force")
	f.holds("its warnings", strings.Join(f.Android(1).Warnings, " "), "it is offline", "sf gateway up office")
	if got := f.Exit(1); got != "" || f.life() != before {
		t.Errorf("it was restarted, or its calls come from %q", got)
	}

	// Its members' containers outlast its network.
	f.Run("stop", "all")
	f.Run("gateway", "down", "office")
	f.has("network", "bridge")
	f.Run("start", "all")
	dt.Eventually(t, "both are online once more", online)
}

func TestAGatewayChangesOnlyWhenItsOwnerSays(t *testing.T) {
	f := start(t)
	first, second := f.WAN.WireGuard(t, wan.VPNOptions{}), f.WAN.WireGuard(t, wan.VPNOptions{})
	f.AddProfile("first", first.Profile)
	f.AddProfile("second", second.Profile)
	subnet := strings.Replace(f.Pool.String(), ".0.0/16", ".200.0/28", 1)
	f.refuses("gateway add office --profile first --subnet 10.0.0.0/8", "from /17 to /29")
	f.Run("gateway", "add", "office", "--profile", "first", "--subnet", subnet, "--credentials", "work")
	f.boot("--gateway", "office")
	before := f.life()

	f.Run("gateway", "add", "office", "--profile", "second")
	f.holds("the settings", f.Run("config", "show", "--changed"), subnet, "credentials=work")
	f.Run("config", "set", "network.ipv6", "true") // which takes another container
	f.boot("--gateway", "office")
	if got := f.Exit(1); got != first.Exit.String() {
		t.Errorf("a member's start moved the other to %q", got)
	}
	f.Run("gateway", "up", "office")
	dt.Eventually(t, "it has moved", func() bool { return f.Exit(1) == second.Exit.String() && f.life() == before })

	f.boot("--vpn", "second")
	f.holds("sf info", f.Run("info", "3"), "another tunnel has its WireGuard profile")
	f.Run("gateway", "add", "office", "--profile", "second", "--subnet", strings.Replace(subnet, "/28", "/24", 1))
	f.refuses("gateway up office", "still has the subnet "+subnet)

	f.Run("config", "set", "network.gateways", "{}")
	f.Run("gateway", "down", "office", "--force")
	if f.is(f.Prefix+"-gw-office", "") || strings.Contains(f.Run("info", "3"), "another tunnel") {
		t.Error("it outlived its definition")
	}
}

func TestTheSelftestTriesTheKillSwitch(t *testing.T) {
	// The checks of the screen are of no interest, and are skipped behind a PIN.
	f := start(t, "network.vpn.provider="+api.ProviderWireGuard, "android.extra_boot_args=androidboot.standin_faults=secure-lock")
	server := f.WAN.WireGuard(t, wan.VPNOptions{})
	f.AddProfile("one", server.Profile)
	f.boot("--vpn", "one")
	want := func(status api.CheckStatus, words string) {
		t.Helper()
		checks := f.Ended(f.Selftest(t.Context(), 1)).Output[1].Selftest.Checks
		got := checks[slices.IndexFunc(checks, func(c api.Check) bool { return c.ID == "killswitch" })]
		if got.Status != status || !strings.Contains(got.Detail, words) {
			t.Errorf("got %+v, want %s: %s", got, status, words)
		}
	}
	want(api.CheckOK, "held in")
	if got := f.Exit(1); got != server.Exit.String() {
		t.Errorf("afterwards its calls come from %q", got)
	}

	other := f.Prefix + "-other"
	f.docker("network", "create", "--internal", other)
	defer f.docker("network", "rm", other)
	f.docker("network", "connect", other, f.name("net", 1))
	want(api.CheckFail, "does not lead to its sidecar")
	f.docker("network", "disconnect", other, f.name("net", 1))

	f.Run("config", "set", "network.killswitch", "false")
	f.Run("restart", "1")
	want(api.CheckFail, "is off")
}
