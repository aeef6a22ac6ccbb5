// Package tweak changes an Android in the ways that test flows ask for, beyond
// those of package device: permissions, rotation, airplane mode, media and
// recordings. Its errors are as that package's.
package tweak

import (
	"context"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

// callTimeout leaves room for an app's cold start, and for a row of grants on an old phone.
const callTimeout = time.Minute

// run returns both streams of a command, which must exit with 0. what completes "could not ...".
func run(ctx context.Context, d *device.Device, what string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout,
		api.Errorf(api.CodeTimeout, "could not %s: the Android did not answer within %s; if it stays so, restart it", what, callTimeout))
	defer cancel()
	out, err := d.Run(ctx, device.Command{Argv: argv})
	said := strings.TrimSpace(string(out.Stdout) + "\n" + string(out.Stderr))
	if err == nil && out.ExitCode != 0 {
		err = failed(what, said)
	}
	return said, err
}

// failed quotes a complaint on one line, without its Java stack.
func failed(what, said string) error {
	said, _, _ = strings.Cut(said, "\tat ")
	return api.Errorf(api.CodeCommandFailed, "could not %s: the Android said %.300q", what, strings.Join(strings.Fields(said), " "))
}
