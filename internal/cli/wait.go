package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

const (
	// startGrace and cancelPatience bound the requests that go on after Ctrl-C.
	startGrace     = time.Second
	cancelPatience = 5 * time.Second
)

// begin makes the request that starts a task. Ctrl-C gives it a moment to be
// answered, since a task whose id never arrives cannot be cancelled.
func begin[R, T any](ctx context.Context, start func(context.Context, R) (T, error), request R) (T, error) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() {
		pause(lingering, startGrace)
		cancel()
	})
	defer stop()
	return start(lingering, request)
}

// task adapts a command that starts a task and reports each Android's result.
func (a *app) task(start func(ctx context.Context, args []string) (api.Task, error)) func(*cobra.Command, []string) error {
	return a.taskShown(start, a.showResults)
}

func (a *app) taskShown(start func(ctx context.Context, args []string) (api.Task, error), show func(api.Task)) func(*cobra.Command, []string) error {
	return a.online(func(ctx context.Context, args []string) error {
		t, err := begin(ctx, start, args)
		if err != nil {
			return err
		}
		return a.finishTask(ctx, t, show)
	})
}

// finishTask waits for a task that this command started, and reports it.
func (a *app) finishTask(ctx context.Context, t api.Task, show func(api.Task)) error {
	t, err := a.await(ctx, t, true)
	if err != nil {
		return err
	}
	return a.reportTask(api.TaskAnswer{Task: t}, t, show)
}

// await waits for a task that this command started, unless told not to. Ctrl-C
// cancels the task.
func (a *app) await(ctx context.Context, t api.Task, progress bool) (api.Task, error) {
	if a.noWait {
		return t, nil
	}
	ended, err := a.follow(ctx, t, progress)
	if err != nil {
		return a.giveUp(ctx, t, err)
	}
	return ended, nil
}

// giveUp words the end of a wait for a task that this command started, which it cancels after Ctrl-C.
func (a *app) giveUp(ctx context.Context, t api.Task, err error) (api.Task, error) {
	if ctx.Err() == nil {
		return t, fmt.Errorf("lost sight of task %s, which `sf tasks %[1]s` shows again: %w", t.ID, err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer cancel()
	outcome := "cancelled task " + t.ID
	switch now, err := a.farm.CancelTask(ctx, t.ID); {
	case err != nil:
		outcome = fmt.Sprintf("could not cancel task %s: %v", t.ID, err)
	case now.State == api.TaskDone:
		outcome = fmt.Sprintf("task %s had already ended", t.ID)
	}
	return t, api.Errorf(api.CodeCancelled, "interrupted; %s", outcome).With("task", t.ID)
}

// follow waits for any task, showing its progress if that is wanted.
func (a *app) follow(ctx context.Context, t api.Task, progress bool) (api.Task, error) {
	if !progress || !a.chatty() {
		if t.Kind == api.TaskRun {
			defer a.watchCalls(ctx, t.ID)()
		}
		return a.farm.FollowTask(ctx, t.ID, nil)
	}
	update, stop := showProgress(a.Err, t)
	defer stop()
	return a.farm.FollowTask(ctx, t.ID, update)
}

// reportTask prints answer or shows t, and fails unless t succeeded everywhere.
func (a *app) reportTask(answer any, t api.Task, show func(api.Task)) error {
	if a.noWait {
		return a.answer(answer, func() {
			a.Out.Linef("%s", t.ID)
			a.notef("Follow it with: sf tasks %s --wait", t.ID)
		})
	}
	if err := a.answer(answer, func() { show(t) }); err != nil {
		return err
	}
	switch {
	case t.State == api.TaskCancelled:
		return fmt.Errorf("task %s was cancelled", t.ID)
	case t.Code != "":
		return api.Errorf(t.Code, "%s", t.Error).With("task", t.ID)
	case t.State != api.TaskDone:
		return fmt.Errorf("task %s %s: %s", t.ID, t.State, t.Error)
	}
	return a.verdict(t.Failed, len(t.Targets))
}

// verdict fails if any of total Androids did.
func (a *app) verdict(failed []int, total int) error {
	switch {
	case len(failed) == 0:
		return nil
	case total > 1:
		return fmt.Errorf("failed on %d of %d Androids (%s)", len(failed), total, idList(failed))
	case a.json:
		return fmt.Errorf("failed on %s", androids(failed))
	}
	return errReported
}

// quick adapts a command whose results come at once.
func (a *app) quick(act func(ctx context.Context, args []string) (api.Results, error)) func(*cobra.Command, []string) error {
	return a.online(func(ctx context.Context, args []string) error {
		results, err := act(ctx, args)
		if err != nil {
			return err
		}
		return a.reportResults(results)
	})
}

func (a *app) reportResults(r api.Results) error {
	if err := a.answer(r, func() { a.printResults(r.Results) }); err != nil {
		return err
	}
	return a.verdict(r.Failed, len(r.Results))
}

// onFarm reports whether a task works on the farm itself, not on Androids.
func onFarm(t api.Task) bool { return len(t.Targets) == 0 }

func (a *app) showResults(t api.Task) {
	if onFarm(t) && t.OK() {
		a.donef("%s", hanging(t.Message, 2))
	}
	a.printResults(t.Results)
}

// printResults gives one line to each distinct result. Failures go to stderr.
func (a *app) printResults(results map[int]api.Result) {
	for _, c := range clusters(slices.Sorted(maps.Keys(results)), func(id int) api.Result { return results[id] }) {
		if c.key.OK {
			a.donef("%s: %s", androids(c.ids), hanging(cmp.Or(c.key.Detail, "done"), 2))
		} else {
			a.failedf("%s", about(androids(c.ids), c.key.Detail))
		}
	}
}

// failedf says on stderr that one part of a command failed.
func (a *app) failedf(format string, args ...any) {
	a.Err.Linef("%s %s", a.Err.Paint(term.Red, "✗"), term.Sprintf(format, args...))
}

// pause waits for d, or until ctx ends.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
