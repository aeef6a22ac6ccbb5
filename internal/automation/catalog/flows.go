package catalog

import (
	"cmp"
	"os"
	"regexp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

var flowName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

func flowFolder(dir home.Dir) *folder {
	return &folder{
		dir: dir.Path("automation", "flows"), noun: "flow", lister: "sf auto flows",
		maxBytes: flow.MaxBytes, maxFiles: 1000, checkName: CheckFlowName,
	}
}

// CheckFlowName refuses a name under which no flow can be stored.
func CheckFlowName(name string) error {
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
	x, err := s.flows.scan()
	if _, builtin := flow.Builtin(name); err != nil && !builtin {
		return nil, err
	}
	return s.flowText(x, name)
}

func (s *Service) flowText(x index, name string) ([]byte, error) {
	if text, ok := flow.Builtin(name); ok {
		return text, nil
	}
	if x[name] == nil {
		if _, ok := flow.Builtin("examples/" + name); ok {
			return nil, api.Errorf(api.CodeNotFound, "there is no flow %q; did you mean %q?", name, "examples/"+name)
		}
		return nil, s.flows.missing(name, append(x.names(), flow.Builtins()...))
	}
	return s.flows.read(x, name)
}

// Flows lists the stored flows, damaged ones too, and the built-in ones.
func (s *Service) Flows(caller *auth.Caller) (api.FlowList, error) {
	var list api.FlowList
	if err := caller.Require(api.ScopeRead, "read flows"); err != nil {
		return list, err
	}
	x, err := s.flows.scan()
	for _, name := range append(x.names(), flow.Builtins()...) {
		f := s.describeFlow(x, name)
		f.Text, f.Warnings, f.Problems = "", nil, f.Problems[:min(len(f.Problems), 1)]
		list.Flows = append(list.Flows, f)
	}
	return list, err
}

// Flow returns a stored or a built-in flow, even if it is damaged.
func (s *Service) Flow(caller *auth.Caller, name string) (api.Flow, error) {
	if err := caller.Require(api.ScopeRead, "read flows"); err != nil {
		return api.Flow{}, err
	}
	x, err := s.flows.scan()
	if err != nil {
		return api.Flow{}, err
	}
	if _, err := s.flowText(x, name); api.CodeOf(err) == api.CodeNotFound {
		return api.Flow{}, err
	}
	return s.describeFlow(x, name), nil
}

// SaveFlow stores a flow, unless it or a flow that it calls has a mistake.
func (s *Service) SaveFlow(caller *auth.Caller, name, text string) (saved api.Flow, err error) {
	if err := caller.Require(api.ScopeAdmin, "store a flow"); err != nil {
		return saved, err
	}
	return s.storeFlow(name, text, func(index) error { return nil })
}

// SwapFlow is SaveFlow for a flow whose text is still was or, for nil, that is
// still not there. A new one changes nobody's runs, and so takes no admin.
func (s *Service) SwapFlow(caller *auth.Caller, name, text string, was *string) (api.Flow, error) {
	need := api.ScopeAdmin
	if was == nil && caller.ReachesAll() {
		need = api.ScopeOperate
	}
	if err := caller.Require(need, "store this flow"); err != nil {
		return api.Flow{}, err
	}
	return s.storeFlow(name, text, func(x index) error {
		if (x[name] != nil) != (was != nil) || was != nil && s.describeFlow(x, name).Text != *was {
			return api.Errorf(api.CodeConflict, "the flow %s has been stored, changed or removed meanwhile, so nothing was written; choose another name", name)
		}
		return nil
	})
}

func (s *Service) storeFlow(name, text string, allow func(index) error) (saved api.Flow, err error) {
	data := textfile.Decode([]byte(text))
	err = s.flows.write(name, func(x index) ([]byte, error) {
		if err := allow(x); err != nil {
			return nil, err
		}
		if len(data) > flow.MaxBytes {
			return nil, api.Errorf(api.CodeTooLarge, "the limit on a stored flow is %d KiB", flow.MaxBytes>>10)
		}
		saved, err = s.flowOf(x, name, data)
		return data, err
	})
	return saved, err
}

// RemoveFlow deletes a stored flow, and returns it as it was.
func (s *Service) RemoveFlow(caller *auth.Caller, name string) (api.Flow, error) {
	if err := caller.Require(api.ScopeAdmin, "remove a flow"); err != nil {
		return api.Flow{}, err
	}
	gone, err := s.Flow(caller, name)
	switch {
	case err != nil:
		return gone, err
	case gone.Builtin:
		return gone, CheckFlowName(name)
	}
	return gone, s.flows.remove(name)
}

func (s *Service) describeFlow(x index, name string) api.Flow {
	f := api.Flow{Name: name}
	text, err := s.flowText(x, name)
	if err == nil {
		f, err = s.flowOf(x, name, text)
	}
	f.Problems = flow.Problems(err, name)
	if x[name] == nil {
		f.Builtin = true
	} else if info, err := os.Stat(x[name][0]); err == nil {
		f.Modified = info.ModTime().UTC()
	}
	return f
}

// flowOf reads a text as a run of the flow of a name would, and returns it as the API shows it.
func (s *Service) flowOf(x index, name string, text []byte) (api.Flow, error) {
	f := api.Flow{Name: name, Text: string(text), Maestro: maestro.Detect(text)}
	loaded, err := bundle.Text(text, bundle.Options{Name: name, Stored: func(called string) ([]byte, error) {
		if called == name {
			return text, nil
		}
		return s.flowText(x, called)
	}})
	if err != nil {
		return f, err
	}
	f.Valid, f.Steps, f.Warnings = true, loaded.Flows[0].Steps, loaded.Flows[0].Warnings
	if own := loaded.Flows[0].Own; own != nil {
		f.Description = own.Description
	}
	return f, nil
}

// Validate lists the mistakes in a flow and in the stored ones that it calls.
// Without a text, the flow is the one of that name.
func (s *Service) Validate(caller *auth.Caller, req api.ValidateRequest) (api.Validation, error) {
	if err := caller.Require(api.ScopeRead, "validate a flow"); err != nil {
		return api.Validation{}, err
	}
	if _, builtin := flow.Builtin(req.Name); req.Text == "" && (builtin || flowName.MatchString(req.Name)) {
		f, err := s.Flow(caller, req.Name)
		return api.Validation{File: f.Name, Valid: f.Valid, Name: f.Name, Steps: f.Steps, Problems: append([]api.Problem{}, f.Problems...), Warnings: f.Warnings}, err
	}
	file, text := cmp.Or(req.Name, "flow"), []byte(req.Text)
	loaded, err := bundle.Text(text, bundle.Options{Name: file, Stored: s.FlowText})
	if err == nil {
		return api.Validation{File: file, Valid: true, Name: loaded.Flows[0].Name, Steps: loaded.Flows[0].Steps, Problems: []api.Problem{}, Warnings: loaded.Flows[0].Warnings}, nil
	}
	v := api.Validation{File: file}
	if !maestro.Detect(text) {
		v = flow.Validate(file, text) // for its name and its steps, as far as it has them
	}
	v.Valid, v.Problems = false, flow.Problems(err, file)
	return v, nil
}
