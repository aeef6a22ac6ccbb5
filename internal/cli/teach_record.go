package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

// maxRecordedMillis is the daemon's limit on a recorded gesture.
const maxRecordedMillis = 10_000

// recordFunc does something to the recording on an Android. args follow the Android's id.
type recordFunc func(ctx context.Context, id int, args []string) (api.Recording, error)

func (a *app) recordCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "record",
		Short: "Show an Android how a goal is reached",
		Long: `Each command acts on the Android and adds a step to its recording. A target is an
element, such as Save, id:title or @role, or X and Y from 0 to 1. Either way the
step remembers the element.`,
		Example: `sf auto record start add-note 1
sf auto record launch 1
sf auto record tap 1 'desc:New note'
sf auto record text 1 Milk --into id:title
sf auto record stop 1`,
	}, a.recordStartCommand(), a.recordLaunchCommand(),
		a.recordTargetCommand("tap", "Tap", "Save", func(ctx context.Context, id int, t api.RecordTarget) (api.Recording, error) {
			return a.farm.RecordTap(ctx, id, api.RecordTargetRequest{RecordTarget: t})
		}),
		a.recordLongPressCommand(), a.recordSwipeCommand(), a.recordTextCommand(), &cobra.Command{
			Use:     "key ID NAME|CODE",
			Short:   "Press a key",
			Example: `sf auto record key 1 BACK`,
			RunE: a.recordStep(func(ctx context.Context, id int, args []string) (api.Recording, error) {
				return a.farm.RecordKey(ctx, id, api.RecordKeyRequest{Name: args[0]})
			}),
		}, a.recordWaitCommand(),
		a.recordTargetCommand("assert-visible", "Demand that every run sees an element", "Saved", func(ctx context.Context, id int, t api.RecordTarget) (api.Recording, error) {
			return a.farm.RecordAssert(ctx, id, api.RecordTargetRequest{RecordTarget: t})
		}),
		a.recordOrder("undo", "Forget the last step; the app stays as it is", func(ctx context.Context, id int) (api.Recording, error) { return a.farm.UndoRecorded(ctx, id) }),
		a.recordOrder("stop", "End the recording and keep it", func(ctx context.Context, id int) (api.Recording, error) { return a.farm.StopRecording(ctx, id) }),
		a.recordOrder("cancel", "End the recording and delete it", func(ctx context.Context, id int) (api.Recording, error) { return a.farm.CancelRecording(ctx, id) }),
		&cobra.Command{
			Use:   "status [ID]",
			Short: "List the recordings under way, or the steps of one",
			Example: `sf auto record status
sf auto record status 1`,
			RunE: a.online(a.recordStatus),
		})
}

func (a *app) recordStatus(ctx context.Context, args []string) error {
	if len(args) > 0 {
		r, err := a.farm.ActiveRecording(ctx, atoi(args[0]))
		if err != nil {
			return err
		}
		return a.answer(r, func() { a.showRecording(r) })
	}
	list, err := a.farm.ActiveRecordings(ctx)
	if err != nil {
		return err
	}
	return a.answer(list, func() { a.listRecordings(list.Recordings, "Nothing is being recorded.") })
}

// recordStep adapts a command that adds a step, and says what was recorded.
func (a *app) recordStep(act recordFunc) func(*cobra.Command, []string) error {
	return a.online(func(ctx context.Context, args []string) error {
		r, err := act(ctx, atoi(args[0]), args[1:])
		if err != nil {
			return err
		}
		return a.answer(r, func() {
			for _, s := range r.Steps[max(0, len(r.Steps)-1):] {
				a.donef("Step %d: %s", len(r.Steps), s.Intent)
				if s.Note != "" {
					a.warnf("It may not replay well: %s", s.Note)
				}
			}
		})
	})
}

func (a *app) recordOrder(name, short string, order func(context.Context, int) (api.Recording, error)) *cobra.Command {
	return &cobra.Command{
		Use: name + " ID", Short: short, Example: "sf auto record " + name + " 1",
		RunE: a.online(func(ctx context.Context, args []string) error {
			r, err := order(ctx, atoi(args[0]))
			if err != nil {
				return err
			}
			return a.answer(r, func() {
				switch steps := count(r.StepCount, "step"); r.State {
				case api.RecordingActive:
					a.donef("Forgot step %d; the app is as that step left it", r.StepCount+1)
				case api.RecordingDiscarded:
					a.donef("Discarded %s of %s, with %s", r.ID, r.Dataset, steps)
				default:
					a.donef("Kept %s of %s, with %s", r.ID, r.Dataset, steps)
					a.notef("Three recordings outvote a mistake. Train them with: sf auto train %s", r.Dataset)
				}
			})
		}),
	}
}

func (a *app) recordStartCommand() *cobra.Command {
	var noPictures bool
	cmd := &cobra.Command{
		Use:               "start DATASET ID",
		Short:             "Begin a recording, which holds the Android until it ends",
		Example:           `sf auto record start add-note 1`,
		ValidArgsFunction: a.firstWord(a.datasetWords),
		RunE: a.online(func(ctx context.Context, args []string) error {
			r, err := a.farm.StartRecording(ctx, api.RecordRequest{Dataset: args[0], ID: atoi(args[1]), NoPictures: noPictures})
			if err != nil {
				return err
			}
			return a.answer(r, func() {
				a.donef("Recording %s of %s on Android %d", r.ID, r.Dataset, r.Android)
				a.notef("Begin where a run will, with: sf auto record launch %d", r.Android)
			})
		}),
	}
	cmd.Flags().BoolVar(&noPictures, "no-pictures", false, "keep no pictures of the elements")
	return cmd
}

