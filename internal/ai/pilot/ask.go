package pilot

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// model is whom a flight asks.
type model struct {
	profile string
	ask     func(context.Context, steer.Question) (llm.Message, error)
	vision  bool
	// tools says that it answers by calling one, and mayFallBack that it could.
	tools       atomic.Bool
	mayFallBack bool
}

func (f *Flight) openModel() error {
	m := &f.model
	m.tools.Store(f.limits.Reply == "tools")
	if m.ask = f.mission.Ask; m.ask != nil {
		return nil
	}
	opened, err := f.service.opts.Models.Open(f.mission.Request.Model)
	if err != nil {
		return err
	} else if m.tools.Load() && !opened.Tools {
		return api.Errorf(api.CodeConflict, "ai.pilot.reply is tools, and the profile %s has tools off; set it to auto", opened.Name)
	}
	m.profile, m.vision, m.mayFallBack = opened.Name, opened.Vision, f.limits.Reply == "auto" && opened.Tools
	m.ask = func(ctx context.Context, q steer.Question) (llm.Message, error) { return opened.Chat(ctx, q.Request) }
	return nil
}

// ask is the one road from a run to its model.
func (r *run) ask(ctx context.Context, q steer.Question) (llm.Message, error) {
	if r.Usage.Calls >= r.limits.MaxModelCalls {
		return llm.Message{}, limitf("the model was asked %d times, which is ai.pilot.max_model_calls", r.Usage.Calls)
	}
	q.Request = q.Masked(r.secrets().Text)
	answer, err := r.model.ask(ctx, q)
	used := api.PilotUsage{Calls: 1, InputTokens: answer.InputTokens}
	if used.InputTokens == 0 {
		used.InputTokens, used.Estimated = q.Tokens(), true
	}
	if !errors.Is(err, llm.ErrNoSchema) { // which no model has read
		r.Usage.Add(used)
	}
	switch {
	case errors.Is(err, llm.ErrCutOff):
		return answer, nil // it is judged by what there is of it
	case err != nil && ctx.Err() == nil && api.CodeOf(err) == "":
		err = api.Errorf(api.CodeUnavailable, "%w", err)
	}
	return answer, err
}

// next asks the Steerer, and asks for a call of a tool if the server refuses a schema.
func (r *run) next(ctx context.Context) (steer.Action, error) {
	a, err := r.steerer.Next(ctx, r.now.Sight)
	if !errors.Is(err, llm.ErrNoSchema) || r.steering.Tools {
		return a, err
	} else if !r.model.mayFallBack {
		return a, api.Errorf(api.CodeUnavailable, "%w; it refuses a schema, so use a profile with tools, and ai.pilot.reply auto", err)
	}
	r.model.tools.Store(true)
	r.steer()
	return r.steerer.Next(ctx, r.now.Sight)
}

// newSteerer is replaced by tests, whose scripts must not depend on when the Pilot turns back.
var newSteerer = steer.New

// steer gives the run a new Steerer, which is told what has been done so far.
func (r *run) steer() {
	r.steering.Tools = r.model.tools.Load()
	if r.mission.Steerer != nil {
		r.steerer = r.mission.Steerer(r.steering)
	} else {
		r.steerer = newSteerer(r.steering)
	}
	for _, s := range r.steps {
		if s.told {
			r.steerer.Did(s.before.Sight, s.action, s.after.Sight)
		}
	}
}
