package bench

import (
	"context"
	"errors"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// prove trains a session's program, plays the stored one as a user would, and asks the oracle.
func (s *session) prove(ctx context.Context, r *rig, dataset string) api.BenchProgram {
	p := api.BenchProgram{BenchSession: s.BenchSession}
	training, err := r.Teach.Train(ctx, auth.Daemon(), dataset, api.TrainRequest{Selector: r.selector(), ClearData: true})
	for _, step := range training.Program.Steps {
		p.Steps = append(p.Steps, step.Intent)
	}
	p.Length = length(training.Program.Steps)
	if err == nil {
		err = r.await(ctx, training.Task)
	}
	if p.Stored = err == nil; p.Stored {
		err = s.replay(ctx, r, dataset)
	}
	if err != nil {
		p.Problem = err.Error()
	}
	p.Replayed = err == nil
	p.Shortest = p.Replayed && p.Length <= s.goal.Steps
	return p
}

func (s *session) replay(ctx context.Context, r *rig, program string) error {
	if err := s.oracle.forget(ctx); err != nil {
		return err
	}
	started, err := r.Runs.Run(ctx, auth.Daemon(), api.RunRequest{Selector: r.selector(), Kind: "program", Name: program, Attend: new(false)})
	if err != nil {
		return err
	}
	if err := r.await(ctx, started); err != nil {
		return err
	}
	if holds, err := s.oracle.holds(ctx); err != nil || holds {
		return err
	}
	return errors.New("the program ran to its end, and the oracle did not hold")
}

// length counts a program's steps as a goal's are counted.
func length(steps []api.ProgramStep) (n int) {
	for i, step := range steps {
		opens, ends := i == 0 && step.Kind == api.TaughtLaunch, i == len(steps)-1 && step.Kind == api.TaughtAssert
		n += oneIf(!opens && !ends && (step.Kind != api.TaughtSwipe || step.Scroll == ""))
	}
	return n
}
