package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/android/selftest"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/runtime/runtimetest"
	"github.com/superfarm/superfarm/lab"
)

// unpackKey has the real tar do what Docker does with the archive.
func (c *container) unpackKey(key *adb.PublicKey) {
	tar := exec.Command(lab.Program(c.t, "tar"), "-C", c.root, "-x")
	tar.Stdin = bytes.NewReader(redroid.KeyArchive(key))
	dt.Must(tar.Output())(c.t)
}

// withNoFarm is what a selftest cannot show of a stand-in that has no sidecar and no shield.
var withNoFarm = runtimetest.Untried{Skips: []string{"resolver", "killswitch", "wake"}, Warns: []string{"maestro", "shield"}}

func TestBootsAsTheFarmTellsIt(t *testing.T) {
	t.Parallel()
	c := create(t)
	c.version = "15"
	c.unpackKey(dt.Must(farmKey())(t).Public())
	boot := redroid.Boot{
		Screen: api.ScreenSize{Width: 300, Height: 520, DPI: 120, FPS: 20}, GPUMode: redroid.GPUHost, GPUNode: "/dev/dri/renderD129",
		Serial: "SF42", Locale: "de_de", Props: map[string]string{"ro.team": "blue", "debug.team": "light blue"},
	}
	d := c.start(append(boot.Args(), "androidboot.redroid_width=999", "ro.adb.secure=0", "debug.other=1")...).awaitBoot().device()
	setup := redroid.Setup{Trim: true, DisableAnimations: true, Locale: boot.Locale, Timezone: "Asia/Tokyo", Geo: "1,2", Props: boot.Props}
	if warnings := dt.Must(redroid.Prepare(t.Context(), d, setup))(t); warnings != nil {
		t.Error(warnings)
	}
	expect(t, d, "wm size; wm density; pm list packages -d egg; date +%z", "Physical size: 300x520\nPhysical density: 120\npackage:com.android.egg\n+0900")
	expect(t, d, `for p in ro.build.version.release ro.serialno ro.product.locale ro.boot.redroid_fps gralloc.gbm.device ro.team debug.team debug.other ro.adb.secure
		do echo -n "$(getprop $p),"; done`, "15,SF42,de-DE,20,/dev/dri/renderD129,blue,light blue,,1,")

	trimmed := runtimetest.Untried{Skips: append([]string{"disable"}, withNoFarm.Skips...), Warns: withNoFarm.Warns}
	for _, check := range selftest.Run(t.Context(), d, selftest.Options{Reverse: d.Opener().(adb.Conn).Reverse}).Checks {
		trimmed.Judge(t, check)
		if slices.Contains([]string{"adb_key", "boot_args"}, check.ID) && check.Detail != "" {
			t.Errorf("%+v", check)
		}
	}
}

func TestStockADBNeedsTheKey(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args  []string
		place func(*container, *adb.PublicKey)
		state string
	}{
		"control: anyone gets in without the argument": {nil, func(*container, *adb.PublicKey) {}, "device"},

		"no key": {redroid.Boot{}.Args(), func(*container, *adb.PublicKey) {}, "unauthorized"},
		"another's key": {redroid.Boot{}.Args(), func(c *container, _ *adb.PublicKey) {
			c.unpackKey(dt.Must(farmKey())(c.t).Public())
		}, "unauthorized"},
		"its key, over the link that newer images have": {redroid.Boot{}.Args(), func(c *container, key *adb.PublicKey) {
			lab.Check(c.t, os.Symlink("product/etc/security/adb_keys", c.path("adb_keys")))
			c.unpackKey(key)
		}, "device"},
		"its key in /data": {redroid.Boot{}.Args(), func(c *container, key *adb.PublicKey) {
			lab.WriteFile(c.t, c.root, "data/misc/adb/adb_keys", "nonsense\n"+key.String())
		}, "device"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			android, stock := create(t), lab.ADBServer(t)
			c.place(android, dt.Must(adb.ParsePublicKey(dt.Must(os.ReadFile(stock.PublicKey))(t)))(t))
			android.start(c.args...).awaitBoot()
			// It waits ten seconds for a dialog to be answered.
			lab.Start(t, stock.Command("connect", android.adbd()))
			android.await("adb reports "+c.state, func() bool { return strings.Contains(stock.Run(t, "devices"), android.adbd()+"\t"+c.state) })
			out, err := stock.Command("shell", "id -u").CombinedOutput()
			if in := err == nil && string(out) == "2000\n"; in != (c.state == "device") {
				t.Errorf("adb shell: %q, %v", out, err)
			}
		})
	}
}

