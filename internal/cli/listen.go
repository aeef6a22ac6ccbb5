package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) listenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "listen [ID|off]",
		Short: "Play an Android's sound on the daemon's machine",
		Long:  "It plays one Android at a time, through pacat, ffplay or aplay. Without an argument, it says which.",
		Example: `sf listen 3
sf listen off`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			state, err := a.listen(ctx, args)
			if err != nil {
				return err
			}
			return a.answer(state, func() { a.showListening(state) })
		}),
	}
}

func (a *app) listen(ctx context.Context, args []string) (api.Listening, error) {
	switch {
	case len(args) == 0:
		return a.farm.Listening(ctx)
	case args[0] == "off":
		return a.farm.StopListening(ctx)
	}
	return a.farm.Listen(ctx, atoi(args[0]))
}

func (a *app) showListening(state api.Listening) {
	switch {
	case state.ID != 0:
		a.Out.Print(term.Sprintf("Android %d is playing through %s.", state.ID, state.Player))
	case state.Ended != "":
		a.Out.Print(term.Sprintf("Nothing is playing. The last sound ended: %s", state.Ended))
	case !state.Available:
		a.Out.Print(term.Sprintf("Nothing can play: %s", state.Reason))
	default:
		a.Out.Print("Nothing is playing.")
	}
}
