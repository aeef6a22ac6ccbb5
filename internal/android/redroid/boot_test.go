package redroid_test

import (
	"archive/tar"
	"bytes"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestArgs(t *testing.T) {
	for name, c := range map[string]struct {
		boot redroid.Boot
		want string
	}{
		"nothing chosen": {redroid.Boot{}, "ro.adb.secure=1 androidboot.redroid_gpu_mode=guest androidboot.use_memfd=1"},
		"all of the farm's": {
			redroid.Boot{
				Screen: api.ScreenSize{Width: 480, Height: 854, DPI: 160, FPS: 20}, FPSProperty: "ro.vendor.fps",
				GPUMode: redroid.GPUHost, GPUNode: "/dev/dri/renderD128", Serial: "0", Locale: "ZH_hant_tw",
				DNS: []netip.Addr{netip.MustParseAddr("::ffff:198.19.0.1"), netip.MustParseAddr("fd00::1")},
			},
			`ro.adb.secure=1 androidboot.redroid_width=480 androidboot.redroid_height=854 androidboot.redroid_dpi=160
			androidboot.redroid_fps=20 ro.vendor.fps=20 androidboot.redroid_gpu_mode=host androidboot.redroid_gpu_node=/dev/dri/renderD128
			androidboot.redroid_net_ndns=2 androidboot.redroid_net_dns1=198.19.0.1 androidboot.redroid_net_dns2=fd00::1
			androidboot.serialno=0 ro.product.locale=zh-Hant-TW androidboot.use_memfd=1`,
		},
		"the owner's": {
			redroid.Boot{
				Screen: api.ScreenSize{FPS: 9}, FPSProperty: "ro.boot.redroid_fps", GPUMode: redroid.GPUVenus,
				ExtraArgs: []string{"ro.boot.a=farm", "androidboot.use_memfd=0", "androidboot.a=android"},
				Props:     map[string]string{"ro.boot.a": "prop", "ro.product.cpu.abilist": "x86_64,arm64-v8a", "ro.secure": "0", "debug.later": "a b"},
			},
			`ro.adb.secure=1 androidboot.redroid_fps=9 androidboot.redroid_gpu_mode=venus androidboot.a=android androidboot.use_memfd=0
			ro.product.cpu.abilist=x86_64,arm64-v8a ro.secure=0`,
		},
	} {
		if diff := cmp.Diff(strings.Fields(c.want), c.boot.Args()); diff != "" || c.boot.Check() != nil {
			t.Errorf("%s: %v\n%s", name, c.boot.Check(), diff)
		}
	}
}

func refused(t *testing.T, boot redroid.Boot, want string) {
	t.Helper()
	if err := boot.Check(); api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200v: got %v, want %q", boot, err, want)
	}
}

func TestExtrasThatAreRefused(t *testing.T) {
	const spoof = "another maker's phone"
	for word, want := range map[string]string{
		"ro.adb.secure=0":                         "ADB",
		"ro.ADB.Secure=0":                         "ADB",
		"androidboot.redroid_width=1":             "set width",
		"ro.boot.redroid_gpu_mode=auto":           "set gpu_mode",
		"androidboot.redroid_net_dns7=8.8.8.8":    "network.dns",
		"ro.kernel.net.eth0.dns1=8.8.8.8":         "old name",
		"androidboot.use_redroid_overlayfs=1":     "volume",
		"androidboot.init_fatal_panic=true":       "starts and stops",
		"ro.serialno=X":                           "device.serial",
		"ro.product.locale=de":                    "device.locale",
		"ro.product.model=SM-S918B":               spoof,
		"ro.product.vendor.manufacturer=samsung":  spoof,
		"ro.product.brand_for_attestation=google": spoof,
		"ro.build.fingerprint=a/b/c":              spoof,
		"ro.system_ext.build.fingerprint=a/b/c":   spoof,
		"androidboot.hardware=qcom":               spoof,
		"androidboot.verifiedbootstate=green":     spoof,
		"ro.a=1 ro.adb.secure=0":                  "cannot hold a space",
		"ro.a=1\u00a0b":                           "cannot hold a space",
		`ro.a="`:                                  "cannot hold a space",
		"ro.a=b=c":                                "cannot hold a space",
		"ro.a=1\x00ro.b":                          "one line",
		"ro.a=\xff":                               "one line",
		"ro.a=" + strings.Repeat("é", 46):         "the limit is 91",
		"ro.a b=1":                                "not a property's name",
		"ro..a=1":                                 "not a property's name",
		"ro.=1":                                   "not a property's name",
		"ro." + strings.Repeat("a", 200) + "=1":   "up to 128",
	} {
		name, value, _ := strings.Cut(word, "=")
		boots := []redroid.Boot{{ExtraArgs: []string{word}}, {Props: map[string]string{strings.Replace(name, "androidboot.", "ro.boot.", 1): value}}}
		for _, boot := range boots {
			refused(t, boot, want)
			if !slices.Equal(boot.Args(), redroid.Boot{}.Args()) {
				t.Errorf("%q gives %q", word, boot.Args())
			}
		}
	}
	for _, word := range []string{"", "ro.a", "qemu=1", "persist.a=1", "--privileged", "subcontext"} {
		refused(t, redroid.Boot{ExtraArgs: []string{word}}, "would ignore")
	}
	for name, want := range map[string]string{
		"": "not a property's name", "-a": "not a property's name", "androidboot.a": "put it in extra_boot_args",
		"service.adb.tcp.port": "ADB", "persist.adb.tradeinmode": "ADB", "sys.powerctl": "starts and stops", "gsm.sim.operator.alpha": spoof,
	} {
		refused(t, redroid.Boot{Props: map[string]string{name: "1"}}, want)
	}
}

