// Package automation runs flows on the farm.
package automation

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/mend"
	"github.com/superfarm/superfarm/internal/automation/program"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// Service starts runs and answers for them. A run is a task.
type Service struct {
	Farm   *farm.Farm
	Tasks  *task.Manager
	Config func() *config.Config

	Home     home.Dir
	DB       *sql.DB
	Control  *control.Service
	Catalog  *catalog.Service
	Programs *program.Store
	Mend     *mend.Service
	Log      *slog.Logger
}

// Run starts a flow on the selected Androids. A mistake in the flow or its
// variables refuses the whole run before anything is touched.
func (s *Service) Run(ctx context.Context, caller *auth.Caller, req api.RunRequest) (api.Task, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return api.Task{}, err
	}
	f, err := s.load(req)
	if err != nil {
		return api.Task{}, err
	}
	if err := f.CheckVariables(req.Variables); err != nil {
		return api.Task{}, err
	}
	chosen, err := s.Farm.Select(caller, req.Selector)
	if err != nil {
		return api.Task{}, err
	}
	cfg := s.Config().Automation
	spec := task.Spec{Kind: api.TaskRun, Title: "run " + f.Name, Targets: chosen.IDs(), Hold: task.HoldScreen, Parallel: cfg.MaxParallel}
	return s.Tasks.Start(ctx, caller, spec, s.Farm.Work(caller, chosen, farm.Act, func(ctx context.Context, h *farm.Handle, job *task.Job) (string, error) {
		return s.runOn(ctx, h, job, f, req.Variables)
	}))
}

// EngineOptions returns what the farm's settings and stores give to any script
// that is played on an Android.
func (s *Service) EngineOptions(h *farm.Handle) (engine.Options, error) {
	cfg, android := s.Config().Automation, h.Instance()
	return engine.Options{
		InstanceID:  android.ID,
		Serial:      android.Serial,
		StepTimeout: cfg.StepTimeout.Duration(),
		RunTimeout:  cfg.RunTimeout.Duration(),
		Settle:      cfg.SettleSeconds.Duration(),
		SecretWords: cfg.ForbiddenFieldWords,
	}, nil
}

func (s *Service) runOn(ctx context.Context, h *farm.Handle, job *task.Job, f *flow.Flow, variables map[string]string) (string, error) {
	job.Report(api.Progress{Steps: len(f.Steps), Message: "checking the device"})
	warnings, err := h.Device().Prepare(ctx)
	if err != nil {
		return "", err
	}
	opts, err := s.EngineOptions(h)
	if err != nil {
		return "", err
	}
	opts.Variables = variables
	opts.OnStep = func(number, total int, summary string) {
		job.Report(api.Progress{Step: number, Steps: total, Message: summary})
	}
	report, err := engine.Run(ctx, h.Device(), f, opts)
	report.Warnings = append(warnings, report.Warnings...)
	job.Output = &api.Output{Run: &report}
	if len(f.Steps) == 1 {
		return "passed its one step", err
	}
	return fmt.Sprintf("passed %d steps", len(f.Steps)), err
}

func (s *Service) load(req api.RunRequest) (*flow.Flow, error) {
	stored := s.Catalog.FlowText
	switch {
	case req.Text != "":
		return flow.Parse(cmp.Or(req.Name, "flow"), []byte(req.Text))
	case req.Name == "":
		return nil, api.Errorf(api.CodeValidation, "give the flow as text, or the name of a stored one")
	case req.Kind == api.RunProgram:
		stored = s.Programs.FlowText
	}
	text, err := stored(req.Name)
	if err != nil {
		return nil, err
	}
	return flow.Parse(req.Name, text)
}

// Runs lists the runs, newest first.
func (s *Service) Runs(ctx context.Context, caller *auth.Caller, filter task.Filter) ([]api.Task, error) {
	filter.Kind = api.TaskRun
	return s.Tasks.List(ctx, caller, filter)
}

// Get returns a run with its reports.
func (s *Service) Get(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	t, err := s.Tasks.Get(ctx, caller, id)
	if err == nil && t.Kind != api.TaskRun {
		return api.Task{}, api.Errorf(api.CodeNotFound, "task %s is no run, but %s; `sf tasks %[1]s` shows it", t.ID, t.Title)
	}
	return t, err
}

// Cancel asks a run to stop.
func (s *Service) Cancel(ctx context.Context, caller *auth.Caller, id string) (api.Task, error) {
	if _, err := s.Get(ctx, caller, id); err != nil {
		return api.Task{}, err
	}
	return s.Tasks.Cancel(ctx, caller, id)
}
