package selftest

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/lab"
)

const openNotes = "am start -W -a android.intent.action.MAIN -c android.intent.category.LAUNCHER dev.superfarm.notes"

func TestPassesAndLeavesNoTrace(t *testing.T) {
	for name, c := range map[string]struct{ version, setup, faults string }{
		"at home":      {"9", "true", ""},
		"in an app":    {"12", openNotes, "no-root"},
		"in Settings":  {"13", "am start -W -a android.settings.DATE_SETTINGS", "work-profile,no-resize"},
		"asleep":       {"14", "true", "asleep,locked"},
		"locked":       {"10", "true", "locked"},
		"redroid":      {"15", "true", ""},
		"on its side":  {"16", "true", "rotated,screencap-warning"},
		"slow to draw": {"11", openNotes, "slow=300ms,animate=400ms"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := boot(t, func(config *simdroid.Config) {
					if config.Version = c.version; name == "redroid" {
						asRedroid(t, true)(config)
					}
				})
				p.sh(c.setup)
				p.fault(c.faults)
				before, changed := p.state(), false
				p.onCheck = func(id string) { changed = changed || id == "clear" && p.state() != before }
				report := p.selftest(t.Context())
				// What is not tried is never called ok.
				others := map[string]api.CheckStatus{"killswitch": api.CheckSkip, "shield": api.CheckWarn}
				if name != "redroid" {
					for _, id := range []string{"disable", "boot_args", "adb_key", "resolver", "shield"} {
						others[id] = api.CheckSkip
					}
				}
				if !strings.Contains(c.faults, "locked") {
					others["wake"] = api.CheckSkip
				}
				if p.sh("command -v screenrecord; true") == "" {
					others["maestro"] = api.CheckWarn
				}
				for _, c := range report.Checks {
					if want, other := others[c.ID]; other && c.Status != want || !other && c.Status != api.CheckOK {
						t.Errorf("%+v", c)
					}
				}
				if !report.Passed || report.Device["android"] != c.version || !changed {
					t.Errorf("passed %v on %v; the state showed the selftest's work: %v", report.Passed, report.Device, changed)
				}
				if diff := cmp.Diff(before, p.state()); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}

func TestCancellingLeavesNoTrace(t *testing.T) {
	for _, id := range []string{"files", "sockets", "sdcard", "folders", "new_setting", "disable", "wake", "launch", "dump", "swipe", "tap", "type", "clear", "server", "unicode"} {
		t.Run(id, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := boot(t, asRedroid(t, true))
				p.sh("input keyevent SLEEP")
				before := p.state()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				p.fault("slow=100ms")
				p.rewrite = func(check, service string) string {
					if check == id {
						cancel()
					}
					return service
				}
				report := p.selftest(ctx)
				if report.Passed || result(report, "restore").Status != api.CheckOK {
					t.Errorf("%+v", report)
				}
				if diff := cmp.Diff(before, p.state()); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}

// Each control replaces part of the services that one check opens.
func TestEachCheckCanFail(t *testing.T) {
	controls := map[string][2]string{
		"shell":      {"command -v", "exit; "},
		"shell_v2":   {}, // its feature is taken away instead
		"exit_code":  {"exit 7", "exit 0"},
		"quoting":    {"'*'", "*"},
		"parallel":   {"echo 5", "echo 6"},
		"files":      {"mv -f", "true"},
		"binary":     {"exec:cat", "exec:echo; cat"},
		"sockets":    {"tcp:", "tcp:9"},
		"identity":   {"$PPID", "other"},
		"android":    {"getprop sys.boot_completed", "true"},
		"props":      {"getprop", "getprop | grep -v version.sdk"},
		"display":    {"DisplayInfo=", "nothing"},
		"power":      {"dumpsys power", "true"},
		"battery":    {"dumpsys battery", "true"},
		"camera":     {"dumpsys media.camera", "true"},
		"storage":    {"df -k", "true"},
		"sdcard":     {"mv -f", "rm -f"},
		"folders":    {"mkdir -p", "f() { touch ${1%/inner}; }; f"},
		"packages":   {"--show-versioncode", ""},
		"settings":   {"settings get", "settings fetch"},
		"logcat":     {"log -t", "true"},
		"receipt":    {"echo $s >>", ": >>"},
		"install":    {"cmd package", "echo Success; true"},
		"wake":       {"input keyevent", "true"},
		"foreground": {"dumpsys window displays", "echo mFocusedApp=null"},
		"launch":     {"am start", "echo Status: ok; true"},
		"launcher":   {"cmd package", "true"},
		"screenshot": {"dumpsys display", "echo 'mBaseDisplayInfo=, real 9 x 9,'"},
		"dump":       {"uiautomator", "true"},
		"bounds":     {"dumpsys display", "echo 'mBaseDisplayInfo=, real 9 x 9,'"},
		"swipe":      {"input swipe", "true"},
		"tap":        {"input tap", "true"},
		"keyboard":   {"input_method", "nothing"},
		"type":       {"#", ""},
		"clear":      {" 67", ""},
		"server":     {}, // its download never ends instead
		"readers":    {"wm size; uiautomator", "echo Physical size: 9x9; uiautomator"},
		"unicode":    {"tcp:6790", "tcp:9"},
		"key":        {"input keyevent", "true"},
		"revisit":    {"uiautomator dump", "input keyevent 3; uiautomator dump"},
		"restore":    {"input keyevent 4", "true"},

		"terminal": {"pty:", "pty:true"},
		"follow":   {"log -t", "true"},
		"frame":    {"raw:screencap", `raw:f() { if [ $# = 0 ]; then printf '\1\0\0\0\1\0\0\0\1\0\0\0....RGBA'; else screencap "$@"; fi; }; f`},

		"reach":       {"dumpsys window displays", "echo mCurrentFocus=null"},
		"jobs":        {"$?", "0"},
		"android_id":  {"android_id", "nothing"},
		"build":       {"sha256sum", "md5sum"},
		"fit":         {"dumpsys package", "true"},
		"session":     {"install-commit", "install-abandon"},
		"gallery":     {"content query", "true"},
		"maestro":     {"airplane-mode", "nothing"},
		"new_setting": {"settings put", "true"},
		"clean":       {"dumpsys settings", "true"},
		"disable":     {"disable-user", "enable"},
		"boot_args":   {"wm density", "echo Physical density: 320"},
		"resolver":    {".invalid", ".other"},
		"killswitch":  {"192.0.2.", "198.19.0."},
		"shield":      {"exit 9", "true"},
		"adb_key":     {}, // its adbd lets anyone in instead
	}
	docs, err := os.ReadFile("../../../docs/selftest.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range append(checks(), restoration) {
		t.Run(c.id, func(t *testing.T) {
			control, has := controls[c.id]
			if !has || !strings.Contains(string(docs), "`"+c.id+"`") {
				t.Fatal("the check needs a control, and a place in the docs")
			}
			synctest.Test(t, func(t *testing.T) {
				var sidecar baitCounter
				p := boot(t, asRedroid(t, c.id != "adb_key"), sidecar.wire)
				p.network = sidecar.network(api.NetVPN, Drill{}, nil)
				p.sh("input keyevent SLEEP")
				if c.id == "shell_v2" {
					p.features = nil
				}
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				p.helper = slowHelper(time.Hour)
				reached := false
				p.onCheck = func(id string) { // the checks after it are of no interest
					if reached {
						cancel()
					}
					if reached = id == c.id; reached && id == "server" {
						p.fault("no-server")
					}
				}
				p.rewrite = func(check, service string) string {
					if check == c.id || c.id == "android" {
						return strings.ReplaceAll(service, control[0], control[1])
					}
					return service
				}
				report := p.selftest(ctx)
				for _, got := range report.Checks {
					if failed := got.Status == api.CheckFail; failed != (got.ID == c.id) || failed && (got.Detail == "" || got.Fix == "") {
						t.Errorf("%+v", got)
					}
				}
				if report.Passed {
					t.Error("the selftest passed")
				}
			})
		})
	}
}

func TestEndsInFiveMinutesWhateverHangs(t *testing.T) {
	for _, from := range []string{"shell", "files", "battery", "dump", "type"} {
		t.Run(from, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := boot(t)
				p.onCheck = func(id string) {
					if id == from {
						p.fault("hang")
					}
				}
				start := time.Now()
				report := p.selftest(t.Context())
				if took := time.Since(start); took > 5*time.Minute || report.Passed || result(report, from).Detail != "no answer in time" {
					t.Errorf("after %s: %+v", took, report)
				}
			})
		})
	}
}

// slowHelper is a download that takes a while, and then fails.
func slowHelper(takes time.Duration) func(context.Context, string) (io.ReadCloser, error) {
	return func(ctx context.Context, _ string) (io.ReadCloser, error) {
		if err := pause.For(ctx, takes); err != nil {
			return nil, err
		}
		return nil, io.ErrUnexpectedEOF
	}
}

func TestASlowDeviceAndASlowDownloadGetTheirTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := boot(t)
		p.helper = slowHelper(time.Minute)
		p.fault("slow=500ms,no-server")
		if report := p.selftest(t.Context()); !report.Passed || result(report, "server").Status != api.CheckWarn || report.Millis < 100_000 {
			t.Errorf("%+v", report)
		}
	})
}

