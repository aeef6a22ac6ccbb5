// Package browser opens a link that holds a secret in the user's browser.
package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// ErrNone is the error of Open where no browser is to be expected, as over ssh.
var ErrNone = errors.New("there is no browser here")

const (
	// patience is how long a browser may take to start.
	patience = 20 * time.Second
	// launchGrace is how long a launcher gets to fail, where its browser is not heard from.
	launchGrace = time.Second
)

// Open sends the browser to what link returns. Where other users could read
// that from the list of processes, it goes by way of a relay instead.
func Open(ctx context.Context, link func() (string, error)) error {
	argv := launcher(runtime.GOOS, os.Getenv)
	if argv == nil {
		return ErrNone
	}
	r, err := newRelay(os.Getuid(), link)
	if err != nil {
		address, err := link()
		if err != nil {
			return err
		}
		select {
		case err := <-launch(argv, address):
			return err
		case <-time.After(launchGrace):
			return nil
		}
	}
	defer r.close()
	select {
	case err := <-launch(argv, r.address):
		return err
	case err := <-r.passed:
		return err
	case <-time.After(patience):
		return fmt.Errorf("no browser of this user came within %s", patience)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// launcher returns the command that opens a link, or nil.
func launcher(goos string, getenv func(string) string) []string {
	if named := getenv("BROWSER"); named != "" {
		if _, err := exec.LookPath(named); err == nil {
			return []string{named} // whose path may hold spaces
		}
		if goos != "windows" {
			named, _, _ = strings.Cut(named, ":")
		}
		if argv := strings.Fields(strings.ReplaceAll(named, "%s", "")); len(argv) > 0 {
			return argv
		}
	}
	switch {
	case getenv("SSH_CONNECTION") != "":
		return nil
	case goos == "darwin":
		return []string{"open"}
	case goos == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	case getenv("DISPLAY") != "" || getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open"}
	}
	return nil
}

// launch starts a launcher, which may be the browser itself and outlive sf. The channel brings only a failure.
func launch(argv []string, address string) <-chan error {
	failed := make(chan error, 1)
	cmd := exec.Command(argv[0], append(argv[1:], address)...)
	for _, setting := range os.Environ() {
		if !strings.HasPrefix(setting, "SUPERFARM_TOKEN=") {
			cmd.Env = append(cmd.Env, setting)
		}
	}
	detach(cmd)
	if err := cmd.Start(); err != nil {
		failed <- err
		return failed
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			failed <- fmt.Errorf("%s: %w", argv[0], err)
		}
	}()
	return failed
}
