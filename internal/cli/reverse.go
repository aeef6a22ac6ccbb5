package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) reverseCommand() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:   "reverse SELECTOR [PORT] [HOST:PORT]",
		Short: "Let apps reach a server through the daemon's host",
		Long: `An app that dials PORT on the Android's 127.0.0.1 is connected to HOST:PORT, as
the daemon sees it. That lasts across reboots, until it is removed. With only a
selector, it lists what is set.`,
		Example: `sf reverse tag:qa 8080 localhost:3000
sf reverse all
sf reverse tag:qa 8080 --remove`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			switch {
			case remove && len(args) != 2:
				return usagef("--remove takes a SELECTOR and a PORT")
			case !remove && len(args) == 2:
				return usagef("HOST:PORT is missing, such as localhost:%s", args[1])
			}
			return nil
		},
		RunE: a.online(func(ctx context.Context, args []string) error {
			if len(args) == 1 {
				return a.listReverses(ctx, args[0])
			}
			results, err := a.farm.Reverse(ctx, api.ReverseRequest{Selector: args[0], Port: atoi(args[1]), To: optionalArg(args, 2, ""), Remove: remove})
			if err != nil {
				return err
			}
			return a.reportResults(results)
		}),
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "stop listening on PORT")
	return cmd
}

func (a *app) listReverses(ctx context.Context, expression string) error {
	instances, err := a.selected(ctx, expression)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, in := range instances {
		for _, r := range in.Reverses {
			rows = append(rows, []any{in.ID, r.Port, r.To})
		}
	}
	return a.answer(api.InstanceList{Instances: instances}, func() {
		listing(a, rows, "No ports are reversed.", []string{"ID", "PORT", "TO"}, func(row []any) []any { return row })
	})
}
