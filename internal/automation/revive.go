package automation

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/suite"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const requestVersion = 1

// request is what a run was asked to do, kept until it ends. A run with secrets
// keeps none. It is sealed all the same, because any variable may turn out to
// be a password once the flow has typed it.
type request struct {
	Version int
	Chosen  farm.Chosen
	Flows   *api.RunRequest  `json:",omitempty"`
	Tests   *api.TestRequest `json:",omitempty"`
}

// hasSecretArgs reports whether a test runner is given what looks like a secret.
func (s *Service) hasSecretArgs(req *request) bool {
	return req.Tests != nil && slices.ContainsFunc(slices.Collect(maps.Keys(req.Tests.Args)), func(name string) bool {
		return flow.IsSecretName(name, s.Config().Automation.ForbiddenFieldWords)
	})
}

// replan makes a run's plan again. The cases are those that were stored.
func (s *Service) replan(ctx context.Context, caller *auth.Caller, req *request) (*plan, error) {
	switch {
	case req.Version != requestVersion:
	case req.Flows != nil:
		p, _, err := s.planFlows(caller, *req.Flows)
		return p, err
	case req.Tests != nil:
		return s.planTests(ctx, caller, *req.Tests)
	}
	return nil, errors.New("another version of sf began it")
}

func (s *Service) sealer() (cipher.AEAD, error) {
	farmKey, err := s.Home.FarmKey()
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, farmKey, nil, "run requests", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func (s *Service) seal(req *request) ([]byte, error) {
	req.Version = requestVersion
	text, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	sealer, err := s.sealer()
	if err != nil {
		return nil, err
	}
	return sealer.Seal(nil, nil, text, nil), nil
}

func (s *Service) unseal(sealed []byte) (req *request, err error) {
	sealer, err := s.sealer()
	if err != nil {
		return nil, err
	}
	text, err := sealer.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, errors.New("the farm's key has changed")
	}
	return req, json.Unmarshal(text, &req)
}

// Revive is the task.Reviver of runs. Attempts that were under way end as
// interrupted, and the cases that are still due an attempt get it.
func (s *Service) Revive(ctx context.Context, owner *auth.Caller, left api.Task) (task.Spec, task.Work, error) {
	id, err := task.ParseID(left.ID)
	if err != nil {
		return task.Spec{}, nil, err
	}
	l, entries, sealed, err := s.readLedger(ctx, id)
	if err != nil {
		if api.CodeOf(err) != api.CodeNotFound {
			s.Log.Error("cannot read an unfinished run", "task", left.ID, "error", err)
		}
		return task.Spec{}, func(context.Context, *task.Job) (string, error) { return "", task.ErrInterrupted }, nil
	}
	l.closeAttempts(ctx, entries)
	last := map[int]api.Attempt{}
	for _, e := range entries {
		if l.single {
			last[e.attempt.Android] = e.attempt
		}
	}

	end := error(task.ErrInterrupted)
	switch {
	case left.Error != "":
		end = task.ErrCancelled
	case len(sealed) > 0:
		r, err := s.resume(ctx, owner, left, l, entries, sealed)
		if err == nil {
			r.last = last
			spec := r.spec()
			if !slices.ContainsFunc(pending(left), r.queue.Needs) {
				spec.Hold = task.HoldNothing
			}
			return spec, r.work, nil
		}
		l.complain(ctx, fmt.Sprintf("the daemon restarted, and could not go on with the run: %v", err))
	case !l.single && !l.dryRun:
		l.complain(ctx, "the daemon restarted, and could not go on with the run: its request was not stored, as it may hold secrets")
	}
	return task.Spec{}, func(_ context.Context, job *task.Job) (string, error) {
		a, tried := last[job.Android]
		job.Final, job.Output = true, &api.Output{Run: a.Run}
		if !l.single {
			job.Output.Suite = l.tally(entries, job.Android)
		} else if tried && a.State == api.CasePassed {
			return "passed", nil
		}
		return "", end
	}, nil
}

func pending(t api.Task) []int {
	return slices.DeleteFunc(slices.Clone(t.Targets), func(id int) bool {
		_, ended := t.Results[id]
		return ended
	})
}

// closeAttempts ends, as interrupted, the attempts that were under way.
func (l *ledger) closeAttempts(ctx context.Context, entries []entry) {
	for i := range entries {
		e := &entries[i]
		if l.numbered = e.number; !e.ended {
			e.ended = true
			l.recall(e)
			l.check(store.Tx(ctx, l.s.DB, func(tx *sql.Tx) error { return l.write(tx, *e) }))
			_ = os.Remove(l.journalPath(e.number))
		}
	}
	l.recount()
}

// resume returns a stored run, ready to go on.
func (s *Service) resume(ctx context.Context, owner *auth.Caller, left api.Task, l *ledger, entries []entry, sealed []byte) (*run, error) {
	req, err := s.unseal(sealed)
	if err != nil {
		return nil, err
	}
	p, err := s.replan(ctx, owner, req)
	if err != nil {
		return nil, err
	}
	// Its Androids have to boot or reconnect first.
	p.WaitFor = max(p.WaitFor, s.Config().Performance.BootTimeout.Duration().Seconds())
	r := s.newRun(owner, req.Chosen, p)
	r.ledger = l
	for _, id := range pending(left) {
		l.android(id).SetAside = "" // it may be well again
	}
	r.line(pending(left))
	r.triedBefore = map[int]bool{}
	for _, e := range entries {
		r.triedBefore[e.attempt.Android] = true
	}
	if err = cmp.Or(r.openApps(ctx), r.openSnapshot()); err == nil && len(l.cases) > 0 {
		cases := p.cases
		if p.list != nil {
			for _, c := range l.cases {
				cases = append(cases, planned{name: c.Name, class: c.Class})
			}
		}
		err = r.open(ctx, cases, l.withAttempts(entries))
	}
	if err != nil {
		r.release()
		return nil, err
	}
	return r, nil
}

// withAttempts returns the run's cases, each with its attempts and its state.
func (l *ledger) withAttempts(entries []entry) []api.Case {
	cases := slices.Clone(l.cases)
	for _, e := range entries {
		cases[e.position].Attempts = append(cases[e.position].Attempts, e.attempt)
	}
	for i, c := range cases {
		cases[i].State = suite.Verdict(c.Attempts, c.Android != nil)
	}
	return cases
}

func (l *ledger) tally(entries []entry, android int) *api.Tally {
	var t api.Tally
	for _, c := range l.withAttempts(entries) {
		if counts(android, c.Android != nil && *c.Android == android, c.State, c.Attempts) {
			t.Add(c.State)
		}
	}
	return &t
}
