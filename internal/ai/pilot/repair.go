package pilot

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/repair"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// StartRepair begins a session that mends a program. It has one run on one Android.
func (s *Service) StartRepair(ctx context.Context, caller *auth.Caller, req api.RepairRequest) (api.PilotSession, error) {
	candidates, err := s.opts.Farm.Select(caller, cmp.Or(req.Selector, "all"))
	if err != nil {
		return api.PilotSession{}, err
	}
	m, request, err := s.planRepair(caller, req)
	if err != nil {
		return api.PilotSession{}, err
	}
	f, err := s.Prepare(caller, Mission{Request: request})
	if err != nil {
		return api.PilotSession{}, err
	}
	chosen, err := s.oneWithApp(ctx, caller, f, candidates)
	if err != nil {
		return api.PilotSession{}, err
	}
	// The farm's values differ from one Android to the next.
	if m.values, err = s.opts.Teach.ProgramValues(ctx, caller, req.Program, m.job.Flow, chosen.IDs()[0], req.Values); err != nil {
		return api.PilotSession{}, err
	}
	if f, err = s.Prepare(caller, Mission{Request: m.offering(caller, f)}); err != nil {
		return api.PilotSession{}, err
	}
	f.mending = m
	from := s.outline(caller, f, chosen)
	from.ClearData, from.VerifiedBy, from.Success = req.ClearData, api.VerifiedByOperator, s.opts.Vault.Masker().With(f.secretTexts()...).Text(req.Success)
	from.Repair = &api.Repair{Program: req.Program, State: api.RepairWorking, Warnings: []string{}}
	return s.launch(ctx, caller, f, from)
}

// planRepair reads the program, and returns what the Pilot is to be asked.
func (s *Service) planRepair(caller *auth.Caller, req api.RepairRequest) (*mending, api.PilotRequest, error) {
	request := api.PilotRequest{Model: req.Model, MaxSteps: req.MaxSteps, Values: req.Values, Secrets: req.Secrets, AllowedPackages: req.AllowedPackages}
	p, err := s.opts.Teach.Program(caller, req.Program)
	if err != nil {
		return nil, request, err
	}
	condition := ""
	if req.Success != "" {
		c, err := parseCheck(req.Success)
		if err != nil {
			return nil, request, err
		}
		if condition = c.condition(); c.app() != "" {
			request.AllowedPackages = append(slices.Clone(request.AllowedPackages), c.app())
		}
	}
	job, err := repair.New(p, condition, func(text string) (*flow.Flow, error) { return s.opts.Teach.LoadProgram(p.Slug, text) })
	if err != nil {
		return nil, request, err
	}
	// A flow may take a value that could not be typed, such as an empty one.
	request.Values = maps.Clone(req.Values)
	onlyTheFlows := func(name string) bool {
		value, given := req.Values[name]
		return given && job.Flow.Takes(name) && !typable(name, value)
	}
	maps.DeleteFunc(request.Values, func(name, _ string) bool { return onlyTheFlows(name) })
	request.Secrets = slices.DeleteFunc(slices.Clone(req.Secrets), onlyTheFlows)
	job.Clears = req.ClearData
	job.Package = cmp.Or(job.Flow.Package.Expand(job.Flow.Bind(req.Values, 0, "")), p.Package)
	request.Package, request.Goal = job.Package, cmp.Or(strings.TrimSpace(req.Goal), strings.TrimSpace(job.Flow.Description), p.Goal)
	switch {
	case request.Package == "":
		err = api.Errorf(api.CodeValidation, `the flow of %s names no app; give it a line "package: NAME"`, p.Slug)
	case request.Goal == "":
		err = api.Errorf(api.CodeValidation, `the program %s has no description, so the model would not know where to go; say what it is for with --goal "WORDS"`, p.Slug)
	}
	return &mending{job: job, slug: p.Slug}, request, err
}

func typable(name, value string) bool {
	return value != "" && teach.CheckText(api.RecordTextRequest{Name: name, Value: value}) == nil
}

