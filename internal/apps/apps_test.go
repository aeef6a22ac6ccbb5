package apps_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/device"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

const (
	pkg    = "com.example.app"
	obb    = "/sdcard/Android/obb/" + pkg + "/main.1." + pkg + ".obb"
	camera = "android.permission.CAMERA"
)

// Signing starts Java, so the tests share a few builds.
var (
	first   = lab.APKOptions{Icon: true, PlayServices: true, Permissions: []string{camera, "android.permission.INTERNET", "android.permission.RECORD_AUDIO"}}
	rebuild = lab.APKOptions{VersionName: "1.0 again"}
	// No Android lists these libraries, and none since 12 asks for them.
	second = lab.APKOptions{VersionCode: 2, VersionName: "2.0", Libraries: []string{"com.google.android.maps", "android.net.ipsec.ike"}}
)

type farm struct {
	*dt.Farm
	t *testing.T
}

func start(t *testing.T, androids int, settings ...string) farm {
	t.Parallel()
	f := farm{dt.Start(t, settings...), t}
	f.Boot(androids)
	return f
}

func (f farm) apk(o lab.APKOptions) string { return lab.APKContent(f.t, o) }

func (f farm) add(content string) api.AddedApp {
	f.t.Helper()
	return dt.Must(f.AddApp(f.t.Context(), dt.File("upload", content)))(f.t)
}

func ensuring(selector, id string) api.EnsureRequest {
	return api.EnsureRequest{Selection: api.Selection{Selector: selector}, AppID: id}
}

// ensure checks how it ends on each of the Androids from 1 on.
func (f farm) ensure(want ...string) {
	f.t.Helper()
	done := f.Done(f.EnsureApp(f.t.Context(), ensuring(fmt.Sprint("1-", len(want)), pkg)))
	for i, words := range want {
		f.has(done.Results[i+1].Detail, words)
	}
}

func (f farm) sideload(selector, content string, o client.SideloadOptions) api.Result {
	f.t.Helper()
	in, err := f.Sideload(f.t.Context(), selector, dt.File("app", content), o)
	done := f.Ended(in.Task, err)
	return done.Results[done.Targets[0]]
}

func (f farm) has(text, words string) {
	f.t.Helper()
	if !strings.Contains(text, words) {
		f.t.Errorf("%q lacks %q", text, words)
	}
}

func (f farm) listed() api.Library { return dt.Must(f.Library(f.t.Context()))(f.t) }

func (f farm) game(data string) string {
	split := func(name string) string { return f.apk(lab.APKOptions{Split: name}) }
	return lab.Zip(f.t, zip.Deflate, "manifest.json", `{"package_name":"`+pkg+`"}`, "a.apk", f.apk(first), "b.apk", split("config.x86_64"),
		"c.apk", split("config.arm64_v8a"), "d.apk", split("config.de"), strings.TrimPrefix(obb, "/sdcard/"), data)
}

func TestABundleIsInstalledAndKeptWhole(t *testing.T) {
	f := start(t, 2)
	added := f.add(f.game("levels")).App
	if added.ID != pkg+"-1" || added.Format != api.FormatXAPK || added.Label != "Example" || added.Signer.Subject != "CN=test" || len(added.Parts) != 5 || !added.Icon {
		t.Errorf("got %+v", added)
	}
	var icon bytes.Buffer
	dt.Must(f.AppIcon(t.Context(), added.ID, &icon))(t)
	f.has(icon.String(), "PNG")

	f.Sh(2, "settings put system system_locales en-US,de-DE")
	f.ensure("with config.x86_64, main.1", "with config.x86_64, config.de, main.1")
	f.has(f.Sh(1, "cat "+obb+"; pm path "+pkg+" | wc -l"), "levels2")
	f.ensure("up to date", "up to date")

	f.Sh(1, "rm "+obb)
	f.Sh(2, "echo -n LEVELS >"+obb)
	f.ensure("restored main.1", "restored main.1")
	f.has(f.Sh(2, "cat "+obb), "levels")

	// A language that is wanted brings its split; one that is no longer wanted does no harm.
	f.Sh(1, "settings put system system_locales de-DE")
	f.Sh(2, "settings put system system_locales en-US")
	f.ensure("config.de; it uses Google Play services", "up to date")
}

