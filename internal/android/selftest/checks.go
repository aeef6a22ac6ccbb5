package selftest

import (
	"context"
	"time"
)

// check is one assumption about a device.
type check struct {
	id, title string
	// needs names earlier checks. Unless they held, this one is skipped.
	needs []string
	// run's finding counts only if its error is nil.
	run func(*trial, context.Context) (finding, error)
	// fix is shown with a failure or a warning.
	fix string
}

func (c check) timeout() time.Duration {
	if c.id == "server" || c.id == "scrcpy" {
		return supplyTimeout
	}
	return checkTimeout
}

const (
	report     = "Attach this report to a bug report."
	useDumps   = "Set automation.hierarchy_reader to uiautomator. " + report
	keepIn     = "Keep network.killswitch and network.dns_leak_protection on, give its containers no other network, and restart it. `sf logs ID` has its sidecar's faults."
	allowInput = `In Developer options, turn on "USB debugging (Security settings)" or "Disable permission monitoring", if there is one.`
)

// checks lists every assumption, in the order in which they are tried. To add
// one, add a line here, a case to TestEachCheckCanFail and a row to docs/selftest.md.
func checks() []check {
	needs := func(ids ...string) []string { return ids }
	return []check{
		{"shell", "The shell answers", nil, (*trial).shell, "Reconnect or restart the device."},
		{"shell_v2", "adbd speaks shell protocol 2", needs("shell"), (*trial).shellV2, "Use Android 9 or later, and a current adb server."},
		{"exit_code", "Exit codes and stderr come back", needs("shell_v2"), (*trial).exitCode, report},
		{"terminal", "A shell runs on a terminal", needs("shell_v2"), (*trial).terminal, report},
		{"quoting", "Any text passes through the shell intact", needs("shell"), (*trial).quoting, report},
		{"parallel", "Commands run side by side", needs("shell"), (*trial).parallel, report},
		{"jobs", "A script can wait for background jobs", needs("shell"), (*trial).jobs, report},
		{"receipt", "Input leaves a receipt", needs("shell"), (*trial).receipt, "Free some storage. Without receipts, a connection that is lost under a tap fails the run."},
		{"files", "A pushed file is pulled back the same", needs("shell"), (*trial).files, "Free some storage, or try another cable."},
		{"binary", "Binary output arrives unchanged", needs("files"), (*trial).binary, report},
		{"sockets", "Sockets work in both directions", needs("shell"), (*trial).sockets, report},
		{"identity", "The running adbd can be told from others", needs("shell"), (*trial).identity, "Do not attach this device by two roads at once."},

		{"android", "Android has booted", needs("shell"), (*trial).android, "Use Android 9 to 16, and wait until it has started."},
		{"props", "System properties can be read", needs("android"), (*trial).props, report},
		{"display", "The screen's size can be read", needs("android"), (*trial).screenSize, report},
		{"power", "The state of the screen and its lock can be read", needs("android"), (*trial).powerState, "Unlock the device to test its screen and input."},
		{"battery", "The battery can be read", needs("android"), (*trial).battery, report},
		{"storage", "Free storage can be read", needs("android"), (*trial).storage, report},
		{"sdcard", "A file in /sdcard can be replaced", needs("android", "files"), (*trial).sdcard, "Unlock the device once after it has started."},
		{"folders", "A push makes missing folders", needs("sdcard"), (*trial).folders, report},
		{"packages", "Apps can be listed", needs("android"), (*trial).packages, report},
		{"build", "An installed build can be told from another", needs("packages"), (*trial).build, "Without this, `sf app ensure`, `--app` and `sf test` install every time."},
		{"fit", "What an install depends on can be read", needs("packages"), (*trial).fit, report},
		{"settings", "Settings can be read", needs("android"), (*trial).settings, report},
		{"android_id", "The Android id can be read", needs("settings"), (*trial).androidID, report},
		{"maestro", "Airplane mode has its command, and the screen a recorder", needs("android"), (*trial).maestro, "Only Maestro flows need these."},
		{"new_setting", "A setting of our own can be kept", needs("settings"), (*trial).newSetting, allowInput},
		{"clean", "What a holder changes can be told", needs("new_setting", "packages", "sdcard"), (*trial).clean, "Only the reset `clean` of leases needs this. " + report},
		{"disable", "An app can be disabled", needs("packages"), (*trial).disable, "Only containers need this. For them, turn performance.trim_packages off."},
		{"boot_args", "Redroid follows its boot arguments", needs("props"), (*trial).bootArgs, report},
		{"adb_key", "Redroid's adbd asks apps for a key", needs("props"), (*trial).adbKey, "Run no app that you do not trust, or use an image that follows ro.adb.secure=1."},
		{"resolver", "Redroid asks its sidecar for names", needs("props"), (*trial).resolver, report},
		{"killswitch", "Nothing leaves but by the Android's way out", needs("android"), (*trial).killswitch, keepIn},
		{"shield", "Redroid's init leaves the host's settings alone", needs("props"), (*trial).shield, "Run `sf host apply` after each start of it, which puts them back."},
		{"camera", "Cameras can be counted", needs("android"), (*trial).cameras, report},
		{"logcat", "The log can be read", needs("android"), (*trial).logcat, "In Developer options, turn the logger buffer on."},
		{"follow", "The log can be followed", needs("logcat"), (*trial).follow, report},
		{"install", "An APK reaches the package manager", needs("android"), (*trial).install, `In Developer options, turn on "Install via USB", if it is there.`},
		{"session", "Split APKs reach it in one session", needs("install"), (*trial).session, report},
		{"gallery", "A pushed picture enters the media store", needs("sdcard"), (*trial).gallery, "Only `sf gallery` needs this. " + report},

		{"wake", "The screen wakes and unlocks", needs("power"), (*trial).wake, "Unlock the device by hand. " + allowInput},
		{"foreground", "The app in front can be found", needs("wake"), (*trial).foreground, report},
		{"launch", "Settings opens", needs("foreground"), (*trial).launch, report},
		{"launcher", "An app's icon leads to its activity", needs("launch"), (*trial).launcher, report},
		{"screenshot", "A screenshot shows the whole screen", needs("wake", "display"), (*trial).screenshot, report},
		{"frame", "Thumbnails show what a screenshot does", needs("screenshot"), (*trial).frame, "Try again on a screen that stands still. " + report},
		{"dump", "The screen's elements can be read", needs("wake"), (*trial).dump, "Stop Appium, Maestro or any other tool that reads the screen."},
		{"bounds", "Elements lie within the screen", needs("dump", "display"), (*trial).bounds, report},
		{"swipe", "A swipe scrolls a list", needs("launch", "dump"), (*trial).swipe, allowInput},
		{"tap", "A tap opens the search field", needs("launch", "dump"), (*trial).tap, allowInput},
		{"keyboard", "The keyboard's state can be read", needs("android"), (*trial).keyboard, report},
		{"type", "Typed text arrives exactly", needs("tap"), (*trial).typing, "Switch to a plain English keyboard without autocorrection."},
		{"clear", "A field can be emptied", needs("type"), (*trial).clear, report},
		{"server", "The UiAutomator2 server runs", needs("dump"), (*trial).server, "`sf logs ID` says why. If it could not be fetched, see `sf helpers ls`."},
		{"readers", "The server and the dump read the same", needs("server"), (*trial).readers, useDumps},
		{"reach", "The app that input reaches can be told", needs("dump", "foreground"), (*trial).reach, "Give agents no grant of input on this device. " + report},
		{"unicode", "Any Unicode is typed, added and replaced", needs("server", "clear"), (*trial).unicode, report},
		{"key", "The Back key leaves the search", needs("tap"), (*trial).key, allowInput},
		{"revisit", "A screen reads the same after Back", needs("key"), (*trial).revisit, "Only the Pilot needs this, to cut out its detours. " + report},
	}
}

var restoration = check{"restore", "The device is put back as it was", nil, (*trial).restore,
	"Close Settings by hand, and remove any sf-* files from /data/local/tmp and /sdcard."}
