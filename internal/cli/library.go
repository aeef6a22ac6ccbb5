package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) libraryCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "apps",
		Short: "Keep builds in the farm's library",
		Example: `sf apps add shop.xapk
sf app ensure all com.example.shop`,
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the library",
		Example: `sf apps ls`,
		RunE:    a.online(a.listLibrary),
	}, &cobra.Command{
		Use:   "add FILE...",
		Short: "Add APKs or bundles to the library",
		Long: `A FILE is an APK, XAPK, APKS or APKM, or a zip of splits, whatever its name.
Loose splits and OBB files of one app are added together, as one. A build
replaces the one that has its package and version code. With an https URL the farm
fetches the file itself, if the settings under ingress allow that.`,
		Example: `sf apps add app-release.apk game.xapk
sf apps add base.apk split_config.x86_64.apk`,
		RunE: a.online(a.addApps),
	}, &cobra.Command{
		Use:     "rm APP_ID",
		Aliases: []string{"delete"},
		Short:   "Remove an app from the library, and from no Android",
		Example: `sf apps rm com.example.shop-42`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			removed, err := a.farm.RemoveApp(ctx, args[0])
			if err != nil {
				return err
			}
			return a.answer(removed, func() { a.donef("Removed %s", removed.ID) })
		}),
	})
}

func (a *app) listLibrary(ctx context.Context, _ []string) error {
	library, err := a.farm.Library(ctx)
	if err != nil {
		return err
	}
	return a.answer(library, func() {
		headings := []string{"ID", "NAME", "VERSION", "FORMAT", "MIN SDK", "ABIS", "SIGNER", "SIZE"}
		listing(a, library.Apps, "No apps. Add one with: sf apps add FILE", headings, func(app api.LibraryApp) []any {
			signer := "none"
			if app.Signer != nil {
				signer = fmt.Sprintf("%.8s", app.Signer.SHA256)
			}
			return []any{app.ID, orDash(app.Label), orDash(app.VersionName), string(app.Format), app.MinSDK, cmp.Or(strings.Join(app.ABIs, ","), "any"), signer, size(app.Size)}
		})
		for _, damaged := range library.Damaged {
			a.warnf("%s cannot be used: %s", damaged.ID, damaged.Error)
		}
	})
}

// addedApps is the answer of apps add.
type addedApps struct {
	Apps []api.LibraryApp `json:"apps"`
}

// addApps goes on after a file that is refused, as cp does.
func (a *app) addApps(ctx context.Context, paths []string) error {
	groups := groupAppFiles(slices.DeleteFunc(slices.Clone(paths), isURL))
	if err := a.checkStrays(ctx, groups); err != nil {
		return err
	}
	for _, path := range paths {
		if isURL(path) {
			groups = append(groups, []string{path})
		}
	}
	var answer addedApps
	var failures []error
	for _, files := range groups {
		added, err := a.addApp(ctx, files)
		if err != nil {
			if failures = append(failures, err); ctx.Err() != nil {
				break
			}
			continue
		}
		answer.Apps = append(answer.Apps, added.App)
		verb := "Added"
		if added.Replaced {
			verb = "Replaced"
		}
		if !a.json {
			a.donef("%s %s (%s, %s)", verb, added.App.ID, added.App.Format, size(added.App.Size))
			for _, warning := range added.App.Warnings {
				a.warnf("%s: %s", added.App.ID, warning)
			}
		}
	}
	if failures != nil {
		return errors.Join(failures...)
	}
	return a.answer(answer, func() {})
}

func (a *app) addApp(ctx context.Context, files []string) (api.AddedApp, error) {
	if isURL(files[0]) {
		return a.farm.FetchApp(ctx, api.FetchAppRequest{URL: files[0]})
	}
	file, err := a.openApp(ctx, files)
	if err != nil {
		return api.AddedApp{}, err
	}
	defer file.Close()
	return a.farm.AddApp(ctx, file.Upload)
}

func (a *app) libraryWords(ctx context.Context) []string {
	library, _ := a.farm.Library(ctx)
	return wordsOf(library.Apps, func(app api.LibraryApp) string { return app.ID })
}

func (a *app) matrixCommand() *cobra.Command {
	var detail bool
	cmd := &cobra.Command{
		Use:   "matrix [SELECTOR]",
		Short: "Show which Android has which version of which app",
		Example: `sf app matrix
sf app matrix tag:qa --detail`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			matrix, err := a.farm.AppMatrix(ctx, optionalArg(args, 0, "all"), detail)
			if err != nil {
				return err
			}
			return a.answer(matrix, func() { a.showMatrix(matrix) })
		}),
	}
	cmd.Flags().BoolVar(&detail, "detail", false, "also read version names, and find other builds of the same version")
	return cmd
}

// showMatrix gives Androids that are alike one line, so that a hundred fit a terminal.
func (a *app) showMatrix(matrix api.AppMatrix) {
	var ids []int
	for _, android := range matrix.Androids {
		if android.Error == "" {
			ids = append(ids, android.ID)
		}
	}
	var lines [][]any
	for _, app := range matrix.Apps {
		library := "-"
		if app.AppID != "" {
			library = strconv.FormatInt(app.VersionCode, 10)
		}
		if len(ids) == 0 {
			lines = append(lines, []any{app.Package, library, "-", "-", "-"})
		}
		for _, alike := range clusters(ids, func(id int) api.MatrixCell { return app.Installed[id] }) {
			version, state := describeCell(alike.key)
			lines = append(lines, []any{app.Package, library, version, state, idList(alike.ids)})
		}
	}
	if a.quiet { // which prints only the packages
		lines = slices.CompactFunc(lines, func(x, y []any) bool { return x[0] == y[0] })
	}
	listing(a, lines, "No apps.", []string{"PACKAGE", "LIBRARY", "INSTALLED", "STATE", "ANDROIDS"}, slices.Clone)
	for _, android := range matrix.Androids {
		if android.Error != "" {
			a.warnf("%d: %s", android.ID, android.Error)
		}
	}
}

func describeCell(cell api.MatrixCell) (version, state string) {
	if cell.State == "" {
		return "-", "missing"
	}
	version, state = strconv.FormatInt(cell.VersionCode, 10), cell.State
	if cell.VersionName != "" {
		version += " (" + cell.VersionName + ")"
	}
	if cell.Disabled {
		state += ", disabled"
	}
	return version, state
}
