package bench

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// accept checks a request, and fills in its defaults.
func (b *bench) accept(req api.BenchRequest) error {
	req.Runs, req.Sessions, req.Parallel = cmp.Or(req.Runs, 3), cmp.Or(req.Sessions, 1), cmp.Or(req.Parallel, 1)
	req.Check = cmp.Or(req.Check, api.BenchCheckOracle)
	within := func(name string, n, least, most int) error {
		if n < least || n > most {
			return api.Errorf(api.CodeValidation, "%s must be from %d to %d, not %d", name, least, most, n)
		}
		return nil
	}
	err := cmp.Or(
		within("runs", req.Runs, 1, api.MaxPilotRuns), within("sessions", req.Sessions, 1, api.MaxBenchRuns),
		within("parallel", req.Parallel, 1, api.MaxBenchParallel), within("sample", req.Sample, 0, api.MaxBenchRuns))
	switch {
	case err != nil:
		return err
	case req.Check != api.BenchCheckOracle && req.Check != api.BenchCheckNone:
		return api.Errorf(api.CodeValidation, "the check is oracle or none, not %.40q", req.Check)
	case !(req.Wrong >= 0 && req.Wrong <= 1):
		return api.Errorf(api.CodeValidation, "wrong is a share from 0 to 1, such as 0.4, not %v", req.Wrong)
	}
	b.request = req
	return b.chooseContenders()
}

func (b *bench) chooseContenders() error {
	req, all := &b.request, api.Contenders()
	var names []string
	for _, c := range all {
		names = append(names, string(c))
	}
	for _, c := range req.Contenders {
		if !slices.Contains(all, c) {
			return api.Errorf(api.CodeValidation, "there is no contender %.40q%s", c, cmp.Or(suggest.Hint(string(c), names), fmt.Sprintf("; there are %v", names)))
		}
	}
	named := req.Contenders
	req.Contenders = slices.DeleteFunc(all, func(c api.Contender) bool { return len(named) > 0 && !slices.Contains(named, c) })
	if req.Contenders[0].StandIn() && req.Model == "" {
		return nil
	}
	switch model, err := b.Models.Open(req.Model); {
	case err == nil:
		req.Model, b.report.Model = model.Name, model.Model
	case req.Model != "" || len(named) > 0:
		return err
	default:
		req.Contenders = slices.DeleteFunc(req.Contenders, func(c api.Contender) bool { return !c.StandIn() })
		b.notef("No model was measured: %v", err)
	}
	return nil
}

// plan fills in what is known before the first run.
func (b *bench) plan() error {
	req, r, limits := b.request, &b.report, b.settings.AI.Pilot
	r.Request, r.Exits = req, meanExits(b.goals)
	r.Limits = api.BenchLimits{
		MaxSteps: limits.MaxSteps, MaxMinutes: limits.MaxMinutes, MaxModelCalls: limits.MaxModelCalls, MaxNoProgress: limits.MaxNoProgress, MaxElements: limits.MaxElements,
	}
	if r.Planned = len(b.goals) * len(req.Contenders) * req.Sessions * req.Runs; r.Planned > api.MaxBenchRuns {
		return api.Errorf(api.CodeValidation, "that would be %d runs, and the limit is %d; ask for fewer goals, contenders, sessions or runs", r.Planned, api.MaxBenchRuns)
	}
	for _, g := range b.goals {
		r.Goals = append(r.Goals, g.BenchGoal)
	}
	if r.Exits > 0 {
		b.notef("A recorded screen has only %.1f exits in the mean, and its other elements do nothing. That makes trial and error easier than on a live app.", r.Exits)
	}
	if b.goals[0].recording == nil {
		b.notef("The simulated Settings is not Android's own. Compare its figures with the plain loop's, and with none from a device.")
	}
	if slices.Contains(req.Contenders, api.ContenderScripted) {
		b.notef("scripted is a stand-in, not a model: it is told the right action, and chooses another %.0f%% of the time.", 100*req.Wrong)
	}
	return nil
}

func (b *bench) notef(format string, args ...any) {
	b.report.Notes = append(b.report.Notes, fmt.Sprintf(format, args...))
}

// scratchSettings are the farm's, without what would reach outside the simulator, pause, or help a replay.
func scratchSettings(farm *config.Config) *config.Config {
	c := *farm
	c.ADB.AutoAttach, c.Performance.Autostart = false, ""
	c.AI.Pilot.RestartApp = true
	c.Automation.HierarchyReader, c.Automation.FetchHelpers, c.Automation.Video = "uiautomator", false, false
	c.Automation.SettleSeconds, c.Automation.LearnFixes, c.Automation.StopOnUnknownScreen = 0, false, false
	c.Automation.LLM.Provider = "none"
	return &c
}
