package selftest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
)

// build asks for the hash of an app that every Android has, as a run does before it installs one.
func (t *trial) build(ctx context.Context) (finding, error) {
	if sum, _ := hex.DecodeString(t.dev.InstalledHash(ctx, "com.android.settings")); len(sum) != sha256.Size {
		return fail("pm path and sha256sum gave no hash of Settings"), context.Cause(ctx)
	}
	return ok(""), nil
}
