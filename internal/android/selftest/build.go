package selftest

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/device"
)

const settingsApp = "com.android.settings"

// build asks for the hash of an app that every Android has, as ensure does before it installs one.
func (t *trial) build(ctx context.Context) (finding, error) {
	paths, err := t.dev.AppPaths(ctx, settingsApp)
	if len(paths) == 0 {
		return fail("pm path names no file of Settings"), err
	}
	if _, err := t.dev.Hash(ctx, paths[0]); err != nil {
		return fail("sha256sum gave no hash of Settings"), context.Cause(ctx)
	}
	return ok(""), nil
}

// fit reads, of Settings, what an install compares before it sends anything.
func (t *trial) fit(ctx context.Context) (finding, error) {
	site, err := t.dev.Survey(ctx, settingsApp)
	switch {
	case err != nil:
		return finding{}, err
	case site.App == nil || site.App.VersionCode == 0:
		return fail("dumpsys package gives no version of Settings"), nil
	case site.DPI == 0 || len(site.Locales) == 0:
		return fail("the density or the language is not known, so splits would be chosen badly"), nil
	case len(site.App.Keys) == 0 || len(site.Libraries) == 0:
		return warn("the signer or the system's libraries are not known, so Android refuses only after the transfer"), nil
	}
	return ok(""), nil
}

// session sends two files that are no APKs, and leaves nothing installed.
func (t *trial) session(ctx context.Context) (finding, error) {
	const junk = "not an APK\n"
	size := int64(len(junk))
	return judgeJunk(t.dev.InstallSplits(ctx, []device.Split{
		{Content: strings.NewReader(junk), Size: size}, {Content: strings.NewReader(junk), Size: size},
	}, device.InstallOptions{}))
}

// gallery has a picture of one pixel listed, and removes it again.
func (t *trial) gallery(ctx context.Context) (finding, error) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		return finding{}, err
	}
	file := "/sdcard/sf-" + t.nonce + ".png"
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = t.dev.RemoveMedia(ctx, file)
	}()
	if _, _, err := t.dev.Push(ctx, &picture, file, "", 0o644); err != nil {
		return finding{}, err
	}
	confirmed, err := t.dev.ScanMedia(ctx, file)
	if !confirmed {
		return fail("the media store does not say whether it has a new picture"), err
	}
	return ok(""), nil
}
