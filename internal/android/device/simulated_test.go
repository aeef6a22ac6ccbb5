package device

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

const notes = "dev.superfarm.notes"

// simulated runs a test on a simulated Android with some faults, on a clock that waits for nothing.
func simulated(t *testing.T, version, faults string, test func(*testing.T, *Device)) {
	t.Run(version+" "+faults, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			parsed, err := simdroid.ParseFaults([]string{faults})
			must(t, err)
			_, conn := simtest.Boot(t, func(c *simdroid.Config) { c.Version, c.Faults, c.Seed = version, parsed, 1 })
			test(t, New(conn))
		})
	})
}

// find returns the node with an id or a description.
func find(t *testing.T, d *Device, name string) *uitree.Node {
	t.Helper()
	tree, err := d.Dump(t.Context())
	must(t, err)
	i := slices.IndexFunc(tree.Nodes, func(n *uitree.Node) bool { return n.Desc == name || strings.HasSuffix(n.ID, "/"+name) })
	if i < 0 {
		t.Fatalf("%s is not on screen", name)
	}
	return tree.Nodes[i]
}

func TestAppsAreListedBesideAClosedProfile(t *testing.T) {
	simulated(t, "13", "work-profile", func(t *testing.T, d *Device) {
		out, err := d.Run(t.Context(), Command{Argv: []string{"pm", "list", "packages"}})
		if err != nil || len(out.Stdout) > 0 || out.ExitCode == 0 {
			t.Fatalf("the profile is not in the way: %+v, %v", out, err)
		}
		some, err := d.Packages(t.Context(), false)
		must(t, err)
		all, err := d.Inventory(t.Context())
		must(t, err)
		for _, list := range [][]Package{some, all} {
			equal(t, "Notes is listed", slices.ContainsFunc(list, func(p Package) bool { return p.Name == notes }), true)
		}
	})
}

func TestAPushMakesFoldersThatAdbdCannot(t *testing.T) {
	simulated(t, "9", "", func(t *testing.T, d *Device) {
		if _, err := adb.Push(t.Context(), d.Opener(), strings.NewReader("x"), TempDir+"/a/b/file", 0o644, time.Time{}); !errors.Is(err, fs.ErrPermission) {
			t.Fatalf("adbd by itself: %v", err)
		}
		_, size, err := d.Push(t.Context(), strings.NewReader("x"), TempDir+"/c/d/", "file", 0o644)
		must(t, err)
		equal(t, "size", size, 1)
	})
}

func TestWritingANote(t *testing.T) {
	for version, faults := range map[string]string{"9": "asleep,locked", "10": "rotated", "12": "animate=300ms,slow=100ms", "14": "null-root=0.2", "16": "no-root"} {
		simulated(t, version, faults, func(t *testing.T, d *Device) {
			ctx := t.Context()
			must(t, errOf(d.Prepare(ctx)))
			started, err := d.Launch(ctx, notes, "")
			must(t, err)
			front, err := d.Foreground(ctx)
			must(t, err)
			equal(t, "in front", front, started)

			must(t, d.Tap(ctx, find(t, d, "New note").Center()))
			must(t, d.Tap(ctx, find(t, d, "body").Center()))
			empty := find(t, d, "body").Text
			shown, err := d.KeyboardShown(ctx)
			must(t, err)
			equal(t, "keyboard", shown, true)
			text := "-n 100%sure $(x) 'y'\nsecond " + strings.Repeat("long ", 30) + "\nthird"
			must(t, d.Type(ctx, text))
			equal(t, "typed", find(t, d, "body").Text, text)
			must(t, d.Key(ctx, slices.Repeat([]Keycode{21}, 170)...)) // left, to the first line
			must(t, d.ClearField(ctx, len(text)))
			equal(t, "cleared", find(t, d, "body").Text, empty)

			must(t, d.ForceStop(ctx, notes))
			must(t, d.ClearData(ctx, notes))
			if front, err = d.Foreground(ctx); err != nil || front.Package == notes {
				t.Errorf("after stopping, %v is in front (%v)", front, err)
			}
			log, err := d.Logcat(ctx, LogcatOptions{Filter: "for top-activity", Lines: 1})
			if err != nil || len(log) != 1 || !strings.Contains(log[0].Message, notes) {
				t.Errorf("the log has %+v (%v)", log, err)
			}
		})
	}
}

func TestGeometryAgrees(t *testing.T) {
	for faults, want := range map[string]Display{"": {720, 1280, 320, 0}, "rotated,screencap-warning": {1280, 720, 320, 1}} {
		simulated(t, "14", faults, func(t *testing.T, d *Device) {
			display, err := d.Display(t.Context())
			must(t, err)
			equal(t, "display", display, want)
			tree, err := d.Dump(t.Context())
			must(t, err)
			shot, err := d.Screenshot(t.Context())
			must(t, err)
			config, err := png.DecodeConfig(bytes.NewReader(shot))
			must(t, err)
			size := image.Pt(want.Width, want.Height)
			equal(t, "dump and screenshot", []image.Point{tree.Size(), {config.Width, config.Height}}, []image.Point{size, size})

			must(t, errOf(d.Run(t.Context(), Command{Argv: []string{"wm", "size", "600x600"}})))
			display, err = d.Display(t.Context())
			must(t, err)
			equal(t, "after a change", display.Width, 600)
		})
	}
}

