package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

func (a *app) leaseCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check [LEASE]", Short: "Have the farm check a lease's proof, and keep the lease", Example: "sf lease check",
		Long: "It exits with 1 if the proof does not hold.",
		RunE: a.onLease(func(ctx context.Context, id string) error {
			l, err := a.farm.CheckLease(ctx, id)
			if err != nil {
				return err
			}
			if err := a.answer(api.LeaseAnswer{Lease: l}, func() { a.Out.Print(verdictLines(a.Out, l.Verdict)...) }); err != nil || l.Verdict.Proven {
				return err
			}
			return errReported
		}),
	}
}

// observing adds the flags of a command that ends by showing a leased Android's screen.
func (a *app) observing(cmd *cobra.Command, see func(context.Context, string, api.ObserveRequest) (api.Observation, error)) *cobra.Command {
	var request api.ObserveRequest
	var output string
	cmd.Flags().IntVar(&request.Android, "android", 0, "the `ID` of one, if the lease has several")
	cmd.Flags().StringVarP(&output, "output", "o", "", "also write a screenshot to `FILE`")
	cmd.RunE = a.onLease(func(ctx context.Context, id string) error {
		if request.Screenshot = output != ""; output == stdio {
			return usagef("--output takes a file here, since the listing goes to stdout")
		} else if request.Screenshot {
			if err := a.checkOutput(output); err != nil {
				return err
			}
		}
		seen, err := see(ctx, id, request)
		if err == nil && request.Screenshot {
			_, err = a.save(output, fmt.Sprintf("%s-%d.png", id, seen.Step), func(w io.Writer) error {
				_, err := w.Write(seen.PNG)
				return err
			})
		}
		if seen.PNG = nil; err != nil {
			return err
		}
		return a.answer(seen, func() {
			if seen.Outside {
				a.notef("Another app is in front. `sf lease act --launch` goes back.")
				return
			}
			a.Out.Linef("%s", screenTitle(seen.Screen))
			a.Out.Print(elementLines(a.Out, seen.Screen.Elements, "")...)
		})
	})
	return cmd
}

func (a *app) leaseObserveCommand() *cobra.Command {
	return a.observing(&cobra.Command{
		Use: "observe [LEASE]", Short: "Read a leased Android's screen, as a step of the lease",
		Example: "sf lease observe\nsf lease observe --android 3 -o screen.png",
	}, func(ctx context.Context, id string, req api.ObserveRequest) (api.Observation, error) {
		return a.farm.Observe(ctx, id, req)
	})
}

func (a *app) leaseActCommand() *cobra.Command {
	var move api.Move
	var tap string
	var launch bool
	cmd := a.observing(&cobra.Command{
		Use: "act [LEASE]", Short: "Make one input on a leased Android, and show the screen",
		Long: "This is how a handle uses its app. It can tap, scroll, press BACK and launch.",
		Example: `sf lease act --launch
sf lease act --tap "desc:New note"
sf lease act --type Milk --into id:title
sf lease act --scroll down`,
	}, func(ctx context.Context, id string, req api.ObserveRequest) (api.Observation, error) {
		given := 0
		for action, is := range map[string]bool{
			api.ActTap: tap != "", api.ActScroll: move.Direction != "", api.ActType: move.Text != "", api.ActKey: move.Key != "", api.ActLaunch: launch,
		} {
			if is {
				move.Action, given = action, given+1
			}
		}
		switch {
		case given != 1:
			return api.Observation{}, usagef("give one of --tap, --scroll, --type, --key and --launch")
		case move.Element != "" && move.Action != api.ActType && move.Action != api.ActScroll, move.Package != "" && !launch:
			return api.Observation{}, usagef("--into goes with --type or --scroll, and --package with --launch")
		}
		if move.Direction = strings.ToLower(move.Direction); tap != "" {
			move.Element = tap
		}
		return a.farm.Act(ctx, id, api.ActRequest{ObserveRequest: req, Move: move})
	})
	flags := cmd.Flags()
	flags.StringVar(&tap, "tap", "", "tap an `ELEMENT`")
	flags.StringVar(&move.Direction, "scroll", "", "scroll in a `DIRECTION`: up, down, left or right")
	flags.StringVar(&move.Text, "type", "", "type a `TEXT`")
	flags.StringVar(&move.Element, "into", "", "the `ELEMENT` to type into or to scroll")
	flags.StringVar(&move.Key, "key", "", "press a `KEY`")
	flags.BoolVar(&launch, "launch", false, "open the handle's app, or that of --package")
	flags.StringVar(&move.Package, "package", "", "the `PACKAGE` to launch")
	completeFlag(cmd, "scroll", fixedWords("up", "down", "left", "right"))
	return cmd
}

func (a *app) leaseResetCommand() *cobra.Command {
	var android int
	cmd := &cobra.Command{
		Use: "reset [LEASE]", Short: "Reset a lease's Androids as their policies say, and keep them",
		Example: "sf lease reset\nsf lease reset --android 3",
		RunE: a.onLease(func(ctx context.Context, id string) error {
			results, err := a.farm.ResetLease(ctx, id, android)
			if err != nil {
				return err
			}
			return a.reportResults(results)
		}),
	}
	cmd.Flags().IntVar(&android, "android", 0, "only the one with this `ID`")
	return cmd
}

func (a *app) leaseAttentionCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: "attention [LEASE]", Short: "Pause a lease until the farm's owner has looked",
		Example: `sf lease attention --reason "it asks for a code"`,
		RunE: a.onLease(func(ctx context.Context, id string) error {
			if strings.TrimSpace(reason) == "" {
				return usagef("--reason is missing; say what the owner is needed for")
			}
			l, err := a.farm.CallOwner(ctx, id, reason)
			if err != nil {
				return err
			}
			return a.answer(api.LeaseAnswer{Lease: l}, func() { a.donef("%s", leaseState(l)) })
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "a line of `TEXT` for the owner")
	return cmd
}

func (a *app) leaseTrajectoryCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use: "trajectory [LEASE]", Short: "List what was done under a lease, or export that with its screens",
		Example:           "sf lease trajectory l7\nsf lease trajectory l7 -o l7.zip",
		ValidArgsFunction: a.firstWord(func(ctx context.Context) []string { return a.someLeaseWords(ctx, true) }),
		RunE: a.onLease(func(ctx context.Context, id string) error {
			if output != "" {
				return a.download(output, id+".zip", func(w io.Writer) (int64, error) { return a.farm.ExportLease(ctx, id, w) })
			}
			t, err := a.farm.Trajectory(ctx, id)
			if err != nil {
				return err
			}
			return a.answer(t, func() {
				listing(a, t.Steps, "Nothing has been done under it.", []string{"N", "TIME", "ROAD", "WHAT", "ANDROIDS", "TASK", "ERROR"}, func(s api.Step) []any {
					if input, ok := s.Input.(map[string]any); ok && input["action"] != nil {
						s.What = fmt.Sprint(s.What, " ", input["action"])
					}
					return []any{s.N, when(s.Time), s.Road, s.What, orDash(selector.Of(s.Androids)), orDash(s.Task), s.Error}
				})
				if t.Full {
					a.warnf("the trajectory met its limit, and lacks what came later")
				}
			})
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write a zip to `FILE`")
	return cmd
}
