package docker_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/runtime/runtimetest"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestSuite(t *testing.T) {
	// The suite restarts the daemon inside this test's program, which is no sf to pack a volume with.
	f := start(t, "backup.auto_before_risky=false")
	f.boot()
	flow := f.WriteFile("flow.yaml", string(dt.Must(os.ReadFile("../../../examples/flows/write-and-delete-note.yaml"))(t)))
	f.Run("auto", "run", flow, "1")
	runtimetest.Run(t, runtimetest.Rig{
		Farm: f.Farm.Farm, Dial: "nc 127.0.0.1 %d", FileSize: 8 << 20,
		Untried: runtimetest.Untried{Skips: []string{"disable", "killswitch", "wake"}, Warns: []string{"maestro", "shield"}},
		Cut:     func() { f.Done(f.Reboot(t.Context(), api.RebootRequest{Selection: api.Selection{Selector: "1"}})) },
	})
	f.has("container")
	f.has("volume")
}

func TestContainersAreWhatWasAskedFor(t *testing.T) {
	f := start(t, "resources.cpu_pinning=spread", "resources.pids_limit=999", "resources.shm_mb=32", "device.profile=fairphone-4")
	f.Engine.Android(t, "16")
	f.boot("--android", "16", "--dpi", "200", "--fps", "30", "--cpus", "0.5", "--memory", "2048")
	f.boot("--cpus", "1", "--width", "720", "--height", "1280")

	f.has("container", "android-1", "android-2", "net-1", "net-2")
	f.has("volume", "data-1", "data-2")
	f.has("network", "bridge")
	android, net := f.inspect(f.name("android", 1)), f.inspect(f.name("net", 1))
	for role, labels := range map[string]map[string]string{"android": android.Config.Labels, "net": net.Config.Labels} {
		if labels["io.superfarm.farm"] != f.Prefix || labels["io.superfarm.instance"] != "1" || labels["io.superfarm.role"] != role || labels["io.superfarm.plan"] == "" {
			t.Errorf("the labels of %s: %v", role, labels)
		}
	}
	if h := android.HostConfig; h.NanoCPUs != 5e8 || h.Memory != 2048<<20 || h.MemorySwap != 3072<<20 && h.MemorySwap != -1 || *h.PidsLimit != 999 || h.ShmSize != 32<<20 ||
		h.CpusetCpus == "" || string(h.NetworkMode) != "container:"+net.ID {
		t.Errorf("Android's limits: %+v", h)
	}
	if second := f.inspect(f.name("android", 2)).HostConfig.CpusetCpus; second == android.HostConfig.CpusetCpus {
		t.Errorf("both are pinned to %s", second)
	}
	if h := net.HostConfig; h.Privileged || len(h.PortBindings) > 0 || !h.ReadonlyRootfs {
		t.Errorf("the sidecar's limits: %+v", h)
	}
	f.holds("Android 1", f.Sh(1, "getprop ro.build.version.release; wm size; wm density; getprop ro.boot.redroid_fps; getprop ro.adb.secure"), "16 Physical size: 1080x2340", "density: 200 30 1")
	f.holds("Android 2", f.Sh(2, "wm size; pm list packages -d"), "720x1280", "com.android.egg")
	f.holds("sf info", f.Run("info", "1"), "simulated", "1080x2340, 200 dpi", "Play services absent", f.name("net", 1)+", running", "Network direct")
	if got := f.Exit(1); got != f.WAN.Direct.String() {
		t.Errorf("its calls come from %q", got)
	}
	if use := dt.Must(f.Usage(t.Context(), 1))(t).Androids; len(use) != 2 || use[0].CPU == nil || use[0].Memory == nil || *use[0].Memory < 1<<20 || *use[0].Memory > 2048<<20 {
		t.Errorf("their usage: %+v", use)
	}
	f.refuses("set 1 resources.memory_swap_mb=300", "at least 2048")
	f.refuses("set 1 extra_boot_args=ro.adb.secure=0", "ro.adb.secure")
	f.refuses("create --data-volume /etc", "never a path")
}

