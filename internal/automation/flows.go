package automation

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/secrets"
)

// stepGuess is how long a step is taken to last, in a flow that has never passed.
const stepGuess = time.Second

// Run starts flows on the selected Androids. A mistake in any of them, or in
// their variables, refuses the whole run before anything is touched.
func (s *Service) Run(ctx context.Context, caller *auth.Caller, req api.RunRequest) (api.Task, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return api.Task{}, err
	}
	req = s.recall(ctx, caller, req)
	p, flows, err := s.planFlows(caller, req)
	if err != nil {
		return api.Task{}, err
	}
	chosen, err := s.check(ctx, caller, flows, req)
	if err != nil {
		p.close()
		return api.Task{}, err
	}
	return s.start(ctx, caller, chosen, p)
}

// check chooses the Androids, and sees that the flows will find what they need there.
func (s *Service) check(ctx context.Context, caller *auth.Caller, flows *bundle.Bundle, req api.RunRequest) (farm.Chosen, error) {
	for _, name := range req.Secrets {
		if _, given := req.Variables[name]; !given {
			// It may be a value that was put in the wrong place, so it is not repeated.
			return nil, api.Errorf(api.CodeValidation, "secrets lists a name that variables lacks; it takes only names, and the values go in variables")
		}
	}
	chosen, err := s.Farm.Select(caller, req.Selector)
	if err != nil {
		return nil, cmp.Or(flows.CheckVariables(req.Variables), err)
	}
	in := flow.Inputs{Given: req.Variables, Secrets: req.Secrets}
	if vault := secrets.For(s.Vault, caller); vault != nil {
		in.Lacks = vault.Lacks
		in.Vault = func(name string) error {
			_, err := vault.Secret(name)
			return err
		}
	}
	if caller.Lease() == "" { // as in EngineOptions
		if in.Stored, in.Pool, err = s.Catalog.Stocked(ctx, chosen.IDs()); err != nil {
			return nil, err
		}
	}
	if in.Profiles, err = s.Catalog.Profiles(); err != nil {
		return nil, err
	}
	if err = flows.Check(in); err != nil && caller.Lease() != "" {
		err = fmt.Errorf("%w\n(a lease's flows get none of the farm's values, pools and secrets)", err)
	}
	return chosen, err
}

// planFlows reads the flows of a request. The plan's close is never nil.
func (s *Service) planFlows(caller *auth.Caller, req api.RunRequest) (*plan, *bundle.Bundle, error) {
	p := &plan{SuiteOptions: req.SuiteOptions, dryRun: req.DryRun, from: req.From, force: req.Force, close: func() {}}
	var archive *upload
	if req.Bundle != "" {
		var err error
		if archive, err = s.openUpload(caller, req.Bundle); err != nil {
			return nil, nil, err
		}
		p.close = archive.Close
	}
	flows, err := s.load(req, archive)
	if err != nil {
		p.close()
		return nil, nil, err
	}
	s.cast(p, &player{s: s, req: req, flows: flows})
	return p, flows, nil
}

// cast fills in a plan with a player's flows.
func (s *Service) cast(p *plan, player *player) {
	req, flows := player.req, player.flows
	player.byFile = map[string]*bundle.Flow{}
	p.run, p.stopSequence = player.play, flows.Folder && !flows.Workspace.ContinueOnFailure
	for _, f := range flows.Flows {
		player.byFile[f.File] = f
		c := planned{name: f.Name, class: f.File, tags: f.Tags, inOrder: f.InOrder, guess: time.Duration(f.Steps) * stepGuess}
		if f.Maestro != nil {
			c.properties = f.Maestro.Properties
		}
		p.cases = append(p.cases, c)
	}
	verb, outcome := "run", "passed"
	if req.DryRun {
		verb, outcome = "dry run", "planned"
	}
	switch first := flows.Flows[0]; {
	case flows.Folder:
		if p.name = path.Base(flows.Show(flows.Path)); p.name == "." || p.name == ".." {
			p.name = "flows"
		}
	case first.Steps == 1:
		p.name, p.passed = first.Name, outcome+" its one step"
	default:
		p.name, p.passed = first.Name, fmt.Sprintf("%s %d steps", outcome, first.Steps)
	}
	p.title = fmt.Sprintf("%s %.100s", verb, p.name)
	if !req.DryRun && !s.hasSecrets(flows, req) {
		p.request = &request{Flows: &req}
	}
}

// CheckText says why a flow could not be run as it is, with no variables given.
func (s *Service) CheckText(name, text string) error {
	flows, err := s.load(api.RunRequest{Name: name, Text: text}, nil)
	if err != nil {
		return err
	}
	return flows.CheckVariables(nil)
}

func (s *Service) load(req api.RunRequest, archive *upload) (*bundle.Bundle, error) {
	opts := bundle.Options{Name: req.Name, IncludeTags: req.IncludeTags, ExcludeTags: req.ExcludeTags, Stored: s.Catalog.FlowText}
	inside, stored := path.Clean(req.Path), s.Catalog.FlowText
	switch {
	case archive != nil && req.Text != "", archive == nil && req.Path != "", req.Kind == api.RunProgram && (archive != nil || req.Text != ""):
		return nil, api.Errorf(api.CodeValidation, "give one of: text, a bundle with a path in it, or the name of a stored flow or a program")
	case !fs.ValidPath(inside):
		return nil, api.Errorf(api.CodeValidation, "path is a place inside the bundle, such as flows or flows/login.yaml, not %.200q", req.Path)
	case archive != nil:
		files, err := bundle.Unpack(archive, archive.Size())
		if err != nil {
			return nil, err
		}
		return bundle.Load(files, inside, opts)
	case req.Text != "":
		opts.Name = cmp.Or(req.Name, "flow")
		return bundle.Text([]byte(req.Text), opts)
	case req.Name == "":
		return nil, api.Errorf(api.CodeValidation, "give the flow as text, or the name of a stored or built-in one")
	case req.Kind == api.RunProgram:
		stored = s.Programs.FlowText
	}
	text, err := stored(req.Name)
	if err != nil {
		return nil, err
	}
	return bundle.Text(text, opts)
}

// hasSecrets reports whether any variable of a request is known to be secret.
func (s *Service) hasSecrets(flows *bundle.Bundle, req api.RunRequest) bool {
	for name := range req.Variables {
		if slices.ContainsFunc(flows.Flows, func(f *bundle.Flow) bool { return s.takesSecret(f, name) }) {
			return true
		}
	}
	return len(req.Secrets) > 0
}
