package device

import (
	"fmt"
	"image"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/lab"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// reads checks a parser's value for some text, and that it refuses an error message.
func reads[T any](t *testing.T, parse func(string) (T, bool), text string, want T) {
	t.Helper()
	for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
		got, ok := parse(text)
		if equal(t, gist(text), got, want); !ok {
			t.Errorf("refused %s", gist(text))
		}
	}
	if _, ok := parse("Can't find service: x\n"); ok {
		t.Error("took an error message for an answer")
	}
}

// captures returns the names of the captures that match some patterns.
func captures(t *testing.T, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		for _, path := range lab.CorpusFiles(t, "shell/"+pattern) {
			names = append(names, strings.TrimSuffix(filepath.Base(path), ".txt"))
		}
	}
	return names
}

func TestParseProps(t *testing.T) {
	props := ParseProps(capture(t, "getprop--redroid12--1"))
	equal(t, "redroid", []any{len(props), props["ro.build.version.sdk"], props["ro.product.cpu.abilist64"]}, []any{13, "31", "x86_64,arm64-v8a"})
	props = ParseProps(capture(t, "getprop--trimmed--1"))
	equal(t, "phone", []any{len(props), props["dalvik.vm.heapgrowthlimit"]}, []any{13, "192m"})
	equal(t, "odd values", ParseProps("noise\n[a]: []\r\n[b]: [reboot,1\nshutdown,2]\n[c]: [[x]: [y]]\n"),
		map[string]string{"a": "", "b": "reboot,1\nshutdown,2", "c": "[x]: [y]"})
}

func TestParseFocus(t *testing.T) {
	settings := Activity{"com.android.settings", "com.android.settings.Settings"}
	for name, want := range map[string]Activity{
		"dumpsys-window-windows--api26--1":         settings,
		"dumpsys-window-windows--api27--1":         settings,
		"dumpsys-window-windows--api28--1":         settings,
		"dumpsys-window-windows--unknown--2":       {"com.xiaomi.account", "com.xiaomi.account.ui.LoginActivity"},
		"dumpsys-window-focus--redroid12--1":       {"com.android.launcher3", "com.android.launcher3.uioverrides.QuickstepLauncher"},
		"dumpsys-activity-activities--mediatek--1": {"com.mediatek.camera", "com.mediatek.camera.CameraLauncher"},
		"dumpsys-activity-activities--unknown--1":  {"com.google.android.apps.nexuslauncher", "com.google.android.apps.nexuslauncher.NexusLauncherActivity"},
		"dumpsys-activity-grepped--android16--1":   {"dev.telemachus.display", "dev.telemachus.display.MainActivity"},
	} {
		reads(t, parseFocus, capture(t, name), want)
	}
	reads(t, parseFocus, "  mCurrentFocus=null\n  mFocusedApp=null\n", Activity{})
	reads(t, parseFocus, "mFocusedApp=null\nmCurrentFocus=null\nmCurrentFocus=Window{1 u0 a.b/c.D$E}\n", Activity{"a.b", "c.D$E"})
	// From Android 10 this listing has no focus, which is why another is asked first.
	for _, name := range captures(t, "dumpsys-window-windows--api29*", "dumpsys-window-windows--api3*", "dumpsys-window-windows--popup*", "dumpsys-window-windows--unknown--1*") {
		if _, ok := parseFocus(capture(t, name)); ok {
			t.Errorf("%s has a focus", name)
		}
	}
}

