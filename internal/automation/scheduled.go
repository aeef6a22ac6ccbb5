package automation

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// CheckScheduled refuses a run of a stored flow or a program that could not start
// on some Androids, or that is given a secret, which a schedule would have to keep.
func (s *Service) CheckScheduled(ctx context.Context, caller *auth.Caller, chosen farm.Chosen, req api.RunRequest) error {
	if req.From != "" {
		restorer, err := s.Farm.OpenSnapshot(caller, req.From, chosen)
		if err != nil {
			return err
		}
		restorer.Close()
	}
	flows, err := s.load(req, nil)
	if err != nil {
		return err
	}
	if own := flows.Flows[0].Own; own != nil {
		for _, v := range own.Variables {
			if _, given := req.Variables[v.Name]; given && v.Secret {
				return api.Errorf(api.CodeValidation, "the flow types %s as a secret, and a schedule stores none; run it with --secret %[1]s instead", v.Name)
			}
		}
	}
	in := flow.Inputs{Given: req.Variables}
	if in.Stored, in.Pool, err = s.Catalog.Stocked(ctx, chosen.IDs()); err != nil {
		return err
	}
	if in.Profiles, err = s.Catalog.Profiles(); err != nil {
		return err
	}
	return flows.Check(in)
}
