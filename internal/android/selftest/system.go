package selftest

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

// The API levels of Android 9 and 16.
const oldestSDK, newestSDK = 28, 36

func (t *trial) android(context.Context) (finding, error) {
	p := t.probe
	if !p.Android {
		return fail("the device has no getprop, so it is not Android: only its shell and files can be used"), nil
	}
	t.kind["maker"], t.kind["model"] = p.Maker, p.Model
	t.kind["android"], t.kind["sdk"] = p.Release, strconv.Itoa(p.SDK)
	t.kind["abis"] = strings.Join(p.ABIs, ",")
	switch {
	case !p.Booted:
		return fail("sys.boot_completed is not 1"), nil
	case p.SDK < oldestSDK || p.SDK > newestSDK:
		return warn("API level %d is outside %d to %d", p.SDK, oldestSDK, newestSDK), nil
	}
	return ok("API level %d", p.SDK), nil
}

func (t *trial) props(ctx context.Context) (finding, error) {
	props, err := t.dev.Props(ctx)
	t.properties = props
	if props["ro.build.version.sdk"] != strconv.Itoa(t.probe.SDK) || len(t.probe.ABIs) == 0 {
		return fail("the API level or the ABIs are missing"), err
	}
	return ok(""), err
}

func (t *trial) screenSize(ctx context.Context) (finding, error) {
	d, err := t.dev.Display(ctx)
	if err != nil || d.DPI <= 0 {
		return fail("the density is missing"), err
	}
	t.display = image.Pt(d.Width, d.Height)
	t.kind["screen"] = fmt.Sprintf("%dx%d, %d dpi", d.Width, d.Height, d.DPI)
	return ok("%dx%d, rotation %d", d.Width, d.Height, d.Rotation), nil
}

func (t *trial) powerState(ctx context.Context) (_ finding, err error) {
	switch t.power, err = t.dev.Power(ctx); {
	case t.power.Locked && t.power.Secure:
		return warn("locked with a PIN, pattern or password"), err
	case !t.power.Awake:
		return ok("asleep"), err
	case t.power.Locked:
		return ok("awake, behind a lock screen"), err
	}
	return ok("awake"), err
}

func (t *trial) battery(ctx context.Context) (finding, error) {
	b, err := t.dev.Battery(ctx)
	if !b.Present {
		return ok("there is none"), err
	}
	return ok("%d%%", b.Level), err
}

func (t *trial) cameras(ctx context.Context) (finding, error) {
	count, err := t.dev.Cameras(ctx)
	if count == 0 {
		return ok("it lists none, so no app sees what `sf camera play` feeds"), err
	}
	return ok("it lists %d", count), err
}

func (t *trial) storage(ctx context.Context) (finding, error) {
	s, err := t.dev.Storage(ctx)
	if err != nil || s.Free > s.Total {
		return fail("more is free than there is"), err
	}
	return ok("%d%% free", int(s.Free/(s.Total/100))), nil
}

func (t *trial) packages(ctx context.Context) (finding, error) {
	list, err := t.dev.Packages(ctx, false)
	if !slices.ContainsFunc(list, func(p device.Package) bool { return p.VersionCode > 0 }) {
		return fail("the list has no version codes"), err
	}
	return ok(""), err
}

func (t *trial) settings(ctx context.Context) (finding, error) {
	out, err := t.run(ctx, "settings", "get", "global", "adb_enabled")
	if !slices.Contains([]string{"0", "1", "null"}, strings.TrimSpace(string(out.Stdout))) {
		return fail("the answer is not a setting's value (exit code %d)", out.ExitCode), err
	}
	return ok(""), err
}

func (t *trial) logcat(ctx context.Context) (finding, error) {
	const tag = "sf-selftest"
	written := time.Now()
	ours := func(l device.LogLine) bool { return l.Tag == tag && l.Message == t.nonce }
	if _, err := t.run(ctx, "log", "-t", tag, t.nonce); err != nil {
		return finding{}, err
	}
	found, err := eventually(ctx, 3, func() (bool, error) {
		lines, err := t.dev.Logcat(ctx, device.LogcatOptions{Lines: 2000})
		return slices.ContainsFunc(lines, ours), err
	})
	if !found {
		return fail("a line written to the log did not come back"), err
	}
	recent, err := t.dev.LogSince(ctx, time.Since(written)+time.Second)
	if !slices.ContainsFunc(recent, ours) {
		return fail("the log's times do not agree with the device's clock, so crashes would be missed"), err
	}
	return ok(""), nil
}

// install sends what is no APK: a complaint about the file shows that the route
// works, and nothing gets installed.
func (t *trial) install(ctx context.Context) (finding, error) {
	junk := strings.Repeat("not an APK\n", 100)
	return judgeJunk(t.dev.Install(ctx, strings.NewReader(junk), int64(len(junk)), device.InstallOptions{}))
}

func judgeJunk(err error) (finding, error) {
	var code string
	if e, is := errors.AsType[*api.Error](err); is {
		code, _ = e.Detail["install_code"].(string)
	}
	switch {
	case strings.HasPrefix(code, "INSTALL_PARSE_FAILED_"), code == "INSTALL_FAILED_INVALID_APK":
		return ok(""), nil
	case code == "INSTALL_FAILED_USER_RESTRICTED":
		return fail("the phone does not allow installs over adb"), nil
	case code != "":
		return warn("the package manager refused the file for something other than its content"), nil
	}
	return fail("a file that is no APK was reported as installed"), err
}

func (t *trial) keyboard(ctx context.Context) (finding, error) {
	shown, err := t.dev.KeyboardShown(ctx)
	if shown {
		return ok("shown"), err
	}
	return ok("hidden"), err
}