func TestParseDisplay(t *testing.T) {
	phone := capture(t, "dumpsys-display--mediatek--1")
	reads(t, parseDisplay, phone, Display{480, 800, 240, 0})
	reads(t, parsePanel, phone, "0")
	const base = `mBaseDisplayInfo=DisplayInfo{"x", uniqueId "local:46", app 720 x 1280, real 720 x 1280, rotation 0, density 320 (1 x 1) dpi}` + "\n"
	reads(t, parseDisplay, base+"mOverrideDisplayInfo=null\n", Display{720, 1280, 320, 0})
	reads(t, parseDisplay, base+`mOverrideDisplayInfo=DisplayInfo{"x", real 1000 x 500, rotation 3, density 200 (1 x 1) dpi}`+"\n"+base, Display{1000, 500, 200, 3})
	// A panel's own size is not the screen's: it ignores rotation and `wm size`.
	for _, name := range captures(t, "dumpsys-display--grepped*") {
		if display, ok := parseDisplay(capture(t, name)); ok {
			t.Errorf("%s describes only a panel, and was read as %v", name, display)
		}
	}
	for name, want := range map[string]image.Point{
		"wm-size--emulator--1": {1080, 2400}, "wm-size--emulator--2": {720, 1600}, "wm-density--api37--1": {}, "wm-density--xiaomi-fuxi--1": {},
		"wm-size-and-density--android16--1": {2520, 2800}, "wm-size-and-density--android16--2": {1264, 2800},
	} {
		equal(t, name, parseSize(capture(t, name)), want)
	}
}

func TestParseHealth(t *testing.T) {
	reads(t, parseBattery, capture(t, "dumpsys-battery--android16--1"), Battery{true, 100, true})
	reads(t, parseBattery, capture(t, "dumpsys-battery--unknown--1"), Battery{true, 100, true})
	reads(t, parseBattery, capture(t, "dumpsys-battery--redroid12--1"), Battery{})
	reads(t, parseBattery, "USB powered: true\nstatus: 3\npresent: true\nlevel: 51\nscale: 255\n", Battery{true, 20, false})
	const heading = "Filesystem 1K-blocks Used Available Use% Mounted on\n"
	reads(t, parseStorage, heading+"/dev/block/dm-5 1000 300 600 34% /data\n", Storage{1000 << 10, 600 << 10})
	reads(t, parseStorage, heading+"/dev/a/long/name\n   1000 1000 0 100% /data\n", Storage{1000 << 10, 0})
	reads(t, parseKeyboard, "  mShowRequested=true mShowForced=false mInputShown=false\n", false)
	reads(t, parseKeyboard, "  mInputShown=true\n", true)
	reads(t, parseKeyboard, "  mInputShown=true\n  mIsInputViewShown=true mStatusIcon=0\n", true)
	reads(t, parseKeyboard, "  mInputShown=false\n  mIsInputViewShown=true mStatusIcon=0\n", false)
}

func TestParsePackages(t *testing.T) {
	equal(t, "versions", parsePackages(capture(t, "pm-list-packages-versioncode--api35--1")), []Package{{Name: "dev.probe", VersionCode: 1}})
	equal(t, "uids", parsePackages(capture(t, "pm-list-packages-U--api35--1")), []Package{{Name: "dev.probe", VersionCode: 0}})
	equal(t, "a path", parsePackages(capture(t, "pm-path--api35--1")), nil)
	equal(t, "sorted", parsePackages("package:b.c versionCode:9000000000\r\nWARNING: linker\npackage:android versionCode:34\n"),
		[]Package{{Name: "android", VersionCode: 34}, {Name: "b.c", VersionCode: 9e9}})
	equal(t, "resolved", components(capture(t, "resolve-activity-brief--emulator--1")),
		[]Activity{{"com.android.chrome", "com.google.android.apps.chrome.Main"}})
}

func TestParseStart(t *testing.T) {
	for name, want := range map[string]string{
		"api35--1": "dev.probe/dev.probe.MainActivity", "api35--2": "dev.probe/dev.probe.MainActivity",
		"mi11lite--1": "com.example.lumisky/com.example.lumisky.MainActivity",
		"mi11lite--2": "com.example.lumisky/com.example.lumisky.MainActivity",
		"mi11lite--3": "com.example.lumisky/com.example.lumisky.MainActivity",
		"unknown--1":  "com.codblackops.mobile/com.codblackops.mobile.ui.LauncherActivity",
	} {
		got, err := parseStart("launch", Output{Stdout: []byte(capture(t, "am-start-W--"+name))})
		must(t, err)
		equal(t, name, got.String(), want)
	}
	for _, name := range []string{"am-start-W-transcript--emulator--1", "am-start-W-transcript--emulator--2"} {
		said := []byte(capture(t, name))
		wantError(t, errOf(parseStart("launch", Output{Stderr: said, ExitCode: 1})), api.CodeNotFound)
		wantError(t, errOf(parseStart("launch", Output{Stdout: said})), api.CodeNotFound) // as old Androids do
	}
	wantError(t, errOf(parseStart("launch", Output{Stdout: []byte(capture(t, "am-start--mi11lite--1"))})), api.CodeCommandFailed)
	wantError(t, errOf(parseStart("launch", Output{Stderr: []byte("java.lang.SecurityException: Permission Denial: starting"), ExitCode: 255})), api.CodeRefused, "not exported")
}

