package teach

import (
	"context"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// LoadProgram reads a text as a run would read the program's flow.
func (s *Service) LoadProgram(slug, text string) (*flow.Flow, error) {
	b, err := bundle.Text([]byte(text), bundle.Options{Name: slug, Stored: s.opts.Catalog.FlowText})
	if err != nil {
		return nil, err
	} else if b.Flows[0].Own == nil {
		return nil, api.Errorf(api.CodeValidation, "the program %s is a Maestro flow, and only ours can be repaired", slug)
	}
	return b.Flows[0].Own, nil
}

// ProgramValues returns the values that the caller's run of a program on an Android
// would have, with all that were given. It refuses a run that would lack one.
func (s *Service) ProgramValues(ctx context.Context, caller *auth.Caller, slug string, f *flow.Flow, android int, given map[string]string) (map[string]string, error) {
	values, typed := map[string]string{}, s.opts.Programs.Recall(caller, slug)
	for _, v := range f.Variables {
		if v.HasDefault && !v.Local && !v.Set {
			values[v.Name] = v.Default
		} else if !v.Required {
			continue
		} else if value, ok, err := s.opts.Catalog.Store(android).Value(ctx, v.Name); err != nil {
			return nil, err
		} else if ok {
			values[v.Name] = value
		} else if value, ok := typed[v.Name]; ok {
			values[v.Name] = value
		}
	}
	maps.Copy(values, given)
	_, pool, err := s.opts.Catalog.Stocked(ctx, []int{android})
	if err != nil {
		return nil, err
	}
	profiles, err := s.opts.Catalog.Profiles()
	if err != nil {
		return nil, err
	}
	taken := takenBy(f, values)
	return values, f.Check(flow.Inputs{Given: taken, Secrets: slices.Sorted(maps.Keys(taken)), Pool: pool, Profiles: profiles})
}

func takenBy(f *flow.Flow, values map[string]string) map[string]string {
	taken := maps.Clone(values)
	maps.DeleteFunc(taken, func(name, _ string) bool { return !f.Takes(name) })
	return taken
}

// Knows tells the take of values that a flow has used before it, so that its
// steps have their variables wherever the app repeats them.
func (t *Take) Knows(values map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		t.service.memory.add(typing{value: values[name], pkg: t.pkg, dataset: t.recording.Dataset, recording: t.recording.ID, name: name})
	}
}

// Rehearse plays a script of a program's flow in an app, with no model or person to
// mend it. The report may be stored: it has no value, and no screenshot.
func (s *Service) Rehearse(ctx context.Context, h *farm.Handle, app string, f *flow.Flow, script engine.Script, values map[string]string) (api.RunReport, error) {
	options, err := s.opts.Runs.EngineOptions(h)
	if err != nil {
		return api.RunReport{}, err
	}
	options.Variables, options.Mender = takenBy(f, values), nil
	options.Secrets = slices.Sorted(maps.Keys(options.Variables))
	v := s.memory.veil(api.RecordingInfo{Dataset: f.Name}, app)
	for _, value := range values {
		v = v.with("", value)
	}
	report, err := engine.Play(ctx, h.Device(), discreet{script, v}, options)
	v.evidence(&report)
	return report, err
}

// AmendProgram writes the flow that a repair has proposed.
func (s *Service) AmendProgram(caller *auth.Caller, slug, session string, a program.Amendment) (api.ProgramRepair, error) {
	if err := caller.Require(api.ScopeAdmin, "change a program"); err != nil {
		return api.ProgramRepair{}, err
	}
	defer s.opts.Events.Changed(api.TopicPrograms)
	return s.opts.Programs.Amend(slug, session, a)
}
