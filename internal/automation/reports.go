package automation

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Report returns a run's cases and attempts so far, as far as they concern the
// caller's Androids, and the files that they name.
func (s *Service) Report(ctx context.Context, caller *auth.Caller, taskID string) (api.SuiteReport, fs.FS, error) {
	t, id, err := s.find(ctx, caller, taskID)
	if err != nil {
		return api.SuiteReport{}, nil, err
	}
	l, entries, _, err := s.readLedger(ctx, id)
	if err != nil {
		return api.SuiteReport{}, nil, err
	}
	if !t.State.Ended() {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.ended })
	}
	hidden := func(android int) bool { return !slices.Contains(t.Targets, android) }
	whole := len(t.Targets) == len(l.androids)
	report := api.SuiteReport{
		Task: t.ID, Name: l.name, DryRun: l.dryRun, Started: t.Started, Millis: cmp.Or(t.Finished, time.Now()).Sub(t.Started).Milliseconds(),
		Androids: slices.DeleteFunc(l.androids, func(a api.SuiteAndroid) bool { return hidden(a.ID) }), Cases: []api.Case{},
	}
	if whole {
		report.Errors = l.errors
	}
	for _, c := range l.withAttempts(entries) {
		c.Attempts = append([]api.Attempt{}, slices.DeleteFunc(c.Attempts, func(a api.Attempt) bool { return hidden(a.Android) })...)
		if !whole && len(c.Attempts) == 0 && (c.Android == nil || hidden(*c.Android)) {
			continue
		}
		if c.Message = whyNotRun(c, t, report.Androids); c.State != api.CaseNotRun {
			c.Message = ""
		}
		report.Cases = append(report.Cases, c)
	}
	return report, runFiles{dir: s.runDir(id), androids: t.Targets}, nil
}

func whyNotRun(c api.Case, t api.Task, androids []api.SuiteAndroid) string {
	if c.State == api.CaseNotRun && c.Android != nil {
		if i := slices.IndexFunc(androids, func(a api.SuiteAndroid) bool { return a.ID == *c.Android }); androids[i].SetAside != "" {
			return "its Android was set aside: " + androids[i].SetAside
		}
	}
	switch {
	case c.Message != "":
		return c.Message
	case t.State == api.TaskCancelled:
		return "the run was cancelled"
	case t.State.Ended():
		return cmp.Or(t.Error, "the run ended first")
	}
	return "the run has not ended"
}

// Artifact opens one of a run's files.
func (s *Service) Artifact(ctx context.Context, caller *auth.Caller, taskID, path string) (io.ReadSeekCloser, error) {
	t, id, err := s.find(ctx, caller, taskID)
	if err != nil {
		return nil, err
	}
	f, err := runFiles{dir: s.runDir(id), androids: t.Targets}.Open(path)
	if err != nil {
		return nil, api.Errorf(api.CodeNotFound, "run %s has no file %.200q; its report lists them", t.ID, path)
	}
	return f.(*os.File), nil
}

// find returns a run without its output, and its number.
func (s *Service) find(ctx context.Context, caller *auth.Caller, taskID string) (api.Task, int64, error) {
	t, err := onlyRun(s.Tasks.Summary(ctx, caller, taskID))
	if err != nil {
		return t, 0, err
	}
	id, err := task.ParseID(t.ID)
	return t, id, err
}

// runFiles is the artifacts that some Androids made in a run.
type runFiles struct {
	dir      string
	androids []int
}

func (r runFiles) Open(name string) (fs.File, error) {
	missing := &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	if !slices.ContainsFunc(r.androids, func(id int) bool { return strings.HasPrefix(name, androidFolder(id)) }) {
		return nil, missing
	}
	files := os.DirFS(r.dir) // it refuses a name with .. in it
	if info, err := fs.Stat(files, name); err != nil || !info.Mode().IsRegular() {
		return nil, missing
	}
	return files.Open(name)
}
