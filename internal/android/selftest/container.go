package selftest

import (
	"context"
	"strings"

	"github.com/superfarm/superfarm/internal/android/redroid"
)

// findNC starts a script that runs $nc. Android 9's toybox has it, but under no name of its own.
const findNC = "nc=nc; command -v nc >/dev/null || nc='toybox nc'; "

// resolver asks for a name that only a sidecar knows, and no further than that.
func (t *trial) resolver(ctx context.Context) (finding, error) {
	if !strings.HasPrefix(t.properties["ro.boot.redroid_net_dns1"], "198.19.") {
		return skip("it has no sidecar"), nil
	}
	out, err := t.run(ctx, "sh", "-c", findNC+"$nc -w 5 "+redroid.SidecarName+" 53 </dev/null")
	if out.ExitCode != 0 {
		return fail("it cannot find or reach its sidecar by name (exit code %d)", out.ExitCode), err
	}
	return ok(""), err
}

// shield looks for the effect of what the farm added to init's script, if it added anything.
func (t *trial) shield(ctx context.Context) (finding, error) {
	if !t.isRedroid() {
		return skip(notRedroid), nil
	}
	const absent = 9
	out, err := t.run(ctx, "sh", "-c", "cat /system/etc/init/hw/init.rc /init.rc 2>/dev/null | grep -q '^# Super Farm' || exit 9; "+
		"grep -q ' /proc/sys/kernel/modprobe ' /proc/mounts")
	switch out.ExitCode {
	case 0:
		return ok(""), err
	case absent:
		return warn("the farm has not shielded it, so it may overwrite the host's kernel settings"), err
	default:
		return fail("init did not cover the host's kernel settings"), err
	}
}
