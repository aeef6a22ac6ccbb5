package adbrun

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/superfarm/superfarm/api"
)

const defaultGrace = 10 * time.Second

func runCommand(ctx context.Context, o Options, env []string) error {
	path, err := find(o.Argv[0])
	if err != nil {
		return err
	}
	cmd := exec.Command(path, o.Argv[1:]...)
	cmd.Args[0], cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Argv[0], env, o.Stdin, o.Stdout, o.Stderr
	cmd.WaitDelay = time.Second // a child of its own may keep a pipe open

	// One that is ignored, as SIGHUP is under nohup, stays so for the command.
	wanted := slices.DeleteFunc(slices.Clone(passed), signal.Ignored)
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, wanted...)
	defer signal.Stop(signals)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := cmd.Start(); err != nil {
		return api.Errorf(api.CodeCommandFailed, "cannot run %q: %w", o.Argv[0], err)
	}
	waited := make(chan error, 1)
	go func() { waited <- cmd.Wait() }()

	var (
		asked bool // by a signal that also ends ctx
		cause error
		late  <-chan time.Time
	)
	pass := func(sig os.Signal) {
		asked = asked || sig == os.Interrupt || sig == syscall.SIGTERM || sig == syscall.SIGHUP
		if !fromTerminal(sig) {
			_ = cmd.Process.Signal(sig) // it may have ended
		}
	}
	for ended := ctx.Done(); ; {
		select {
		case sig := <-signals:
			pass(sig)
		case <-ended:
			// This returns only once a signal that ended ctx has reached every channel.
			signal.Notify(signals, wanted...)
			for len(signals) > 0 {
				pass(<-signals)
			}
			if ended, late = nil, time.After(cmp.Or(o.Grace, defaultGrace)); !asked {
				if cause = context.Cause(ctx); cmd.Process.Signal(syscall.SIGTERM) != nil {
					_ = cmd.Process.Kill() // Windows has nothing gentler
				}
			}
		case <-late:
			_ = cmd.Process.Kill()
		case err := <-waited:
			return cmp.Or(cause, exitOf(err))
		}
	}
}

func exitOf(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	case !ok:
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return ExitError(128 + int(status.Signal()))
	}
	return ExitError(exit.ExitCode())
}