func TestDataOutlivesItsContainers(t *testing.T) {
	f := start(t)
	f.boot()
	f.Keep(1, "kept")
	id := func() string { return f.inspect(f.name("android", 1)).ID }
	first := id()

	f.Run("stop", "1")
	if got := f.Android(1); got.State != api.StateStopped || len(got.Containers) != 2 || got.Containers[0].State != "exited" {
		t.Errorf("stopped: %+v", got)
	}
	if f.Run("start", "1"); id() != first || f.Exit(1) == "" {
		t.Error("a start with nothing changed rebuilt it, or left it offline")
	}
	f.Run("set", "1", "resources.memory_mb=1000")
	f.holds("its warnings", strings.Join(f.Android(1).Warnings, " "), "sf restart")
	f.Run("restart", "1")
	second := id()
	if second == first || slices.ContainsFunc(f.Android(1).Warnings, func(w string) bool { return strings.Contains(w, "sf restart") }) {
		t.Errorf("a changed plan did not rebuild it: %v", f.Android(1).Warnings)
	}
	if f.Run("recreate", "1"); id() == second {
		t.Error("recreate kept the container")
	}
	f.Keeps(1, "kept")

	// The next Android with that id does not get the data unless it asks.
	f.Run("rm", "1", "--yes", "--keep-data")
	f.has("container")
	f.Keeps(f.boot(), "")
	f.refuses("create --data-volume absent", "no volume")
	f.Keeps(f.boot("--data-volume", f.name("data", 1)), "kept")
	f.Run("rm", "all", "--yes")
	f.has("volume", "data-1")
}

func TestANewDaemonRestartsNoAndroid(t *testing.T) {
	f := start(t)
	server := f.WAN.WireGuard(t, wan.VPNOptions{})
	f.AddProfile("wg", server.Profile)
	f.boot("--vpn", "wg")
	before := f.life()

	// An upgrade: another binary, so another sidecar image. And a change that waits for a restart.
	f.Run("set", "1", "width=600")
	f.Kill()
	f.Program = f.WriteFile("sf", string(dt.Must(os.ReadFile(f.Program))(t))+"newer")
	if err := os.Chmod(f.Program, 0o755); err != nil {
		t.Fatal(err)
	}
	f.Serve()
	f.AwaitState(1, api.StateBooted)
	if f.life() != before || f.Exit(1) != server.Exit.String() {
		t.Error("it was restarted, or lost its exit")
	}
	f.holds("its warnings", strings.Join(f.Android(1).Warnings, " "), "sf restart")

	image := f.inspect(f.name("net", 1)).Image
	if f.Run("restart", "1"); f.inspect(f.name("net", 1)).Image == image {
		t.Error("a restart kept the old sidecar")
	}

	// The same image built again, as by another farm on the engine, is no change.
	net := f.inspect(f.name("net", 1))
	f.docker("rmi", "--force", f.docker("image", "inspect", "--format", "{{index .RepoTags 0}}", net.Image))
	if f.Run("restart", "1"); f.inspect(f.name("net", 1)).ID != net.ID {
		t.Error("it was rebuilt for the same sidecar")
	}
}

func TestDaemonKilledMidStart(t *testing.T) {
	f := start(t)
	f.boot()
	f.Keep(1, "kept")
	// It is killed as each container appears, and as each starts.
	for _, moment := range []struct{ role, state string }{{"net", ""}, {"net", "running"}, {"android", ""}, {"android", "running"}} {
		f.Run("stop", "1")
		f.docker("rm", f.name("android", 1), f.name("net", 1))
		dt.Eventually(t, "the farm sees that they are gone", func() bool { return len(f.Android(1).Containers) == 0 })
		task := dt.Must(f.Start(t.Context(), 1))(t)
		for !f.is(f.name(moment.role, 1), moment.state) {
			time.Sleep(time.Millisecond)
		}
		f.Kill()
		f.Serve()
		f.Done(task, nil)
		f.Keeps(1, "kept")
		f.has("container", "android-1", "net-1")
	}
}

func TestABrokenPairIsRepaired(t *testing.T) {
	for name, c := range map[string]struct{ verb, role, says string }{
		"sidecar killed":    {"kill", "net", "its network sidecar ended with the code 137"},
		"sidecar restarted": {"restart", "net", "went down"},
		"Android restarted": {"restart", "android", "went down"},
		"Android removed":   {"rm --force", "android", "went down"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			f.boot()
			f.Keep(1, "kept")
			f.Recovers(1, func() { f.docker(append(strings.Fields(c.verb), f.name(c.role, 1))...) })
			f.holds("its log", f.History(1), c.says)
			f.Keeps(1, "kept")
			if f.Exit(1) == "" {
				t.Error("it is offline")
			}
		})
	}
}

