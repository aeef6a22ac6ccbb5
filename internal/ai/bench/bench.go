// Package bench measures the Pilot, and a plain loop beside it, on simulated apps
// whose goals are known. It scores by what an app really received.
package bench

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/models"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/task"
)

var uploadLimit = control.Limit{MiB: 256}

// Service runs benches.
type Service struct {
	Tasks   *task.Manager
	Control *control.Service
	Models  *models.Service
	Config  func() *config.Config
	// Dir holds the farm of each session that is being played.
	Dir string

	running sync.Map // a *bench for each task's id
}

// bench is one under way.
type bench struct {
	*Service
	request  api.BenchRequest
	settings *config.Config
	goals    []*goal
	// modelErrors counts the runs in a row that ended with one.
	modelErrors atomic.Int32

	mu     sync.Mutex
	report api.Bench
	job    *task.Job
}

// Start begins the task of a bench. recordings is a zip, or empty.
func (s *Service) Start(ctx context.Context, caller *auth.Caller, req api.BenchRequest, recordings control.Upload) (api.Task, error) {
	if err := caller.Require(api.ScopeAdmin, "measure the Pilot"); err != nil {
		return api.Task{}, err
	}
	b := &bench{Service: s, settings: scratchSettings(s.Config())}
	if err := b.accept(req); err != nil {
		return api.Task{}, err
	}
	all, err := s.receive(recordings)
	if err != nil {
		return api.Task{}, err
	}
	if b.goals, b.report.LeftOut, err = choose(append([]*goal{dateAndTime()}, all...), req); err != nil {
		return api.Task{}, err
	}
	if err := b.plan(); err != nil {
		return api.Task{}, err
	}
	b.modelErrors.Store(maxModelErrors - 1) // a model that has never answered gets one try
	// Until it is known by its id, the work may neither report nor end.
	b.mu.Lock()
	defer b.mu.Unlock()
	title := fmt.Sprintf("measure the Pilot in %d runs", b.report.Planned)
	started, err := s.Tasks.Start(ctx, caller, task.Spec{Kind: api.TaskBench, Title: title, Targets: []int{task.Farm}, Private: true}, b.work)
	if err == nil {
		b.report.Task = started.ID
		s.running.Store(started.ID, b)
		go s.forget(started.ID)
	}
	return started, err
}

// forget lets go of a bench once its task has the report.
func (s *Service) forget(id string) {
	_ = s.Tasks.Wait(context.Background(), auth.Daemon(), id, nil) // every task ends, at the latest with the daemon
	s.running.Delete(id)
}

func (s *Service) receive(upload control.Upload) ([]*goal, error) {
	file, err := s.Control.Spool(upload, uploadLimit)
	if err != nil {
		return nil, err
	}
	defer file.Discard()
	if file.Size == 0 {
		return nil, nil
	}
	archive, err := zip.NewReader(file, file.Size)
	if err != nil {
		return nil, api.Errorf(api.CodeValidation, "the body is no zip (%w); send one of DroidTask recordings, or nothing", err)
	}
	if err := checkUnpacked(archive); err != nil {
		return nil, err
	}
	goals, err := loadGoals(archive, strings.TrimSuffix(path.Base(cmp.Or(upload.Name, "recording")), ".zip"))
	if err != nil {
		return nil, api.Errorf(api.CodeValidation, "%w", err)
	}
	return goals, nil
}

// checkUnpacked holds all the recordings together to the upload's limit, since they are
// in memory at once. archive/zip holds each file to its stated size.
func checkUnpacked(archive *zip.Reader) error {
	room := uint64(uploadLimit.MiB) << 20
	for _, f := range archive.File {
		switch strings.ToLower(path.Ext(f.Name)) {
		case ".png", ".jpg": // screenshots are never read
		default:
			if f.UncompressedSize64 > room {
				return api.Errorf(api.CodeValidation, "the recordings unpack to more than the limit of %d MiB; send fewer apps at a time", uploadLimit.MiB)
			}
			room -= f.UncompressedSize64
		}
	}
	return nil
}

// Get returns what a bench has found, without its first so many runs.
func (s *Service) Get(ctx context.Context, caller *auth.Caller, id string, from int) (api.Bench, error) {
	if err := caller.Require(api.ScopeAdmin, "read a bench"); err != nil {
		return api.Bench{}, err
	}
	report, err := s.find(ctx, caller, id)
	report.Runs = report.Runs[min(max(from, 0), len(report.Runs)):]
	return report, err
}

func (s *Service) find(ctx context.Context, caller *auth.Caller, id string) (api.Bench, error) {
	if b, ok := s.running.Load(id); ok {
		return b.(*bench).snapshot(), nil
	}
	t, err := s.Tasks.Get(ctx, caller, id)
	switch {
	case err != nil:
		return api.Bench{}, err
	case t.Kind != api.TaskBench:
		return api.Bench{}, api.Errorf(api.CodeNotFound, "task %s is no bench; `sf tasks` lists them all", t.ID)
	case t.Outcome == nil || t.Outcome.Bench == nil:
		return api.Bench{}, api.Errorf(api.CodeNotFound, "the bench %s left no report: %s", t.ID, t.Error)
	}
	return *t.Outcome.Bench, nil
}

func (b *bench) snapshot() api.Bench {
	b.mu.Lock()
	defer b.mu.Unlock()
	report := b.report
	report.Runs, report.Programs = slices.Clone(report.Runs), slices.Clone(report.Programs)
	report.Ended, report.Figures = len(report.Runs), figures(&report)
	return report
}

// add changes the report, and tells those who follow the task.
func (b *bench) add(change func(*api.Bench)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.report)
	b.job.Say(fmt.Sprintf("%d of %d runs", len(b.report.Runs), b.report.Planned))
}

func (b *bench) work(ctx context.Context, job *task.Job) (string, error) {
	b.add(func(*api.Bench) { b.job = job })
	// The contenders take turns, so that a bench which is cut short still compares them.
	queue := make(chan *session, b.report.Planned)
	for _, g := range b.goals {
		for n := range b.request.Sessions {
			for _, contender := range b.request.Contenders {
				queue <- &session{bench: b, goal: g, BenchSession: api.BenchSession{Contender: contender, App: g.App, Goal: g.Name, Session: n + 1}}
			}
		}
	}
	close(queue)
	workers, ctx := errgroup.WithContext(ctx)
	for range min(b.request.Parallel, len(queue)) {
		workers.Go(func() error {
			_, err := failure.Contain(func() (string, error) { return "", workThrough(ctx, queue) })
			return err
		})
	}
	err := workers.Wait()
	report := b.snapshot()
	job.Output = &api.Output{Bench: &report}
	return fmt.Sprintf("%d runs", report.Ended), err
}

func workThrough(ctx context.Context, queue <-chan *session) error {
	for s := range queue {
		if err := s.play(ctx); err != nil {
			return fmt.Errorf("%s on %s: %w", s.Contender, s.Goal, err)
		}
	}
	return nil
}