func TestEnsureGoesByContent(t *testing.T) {
	f := start(t, 4)
	f.add(f.apk(first))
	f.ensure("installed")
	f.sideload("2", f.apk(rebuild), client.SideloadOptions{})
	f.sideload("3", f.apk(second), client.SideloadOptions{})
	states := func(detail bool) (all string) {
		for _, row := range dt.Must(f.AppMatrix(t.Context(), "all", detail))(t).Apps {
			for id := 1; id <= 4 && row.Package == pkg; id++ {
				all += row.Installed[id].State + "/" + row.Installed[id].VersionName + ","
			}
		}
		return all
	}
	f.has(states(false), "current/,current/,newer/,/,")
	f.has(states(true), "current/1.0,rebuilt/1.0 again,newer/2.0,/,")
	f.ensure("up to date", "installed", "kept the newer version 2", "installed")
	f.has(states(true), "current/1.0,current/1.0,newer/2.0,current/1.0,")

	if f.add(f.apk(first)).Replaced || !f.add(f.apk(rebuild)).Replaced {
		t.Error("only another build replaces one")
	}
	f.ensure("installed")
	f.add(f.apk(second))
	f.has(states(false), "older/,older/,current/,older/,")
	dt.Refused(f.RemoveApp(t.Context(), pkg))(t, api.CodeConflict, "2 versions")
	f.has(f.Ended(f.InstallApp(t.Context(), api.InstallRequest{EnsureRequest: ensuring("1", pkg), Replace: new(false)})).Results[1].Detail, "not to be replaced")
	dt.Refused(f.EnsureApp(t.Context(), ensuring("1", "com.example.ap")))(t, api.CodeNotFound, "did you mean")

	// A run takes the build that it names, also an older one.
	f.Done(f.StartRun(t.Context(), api.RunRequest{Name: "examples/add-note", Selector: "3", SuiteOptions: api.SuiteOptions{AppID: pkg + "-1"}}))
	f.has(states(true), "older/1.0 again,older/1.0,older/1.0 again,")

	_, narrow := f.As(api.ScopeRead, "3")
	if got := dt.Must(narrow.AppMatrix(t.Context(), "all", true))(t); len(got.Androids) != 1 || len(got.Apps[0].Installed) != 1 {
		t.Errorf("a narrow token sees %+v", got)
	}

	f.Faults(2, "hang")
	f.Do(api.ActionStop, "4")
	matrix := dt.Must(f.AppMatrix(t.Context(), "all", true))(t)
	if a := matrix.Androids; a[0].Error != "" || a[1].Code != api.CodeTimeout || a[3].Error == "" || len(matrix.Apps[0].Installed) != 2 {
		t.Errorf("got %+v", matrix)
	}
}

func TestRefusalsAreExplainedBeforeTheTransfer(t *testing.T) {
	f := start(t, 2, "android.default_version=15")
	f.Faults(2, "no-root")
	f.has(f.sideload("all", f.apk(second), client.SideloadOptions{}).Detail, "installed "+pkg)
	f.has(f.sideload("1", f.apk(first), client.SideloadOptions{}).Detail, "(2, and this is 1); allow that with --downgrade")
	f.has(f.sideload("2", f.apk(first), client.SideloadOptions{Downgrade: true}).Detail, "does not let it be downgraded; uninstall it first")
	for want, o := range map[string]lab.APKOptions{
		"is for arm64-v8a, armeabi-v7a, and this Android runs x86_64": {Unsigned: true, ABIs: []string{"arm64-v8a", "armeabi-v7a"}},
		"needs API 99 or newer, and this is Android":                  {Unsigned: true, MinSDK: 99},
		"targets API 22":                          {Unsigned: true, MinSDK: 21, TargetSDK: 22},
		"no Play services":                        {VersionCode: 2, Libraries: []string{"javax.obex", "x.y?", "com.google.android.wearable"}},
		"not jarsigner":                           {SignFlags: []string{"--v2-signing-enabled", "false", "--v3-signing-enabled", "false"}},
		"not signed; sign it with apksigner":      {Unsigned: true, VersionCode: 2},
		`with another key than this one ("CN=new`: {VersionCode: 3, Key: "new"},
	} {
		got := f.sideload("1", f.apk(o), client.SideloadOptions{})
		if f.has(got.Detail, want); got.OK {
			t.Errorf("%+v was installed", o)
		}
	}
	f.has(f.sideload("1", f.apk(lab.APKOptions{VersionCode: 3, Key: "new", OldKey: "test"}), client.SideloadOptions{}).Detail, "installed")
	// The old key is known to the Android, which alone can say that it is no longer good.
	f.has(f.sideload("1", f.apk(second), client.SideloadOptions{Downgrade: true}).Detail, "signed with another key; uninstall it first")
	f.Faults(2, "storage-full")
	f.has(f.sideload("2", f.apk(second), client.SideloadOptions{}).Detail, "too little free storage: the app takes")
}