func TestParseLog(t *testing.T) {
	for name, first := range map[string]LogLine{
		"brief--api18--1":                {"", "W", "ActivityManager", "Permission denied: checkComponentPermission() owningUid=10008", 380, 0},
		"brief-nativecrash--api17--1":    {"", "W", "Vold", "subsystem found in netlink event", 1871, 0},
		"epoch-javacrash--api35--1":      {"1790834324.594", "E", "AndroidRuntime", "FATAL EXCEPTION: main", 9328, 9328},
		"long--api31--1":                 {"03-25 23:53:27.339", "D", "EGL_emulation", "app_time_stats: avg=610.64ms min=2.29ms max=5404.50ms count=9", 747, 990},
		"threadtime--huawei-p10--1":      {"02-06 11:22:50.508", "I", "QosMonitor", "postEventFromNative: msg=100,arg1=4,arg2=9", 1301, 1507},
		"threadtime-javacrash--utf16--1": {"07-10 21:22:45.747", "E", "AndroidRuntime", "FATAL EXCEPTION: main", 4132, 4132},
		"time-javacrash--mi11lite--1":    {"03-22 22:40:55.831", "I", "ActivityManager", "Force stopping com.example.lumisky appid=10506 user=0: from process:29937", 2053, 0},
	} {
		equal(t, name, parseLog(capture(t, "logcat-"+name))[0], first)
	}
	equal(t, "odd tags", parseLog("01-02 03:04:05.678 1 2 I a:b c  : x: y\n01-02 03:04:05.678 1 2 D         :\n"),
		[]LogLine{{"01-02 03:04:05.678", "I", "a:b c", "x: y", 1, 2}, {"01-02 03:04:05.678", "D", "", "", 1, 2}})

	// No entry is lost: in these formats each starts with its time.
	for _, name := range captures(t, "logcat-*time*", "logcat-epoch*") {
		text := capture(t, name)
		want := 0
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" && unicode.IsDigit(rune(line[0])) {
				want++
			}
		}
		equal(t, name, len(parseLog(text)), want)
	}
}

func TestParseKey(t *testing.T) {
	for name, want := range map[string]Keycode{
		"HOME": KeyHome, "back": KeyBack, " keycode_enter ": KeyEnter, "Backspace": KeyDel, "FORWARD_DEL": KeyForwardDel,
		"move-end": KeyMoveEnd, "SLEEP": KeySleep, "WAKEUP": KeyWakeup, "volume up": 24, "MENU": 82, "ESCAPE": 111,
		"APP_SWITCH": 187, "PASTE": 279, "REFRESH": 285, "KEYCODE_1": 8, "1": 1, "300": 300,
	} {
		got, err := ParseKey(name)
		must(t, err)
		equal(t, name, got, want)
	}
	for key := Keycode(1); key < 300; key++ {
		if got, err := ParseKey(key.String()); got != key {
			t.Errorf("%d is %s, which reads as %d (%v)", int(key), key, int(got), err)
		}
	}
	wantError(t, errOf(ParseKey("ENTR")), api.CodeValidation, `"ENTER"`)
	for _, bad := range []string{"", "0", "-4", "UNKNOWN", "--longpress", "99999", "4 4"} {
		wantError(t, errOf(ParseKey(bad)), api.CodeValidation)
	}
}

