package docker

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/moby/moby/client"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
)

// The machine is made up: it has two cards, and binder nodes for two Androids.
func TestEachAndroidGetsItsOwnCardAndBinderNodes(t *testing.T) {
	t.Parallel()
	dir, cfg := home.Dir(t.TempDir()), hosttest.Settings(t, "gpu.mode=balanced", "gpu.balance.per_igpu=1", "gpu.balance.per_dgpu=1")
	db, err := store.Open(t.Context(), dir.Path("farm.db"))
	lab.Check(t, err)
	defer db.Close()
	pem, err := sidecar.NewAuthorityPEM()
	lab.Check(t, err)
	r := New(Options{
		Engine: dockerlab.Shared(t).Client, Home: dir, DB: db, Prefix: "placed", Config: func() *config.Config { return cfg },
		Machine:   hosttest.New(t, hosttest.Size(32<<10, 30<<10, 1), hosttest.Intel(), hosttest.AMD()),
		Authority: func() (*sidecar.Authority, error) { return sidecar.ParseAuthority(pem) },
	})
	binder := host.Binder{Devices: strings.Fields("/dev/b1 /dev/b2 /dev/b3 /dev/b4 /dev/b5 /dev/b6 /dev/b7")}
	plan := func(id int) runtime.Plan { return runtime.Plan{ID: id, UID: fmt.Sprint("placed", id), Volume: "data"} }
	start := func(id int, binder host.Binder) string {
		lab.Check(t, store.Exec(t.Context(), db, `INSERT OR IGNORE INTO androids VALUES (?, 'docker', '', ?, '', '{}', '[]', 0, 0, 0, 0)`, id, id))
		b := &build{plan: plan(id), unit: &unit{}, cfg: cfg, wish: wishFor(plan(id), cfg)}
		r.units[b.plan.UID] = b.unit
		if err := r.settle(t.Context(), b, binder, subnet{}); err != nil {
			return err.Error()
		}
		return shareOf(r.androidArguments(b, "net"))
	}
	check := func(got string, want ...string) {
		t.Helper()
		if !strings.Contains(got, strings.Join(want, " ")) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	card := func(node string) string { return "privileged gpu_mode=host gpu_node=" + node + " " + node }
	check(start(1, binder), card("/dev/dri/renderD129"), "/dev/b1:/dev/binder /dev/b2:/dev/hwbinder /dev/b3:/dev/vndbinder data:/data")
	check(start(2, binder), card("/dev/dri/renderD128"), "/dev/b4:/dev/binder /dev/b5:/dev/hwbinder /dev/b6:/dev/vndbinder data:/data")
	check(start(3, binder), "all 7 are in use")
	check(start(3, host.Binder{FS: true}), "privileged gpu_mode=guest data:/data")

	lab.Check(t, r.vacate(plan(1)))
	lab.Check(t, r.vacate(plan(2)))
	check(start(2, binder), card("/dev/dri/renderD128"), "/dev/b1:/dev/binder")
}

// shareOf lists what of the host a container gets.
func shareOf(c client.ContainerCreateOptions) string {
	words := []string{map[bool]string{true: "privileged"}[c.HostConfig.Privileged]}
	for _, arg := range c.Config.Cmd {
		if strings.Contains(arg, "_gpu_") {
			words = append(words, strings.TrimPrefix(arg, "androidboot.redroid_"))
		}
	}
	for _, device := range c.HostConfig.Devices {
		words = append(words, device.PathOnHost)
	}
	for _, m := range c.HostConfig.Mounts {
		words = append(words, m.Source+":"+m.Target)
	}
	return strings.Join(words, " ")
}

// A digest that changed would call every running Android stale after an upgrade.
func TestThePlanDigestOfTheDefaultsStays(t *testing.T) {
	plan := runtime.Plan{Version: "13", Volume: "sf-data-1", Serial: "SF1", Screen: api.ScreenSize{Width: 480, Height: 854, DPI: 160, FPS: 15}}
	if got := pair.Digest(wishFor(plan, config.Default())); got != "f36ae7ee4b868cf7ac118651" {
		t.Errorf("got %s", got)
	}
}

func TestFreeSubnet(t *testing.T) {
	pool := netip.MustParsePrefix("10.213.0.0/20")
	rapid.Check(t, func(t *rapid.T) {
		taken := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) netip.Prefix {
			return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 213, rapid.ByteMax(20).Draw(t, "third"), 7}), rapid.IntRange(21, 32).Draw(t, "bits"))
		}), 0, 8).Draw(t, "taken")
		var want netip.Prefix
		for third := 12; third >= 0; third -= 4 {
			if p := netip.MustParsePrefix(fmt.Sprintf("10.213.%d.0/22", third)); !slices.ContainsFunc(taken, p.Overlaps) {
				want = p
			}
		}
		if got, err := freeSubnet(pool, 22, taken); got != want || (err == nil) != want.IsValid() {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}
