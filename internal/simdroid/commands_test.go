package simdroid_test

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/draw"
	"image/png"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func TestVersionsDiffer(t *testing.T) {
	const missing = "am start -n a.b/.C >/dev/null"
	for v, steps := range map[string][]step{
		"9": {
			{line: "frob", stderr: ".*frob: not found", code: 127},
			{line: "input text é", stderr: "Killed ", code: 137},
			{line: "logcat -d -b crash | grep -c NullPointerException", stdout: "1"},
			{line: "input keycombination 113 29", stderr: "Error: Unknown command: keycombination\nUsage.*"},
			{line: "am start -W -a android.settings.SETTINGS | cut -d: -f1", stdout: "Starting\nStatus\nActivity\nThisTime\nTotalTime\nWaitTime\nComplete"},
			{line: "dumpsys window displays | grep mCurrentFocus", code: 1},
			{line: "cmd location is-location-enabled", stderr: "cmd: Can't find service: location", code: 20},
			{line: missing, stderr: "Error type 3\n.*"},
		},
		"16": {
			{line: "input keycombination 113 29"},
			{line: "dumpsys window windows | grep mCurrentFocus", code: 1},
			{line: missing, stderr: "Error type 3\n.*", code: 1},
		},
	} {
		_, conn := simtest.Boot(t, version(v))
		play(t, conn, steps...)
	}
}

func TestSettings(t *testing.T) {
	_, conn := simtest.Boot(t)
	play(t, conn,
		step{line: "settings get global x; settings put global x 'a b'; settings list global | grep ^x=; settings delete global x; settings get global x",
			stdout: "null\nx=a b\nDeleted 1 rows\nnull"},
		step{line: "settings get local x", stderr: "Invalid namespace 'local'", code: 255},
		step{line: "settings put global x", stderr: "Bad arguments", code: 255},
		step{line: "settings put global x $(head -c 40000 /dev/zero | tr '\\0' a)", stderr: ".*IllegalArgumentException.*", code: 255},
		step{line: "settings put system user_rotation 1; dumpsys display | grep -o 'Override.*rotation .'", stdout: ".*real 720 x 1280, rotation 0"},
		step{line: "settings put system accelerometer_rotation 0; dumpsys display | grep -o 'Override.*rotation .'", stdout: ".*real 1280 x 720, rotation 1"},
		step{line: "wm user-rotation; wm user-rotation free; wm user-rotation", stdout: "lock 1\nfree"},
		step{line: "wm size 60000x1; wm size; wm size reset; wm size", stdout: ".*Override size: 1440x200\nPhysical size: 720x1280"},
		step{line: "wm density 5", stderr: "Error: density must be >= 72", code: 255},
		step{line: "cmd uimode night; cmd uimode night yes", stdout: "Night mode: no\nNight mode: yes"},
		step{line: "cmd alarm set-timezone Asia/Tokyo; cmd alarm set-timezone ../../etc/passwd; getprop persist.sys.timezone; date +%z", stdout: `Asia/Tokyo\n\+0900`},
		step{line: "cmd location providers add-test-provider gps", stderr: ".*not allowed to perform MOCK_LOCATION.*", code: 255},
		step{line: "appops set 2000 android:mock_location allow; p='cmd location providers'; $p add-test-provider gps; " +
			"$p set-test-provider-location gps --location -33.9,151.2; dumpsys location | grep mock.location", stdout: `.*\[gps -33.900000,151.200000 .*`},
		step{line: "dumpsys battery set level 7; dumpsys battery unplug; dumpsys battery", stdout: ".*UPDATES STOPPED.*AC powered: false.*level: 7\n.*"},
		step{line: "dumpsys battery reset; dumpsys battery | grep -E 'level|UPDATES'", stdout: "  level: 100"},
		step{line: "input keyevent SLEEP; svc power stayon true; dumpsys power | grep mWakefulness=", stdout: "  mWakefulness=Awake"},
		step{line: "dumpsys nope", stderr: "Can't find service: nope"},
		step{line: "pm frob", stdout: "Unknown command: frob", code: 255},
	)
}