// Whatever is typable arrives whole after `input text` has turned each %s into a space.
func TestTextChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("%s a")), 0, 400, -1).Draw(t, "text")
		var typed strings.Builder
		for _, chunk := range textChunks(text) {
			if chunk == "" || len(chunk) > inputChunk {
				t.Fatalf("a chunk of %d", len(chunk))
			}
			typed.WriteString(strings.ReplaceAll(chunk, "%s", " "))
		}
		if typed.String() != text {
			t.Fatalf("typed %q", typed.String())
		}
	})
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{
		"[a]: [b\nc]\n", "uid=0\nboot=x\nro.build.version.sdk=3\n", "mFocusedApp=ActivityRecord{1 u0 a.b/.C t1}\n",
		`mOverrideDisplayInfo=DisplayInfo{, real 1 x 2, rotation 1, density 3 uniqueId "local:1"`, "level: 5\nscale: 100\n", "a 1 1 1 1% /",
		"package:a.b versionCode:1\n", "Status: ok\nActivity: a/.B\n", "Failure [INSTALL_FAILED_X: y]", "Override size: 1x2",
		"01-02 03:04:05.678 1 2 I a: b\nW/a( 1): b\n[ 01-02 03:04:05.678 1: 2 D/a ]\nb\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		ParseProps(s)
		parseProbe(s)
		parsePower(s, s)
		parseSize(s)
		installAdvice(installCode(s), s)
		if b, _ := parseBattery(s); b.Level < 0 || b.Level > 100 {
			t.Errorf("battery %+v", b)
		}
		if st, ok := parseStorage(s); ok && (st.Free < 0 || st.Total <= 0) {
			t.Errorf("storage %+v", st)
		}
		if d, ok := parseDisplay(s); ok && (d.Width <= 0 || d.Height <= 0) {
			t.Errorf("display %+v", d)
		}
		for _, l := range parseLog(s) {
			if len(l.Priority) != 1 {
				t.Errorf("log line %+v", l)
			}
		}
		// These go into shell lines and terminals.
		focus, _ := parseFocus(s)
		started, _ := parseStart("launch", Output{Stdout: []byte(s)})
		words := []string{focus.String(), started.String()}
		if panel, ok := parsePanel(s); ok {
			words = append(words, panel)
		}
		for _, p := range parsePackages(s) {
			words = append(words, p.Name)
		}
		for _, word := range words {
			if strings.HasPrefix(word, "-") || strings.ContainsAny(word, " ;'\n\x1b") {
				t.Errorf("the word %q", word)
			}
		}
		if said := gist(s); strings.ContainsFunc(said, unicode.IsControl) {
			t.Errorf("gist %q", said)
		}
	})
}

func BenchmarkParseLog(b *testing.B) {
	text := capture(b, "logcat-threadtime-anr--api27--1")
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		parseLog(text)
	}
}

func TestParseInstalled(t *testing.T) {
	equal(t, "Android 15", parseInstalled(capture(t, "dumpsys-package--api35--1"), "dev.probe"), &Installed{VersionCode: 1, Keys: []uint32{0x9ad7e673}})
	equal(t, "an updated system app, with keys in the old form",
		parseInstalled(capture(t, "dumpsys-package--gms--1"), "com.google.android.gms"), &Installed{VersionCode: 11062448, System: true})
	equal(t, "none", parseInstalled(capture(t, "dumpsys-package--not-installed--1"), "com.example.not.installed"), &Installed{})
	const entry = "  Package [a.b] (1):\n    signatures=PackageSignatures{9c version:3, signatures:[%s], past signatures:[%s]}\n"
	equal(t, "rotated", parseInstalled(fmt.Sprintf(entry, "b", "a flags: 17, b flags: 17"), "a.b").Keys, []uint32{0xb, 0xa, 0xb})
	equal(t, "a maker's own form", parseInstalled(fmt.Sprintf(entry, strings.Repeat("D9", 32), ""), "a.b").Keys, []uint32(nil))
	equal(t, "paths", len(parsePaths(capture(t, "pm-path--api35--1"))), 1)
}
