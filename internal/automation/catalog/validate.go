package catalog

import (
	"cmp"
	"testing/fstest"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Validate lists the mistakes in a flow.
func (s *Service) Validate(caller *auth.Caller, req api.ValidateRequest) (api.Validation, error) {
	if err := caller.Require(api.ScopeRead, "validate a flow"); err != nil {
		return api.Validation{}, err
	}
	file, text := cmp.Or(req.Name, "flow"), []byte(req.Text)
	if _, builtin := flow.Builtin(req.Name); req.Text == "" && (builtin || flowName.MatchString(req.Name)) {
		f, err := s.Flow(caller, req.Name)
		return api.Validation{File: file, Valid: f.Valid, Name: f.Name, Steps: f.Steps, Problems: append([]api.Problem{}, f.Problems...)}, err
	}
	if maestro.Detect(text) {
		v := maestro.Validate(fstest.MapFS{"flow.yaml": {Data: text}}, "flow.yaml")
		v.File = file
		return v, nil
	}
	return flow.Validate(file, text), nil
}