func TestFilesAndSockets(t *testing.T) {
	_, conn := simtest.Boot(t, func(c *simdroid.Config) { c.Storage = 1 << 20 })
	play(t, conn,
		step{line: "echo a >/sdcard/f; cat /storage/emulated/0/f; readlink -f /sdcard/f; ls -l /sdcard/f", stdout: `a\n/storage/emulated/0/f\n-rw-rw---- 1 root root 2 [\d-]+ [\d:]+ /sdcard/f`},
		step{line: "chmod 777 /sdcard/f; /sdcard/f", stderr: ".*can't execute: Permission denied", code: 126},
		step{line: "su 0 touch /system/x", stderr: "touch: '/system/x': Read-only file system", code: 1},
		step{line: "echo a >/data/x", stderr: "/system/bin/sh: can't create /data/x: Permission denied", code: 1},
		step{line: "su 0 ls /data/.sim", stderr: "ls: /data/.sim: No such file or directory", code: 1},
		step{line: "cat /dev/zero >/sdcard/big; df -k /data", stdout: `Filesystem +1K-blocks Used Available Use% Mounted on\n\S+ +1024 1024 +0 100% /data`, stderr: ".*No space left on device"},
		step{line: "rm /sdcard/big; df -h /sdcard | tail -1", stdout: `/dev/fuse +1.0M +2 +1.0M +1% /storage/emulated`},
		step{line: "ls -Z", stderr: `ls: Unknown option 'Z' \(see "ls --help"\)`, code: 1},
		step{line: "echo hi | nc -l -p 80 -q 0 & until nc localhost 80 2>/dev/null; do sleep 0.01; done", stdout: "hi"},
		step{line: "nc 127.0.0.1 80", stderr: "nc: connect: Connection refused", code: 1},
		step{line: "sleep 99 & until pidof sleep >/dev/null; do :; done; kill $!; wait $!", code: 143},
		step{line: "ps -A -o PID,NAME | head -2; uname -sm; which su", stdout: "  PID NAME\n    1 init\nLinux x86_64\n/system/xbin/su"},
	)
}

func TestLogcat(t *testing.T) {
	_, conn := simtest.Boot(t)
	play(t, conn,
		step{line: "logcat -c; log -t A -p d one; log -t B -p e two; log -t A -p w three; logcat -d -v tag",
			stdout: "--------- beginning of main\nD/A       : one\nE/B       : two\nW/A       : three"},
		step{line: "logcat -b main -v raw -t 2", stdout: "two\nthree"},
		step{line: "logcat -b main -v raw -ds A", stdout: "one\nthree"},
		step{line: "logcat -b main -v raw -d A:W '*:E'", stdout: "two\nthree"},
		step{line: "logcat -b main -v raw -d -e '^t.o'; logcat -d --pid=1", stdout: "two"},
		step{line: "logcat -b main -v raw -s C -m 1 & log -t C later; wait", stdout: "later"},
		step{line: "logcat -v nope", stderr: "logcat: Invalid -v 'nope'.", code: 1},
		step{line: "x=$(seq 999); for i in $(seq 200); do log $i $x; done; logcat -b main -d -v raw | wc -l", stdout: `6\d`},
	)
}

func TestScreenshotFormatsAgree(t *testing.T) {
	_, conn := simtest.Boot(t)
	// The status bar's clock may tick between two captures, but not twice.
	raws := []string{must(t, conn, "screencap")}
	img, err := png.Decode(strings.NewReader(must(t, conn, "screencap /sdcard/s.png && cat /sdcard/s.png")))
	if err != nil {
		t.Fatal(err)
	}
	raws = append(raws, must(t, conn, "screencap"))
	rgba := image.NewRGBA(img.Bounds())
	draw.Draw(rgba, rgba.Rect, img, image.Point{}, draw.Src)
	header, _ := binary.Append(nil, binary.LittleEndian, []int32{720, 1280, 1, 1})
	if want := string(header) + string(rgba.Pix); want != raws[0] && want != raws[1] {
		t.Error("the PNG and the raw capture differ")
	}
}

func TestDumpToTheTerminalNeedsOne(t *testing.T) {
	_, conn := simtest.Boot(t)
	const line, done = "uiautomator dump /dev/tty", "UI hierchary dumped to: /dev/tty\n"
	if got := must(t, conn, line); got != done {
		t.Errorf("without a terminal: %q", got)
	}
	stream, err := adb.Exec(t.Context(), conn, line)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	if got, _ := io.ReadAll(stream); !bytes.HasPrefix(got, []byte("<?xml")) || !bytes.HasSuffix(got, []byte("</hierarchy>"+done)) {
		t.Errorf("with a terminal: %q", got)
	}
}

