package selftest

import (
	"context"
	"regexp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/tidy"
)

// shellWrote matches the row of newSetting's setting, which is there until the end.
var shellWrote = regexp.MustCompile(`name:superfarm_selftest pkg:(com\.android\.shell|root) `)

// clean tries what package tidy assumes. It only reads: a restore would stop the owner's apps.
func (t *trial) clean(ctx context.Context) (finding, error) {
	b, err := tidy.Take(ctx, t.dev)
	switch code := api.CodeOf(err); {
	case code == api.CodeRefused:
		return warn("there are too many files or settings to keep track of, or the storage is locked"), nil
	case err != nil && ctx.Err() != nil:
		return warn("listing the files takes long, and so will the start of a lease"), nil //nolint:nilerr // that is the finding
	case err != nil:
		return finding{}, err
	case b.Modes["size"] == "" || b.Modes["density"] == "":
		return fail("wm does not tell the screen's size and density"), nil
	case b.Settings["global/superfarm_selftest"] != t.nonce:
		return warn("the Android does not let adb change settings, so none can be put back"), nil
	}
	out, err := t.run(ctx, "sh", "-c", "dumpsys settings | grep name:superfarm_selftest")
	if !shellWrote.Match(out.Stdout) {
		return fail("Android does not say that the shell wrote its setting"), err
	}
	return ok("%d apps, %d settings", len(b.Apps), len(b.Settings)), err
}
