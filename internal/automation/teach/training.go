package teach

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const kindTrain = "train"

// training is a program that has yet to pass its replay.
type training struct {
	*Service
	caller     *auth.Caller
	request    api.TrainRequest
	recordings []api.Recording
	program    api.Program
	flow       *flow.Flow
	values     map[string]string
	// casual holds the typed texts that the caller's later runs may fall back on.
	casual map[string]string
}

// Train makes a program of the recordings that the caller may see, and starts
// the task that replays it from a clean start. Only if it passes is it stored.
func (s *Service) Train(ctx context.Context, caller *auth.Caller, slug string, req api.TrainRequest) (api.Training, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return api.Training{}, err
	}
	d, err := s.files.wholeDataset(slug)
	if err != nil {
		return api.Training{}, err
	}
	if err := s.checkStorable(caller, slug, req); err != nil {
		return api.Training{}, err
	}
	t := &training{Service: s, caller: caller, request: req, recordings: s.recordings(caller, slug)}
	if len(t.recordings) > maxRecordings {
		return api.Training{}, api.Errorf(api.CodeConflict, "the dataset %s has %d recordings, and the limit is %d; remove some", slug, len(t.recordings), maxRecordings)
	}
	if t.program, err = train.Train(d.Dataset, t.recordings); err != nil {
		return api.Training{}, err
	}
	if t.flow, err = flow.Parse(slug, []byte(t.program.Flow)); err != nil {
		return api.Training{}, api.Errorf(api.CodeConflict, "the recordings of %s make no valid flow; if one was edited, restore or remove it:\n%w", slug, err).With("flow", t.program.Flow)
	}
	chosen, err := t.android(caller)
	if err != nil {
		return api.Training{}, err
	}
	if err := t.gatherValues(ctx, caller, chosen); err != nil {
		return api.Training{}, err
	}
	spec := task.Spec{Kind: kindTrain, Title: "train " + slug, Targets: chosen.IDs(), Hold: task.HoldScreen}
	started, err := s.opts.Tasks.Start(ctx, caller, spec, s.opts.Farm.Work(caller, chosen, farm.Act, t.work))
	return api.Training{Task: started, Program: t.program}, err
}

// Summary says what the recordings that the caller may see agree on.
func (s *Service) Summary(caller *auth.Caller, slug string) (api.PilotSummary, error) {
	if err := caller.Require(api.ScopeRead, "read a dataset"); err != nil {
		return api.PilotSummary{}, err
	}
	d, err := s.files.wholeDataset(slug)
	if err != nil {
		return api.PilotSummary{}, err
	}
	recordings := s.recordings(caller, slug)
	return train.Summarise(d.Dataset, recordings[:min(len(recordings), maxRecordings)]), nil
}

func (s *Service) checkStorable(caller *auth.Caller, slug string, req api.TrainRequest) error {
	if req.NoStore {
		return nil
	}
	// Anyone may run a program on any of their Androids, and so may a schedule.
	if err := caller.Require(api.ScopeAdmin, "store a program; with --no-store it is only replayed and shown"); err != nil || req.Force {
		return err
	}
	return s.opts.Programs.CheckUnedited(slug)
}

// used returns the recordings that the program is made of, the most typical first.
func (t *training) used() (used []api.Recording) {
	for _, id := range t.program.FromRecordings {
		used = append(used, t.recordings[slices.IndexFunc(t.recordings, func(r api.Recording) bool { return r.ID == id })])
	}
	return used
}

// android chooses where to replay. If none is free, the task says what keeps the first.
func (t *training) android(caller *auth.Caller) (farm.Chosen, error) {
	var ids []int
	if t.request.Selector != "" {
		chosen, err := t.opts.Farm.Select(caller, t.request.Selector)
		if err != nil {
			return nil, err
		}
		ids = chosen.IDs()
	} else {
		for _, r := range t.used() {
			// A newer Android has only the id of the one that made the recording.
			if in, err := t.opts.Farm.Get(caller, r.Android); err == nil && !in.Created.After(r.Started) {
				ids = append(ids, r.Android)
			}
		}
	}
	switch booted := t.opts.Farm.BootedOf(caller, ids); {
	case len(booted) > 0:
		return t.opts.Farm.Select(caller, strconv.Itoa(booted[0]))
	case t.request.Selector != "":
		return nil, api.Errorf(api.CodeDeviceUnavailable, "none of those Androids is running; start one for the replay")
	}
	return nil, api.Errorf(api.CodeDeviceUnavailable, "no Android that recorded %s is running; start one, or name another for the replay: sf auto train %[1]s SELECTOR", t.program.Slug)
}

