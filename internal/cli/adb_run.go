package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli/adbrun"
)

func (a *app) adbRunCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run SELECTOR -- ARGV...",
		Short: "Run a command on this machine, with adb access to Androids",
		Long: `The command gets an adb server of its own, which sees only these Androids and
reaches them through the API. ANDROID_ADB_SERVER_PORT and ADB_SERVER_SOCKET name
that server, SUPERFARM_SERIALS the Androids, and ANDROID_SERIAL a single one.
sf exits with the command's exit code.`,
		Example: `sf adb run 1 -- adb shell
sf adb run tag:ci -- ./gradlew connectedAndroidTest`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			if err := a.checkADBRun(args[1:]); err != nil {
				return err
			}
			list, err := a.farm.Instances(ctx, args[0])
			if err != nil {
				return err
			}
			var ids []int
			for _, android := range list.Instances {
				ids = append(ids, android.ID)
			}
			if ids == nil {
				return api.Errorf(api.CodeNotFound, "no Android matches %q; `sf ls` lists them", args[0])
			}
			return a.runWithADB(ctx, a.farm, ids, args[1:], nil)
		}),
	}
}

// checkADBRun says, without starting anything, if adb or the command is missing.
func (a *app) checkADBRun(argv []string) error { return adbrun.Check(argv) }

// runWithADB runs argv, with env added, where adb sees these Androids of farm. An
// exit code other than 0 is an adbrun.ExitError, with which sf exits in silence.
func (a *app) runWithADB(ctx context.Context, farm *client.Client, androids []int, argv, env []string) error {
	return adbrun.Run(ctx, adbrun.Options{
		Farm: farm, Androids: androids, Argv: argv, Env: env,
		Stdin: a.In, Stdout: a.Out.W, Stderr: a.Err.W, Warn: a.warnf,
	})
}
