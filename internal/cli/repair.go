package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) repairCommands() []*cobra.Command {
	return []*cobra.Command{a.repairCommand(), a.sessionAction(&cobra.Command{
		Use:     "apply TASK",
		Short:   "Write the change that a repair proposes",
		Long:    "It takes the scope admin, and is refused if the flow has changed since. The old flow is kept beside the new.",
		Example: `sf ai pilot apply t7`,
	}, func(ctx context.Context, args []string) (api.PilotSession, error) {
		return a.farm.ApplyRepair(ctx, args[0])
	}, func(s api.PilotSession, _ []string) { a.showApplied(*s.Repair) })}
}

func (a *app) repairCommand() *cobra.Command {
	var request api.RepairRequest
	var values, asked, vault []string
	var apply bool
	cmd := &cobra.Command{
		Use:   "repair PROGRAM [SELECTOR]",
		Short: "Propose a change to a program that an update of its app has broken",
		Long: `It plays the program on one of the selected Androids, and lets the Pilot go on from
the step that fails until a later one can be taken. If the whole new flow then passes
with no model, the change is printed as a diff. It never changes an assert.

It exits with 0 if it proposes a change or none is needed, and else with 1.`,
		Example: `sf ai pilot repair open-the-date-time-settings
sf ai pilot repair add-note 2 --goal "Add a note" --var title=Eggs --clear-data --apply`,
		ValidArgsFunction: a.firstWord(a.programWords),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if apply && a.noWait {
				return usagef("--apply waits for the repair; leave out --no-wait, or apply it later with `sf ai pilot apply TASK`")
			}
			return notEmpty(cmd, "goal", "success", "model")
		},
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			if request.Values, err = a.pilotValues("--var", "--secret", values, asked, vault); err != nil {
				return err
			}
			request.Program, request.Selector, request.Secrets = args[0], optionalArg(args, 1, ""), slices.Concat(asked, vault)
			return a.repair(ctx, request, apply)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&apply, "apply", false, "write the change once it has passed; it takes the scope admin")
	flags.StringVar(&request.Goal, "goal", "", "what the program is for, in plain `WORDS`, if not its description")
	flags.StringVar(&request.Success, "success", "", "a `CHECK` to add at the program's end, such as text:Saved")
	flags.StringArrayVar(&values, "var", nil, "give the program or the Pilot a value, as `NAME=VALUE`; repeat it for more")
	flags.StringArrayVar(&asked, "secret", nil, "give it the value `NAME` from the environment or a prompt; repeat it for more")
	flags.StringArrayVar(&vault, "vault", nil, "let the Pilot type the vault's secret `NAME`, besides those that the program types")
	flags.BoolVar(&request.ClearData, "clear-data", false, "delete the app's data before each play of the program")
	a.steeringFlags(cmd, &request.Model, &request.MaxSteps, &request.AllowedPackages)
	// A session's words for the same flags work too.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(map[string]string{"value": "var", "ask-value": "secret"}[name], name))
	})
	return cmd
}

func (a *app) repair(ctx context.Context, request api.RepairRequest, apply bool) error {
	if apply { // now, and not after minutes of a model's work
		if me, err := a.farm.Me(ctx); err != nil {
			return err
		} else if me.Scope != api.ScopeAdmin {
			return api.Errorf(api.CodeForbidden, "--apply takes the scope admin; leave it out, and an admin can apply what is proposed")
		}
	}
	s, err := begin(ctx, a.farm.StartRepair, request)
	if err != nil {
		return err
	}
	if a.noWait {
		return a.leaveSession(s)
	}
	if s, err = a.awaitSession(ctx, s); err != nil {
		return err
	}
	if !apply || s.Repair.State != api.RepairProposed {
		return a.reportRepair(s, nil)
	}
	applied, err := a.farm.ApplyRepair(ctx, s.ID)
	if err == nil {
		s = applied
	}
	return a.reportRepair(s, err)
}

// reportRepair says what came of a repair, and of applying it.
func (a *app) reportRepair(s api.PilotSession, unapplied error) error {
	if err := a.answer(s, func() {
		if unapplied != nil {
			a.showProposal(*s.Repair)
		} else if s.Repair.State != api.RepairFailed {
			a.showRepair(s)
		}
	}); err != nil {
		return err
	}
	if s.Repair.State == api.RepairFailed {
		return cmp.Or(sessionError(s), error(api.Errorf(api.CodeCommandFailed, "%s was not repaired: %s", s.Repair.Program, s.Repair.Reason)))
	}
	return unapplied
}

func brokenLine(b api.BrokenStep) term.Styled {
	return term.Sprintf("It fails at step %d (line %d), %s: %s", b.Step, b.Line, b.Summary, hanging(b.Message, 2))
}

func (a *app) showRepair(s api.PilotSession) {
	r := *s.Repair
	a.showProposal(r)
	switch r.State {
	case api.RepairUnneeded:
		a.donef("%s passes as it is, and needs no repair", r.Program)
	case api.RepairProposed:
		a.notef("The new flow passed with no model: %s.", r.Summary)
		a.notef("Nothing is written yet. Apply it with: sf ai pilot apply %s", s.ID)
	case api.RepairApplied:
		a.showApplied(r)
	default:
		a.failedf("Nothing is proposed: %s", hanging(r.Reason, 2))
	}
}

// showProposal prints the diff, which is all that stdout has with --quiet.
func (a *app) showProposal(r api.Repair) {
	for line := range strings.Lines(r.Diff) {
		style := map[byte]term.Style{'+': term.Green, '-': term.Red, '@': term.Cyan}[line[0]]
		a.Out.Print(a.Out.Paint(style, term.Lines(strings.TrimSuffix(line, "\n"))))
	}
	for _, warning := range r.Warnings {
		a.warnf("%s", warning)
	}
}

func (a *app) showApplied(r api.Repair) {
	a.donef("Changed %s: %s", r.Program, r.Summary)
	a.notef("The old flow is kept beside it as %s.", r.Kept)
	a.notef("Run it with: sf auto run program %s SELECTOR", r.Program)
}
