package automation

import (
	"context"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Frozen is an agent's run of a stored flow or a program. It has been read, with
// all that it calls, so it is the same whatever becomes of the files.
type Frozen struct {
	// Steps counts those at the top level.
	Steps int

	s     *Service
	req   api.RunRequest
	flows *bundle.Bundle
}

// Freeze reads and checks a run for later. It changes nothing.
func (s *Service) Freeze(ctx context.Context, caller *auth.Caller, req api.RunRequest) (*Frozen, error) {
	flows, err := s.load(req, nil)
	if err != nil {
		return nil, err
	}
	for name := range req.Variables {
		if s.takesSecret(flows.Flows[0], name) {
			return nil, api.Errorf(api.CodeRefused, "the variable %.64q takes a secret, which an agent cannot give; the owner can store it as a value, or have the flow take it from the vault", name)
		}
	}
	if _, err := s.check(ctx, caller, flows, req); err != nil {
		return nil, err
	}
	return &Frozen{Steps: flows.Flows[0].Steps, s: s, req: req, flows: flows}, nil
}

func (s *Service) takesSecret(f *bundle.Flow, name string) bool {
	return flow.IsSecretName(name, s.Config().Automation.ForbiddenFieldWords) ||
		f.Own != nil && slices.ContainsFunc(f.Own.Variables, func(v flow.Variable) bool { return v.Name == name && v.Secret })
}

// Start is Run.
func (f *Frozen) Start(ctx context.Context, caller *auth.Caller) (api.Task, error) {
	chosen, err := f.s.check(ctx, caller, f.flows, f.req)
	if err != nil {
		return api.Task{}, err
	}
	p := &plan{dryRun: f.req.DryRun, close: func() {}}
	f.s.cast(p, &player{s: f.s, req: f.req, flows: f.flows, fromModel: true})
	p.request = nil // the next daemon would read the files anew
	return f.s.start(ctx, caller, chosen, p)
}