func BenchmarkCommand(b *testing.B) {
	_, conn := simtest.Boot(b)
	for _, line := range []string{"true", "input tap 1 1", "uiautomator dump", "screencap -p"} {
		b.Run(line, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(b, conn, line)
			}
		})
	}
}

// A program that panics costs only its process, and says so. None may.
func TestNoArgumentsCrashAProgram(t *testing.T) {
	_, conn := simtest.Boot(t)
	commands := strings.Split("am start,am broadcast,am force-stop,pm list packages,pm path,pm grant,pm install,pm install-write,pm resolve-activity,"+
		"pm query-activities,pm uninstall,input,input text,input tap,input keyevent,input keycombination,wm size,wm density,wm user-rotation,settings,"+
		"settings get,settings put global,appops set,cmd,cmd location providers,cmd uimode,cmd alarm set-timezone,dumpsys,dumpsys window,dumpsys activity,"+
		"dumpsys battery,dumpsys package,logcat -d,monkey,screencap,uiautomator dump,getprop,setprop,su,svc,toybox,"+
		"cut,date,dd,df,dirname,env,find,grep,head,kill,log,ls,nc,printf,ps,readlink,stat,tail,timeout,tr,chmod,cp,mv,base64", ",")
	words := []string{"", "-", "--", "-p", "-n", "-d", "-c", "-f", "-t", "-S", "-v", "--user", "0", "1", "-1", "/", "a/", "%", ":", ",", "=", "é", "\xff", notes, "/sdcard/f"}
	rapid.Check(t, func(rt *rapid.T) {
		var lines []string
		for range 10 {
			args := rapid.SliceOfN(rapid.SampledFrom(words), 0, 4).Draw(rt, "args")
			lines = append(lines, rapid.SampledFrom(commands).Draw(rt, "command")+" "+adb.Quote(args...)+" >/dev/null")
		}
		line := strings.Join(lines, "; ")
		if r := runWith(t, conn, line, nil); strings.Contains(r.stderr, "a fault in the simulator") {
			rt.Fatalf("%s\n%s", line, r.stderr)
		}
	})
}

// Services keep their arguments, outside the limit on the shell's memory.
func TestServicesRefuseHugeArguments(t *testing.T) {
	_, conn := simtest.Boot(t)
	play(t, conn,
		step{line: "am start -d notes://new/$(yes | head -n 100000 | tr -d '\\n') >/dev/null"},
		step{line: "am start -d notes://new/$(yes | head -n 140000 | tr -d '\\n')", stderr: "cmd: Failure calling service activity: Failed transaction .*", code: 2},
	)
}

func TestAmStartExitsWithZeroOnAnErrorUpToAndroid14(t *testing.T) {
	for version, code := range map[string]int{"9": 0, "14": 0, "15": 1} {
		_, conn := simtest.Boot(t, func(c *simdroid.Config) { c.Version = version })
		play(t, conn, step{line: "am start -n a.b/.C >/dev/null", stderr: "Error type 3\n.* does not exist.", code: code})
	}
}

func TestDisablingAnApp(t *testing.T) {
	dir := t.TempDir()
	android, conn := simtest.Boot(t, dataDir(dir))
	play(t, conn,
		step{line: "monkey -p " + notes + " 1 >/dev/null; pm disable " + notes, stderr: ".*Shell cannot change component state for " + notes + "/null to 2.*", code: 255},
		step{line: "pm disable-user a.b", stderr: ".*Unknown package: a.b.*", code: 255},
		step{line: "pm enable", stderr: "Error: no package or component specified", code: 1},
		step{line: "pm disable-user --user 0 " + notes + "; pidof " + notes, stdout: "Package " + notes + " new state: disabled-user", code: 1},
	)
	android.Close()
	_, conn = simtest.Boot(t, dataDir(dir))
	const visible = "pm list packages -e notes; pm resolve-activity --components " + notes + "; uiautomator dump >/dev/null; grep -c '\"Notes\"' /sdcard/window_dump.xml"
	play(t, conn,
		step{line: "pm list packages -d; pm list packages notes", stdout: "package:" + notes + "\npackage:" + notes},
		step{line: visible, stdout: "No activity found\n0", code: 1},
		step{line: "pm default-state " + notes + "; " + visible, stdout: "Package " + notes + " new state: default\npackage:" + notes + "\n" + notes + "/.*\n1"},
	)
}
