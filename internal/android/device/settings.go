package device

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

const restartPatience = 3 * time.Minute

// change runs set, and then requires get to print want: many of Android's
// commands ignore what they may not do, and still exit with 0.
func (d *Device) change(ctx context.Context, what, set, get, want string) error {
	out, err := d.shell(ctx, call{what: what, line: set + " >&2 && " + get})
	if err != nil {
		return err
	}
	got := strings.TrimSpace(string(out.Stdout))
	switch {
	case out.ExitCode == 0 && got == want:
		return nil
	case strings.Contains(out.all(), "SecurityException"), strings.Contains(out.all(), "Security exception"):
		return api.Errorf(api.CodeRefused, "could not %s: this Android does not let adb change it; "+
			`in Developer options turn on "USB debugging (Security settings)" or "Disable permission monitoring"`, what).With("reason", "setting_denied")
	case out.ExitCode != 0:
		return failed(what, out)
	}
	return api.Errorf(api.CodeCommandFailed, "could not %s: the Android took the command, but reports %q and not %q", what, gist(got), want).With("reason", "not_applied")
}

func (d *Device) putSetting(ctx context.Context, what, namespace, key, value string) error {
	return d.change(ctx, what, adb.Quote("settings", "put", namespace, key, value), adb.Quote("settings", "get", namespace, key), value)
}

// SetLocale sets the system language to a tag such as de-DE. The newest Androids
// change it at once. The others need root, and show it only once their user
// interface restarts: with restart, SetLocale does that and waits for it.
func (d *Device) SetLocale(ctx context.Context, tag string, restart bool) error {
	const what = "set the language"
	if err := CheckLocale(tag); err != nil {
		return err
	}
	tag = language.Raw.Make(tag).String()
	err := d.change(ctx, what, adb.Quote("cmd", "locale", "set-device-locale", tag), "cmd locale get-device-locale", tag)
	if code := api.CodeOf(err); code != api.CodeCommandFailed && code != api.CodeRefused {
		return err
	}
	set, err := d.asRoot(ctx, "changing the language", adb.Quote("setprop", "persist.sys.locale", tag))
	if err != nil {
		return err
	}
	if err := d.change(ctx, what, set, "getprop persist.sys.locale", tag); err != nil {
		return err
	}
	// A language once chosen in Settings would win over the property.
	if err := d.putSetting(ctx, what, "system", "system_locales", tag); err != nil || !restart {
		return err
	}
	return d.restartUI(ctx)
}

func (d *Device) restartUI(ctx context.Context) error {
	const what = "restart the user interface"
	line, err := d.asRoot(ctx, "restarting the user interface", "setprop sys.boot_completed 0 && setprop ctl.restart zygote")
	if err != nil {
		return err
	}
	if err := d.do(ctx, call{what: what, line: line}); err != nil {
		return err
	}
	booted, err := poll(ctx, restartPatience, func() (bool, error) {
		p, err := d.Probe(ctx)
		return p.Booted, err
	})
	if err == nil && !booted {
		return api.Errorf(api.CodeTimeout, "could not %s: it was not back within %s; restart the Android", what, restartPatience)
	}
	return err
}

// SetTimezone sets a zone such as Europe/Berlin, and stops the network from changing it.
func (d *Device) SetTimezone(ctx context.Context, zone string) error {
	const what = "set the time zone"
	if err := CheckTimezone(zone); err != nil {
		return err
	}
	if err := d.change(ctx, what, adb.Quote("cmd", "alarm", "set-timezone", zone), "getprop persist.sys.timezone", zone); err != nil {
		return err
	}
	return d.putSetting(ctx, what, "global", "auto_time_zone", "0")
}

// SetProxy sets the global HTTP proxy to host:port, or removes it if that is
// empty. Apps are free to ignore it.
func (d *Device) SetProxy(ctx context.Context, proxy string) error {
	if proxy == "" { // deleting the setting would leave the proxy in force until a reboot
		return d.putSetting(ctx, "remove the proxy", "global", "http_proxy", ":0")
	}
	if err := CheckProxy(proxy); err != nil {
		return err
	}
	host, port, _ := strings.Cut(proxy, ":")
	return d.putSetting(ctx, "set the proxy", "global", "http_proxy", host+":"+strconv.Itoa(number(port)))
}

