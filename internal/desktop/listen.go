package desktop

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const noSound = "this version plays no sound"

// Listening says which Android is played.
func (s *Service) Listening(caller *auth.Caller) (api.Listening, error) {
	return api.Listening{Reason: noSound}, farm.Look.Permit(caller)
}

// Listen plays an Android's sound in place of any other's.
func (s *Service) Listen(_ context.Context, caller *auth.Caller, id int) (api.Listening, error) {
	if _, err := s.opts.Farm.Targets(caller, api.InputTarget{IDs: []int{id}}); err != nil {
		return api.Listening{}, err
	}
	return api.Listening{}, api.Errorf(api.CodeRefused, noSound)
}

// StopListening ends what is played.
func (s *Service) StopListening(caller *auth.Caller) (api.Listening, error) {
	return api.Listening{Reason: noSound}, farm.Act.Permit(caller)
}
