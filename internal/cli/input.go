package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

const maxGestureMillis = 600_000

func (a *app) inputCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "input",
		Short: "Tap, swipe, type and press keys",
		Long:  "Coordinates run from 0 to 1, from the top left, unless you give --pixels.",
		Example: `sf input tap 1 0.5 0.5
sf input text 1 'hello there'
sf input key running BACK`,
	}, a.tapCommand(), a.longPressCommand(), a.swipeCommand(), &cobra.Command{
		Use:   "text SELECTOR TEXT",
		Short: "Type into the focused field",
		Example: `sf input text 1 'hello there'
sf input text 1 -- '--not a flag'`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.TypeText(ctx, api.TextRequest{InputTarget: api.InputTarget{Selector: args[0]}, Value: args[1]})
		}),
	}, &cobra.Command{
		Use:   "key SELECTOR NAME|CODE",
		Short: "Press a key",
		Example: `sf input key running HOME
sf input key 1 66`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.PressKey(ctx, api.KeyRequest{InputTarget: api.InputTarget{Selector: args[0]}, Name: args[1]})
		}),
	})
}

func pixelsFlag(cmd *cobra.Command, pixels *bool) {
	cmd.Flags().BoolVar(pixels, "pixels", false, "coordinates are pixels, not from 0 to 1")
}

func tapRequest(args []string, pixels bool) api.TapRequest {
	return api.TapRequest{InputTarget: api.InputTarget{Selector: args[0]}, X: atof(args[1]), Y: atof(args[2]), Normalized: new(!pixels)}
}

func (a *app) tapCommand() *cobra.Command {
	var pixels bool
	cmd := &cobra.Command{
		Use:   "tap SELECTOR X Y",
		Short: "Touch a point",
		Example: `sf input tap running 0.5 0.9
sf input tap 1 240 600 --pixels`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.Tap(ctx, tapRequest(args, pixels))
		}),
	}
	pixelsFlag(cmd, &pixels)
	return cmd
}

func (a *app) longPressCommand() *cobra.Command {
	var pixels bool
	millis := 700
	cmd := &cobra.Command{
		Use:     "long-press SELECTOR X Y",
		Short:   "Hold a point",
		Example: `sf input long-press 1 0.5 0.3 --ms 1000`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.LongPress(ctx, api.LongPressRequest{TapRequest: tapRequest(args, pixels), Millis: millis})
		}),
	}
	pixelsFlag(cmd, &pixels)
	cmd.Flags().Var(upTo(&millis, maxGestureMillis), "ms", "how many milliseconds to hold")
	return cmd
}

func (a *app) swipeCommand() *cobra.Command {
	var pixels bool
	millis := 300
	cmd := &cobra.Command{
		Use:     "swipe SELECTOR X1 Y1 X2 Y2",
		Short:   "Drag from one point to another",
		Example: `sf input swipe 1 0.5 0.8 0.5 0.2`,
		RunE: a.quick(func(ctx context.Context, args []string) (api.Results, error) {
			return a.farm.Swipe(ctx, api.SwipeRequest{
				InputTarget: api.InputTarget{Selector: args[0]},
				X1:          atof(args[1]), Y1: atof(args[2]), X2: atof(args[3]), Y2: atof(args[4]),
				Millis: millis, Normalized: new(!pixels),
			})
		}),
	}
	pixelsFlag(cmd, &pixels)
	cmd.Flags().Var(upTo(&millis, maxGestureMillis), "ms", "how many milliseconds the drag takes")
	return cmd
}
