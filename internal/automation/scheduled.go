package automation

import (
	"context"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro"
	"github.com/superfarm/superfarm/internal/farm"
)

// CheckScheduled refuses a run of a stored flow or a program that could not start
// on some Androids, or that is given a secret, which a schedule would have to keep.
func (s *Service) CheckScheduled(ctx context.Context, chosen farm.Chosen, req api.RunRequest) error {
	stored := s.Catalog.FlowText
	if req.Kind == api.RunProgram {
		stored = s.Programs.FlowText
	}
	text, err := stored(req.Name)
	if err != nil || maestro.Detect(text) {
		return err
	}
	f, err := flow.Load(req.Name, text, byStoredName(s.Catalog.FlowText))
	if err != nil {
		return err
	}
	for _, v := range f.Variables {
		if _, given := req.Variables[v.Name]; given && v.Secret {
			return api.Errorf(api.CodeValidation, "the flow types %s as a secret, and a schedule stores none; run it with --secret %[1]s instead", v.Name)
		}
	}
	in := flow.Inputs{Given: req.Variables}
	if in.Stored, in.Pool, err = s.Catalog.Stocked(ctx, chosen.IDs()); err != nil {
		return err
	}
	if in.Profiles, err = s.Catalog.Profiles(); err != nil {
		return err
	}
	return f.Check(in)
}

type byStoredName func(name string) ([]byte, error)

func (read byStoredName) Flow(_, name string) (string, []byte, error) {
	name = strings.TrimSuffix(name, ".yaml")
	text, err := read(name)
	return name, text, err
}
