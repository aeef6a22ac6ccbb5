package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) helperCommands() []*cobra.Command {
	return []*cobra.Command{group(&cobra.Command{
		Use:   "helpers",
		Short: "Manage the programs that the farm puts on Androids",
		Long: `Each helper is pinned by its SHA-256, and no other content is stored or installed.
The farm downloads one when an Android first needs it, unless
automation.fetch_helpers is off.`,
		Example: `sf helpers ls
sf helpers fetch uiautomator2`,
	}, a.helpersLsCommand(), a.helpersFetchCommand(), a.helpersAddCommand(), a.helpersRmCommand())}
}

func (a *app) helpersLsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the helpers, and whether the farm has them",
		Example: `sf helpers ls
sf helpers ls --json`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Helpers(ctx)
			if err != nil {
				return err
			}
			return a.answer(list, func() {
				listing(a, list.Helpers, "No helpers.", []string{"HELPER", "VERSION", "STATE", "SIZE", "PURPOSE"}, a.helperRow)
				for _, h := range list.Helpers {
					if h.State != api.HelperReady {
						a.notef("To get %s, run `sf helpers fetch %[1]s`, or download these and run `sf helpers add FILE...`:", h.Name)
						for _, f := range lackingFiles(h) {
							a.notef("  %s", f.URL)
						}
					}
				}
			})
		}),
	}
}

func (a *app) helperRow(h api.Helper) []any {
	colour := term.Red
	switch h.State {
	case api.HelperReady:
		colour = term.Green
	case api.HelperAbsent:
		colour = term.Dim
	case api.HelperDamaged:
	}
	var bytes int64
	for _, f := range h.Files {
		bytes += f.Size
	}
	return []any{h.Name, h.Version, a.Out.Paint(colour, h.State), size(bytes), h.Purpose}
}

func lackingFiles(h api.Helper) []api.HelperFile {
	return slices.DeleteFunc(slices.Clone(h.Files), func(f api.HelperFile) bool { return f.State == api.HelperReady })
}

func (a *app) helpersFetchCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "fetch [NAME]",
		Short:   "Download a helper from its makers now",
		Long:    `NAME is uiautomator2 unless given. The daemon downloads, and follows its $HTTPS_PROXY.`,
		Example: `sf helpers fetch uiautomator2`,
		RunE: a.task(func(ctx context.Context, args []string) (api.Task, error) {
			return a.farm.FetchHelper(ctx, optionalArg(args, 0, "uiautomator2"))
		}),
	}
}

func (a *app) helpersAddCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "add FILE...",
		Short: "Add a helper from files, for a farm that cannot download",
		Long:  `A FILE is one of those that sf helpers ls names, or the makers' npm package.`,
		Example: `sf helpers add appium-uiautomator2-server-10.6.6.tgz
sf helpers add appium-uiautomator2-server-v10.6.6.apk appium-uiautomator2-server-debug-androidTest.apk`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			var helper api.Helper
			for _, path := range args {
				file, err := a.openUpload(ctx, path)
				if err != nil {
					return err
				}
				helper, err = a.farm.AddHelper(ctx, file.Upload)
				if file.Close(); err != nil {
					return err
				}
			}
			return a.answer(helper, func() {
				var lacking []string
				for _, f := range lackingFiles(helper) {
					lacking = append(lacking, f.Name)
				}
				if lacking == nil {
					a.notef("Added %s %s.", helper.Name, helper.Version)
				} else {
					a.notef("Added; %s %s also needs %s.", helper.Name, helper.Version, strings.Join(lacking, " and "))
				}
			})
		}),
	}
}

func (a *app) helpersRmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rm NAME",
		Short:   "Delete the farm's copy of a helper",
		Long:    `Androids that have it keep it; sf app uninstall removes it there.`,
		Example: `sf helpers rm uiautomator2`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			helper, err := a.farm.RemoveHelper(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(helper, func() { a.notef("Removed %s %s.", helper.Name, helper.Version) })
		}),
	}
}
