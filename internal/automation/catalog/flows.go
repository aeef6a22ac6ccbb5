package catalog

import (
	"regexp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/home"
)

var flowName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

func flowFolder(dir home.Dir) *folder {
	return &folder{
		dir: dir.Path("automation", "flows"), noun: "flow", lister: "sf auto flows",
		maxBytes: flow.MaxBytes, maxFiles: 1000, checkName: checkFlowName,
	}
}

func checkFlowName(name string) error {
	switch _, builtin := flow.Builtin(name); {
	case builtin:
		return api.Errorf(api.CodeRefused, "%s is built in and cannot be changed; save a copy under a name of your own", name)
	case !flowName.MatchString(name):
		return api.Errorf(api.CodeValidation, "%.80q cannot name a flow; use 1 to 64 of a-z, 0-9 and -, as in add-note", name)
	case name == "schema":
		return api.Errorf(api.CodeValidation, "the API serves the JSON Schema under the name schema; choose another")
	}
	return nil
}

// FlowText returns a stored or a built-in flow.
func (s *Service) FlowText(name string) ([]byte, error) {
	if text, ok := flow.Builtin(name); ok {
		return text, nil
	}
	x, err := s.flows.scan()
	if err != nil {
		return nil, err
	}
	if x[name] == nil {
		if _, ok := flow.Builtin("examples/" + name); ok {
			return nil, api.Errorf(api.CodeNotFound, "there is no flow %q; did you mean %q?", name, "examples/"+name)
		}
		return nil, s.flows.missing(name, append(x.names(), flow.Builtins()...))
	}
	return s.flows.readFrom(x, name)
}
