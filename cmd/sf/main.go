// Command sf runs a farm of Androids and replays UI flows on them.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/superfarm/superfarm/internal/cli"
	"github.com/superfarm/superfarm/internal/daemon"
)

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// The first signal asks the command to wind up; a second one ends it at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, os.Args[1:], cli.System(), func(ctx context.Context, options cli.ServeOptions) error {
		return daemon.Run(ctx, daemon.Options(options))
	}))
}
