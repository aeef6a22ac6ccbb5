package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

func (a *app) pilotCommand() *cobra.Command {
	request := api.PilotRequest{Runs: 1}
	var values, asked, vault []string
	cmd := &cobra.Command{
		Use:   "pilot GOAL SELECTOR",
		Short: "Let a model work a task out, so that the farm can repeat it with none",
		Long: `The model chooses one action at a time, until the check of --success holds. The run
is then cut to its shortest path, replayed with no model, and kept as a recording.
The model's reasons stand behind a bar, and nothing has checked them.

It exits with 1 if an Android has no verified run, or if --train stores no program.
With --app, the first word is the goal even if a command below has that name.`,
		Example: `sf ai pilot "Open the Date & time settings" 1 --app com.android.settings --success "text:Set time automatically" --runs 3
sf ai pilot "Sign in" 1-4 --app com.example.shop --success id:cart --value user=demo --ask-value password --train`,
		Args: checkGoal,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flag("app").Changed {
				return usagef("--app is missing; name the app's package, as `sf app ls ID` shows it")
			}
			return notEmpty(cmd, "app", "success", "model", "dataset")
		},
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			if request.Values, err = a.pilotValues("--value", "--ask-value", values, asked, vault); err != nil {
				return err
			}
			request.Goal, request.Selector, request.Secrets = args[0], args[1], slices.Concat(asked, vault)
			s, err := begin(ctx, a.farm.StartPilot, request)
			if err != nil {
				return err
			}
			if a.noWait {
				return a.leaveSession(s)
			}
			if s, err = a.awaitSession(ctx, s); err != nil {
				return err
			}
			return a.reportSession(ctx, s)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Package, "app", "", "the `PACKAGE` of the app")
	flags.StringVar(&request.Success, "success", "", "the `CHECK` that only the last screen passes: text:, id:, desc:, regex:, package: or activity:, and a value")
	flags.Var(upTo(&request.Runs, api.MaxPilotRuns), "runs", "how many runs to make on each Android")
	flags.StringVar(&request.Dataset, "dataset", "", "the `NAME` of the dataset and the program, if not the goal's")
	flags.StringArrayVar(&values, "value", nil, "a text that may be typed, as `NAME=VALUE`; the model learns only its name")
	flags.StringArrayVar(&asked, "ask-value", nil, "a secret text, the value `NAME` from the environment or a prompt")
	flags.StringArrayVar(&vault, "vault", nil, "let it type the vault's secret `NAME`")
	flags.BoolVar(&request.Train, "train", false, "train the program when the runs have ended")
	flags.BoolVar(&request.ClearData, "clear-data", false, "delete the app's data before each run and each replay")
	a.steeringFlags(cmd, &request.Model, &request.MaxSteps, &request.AllowedPackages)
	return group(cmd, slices.Concat(a.sessionCommands(), []*cobra.Command{a.pilotTrainCommand()}, a.repairCommands())...)
}

// steeringFlags adds the flags of every command that sets the Pilot going.
func (a *app) steeringFlags(cmd *cobra.Command, model *string, maxSteps *int, allowed *[]string) {
	cmd.Flags().StringVar(model, "model", "", "the `PROFILE` to ask, if not the default one")
	cmd.Flags().Var(upTo(maxSteps, api.MaxPilotSteps), "max-steps", "how many actions a run may make, if not ai.pilot.max_steps")
	cmd.Flags().StringArrayVar(allowed, "allow", nil, "another `PACKAGE` that a run may pass through; repeat it for more")
	_ = cmd.RegisterFlagCompletionFunc("model", a.liveWords(a.modelWords)) // the flag is just above
}

