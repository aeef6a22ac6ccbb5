package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot"
	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

const (
	// patience is how long a step of a replay waits. Nothing on a bench's Android comes late.
	patience = 5 * time.Second
	// maxModelErrors is how many runs in a row may end with an error of the model's server.
	maxModelErrors = 3
	modelError     = "model error"
)

// session is some runs of one contender at one goal. They share a map, and nothing with other sessions.
type session struct {
	*bench
	api.BenchSession
	goal   *goal
	oracle *oracle
	// watch and standIn are those of the run under way.
	watch   *watch
	standIn standIn
}

func (s *session) play(ctx context.Context) error {
	own, err := s.openScratch(ctx)
	if err != nil {
		return fmt.Errorf("cannot make the bench's own farm: %w", err)
	}
	defer own.Close()
	r := &rig{scratch: own}
	if err := r.boot(ctx, s.goal); err != nil {
		return err
	}
	flight, err := r.Pilot.Prepare(auth.Daemon(), s.mission())
	if err != nil {
		return err
	}
	return r.Farm.With(ctx, auth.Daemon(), r.android, farm.Shell, func(ctx context.Context, h *farm.Handle) error {
		s.oracle = newOracle(s.goal, h.Device())
		if err := install(ctx, h.Device(), s.goal); err != nil {
			return err
		}
		dataset, err := r.Teach.Destination(api.DatasetRequest{Name: "session", Package: s.goal.pkg})
		if err != nil {
			return err
		}
		verified := false
		for n := range s.request.Runs {
			o, err := s.run(ctx, flight, h, n+1)
			if err == nil && o.State == api.PilotDone {
				verified = true
				_, err = r.Teach.Keep(dataset, o.Cut())
			}
			if err != nil {
				return err
			}
		}
		if !verified {
			return nil
		}
		if p := s.prove(ctx, r, dataset.Slug); ctx.Err() == nil {
			s.add(func(b *api.Bench) { b.Programs = append(b.Programs, p) })
		}
		return ctx.Err()
	})
}

func (s *session) mission() pilot.Mission {
	isPlain := s.Contender == api.ContenderPlain || s.Contender == api.ContenderPlainRandom
	m := pilot.Mission{
		Request: api.PilotRequest{Goal: s.goal.Sentence, Package: s.goal.pkg, Model: s.request.Model, ClearData: true},
		Map:     new(atlas.Map), Uncut: isPlain, ReplayTimeout: patience,
		Steerer: func(opts steer.Options) steer.Steerer {
			if opts.Ask = s.watch.counted(opts.Ask); isPlain {
				s.watch.Steerer = newPlain(opts)
			} else {
				s.watch.Steerer = steer.New(opts)
			}
			return s.watch
		},
	}
	if s.goal.recording != nil {
		m.Request.AllowedPackages = s.goal.recording.Others
	}
	if s.Contender.StandIn() {
		m.Ask = func(_ context.Context, q steer.Question) (llm.Message, error) {
			return s.standIn.answer(q.Offers, s.watch.right), nil
		}
	}
	switch {
	case s.request.Check == api.BenchCheckNone:
	case s.goal.success != "":
		m.Request.Success = s.goal.success
	default:
		m.Check = func(ctx context.Context, _ *farm.Handle, _ *uitree.Tree) (bool, error) { return s.oracle.holds(ctx) }
	}
	return m
}

// run makes one and reports it. Its error ends the bench.
func (s *session) run(ctx context.Context, flight *pilot.Flight, h *farm.Handle, n int) (pilot.Outcome, error) {
	var deaf error
	w := &watch{oracle: s.oracle, judged: map[int]bool{}, listen: func() { deaf = cmp.Or(deaf, s.oracle.listen(ctx)) }}
	s.watch, s.standIn = w, standIn{
		dice: dice(s.request.Seed, s.BenchSession, n), goal: s.goal.Sentence, knows: s.Contender == api.ContenderScripted, wrong: s.request.Wrong,
	}
	o := flight.Run(ctx, h)
	if err := cmp.Or(ctx.Err(), deaf); err != nil {
		return o, err
	}
	run := w.run
	run.BenchSession, run.Run, run.Verified, run.Kept = s.BenchSession, n, o.State == api.PilotDone, o.Kept
	if !run.Verified {
		run.Cause, run.Detail = cause(o, w.failure), o.Reason
	}
	if run.Cause == modelError && s.modelErrors.Add(1) >= maxModelErrors {
		return o, fmt.Errorf("the model does not answer; try `sf ai models test %s`: %w", s.request.Model, o.Err)
	} else if run.Cause != modelError && !s.Contender.StandIn() {
		s.modelErrors.Store(0)
	}
	s.add(func(b *api.Bench) { b.Runs = append(b.Runs, run) })
	return o, nil
}

// cause sorts a run that was not verified. asking is the error of its last call of the model.
func cause(o pilot.Outcome, asking error) string {
	var last api.PilotAction
	if len(o.Actions) > 0 {
		last = o.Actions[len(o.Actions)-1]
	}
	limit := func(name string) bool { return o.Code == api.CodeTimeout && strings.Contains(o.Reason, name) }
	switch {
	case limit("max-steps"):
		return "step limit"
	case limit("max_no_progress"):
		return "no progress"
	case limit("max_model_calls"):
		return "call limit"
	case limit("max_minutes"):
		return "time limit"
	case asking != nil:
		return modelError
	case errors.Is(o.Err, pilot.ErrHoldsAlready):
		return "check held at the start"
	case o.State == api.PilotUnverified && last.Outcome == api.PilotRefused:
		return "false claims"
	case o.State == api.PilotUnverified:
		return "no replay passed"
	case last.Outcome == api.PilotLeft:
		return "left the app"
	case last.Kind == string(steer.GiveUp):
		return "gave up"
	case o.Code == api.CodeRefused:
		return "bad answers"
	}
	return strings.ReplaceAll(string(o.Code), "_", " ")
}
