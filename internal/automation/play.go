package automation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/bundle"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/secrets"
)

// EngineOptions returns what the farm's settings and stores give to any script
// that is played on an Android. A lease's gets nothing that the farm's users share
// but the profiles, which restrain it.
func (s *Service) EngineOptions(h *farm.Handle) (engine.Options, error) {
	cfg, android := s.Config().Automation, h.Instance()
	profiles, err := s.Catalog.Profiles()
	seals, _ := s.seals.LoadOrStore(android.UID, new(engine.Seals))
	opts := engine.Options{
		Seals:          seals.(*engine.Seals),
		InstanceID:     android.ID,
		Serial:         android.Serial,
		Profiles:       profiles,
		Vault:          secrets.For(s.Vault, h.Caller()),
		StepTimeout:    cfg.StepTimeout.Duration(),
		RunTimeout:     cfg.RunTimeout.Duration(),
		Settle:         cfg.SettleSeconds.Duration(),
		SecretWords:    cfg.ForbiddenFieldWords,
		MatchThreshold: cfg.MatchThreshold,
	}
	if h.Caller().Lease() == "" {
		opts.Store, opts.Hosts, opts.Mender = s.Catalog.Store(android.ID), cfg.ScriptHosts, s.Mend.Mender()
	}
	return opts, err
}

// player runs the flows of one request.
type player struct {
	s      *Service
	req    api.RunRequest
	flows  *bundle.Bundle
	byFile map[string]*bundle.Flow
	// fromModel is set if an agent gave the variables.
	fromModel bool
	// silent is set if the flows may send no request.
	silent bool
}

// play is a plan's run.
func (p *player) play(ctx context.Context, st *seat, batch []*trial) error {
	t := batch[0]
	f := p.byFile[t.class]
	opts, err := p.s.EngineOptions(st.Handle)
	if err != nil {
		return err
	}
	t.begin()
	person := &attendant{trial: t}
	opts.Variables, opts.Secrets, opts.DryRun = p.flows.Variables(f, p.req.Variables), p.req.Secrets, p.req.DryRun
	if opts.FromModel, opts.NoRequests = p.fromModel, p.silent; p.silent {
		opts.Hosts = nil
	}
	opts.Keep, opts.HadSecret = t.keep, func() { t.secret = true }
	opts.OnStep = func(number, total int, summary string) {
		step := api.StepReport{Number: number, Summary: summary, At: time.Since(t.started).Milliseconds()}
		if f.Own != nil && number <= len(f.Own.Steps) {
			step.Line = f.Own.Steps[number-1].Line
		}
		t.journal.note(st.run.ledger.journalPath(t.number), step)
		person.progress = api.Progress{Step: number, Steps: total, Message: summary}
		t.show(person.progress)
	}
	if p.attended(f) {
		opts.Attend = person.attend
	}

	report, err := engine.Play(ctx, st.Device(), p.script(st, f, opts), opts)
	report.Warnings = append(st.warnings, report.Warnings...)
	if f.Maestro != nil {
		p.showFiles(&report)
	}
	for i := range report.Fixes {
		report.Fixes[i].File = cmp.Or(report.Fixes[i].File, f.File)
	}
	attempt := api.Attempt{State: api.CasePassed, Millis: report.Millis, Run: &report, Aborted: person.aborted != ""}
	if err != nil {
		e := failure.Describe(err)
		attempt.State, attempt.Code, attempt.Message = api.CaseFailed, e.Code, e.Message
		if attempt.Aborted {
			attempt.Message += "; " + person.aborted
			report.Warnings = append(report.Warnings, "it needed attention, and "+person.aborted)
		}
		if report.Failure != nil {
			attempt.Kind = report.Failure.Kind
		}
	}
	t.end(attempt)
	return nil
}

func (p *player) script(st *seat, f *bundle.Flow, opts engine.Options) engine.Script {
	if f.Own != nil {
		return engine.Flow(f.Own)
	}
	cfg := p.s.Config().Automation
	return f.Maestro.Script(maestro.Options{
		Device: st.Device(), Env: opts.Variables, Secrets: opts.Secrets, Hosts: opts.Hosts, ScriptTimeout: cfg.ScriptTimeout.Duration(),
		Serial: opts.Serial, Shard: slices.Index(st.run.chosen.IDs(), st.job.Android),
	})
}

// attended reports whether a step that is stuck waits for a person.
func (p *player) attended(f *bundle.Flow) bool {
	switch {
	case p.req.Attend != nil:
		return *p.req.Attend
	case p.flows.Folder || f.Own == nil:
		return false
	}
	return f.Own.OnUnknown == flow.Stop || p.req.Kind == api.RunProgram && f.Own.OnUnknown == "" && p.s.Config().Automation.StopOnUnknownScreen
}

// showFiles gives a Maestro flow's report the paths that the user would type.
func (p *player) showFiles(report *api.RunReport) {
	for i := range report.Steps {
		report.Steps[i].File = p.flows.Show(report.Steps[i].File)
	}
	for i := range report.Fixes {
		report.Fixes[i].File = p.flows.Show(report.Fixes[i].File)
	}
	if report.Failure != nil {
		report.Failure.File = p.flows.Show(report.Failure.File)
	}
}
