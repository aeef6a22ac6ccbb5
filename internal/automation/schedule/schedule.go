// Package schedule starts runs by the clock.
//
// A schedule's next due time is stored before the run for the present one is
// started. So a crash can cost a run, but never makes two of one.
package schedule

import (
	"cmp"
	"context"
	"database/sql"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	maxSchedules = 1000
	maxEach      = 200 // for one maker, so that no token shuts the others out
	maxName      = 64  // characters
	maxVariables = 64 << 10
)

// Options is what a Service needs.
type Options struct {
	DB   *sql.DB
	Runs interface {
		CheckScheduled(context.Context, *auth.Caller, farm.Chosen, api.RunRequest) error
		Run(context.Context, *auth.Caller, api.RunRequest) (api.Task, error)
	}
	Catalog interface{ CheckNotSecret(name string) error }
	Farm    interface {
		Pick(caller *auth.Caller, selector string) (farm.Chosen, error)
		List(caller *auth.Caller, selector string) ([]api.Instance, error)
	}
	Tasks interface {
		Summary(ctx context.Context, caller *auth.Caller, id string) (api.Task, error)
	}
	Audit interface {
		Auditing() bool
		Record(*auth.Caller, api.AuditEntry)
	}
	Authority *auth.Authority
	Config    func() *config.Config
	Log       *slog.Logger
	Events    *event.Hub
}

// Service keeps schedules, and starts their runs.
type Service struct {
	opts Options
	now  func() time.Time
	zone *time.Location
	// changed tells Run that a due time may have come nearer.
	changed chan struct{}
	// following says that a run was under way in the last round. Only Run uses it.
	following bool

	// mu is held from reading a schedule to storing it, and while its run is
	// started. So none starts after it was disabled or removed.
	mu sync.Mutex
}

// New returns a Service. Nothing is started until Run.
func New(opts Options) *Service {
	return &Service{opts: opts, now: store.Now, zone: time.Local, changed: make(chan struct{}, 1)}
}