func TestRuntimeSuite(t *testing.T) {
	t.Parallel()
	c, f, key := create(t), dt.Start(t), dt.Must(farmKey())(t)
	dt.Must(f.Home.Secret("adbkey", func() ([]byte, error) { return key.PEM(), nil }))(t)
	c.unpackKey(key.Public())
	c.start(redroid.Boot{Screen: api.ScreenSize{Width: 480, Height: 854, DPI: 160}}.Args()...).awaitBoot()
	dt.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{c.adbd()}}))(t)
	runtimetest.Run(t, runtimetest.Rig{Farm: f, Dial: "nc 127.0.0.1 %d", FileSize: 1 << 20, Untried: withNoFarm, Cut: func() {
		stream := dt.Must(c.device().Opener().Open(t.Context(), "root:"))(t) // adbd restarts
		defer stream.Close()
		dt.Must(io.ReadAll(stream))(t)
	}})
}

func TestDataOutlastsAKillAndCanBeCopied(t *testing.T) {
	t.Parallel()
	first := create(t).start().awaitBoot()
	expect(t, first.device(), "echo kept >/sdcard/mark; settings put global mark kept; pm disable-user com.android.egg >/dev/null", "")
	lab.Check(t, first.init().Kill())
	first.exit()

	second := create(t)
	dt.Must(exec.Command("cp", "-a", first.path("data"), second.root).Output())(t)
	const marks = "cat /sdcard/mark; settings get global mark; pm list packages -d"
	expect(t, second.start().awaitBoot().device(), marks, "kept\nkept\npackage:com.android.egg")
	first.plugIn()
	expect(t, first.start().awaitBoot().device(), marks, "kept\nkept\npackage:com.android.egg")
	expect(t, create(t).start().awaitBoot().device(), marks, "null\ncat: /sdcard/mark: No such file or directory")
}

func TestHowItEnds(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		args, shell string
		code        int
		log         string
	}{
		{"androidboot.standin_exit=3 androidboot.standin_log=no+binder", "", 3, "no binder\n"},
		{"androidboot.standin_crash=1ms", "", 1, "has booted"},
		{"androidboot.standin_crash=1ms androidboot.standin_exit=7", "", 7, "has booted"},
		{"androidboot.standin_boot=soon", "", 1, `"soon"`},
		{"androidboot.redroid_width=9", "", 1, "cannot simulate"},
		{"", "reboot", redroid.ExitReboot, ""},
		{"", "reboot -p", redroid.ExitPowerOff, ""},
	} {
		android := create(t).start(c.args)
		if c.shell != "" {
			_, _ = android.awaitBoot().device().Run(t.Context(), device.Command{Argv: strings.Fields(c.shell)}) // it never answers
		}
		if code := android.exit(); code != c.code || !strings.Contains(android.log(), c.log) {
			t.Errorf("%+v: exit code %d, %q", c, code, android.log())
		}
	}
}

func TestSIGTERMWorksOnlyWithoutPrivilege(t *testing.T) {
	t.Parallel()
	c := create(t).start().awaitBoot()
	lab.Check(t, c.init().Signal(syscall.SIGTERM))
	expect(t, c.device(), "sleep 0.1; echo alive", "alive")

	c = create(t)
	c.wrapper = []string{lab.Program(t, "setpriv"), "--bounding-set=-sys_boot", "--inh-caps=-sys_boot"}
	lab.Check(t, c.start().awaitBoot().init().Signal(syscall.SIGTERM))
	if code := c.exit(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestBootFaults(t *testing.T) {
	t.Parallel()
	for _, arg := range []string{"androidboot.standin_boot=never", "androidboot.standin_boot=1h"} {
		c := create(t).start(arg)
		c.await("netd has run", func() bool { return strings.Contains(c.net.Sh(t, "ip -6 rule"), "31000") })
		expect(t, c.device(), "sleep 0.1; getprop sys.boot_completed; pm list packages", "cmd: Can't find service: package")
	}
	c := create(t).start("androidboot.standin_hog=40", "androidboot.standin_faults=battery:4").awaitBoot()
	expect(t, c.device(), "getprop sys.boot_completed; dumpsys battery | grep level", "1\n  level: 4")
	if got := c.net.Sh(t, `awk '/RssAnon/ { print ($2 > 40 * 1024) }' /proc/$1/status`, strconv.Itoa(c.init().Pid)); got != "1" {
		t.Error("it has not taken its memory")
	}
}

func TestRefusesToRunOutsideAContainer(t *testing.T) {
	t.Parallel()
	c := create(t)
	before := c.net.Sh(t, "ip rule")
	out, err := c.net.Command("env", "STANDIN_ANDROID=13", "chroot", c.root, "/init").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "process 1") || c.net.Sh(t, "ip rule") != before {
		t.Errorf("%v: %s", err, out)
	}
}
