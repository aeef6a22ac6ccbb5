package pilot

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/secrets"
)

// Mission describes runs of one goal. Every field but the request's Goal and Package may be left out.
type Mission struct {
	// Request's Selector, Runs, Dataset and Train are a session's, and are not read.
	Request api.PilotRequest

	// Steerer takes the place of steer.New. It is called for each run.
	Steerer func(steer.Options) steer.Steerer
	// Ask takes the place of the request's model. Its calls are still counted, limited and masked.
	Ask func(context.Context, steer.Question) (llm.Message, error)
	// Check takes the place of Request.Success, for runs and replays alike. It is asked at
	// every reading of the screen. No model learns of it, and the recording gets no expectation.
	Check func(context.Context, *farm.Handle, *uitree.Tree) (bool, error)
	// Map takes the place of the farm's map of the app.
	Map *atlas.Map

	// Reset is called first at the start of each run and each replay.
	Reset func(context.Context, *farm.Handle) error
	// Begin takes the place of restarting the app there. The run begins where it leaves the screen.
	Begin func(context.Context, *farm.Handle) error
	// ReplayTimeout is how long each step of a replay waits; automation.step_timeout if zero.
	ReplayTimeout time.Duration
	// Uncut keeps every step of a run whose check holds, and replays nothing.
	Uncut bool

	// Watch is told of each change of a run, on that run's goroutine.
	Watch func(android int, run api.PilotRun)
}

// Flight makes the runs of a Mission, under the settings as they were when it
// was prepared. It is safe for concurrent use on different Androids.
type Flight struct {
	service *Service
	mission Mission
	limits  config.Pilot
	model   model
	values  []steer.Value
	// others are the packages that a run may pass through.
	others []string
	// dataset is empty unless the recordings are to be kept.
	dataset string
	// mending is nil unless the runs are the legs of a repair.
	mending *mending

	// check is the request's, or the model's evidence once a run has proved it.
	check atomic.Pointer[check]
	// binding is held while a run proves its evidence.
	binding chan struct{}

	mu sync.Mutex
	// confided is the secrets that people have typed in its runs, which an app may show in any other.
	confided []string
}

// Prepare checks a mission. It touches no Android and calls no model.
func (s *Service) Prepare(caller *auth.Caller, m Mission) (*Flight, error) {
	if err := caller.Require(api.ScopeOperate, "use the Pilot"); err != nil {
		return nil, err
	}
	m.Request.Goal = strings.TrimSpace(m.Request.Goal)
	req := m.Request
	if err := checkRequest(req); err != nil {
		return nil, err
	}
	f := &Flight{service: s, mission: m, limits: s.opts.Config().AI.Pilot, binding: make(chan struct{}, 1)}
	f.limits.MaxSteps = cmp.Or(req.MaxSteps, f.limits.MaxSteps)
	f.others = slices.Concat(f.limits.AllowedPackages, req.AllowedPackages)
	if m.Check != nil {
		f.check.Store(&check{own: m.Check})
	} else if req.Success != "" {
		c, err := parseCheck(req.Success)
		if err != nil {
			return nil, err
		} else if c.kind == checkPackage && c.value == req.Package {
			return nil, api.Errorf(api.CodeValidation, "success: %w", ErrHoldsAlready)
		}
		f.check.Store(c)
		if pkg := c.app(); pkg != "" && pkg != req.Package {
			f.others = append(f.others, pkg)
		}
	}
	if err := f.nameValues(caller); err != nil {
		return nil, err
	}
	return f, f.openModel()
}

