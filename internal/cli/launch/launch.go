// Package launch starts a home's daemon as a process of its own.
package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	patience = 40 * time.Second
	poll     = 5 * time.Millisecond
)

// Daemon returns once the daemon of dir answers. If none has come after grace it
// starts one that outlives the caller, without the variables in drop, and returns its pid.
func Daemon(ctx context.Context, dir home.Dir, grace time.Duration, drop ...string) (pid int, _ error) {
	if ready(dir) {
		return 0, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience,
		api.Errorf(api.CodeUnavailable, "the daemon of %s is still starting or stopping; see the logs in %s", dir, dir.Logs()))
	defer cancel()
	if err := dir.Create(); err != nil {
		return 0, err
	}
	// Of several that want one, one starts it and the others find it.
	turn := flock.New(dir.Path("run", "launch.lock"))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, poll); err != nil && ctx.Err() == nil {
		return 0, err
	}
	for began := time.Now(); ctx.Err() == nil; _ = pause.For(ctx, poll) {
		if ready(dir) {
			return 0, nil
		}
		if !dir.DaemonRunning() && time.Since(began) >= grace {
			return start(ctx, dir, drop)
		}
	}
	return 0, context.Cause(ctx)
}

func ready(dir home.Dir) bool {
	running := dir.DaemonRunning()
	_, err := dir.ReadDaemonInfo()
	return running && err == nil
}

func start(ctx context.Context, dir home.Dir, drop []string) (pid int, _ error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	// A file, since a pipe would break when the caller ends.
	path := filepath.Join(dir.Logs(), "launch.log")
	said, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return 0, err
	}
	defer said.Close()
	cmd := exec.Command(self, "serve", "--quiet", "--home", string(dir))
	cmd.Dir, cmd.Stderr = string(dir), said
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(drop, name)
	})
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("cannot start the daemon: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		if info, err := dir.ReadDaemonInfo(); err == nil && info.PID == cmd.Process.Pid {
			return info.PID, nil
		}
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-time.After(poll):
		case err := <-ended:
			if dir.DaemonRunning() { // an `sf serve` came first
				return 0, nil
			}
			words, _ := os.ReadFile(path) // without them there is still its status
			why := strings.NewReplacer("sf: ", "", "with --port (0 picks a free one) or the setting server.port", "with `sf config set server.port PORT`").Replace(string(words))
			return 0, api.Errorf(api.CodeUnavailable, "the daemon did not start (%v): %.2000s", err, strings.TrimSpace(why))
		}
	}
}
