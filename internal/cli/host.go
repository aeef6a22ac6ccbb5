package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/internal/platform/config"
)

func (a *app) hostCommands() []*cobra.Command {
	return []*cobra.Command{group(&cobra.Command{
		Use:   "host",
		Short: "Prepare this machine for Androids in containers",
		Long:  "These commands work on the machine that they run on, and need no daemon.",
		Example: `sf host plan --boot
sf host apply --boot`,
	}, a.hostPlanCommand(), a.hostApplyCommand(), a.hostCapacityCommand(), a.hostGPUsCommand(), a.signModuleCommand()), a.serviceCommand()}
}

// hostOptions are the flags of plan and apply.
type hostOptions struct {
	boot, dryRun bool
	settings     string
}

const bootUsage = "also install superfarm-host.service, which does the same at each boot"

func (a *app) hostPlanCommand() *cobra.Command {
	options := hostOptions{dryRun: true}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would do",
		Long:  "It changes nothing, and needs no root.",
		Example: `sf host plan
sf host plan --boot --json`,
		RunE: offline(func(ctx context.Context, _ []string) error { return a.applyHost(ctx, options) }),
	}
	cmd.Flags().BoolVar(&options.boot, "boot", false, bootUsage)
	return cmd
}

func (a *app) hostApplyCommand() *cobra.Command {
	var options hostOptions
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Load binder and other modules, and raise the kernel's limits",
		Long: `It also follows performance.ksm, swappiness and zram, and puts back settings that
an Android overwrote. It calls sudo once, if there is anything to do. A step that
fails does not stop the rest, and makes it exit with 1.`,
		Example: `sf host apply --boot
sf host apply --dry-run`,
		RunE: offline(func(ctx context.Context, _ []string) error { return a.applyHost(ctx, options) }),
	}
	cmd.Flags().BoolVar(&options.boot, "boot", false, bootUsage)
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "only show what it would do, as plan does")
	cmd.Flags().StringVar(&options.settings, "settings", "", "what root is told in place of config.yaml")
	cmd.Flag("settings").Hidden = true
	return cmd
}

func needLinux() error {
	if runtime.GOOS != "linux" {
		return api.Errorf(api.CodeUnavailable, "this command is for Linux, and this is %s; phones and `--runtime sim` need no preparation", runtime.GOOS)
	}
	return nil
}

func (a *app) hostSettings(given string) (setup.Settings, error) {
	if given != "" {
		return setup.ParseSettings(given)
	}
	dir, owner, err := a.callersHome()
	if err != nil {
		return setup.Settings{}, err
	}
	file, err := config.Open(dir.Config())
	if err != nil {
		return setup.Settings{}, err
	}
	return setup.Wanted(file.Current(), owner), nil
}

func (a *app) applyHost(ctx context.Context, options hostOptions) error {
	if err := needLinux(); err != nil {
		return err
	}
	settings, err := a.hostSettings(options.settings)
	if err != nil {
		return err
	}
	program, args := "", []string{"host", "apply", "--settings", settings.String()}
	if options.boot {
		if program, err = os.Executable(); err != nil {
			return err
		}
		args = append(args, "--boot")
	}
	report := setup.Plan(host.This(), settings, program)
	switch {
	case options.dryRun, report.Count(setup.Pending) == 0:
	case os.Geteuid() == 0:
		report = setup.Apply(ctx, host.This(), setup.Run, report)
	default:
		report = setup.Report{}
		if err := a.asRoot(ctx, &report, args...); err != nil {
			return err
		}
	}
	if err := a.answer(report, func() { a.printSteps(report, options) }); err != nil {
		return err
	}
	if !options.dryRun && report.Count(setup.Pending, setup.Blocked, setup.Failed) > 0 {
		return cmp.Or(ctx.Err(), errReported)
	}
	return nil
}

func (a *app) printSteps(report setup.Report, options hostOptions) {
	styles := map[setup.Status]term.Style{
		setup.Done: term.Dim, setup.Pending: term.Yellow, setup.Applied: term.Green, setup.Blocked: term.Red, setup.Failed: term.Red,
	}
	const indent = "         "
	for _, step := range report.Steps {
		if a.quiet && (step.Status == setup.Done || step.Status == setup.Applied) {
			continue
		}
		a.Out.Linef("%s%s%s", a.Out.Paint(styles[step.Status], step.Status), indent[len(step.Status):], step.Title)
		if step.Note != "" {
			a.Out.Linef("%s%s", indent, hanging(step.Note, len(indent)))
		}
		if step.Status == setup.Pending {
			for _, action := range step.Actions {
				a.Out.Linef("%s%s", indent, hanging(actionText(action), len(indent)+4))
			}
		}
	}
	switch pending := report.Count(setup.Pending); {
	case pending > 0 && options.boot:
		a.notef("`sf host apply --boot` takes the %s.", count(pending, "pending step"))
	case pending > 0:
		a.notef("`sf host apply` takes the %s.", count(pending, "pending step"))
	case report.Count(setup.Applied) > 0 && !host.This().Exists(setup.BootUnit):
		a.notef("This lasts until the next boot; `sf host apply --boot` makes it stay.")
	}
}

func actionText(action setup.Action) string {
	switch {
	case action.Command != nil:
		return "run " + adb.Quote(action.Command...)
	case action.From != nil:
		return "write " + action.File + ": the values of " + count(len(action.From), "kernel setting")
	case strings.Count(action.Text, "\n") > 1:
		return "write " + action.File + ":\n" + action.Text
	}
	return "write " + action.File + ": " + action.Text
}

func (a *app) signModuleCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sign-module -- MODULE [KEY] [CERT]",
		Short: "Sign a kernel module, so that Secure Boot lets it load",
		Long: `MODULE is a name or a .ko file, which may be compressed. Without KEY and CERT it
takes the key that DKMS or akmods made on this machine. It calls sudo once.`,
		Example: `sf host sign-module -- v4l2loopback
sf host sign-module -- ./binder_linux.ko MOK.priv MOK.der`,
		RunE: offline(a.signModule),
	}
}

func (a *app) signModule(ctx context.Context, args []string) (err error) {
	if len(args) == 2 {
		return usagef("CERT is missing: a KEY goes with its certificate")
	}
	if err := needLinux(); err != nil {
		return err
	}
	for i, arg := range args {
		if i == 0 && !strings.ContainsAny(arg, "/.") {
			continue // a name
		}
		if args[i], err = filepath.Abs(arg); err != nil {
			return err
		}
	}
	var signed setup.Signed
	if os.Geteuid() == 0 {
		key := setup.SigningKey{Key: optionalArg(args, 1, ""), Cert: optionalArg(args, 2, "")}
		signed, err = setup.Sign(ctx, host.This(), setup.Run, args[0], key)
	} else {
		err = a.asRoot(ctx, &signed, append([]string{"host", "sign-module", "--"}, args...)...)
	}
	if err != nil {
		return err
	}
	return a.answer(signed, func() {
		a.donef("Signed %s with %s", signed.Module, signed.Key)
		a.notef("If the firmware does not know that key yet: `sudo mokutil --import %s`, and confirm at the next boot.", adb.Quote(signed.Cert))
	})
}
