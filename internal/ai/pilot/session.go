package pilot

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// session is the runs of one goal on some Androids.
type session struct {
	service *Service
	seats   []*seat

	// These are set before its task works.
	caller  *auth.Caller
	flight  *Flight
	slots   chan struct{}
	revived bool

	mu sync.Mutex
	stored
	changed chan struct{} // closed and replaced at each change
}

// stored is a session without its runs.
type stored struct {
	api.PilotSession
	Chosen      farm.Chosen `json:"chosen"`
	Destination api.Dataset `json:"destination"`
	// Given says that the request had the text of a value, which is not here.
	Given bool `json:"given,omitempty"`
	// Amendment is what a repair proposes, until that is applied.
	Amendment *program.Amendment `json:"amendment,omitempty"`
}

func (s *Service) newSession(from stored) *session {
	from.Revision = time.Now().UnixMicro() // unlike any that an earlier daemon gave
	x := &session{service: s, stored: from, changed: make(chan struct{})}
	for _, id := range x.Chosen.IDs() {
		x.seats = append(x.seats, x.newSeat(id))
	}
	return x
}

// Start begins a session, which holds its Androids' screens until their runs have ended.
func (s *Service) Start(ctx context.Context, caller *auth.Caller, req api.PilotRequest) (api.PilotSession, error) {
	chosen, err := s.opts.Farm.Select(caller, req.Selector)
	if err != nil {
		return api.PilotSession{}, err
	}
	if req.Runs < 0 || req.Runs > api.MaxPilotRuns {
		return api.PilotSession{}, api.Errorf(api.CodeValidation, "runs: %d is not from 1 to %d", req.Runs, api.MaxPilotRuns)
	}
	if req.Train {
		if err := caller.Require(api.ScopeAdmin, "store a program; leave out --train"); err != nil {
			return api.PilotSession{}, err
		}
	}
	f, err := s.Prepare(caller, Mission{Request: req})
	if err != nil {
		return api.PilotSession{}, err
	}
	from, err := s.describe(caller, f, chosen)
	if err != nil {
		return api.PilotSession{}, err
	}
	if err := s.checkAndroids(ctx, caller, f, chosen); err != nil {
		return api.PilotSession{}, err
	}
	return s.launch(ctx, caller, f, from)
}

// launch stores a new session, and starts its task.
func (s *Service) launch(ctx context.Context, caller *auth.Caller, f *Flight, from stored) (api.PilotSession, error) {
	x := s.newSession(from)
	spec := x.board(caller, f)
	spec.Store = func(_ *sql.Tx, id int64) error {
		x.ID = task.FormatID(id)
		return s.add(x)
	}
	if _, err := s.opts.Tasks.Start(ctx, caller, spec, x.work); err != nil {
		s.drop(x)
		return api.PilotSession{}, err
	}
	s.prune()
	return x.view(true), nil
}

// describe returns what is stored of a new session.
func (s *Service) describe(caller *auth.Caller, f *Flight, chosen farm.Chosen) (stored, error) {
	from := s.outline(caller, f, chosen)
	name := cmp.Or(s.opts.Vault.Masker().With(f.secretTexts()...).Text(f.mission.Request.Dataset), from.Goal)
	if train.Slug(name, len(name)) == "" {
		return stored{}, api.Errorf(api.CodeValidation, "a dataset's name needs a letter from a to z or a digit; give one with --dataset")
	}
	into, err := s.opts.Teach.Destination(api.DatasetRequest{Name: name, Description: from.Goal, Package: from.Package})
	from.Destination, from.Dataset = into, into.Slug
	return from, err
}

