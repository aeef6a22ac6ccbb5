package device

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Site is what an install of one app depends on. What the device would not say is left zero.
type Site struct {
	Probe
	// App is the installed version, or nil.
	App *Installed
	// Free is the room in /data in bytes, or -1.
	Free int64
	DPI  int
	// Locales are tags such as de-DE.
	Locales []string
	// Libraries are those that the system shares with apps.
	Libraries    []string
	PlayServices bool
}

// Installed is an app on a device.
type Installed struct {
	Paths       []string
	VersionCode int64
	System      bool
	// Keys holds Java's hash of each certificate that it is or was signed with.
	Keys []uint32
}

// Survey asks, in one round trip, what decides whether and how an app installs.
func (d *Device) Survey(ctx context.Context, pkg string) (Site, error) {
	if err := CheckPackage(pkg); err != nil {
		return Site{}, err
	}
	said, _, err := d.sections(ctx, "look at the Android before the install",
		storageLine, displayLine,
		"settings get system system_locales; getprop persist.sys.locale | grep . || getprop ro.product.locale",
		"pm list libraries", "pm path com.google.android.gms", "pm path "+pkg,
		"dumpsys package "+pkg) // last, since it holds text of the app's own
	if err != nil {
		return Site{}, err
	}
	site := Site{Free: -1, PlayServices: parsePaths(said[4]) != nil}
	if storage, ok := parseStorage(said[0]); ok {
		site.Free = storage.Free
	}
	if display, ok := parseDisplay(said[1]); ok {
		site.DPI = display.DPI
	}
	site.Locales = slices.DeleteFunc(strings.Fields(strings.ReplaceAll(said[2], ",", " ")), func(tag string) bool { return tag == "null" })
	for line := range strings.Lines(said[3]) {
		if name, ok := field(line, "library:"); ok {
			site.Libraries = append(site.Libraries, name)
		}
	}
	if paths := parsePaths(said[5]); paths != nil {
		site.App = parseInstalled(said[6], pkg)
		site.App.Paths = paths
	}
	site.Probe, err = d.known(ctx)
	return site, err
}

// parseInstalled reads an app's first entry in `dumpsys package`. A second is
// the system's own version, which an update hides.
func parseInstalled(dump, pkg string) *Installed {
	_, entry, _ := strings.Cut(dump, "  Package ["+pkg+"]")
	entry, _, _ = strings.Cut(entry, "  Package [")
	version, _ := field(entry, "versionCode=")
	flags, _ := field(entry, "flags=")
	app := &Installed{System: strings.Contains(flags, " SYSTEM ")}
	version, _, _ = strings.Cut(version, " ")
	app.VersionCode, _ = strconv.ParseInt(version, 10, 64)

	// Before Android 9 the list has no name, and its numbers may be the objects' addresses.
	signatures, _ := field(entry, "signatures=")
	list := between(signatures, ", signatures:[", "]") + "," + between(signatures, "past signatures:[", "]")
	for item := range strings.SplitSeq(list, ",") {
		if words := strings.Fields(item); len(words) > 0 { // a past one has its flags after it
			key, err := strconv.ParseUint(words[0], 16, 32)
			if err != nil {
				app.Keys = nil
				break
			}
			app.Keys = append(app.Keys, uint32(key))
		}
	}
	return app
}
