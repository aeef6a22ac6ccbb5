package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
)

func (a *app) appCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "app",
		Short: "Install, open and remove apps",
		Example: `sf app install tag:qa app-debug.apk
sf app launch tag:qa dev.superfarm.notes`,
	}, a.appLsCommand(), a.installCommand(), a.uninstallCommand(), a.launchCommand(), &cobra.Command{
		Use:     "stop SELECTOR PACKAGE",
		Short:   "End an app by force",
		Example: `sf app stop running dev.superfarm.notes`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.StopApp(ctx, appRequest(args))
		}),
	}, &cobra.Command{
		Use:     "clear SELECTOR PACKAGE",
		Short:   "Delete an app's data",
		Example: `sf app clear 1 dev.superfarm.notes`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.ClearApp(ctx, appRequest(args))
		}),
	})
}

func selection(args []string) api.Selection { return api.Selection{Selector: args[0]} }

func appRequest(args []string) api.AppRequest {
	return api.AppRequest{Selection: selection(args), Package: args[1]}
}

func (a *app) appLsCommand() *cobra.Command {
	var thirdParty bool
	cmd := &cobra.Command{
		Use:     "ls ID",
		Aliases: []string{"list"},
		Short:   "List an Android's apps",
		Example: `sf app ls 1 --third-party`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			list, err := a.farm.Apps(ctx, atoi(args[0]), thirdParty)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Apps, "No apps.", []string{"PACKAGE", "VERSION CODE"}, func(app api.App) []any { return []any{app.Package, app.VersionCode} })
			})
		}),
	}
	cmd.Flags().BoolVar(&thirdParty, "third-party", false, "leave out the apps that came with Android")
	return cmd
}

func (a *app) installCommand() *cobra.Command {
	var options client.SideloadOptions
	cmd := &cobra.Command{
		Use:   "install SELECTOR FILE",
		Short: "Install an APK",
		Long:  "A simulated Android takes the APK's name and version, but cannot run its code.",
		Example: `sf app install tag:qa app-debug.apk
sf app install 1 old.apk --downgrade`,
		RunE: a.installation(func(ctx context.Context, args []string) (api.Installation, error) {
			apk, err := a.openUpload(ctx, args[1])
			if err != nil {
				return api.Installation{}, err
			}
			defer apk.Close()
			return a.farm.Sideload(ctx, args[0], apk.Upload, options)
		}),
	}
	cmd.Flags().BoolVar(&options.NoGrant, "no-grant", false, "leave the app to ask for its permissions")
	cmd.Flags().BoolVar(&options.Downgrade, "downgrade", false, "allow a lower version than the one installed")
	return cmd
}

// installation adapts a command that sends an app to Androids.
func (a *app) installation(send func(context.Context, []string) (api.Installation, error)) func(*cobra.Command, []string) error {
	return a.online(func(ctx context.Context, args []string) error {
		in, err := begin(ctx, send, args)
		if err != nil {
			return err
		}
		if in.Task, err = a.await(ctx, in.Task, true); err != nil {
			return err
		}
		return a.reportTask(in, in.Task, func(t api.Task) {
			a.showResults(t)
			if t.OK() {
				a.notef("Open it with: sf app launch %s %s", idList(t.Targets), in.Package)
			}
		})
	})
}

func (a *app) uninstallCommand() *cobra.Command {
	var keepData bool
	cmd := &cobra.Command{
		Use:     "uninstall SELECTOR PACKAGE",
		Short:   "Remove an app",
		Example: `sf app uninstall all com.example.shop`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.UninstallApp(ctx, api.UninstallRequest{AppRequest: appRequest(args), KeepData: keepData})
		}),
	}
	cmd.Flags().BoolVar(&keepData, "keep-data", false, "keep its data for the next install")
	return cmd
}

func (a *app) launchCommand() *cobra.Command {
	var activity string
	cmd := &cobra.Command{
		Use:     "launch SELECTOR PACKAGE",
		Short:   "Open an app",
		Example: `sf app launch running com.android.settings`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.LaunchApp(ctx, api.LaunchRequest{AppRequest: appRequest(args), Activity: activity})
		}),
	}
	cmd.Flags().StringVar(&activity, "activity", "", "the `ACTIVITY` to open, in place of the launcher's")
	return cmd
}
