// Command sf runs a farm of Androids and replays UI flows on them.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/superfarm/superfarm/internal/cli"
	"github.com/superfarm/superfarm/internal/daemon"
	"github.com/superfarm/superfarm/internal/network/router"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/runtime/kube/inpod"
	"github.com/superfarm/superfarm/internal/runtime/tool"
)

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// The first signal asks the command to wind up; a second one ends it at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:]))
}

// run does what the arguments say. Three commands are for the farm's own containers.
func run(ctx context.Context, args []string) (status int) {
	var err error
	switch {
	case len(args) == 1 && args[0] == sidecar.Command:
		err = router.Main(ctx)
	case len(args) == 1 && args[0] == tool.Command:
		err = tool.Main(ctx, os.Stdin, os.Stdout)
	case len(args) == 2 && args[0] == inpod.Command:
		err = inpod.Main(ctx, args[1])
	default:
		return cli.Main(ctx, args, cli.System(), serve)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func serve(ctx context.Context, options cli.ServeOptions) error {
	return daemon.Run(ctx, daemon.Options(options))
}
