package client

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	pollSeconds = 30
	// pollPause keeps a busy task from being read as fast as the daemon can
	// answer. It is spent waiting at the daemon, so it never delays a task's end.
	pollPause = 40 * time.Millisecond
	// pausePerAndroid lengthens that for a large task, whose answer is large too.
	pausePerAndroid = 200 * time.Microsecond
	retryPause      = 250 * time.Millisecond
	restartGrace    = 15 * time.Second
)

func taskPath(id string) string { return "/api/tasks/" + segment(id) }

// Tasks lists tasks, newest first: only those that have not ended if active is
// set, and at most limit unless that is 0.
func (c *Client) Tasks(ctx context.Context, active bool, limit int) (api.TaskList, error) {
	return get[api.TaskList](ctx, c, "/api/tasks", query{"active": active, "limit": limit})
}

// TasksOfKind is Tasks for those of one kind, such as api.TaskBench.
func (c *Client) TasksOfKind(ctx context.Context, kind string, active bool, limit int) (api.TaskList, error) {
	return get[api.TaskList](ctx, c, "/api/tasks", query{"kind": kind, "active": active, "limit": limit})
}

// Task returns a task as it is now, with its output.
func (c *Client) Task(ctx context.Context, id string) (api.Task, error) {
	return task(get[api.TaskAnswer](ctx, c, taskPath(id), nil))
}

// CancelTask asks a task to stop. It may take a moment to end.
func (c *Client) CancelTask(ctx context.Context, id string) (api.Task, error) {
	return task(post[api.TaskAnswer](ctx, c, taskPath(id)+"/cancel", nil))
}

// WaitTask returns a task once it has ended, well or not: see [api.Task.OK].
// Unless progress is nil, it is called with the task as it changes.
//
// WaitTask outlasts a daemon that is away for up to 15 seconds. Ending ctx ends
// the wait, not the task. With an error comes the task as it was last seen.
func (c *Client) WaitTask(ctx context.Context, id string, progress func(api.Task)) (api.Task, error) {
	return c.waitTask(ctx, id, progress, false)
}

// FollowTask is WaitTask, but the task has no output until it has ended. On many
// Androids that costs the daemon far less.
func (c *Client) FollowTask(ctx context.Context, id string, progress func(api.Task)) (api.Task, error) {
	return c.waitTask(ctx, id, progress, true)
}

// TaskInBrief is Task, without the output unless the task has ended.
func (c *Client) TaskInBrief(ctx context.Context, id string) (api.Task, error) {
	return c.readTask(ctx, id, query{"brief": true})
}

func (c *Client) readTask(ctx context.Context, id string, q query) (api.Task, error) {
	t, err := task(get[api.TaskAnswer](ctx, c, taskPath(id), q))
	if q["brief"] == true && api.CodeOf(err) == api.CodeValidation { // a daemon before 0.9 refuses it
		delete(q, "brief")
		return c.readTask(ctx, id, q)
	}
	return t, err
}

func (c *Client) waitTask(ctx context.Context, id string, progress func(api.Task), brief bool) (api.Task, error) {
	var (
		last api.Task
		busy bool      // the last answer showed a change
		lost time.Time // when the daemon went away
	)
	for {
		q := query{"wait": pollSeconds, "brief": brief}
		gap := max(pollPause, time.Duration(last.Total)*pausePerAndroid)
		switch {
		case progress != nil && last.ID == "":
			delete(q, "wait")
		case progress != nil && busy:
			q["wait"] = gap.Seconds()
		case progress != nil:
			q["after"] = last.Revision
		}
		var pause time.Duration
		asked := time.Now()
		switch t, err := c.readTask(ctx, id, q); {
		case err == nil:
			changed := last.ID == "" || t.Revision != last.Revision
			if progress != nil && changed {
				progress(t)
			}
			if t.State.Ended() {
				return t, nil
			}
			if busy || !changed {
				pause = gap - time.Since(asked) // in case the daemon did not wait
			}
			last, busy, lost = t, changed, time.Time{}
		case !passing(err), !lost.IsZero() && time.Since(lost) > restartGrace:
			return last, err
		default:
			if lost.IsZero() {
				lost = time.Now()
			}
			pause = retryPause
		}
		if !sleep(ctx, pause) {
			return last, context.Cause(ctx)
		}
	}
}

// passing reports whether err is what a daemon's restart looks like.
func passing(err error) bool {
	return errors.Is(err, ErrNoDaemon) || errors.Is(err, ErrNoAnswer) || api.CodeOf(err) == api.CodeUnavailable
}

// Events yields what happens on the farm, starting with a hello that holds
// everything. The last pair has the error that ended the stream, which may be
// that of ctx.
func (c *Client) Events(ctx context.Context) iter.Seq2[api.Event, error] {
	return follow[api.Event](ctx, c, "/api/events", nil)
}
