package tidy

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

// phone is a device whose commands a test can rewrite.
type phone struct {
	adb.Conn
	t       testing.TB
	d       *device.Device
	rewrite atomic.Pointer[strings.Replacer]
}

func on(t testing.TB, conn adb.Conn) *phone {
	p := &phone{Conn: conn, t: t}
	p.d = device.New(p)
	t.Cleanup(p.d.Close)
	return p
}

func boot(t testing.TB) *phone { return bootAndroid(t, simdroid.DefaultVersion) }

func bootAndroid(t testing.TB, version string) *phone {
	_, conn := simtest.Boot(t, func(c *simdroid.Config) { c.Version, c.Width, c.Height, c.DPI = version, 270, 480, 120 })
	return on(t, conn)
}

func (p *phone) Open(ctx context.Context, service string) (adb.Stream, error) {
	if r := p.rewrite.Load(); r != nil {
		service = r.Replace(service)
	}
	return p.Conn.Open(ctx, service)
}

func (p *phone) sh(line string) string {
	p.t.Helper()
	var out strings.Builder
	if code, err := adb.Shell(p.t.Context(), p.Conn, adb.Command{Line: "set -e; " + line, Stdout: &out, Stderr: &out}); err != nil || code != 0 {
		p.t.Fatalf("%s: exit code %d, %v: %s", line, code, err, &out)
	}
	return out.String()
}

func (p *phone) install() {
	p.t.Helper()
	apk := lab.APKContent(p.t, lab.APKOptions{Package: example})
	lab.Check(p.t, p.d.Install(p.t.Context(), strings.NewReader(apk), int64(len(apk)), device.InstallOptions{}))
}

// take returns a baseline that has been through the database's JSON.
func (p *phone) take() (b Baseline) {
	p.t.Helper()
	taken, err := Take(p.t.Context(), p.d)
	lab.Check(p.t, err)
	text, err := json.Marshal(taken)
	lab.Check(p.t, err)
	lab.Check(p.t, json.Unmarshal(text, &b))
	return b
}

func (p *phone) restore(b Baseline) string {
	p.t.Helper()
	summary, err := Restore(p.t.Context(), p.d, b)
	lab.Check(p.t, err)
	return summary
}

func (p *phone) refuses(b Baseline, words ...string) {
	p.t.Helper()
	_, err := Restore(p.t.Context(), p.d, b)
	if api.CodeOf(err) == "" {
		p.t.Fatalf("got %v, want a refusal", err)
	}
	holds(p.t, err.Error(), words...)
}

