package simdroid_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

// pushAPK builds an APK and leaves it in /sdcard.
func pushAPK(t *testing.T, conn adb.Conn, name string, options lab.APKOptions) {
	t.Helper()
	f, err := os.Open(lab.APK(t, options))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if r := runWith(t, conn, "cat >/sdcard/"+name, f); r.code != 0 {
		t.Fatal(r)
	}
}

func TestInstall(t *testing.T) {
	t.Parallel()
	const app, camera = "com.example.app", "android.permission.CAMERA"
	dir := t.TempDir()
	android, conn := simtest.Boot(t, dataDir(dir))
	pushAPK(t, conn, "v1", lab.APKOptions{Permissions: []string{camera}, TestOnly: true})
	pushAPK(t, conn, "v2", lab.APKOptions{VersionCode: 2, NeedsSplits: true})
	pushAPK(t, conn, "x86", lab.APKOptions{VersionCode: 2, Split: "config.x86_64", ABIs: []string{"x86_64"}})
	pushAPK(t, conn, "arm", lab.APKOptions{VersionCode: 2, Split: "config.arm64_v8a", ABIs: []string{"arm64-v8a"}})
	pushAPK(t, conn, "future", lab.APKOptions{MinSDK: 35})
	pushAPK(t, conn, "unsigned", lab.APKOptions{Unsigned: true})
	pushAPK(t, conn, "stranger", lab.APKOptions{VersionCode: 3, Key: "stranger"})
	refused := func(line, code string) step {
		return step{line: line, stdout: `Failure \[INSTALL_` + code + `: .*\]`, code: 1}
	}
	session := func(files ...string) string {
		return "id=$(pm install-create | cut -d[ -f2 | tr -d ]); for f in " + strings.Join(files, " ") +
			"; do pm install-write -S $(wc -c </sdcard/$f) $id $f.apk - </sdcard/$f >/dev/null; done; pm install-commit $id"
	}
	play(t, conn,
		refused("echo junk | pm install -S 5", "PARSE_FAILED_NOT_APK"),
		refused("pm install /sdcard/unsigned", "PARSE_FAILED_NO_CERTIFICATES"),
		refused("pm install /sdcard/future", "FAILED_OLDER_SDK"),
		refused("pm install /sdcard/v1", "FAILED_TEST_ONLY"),
		refused("pm install /sdcard/v2", "FAILED_MISSING_SPLIT"),
		refused("pm install /sdcard/x86", "FAILED_INVALID_APK"),
		refused(session("v1", "x86"), "FAILED_INVALID_APK"),
		refused(session("v2", "arm"), "FAILED_NO_MATCHING_ABIS"),
		step{line: "pm install-write -S 1 $(pm install-create | cut -d[ -f2 | tr -d ]) ../x -", stderr: ".*Invalid name.*", code: 255},
		step{line: "pm list packages example"},
		step{line: session("v2", "x86") + "; pm path " + app, stdout: `Success\npackage:/data/app/\S+/base.apk\npackage:\S+/split_config.x86_64.apk`},
		refused("pm install /sdcard/stranger", "FAILED_UPDATE_INCOMPATIBLE"),
		refused("pm install -t /sdcard/v1", "FAILED_VERSION_DOWNGRADE"),
		step{line: "pm install -t -d -g /sdcard/v1", stdout: "Success"},
		step{line: "pm grant " + app + " android.permission.READ_SMS", stderr: ".*has not requested permission.*", code: 255},
	)
	android.Close()

	_, conn = simtest.Boot(t, dataDir(dir))
	granted := "dumpsys package " + app + " | grep granted="
	play(t, conn,
		step{line: "su 0 ls /data/app", stdout: app + `-\w+==`},
		step{line: "am start -W " + app + " | grep Activity:", stdout: "Activity: " + app + "/.MainActivity"},
		step{line: "cat $(pm path " + app + " | cut -d: -f2) | md5sum | grep -c $(md5sum -b /sdcard/v1)", stdout: "1"},
		step{line: granted, stdout: " +" + camera + ": granted=true"},
		step{line: "pm clear " + app + "; " + granted, stdout: "Success\n.*granted=false"},
		step{line: "pm uninstall " + app + "; su 0 ls /data/app; pm path " + app, stdout: "Success", code: 1},
		step{line: "pm uninstall com.android.settings", stdout: `Failure \[DELETE_FAILED_INTERNAL_ERROR\]`, code: 1},
	)
}

// packOf returns a recorded app of one screen.
func packOf(t *testing.T, pkg string, views int) []byte {
	t.Helper()
	node := `<node class="android.widget.TextView" package="` + pkg + `" text="From the tape" bounds="[0,0][720,1280]"`
	dump := `<hierarchy rotation="0">` + node + ">" + strings.Repeat(node+"/>", views-1) + "</node></hierarchy>"
	model, err := recorded.Load(fstest.MapFS{"a.xml": {Data: []byte(dump)}}, "a.xml")
	if err != nil {
		t.Fatal(err)
	}
	pack, err := model.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return pack
}

func TestARecordingCannotReplaceTheHomeScreen(t *testing.T) {
	_, conn := simtest.Boot(t)
	runWith(t, conn, "cat >/sdcard/home", bytes.NewReader(packOf(t, "com.android.launcher3", 1)))
	play(t, conn, step{line: "pm install /sdcard/home", stdout: ".*cannot replace the home screen.*", code: 1})
}

func TestRecordedAppOutlastsAReboot(t *testing.T) {
	pack := packOf(t, "org.taped", 1)
	android, conn := simtest.Boot(t)
	install := fmt.Sprint("cmd package install -S ", len(pack))
	android.SetFaults(simdroid.Faults{StorageFull: true})
	if r := runWith(t, conn, install, bytes.NewReader(pack)); !strings.Contains(r.stderr, "not enough space") {
		t.Errorf("with full storage: %+v", r)
	}
	android.SetFaults(simdroid.Faults{})
	if r := runWith(t, conn, install, bytes.NewReader(pack)); r.stdout != "Success\n" {
		t.Fatal(r)
	}
	play(t, reboot(t, android, conn), step{line: "am start org.taped; uiautomator dump /dev/stdout", stdout: ".*From the tape.*"})
}

// A pack is small on disk however much it holds, so storage alone does not bound it.
func TestRecordedAppsShareAMemoryLimit(t *testing.T) {
	_, conn := simtest.Boot(t, func(c *simdroid.Config) { c.Storage = 1 << 20 })
	for _, name := range []string{"one", "two"} {
		runWith(t, conn, "cat >/sdcard/"+name, bytes.NewReader(packOf(t, "org."+name, 500)))
	}
	play(t, conn,
		step{line: "pm install /sdcard/one; pm install /sdcard/one", stdout: "Success\nSuccess"},
		step{line: "pm install /sdcard/two", stdout: `Failure \[INSTALL_FAILED_INSUFFICIENT_STORAGE: .* 256 KiB of memory.*`, code: 1},
		step{line: "pm uninstall org.one; pm install /sdcard/two", stdout: "Success\nSuccess"},
		step{
			line:   "id=$(pm install-create | cut -d[ -f2 | tr -d ]); for f in one two; do pm install-write $id $f /sdcard/$f >/dev/null; done; pm install-commit $id",
			stdout: ".*has no splits.", code: 1,
		},
	)
}