// gatherValues finds what the replay is to type: what was given, what the farm
// keeps, or else what the caller typed while recording.
func (t *training) gatherValues(ctx context.Context, caller *auth.Caller, chosen farm.Chosen) error {
	stored, pool, err := t.opts.Catalog.Stocked(ctx, chosen.IDs())
	if err != nil {
		return err
	}
	t.values, t.casual = map[string]string{}, map[string]string{}
	for _, r := range slices.Backward(t.used()) {
		for _, typed := range t.memory.typedIn(caller, r.RecordingInfo) {
			if slices.Contains(t.program.Variables, typed.name) && !stored(typed.name) {
				t.values[typed.name] = typed.value
			}
			if typed.casual {
				t.casual[typed.name] = typed.value
			}
		}
	}
	maps.Copy(t.values, t.request.Variables)

	var missing, flags []string
	for _, v := range t.flow.Variables {
		if _, ok := t.values[v.Name]; ok || stored(v.Name) || !slices.Contains(t.program.Variables, v.Name) {
			continue
		}
		flag := "--var " + v.Name + "=VALUE"
		if v.Secret {
			flag = "--secret " + v.Name
		}
		missing, flags = append(missing, v.Name), append(flags, flag)
	}
	if len(missing) > 0 {
		return api.Errorf(api.CodeValidation, "the replay needs text to type, and recordings do not store it; add %s", strings.Join(flags, " ")).With("variables", missing)
	}
	profiles, err := t.opts.Catalog.Profiles()
	if err != nil {
		return err
	}
	return t.flow.Check(flow.Inputs{Given: t.values, Secrets: slices.Sorted(maps.Keys(t.values)), Stored: stored, Pool: pool, Profiles: profiles})
}

func (t *training) work(ctx context.Context, h *farm.Handle, job *task.Job) (string, error) {
	report, err := t.replay(ctx, h, job)
	job.Output = &api.Output{Run: &report}
	if err != nil {
		return "", err
	}
	if t.request.NoStore {
		return "the replay passed, and nothing was stored", nil
	}
	p := t.program
	p.Trained, p.Warnings = time.Now().UTC(), slices.Concat([]string{}, p.Warnings, report.Warnings)
	kept, err := t.opts.Programs.Save(p, t.shots(), t.request.Force)
	t.opts.Events.Changed(api.TopicPrograms, api.TopicDatasets)
	if err != nil {
		return "", err
	}
	t.opts.Programs.Remember(t.caller, p.Slug, t.casual)
	detail := "the replay passed, and the program " + p.Slug + " is stored"
	if kept != "" {
		detail += "; the edited flow is kept beside it as " + kept
	}
	return detail, nil
}

func (t *training) replay(ctx context.Context, h *farm.Handle, job *task.Job) (api.RunReport, error) {
	report := api.RunReport{Flow: t.program.Slug, Steps: []api.StepReport{}}
	options, err := t.opts.Runs.EngineOptions(h)
	if err != nil {
		return report, err
	}
	warnings, err := h.Device().Prepare(ctx)
	if err == nil && t.request.ClearData {
		err = h.Device().ClearData(ctx, t.program.Package)
	}
	if err != nil {
		return report, err
	}
	// The report is stored, so every value is a secret and no screenshot is kept.
	// The flow must stand by itself, with no model or person to mend it.
	options.Variables, options.Secrets = t.values, slices.Sorted(maps.Keys(t.values))
	options.Keep, options.Mender, options.Attend = nil, nil, nil
	options.OnStep = func(number, total int, summary string) {
		job.Report(api.Progress{Step: number, Steps: total, Message: summary})
	}
	v := t.memory.veil(api.RecordingInfo{Dataset: t.program.Slug}, t.program.Package)
	for _, value := range t.values {
		v = v.with("", value)
		t.memory.add(typing{value: value, pkg: t.program.Package}) // the app keeps it, for the next recording to see
	}
	report, err = engine.Play(ctx, h.Device(), discreet{engine.Flow(t.flow), v}, options)
	v.evidence(&report)
	report.Warnings = append(warnings, report.Warnings...)
	for _, fix := range report.Fixes {
		report.Warnings = append(report.Warnings, fmt.Sprintf("line %d: the replay did not find %s, and went by its likeness", fix.Line, fix.Old))
	}
	if err != nil && ctx.Err() == nil {
		reason := err.Error()
		if f := report.Failure; f != nil {
			reason = fmt.Sprintf("step %d (line %d), %s: %s", f.Step, f.Line, f.Summary, f.Message)
		}
		err = api.Errorf(cmp.Or(api.CodeOf(err), api.CodeCommandFailed), "the flow failed its replay, so nothing was stored: %s", reason)
	}
	return report, err
}

// discreet is a script whose report also hides what earlier recordings typed.
type discreet struct {
	engine.Script
	veil veil
}

func (s discreet) Play(ctx context.Context, d *engine.Driver) error {
	for _, secret := range s.veil {
		d.Hide(secret.value)
	}
	return s.Script.Play(ctx, d)
}

// shots returns the pictures that the program's steps name. One that is gone is left out.
func (t *training) shots() map[string][]byte {
	shots := map[string][]byte{}
	for _, step := range t.program.Steps {
		if id, file, ok := strings.Cut(step.Shot, "-"); ok {
			if png, err := os.ReadFile(t.files.shotPath(api.RecordingInfo{Dataset: t.program.Slug, ID: id}, file)); err == nil {
				shots[step.Shot] = png
			}
		}
	}
	return shots
}
