package control_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

var one = api.Selection{Selector: "1"}

func TestShellLimits(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "control.shell_output_kb=1")
	f.Boot(1)
	if out := f.Done(f.Shell(t.Context(), dt.Command(1, "seq", "10000"))).Output[1].Shell; len(out.Stdout) != 1024 || !out.Truncated {
		t.Errorf("kept %d bytes, truncated %v", len(out.Stdout), out.Truncated)
	}
	dt.Refused(f.Shell(t.Context(), dt.Command(1, "echo", strings.Repeat("'", 20_000))))(t, api.CodeTooLarge, "push a script")
	dt.Refused(f.Shell(t.Context(), dt.Command(1, "echo", "a\x00b")))(t, api.CodeValidation, "NUL")
	if got := f.Ended(f.Shell(t.Context(), dt.Command(1, "ls | wc -l"))); !strings.Contains(got.Results[1].Detail, "sh -c") || got.Title != "shell ls" {
		t.Errorf("a line as one argument: %+v", got)
	}

	denied := dt.Command(1, "sh", "-c", "false && iptables -F; echo ran")
	dt.Refused(f.Shell(t.Context(), denied))(t, api.CodeNeedsForce, "iptables")
	forced := denied
	forced.Force = true
	f.Done(f.Shell(t.Context(), forced))
	f.Set("control.shell_denylist=false")
	f.Done(f.Shell(t.Context(), denied))
}

func TestATapFollowsTheRotation(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	f.Faults(2, "rotated")
	both := api.InputTarget{IDs: []int{1, 2}}
	got := dt.Must(f.Tap(t.Context(), api.TapRequest{InputTarget: both, X: 1, Y: 0.5}))(t).Results
	if got[1].Detail != "tapped (479,427)" || got[2].Detail != "tapped (853,240)" {
		t.Errorf("got %+v", got)
	}
	got = dt.Must(f.Tap(t.Context(), api.TapRequest{InputTarget: both, X: 600, Y: 10, Normalized: new(false)}))(t).Results
	if !strings.Contains(got[1].Detail, "now 480x854") || !got[2].OK {
		t.Errorf("in pixels: %+v", got)
	}
}

func TestAFailedPushLosesNothing(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "control.max_transfer_mb=1")
	f.Boot(2)
	const mib = 1 << 20
	for _, selector := range []string{"1", "1,2"} {
		f.Done(f.Push(t.Context(), selector, dt.File("f", "old"), client.PushOptions{}))
		for _, body := range []io.Reader{
			strings.NewReader(strings.Repeat("x", mib+1)),
			io.MultiReader(strings.NewReader(strings.Repeat("x", mib/2)), iotest.ErrReader(errors.New("unreadable"))),
		} {
			if got, err := f.Push(t.Context(), selector, client.Upload{Name: "f", Body: body, Size: -1}, client.PushOptions{}); err == nil && got.Results[1].Code != api.CodeTooLarge {
				t.Errorf("%s: %+v", selector, got.Results)
			}
			dt.Eventually(t, "only the old file is left", func() bool {
				return len(dt.Must(f.Tasks(t.Context(), true, 0))(t).Tasks) == 0 && f.Sh(1, "cd /sdcard/Download; ls -A; cat f") == "f\nold" &&
					len(dt.Must(os.ReadDir(f.Home.Path("run", "uploads")))(t)) == 0
			})
		}
		f.Done(f.Push(t.Context(), selector, dt.File("f", strings.Repeat("x", mib)), client.PushOptions{}))
	}

	if n := dt.Must(f.Pull(t.Context(), 2, "/sdcard/Download/f", io.Discard))(t); n != mib {
		t.Errorf("pulled %d bytes", n)
	}
	f.Sh(2, "echo >> /sdcard/Download/f; : > /sdcard/empty")
	dt.Refused(f.Pull(t.Context(), 2, "/sdcard/Download/f", io.Discard))(t, api.CodeTooLarge, "control.max_transfer_mb")
	dt.Must(f.Pull(t.Context(), 2, "/sdcard/empty", io.Discard))(t)
	if n, err := f.Pull(t.Context(), 2, "/dev/zero", io.Discard); err == nil || n > mib {
		t.Errorf("an endless file: %d bytes, %v", n, err)
	}
}