// outline is describe without a dataset.
func (s *Service) outline(caller *auth.Caller, f *Flight, chosen farm.Chosen) stored {
	req, masker := f.mission.Request, s.opts.Vault.Masker().With(f.secretTexts()...)
	from := stored{Chosen: chosen, Given: len(req.Values) > 0, PilotSession: api.PilotSession{
		Owner: caller.Name(), State: api.TaskRunning, Created: time.Now().UTC(),
		Goal: line(masker.Text(req.Goal)), Package: req.Package, Model: f.Profile(), Success: masker.Text(req.Success), VerifiedBy: api.VerifiedByOperator,
		Runs: max(req.Runs, 1), MaxSteps: f.limits.MaxSteps, Train: req.Train, ClearData: req.ClearData,
		Values: []string{}, Secrets: []string{}, AllowedPackages: append([]string{}, req.AllowedPackages...),
	}}
	if req.Success == "" {
		from.VerifiedBy = api.VerifiedByModel
	}
	for _, v := range f.values {
		if from.Values = append(from.Values, v.Name); v.Secret {
			from.Secrets = append(from.Secrets, v.Name)
		}
	}
	return from
}

// checkAndroids refuses one that is not running, or lacks the app.
func (s *Service) checkAndroids(ctx context.Context, caller *auth.Caller, f *Flight, chosen farm.Chosen) error {
	checked := task.Each(chosen.IDs(), func(id int) (string, error) {
		return "", s.opts.Farm.With(ctx, caller, id, farm.Act, func(ctx context.Context, h *farm.Handle) error {
			_, err := f.Installed(ctx, h)
			return err
		})
	})
	if len(checked.Failed) == 0 {
		return nil
	}
	first := checked.Results[slices.Min(checked.Failed)]
	return api.Errorf(first.Code, "%s", first.Detail).With("ids", checked.Failed)
}

// board readies a session for its task. The first Androids get the first turns.
func (x *session) board(caller *auth.Caller, f *Flight) task.Spec {
	f.dataset = x.Dataset
	x.caller, x.flight, x.slots = caller, f, make(chan struct{}, f.limits.MaxParallel)
	for _, st := range x.seats {
		if _, due := st.due(); due && len(x.slots) < cap(x.slots) {
			x.slots <- struct{}{}
			st.hasSlot = true
		}
	}
	return task.Spec{Kind: api.TaskPilot, Title: fmt.Sprintf("pilot: %.80s", x.Goal), Targets: x.Chosen.IDs(), Hold: task.HoldScreen, Over: x.end}
}

func (x *session) seat(android int) (*seat, error) {
	if i := slices.IndexFunc(x.seats, func(st *seat) bool { return st.id == android }); i >= 0 {
		return x.seats[i], nil
	}
	return nil, api.Errorf(api.CodeNotFound, "Android %d is not in session %s; `sf ai pilot show %[2]s` shows which are", android, x.ID)
}

func (x *session) work(ctx context.Context, job *task.Job) (string, error) {
	st, err := x.seat(job.Android)
	if err != nil {
		return "", err
	}
	return st.work(ctx, job)
}

// end closes the session, and trains its program if that was asked for. cause is what stopped it, if anything.
func (x *session) end(cause error) {
	state, problem := api.TaskDone, ""
	for _, st := range x.seats {
		st.close(cause)
		if _, err := st.result(); api.CodeOf(err) == api.CodeInterrupted {
			state, problem = api.TaskFailed, "the daemon stopped while it ran"
		}
	}
	if cause != nil && api.CodeOf(cause) != api.CodeInterrupted && slices.ContainsFunc(x.seats, func(st *seat) bool { return !st.through }) {
		state, problem = api.TaskCancelled, cause.Error()
	}
	var training api.Training
	var untrained error
	if x.Train && state != api.TaskCancelled {
		training, untrained = x.train()
	}
	x.change(func() {
		x.State, x.Error, x.Finished, x.TrainTask = state, problem, time.Now().UTC(), training.Task.ID
		if untrained != nil {
			x.TrainProblem = untrained.Error()
		}
		x.endRepair()
		x.flight = nil // and the values with it
		x.save()
	})
}

// change makes a change under the lock, and wakes those who wait for one.
func (x *session) change(do func()) {
	defer x.service.opts.Events.Changed(api.TopicPilot)
	x.mu.Lock()
	defer x.mu.Unlock()
	do()
	x.Revision++
	close(x.changed)
	x.changed = make(chan struct{})
}

// await returns once done, which is called under the lock, is true.
func (x *session) await(ctx context.Context, done func() bool) error {
	return pause.Until(ctx, &x.mu, &x.changed, done)
}
