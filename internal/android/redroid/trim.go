package redroid

import (
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
)

// unneeded are apps of AOSP that neither the system nor an app under test calls
// on: toys, and helpers for hardware that a container lacks. Providers, pickers,
// the print dialog and the like stay, since a test may well lead to them.
var unneeded = []string{
	"com.android.bips", "com.android.bluetoothmidiservice", "com.android.bookmarkprovider",
	"com.android.dreams.basic", "com.android.dreams.phototable", "com.android.egg",
	"com.android.music", "com.android.musicfx", "com.android.printservice.recommendation",
	"com.android.simappdialog", "com.android.stk", "com.android.traceur", "com.android.wallpaper.livepicker",
}

// vital are those without which Android may not boot, and then nothing could enable them again.
var vital = []string{
	"android", "android.ext.services", "android.ext.shared", "com.android.launcher3", "com.android.location.fused",
	"com.android.networkstack", "com.android.networkstack.tethering", "com.android.packageinstaller",
	"com.android.permissioncontroller", "com.android.phone", "com.android.providers.media", "com.android.providers.media.module",
	"com.android.providers.settings", "com.android.sdksandbox", "com.android.settings", "com.android.shell", "com.android.systemui",
}

// trim disables the packages that are not wanted, and enables those that it once
// disabled and that are wanted again. What a person disabled is left alone.
func (p *plan) trim(s Setup) {
	unwanted := map[string]bool{}
	if s.Trim {
		for _, pkg := range slices.Concat(unneeded, s.TrimExtra) {
			switch err := device.CheckPackage(pkg); {
			case slices.Contains(s.TrimKeep, pkg):
			case err != nil:
				p.warn("performance.trim_extra: %v", err)
			case slices.Contains(vital, pkg):
				p.warn("performance.trim_extra: %s stays enabled, since Android may not boot without it", pkg)
			default:
				unwanted[pkg] = true
			}
		}
	}

	var changes []step
	ours := map[string]bool{}
	// A package stays on record until it is seen enabled, since Android takes some
	// seconds to save that, and may be stopped first.
	for pkg := range strings.SplitSeq(p.recorded("trimmed"), ",") {
		if p.disabled[pkg] {
			if ours[pkg] = true; !unwanted[pkg] {
				changes = append(changes, setState("enable", pkg, "enabled"))
			}
		}
	}
	for _, pkg := range slices.Sorted(maps.Keys(unwanted)) {
		if p.enabled[pkg] {
			ours[pkg] = true
			changes = append(changes, setState("disable-user", pkg, "disabled-user"))
		}
	}
	if list := strings.Join(slices.Sorted(maps.Keys(ours)), ","); list != p.recorded("trimmed") {
		p.do("note which packages are trimmed", record("trimmed", list))
	}
	p.steps = append(p.steps, changes...)
}

// setState checks the state that pm reports, which is read back from the system.
func setState(verb, pkg, state string) step {
	return step{what: strings.TrimSuffix(verb, "-user") + " " + pkg, line: adb.Quote("pm", verb, "--user", "0", pkg), want: "new state: " + state}
}