func (a *app) recordLaunchCommand() *cobra.Command {
	var activity string
	cmd := &cobra.Command{
		Use:   "launch ID [PACKAGE]",
		Short: "Open an app, by default the dataset's",
		Example: `sf auto record launch 1
sf auto record launch 1 com.android.settings --fresh`,
	}
	cmd.RunE = a.recordStep(func(ctx context.Context, id int, args []string) (api.Recording, error) {
		return a.farm.RecordLaunch(ctx, id, api.RecordLaunchRequest{Package: optionalArg(args, 0, ""), Activity: activity, Fresh: given(cmd.Flags(), "fresh", cmd.Flags().GetBool)})
	})
	cmd.Flags().StringVar(&activity, "activity", "", "the `ACTIVITY` to open, if not the launcher's")
	cmd.Flags().Bool("fresh", false, "stop the app first (the default for a recording's first step)")
	return cmd
}

// recordTargetCommand makes a command that takes an element or a point.
func (a *app) recordTargetCommand(name, short, example string, act func(context.Context, int, api.RecordTarget) (api.Recording, error)) *cobra.Command {
	var pixels bool
	cmd := &cobra.Command{
		Use: name + " ID ELEMENT|X [Y]", Short: short,
		Example: "sf auto record " + name + " 1 " + example + "\nsf auto record " + name + " 1 0.5 0.3",
		PreRunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 2 {
				return param{name: "X"}.check(args[1])
			}
			return nil
		},
		RunE: a.recordStep(func(ctx context.Context, id int, args []string) (api.Recording, error) {
			if len(args) == 1 {
				return act(ctx, id, api.RecordTarget{Element: args[0]})
			}
			return act(ctx, id, api.RecordTarget{X: new(atof(args[0])), Y: new(atof(args[1])), Normalized: new(!pixels)})
		}),
	}
	pixelsFlag(cmd, &pixels)
	return cmd
}

func (a *app) recordLongPressCommand() *cobra.Command {
	millis := 700
	cmd := a.recordTargetCommand("long-press", "Press and hold", "Milk", func(ctx context.Context, id int, t api.RecordTarget) (api.Recording, error) {
		return a.farm.RecordLongPress(ctx, id, api.RecordLongPressRequest{RecordTarget: t, Millis: millis})
	})
	cmd.Flags().Var(upTo(&millis, maxRecordedMillis), "ms", "how many milliseconds to hold")
	return cmd
}

func (a *app) recordSwipeCommand() *cobra.Command {
	var pixels bool
	millis := 300
	cmd := &cobra.Command{
		Use:     "swipe ID X1 Y1 X2 Y2",
		Short:   "Drag from one point to another",
		Example: `sf auto record swipe 1 0.5 0.8 0.5 0.2`,
		RunE: a.recordStep(func(ctx context.Context, id int, args []string) (api.Recording, error) {
			return a.farm.RecordSwipe(ctx, id, api.RecordSwipeRequest{
				X1: atof(args[0]), Y1: atof(args[1]), X2: atof(args[2]), Y2: atof(args[3]), Millis: millis, Normalized: new(!pixels),
			})
		}),
	}
	pixelsFlag(cmd, &pixels)
	cmd.Flags().Var(upTo(&millis, maxRecordedMillis), "ms", "how many milliseconds the drag takes")
	return cmd
}

func (a *app) recordTextCommand() *cobra.Command {
	var request api.RecordTextRequest
	var secret string
	cmd := &cobra.Command{
		Use:   "text ID [TEXT]",
		Short: "Type into a field",
		Long: `The text is typed and not stored: the step gets a variable, named by --name or else
after the field. --name without TEXT types the farm's value of that name.`,
		Example: `sf auto record text 1 Milk --into id:title
sf auto record text 1 --secret password --into id:password --enter
sf auto record text 1 --name city
sf auto record text 1 'Shopping list' --literal`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if secret != "" && (len(args) > 1 || request.Name != "" || request.Literal) {
				return usagef("--secret gives both the text and its name; leave out TEXT, --name and --literal")
			}
			return notEmpty(cmd, "name", "secret", "into")
		},
		RunE: a.recordStep(func(ctx context.Context, id int, args []string) (_ api.Recording, err error) {
			if request.Value = optionalArg(args, 0, ""); secret != "" {
				request.Name, request.Secret = secret, true
				if request.Value, err = a.secret(secret); err != nil {
					return api.Recording{}, err
				}
			}
			return a.farm.RecordText(ctx, id, request)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Element, "into", "", "the field, as an `ELEMENT` (default the one with the focus)")
	flags.StringVar(&request.Name, "name", "", "the `NAME` of the variable")
	flags.StringVar(&secret, "secret", "", "take the text from the environment variable `NAME` or a prompt, and name it so")
	flags.BoolVar(&request.Literal, "literal", false, "store the text itself; refused in a password field")
	flags.BoolVar(&request.Clear, "clear", false, "replace what the field holds")
	flags.BoolVar(&request.Enter, "enter", false, "press Enter afterwards")
	return cmd
}

func (a *app) recordWaitCommand() *cobra.Command {
	var time seconds
	cmd := &cobra.Command{
		Use:   "wait ID [ELEMENT]",
		Short: "Wait for an element, or pause",
		Example: `sf auto record wait 1 'regex:Signed in.*' --seconds 45
sf auto record wait 1 --seconds 2`,
		RunE: a.recordStep(func(ctx context.Context, id int, args []string) (api.Recording, error) {
			return a.farm.RecordWait(ctx, id, api.RecordWaitRequest{Element: optionalArg(args, 0, ""), Seconds: float64(time)})
		}),
	}
	cmd.Flags().Var(&time, "seconds", "how long to pause (default 1), or to wait for the element at most")
	return cmd
}
