package selftest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/redroid"
)

// These checks try what package redroid assumes.

func (t *trial) jobs(ctx context.Context) (finding, error) {
	out, err := t.run(ctx, "sh", "-c", `set -f; { said=$({ echo '*' >&2; false; } 2>&1); echo $? $said; } & wait; echo end`)
	if string(out.Stdout) != "1 *\nend\n" {
		return fail("a background job's output or exit code was lost"), err
	}
	return ok(""), err
}

func (t *trial) androidID(ctx context.Context) (finding, error) {
	out, err := t.run(ctx, "settings", "get", "secure", "android_id")
	if _, bad := strconv.ParseUint(strings.TrimSpace(string(out.Stdout)), 16, 64); bad != nil {
		return fail("the answer is not a 64-bit hexadecimal number"), err
	}
	if given := t.opts.AndroidID; given != "" && !strings.EqualFold(strings.TrimSpace(string(out.Stdout)), given) {
		return warn("it is not the one that the farm gave it at its start, so its clones may share theirs"), err
	}
	return ok(""), err
}

// newSetting uses a name that means nothing to Android.
func (t *trial) newSetting(ctx context.Context) (finding, error) {
	const name = "superfarm_selftest"
	t.later(func(ctx context.Context) error {
		_, err := t.run(ctx, "settings", "delete", "global", name)
		return err
	})
	out, err := t.run(ctx, "sh", "-c", adb.Quote("settings", "put", "global", name, t.nonce)+" && settings list global")
	switch {
	case strings.Contains(string(out.Stdout), name+"="+t.nonce):
		return ok(""), err
	case strings.Contains(strings.ToLower(string(out.Stderr)+string(out.Stdout)), "permission denial"):
		return warn("the Android does not let adb change settings"), err
	}
	return fail("the setting is not in the list (exit code %d)", out.ExitCode), err
}

// spareApps have no screen, no data and no work of their own.
var spareApps = []string{"com.android.bookmarkprovider", "com.android.printservice.recommendation"}

func (t *trial) listed(ctx context.Context, option, pkg string) (bool, error) {
	out, err := t.run(ctx, "pm", "list", "packages", "--user", "0", option, pkg)
	return slices.Contains(strings.Fields(string(out.Stdout)), "package:"+pkg), err
}

func (t *trial) disable(ctx context.Context) (finding, error) {
	for _, pkg := range spareApps {
		if enabled, err := t.listed(ctx, "-e", pkg); err != nil {
			return finding{}, err
		} else if enabled {
			return t.disableSpare(ctx, pkg)
		}
	}
	out, err := t.run(ctx, "pm", "disable-user", "--user", "0", "dev.superfarm.absent")
	if !strings.Contains(string(out.Stderr)+string(out.Stdout), "Unknown package") {
		return warn("there is no app to try it on, and the package manager does not answer as expected"), err
	}
	return skip("the command exists, but there is no app to try it on"), err
}

func (t *trial) disableSpare(ctx context.Context, pkg string) (finding, error) {
	t.later(func(ctx context.Context) error {
		// Only an app that is disabled by default needs more than the first.
		for _, verb := range []string{"default-state", "enable"} {
			if _, err := t.run(ctx, "pm", verb, "--user", "0", pkg); err != nil {
				return err
			}
			if enabled, err := t.listed(ctx, "-e", pkg); enabled || err != nil {
				return err
			}
		}
		return ownError("an app stays disabled: run pm enable on " + pkg)
	})
	out, err := t.run(ctx, "pm", "disable-user", "--user", "0", pkg)
	if err != nil || strings.Contains(string(out.Stderr)+string(out.Stdout), "SecurityException") {
		return warn("the Android does not let adb disable apps"), err
	}
	disabled, err := t.listed(ctx, "-d", pkg)
	if !disabled || !strings.Contains(string(out.Stdout), "new state: disabled-user") {
		return fail("the app is not reported as disabled (exit code %d)", out.ExitCode), err
	}
	return ok(""), err
}

func (t *trial) isRedroid() bool { return t.properties["ro.boot.hardware"] == "redroid" }

const notRedroid = "it is not redroid"

func (t *trial) bootArgs(ctx context.Context) (finding, error) {
	if !t.isRedroid() {
		return skip(notRedroid), nil
	}
	if t.properties["ro.boot.redroid_width"]+t.properties["ro.boot.redroid_height"]+t.properties["ro.boot.redroid_dpi"]+t.properties["ro.boot.serialno"] == "" {
		return skip("it was given no screen and no serial"), nil
	}
	out, err := t.run(ctx, "sh", "-c", "wm size; wm density")
	var width, height, dpi int
	_, density, _ := strings.Cut(string(out.Stdout), "Physical density:")
	_, _ = fmt.Sscanf(string(out.Stdout), "Physical size: %dx%d", &width, &height) // zero matches no argument
	_, _ = fmt.Sscan(density, &dpi)
	for name, got := range map[string]string{
		"redroid_width": strconv.Itoa(width), "redroid_height": strconv.Itoa(height), "redroid_dpi": strconv.Itoa(dpi), "serialno": t.probe.Serial,
	} {
		if want := t.properties["ro.boot."+name]; want != "" && want != got {
			return fail("the screen (%dx%d, %d dpi) or the serial is not the one given", width, height, dpi), err
		}
	}
	return ok(""), err
}

// adbKey greets adbd from inside, as an app could. It offers no key, so no dialog appears.
func (t *trial) adbKey(ctx context.Context) (finding, error) {
	switch {
	case !t.isRedroid():
		return skip(notRedroid), nil
	case t.properties["ro.adb.secure"] != "1":
		return warn("ro.adb.secure is not 1, so any app can open a shell"), nil
	}
	stream, err := t.dev.Opener().Open(ctx, "tcp:"+strconv.Itoa(redroid.ADBPort))
	if errors.Is(err, adb.ErrRefused) {
		return ok("nothing listens on port %d", redroid.ADBPort), nil
	} else if err != nil {
		return finding{}, err
	}
	near, far := net.Pipe()
	var splicing sync.WaitGroup
	defer splicing.Wait()
	defer near.Close()
	splicing.Go(func() { adb.Splice(stream, far) })
	conn, err := adb.Connect(ctx, near, adb.Options{})
	if errors.Is(err, adb.ErrUnauthorized) {
		return ok(""), nil
	} else if err == nil {
		conn.Close()
	}
	return fail("adbd let in a client that has no key"), err
}