func TestBadUploadsLeaveTheLibraryAsItWas(t *testing.T) {
	f := start(t, 1, "control.max_app_mb=1")
	good := f.apk(first)
	kept := f.add(good).App
	add := func(content string) (api.AddedApp, error) { return f.AddApp(t.Context(), dt.File("x.apk", content)) }
	dt.Refused(add(good[:len(good)-40]))(t, api.CodeValidation, `"x.apk": it is cut short`)
	dt.Refused(add(strings.Replace(good, "Beispiel", "Betrueg.", 1)))(t, api.CodeValidation, "after it was signed")
	dt.Refused(add(f.apk(lab.APKOptions{Unsigned: true})))(t, api.CodeConflict, "would replace a signed")
	dt.Refused(add(strings.Repeat("x", 1<<20+1)))(t, api.CodeTooLarge, "control.max_app_mb")
	dt.Refused(add(lab.Zip(t, zip.Deflate, "a.apk", good, "a.obb", strings.Repeat("x", 1<<20))))(t, api.CodeTooLarge, "what it unpacks to")

	spooled := func() int { return len(dt.Must(os.ReadDir(f.Home.Path("run", "uploads")))(t)) }
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	ended := make(chan error)
	go func() {
		_, err := f.AddApp(ctx, client.Upload{Name: "x.apk", Body: r, Size: -1})
		ended <- err
	}()
	dt.Must(io.WriteString(w, f.apk(rebuild)))(t)
	dt.Eventually(t, "the upload begins", func() bool { return spooled() == 1 })
	cancel()
	if w.CloseWithError(context.Canceled); <-ended == nil {
		t.Error("the cancel went unnoticed")
	}
	dt.Eventually(t, "the upload is gone", func() bool { return spooled() == 0 })

	_, narrow := f.As(api.ScopeOperate, "1")
	dt.Refused(narrow.AddApp(t.Context(), dt.File("x.apk", f.apk(rebuild))))(t, api.CodeForbidden, "only some")
	dt.Refused(narrow.RemoveApp(t.Context(), kept.ID))(t, api.CodeForbidden, "only some")
	f.Done(narrow.EnsureApp(t.Context(), ensuring("1", pkg)))
	if got := f.listed(); len(got.Apps) != 1 || got.Apps[0].Build != kept.Build || got.Locked != "" || dt.Must(narrow.Library(t.Context()))(t).Locked == "" {
		t.Errorf("got %+v", got)
	}
	_, wide := f.As(api.ScopeOperate, "")
	dt.Must(wide.RemoveApp(t.Context(), pkg))(t)
}

