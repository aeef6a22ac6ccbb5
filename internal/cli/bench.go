package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
)

func (a *app) benchCommand() *cobra.Command {
	var (
		req          = api.BenchRequest{Runs: 3, Sessions: 1, Parallel: 1}
		contenders   []string
		output, show string
	)
	cmd := &cobra.Command{
		Use:   "bench [FOLDER]",
		Short: "Measure the Pilot with a model, beside a plain loop",
		Long: `It runs the goal "Open the Date & time settings" and, given a FOLDER of DroidTask
recordings, their goals too. It uses simulated Androids of its own and leaves nothing
behind. An oracle that no model sees scores each run. After Ctrl-C it reports what it has.

The contenders pilot and plain ask the model. pilot-random and plain-random pick at
random, and scripted is the Pilot with a stand-in that knows the way and errs.`,
		Example: `sf ai bench --model local
sf ai bench droidtask/ --app camera,clock --sample 6 --contender pilot,plain -o bench.json
sf ai bench --show t12`,
	}
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if show != "" && len(args) > 0 {
			return usagef("--show reads a bench that was started before, and takes no FOLDER")
		}
		for _, name := range []string{"model", "app", "goal", "sample", "seed", "runs", "sessions", "contender", "check", "wrong", "parallel"} {
			if show != "" && cmd.Flags().Changed(name) {
				return usagef("--show reads a whole bench that was started before, and takes no --%s", name)
			}
		}
		for _, name := range contenders {
			req.Contenders = append(req.Contenders, api.Contender(name))
		}
		return cmp.Or(notEmpty(cmd, "model", "app", "goal", "contender", "check", "output", "show"), a.checkBenchOutput(output))
	}
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		if show != "" {
			return a.followBench(ctx, show, output, false)
		}
		recordings, err := zipFolder(ctx, optionalArg(args, 0, ""))
		if err != nil {
			return err
		}
		t, err := begin(ctx, func(ctx context.Context, r api.BenchRequest) (api.Task, error) {
			return a.farm.StartBench(ctx, r, recordings)
		}, req)
		switch {
		case err != nil:
			return err
		case a.noWait:
			return a.answer(api.TaskAnswer{Task: t}, func() {
				a.Out.Linef("%s", t.ID)
				a.notef("Follow it with: sf ai bench --show %s", t.ID)
			})
		}
		return a.followBench(ctx, t.ID, output, true)
	})
	flags := cmd.Flags()
	flags.StringVar(&req.Model, "model", "", "the `PROFILE` to ask, if not the default one")
	flags.StringSliceVar(&req.Apps, "app", nil, "only these `APPS`: settings, or folders of FOLDER")
	flags.StringSliceVar(&req.Goals, "goal", nil, "only these `GOALS`, such as settings/date-time or clock/task1")
	flags.Var(upTo(&req.Sample, api.MaxBenchRuns), "sample", "only so many recorded goals, drawn from each app in turn")
	flags.IntVar(&req.Seed, "seed", 0, "the seed of the sample and the stand-ins")
	flags.Var(upTo(&req.Runs, api.MaxPilotRuns), "runs", "runs in a session, which share a map")
	flags.Var(upTo(&req.Sessions, api.MaxBenchRuns), "sessions", "sessions for each goal and contender, each with an empty map")
	flags.StringSliceVar(&contenders, "contender", nil, "only these `NAMES`: pilot, plain, pilot-random, plain-random, scripted")
	flags.StringVar(&req.Check, "check", api.BenchCheckOracle, "the `KIND` of check that ends a run: oracle, or none for the model's own evidence")
	flags.Float64Var(&req.Wrong, "wrong", 0.4, "the `SHARE` of its choices that scripted gets wrong")
	flags.Var(upTo(&req.Parallel, api.MaxBenchParallel), "parallel", "sessions at once")
	flags.StringVarP(&output, "output", "o", "", "also write the whole report, with each run's actions, to this `FILE` as JSON")
	flags.StringVar(&show, "show", "", "start none, and follow or show the bench of this `TASK`")
	_ = cmd.RegisterFlagCompletionFunc("model", a.liveWords(a.modelWords)) // the flag is just above
	return cmd
}

// checkBenchOutput finds a mistake before the hours that a bench may take.
func (a *app) checkBenchOutput(output string) error {
	switch {
	case output == stdio:
		return usagef("-o takes a file; --json prints the same to stdout")
	case output != "" && a.noWait:
		return usagef("with --no-wait there is no report to write; give -o to `sf ai bench --show TASK`")
	case output != "" && !isDir(filepath.Dir(filepath.Clean(output))):
		return usagef("cannot write %s: there is no such folder", output)
	}
	return nil
}

// zipFolder returns the recordings in a folder, or nothing for "".
func zipFolder(ctx context.Context, folder string) (client.Upload, error) {
	if folder == "" {
		return client.Upload{}, nil
	}
	dir, err := filepath.Abs(folder)
	if err != nil || !isDir(dir) {
		return client.Upload{}, usagef("%s is no folder; name one of DroidTask recordings", folder)
	}
	data, err := zipRecording(ctx, os.DirFS(dir))
	return client.Upload{Name: filepath.Base(dir) + ".zip", Body: bytes.NewReader(data), Size: int64(len(data))}, prefixed(folder, err)
}

// followBench prints each run as it ends, and then the report. Ctrl-C cancels a bench that is ours.
func (a *app) followBench(ctx context.Context, id, output string, ours bool) error {
	report, err := a.farm.Bench(context.WithoutCancel(ctx), id, 0)
	if err != nil {
		return err
	}
	a.introduceBench(report)
	runs, programs := 0, 0
	update := func(api.Task) {
		// What cannot be read now is in the next reading.
		if news, err := a.farm.Bench(ctx, id, runs); err == nil {
			a.showBenchNews(news, programs)
			runs, programs = news.Ended, len(news.Programs)
		}
	}
	t, err := a.farm.WaitTask(ctx, id, update)
	interrupted := ctx.Err() != nil
	if ctx = context.WithoutCancel(ctx); interrupted && ours {
		err = a.cancelBench(ctx, id)
	}
	if err != nil && !interrupted {
		return fmt.Errorf("lost sight of the bench, which `sf ai bench --show %s` shows again: %w", id, err)
	}
	if err := errors.Join(a.reportBench(ctx, id, output), err); err != nil && !interrupted {
		return err
	}
	switch {
	case interrupted:
		return api.Errorf(api.CodeCancelled, "interrupted; `sf ai bench --show %s` shows the bench again", id).With("task", id)
	case t.State != api.TaskDone:
		return fmt.Errorf("the bench %s %s: %s", id, t.State, t.Error)
	}
	return nil
}

func (a *app) cancelBench(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, cancelPatience)
	defer cancel()
	_, err := a.farm.CancelTask(ctx, id)
	if err == nil {
		_, err = a.farm.WaitTask(ctx, id, nil)
	}
	return err
}

func (a *app) reportBench(ctx context.Context, id, output string) error {
	report, err := a.farm.Bench(ctx, id, 0)
	if err != nil {
		return err
	}
	if err := a.answer(report, func() { a.showBench(report) }); err != nil || output == "" {
		return err
	}
	_, err = a.save(output, "bench-"+report.Task+".json", func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", " ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(report)
	})
	return err
}
