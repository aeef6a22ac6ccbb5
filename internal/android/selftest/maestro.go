package selftest

import (
	"context"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/tweak"
)

// maestro asks after the commands that only Maestro flows use, and changes nothing.
func (t *trial) maestro(ctx context.Context) (finding, error) {
	out, err := t.dev.Run(ctx, device.Command{Argv: []string{"cmd", "connectivity", "airplane-mode"}})
	if state := strings.TrimSpace(string(out.Stdout)); state != "enabled" && state != "disabled" {
		return fail("cmd connectivity does not know airplane mode"), err
	}
	if err = tweak.CanRecord(ctx, t.dev); api.CodeOf(err) == api.CodeRefused {
		return warn("there is no screenrecord"), nil
	}
	return ok(""), err
}
