package automation

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/instrument"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// testBatch is the most tests of one process. Their results are stored when it ends.
const testBatch = 50

// Test starts the tests of a test APK.
func (s *Service) Test(ctx context.Context, caller *auth.Caller, req api.TestRequest) (api.Task, error) {
	if err := farm.Shell.Permit(caller); err != nil {
		return api.Task{}, err
	}
	chosen, err := s.Farm.Select(caller, req.Selector)
	if err != nil {
		return api.Task{}, err
	}
	p, err := s.planTests(ctx, caller, req)
	if err != nil {
		return api.Task{}, err
	}
	return s.start(ctx, caller, chosen, p)
}

func (s *Service) planTests(ctx context.Context, caller *auth.Caller, req api.TestRequest) (*plan, error) {
	pkg, declared, err := s.findRunner(ctx, caller, req)
	if err != nil {
		return nil, err
	}
	t := &testRun{filter: req.TestFilter, dryRun: req.DryRun, Runner: instrument.Runner{
		Package: pkg, Class: declared.Name, Target: declared.TargetPackage, Args: req.Args,
		Timeout:      time.Duration(req.Timeout * float64(time.Second)),
		NoAnimations: req.NoAnimations, ClearData: req.ClearData, Coverage: req.Coverage, Pull: req.Pull,
	}}
	if err := cmp.Or(device.CheckPackage(t.Target), t.Check(t.filter)); err != nil {
		return nil, err
	}
	p := &plan{
		title: "Test " + t.Target, name: pkg, SuiteOptions: req.SuiteOptions, moreApps: []string{req.TestAPK},
		list: t.list, run: t.run, batch: testBatch, request: &request{Tests: &req},
	}
	if req.Isolate || req.ClearData {
		p.batch = 1
	}
	return p, nil
}

// findRunner returns the test APK's package and its instrumentation, which must be for the app.
func (s *Service) findRunner(ctx context.Context, caller *auth.Caller, req api.TestRequest) (pkg string, runner apk.Instrumentation, err error) {
	tests, err := s.openUploaded(ctx, caller, req.TestAPK)
	if err != nil {
		return "", runner, err
	}
	defer tests.Close()
	app := &apk.Info{}
	if build, err := s.openApp(ctx, caller, req.SuiteOptions); err != nil {
		return "", runner, err
	} else if build != nil {
		defer build.Close()
		app = &build.Info
	}
	var names []string
	for _, declared := range tests.Instrumentations {
		names = append(names, declared.Name)
	}
	fits := slices.DeleteFunc(slices.Clone(tests.Instrumentations), func(in apk.Instrumentation) bool {
		return req.Runner != "" && !strings.HasSuffix("."+in.Name, "."+strings.TrimPrefix(req.Runner, "."))
	})
	switch {
	case len(names) == 0 && len(app.Instrumentations) > 0:
		err = api.Errorf(api.CodeValidation, "the APKs are the wrong way round: give the app first, and then the test APK")
	case len(names) == 0:
		err = api.Errorf(api.CodeValidation, "%s is no test APK, as its manifest has no <instrumentation>; `gradlew assembleAndroidTest` builds one", tests.Package)
	case len(fits) == 0:
		err = api.Errorf(api.CodeValidation, "%s has no runner %s; it has %s", tests.Package, req.Runner, strings.Join(names, ", "))
	case len(fits) > 1:
		err = api.Errorf(api.CodeValidation, "%s has several runners; choose one with --runner: %s", tests.Package, strings.Join(names, ", "))
	// A module of tests such as a benchmark runs in its own process, and drives any app.
	case app.Package != "" && fits[0].TargetPackage != app.Package && fits[0].TargetPackage != tests.Package:
		err = api.Errorf(api.CodeValidation, "the tests are for %s, but the app is %s; give both APKs of the same build variant", fits[0].TargetPackage, app.Package)
	default:
		runner = fits[0]
	}
	return tests.Package, runner, err
}

// testRun is what the Androids of a run of tests share.
type testRun struct {
	instrument.Runner
	filter api.TestFilter
	dryRun bool
}

// onDevice calls do with the Android to itself. Through UiAutomation a test runs
// commands as adbd's user, so the caller needs the right to a shell.
func (*testRun) onDevice(ctx context.Context, st *seat, do func(*device.Device) error) error {
	// The handle outlasts a cancel, after which the tests have yet to be stopped.
	h, err := st.run.s.Farm.Acquire(context.WithoutCancel(ctx), st.run.caller, st.job.Android, farm.Shell)
	if err != nil {
		return err
	}
	defer h.Release()
	resume, err := h.Device().Yield(ctx)
	if err != nil {
		return err
	}
	defer resume()
	return do(h.Device())
}

func (t *testRun) list(ctx context.Context, st *seat) (cases []planned, err error) {
	err = t.onDevice(ctx, st, func(d *device.Device) error {
		tests, err := t.List(ctx, d, t.filter)
		for _, test := range tests {
			cases = append(cases, planned{class: test.Class, name: cmp.Or(test.Method, api.WholeClass)})
		}
		return err
	})
	return cases, err
}

func (t *testRun) run(ctx context.Context, st *seat, trials []*trial) error {
	if t.dryRun {
		for _, trial := range trials {
			trial.end(api.Attempt{State: api.CaseSkipped, Message: "a dry run only lists the tests"})
		}
		return nil
	}
	process := testProcess{st, map[instrument.Test]*trial{}}
	tests := make([]instrument.Test, len(trials))
	for i, trial := range trials {
		if tests[i].Class = trial.class; trial.name != api.WholeClass {
			tests[i].Method = trial.name
		}
		process.trials[tests[i]] = trial
	}
	return t.onDevice(ctx, st, func(d *device.Device) error {
		results, err := t.Run(ctx, d, tests, process)
		for _, result := range results {
			process.trials[result.Test].end(result.Attempt)
		}
		return err
	})
}

// testProcess is the instrument.Observer of one batch.
type testProcess struct {
	seat   *seat
	trials map[instrument.Test]*trial
}

func (p testProcess) Began(test instrument.Test) {
	if trial := p.trials[test]; trial != nil {
		trial.show(api.Progress{})
	}
}

// Failed films at once: by the end of the batch, the recording may no longer reach back so far.
func (p testProcess) Failed(result instrument.Result) {
	if trial := p.trials[result.Test]; trial != nil {
		trial.film(result.Started)
	}
}

func (p testProcess) Keep(test instrument.Test, name string, data []byte) (api.Artifact, error) {
	return p.trials[test].keep(name, data)
}

func (p testProcess) Complain(message string) { p.seat.complain(message) }