// Each fault lasts for one check, on a device that is otherwise well.
func TestAFaultOfTheDeviceFailsItsCheck(t *testing.T) {
	for id, fault := range map[string]string{
		"shell": "garbage", "files": "storage-full", "folders": "storage-full", "install": "garbage", "foreground": "garbage",
		"screenshot": "garbage", "dump": "null-root=1", "type": "input-denied", "readers": "broken-server", "unicode": "broken-server",
	} {
		t.Run(id, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := boot(t)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				reached := false
				p.onCheck = func(now string) {
					if p.fault(); reached {
						cancel()
					}
					if reached = now == id; reached {
						p.fault(fault)
					}
				}
				for _, got := range p.selftest(ctx).Checks {
					if (got.Status == api.CheckFail) != (got.ID == id) {
						t.Errorf("%+v", got)
					}
				}
			})
		})
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for fault, want := range map[string]api.Check{
		"secure-lock":  {ID: "wake", Status: api.CheckSkip, Detail: "the device is locked with a PIN, pattern or password"},
		"input-denied": {ID: "tap", Status: api.CheckFail, Detail: reasons["input_denied"]},
		"never-idle":   {ID: "dump", Status: api.CheckFail, Detail: reasons["not_idle"]},
		"storage-full": {ID: "files", Status: api.CheckFail, Detail: reasons["storage"]},
		"garbage":      {ID: "shell", Status: api.CheckFail},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := boot(t)
			p.fault(fault)
			if got := result(p.selftest(t.Context()), want.ID); got.Status != want.Status || !strings.HasPrefix(got.Detail, want.Detail) {
				t.Errorf("%s: %+v", fault, got)
			}
		})
	}
}

