package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

func (a *app) sessionCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:     "sessions",
		Aliases: []string{"ls"},
		Short:   "List the sessions, newest first",
		Example: `sf ai pilot sessions`,
		RunE:    a.online(a.listSessions),
	}, a.showSessionCommand(), a.sessionAction(&cobra.Command{
		Use:     "cancel TASK [ID]",
		Short:   "Stop a session, or one of its Androids",
		Long:    "Runs that are verified already stay in the dataset.",
		Example: "sf ai pilot cancel t7\nsf ai pilot cancel t7 3",
	}, func(ctx context.Context, args []string) (api.PilotSession, error) {
		if len(args) > 1 && atoi(args[1]) == 0 { // which the API would take for all
			return api.PilotSession{}, usagef("there is no Android 0; leave ID out to stop the whole session")
		}
		return a.farm.CancelPilot(ctx, args[0], api.PilotCancelRequest{Instance: atoi(optionalArg(args, 1, "0"))})
	}, func(s api.PilotSession, args []string) {
		switch {
		case len(args) > 1:
			a.donef("Android %s has stopped", args[1])
		case s.State == api.TaskCancelled:
			a.donef("Cancelled the session %s", s.ID)
		default:
			a.donef("The session %s had already ended", s.ID)
		}
	}), a.sessionAction(&cobra.Command{
		Use:     "resolve TASK ID resume|skip|abort",
		Short:   "Answer for an Android that needs attention",
		Long:    "resume lets the run go on, skip ends it, and abort ends the Android's later runs too.",
		Example: `sf ai pilot resolve t7 3 resume`,
	}, func(ctx context.Context, args []string) (api.PilotSession, error) {
		return a.farm.ResolvePilot(ctx, args[0], atoi(args[1]), api.PilotResolveRequest{Action: api.Resolution(strings.ToLower(args[2]))})
	}, func(_ api.PilotSession, args []string) {
		a.donef("Android %s %s", args[1], map[api.Resolution]string{
			api.Resume: "goes on", api.Skip: "ends this run", api.Abort: "ends this run and makes no more",
		}[api.Resolution(strings.ToLower(args[2]))])
	}), a.sessionAction(&cobra.Command{
		Use:   "confirm TASK ID [RECORDING]",
		Short: "Say that an unverified run did reach its goal",
		Long: `Its recording, by default the Android's latest that is unverified, then joins the
dataset on your word. "sf ai pilot show TASK --steps" shows what it did.`,
		Example: `sf ai pilot confirm t7 3`,
	}, func(ctx context.Context, args []string) (api.PilotSession, error) {
		return a.farm.ConfirmPilot(ctx, args[0], api.PilotConfirmRequest{Instance: atoi(args[1]), Recording: optionalArg(args, 2, "")})
	}, func(s api.PilotSession, _ []string) {
		a.donef("The recording is in the dataset %s", s.Dataset)
		a.showNextSteps(s, false)
	}), a.sessionAction(&cobra.Command{
		Use:   "takeover TASK ID",
		Short: "Pause the model, and drive a run yourself",
		Long: `What you do with "sf auto record tap" and its like, or on the session's page in the
panel, becomes a part of the run. The run ends by itself if its check comes to hold.`,
		Example: `sf ai pilot takeover t7 3`,
	}, func(ctx context.Context, args []string) (api.PilotSession, error) {
		return a.farm.TakeOverPilot(ctx, args[0], atoi(args[1]))
	}, func(s api.PilotSession, args []string) {
		a.donef("Android %s is yours", args[1])
		a.notef("Look with:         sf screen %s", args[1])
		a.notef("Drive it with:     sf auto record tap %s ELEMENT", args[1])
		a.notef("Hand it back with: sf ai pilot handback %s %s", s.ID, args[1])
	}), a.sessionAction(&cobra.Command{
		Use:     "handback TASK ID",
		Short:   "Let the model go on with a run that you took over",
		Example: `sf ai pilot handback t7 3`,
	}, func(ctx context.Context, args []string) (api.PilotSession, error) {
		return a.farm.HandBackPilot(ctx, args[0], atoi(args[1]))
	}, func(s api.PilotSession, args []string) {
		a.donef("The model goes on with Android %s", args[1])
		a.notef("Follow it with: sf ai pilot show %s --wait", s.ID)
	})}
}

// sessionAction makes cmd one request about a session.
func (a *app) sessionAction(cmd *cobra.Command, act func(context.Context, []string) (api.PilotSession, error), show func(api.PilotSession, []string)) *cobra.Command {
	cmd.ValidArgsFunction = a.firstWord(a.sessionWords)
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		s, err := act(ctx, args)
		if err != nil {
			return err
		}
		return a.answer(s, func() { show(s, args) })
	})
	return cmd
}

func (a *app) showSessionCommand() *cobra.Command {
	var steps bool
	cmd := &cobra.Command{
		Use:   "show TASK",
		Short: "Show a session's runs, or a repair's diff",
		Long: `With --wait it follows the session to its end, and exits as the command that began
it does. Ctrl-C then leaves the session running.`,
		Example:           "sf ai pilot show t7 --steps\nsf ai pilot show t7 --wait",
		ValidArgsFunction: a.firstWord(a.sessionWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			s, err := a.farm.PilotSession(ctx, args[0])
			switch {
			case err != nil:
				return err
			case !a.wait:
				return a.answer(s, func() { a.showSession(s, steps) })
			}
			if s, err = a.followSession(ctx, s); err != nil {
				return err
			}
			return a.reportSession(ctx, s)
		}),
	}
	cmd.Flags().BoolVar(&steps, "steps", false, "list each action, with its reason")
	return cmd
}

func (a *app) sessionWords(ctx context.Context) []string {
	list, _ := a.farm.PilotSessions(ctx)
	return wordsOf(list.Sessions, func(s api.PilotSession) string { return described(s.ID, s.Goal) })
}

func (a *app) listSessions(ctx context.Context, _ []string) error {
	list, err := a.farm.PilotSessions(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() {
		headings := []string{"TASK", "STATE", "ANDROIDS", "RESULT", "MODEL", "STARTED", "GOAL"}
		listing(a, list.Sessions, "No sessions. Begin one with `sf ai pilot GOAL SELECTOR --app PACKAGE`.", headings, func(s api.PilotSession) []any {
			state, result := string(s.State), fmt.Sprintf("%d of %d verified", s.Verified, s.Total)
			for _, android := range s.Androids {
				if waitsForPerson(android.State) {
					state = string(android.State)
				}
			}
			if s.Repair != nil {
				result = "repair " + string(s.Repair.State)
			} else if s.Unverified > 0 {
				result += fmt.Sprintf(", %d to confirm", s.Unverified)
			}
			return []any{s.ID, state, idList(sessionAndroids(s)), result, s.Model, when(s.Created), s.Goal}
		})
	})
}

func sessionAndroids(s api.PilotSession) (ids []int) {
	for _, android := range s.Androids {
		ids = append(ids, android.ID)
	}
	return ids
}
