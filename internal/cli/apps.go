package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
)

func (a *app) appCommand() *cobra.Command {
	cmd := group(&cobra.Command{
		Use:   "app",
		Short: "Install, open and remove apps",
		Example: `sf app install tag:qa app-debug.apk
sf app launch tag:qa dev.superfarm.notes`,
	}, a.appLsCommand(), a.installCommand(), a.ensureCommand(), a.uninstallCommand(), a.launchCommand(), &cobra.Command{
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
	}, &cobra.Command{
		Use:     "disable SELECTOR PACKAGE",
		Short:   "Hide an app and keep it from running; its data stays",
		Example: `sf app disable 1 dev.superfarm.notes`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.DisableApp(ctx, appRequest(args))
		}),
	}, &cobra.Command{
		Use:     "enable SELECTOR PACKAGE",
		Short:   "Let a disabled app run again",
		Example: `sf app enable 1 dev.superfarm.notes`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.EnableApp(ctx, appRequest(args))
		}),
	}, a.matrixCommand())
	cmd.AddCommand(a.permissionCommands()...)
	return cmd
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
				listing(a, list.Apps, "No apps.", []string{"PACKAGE", "VERSION CODE"}, func(app api.App) []any {
					return []any{app.Package + either(app.Disabled, " (disabled)", ""), app.VersionCode}
				})
			})
		}),
	}
	cmd.Flags().BoolVar(&thirdParty, "third-party", false, "leave out the apps that came with Android")
	return cmd
}

const aboutApp = `APP is an id from "sf apps ls", a package for its newest version there, or a
file that is not kept: an APK, XAPK, APKS or APKM, or an app's loose splits.`

func (a *app) installCommand() *cobra.Command {
	var options client.SideloadOptions
	cmd := &cobra.Command{
		Use:   "install SELECTOR APP...",
		Short: "Install an app from the library or a file",
		Long:  aboutApp + "\n\nA simulated Android takes the app's name and version, but cannot run its code.",
		Example: `sf app install tag:qa app-debug.apk
sf app install all com.example.shop
sf app install 1 com.example.shop-41 --downgrade`,
		RunE: a.install(&options),
	}
	cmd.Flags().BoolVar(&options.NoGrant, "no-grant", false, "leave the app to ask for its permissions")
	cmd.Flags().BoolVar(&options.Downgrade, "downgrade", false, "allow a lower version than the one installed")
	cmd.Flags().BoolVar(&options.AllLocales, "all-locales", false, "install the splits of every language, not only the Android's")
	return cmd
}

func (a *app) ensureCommand() *cobra.Command {
	options := client.SideloadOptions{Ensure: true}
	cmd := &cobra.Command{
		Use:     "ensure SELECTOR APP...",
		Short:   "Install an app where it is missing, older or another build",
		Long:    aboutApp + "\n\nA newer version is left alone. Missing OBB files are sent again.",
		Example: `sf app ensure all com.example.shop`,
		RunE:    a.install(&options),
	}
	cmd.Flags().BoolVar(&options.NoGrant, "no-grant", false, "leave the app to ask for its permissions")
	return cmd
}

func (a *app) install(options *client.SideloadOptions) func(*cobra.Command, []string) error {
	return a.installation(func(ctx context.Context, args []string) (in api.Installation, err error) {
		if len(args) == 2 && inLibrary(args[1]) {
			request := api.EnsureRequest{Selection: selection(args), AppID: args[1], Grant: new(!options.NoGrant)}
			if in.Package, _, _ = strings.Cut(args[1], "-"); options.Ensure {
				in.Task, err = a.farm.EnsureApp(ctx, request)
			} else {
				in.Task, err = a.farm.InstallApp(ctx, api.InstallRequest{EnsureRequest: request, Downgrade: options.Downgrade, AllLocales: options.AllLocales})
			}
			return in, err
		}
		groups := groupAppFiles(args[1:])
		if err := a.checkStrays(ctx, groups); err != nil {
			return in, err
		} else if len(groups) > 1 {
			return in, usagef("%q and %q are not parts of one app; install one app at a time, and join a selector's parts with commas", groups[0][0], groups[1][0])
		}
		file, err := a.openApp(ctx, groups[0])
		if err != nil {
			return in, err
		}
		defer file.Close()
		return a.farm.Sideload(ctx, args[0], file.Upload, *options)
	})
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