func TestPushAsAForm(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	for i, c := range []struct {
		order   string
		arrives bool
	}{{"selector remote file", true}, {"file selector remote", true}, {"remote file selector", true}, {"selector file remote", true}, {"selector file remote submit", true}, {"selector elsewhere file remote", false}} {
		var body bytes.Buffer
		form, folder := multipart.NewWriter(&body), fmt.Sprintf("/sdcard/in%d/", i)
		var err error
		for part := range strings.FieldsSeq(c.order) {
			switch part {
			case "file":
				fmt.Fprint(dt.Must(form.CreateFormFile("file", "../a b.txt"))(t), "content")
			case "elsewhere":
				err = errors.Join(err, form.WriteField("remote", "/sdcard/Download/"))
			default:
				err = errors.Join(err, form.WriteField(part, map[string]string{"selector": "1", "remote": folder}[part]))
			}
		}
		if err := errors.Join(err, form.Close()); err != nil {
			t.Fatal(err)
		}
		answer := f.Raw("POST /api/files/push", body.String(), dt.Bearer(f.Token), "Content-Type: "+form.FormDataContentType())
		got := f.Sh(1, "cat '"+folder+"a b.txt' '/sdcard/Download/a b.txt' 2>/dev/null; true")
		if c.arrives && got != "content" || !c.arrives && (got != "" || !strings.Contains(answer.Body, "comes too late")) {
			t.Errorf("%s: got %q after %+v", c.order, got, answer)
		}
	}
}

func TestAnAppsLife(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	sideload := func(options lab.APKOptions) (api.Installation, error) {
		return f.Sideload(t.Context(), "all", dt.File("app.apk", string(dt.Must(os.ReadFile(lab.APK(t, options)))(t))), client.SideloadOptions{})
	}
	dt.Refused(f.Sideload(t.Context(), "all", dt.File("notes.txt", "hello"), client.SideloadOptions{}))(t, api.CodeValidation, `"notes.txt": not an APK`)
	dt.Refused(sideload(lab.APKOptions{NeedsSplits: true, Unsigned: true}))(t, api.CodeValidation, "split")
	installed := dt.Must(sideload(lab.APKOptions{VersionCode: 7}))(t)
	f.Done(installed.Task, nil)
	if got := dt.Must(f.Apps(t.Context(), 2, true))(t).Apps; !strings.Contains(fmt.Sprint(got), "{com.example.app 7 ") {
		t.Errorf("got %v", got)
	}

	app := api.AppRequest{Selection: one, Package: installed.Package}
	inFront := func() bool {
		return strings.HasPrefix(dt.Must(f.DeviceInfo(t.Context(), 1))(t).Foreground, app.Package+"/")
	}
	if f.Done(f.LaunchApp(t.Context(), api.LaunchRequest{AppRequest: app})); !inFront() {
		t.Error("it did not come up")
	}
	if log := dt.Must(f.Logcat(t.Context(), 1, client.LogcatOptions{Filter: app.Package}))(t); len(log.Lines) == 0 {
		t.Error("its start is not in the log")
	}
	if f.Done(f.StopApp(t.Context(), app)); inFront() {
		t.Error("it did not stop")
	}
	f.Done(f.ClearApp(t.Context(), app))
	f.Done(f.UninstallApp(t.Context(), api.UninstallRequest{AppRequest: app}))
	if got := f.Ended(f.LaunchApp(t.Context(), api.LaunchRequest{AppRequest: app})).Results[1]; got.Code != api.CodeNotFound {
		t.Errorf("launching it now: %+v", got)
	}
}

func TestSettingsReachTheDevice(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Boot(1)
	for question, c := range map[string]struct {
		task api.Task
		want string
	}{
		"getprop persist.sys.locale":                 {f.Done(f.SetLocale(ctx, api.LocaleRequest{Selection: one, Locale: "de-DE", Restart: true})), "de-DE"},
		"getprop persist.sys.timezone":               {f.Done(f.SetTimezone(ctx, api.TimezoneRequest{Selection: one, Timezone: "Asia/Tokyo"})), "Asia/Tokyo"},
		"dumpsys location":                           {f.Done(f.SetGeo(ctx, api.GeoRequest{Selection: one, Lat: -33.5, Lon: 151.25})), "-33.5"},
		"settings get global http_proxy":             {f.Done(f.SetProxy(ctx, api.ProxyRequest{Selection: one, Proxy: "127.0.0.1:8080"})), "127.0.0.1:8080"},
		"settings get global window_animation_scale": {f.Done(f.SetAnimations(ctx, api.ToggleRequest{Selection: one})), "0"},
		"cmd uimode night":                           {f.Done(f.SetDarkMode(ctx, api.ToggleRequest{Selection: one, Enabled: true})), "yes"},
		"settings get system font_scale":             {f.Done(f.SetFontScale(ctx, api.FontScaleRequest{Selection: one, Scale: 1.3})), "1.3"},
	} {
		if got := f.Sh(1, question); !strings.Contains(got, c.want) {
			t.Errorf("after %s, %s says %q", c.task.Title, question, got)
		}
	}

	const link = "https://example.invalid/?a=1&b=$(c)#d'"
	f.Done(f.OpenURL(ctx, api.OpenURLRequest{Selection: one, URL: link}))
	if got := dt.Must(f.Screen(ctx, 1, client.ScreenOptions{Find: "text:" + link}))(t); len(got.Elements) == 0 {
		t.Errorf("the link did not arrive whole: %+v", got)
	}
	dt.Refused(f.SetTimezone(ctx, api.TimezoneRequest{Selection: one, Timezone: "a; b"}))(t, api.CodeValidation, "")
}
