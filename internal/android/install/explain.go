package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/internal/android/appfile"
	"github.com/superfarm/superfarm/internal/android/device"
)

// Each check here refuses only what Android is certain to. Where the device
// would not say, the app is sent, and Android's own verdict is translated.

// refusal is the error that Android's would become, with the code that it would give.
func refusal(code, format string, args ...any) error {
	code = "INSTALL_" + code
	return api.Errorf(api.CodeCommandFailed, "could not install the app: %s (%s)", fmt.Sprintf(format, args...), code).
		With("reason", "install_rejected").With("install_code", code)
}

// android names the release of an API level.
func android(sdk int) string {
	releases := map[int]string{24: "7", 25: "7.1", 26: "8", 27: "8.1", 28: "9", 29: "10", 30: "11", 31: "12", 32: "12L", 33: "13", 34: "14", 35: "15", 36: "16"}
	if release, known := releases[sdk]; known {
		return fmt.Sprintf("Android %s (API %d)", release, sdk)
	}
	return fmt.Sprintf("API %d", sdk)
}

// leastTarget is the oldest API level that an app may target on an Android.
func leastTarget(sdk int) int {
	switch {
	case sdk >= 35:
		return 24
	case sdk == 34:
		return 23
	}
	return 0
}

// runs checks that the app is for this kind of Android.
func runs(app *appfile.App, site device.Site, abiFits bool) error {
	const preview = 10000
	switch {
	case site.SDK > 0 && app.MinSDK > site.SDK && app.MinSDK != preview:
		return refusal("FAILED_OLDER_SDK", "it needs %s or newer, and this is %s; use a newer Android", android(app.MinSDK), android(site.SDK))
	case app.TargetSDK < leastTarget(site.SDK) && !app.TestOnly:
		return refusal("FAILED_DEPRECATED_SDK_VERSION", "it targets API %d, and %s takes nothing below %d; raise its targetSdk, or use Android 13 or older",
			app.TargetSDK, android(site.SDK), leastTarget(site.SDK))
	case site.SDK >= 30 && app.TargetSDK >= 30 && slices.Equal(app.Signing.Schemes, []int{apk.SchemeJAR}):
		return refusal("PARSE_FAILED_NO_CERTIFICATES", "it has only a JAR signature, and an app that targets API 30 or later needs scheme 2; sign it with apksigner, not jarsigner")
	case !abiFits && len(site.ABIs) > 0:
		return refusal("FAILED_NO_MATCHING_ABIS", "its native code is for %s, and this Android runs %s; get a build for %s, or use an Android with such a processor or a translation layer",
			strings.Join(app.ABIs, ", "), strings.Join(site.ABIs, ", "), site.ABIs[0])
	case !app.Signed:
		return refusal("PARSE_FAILED_NO_CERTIFICATES", "it is not signed; sign it with apksigner")
	}
	return nil
}

// links checks that the Android has the libraries that the chosen APKs require.
func links(apks []*appfile.Part, site device.Site) error {
	for _, p := range apks {
		for _, library := range p.Libraries {
			if len(site.Libraries) == 0 || slices.Contains(site.Libraries, library) || mayBeWaived(library) {
				continue
			}
			fix := "use an Android that has it"
			if strings.HasPrefix(library, "com.google.") && !site.PlayServices {
				fix = "it is one of Google's, and this Android has no Play services; use an image that has them"
			}
			return refusal("FAILED_MISSING_SHARED_LIBRARY", "it requires the system library %.100q, which this Android lacks; %s", library, fix)
		}
	}
	return nil
}

// mayBeWaived reports whether some Android strikes a library from an app's
// manifest, as retired or as part of the system itself (PackageBackwardCompatibility).
func mayBeWaived(library string) bool {
	return strings.HasPrefix(library, "android.") || slices.Contains([]string{"com.google.android.maps", "org.apache.http.legacy", "wear-sdk"}, library)
}

// replaces checks that the app may take the installed version's place.
func replaces(app *appfile.App, site device.Site, downgrade bool) error {
	old, keys := site.App, app.Signing.Keys()
	if old == nil {
		return nil
	}
	known := func(key apk.Certificate) bool { return slices.Contains(old.Keys, key.HashCode()) }
	switch {
	case len(old.Keys) > 0 && len(keys) > 0 && !slices.ContainsFunc(keys, known):
		return refusal("FAILED_UPDATE_INCOMPATIBLE", "the installed version is signed with another key than this one (%.100q, %.16s); sign it with that key, or %s",
			keys[0].Subject(), keys[0].SHA256(), wayAround(old))
	case app.VersionCode < old.VersionCode && !downgrade:
		return refusal("FAILED_VERSION_DOWNGRADE", "a newer version is installed (%d, and this is %d); allow that with --downgrade", old.VersionCode, app.VersionCode)
	}
	return nil
}

// whyNoDowngrade words Android's refusal of a downgrade that was asked for, and
// returns any other error as it is. It cannot be foretold: phones let root
// downgrade any app, and some builds let the shell.
func whyNoDowngrade(err error, app *appfile.App, old *device.Installed) error {
	if e, ok := errors.AsType[*api.Error](err); !ok || old == nil || e.Detail["install_code"] != "INSTALL_FAILED_VERSION_DOWNGRADE" {
		return err
	}
	return refusal("FAILED_VERSION_DOWNGRADE", "a newer version is installed (%d, and this is %d), and this Android does not let it be downgraded; %s", old.VersionCode, app.VersionCode, wayAround(old))
}

func wayAround(old *device.Installed) string {
	if old.System {
		return "use another Android, since the app came with this one"
	}
	return "uninstall it first, which deletes its data"
}

func hasRoom(site device.Site, need int64) error {
	if site.Free >= 0 && need > site.Free {
		return refusal("FAILED_INSUFFICIENT_STORAGE", "the Android has too little free storage: the app takes %s, and %s is free; remove apps or files",
			humanize.IBytes(uint64(need)), humanize.IBytes(uint64(site.Free)))
	}
	return nil
}
