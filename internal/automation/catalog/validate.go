package catalog

import (
	"cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Validate lists the mistakes in a flow.
func (s *Service) Validate(caller *auth.Caller, req api.ValidateRequest) (api.Validation, error) {
	if err := caller.Require(api.ScopeRead, "validate a flow"); err != nil {
		return api.Validation{}, err
	}
	return flow.Validate(cmp.Or(req.Name, "flow"), []byte(req.Text)), nil
}