// checkGoal tells a mistyped command from a goal that lacks something.
func checkGoal(cmd *cobra.Command, args []string) error {
	hasApp := cmd.Flag("app").Changed
	switch {
	case len(args) == 0 && !hasApp:
		return usagef("give a GOAL and a SELECTOR, or one of the commands %s", strings.Join(subcommands(cmd), ", "))
	case !hasApp && suggest.Closest(args[0], subcommands(cmd)) != "":
		return unknownCommand(cmd, args[0])
	case len(args) > 2:
		return usagef("unexpected argument %q; put the goal in quotes, and join a selector's parts with commas", args[2])
	case len(args) > 0 && strings.TrimSpace(args[0]) == "":
		return usagef("GOAL is empty")
	}
	return checkArgs(cmd, args)
}

// shieldGoal keeps a goal such as "cancel" from being taken for the command of that
// name, none of which has --app. It returns the command that the arguments then mean.
func shieldGoal(found *cobra.Command, args []string) *cobra.Command {
	pilot := found.Parent()
	hasApp := slices.ContainsFunc(args, func(arg string) bool { return arg == "--app" || strings.HasPrefix(arg, "--app=") })
	if pilot == nil || pilot.Name() != "pilot" || !hasApp {
		return found
	}
	for i := slices.Index(args, pilot.Name()) + 1; i < len(args); i++ {
		if (args[i] == found.Name() || found.HasAlias(args[i])) && !takesValue(pilot, args[i-1]) {
			args[i] = shield + args[i]
			break
		}
	}
	return pilot
}

