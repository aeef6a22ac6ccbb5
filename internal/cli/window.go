package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

const maxDisplaySide = 16384

func (a *app) windowCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "window",
		Short: "Show Androids in windows of scrcpy",
		Long: `The windows open on the daemon's machine, which needs a desktop, scrcpy 2.0 or
later and adb. From anywhere else, use the panel: sf open.`,
		Example: `sf window open 1
sf window grid tag:qa
sf window close all`,
	}, &cobra.Command{
		Use:     "open SELECTOR",
		Short:   "Open a window for each Android that has none",
		Example: `sf window open 1,2`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.OpenWindows(ctx, api.WindowRequest{InputTarget: api.InputTarget{Selector: args[0]}})
		}),
	}, a.gridCommand(), &cobra.Command{
		Use:     "close SELECTOR",
		Short:   "Close the Androids' windows",
		Example: `sf window close all`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.CloseWindows(ctx, api.WindowRequest{InputTarget: api.InputTarget{Selector: args[0]}})
		}),
	}, &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the open windows",
		Example: `sf window ls`,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			list, err := a.farm.Windows(ctx)
			if err != nil {
				return err
			}
			none := "No window is open; `sf window open SELECTOR` opens some."
			if !list.Available {
				none = "No window can open: " + list.Reason
			}
			return a.answer(list, func() {
				listing(a, list.Windows, none, []string{"ID", "OPENED"}, func(w api.Window) []any { return []any{w.ID, when(w.Opened)} })
			})
		}),
	})
}

func (a *app) gridCommand() *cobra.Command {
	req := api.GridRequest{Width: 1920, Height: 1080}
	cmd := &cobra.Command{
		Use:   "grid SELECTOR",
		Short: "Open the Androids' windows anew, side by side",
		Example: `sf window grid running
sf window grid 1-8 --width 2560 --height 1440`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			req.Selector = args[0]
			return a.farm.TileWindows(ctx, req)
		}),
	}
	cmd.Flags().Var(upTo(&req.Width, maxDisplaySide), "width", "the width of the area to fill, in pixels")
	cmd.Flags().Var(upTo(&req.Height, maxDisplaySide), "height", "its height")
	return cmd
}