// SetAnimations turns the system's animations on or off.
func (d *Device) SetAnimations(ctx context.Context, enabled bool) error {
	scale := "0"
	if enabled {
		scale = "1"
	}
	for _, key := range []string{"window_animation_scale", "transition_animation_scale", "animator_duration_scale"} {
		if err := d.putSetting(ctx, "set the animations", "global", key, scale); err != nil {
			return err
		}
	}
	return nil
}

// SetDarkMode turns the dark theme on or off.
func (d *Device) SetDarkMode(ctx context.Context, enabled bool) error {
	mode := "no"
	if enabled {
		mode = "yes"
	}
	if err := d.needs(ctx, "the dark theme", 29, "10"); err != nil {
		return err
	}
	return d.change(ctx, "set the dark theme", "cmd uimode night "+mode, "cmd uimode night", "Night mode: "+mode)
}

// SetFontScale sets the size of text, where 1 is normal.
func (d *Device) SetFontScale(ctx context.Context, scale float64) error {
	if err := CheckFontScale(scale); err != nil {
		return err
	}
	// Android writes the setting back as Java prints a float.
	value := strconv.FormatFloat(scale, 'f', -1, 32)
	if !strings.Contains(value, ".") {
		value += ".0"
	}
	return d.putSetting(ctx, "set the font scale", "system", "font_scale", value)
}

// SetLocation turns location on and gives it a mock position, which apps can
// see to be one, until the next boot. The accuracy is in metres; 0 means 5.
func (d *Device) SetLocation(ctx context.Context, lat, lon, accuracy float64) error {
	const what = "set the location"
	if err := CheckLocation(lat, lon, accuracy); err != nil {
		return err
	}
	if err := d.needs(ctx, "setting the location", 31, "12"); err != nil {
		return err
	}
	if accuracy == 0 {
		accuracy = 5
	}
	decimal := func(x float64) string { return strconv.FormatFloat(x, 'f', 6, 64) }
	place := decimal(lat) + "," + decimal(lon)
	steps := []string{`appops set "$(id -u)" android:mock_location allow`, "cmd location set-location-enabled true"}
	for _, provider := range []string{"gps", "network", "fused"} {
		const providers = "cmd location providers "
		steps = append(steps, providers+"add-test-provider "+provider, providers+"set-test-provider-enabled "+provider+" true",
			providers+"set-test-provider-location "+provider+" --location "+place+" --accuracy "+decimal(accuracy))
	}
	text, err := d.text(ctx, call{what: what, line: strings.Join(steps, " && ") + " && dumpsys location"})
	if err != nil {
		return err
	}
	// Some makers star out the digits, and then a position is all that can be seen.
	if got, _ := field(text, "last mock location="); !strings.Contains(got, " "+place) && !strings.Contains(got, "*") {
		return api.Errorf(api.CodeCommandFailed, "could not %s: the Android took the commands, but does not report that position", what).With("reason", "not_applied")
	}
	return nil
}

// needs refuses a feature on an Android older than the release that brought it.
func (d *Device) needs(ctx context.Context, feature string, sdk int, release string) error {
	p, err := d.known(ctx)
	if err == nil && p.SDK > 0 && p.SDK < sdk {
		return api.Errorf(api.CodeRefused, "%s needs Android %s or later, and this is Android %s", feature, release, p.Release).With("reason", "too_old")
	}
	return err
}

// Reboot asks the device to restart, and does not wait for it to come back.
func (d *Device) Reboot(ctx context.Context) error {
	const what = "reboot"
	// The connection can drop before adbd has even said yes. That counts as
	// success only because the device answered a moment ago.
	if _, err := d.shell(ctx, command(what, "true")); err != nil {
		return err
	}
	defer d.Forget()
	limited, stop := context.WithTimeoutCause(ctx, callTimeout, hung(what, callTimeout))
	defer stop()
	stream, err := d.opener.Open(limited, "reboot:")
	if errors.Is(err, adb.ErrClosed) {
		return nil
	} else if err != nil {
		return lost(limited, what, err)
	}
	defer stream.Close()
	defer context.AfterFunc(limited, func() { stream.Close() })()
	// adbd speaks only to refuse. Otherwise the connection drops, or over TCP just falls silent.
	said, _ := io.ReadAll(io.LimitReader(stream, 4096))
	if gist(string(said)) != "" {
		return failed(what, Output{Stdout: said})
	}
	return context.Cause(ctx)
}