// pilotValues reads the values that were given, and asks for the secret ones.
func (a *app) pilotValues(valueFlag, secretFlag string, given, asked, vault []string) (map[string]string, error) {
	values, err := parseValues(valueFlag, secretFlag, given, asked)
	if err != nil {
		return nil, err
	}
	for _, name := range vault {
		if _, twice := values[name]; twice {
			return nil, usagef("the value %s is given twice", name)
		}
	}
	for _, name := range asked {
		if values[name], err = a.secretFor(secretFlag, name); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (a *app) leaveSession(s api.PilotSession) error {
	return a.answer(s, func() {
		a.Out.Linef("%s", s.ID)
		a.notef("Follow it with: sf ai pilot show %s --wait", s.ID)
	})
}

// awaitSession follows a session that this command started. Ctrl-C cancels it.
func (a *app) awaitSession(ctx context.Context, s api.PilotSession) (api.PilotSession, error) {
	s, err := a.followSession(ctx, s)
	if err == nil || ctx.Err() == nil {
		return s, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer cancel()
	outcome := "cancelled the session " + s.ID
	switch now, err := a.farm.CancelPilot(ctx, s.ID, api.PilotCancelRequest{}); {
	case err != nil:
		outcome = fmt.Sprintf("could not cancel the session %s: %v", s.ID, err)
	case now.State == api.TaskDone:
		outcome = fmt.Sprintf("the session %s had already ended", s.ID)
	case now.Verified > 0:
		outcome += ", and kept " + count(now.Verified, "verified run")
	}
	return s, api.Errorf(api.CodeCancelled, "interrupted; %s", outcome).With("task", s.ID)
}

// followSession shows what happens in a session until it ends.
func (a *app) followSession(ctx context.Context, s api.PilotSession) (api.PilotSession, error) {
	a.notef("%s", sessionHeading(s))
	log := &pilotLog{out: a.Err, steps: a.chatty()}
	for log.update(s); underWay(s); log.update(s) {
		now, err := a.farm.FollowPilot(ctx, s)
		if err != nil {
			return s, fmt.Errorf("lost sight of the session %s, which `sf ai pilot show %[1]s` shows again: %w", s.ID, err)
		}
		s = now
	}
	return s, nil
}

func underWay(s api.PilotSession) bool {
	return s.State == api.TaskQueued || s.State == api.TaskRunning
}

// reportSession says what came of a session that has ended, once its training has too.
func (a *app) reportSession(ctx context.Context, s api.PilotSession) error {
	if s.Repair != nil {
		return a.reportRepair(s, nil)
	}
	answer := struct {
		api.PilotSession
		Training *api.Task `json:"training,omitempty"`
	}{PilotSession: s}
	if !a.json {
		a.showOutcome(s)
	}
	var untrained error
	switch {
	case s.TrainTask != "":
		t, err := a.farm.Task(ctx, s.TrainTask)
		if err == nil {
			t, err = a.await(ctx, t, true)
		}
		if err != nil {
			return err
		}
		answer.Training, untrained = &t, a.showTrained(ctx, s, t)
	case s.TrainProblem != "":
		untrained = fmt.Errorf("no program was trained: %s", s.TrainProblem)
	}
	if err := a.answer(answer, func() { a.showNextSteps(s, answer.Training != nil && answer.Training.OK()) }); err != nil {
		return err
	}
	var failed []int
	for _, android := range s.Androids {
		if android.State != api.PilotDone {
			failed = append(failed, android.ID)
		}
	}
	return cmp.Or(sessionError(s), untrained, a.verdict(failed, len(s.Androids)))
}

// sessionError says why a session did not run to its end.
func sessionError(s api.PilotSession) error {
	switch s.State {
	case api.TaskCancelled:
		return fmt.Errorf("the session %s was cancelled", s.ID)
	case api.TaskFailed:
		return fmt.Errorf("the session %s failed: %s", s.ID, s.Error)
	}
	return nil
}

// showTrained says how the training that followed a session ended.
func (a *app) showTrained(ctx context.Context, s api.PilotSession, t api.Task) error {
	if !t.OK() {
		if !a.json {
			a.printResults(t.Results)
		}
		return errors.New("no program was stored; `sf ai pilot train " + s.Dataset + "` tries again, and shows the evidence")
	}
	if summary, err := a.farm.PilotSummary(ctx, s.Dataset); err == nil && a.chatty() {
		a.showSummary(summary)
	}
	a.printResults(t.Results)
	if p, err := a.farm.Program(ctx, s.Dataset); err == nil {
		a.notef("Run it with: sf auto run program %s SELECTOR%s", p.Slug, variableFlags(p))
	}
	return nil
}

func (a *app) pilotTrainCommand() *cobra.Command {
	return a.training(&cobra.Command{
		Use:   "train DATASET [SELECTOR]",
		Short: "Make a program of the verified runs",
		Long: `It is "sf auto train" with a summary in plain words: the steps that every recording
made, those that only some made, and the trainer's warnings.`,
		Example: `sf ai pilot train open-the-date-time-settings`,
	}, func(ctx context.Context, dataset string, request api.TrainRequest) error {
		training, err := begin(ctx, func(ctx context.Context, r api.TrainRequest) (api.PilotTraining, error) {
			return a.farm.TrainPilot(ctx, dataset, r)
		}, request)
		if err != nil {
			return err
		}
		if training.Task, err = a.await(ctx, training.Task, true); err != nil {
			return err
		}
		return a.reportTask(training, training.Task, func(api.Task) {
			if !a.quiet {
				training.Summary.Warnings = slices.DeleteFunc(training.Summary.Warnings, func(w string) bool { return slices.Contains(training.Program.Warnings, w) })
				a.showSummary(training.Summary)
			}
			a.showTraining(training.Training, request)
		})
	})
}

func (a *app) showSummary(s api.PilotSummary) {
	a.Out.Linef("Made in every recording (%s):", strings.Join(s.Recordings, ", "))
	for i, words := range s.Common {
		a.Out.Linef("%4d  %s", i+1, words)
	}
	if len(s.Partial) > 0 {
		a.Out.Linef("Made in only some:")
	}
	for _, step := range s.Partial {
		fate := "outvoted"
		if step.Kept {
			fate = "kept as optional"
		}
		a.Out.Linef("      %s (%s; %s)", step.Words, strings.Join(step.SeenIn, ", "), fate)
	}
	a.Out.Print("")
	for _, warning := range s.Warnings {
		a.warnf("%s", warning)
	}
}
