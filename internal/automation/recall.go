package automation

import (
	"context"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// recall gives a program's variables that would have no value the text that the
// caller typed while recording. They go as secrets, so that the run stores none.
// What is wrong with the request is left for the run's own checks.
func (s *Service) recall(ctx context.Context, caller *auth.Caller, req api.RunRequest) api.RunRequest {
	typed := s.Programs.Recall(caller, req.Name)
	if req.Kind != api.RunProgram || len(typed) == 0 {
		return req
	}
	flows, err := s.load(req, nil)
	if err != nil {
		return req
	}
	chosen, err := s.Farm.Select(caller, req.Selector)
	if err != nil {
		return req
	}
	stored, _, err := s.Catalog.Stocked(ctx, chosen.IDs())
	if err != nil {
		return req
	}
	given := req.Variables
	req.Variables, req.Secrets = map[string]string{}, slices.Clip(req.Secrets)
	maps.Copy(req.Variables, given)
	for _, name := range flows.Lacks(given) {
		if value, ok := typed[name]; ok && !stored(name) {
			req.Variables[name], req.Secrets = value, append(req.Secrets, name)
		}
	}
	return req
}
