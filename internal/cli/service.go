package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host/setup"
)

// errInactive ends `sf service status` as it would end systemctl's.
var errInactive = errors.New("inactive")

func (a *app) serviceCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "service",
		Short: "Run the daemon as a systemd user unit",
		Long:  "Androids in containers keep running while the daemon is stopped.",
		Example: `sf service install
sf service start`,
	}, &cobra.Command{
		Use:   "install",
		Short: "Install the unit, so that the daemon starts at each boot",
		Long: `The unit runs this sf on this farm, with the present $PATH and $DOCKER_HOST. A user
has one such unit, which a second install replaces.`,
		Example: `sf service install
sf service install --home /srv/farm`,
		RunE: withService(a.installService),
	}, &cobra.Command{
		Use:     "start",
		Short:   "Start the daemon, and wait until it listens",
		Example: `sf service start`,
		RunE: withService(func(ctx context.Context, service setup.Service) error {
			status, err := service.Start(ctx)
			if err != nil {
				return err
			}
			return a.answer(status, func() { a.donef("Super Farm is serving %s at %s", status.Home, status.URL) })
		}),
	}, &cobra.Command{
		Use:     "stop",
		Short:   "Stop the daemon until the next start or boot",
		Example: `sf service stop`,
		RunE: withService(func(ctx context.Context, service setup.Service) error {
			status, err := service.Stop(ctx)
			if err != nil {
				return err
			}
			return a.answer(status, func() { a.donef("The daemon is stopped; Androids in containers keep running") })
		}),
	}, &cobra.Command{
		Use:     "status",
		Short:   "Say whether the daemon runs, and exit with 3 if not",
		Example: `sf service status`,
		RunE:    withService(a.serviceStatus),
	}, a.serviceLogsCommand())
}

func withService(run func(context.Context, setup.Service) error) func(*cobra.Command, []string) error {
	return offline(func(ctx context.Context, _ []string) error {
		if sudoer() != nil {
			return api.Errorf(api.CodeRefused, "the daemon runs as you, not as root; run this without sudo")
		}
		u, err := user.Current()
		if err != nil {
			return api.Errorf(api.CodeUnavailable, "/etc/passwd has no user %d; set $USER and $HOME, and try again", os.Getuid())
		}
		service, err := setup.UserService(u.Username)
		if err != nil {
			return err
		}
		return run(ctx, service)
	})
}

func (a *app) installService(ctx context.Context, service setup.Service) error {
	dir, err := a.home()
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	var environment []string
	for _, name := range []string{"PATH", "DOCKER_HOST"} {
		if value := os.Getenv(name); value != "" {
			environment = append(environment, name+"="+value)
		}
	}
	warnings, err := service.Install(ctx, program, dir, environment)
	for _, warning := range warnings {
		a.warnf("%s", warning)
	}
	if err != nil {
		return err
	}
	status, err := service.Status(ctx)
	if err != nil {
		return err
	}
	return a.answer(status, func() {
		a.donef("Installed %s", status.Unit)
		if !status.Active {
			a.notef("`sf service start` starts it now.")
		}
	})
}

func (a *app) serviceStatus(ctx context.Context, service setup.Service) error {
	status, err := service.Status(ctx)
	if err != nil {
		return err
	}
	err = a.answer(status, func() {
		if !status.Installed {
			a.Out.Linef("not installed")
			a.notef("`sf service install` installs it.")
			return
		}
		starts := "by hand"
		if status.Enabled && status.Linger {
			starts = "at boot"
		} else if status.Enabled {
			starts = "when you sign in"
		}
		a.Out.Linef("%s\nFarm:    %s\nAddress: %s\nStarts:  %s\nUnit:    %s", status.State, status.Home, orDash(status.URL), starts, status.Unit)
	})
	if err == nil && !status.Active {
		return errInactive
	}
	return err
}

func (a *app) serviceLogsCommand() *cobra.Command {
	var (
		lines  int
		follow bool
	)
	cmd := &cobra.Command{
		Use:   "logs",
		Short: "Print the unit's journal",
		Long:  "It has the daemon's starts, stops and warnings. The full log is logs/daemon.log in the farm's folder.",
		Example: `sf service logs
sf service logs -n 20 -f`,
		RunE: withService(func(ctx context.Context, service setup.Service) error {
			switch {
			case lines < 0:
				return usagef("-n takes a number of lines, not %d", lines)
			case a.json && follow:
				return usagef("--json prints one value, so it cannot follow; drop one of the two")
			case !a.json:
				return a.Out.Data(func(w io.Writer) error { return service.Logs(ctx, w, lines, follow) })
			}
			var journal strings.Builder
			if err := service.Logs(ctx, &journal, lines, false); err != nil {
				return err
			}
			return a.answer(map[string][]string{"lines": strings.FieldsFunc(journal.String(), func(r rune) bool { return r == '\n' })}, nil)
		}),
	}
	cmd.Flags().IntVarP(&lines, "lines", "n", 100, "how many of the last lines to print")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing new lines")
	return cmd
}