// condition writes a check as a flow does. It may name the flow's variables.
func (c *check) condition() string {
	switch c.kind {
	case checkPackage:
		return "{app: " + train.Quote(c.value) + "}"
	case checkActivity:
		return "{activity: " + train.Quote(regexp.QuoteMeta(c.value)) + "}"
	}
	return train.Quote(c.String())
}

// oneWithApp chooses a running Android that has a flight's app. If none is free, the task says what keeps the first.
func (s *Service) oneWithApp(ctx context.Context, caller *auth.Caller, f *Flight, candidates farm.Chosen) (farm.Chosen, error) {
	var refusal error
	for _, id := range s.opts.Farm.BootedOf(caller, candidates.IDs()) {
		one, err := s.opts.Farm.Select(caller, strconv.Itoa(id))
		if err == nil {
			err = s.checkAndroids(ctx, caller, f, one)
		}
		if err == nil {
			return one, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, cmp.Or[error](refusal, api.Errorf(api.CodeDeviceUnavailable, "none of those Androids is running; start one for the repair"))
}

// offering returns a flight's request with what the program types, so that the Pilot can type it too.
func (m *mending) offering(caller *auth.Caller, f *Flight) api.PilotRequest {
	req := f.mission.Request
	req.Values, req.Secrets = maps.Collect(maps.All(req.Values)), slices.Clone(req.Secrets)
	for _, v := range m.job.Flow.Variables {
		value := m.values[v.Name]
		if _, given := req.Values[v.Name]; !given && v.Typed && len(req.Values) < api.MaxPilotValues && typable(v.Name, value) {
			req.Values[v.Name] = value
		}
		if _, offered := req.Values[v.Name]; offered && v.Secret && !slices.Contains(req.Secrets, v.Name) {
			req.Secrets = append(req.Secrets, v.Name)
		}
	}
	for _, step := range m.job.Flow.Steps {
		if a, _ := step.Action.(flow.Type); a.Vault != "" && !slices.Contains(req.Secrets, a.Vault) && f.checkVault(caller, a.Vault) == nil {
			req.Secrets = append(req.Secrets, a.Vault)
		}
	}
	return req
}

// ApplyRepair writes the flow that a session proposes.
func (s *Service) ApplyRepair(caller *auth.Caller, id string) (api.PilotSession, error) {
	if err := caller.Require(api.ScopeAdmin, "apply a repair"); err != nil {
		return api.PilotSession{}, err
	}
	return s.answer(caller, id, func(x *session) (err error) {
		x.change(func() { err = x.apply(caller) })
		return err
	})
}

// apply needs the session's lock.
func (x *session) apply(caller *auth.Caller) error {
	switch r := x.Repair; {
	case r == nil:
		return api.Errorf(api.CodeConflict, "the session %s is no repair; `sf ai pilot train %s` makes a program of its runs", x.ID, x.Dataset)
	case r.State == api.RepairApplied:
		return api.Errorf(api.CodeConflict, "the repair %s has been applied already", x.ID)
	case r.State != api.RepairProposed || x.Amendment == nil:
		return api.Errorf(api.CodeConflict, "the repair %s proposes no change: its state is %s", x.ID, r.State)
	}
	done, err := x.service.opts.Teach.AmendProgram(caller, x.Repair.Program, x.ID, *x.Amendment)
	if err == nil {
		x.Amendment = nil
		x.revise(func(r *api.Repair) { r.State, r.Applied, r.Kept = api.RepairApplied, done.Applied, done.Kept })
	}
	return err
}

// revise changes a copy of the session's repair, since views share the old one. It needs the lock.
func (x *session) revise(change func(*api.Repair)) {
	r := *x.Repair
	change(&r)
	x.Repair = &r
	x.save()
}

// endRepair says why a repair that has come to nothing did so. It needs the session's lock.
func (x *session) endRepair() {
	if x.Repair != nil && x.Repair.State == api.RepairWorking {
		x.revise(func(r *api.Repair) { r.State, r.Reason = api.RepairFailed, x.seats[0].telling().Reason })
	}
}