func TestALostConnectionSkipsTheRest(t *testing.T) {
	p := boot(t)
	p.onCheck = func(id string) {
		if id == "battery" {
			p.Close()
		}
	}
	report := p.selftest(t.Context())
	if battery, next := result(report, "battery"), result(report, "storage"); report.Passed ||
		battery.Status != api.CheckFail || next.Status != api.CheckSkip || next.Detail != "the connection was lost" {
		t.Errorf("%+v", report)
	}
}

func TestNoInputReachesAnotherApp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := boot(t)
		p.onCheck = func(id string) {
			if id == "dump" {
				p.sh(openNotes)
			}
		}
		p.rewrite = func(check, service string) string {
			if strings.Contains(service, ":input ") {
				t.Errorf("%s sent %s", check, service)
			}
			return service
		}
		if tap := result(p.selftest(t.Context()), "tap"); tap.Detail != string(errLeftSettings) {
			t.Errorf("%+v", tap)
		}
	})
}

func TestReportHasNoPersonalData(t *testing.T) {
	const complaint = "echo Error: PLANTED com.planted.app; echo java.lang.IllegalStateException: PLANTED >&2; exit 1; "
	ids := []string{""}
	for _, c := range append(checks(), restoration) {
		ids = append(ids, c.id)
	}
	var reports strings.Builder
	for _, id := range ids { // once with all well, and once with each check's commands complaining
		synctest.Test(t, func(t *testing.T) {
			p := boot(t, func(c *simdroid.Config) { c.Serial, c.AndroidID = "PLANTED123", "feedfacefeedface" })
			p.sh("settings put global device_name PLANTED; log -t PLANTED me@planted.example; " + openNotes)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			reached := false
			p.onCheck = func(now string) {
				if reached {
					cancel()
				}
				reached = now == id
			}
			p.rewrite = func(check, service string) string {
				if check == id {
					return strings.Replace(service, "raw:", "raw:"+complaint, 1)
				}
				return service
			}
			if err := json.NewEncoder(&reports).Encode(p.selftest(ctx)); err != nil {
				t.Fatal(err)
			}
		})
	}
	for _, planted := range []string{"planted", "feedface", "dev.superfarm", "internet"} {
		if strings.Contains(strings.ToLower(reports.String()), planted) {
			t.Errorf("a report holds %q", planted)
		}
	}
	if !strings.Contains(reports.String(), "exit code 1, java.lang.IllegalStateException") {
		t.Error("the complaints never reached a check")
	}
}

func TestFindsTheSearchBarOfRealSettings(t *testing.T) {
	data, err := os.ReadFile(lab.Corpus(t, "screens", "appium-python-client-shadows-page-settings.xml"))
	if err != nil {
		t.Fatal(err)
	}
	screen, err := uitree.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	if n := (&trial{screen: screen}).first(isSearch); n == nil || n.ID != "com.android.settings:id/search_action_bar" {
		t.Errorf("found %+v", n)
	}
}

func TestRealAdbd(t *testing.T) {
	conn, err := adb.Dial(t.Context(), lab.ADBD(t).Address, adb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	want := api.CheckOK
	for _, c := range Run(t.Context(), device.New(conn), Options{Reverse: conn.Reverse}).Checks {
		switch c.ID { // the checks of the transport come first
		case "android":
			want = api.CheckFail
		case "props":
			want = api.CheckSkip
		case "restore":
			want = api.CheckOK
		}
		if c.Status != want {
			t.Errorf("%+v, want %s", c, want)
		}
	}
}

func TestAnAndroidIDThatWasCopiedIsNoticed(t *testing.T) {
	p := boot(t, func(c *simdroid.Config) { c.AndroidID = "0123456789abcdef" })
	for given, want := range map[string]api.CheckStatus{"0123456789abcdef": api.CheckOK, "fedcba9876543210": api.CheckWarn} {
		got, err := (&trial{dev: device.New(p), opts: Options{AndroidID: given}}).androidID(t.Context())
		if err != nil || got.status != want {
			t.Errorf("given %s: %+v, %v", given, got, err)
		}
	}
}
