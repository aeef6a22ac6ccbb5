package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
)

// reportPatience bounds the fetching of a run's reports after Ctrl-C.
const reportPatience = 20 * time.Second

// reportFlags say where a run's reports go.
type reportFlags struct{ junit, report string }

func (f *reportFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.junit, "junit", "", "write the results to `FILE` as JUnit XML")
	cmd.Flags().StringVar(&f.report, "report", "", "write report.html, report.json, junit.xml and the run's files to `DIR`")
}

func (f *reportFlags) wanted() bool { return f.junit != "" || f.report != "" }

// check makes the reports' folders and tries them, so that a wrong path shows before the run and not after it.
func (f *reportFlags) check(a *app, cmd *cobra.Command) error {
	if err := notEmpty(cmd, "junit", "report"); err != nil {
		return err
	}
	if f.report == stdio || f.junit == stdio && (a.json || !a.quiet) {
		return usagef("name a folder with --report, and a file with --junit; `--junit - --quiet` writes to stdout")
	}
	junitDir, _ := filepath.Split(f.junit)
	for _, dir := range []string{junitDir, f.report} {
		if err := os.MkdirAll(cmp.Or(dir, "."), 0o777); err != nil {
			return fmt.Errorf("cannot make the folder %s: %w", dir, errors.Unwrap(err))
		}
	}
	return cmp.Or(a.trySave(f.junit, "junit.xml"), a.trySave(f.report, "report.html"))
}

// trySave reports whether save could write a file, and writes none.
func (a *app) trySave(output, name string) error {
	if info, err := os.Stat(output); output == "" || output == stdio || err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil // opening a named pipe would wake its reader
	}
	opened := errors.New("it can be written")
	if _, err := a.save(output, name, func(io.Writer) error { return opened }); !errors.Is(err, opened) {
		return err
	}
	return nil
}

// finishRun waits for a run that this command started, fetches its reports
// however it ended, and shows it.
func (a *app) finishRun(ctx context.Context, t api.Task, to reportFlags) error {
	ended, err := a.await(ctx, t, true)
	if err == nil {
		return a.reportRun(ctx, ended, to, func(t api.Task) { a.showRun(ctx, t) })
	}
	if ctx.Err() != nil && to.wanted() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportPatience)
		defer cancel()
		_, lost := a.farm.WaitTask(ctx, t.ID, nil)
		if lost = cmp.Or(lost, a.saveReports(ctx, t.ID, to)); lost != nil {
			a.warnf("%v", lost)
		}
	}
	return err
}

// runAnswer is a run for --json. Report is there unless the run is of one flow on each Android.
type runAnswer struct {
	api.TaskAnswer
	Report *api.SuiteReport `json:"report,omitempty"`
}

func (a *app) runAnswer(ctx context.Context, t api.Task) (runAnswer, error) {
	answer := runAnswer{TaskAnswer: api.TaskAnswer{Task: t}}
	if !a.json || !isSuite(t) {
		return answer, nil
	}
	report, err := a.farm.RunReport(ctx, t.ID)
	answer.Report = &report
	return answer, err
}

// reportRun is reportTask for a run, with its reports.
func (a *app) reportRun(ctx context.Context, t api.Task, to reportFlags, show func(api.Task)) error {
	answer, err := a.runAnswer(ctx, t)
	if err != nil {
		return err
	}
	if to.junit == stdio {
		show = func(api.Task) {}
	}
	// The reports come first: a reader of the output that goes away ends the command.
	lost := a.saveReports(ctx, t.ID, to)
	err = a.reportTask(answer, t, show)
	if lost == nil && to.report != "" {
		a.notef("Report: %s", filepath.Join(to.report, "report.html"))
	}
	if err != nil && t.State == api.TaskDone && isSuite(t) {
		// The flows or tests are to blame, and it says little which Androids they ran on.
		if err = errReported; a.json || a.quiet {
			err = fmt.Errorf("run %s failed; `sf auto runs %[1]s` shows why", t.ID)
		}
	}
	if lost != nil && err != nil {
		a.warnf("%v", lost)
	} else if lost != nil {
		return lost
	}
	return err
}

func (a *app) saveReports(ctx context.Context, id string, to reportFlags) error {
	var err error
	if to.junit != "" {
		err = a.fetch(ctx, to.junit, "junit.xml", id, a.farm.RunJUnit)
	}
	if to.report != "" {
		err = cmp.Or(err, a.saveFolder(ctx, id, to.report))
	}
	if err != nil {
		return fmt.Errorf("the reports of run %s were not all saved, and `sf auto runs %[1]s --junit FILE --report DIR` fetches them again: %w", id, err)
	}
	return nil
}

func (a *app) fetch(ctx context.Context, output, name, id string, get func(context.Context, string, io.Writer) (int64, error)) error {
	_, err := a.save(output, name, func(w io.Writer) error {
		_, err := get(ctx, id, w)
		return err
	})
	return err
}

func (a *app) saveFolder(ctx context.Context, id, dir string) error {
	report, err := a.farm.RunReport(ctx, id)
	if err != nil {
		return err
	}
	_, err = a.save(dir, "report.json", func(w io.Writer) error { return json.NewEncoder(w).Encode(report) })
	if err = cmp.Or(err, a.fetch(ctx, dir, "junit.xml", id, a.farm.RunJUnit), a.fetch(ctx, dir, "report.html", id, a.farm.RunHTML)); err != nil {
		return err
	}
	// The paths are the daemon's, so they are kept inside the folder.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, artifact := range artifactsOf(report) {
		if err := a.saveArtifact(ctx, root, id, artifact.Path); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) saveArtifact(ctx context.Context, root *os.Root, id, path string) error {
	name := filepath.FromSlash(path)
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	f, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = a.farm.RunArtifact(ctx, id, path, f)
	if err = cmp.Or(err, f.Close()); err != nil {
		_ = root.Remove(name) // a part of a file is worse than none
	}
	return err
}

func artifactsOf(report api.SuiteReport) (all []api.Artifact) {
	for _, c := range report.Cases {
		for _, attempt := range c.Attempts {
			all = append(all, attempt.Artifacts...)
			if attempt.Video != nil {
				all = append(all, *attempt.Video)
			}
			if attempt.Run == nil {
				continue
			}
			for _, step := range attempt.Run.Steps {
				all = append(all, step.Artifacts...)
			}
			if f := attempt.Run.Failure; f != nil && f.Screenshot != nil {
				all = append(all, *f.Screenshot)
			}
		}
	}
	return all
}
