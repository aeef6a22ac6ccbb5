package device

import (
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
)

var installed = reply{when: "pm list", stdout: "package:android\npackage:com.example.notes\npackage:com.example.shop.debug\npackage:com.example.ship\n"}

func TestLaunch(t *testing.T) {
	started := reply{when: "am start", stdout: "Status: timeout\n"}
	for _, c := range []struct {
		pkg, activity string
		replies       []reply
		want          string
	}{
		{"com.android.chrome", "", []reply{{stdout: capture(t, "resolve-activity-brief--emulator--1")}},
			"-a android.intent.action.MAIN -c android.intent.category.LAUNCHER -f 0x10200000 -n com.android.chrome/com.google.android.apps.chrome.Main"},
		{"a.b", "", []reply{{when: "resolve", stdout: "android/com.android.internal.app.ResolverActivity\n"}, {when: "query", stdout: "a.b/leakcanary.internal.Launcher\na.b/.Main\n"}},
			"-a android.intent.action.MAIN -c android.intent.category.LAUNCHER -f 0x10200000 -n a.b/a.b.Main"},
		{"a.b", "", []reply{{when: "LEANBACK", stdout: "a.b/.TV\n"}, {stdout: "No activity found\n"}},
			"-a android.intent.action.MAIN -c android.intent.category.LEANBACK_LAUNCHER -f 0x10200000 -n a.b/a.b.TV"},
		{"a.b", "Main", nil, "-n a.b/a.b.Main"},
		{"a.b", "a.b/.Main$Inner", nil, "-n 'a.b/a.b.Main$Inner'"},
	} {
		d, s := scripted(t, append([]reply{started}, c.replies...)...)
		activity, err := d.Launch(t.Context(), c.pkg, c.activity)
		must(t, err)
		equal(t, "line", s.sent("am start"), []string{"am start -W " + c.want})
		equal(t, "package", activity.Package, c.pkg)
	}
}

func TestMissingApps(t *testing.T) {
	ctx := t.Context()
	d, _ := scripted(t, installed, reply{when: "resolve-activity", stdout: "No activity found\n"},
		reply{when: "VIEW", stdout: capture(t, "am-start-W-transcript--emulator--1")},
		reply{when: "am start", stdout: capture(t, "am-start-W-transcript--emulator--2")},
		reply{when: "pm uninstall", stdout: "Failure [DELETE_FAILED_INTERNAL_ERROR]\n"},
		reply{when: "pm clear", stderr: "Failed\n"}, reply{when: "logcat"}, reply{exit: 1})
	const typo = "com.example.note"
	for _, err := range []error{
		errOf(d.Launch(ctx, typo, "")), errOf(d.Launch(ctx, typo, ".Main")), d.ForceStop(ctx, typo), d.ClearData(ctx, typo),
		d.Uninstall(ctx, typo, false), d.OpenURL(ctx, "notes://1", typo), errOf(d.Logcat(ctx, LogcatOptions{Package: typo})),
	} {
		wantError(t, err, api.CodeNotFound, "is not installed", `did you mean "com.example.notes"?`)
	}
	wantError(t, d.ForceStop(ctx, "com.example.shop"), api.CodeNotFound, `"com.example.shop.debug"`)
	wantError(t, errOf(d.Launch(ctx, "android", "")), api.CodeNotFound, "no icon")
	wantError(t, errOf(d.Launch(ctx, "com.example.notes", ".Gone")), api.CodeNotFound, "no activity com.example.notes.Gone")
	wantError(t, d.Uninstall(ctx, "android", false), api.CodeCommandFailed, "came with the system")
	wantError(t, d.OpenURL(ctx, "notes://1", ""), api.CodeNotFound, "no app", "notes:")
}

func TestInstallExplains(t *testing.T) {
	for said, want := range map[string]string{
		"Failure [INSTALL_FAILED_NO_MATCHING_ABIS: Failed to extract native libraries, res=-113]": "which runs x86_64, x86",
		"Failure [INSTALL_FAILED_VERSION_DOWNGRADE]":                                              "a newer version is installed",
		"Failure [INSTALL_PARSE_FAILED_NO_CERTIFICATES: Success.apk]":                             "not signed",
		"java.io.IOException: Requested internal only, but not enough space":                      "too little free storage",
		"Failure [INSTALL_FAILED_SOMETHING_NEW: why]":                                             "INSTALL_FAILED_SOMETHING_NEW: why",
		"cmd: Can't find service: package":                                                        "still starting",
		"":                                                                                        "without a word",
	} {
		d, _ := scripted(t, probed("13", "33"), reply{when: "install -r -t -g -d -S 3", stdout: said})
		wantError(t, d.Install(t.Context(), strings.NewReader("apk"), 3, InstallOptions{Grant: true, Downgrade: true}), api.CodeCommandFailed, want)
	}
	d, _ := scripted(t, reply{stdout: "Warning: a profile is damaged\nCompleted with warning(s)\n", exit: 1})
	must(t, d.Install(t.Context(), strings.NewReader("apk"), 3, InstallOptions{}))
	d, _ = scripted(t, reply{hang: true})
	wantError(t, d.Install(t.Context(), strings.NewReader("apk"), 10, InstallOptions{}), api.CodeBadRequest, "7 bytes early")
}

func TestLogcatFilters(t *testing.T) {
	d, _ := scripted(t, reply{when: "logcat", stdout: capture(t, "logcat-time-javacrash--mi11lite--1")}, reply{when: "pidof", exit: 1})
	// The app has crashed, so only the log knows its process.
	lines, err := d.Logcat(t.Context(), LogcatOptions{Package: "com.example.lumisky", Priority: "error", Filter: "fatal exception"})
	must(t, err)
	if len(lines) == 0 || lines[0].PID != 22590 || lines[0].Tag != "AndroidRuntime" {
		t.Errorf("the crash reads as %+v", lines)
	}
	all, err := d.Logcat(t.Context(), LogcatOptions{})
	must(t, err)
	last, err := d.Logcat(t.Context(), LogcatOptions{Lines: 2})
	must(t, err)
	equal(t, "the last two", last, all[len(all)-2:])
	if len(all) <= len(lines) {
		t.Error("the filters dropped nothing")
	}
}