func checkRequest(req api.PilotRequest) error {
	invalid := func(format string, args ...any) error { return api.Errorf(api.CodeValidation, format, args...) }
	switch {
	case req.Goal == "" || utf8.RuneCountInString(req.Goal) > api.MaxPilotGoal:
		return invalid("the goal takes from 1 to %d characters, as in \"Add a note\"", api.MaxPilotGoal)
	case req.Package == "":
		return invalid("name the app's package with --app; `sf app ls ID` shows what is installed")
	case req.MaxSteps < 0 || req.MaxSteps > api.MaxPilotSteps:
		return invalid("max_steps: %d is not from 1 to %d", req.MaxSteps, api.MaxPilotSteps)
	case max(len(req.Values), len(req.Secrets), len(req.AllowedPackages)) > api.MaxPilotValues:
		return invalid("a session takes at most %d values, as many secrets, and as many allowed packages", api.MaxPilotValues)
	}
	for _, pkg := range append([]string{req.Package}, req.AllowedPackages...) {
		if err := device.CheckPackage(pkg); err != nil {
			return err
		}
	}
	return nil
}

// nameValues lists what may be typed by name. A secret without a value is the vault's.
func (f *Flight) nameValues(caller *auth.Caller) error {
	req, words := f.mission.Request, f.service.opts.Config().Automation.ForbiddenFieldWords
	names := slices.AppendSeq(slices.Clone(req.Secrets), maps.Keys(req.Values))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		var err error
		switch value, given := req.Values[name]; {
		case !given:
			err = f.checkVault(caller, name)
		case name == "" || value == "":
			err = api.Errorf(api.CodeValidation, "it needs both a name and a text, as in city=Berlin")
		default:
			err = teach.CheckText(api.RecordTextRequest{Name: name, Value: value})
		}
		if err != nil {
			return api.Errorf(cmp.Or(api.CodeOf(err), api.CodeValidation), "the value %.70q: %w", name, err)
		}
		f.values = append(f.values, steer.Value{Name: name, Secret: slices.Contains(req.Secrets, name) || flow.IsSecretName(name, words)})
	}
	return nil
}

// checkVault refuses a secret that a run could type in none of its apps.
func (f *Flight) checkVault(caller *auth.Caller, name string) error {
	secret, err := secrets.For(f.service.opts.Vault, caller).Secret(name)
	if err != nil {
		return err
	}
	for _, pkg := range f.mission.Request.AllowedPackages {
		if _, err := secret.ForPackage(pkg); err == nil {
			return nil
		}
	}
	_, err = secret.ForPackage(f.mission.Request.Package)
	return err
}

func (f *Flight) confide(secrets []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.confided = slices.Compact(slices.Sorted(slices.Values(append(secrets, f.confided...))))
}

// secretTexts returns the values that no model may see, but for the vault's.
func (f *Flight) secretTexts() []string {
	f.mu.Lock()
	texts := slices.Clone(f.confided)
	f.mu.Unlock()
	for _, v := range f.values {
		if text, given := f.mission.Request.Values[v.Name]; given && v.Secret {
			texts = append(texts, text)
		}
	}
	return texts
}

// Profile returns the name of the model's profile, or "" for a mission with its own Ask.
func (f *Flight) Profile() string { return f.model.profile }

// Installed returns the version of the mission's app on an Android, or says that it is not there.
func (f *Flight) Installed(ctx context.Context, h *farm.Handle) (version string, err error) {
	var packages []device.Package
	err = despiteLosses(func() (err error) {
		packages, err = h.Device().Packages(ctx, false)
		return err
	})
	if err != nil {
		return "", err
	}
	app := f.mission.Request.Package
	i := slices.IndexFunc(packages, func(p device.Package) bool { return p.Name == app })
	if i < 0 {
		return "", api.Errorf(api.CodeNotFound, "%s is not installed on Android %d; `sf app ls %[2]d` shows what is", app, h.Instance().ID)
	}
	return strconv.FormatInt(packages[i].VersionCode, 10), nil
}

// despiteLosses does again after a lost connection what comes to the same when done twice.
func despiteLosses(do func() error) (err error) {
	const tries = 5
	for range tries {
		if err = do(); !errors.Is(err, adb.ErrClosed) {
			break
		}
	}
	return err
}