func holds(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

const (
	example  = "com.example.app"
	notes    = "dev.superfarm.notes"
	allFiles = "find /sdcard/ /data/local/tmp | sort"
	oddFiles = `mkdir -p 'a b/-rf'; for f in -rf "it's" '"$(id)"' '*' 'two
lines' 'a b/-rf/é'; do echo x >"./$f"; done`
)

func TestAHolderLeavesNoTrace(t *testing.T) {
	p := boot(t)
	p.sh(`echo mine >/sdcard/Download/mine; settings put global kept 'a
wifi_on=7
b'; settings put system empty ''; settings put secure nothing null; wm density 130; cmd uimode night no; cmd alarm set-timezone Europe/Oslo`)
	const state = allFiles + `; pm list packages -e; wm size; wm density; cmd uimode night; getprop persist.sys.timezone
		for n in system secure global; do settings list $n | grep -v display_size; done; dumpsys window | grep mFocusedApp=`
	before, b := p.sh(state), p.take()

	p.install()
	p.sh(`cd /sdcard; ` + oddFiles + `; cd /data/local/tmp; ` + oddFiles + `
		settings put global kept other; settings delete system empty; settings put secure 'a=b c' '-1
x=y'; settings put global added null; settings put global http_proxy 127.0.0.1:1; settings put system screen_brightness 3
		wm size 300x500; wm density 160; wm user-rotation lock 1; cmd uimode night yes; cmd connectivity airplane-mode enable
		cmd alarm set-timezone Asia/Tokyo; pm disable-user ` + notes + `; am start -a android.settings.SETTINGS; log -t holder secret`)
	holds(t, p.restore(b), "removed 1 app, put back 1 app, removed 16 files or folders, put back 13 settings, stopped 1 app")
	if diff := cmp.Diff(before, p.sh(state)); diff != "" {
		t.Error(diff)
	}
	if strings.Contains(p.sh("logcat -d"), "secret") {
		t.Error("the log was not cleared")
	}
	if again := p.restore(b); again != "nothing was undone" {
		t.Errorf("a second restore: %s", again)
	}
}

func TestSettingsArePutBackOnAndroid9(t *testing.T) {
	p := bootAndroid(t, "9")
	holds(t, p.sh("settings --user 0 list global || true"), "--user not supported")
	before, b := p.sh("settings list global"), p.take()
	p.sh("settings put global added 1; settings put global wifi_on 0")
	holds(t, p.restore(b), "put back 2 settings")
	if diff := cmp.Diff(before, p.sh("settings list global")); diff != "" {
		t.Error(diff)
	}
}

func TestTheClipboardIsCleared(t *testing.T) {
	p := boot(t)
	b := p.take()
	pasted := func() string {
		p.sh("am start -a android.settings.SETTINGS")
		for range 2 {
			tree, err := p.d.WithReader("uiautomator").Dump(t.Context())
			lab.Check(t, err)
			for _, n := range tree.Nodes {
				if !n.Editable && strings.HasSuffix(n.ID, "/search_action_bar") {
					lab.Check(t, p.d.Tap(t.Context(), n.Bounds.Min.Add(n.Bounds.Max).Div(2)))
				}
			}
		}
		return p.sh("input keyevent PASTE; uiautomator dump /data/local/tmp/sf-dump-1; cat /data/local/tmp/sf-dump-1")
	}
	pasted()
	p.sh("input text hunter2; input keycombination CTRL_LEFT A; input keyevent CUT; am force-stop com.android.settings")
	holds(t, pasted(), "hunter2")
	p.sh("am force-stop com.android.settings")
	p.restore(b)
	if strings.Contains(pasted(), "hunter2") {
		t.Error("the next holder can paste it")
	}
	summary, err := Restore(t.Context(), p.d.WithReader("uiautomator"), b)
	lab.Check(t, err)
	holds(t, summary, "the clipboard was not cleared")
}

func TestWhatAndroidChangesIsLeft(t *testing.T) {
	p := boot(t)
	b := p.take()
	p.sh("settings put global boot_count 8; settings put system screen_brightness 9; settings put system font_scale 2.0")
	p.rewrite.Store(strings.NewReplacer("dumpsys settings", `dumpsys settings | while read -r a b c d; do case $c in pkg:*) c=pkg:android; esac; echo "$a $b $c $d"; done`))
	p.restore(b)
	const get = "settings get global boot_count; settings get system screen_brightness; settings get system font_scale"
	if got := p.sh(get); got != "8\n9\n1.0\n" {
		t.Errorf("with Android as the writer: %q", got)
	}
	p.rewrite.Store(strings.NewReplacer("settings --user 0 put", "echo Permission denial; false"))
	p.refuses(b, `"system/screen_brightness" ("Permission denial")`)
}

func TestTheOwnersApps(t *testing.T) {
	p := boot(t)
	p.install()
	b := p.take()
	p.sh("mkdir -p /sdcard/Android/data/" + example + " /sdcard/Android/data/no.such.app; cd /sdcard/Android/data; echo x >" + example + "/new; echo x >no.such.app/new")
	p.restore(b)
	if got := p.sh("cd /sdcard/Android/data; find . -type f"); got != "./"+example+"/new\n" {
		t.Errorf("left: %q", got)
	}
	p.install()
	p.refuses(b, "the replaced app "+example)

	p.rewrite.Store(strings.NewReplacer("--show-versioncode", `--show-versioncode | while read -r a b c d; do echo "$a $b installer=com.android.vending $d"; done`))
	holds(t, p.restore(b), "a store updated "+example)
	p.rewrite.Store(nil)
	p.sh("pm uninstall " + example)
	p.refuses(b, "the removed app "+example)
}

func TestTheOwnersFilesAreNeverDeleted(t *testing.T) {
	p := boot(t)
	p.sh("cd /sdcard; mkdir DCIM; echo 1 >DCIM/a; echo 22 >b; echo 333 >c; echo 4444 >d; echo 55555 >e")
	b := p.take()
	p.sh("cd /sdcard; echo more >>c; rm d; echo x >/data/local/tmp/sf-input")
	holds(t, p.restore(b), "1 of the owner's files changed", "1 of the owner's files and folders went missing")
	p.sh("cd /sdcard; mv DCIM moved; echo edited >>moved/a; mv b renamed; echo holder >moved/new; mv e e.bak; echo other >>e; echo >>e")
	p.refuses(b, `"/sdcard/moved/a", which seems to be the owner's`, "/sdcard/renamed", "/sdcard/e.bak")
	if got := p.sh("cd /sdcard; ls moved; cat renamed e.bak /data/local/tmp/sf-input"); got != "a\n22\n55555\nx\n" {
		t.Errorf("left: %q", got)
	}
}

func TestAnOverdueResetRemovesNothing(t *testing.T) {
	p := boot(t)
	b := p.take()
	b.Overdue = true
	p.restore(b)
	p.install()
	p.sh("mkdir /sdcard/Trip; echo x >/sdcard/Trip/photo")
	p.refuses(b, "the added app "+example+", which may be the owner's", `"/sdcard/Trip", which may be`)
	b.Overdue = false
	holds(t, p.restore(b), "removed 1 app, removed 2 files")
}

func TestAppsKeepTheirAlarmsWhereAndroidCan(t *testing.T) {
	p := boot(t)
	b := p.take()
	for verb, forced := range map[string]bool{"am no-such-verb": true, "true": false} {
		p.sh("am start -a android.settings.SETTINGS")
		p.rewrite.Store(strings.NewReplacer("am stop-app", verb, "am force-stop com.android.settings", "echo yes >/data/local/tmp/sf-input"))
		p.sh("echo no >/data/local/tmp/sf-input")
		p.restore(b)
		if got := p.sh("cat /data/local/tmp/sf-input") == "yes\n"; got != forced {
			t.Errorf("with %q for stop-app, the stop was forced: %v", verb, got)
		}
	}
}

func TestADoubtfulReadingUndoesNothing(t *testing.T) {
	p := boot(t)
	for _, broken := range [][2]string{
		{"--show-versioncode", "--show-versioncode | head -n 1; false"},
		{"--user 0 -3", "--user 0 -3; echo package:not.in.the.first"},
		{"dumpsys settings", "dumpsys settings | grep -v wifi_on"},
		{"list secure", "list secure; exit"},
		{"sync:", "nothing:"},
	} {
		p.rewrite.Store(strings.NewReplacer(broken[0], broken[1]))
		if _, err := Take(t.Context(), p.d); err == nil {
			t.Errorf("a baseline was taken with %q", broken[1])
		}
	}
	p.rewrite.Store(nil)
	b := p.take()
	p.sh("echo x >/sdcard/new")
	other := b
	other.Serial = "other"
	p.refuses(other, "another device")
	p.refuses(Baseline{}, "damaged")
	p.rewrite.Store(strings.NewReplacer("sync:", "nothing:"))
	p.refuses(b, "the files (")
	p.sh("cat /sdcard/new")
	p.rewrite.Store(nil)
	holds(t, p.restore(b), "removed 1 file")
}

// The simulator has no links, and no times of a test's choosing.
func TestFilesUnderTheRealADBD(t *testing.T) {
	adbd := lab.ADBD(t, lab.Mksh, lab.Stub("getprop", ":"), lab.Stub("am", ":"), lab.Stub("ps", ":"), lab.Stub("logcat", ":"),
		lab.Stub("pm", `case "$*" in *-f*) echo package:/system/a.apk=com.example.a versionCode:1; esac`), lab.Stub("settings", "echo a=1"),
		lab.Stub("dumpsys", `for n in SYSTEM SECURE GLOBAL; do echo "$n SETTINGS (user 0)"; echo _id:1 name:a pkg:android value:1; done`))
	conn, err := adb.Dial(t.Context(), adbd.Address, adb.Options{})
	lab.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	p := on(t, conn)
	p.sh("mkdir /data/outside /sdcard/DCIM; echo x >/data/outside/file; echo x >/sdcard/DCIM/seen; ln -s /data/outside /sdcard/old")
	long := time.Now().Add(-time.Hour)
	age := func(names ...string) {
		for _, name := range names {
			lab.Check(t, os.Chtimes(adbd.Path(name), long, long))
		}
	}
	const chat = "/sdcard/Android/media/com.example.a"
	p.sh("mkdir -p " + chat + "; echo x >" + chat + "/photo")
	age("/sdcard/DCIM", chat)
	before, b := p.sh(allFiles), p.take()
	p.sh(`cd /data/local/tmp; ` + oddFiles + `; ln -s /data/outside 'a b/link'; ln -s /data/outside/file link; echo x >"$(printf '\377')"; chmod 0 'a b'
		echo x >/data/outside/new; echo x >/sdcard/pushed`)
	age("/sdcard/pushed")
	p.restore(b)
	if diff := cmp.Diff(before+"x\nx\n", p.sh(allFiles+"; cat /data/outside/*")); diff != "" {
		t.Error(diff)
	}

	// As a file looks that a listing has missed.
	p.sh("echo x >/sdcard/DCIM/missed")
	age("/sdcard/DCIM/missed", "/sdcard/DCIM")
	p.refuses(b, `"/sdcard/DCIM/missed", which seems to have been there before`)
	p.sh("rm /sdcard/DCIM/missed")

	// The baseline knows none of the files in an app's folder.
	p.sh("mv " + chat + " /sdcard/renamed")
	p.refuses(b, `"/sdcard/renamed", which seems to be the owner's, moved`)
	p.sh("cat /sdcard/renamed/photo")
}

func TestAListIsReadExactlyOrDoubted(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	rapid.Check(t, func(t *rapid.T) {
		s, want, list := state{settings: map[string]string{}, writers: map[string]string{}}, map[string]string{}, ""
		for _, name := range names {
			value := rapid.StringMatching(`([abcd]=|\n|x){0,4}`).Draw(t, name)
			want["n/"+name], s.writers["n/"+name] = value, ""
			list += name + "=" + value + "\n"
		}
		for _, key := range s.parseList("n", list) {
			s.settings[key] = want[key]
		}
		if diff := cmp.Diff(want, s.settings); diff != "" {
			t.Fatal(diff)
		}
	})
}

func FuzzAnswers(f *testing.F) {
	f.Add("package:/data/app/~~a==/b.c-d==/base.apk=b.c versionCode:3  installer=null uid:10100\n")
	f.Add("GLOBAL SETTINGS (user 0)\n_id:1 name:a pkg:android value:1\na=1\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := state{settings: map[string]string{}, writers: parseWriters(text)}
		s.parseList("global", text)
		_ = s.parseApps([]answer{{text: text}, {}, {}, {text: text}})
		for pkg := range s.apps {
			if device.CheckPackage(pkg) != nil {
				t.Errorf("%q passes for an app", pkg)
			}
		}
	})
}

func BenchmarkTake(b *testing.B) {
	p := boot(b)
	for b.Loop() {
		p.take()
	}
}
