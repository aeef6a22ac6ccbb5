package mend

import (
	"context"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	noProvider   = "none"
	probeTimeout = 5 * time.Second
)

// Model says whether the recovery model can be asked. With no provider it calls nothing.
func (s *Service) Model(ctx context.Context, caller *auth.Caller) (api.RecoveryModel, error) {
	if err := caller.Require(api.ScopeRead, "check the recovery model"); err != nil {
		return api.RecoveryModel{}, err
	}
	settings := s.opts.Config().Automation.LLM
	if settings.Provider == noProvider {
		return api.RecoveryModel{Provider: noProvider}, nil
	}
	model := api.RecoveryModel{Provider: settings.Provider, Model: settings.Model}
	switch err := s.probe(ctx); {
	case err == nil:
		model.Available = true
	case caller.Has(api.ScopeAdmin):
		model.Problem = err.Error()
	default:
		model.Problem = "the model cannot be asked; an admin is told why"
	}
	return model, nil
}

func (s *Service) probe(ctx context.Context) error {
	client, err := s.opts.Model()
	if err != nil {
		return err
	}
	client.Timeout = min(client.Timeout, probeTimeout)
	names, err := client.Models(ctx)
	if err != nil {
		return err
	}
	return client.Among(names)
}
