// Package task runs work on many Androids at once, durably.
//
// A task is stored before it is acknowledged, and each Android's result before
// it is shown. When the daemon stops under a task, the next daemon either takes
// it up again or ends it as failed: none stays "running".
package task

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Farm is the only target of a task that works on no Android, such as the pull
// of an image. Those who read the task see no target: its job's progress and
// result are its message, and it fails if its job does.
const Farm = -1

// Spec describes a task to start.
type Spec struct {
	Kind string
	// Title is shown to everyone who may read tasks, so it holds no secret.
	Title   string
	Targets []int
	Hold    Hold
	// Queue lets a task under HoldScreen start while others hold its Androids.
	// Each job then waits for its Turn before it touches its own.
	Queue bool
	// Parallel is how many Androids are worked on at once; 0 means all.
	Parallel int
	// Private keeps the output from all but the task's owner and admins.
	Private bool
	// Resume, if not nil, is stored as JSON and handed to Manager.Recover after
	// a restart. Set it only for work that is safe to repeat.
	Resume any
	// Store, if not nil, adds rows to the transaction that stores the task.
	Store func(tx *sql.Tx, task int64) error
	// Cleanup, if not nil, runs once the work is over or was refused.
	Cleanup func()
	// Over, if not nil, runs just before the task ends: so not if it is left for
	// the next daemon. It is told what stopped the task, if anything did.
	Over func(cause error)
}

// Hold is what a task needs for itself on each of its Androids.
type Hold int

const (
	// HoldNothing lets a task run beside any other.
	HoldNothing Hold = iota
	// HoldLife is for starting, stopping and deleting. It excludes only its own
	// kind, so an Android can be stopped under a flow that is stuck.
	HoldLife
	// HoldScreen is for driving the screen. It excludes both kinds.
	HoldScreen
)

// Work does a task on one Android and says in a few words what it did.
type Work func(context.Context, *Job) (detail string, err error)

// Job is one Android's share of a task.
type Job struct {
	Android int
	// Output is stored with the result, whether or not the work fails.
	Output *api.Output
	// Verbatim keeps Output from being masked.
	Verbatim bool
	// Final says that, if the daemon stops under the job, there is nothing for
	// the next one to take up.
	Final bool

	report  func(api.Progress)
	release func()
	turn    *turn
}

// Report shows how far the job has got.
func (j *Job) Report(p api.Progress) { j.report(p) }

// Say is Report with nothing but a message.
func (j *Job) Say(message string) { j.report(api.Progress{Message: message}) }

// record is a task as it is stored.
type record struct {
	id       int64
	kind     string
	title    string
	owner    string
	private  bool
	targets  []int
	params   json.RawMessage
	state    api.TaskState
	err      string
	created  time.Time
	finished time.Time
	results  map[int]api.Result
}

// outcome is how a job ended.
type outcome struct {
	android int
	result  api.Result
	output  *api.Output
	later   bool // it is left for the next daemon
}

// FormatID returns the id of the task with a number in the table of tasks.
func FormatID(id int64) string { return "t" + strconv.FormatInt(id, 10) }

// ParseID undoes FormatID.
func ParseID(text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(strings.ToLower(text), "t"), 10, 64)
	if err != nil {
		return 0, notFound(text)
	}
	return id, nil
}

func notFound(id string) error {
	return api.Errorf(api.CodeNotFound, "there is no task %.40q; `sf tasks` lists them", id)
}

// reaches reports whether an Android's part of the task is the caller's business.
func (r *record) reaches(c *auth.Caller, android int) bool {
	// Holders follow each other on one Android, and none is to see another's work.
	if c.Lease() != "" || auth.IsLease(r.owner) {
		return r.ownedBy(c) || c.Has(api.ScopeAdmin)
	}
	// Ids are used again, so an older task may be about another Android than
	// the one that the caller was granted.
	return c.ReachesAll() || r.ownedBy(c) || c.Reaches(android) && !r.created.Before(c.Since())
}

func (r *record) onFarm() bool { return slices.Contains(r.targets, Farm) }

func (r *record) ownedBy(c *auth.Caller) bool {
	return r.owner == c.Name() && !r.created.Before(c.Since())
}

// view returns the part of the task that the caller may see, if there is any.
func (r *record) view(c *auth.Caller, progress map[int]api.Progress) (api.Task, bool) {
	t := api.Task{
		ID: FormatID(r.id), Kind: r.kind, Title: r.title, Owner: r.owner, State: r.state, Error: r.err,
		Results: make(map[int]api.Result, len(r.results)), Failed: []int{},
		Created: r.created, Started: r.created, Finished: r.finished,
	}
	if r.onFarm() {
		t.Targets, t.Message = []int{}, progress[Farm].Message
		if result, ended := r.results[Farm]; ended {
			t.Message, t.Code = result.Detail, result.Code
		}
		return t, r.reaches(c, Farm)
	}
	for _, id := range r.targets {
		if !r.reaches(c, id) {
			continue
		}
		t.Targets = append(t.Targets, id)
		if result, ok := r.results[id]; ok {
			t.Results[id] = result
			if !result.OK {
				t.Failed = append(t.Failed, id)
			}
		} else if p, ok := progress[id]; ok {
			if t.Progress == nil {
				t.Progress = map[int]api.Progress{}
			}
			t.Progress[id] = p
		}
	}
	if r.kind == api.TaskRun {
		t.States = runStates(t)
	}
	t.Current, t.Total = len(t.Results), len(t.Targets)
	t.Message = fmt.Sprintf("%d of %d ok", t.Current-len(t.Failed), t.Total)
	if len(t.Failed) > 0 {
		t.Message += fmt.Sprintf(", %d failed", len(t.Failed))
	}
	return t, t.Total > 0
}

func runStates(t api.Task) map[int]api.RunState {
	states := make(map[int]api.RunState, len(t.Targets))
	for _, id := range t.Targets {
		result, ended := t.Results[id]
		switch progress, begun := t.Progress[id]; {
		case result.OK:
			states[id] = api.RunDone
		case result.Code == api.CodeCancelled:
			states[id] = api.RunCancelled
		case ended:
			states[id] = api.RunFailed
		case begun:
			states[id] = cmp.Or(progress.State, api.RunRunning)
		default:
			states[id] = api.RunQueued
		}
	}
	return states
}

// pending returns the targets that have no result.
func (r *record) pending() []int {
	return slices.DeleteFunc(slices.Clone(r.targets), func(id int) bool {
		_, done := r.results[id]
		return done
	})
}