func TestTheLibraryIsItsFilesAndBelievesNone(t *testing.T) {
	f := start(t, 1)
	f.add(f.apk(first))
	f.Halt()
	for name, content := range map[string]string{
		"com.bank-1.app": f.apk(first),
		pkg + "-2.app":   strings.Replace(f.apk(second), "Beispiel", "Betrueg.", 1),
		"a.b-1.app":      "junk",
		"notes.txt":      "not the library's",
	} {
		if err := os.WriteFile(f.Home.Path("apps", name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(f.Home.Database(), f.Home.Path("apps", "a.link-1.app")); err != nil {
		t.Fatal(err)
	}
	f.Serve()
	dt.Refused(f.EnsureApp(t.Context(), ensuring("1", "com.bank")))(t, api.CodeConflict, "its file holds "+pkg)
	dt.Refused(f.EnsureApp(t.Context(), ensuring("1", pkg)))(t, api.CodeConflict, "after it was signed")
	if got := f.listed(); len(got.Apps) != 1 || len(got.Damaged) != 4 {
		t.Errorf("got %+v", got)
	}
	dt.Must(f.RemoveApp(t.Context(), pkg+"-2"))(t)
	f.Do(api.ActionStart, "1")
	f.ensure("installed")
}

func TestAnInstallKeepsItsBuild(t *testing.T) {
	f := start(t, 1)
	f.add(f.apk(first))
	f.Faults(1, "slow=300ms")
	started, err := f.EnsureApp(t.Context(), ensuring("1", pkg))
	f.add(f.apk(rebuild))
	dt.Must(f.RemoveApp(t.Context(), pkg))(t)
	f.Faults(1)
	f.Done(started, err)
	f.has(f.Sh(1, "dumpsys package "+pkg), "versionName=1.0\n")
}

// cancelling ends an install when its first byte is wanted.
type cancelling context.CancelFunc

func (c cancelling) Read([]byte) (int, error) {
	c()
	return 0, context.Canceled
}

func TestACancelledSessionLeavesNothing(t *testing.T) {
	t.Parallel()
	_, conn := simtest.Boot(t)
	d, apk := device.New(conn), lab.APKContent(t, first)
	staged := func() string {
		return string(dt.Must(d.Run(t.Context(), device.Command{Argv: []string{"ls", "/data/app"}, Root: true}))(t).Stdout)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var during string
	last := cancelling(func() { during = staged(); cancel() })
	err := d.InstallSplits(ctx, []device.Split{{Content: strings.NewReader(apk), Size: int64(len(apk))}, {Content: last, Size: 1}}, device.InstallOptions{})
	if after := staged(); err == nil || !strings.Contains(during, "vmdl") || after != "" {
		t.Errorf("got %v, with %q in /data/app before and %q after", err, during, after)
	}
}

func TestPermissionsAndGalleryOnOldAndNewAndroids(t *testing.T) {
	t.Parallel()
	f := farm{dt.Start(t), t}
	for _, version := range []string{"9", "10", "15"} {
		dt.Must(f.Create(t.Context(), api.CreateRequest{Runtime: api.RuntimeSim, Template: api.Spec{AndroidVersion: version}}))(t)
	}
	f.Do(api.ActionStart, "all")
	f.sideload("all", f.apk(first), client.SideloadOptions{NoGrant: true})
	app := api.AppRequest{Selection: api.Selection{Selector: "all"}, Package: pkg}
	each := func(done api.Task, words string) {
		t.Helper()
		for id := 1; id <= 3; id++ {
			f.has(done.Results[id].Detail, words)
		}
	}
	permission := func(name string) api.PermissionRequest {
		return api.PermissionRequest{AppRequest: app, Permission: name}
	}
	each(f.Done(f.GrantPermission(t.Context(), permission("camera"))), "granted CAMERA")
	for id := 1; id <= 3; id++ {
		got := fmt.Sprint(dt.Must(f.Permissions(t.Context(), id, pkg))(t).Permissions)
		f.has(strings.ReplaceAll(got, "android.permission.", ""), "[{CAMERA true true} {INTERNET true false} {RECORD_AUDIO false true}]")
	}
	each(f.Done(f.GrantPermission(t.Context(), permission(""))), "granted RECORD_AUDIO")
	each(f.Done(f.RevokePermission(t.Context(), permission("all"))), "revoked CAMERA, RECORD_AUDIO")
	each(f.Ended(f.RevokePermission(t.Context(), permission("internet"))), "no runtime permission")
	each(f.Ended(f.GrantPermission(t.Context(), permission("read_sms"))), "does not ask for")
	dt.Refused(f.GrantPermission(t.Context(), permission("a; reboot")))(t, api.CodeValidation, "not a permission")
	dt.Refused(f.Permissions(t.Context(), 1, "no.such"))(t, api.CodeNotFound, "not installed")

	f.Done(f.DisableApp(t.Context(), app))
	f.has(fmt.Sprint(dt.Must(f.Apps(t.Context(), 1, true))(t).Apps), "{"+pkg+" 1 false true}")
	f.Done(f.EnableApp(t.Context(), app))
	f.Done(f.LaunchApp(t.Context(), api.LaunchRequest{AppRequest: app}))
	app.Package = "com.android.shell"
	dt.Refused(f.DisableApp(t.Context(), app))(t, api.CodeRefused, "may not start again")

	const name = "Zoë's #1 100%.jpg"
	f.Done(f.Push(t.Context(), "all", dt.File("pushed.jpg", "x"), client.PushOptions{Remote: "/sdcard/Pictures/"}))
	each(f.Done(f.Gallery(t.Context(), "all", dt.File(name, "x"))), "/sdcard/Pictures/"+name+" (1 B)")
	for id := 1; id <= 3; id++ {
		if got := f.Sh(id, "content query --uri content://media/external/images/media --projection _display_name"); strings.TrimSpace(got) != "Row: 0 _display_name="+name {
			t.Errorf("%d lists %q", id, got)
		}
	}
	dt.Refused(f.Gallery(t.Context(), "all", dt.File("a.pdf", "x")))(t, api.CodeValidation, "sf push")
	each(f.Ended(f.Gallery(t.Context(), "all", dt.File("a/../../b.jpg", "x"))), "no name for a file")
}