// List returns the schedules. A token that is held to some Androids sees only its own.
func (s *Service) List(ctx context.Context, caller *auth.Caller) (api.ScheduleList, error) {
	if err := caller.Require(api.ScopeRead, "list schedules"); err != nil {
		return api.ScheduleList{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	list, err := load(ctx, s.opts.DB, `true`)
	list = slices.DeleteFunc(list, func(sc api.Schedule) bool { return !sees(caller, sc) })
	for i := range list {
		s.refresh(ctx, &list[i])
		if !caller.Has(api.ScopeOperate) {
			list[i].Variables = nil
		}
	}
	return api.ScheduleList{Schedules: list}, err
}

// Add makes a schedule, if its run could start now.
func (s *Service) Add(ctx context.Context, caller *auth.Caller, req api.ScheduleRequest) (api.Schedule, error) {
	if err := caller.Require(api.ScopeOperate, "add a schedule"); err != nil {
		return api.Schedule{}, err
	}
	sc := api.Schedule{ScheduleTerms: req.ScheduleTerms, Enabled: req.Enabled == nil || *req.Enabled, Owner: caller.Name(), Created: store.Now()}
	sc.Kind = cmp.Or(sc.Kind, api.RunFlow)
	if err := s.settle(ctx, caller, &sc); err != nil {
		return api.Schedule{}, err
	}
	defer s.opts.Events.Changed(api.TopicSchedules)
	err := insert(ctx, s.opts.DB, &sc)
	s.wake()
	return sc, err
}

// Change patches a schedule. It goes on running with its maker's rights.
func (s *Service) Change(ctx context.Context, caller *auth.Caller, id string, patch api.SchedulePatchRequest) (api.Schedule, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc, err := s.own(ctx, caller, id)
	if err != nil {
		return api.Schedule{}, err
	}
	before := sc
	apply(&sc, patch)
	if !sc.Enabled || sc.Every != before.Every || sc.Cron != before.Cron {
		sc.Next = time.Time{}
	}
	// Merely to disable one must work, whatever has become of its flow or its maker.
	if sc.Enabled || patch != (api.SchedulePatchRequest{Enabled: patch.Enabled}) {
		maker, err := s.maker(sc)
		if err != nil {
			return api.Schedule{}, api.Errorf(api.CodeRefused, "%s runs with the rights of its maker, and %s; remove it and add it again", sc.ID, whyEnded(err))
		}
		if err := s.settle(ctx, maker, &sc); err != nil {
			return api.Schedule{}, err
		}
		sc.Stopped = ""
	}
	defer s.wake()
	return sc, s.save(ctx, &sc)
}

// Remove deletes a schedule. A run that it has started goes on.
func (s *Service) Remove(ctx context.Context, caller *auth.Caller, id string) (api.Schedule, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sc, err := s.own(ctx, caller, id)
	if err != nil {
		return api.Schedule{}, err
	}
	sc.Enabled, sc.Next = false, time.Time{}
	defer s.opts.Events.Changed(api.TopicSchedules)
	return sc, remove(ctx, s.opts.DB, sc.ID)
}

// own returns a schedule that the caller may change.
func (s *Service) own(ctx context.Context, caller *auth.Caller, id string) (api.Schedule, error) {
	if err := caller.Require(api.ScopeOperate, "change a schedule"); err != nil {
		return api.Schedule{}, err
	}
	found, err := load(ctx, s.opts.DB, `id = ?`, rowOf(id))
	switch {
	case err != nil:
		return api.Schedule{}, err
	case len(found) == 0 || !sees(caller, found[0]):
		return api.Schedule{}, api.Errorf(api.CodeNotFound, "there is no schedule %.40q; `sf auto schedule` lists them, by ids such as s1", id)
	case !made(caller, found[0]) && !caller.Has(api.ScopeAdmin):
		return api.Schedule{}, api.Errorf(api.CodeForbidden, "only %s, who made %s, or an admin can change it", found[0].Owner, found[0].ID)
	}
	s.refresh(ctx, &found[0])
	return found[0], nil
}

// made goes by the time too, because a later token can have the maker's name.
func made(caller *auth.Caller, sc api.Schedule) bool {
	return sc.Owner == caller.Name() && !sc.Created.Before(caller.Since())
}

func sees(caller *auth.Caller, sc api.Schedule) bool { return caller.ReachesAll() || made(caller, sc) }

// maker returns whom a schedule runs for, or why that grant has ended.
func (s *Service) maker(sc api.Schedule) (*auth.Caller, error) {
	if sc.Owner == auth.AnonymousName && s.opts.Config().Server.AuthRequired {
		return nil, api.Errorf(api.CodeUnauthorized, "it was made without a token, which the farm now asks for")
	}
	maker := s.opts.Authority.Holder(sc.Owner, sc.Created)
	return maker, maker.Err()
}

// whyEnded leaves out the advice that is meant for the token's holder.
func whyEnded(err error) string {
	why, _, _ := strings.Cut(err.Error(), "; ")
	return why
}

// settle checks a schedule as its maker would run it, and gives it a due time
// if it needs one.
func (s *Service) settle(ctx context.Context, maker *auth.Caller, sc *api.Schedule) error {
	when, err := parseTiming(sc.ScheduleTerms, s.zone)
	if err := cmp.Or(err, s.checkTerms(sc.ScheduleTerms)); err != nil {
		return err
	}
	chosen, err := s.opts.Farm.Pick(maker, sc.Selector)
	if api.CodeOf(err) == api.CodeNotFound { // by the time that it is due, it may well match
		sc.Warning = "as of now, " + err.Error()
	} else if err != nil {
		return err
	}
	if err := s.opts.Runs.CheckScheduled(ctx, maker, chosen, request(*sc)); err != nil {
		return err
	}
	if now := s.now(); sc.Enabled && sc.Next.IsZero() {
		sc.Next = when.next(now, now)
	}
	return nil
}

func (s *Service) checkTerms(terms api.ScheduleTerms) error {
	switch {
	case strings.TrimSpace(terms.Name) == "" || len([]rune(terms.Name)) > maxName || strings.ContainsFunc(terms.Name, unicode.IsControl):
		return api.Errorf(api.CodeValidation, "a schedule's name is 1 to %d characters on one line", maxName)
	case terms.Target == "":
		return api.Errorf(api.CodeValidation, "target: name the flow or the program to run")
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(terms.Variables)) {
		if err := s.opts.Catalog.CheckNotSecret(name); err != nil {
			return err
		}
		size += len(name) + len(terms.Variables[name])
	}
	if size > maxVariables {
		return api.Errorf(api.CodeTooLarge, "the limit on a schedule's variables is %d KiB in all; store some with `sf auto values set`", maxVariables>>10)
	}
	return nil
}

func request(sc api.Schedule) api.RunRequest {
	return api.RunRequest{Kind: sc.Kind, Name: sc.Target, Selector: sc.Selector, Variables: sc.Variables, DryRun: sc.DryRun, From: sc.From}
}

func apply(sc *api.Schedule, patch api.SchedulePatchRequest) {
	if patch.Every != nil || patch.Cron != nil {
		sc.Every, sc.Cron = 0, ""
	}
	assign(&sc.Name, patch.Name)
	assign(&sc.Kind, patch.Kind)
	assign(&sc.Target, patch.Target)
	assign(&sc.Selector, patch.Selector)
	assign(&sc.Every, patch.Every)
	assign(&sc.Cron, patch.Cron)
	assign(&sc.Variables, patch.Variables)
	assign(&sc.DryRun, patch.DryRun)
	assign(&sc.From, patch.From)
	assign(&sc.Enabled, patch.Enabled)
}

func assign[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

func (s *Service) wake() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}