func TestAPairThatBrokeWithNoDaemonIsRepaired(t *testing.T) {
	f := start(t)
	f.boot()
	f.Halt()
	f.docker("restart", f.name("net", 1))
	f.Serve()
	f.AwaitState(1, api.StateBooted)
	if f.Exit(1) == "" {
		t.Error("it is offline")
	}
}

func TestTheRestartPolicyLeavesAnAndroidDown(t *testing.T) {
	f := start(t, "performance.restart_policy=no")
	f.boot()
	staysDown := func(words ...string) {
		t.Helper()
		dt.Eventually(t, "it is left down", func() bool { a := f.Android(1); return a.State == api.StateStopped && a.LastError != "" })
		f.holds("its error", f.Android(1).LastError, words...)
		if f.is(f.name("android", 1), "running") || f.is(f.name("net", 1), "running") {
			t.Error("one of its containers runs")
		}
	}
	// What still runs is adopted under any policy.
	life := f.life()
	f.Halt()
	f.Serve()
	f.AwaitState(1, api.StateBooted)
	if f.life() != life {
		t.Error("the new daemon restarted it")
	}
	f.docker("kill", f.name("net", 1))
	staysDown("its network sidecar ended", "restart_policy is no", "sf start 1")

	f.Set("performance.restart_policy=on-failure")
	f.Run("start", "1")
	f.Recovers(1, func() { f.docker("kill", f.name("net", 1)) })
	f.Run("snapshot", "save", "1", "base") // which owes it one start, and no more
	f.Halt()
	f.docker("kill", f.name("net", 1))
	f.Serve()
	staysDown("no longer runs", "restart_policy is on-failure")
}

func TestAFailedBootSaysWhy(t *testing.T) {
	f := start(t)
	f.Run("create", "-n", "3")
	f.Run("set", "1", "extra_boot_args=androidboot.standin_exit=3,androidboot.standin_log=something+gave+way")
	f.refuses("start 1", "went down", "3", "something gave way")
	// It goes on trying, ever more slowly.
	dt.Eventually(t, "it has backed off", func() bool { return strings.Contains(f.Android(1).LastError, "3 times, so the next start is in 4s") })
	f.Run("stop", "1")

	f.Run("set", "2", "extra_boot_args=androidboot.standin_hog=600", "resources.memory_mb=256", "resources.memory_swap_mb=0")
	f.refuses("start 2", "memory")
	f.Run("stop", "2")

	f.Run("config", "set", "performance.boot_timeout", "2")
	f.Run("set", "3", "extra_boot_args=androidboot.standin_boot=never")
	f.refuses("start 3", "did not finish booting within 2s")
	f.has("volume", "data-1", "data-2", "data-3")
}

func TestStartsAreStaggeredAndCounted(t *testing.T) {
	f := start(t, "performance.start_stagger_seconds=2")
	f.Run("create", "-n", "3")
	f.Run("start", "1,2")
	// A pause can only make it longer, and each sidecar is made after its turn.
	began := dt.Must(f.Logs(t.Context(), 1, 200))(t).Lines[0].Time
	latest := max(f.inspect(f.name("net", 1)).Created, f.inspect(f.name("net", 2)).Created)
	if gap := dt.Must(time.Parse(time.RFC3339Nano, latest))(t).Sub(began); gap < 1900*time.Millisecond {
		t.Errorf("the second start came after %s", gap)
	}

	f.Run("config", "set", "performance.memory_guard_mb", "16000000")
	f.Run("config", "set", "performance.enforce_capacity", "true")
	f.refuses("start 3", "no room", "memory_guard_mb", "--force")
	if got := f.Android(3); got.State != api.StateStopped || len(got.Containers) > 0 {
		t.Errorf("after a refusal: %+v", got)
	}
	output, _ := f.Try("start", "3", "--force")
	f.holds("a forced start", output, "booted", "over the host's capacity")
}