func TestTheFarmsOwnAreCheckedToo(t *testing.T) {
	for want, boot := range map[string]redroid.Boot{
		"negative":            {Screen: api.ScreenSize{DPI: -1}},
		"no GPU mode":         {GPUMode: "auto"},
		"uses no render node": {GPUNode: "/dev/dri/renderD128"},
		"not a render node":   {GPUMode: redroid.GPUHost, GPUNode: "/dev/dri/renderD128/../../sda"},
		"plain IP address":    {DNS: []netip.Addr{{}}},
		"language tag":        {Locale: "no such"},
		"cannot hold a space": {Serial: "A ro.product.model=B"},
		"would ignore":        {FPSProperty: "debug.fps"},
		"ADB":                 {FPSProperty: "ro.adb.secure"},
		"too many":            {ExtraArgs: slices.Repeat([]string{"ro.a=1"}, 129)},
	} {
		refused(t, boot, want)
	}
}

func FuzzArgs(f *testing.F) {
	f.Add("ro.a=1", "ro.b", "2", "SF1")
	f.Add(`ro.a="`, "ro.adb.secure", "0", "A B")
	f.Fuzz(func(t *testing.T, word, name, value, serial string) {
		boot := redroid.Boot{ExtraArgs: []string{word}, Props: map[string]string{name: value}, Serial: serial}
		args := boot.Args()
		for i, arg := range args {
			if strings.Count(arg, "=") != 1 || strings.ContainsAny(arg, " \"\x00\n") || strings.HasPrefix(arg, "ro.adb.") != (i == 0) {
				t.Errorf("%q", args)
			}
		}
		if boot.Check() == nil && !slices.Contains(args, word) {
			t.Errorf("%q was accepted, and is not in %q", word, args)
		}
	})
}

func TestKeyArchive(t *testing.T) {
	key, err := adb.GenerateKey()
	lab.Check(t, err)
	archive := tar.NewReader(bytes.NewReader(redroid.KeyArchive(key.Public())))
	header, err := archive.Next()
	lab.Check(t, err)
	text, err := io.ReadAll(archive)
	lab.Check(t, err)
	got, err := adb.ParsePublicKey(text)
	if header.Name != "adb_keys" || header.Mode != 0o644 || header.Uid != 0 || err != nil || !got.Equal(key.Public()) {
		t.Errorf("%+v: %q, %v", header, text, err)
	}
	if _, err := archive.Next(); err != io.EOF {
		t.Errorf("after the key: %v", err)
	}
}

func TestEveryPresetHasAScreenThatTheFarmAllows(t *testing.T) {
	setting, err := config.Describe("device.profile")
	lab.Check(t, err)
	found := 0
	for _, preset := range setting.Choices {
		screen, ok := redroid.ScreenOf(preset)
		if ok != (preset != "random" && preset != "none") {
			t.Errorf("%s: %v", preset, ok)
		} else if ok {
			found++
			// Phones are 360 to 420 density-independent pixels wide.
			if dp := screen.Width * 160 / screen.DPI; dp < 360 || dp > 420 || screen.Height > 3840 || screen.Height < 2*screen.Width || screen.DPI > 640 {
				t.Errorf("%s: %+v", preset, screen)
			}
		}
	}
	if found != 29 {
		t.Errorf("%d presets", found)
	}
}