func TestSimulatedFaults(t *testing.T) {
	for _, c := range []struct {
		fault, method string
		code          api.Code
		want          string
	}{
		{"secure-lock", "Prepare", api.CodeRefused, "PIN"},
		{"battery=4", "Prepare", api.CodeRefused, "4%"},
		{"storage-full", "Prepare", api.CodeRefused, "storage"},
		{"never-idle,no-server", "Dump", api.CodeScreenError, "never stops"},
		{"null-root=1", "Dump", api.CodeScreenError, "no window"},
		{"input-denied", "Tap", api.CodeRefused, "Security settings"},
		{"no-root", "SetLocale", api.CodeRefused, "needs root"},
		{"never-boots", "Launch", api.CodeCommandFailed, "still starting"},
		{"hang", "Screenshot", api.CodeTimeout, "20s"},
		{"drop=1", "Key", api.CodeDeviceUnavailable, "press a key"},
	} {
		for _, version := range []string{"9", "14"} {
			simulated(t, version, c.fault, func(t *testing.T, d *Device) {
				wantError(t, limitedCalls(t.Context(), d)[c.method](), c.code, c.want)
			})
		}
	}
}

func install(t *testing.T, d *Device, text string) {
	installScreen(t, d, `<node class="android.widget.TextView" package="org.example.app" text="`+text+`" bounds="[0,0][720,1280]"/>`)
}

// installScreen installs an app whose one screen is a dump's root node.
func installScreen(t *testing.T, d *Device, root string) {
	model, err := recorded.Load(fstest.MapFS{"app.xml": {Data: []byte(`<hierarchy rotation="0">` + root + `</hierarchy>`)}}, "app.xml")
	must(t, err)
	apk, err := model.Pack()
	must(t, err)
	must(t, d.Install(t.Context(), bytes.NewReader(apk), int64(len(apk)), InstallOptions{Grant: true}))
}

func TestInstallToUninstall(t *testing.T) {
	simulated(t, "9", "emoji-crash,no-server", func(t *testing.T, d *Device) {
		listed := func() bool {
			packages, err := d.Packages(t.Context(), true)
			must(t, err)
			return slices.ContainsFunc(packages, func(p Package) bool { return p.Name == "org.example.app" })
		}
		install(t, d, "Hi 😀")
		equal(t, "installed", listed(), true)
		must(t, errOf(d.Launch(t.Context(), "org.example.app", "")))
		wantError(t, errOf(d.Dump(t.Context())), api.CodeScreenError, "emoji")
		must(t, errOf(d.Screenshot(t.Context())))
		must(t, d.Uninstall(t.Context(), "org.example.app", false))
		equal(t, "installed", listed(), false)
		must(t, d.OpenURL(t.Context(), "HTTPS://example.com/?a=1&b=$(c)#d", ""))
	})
}

func TestSettingsTakeEffect(t *testing.T) {
	for _, version := range []string{"12", "16"} {
		simulated(t, version, "", func(t *testing.T, d *Device) {
			ctx := t.Context()
			for _, err := range []error{
				d.SetLocale(ctx, "de_de", true), d.SetTimezone(ctx, "Asia/Tokyo"), d.SetProxy(ctx, "proxy.test:08080"),
				d.SetAnimations(ctx, false), d.SetDarkMode(ctx, true), d.SetFontScale(ctx, 1.15), d.SetLocation(ctx, -33.85, 151.2, 0),
			} {
				if err != nil {
					t.Error(err)
				}
			}
			out, err := d.Run(ctx, Command{Root: true, Argv: []string{"sh", "-c", `id -u; getprop persist.sys.locale; getprop persist.sys.timezone
				settings get global http_proxy; settings get global animator_duration_scale; settings get secure ui_night_mode; settings get system font_scale`}})
			must(t, err)
			equal(t, "settings", strings.Fields(string(out.Stdout)), []string{"0", "de-DE", "Asia/Tokyo", "proxy.test:8080", "0", "2", "1.15"})
			must(t, d.Reboot(ctx))
		})
	}
}

func TestSimulatedFiles(t *testing.T) {
	simulated(t, "14", "", testFiles)
	simulated(t, "14", "storage-full", func(t *testing.T, d *Device) {
		_, _, err := d.Push(t.Context(), strings.NewReader("x"), "/sdcard/x", "", 0o644)
		wantError(t, err, api.CodeCommandFailed, "too little free storage")
		_, _, err = d.Push(t.Context(), strings.NewReader("x"), "/system/x", "", 0o644)
		wantError(t, err, api.CodeRefused, "/sdcard")
	})
}
