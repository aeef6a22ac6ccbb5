// Package hosting tells callers about the machine that the daemon runs on.
package hosting

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/doctor"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// keepReport is how long a report of the doctor's is given out again.
const keepReport = 30 * time.Second

// Lister is the part of the farm that the service reads.
type Lister interface {
	List(caller *auth.Caller, selector string) ([]api.Instance, error)
}

// Options is what a Service needs.
type Options struct {
	Machine host.Machine
	Home    home.Dir
	Config  func() *config.Config
	Farm    Lister
}

// Service answers questions about the host.
type Service struct {
	opts Options

	mu       sync.Mutex // held while the doctor runs, so that callers share a run
	report   api.DoctorReport
	settings *config.Config // that the report is of
}

// New returns a Service.
func New(opts Options) *Service { return &Service{opts: opts} }

func (s *Service) config() *config.Config { return gpu.InHome(s.opts.Config(), s.opts.Home) }

func wholeFarm(caller *auth.Caller) error {
	if !caller.ReachesAll() {
		return api.Errorf(api.CodeForbidden, "this is about the whole host, and this token is held to some Androids")
	}
	return nil
}

// Doctor checks the host. Unless fresh, it may repeat a recent report of the same settings.
func (s *Service) Doctor(ctx context.Context, caller *auth.Caller, fresh bool) (api.DoctorReport, error) {
	if err := wholeFarm(caller); err != nil {
		return api.DoctorReport{}, err
	}
	since := time.Now()
	if !fresh {
		since = since.Add(-keepReport)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	cfg := s.opts.Config()
	if cfg == s.settings && s.report.Checked.After(since) {
		return s.report, nil
	}
	report := doctor.Run(ctx, s.opts.Machine, s.opts.Home, cfg)
	if err := context.Cause(ctx); err != nil {
		return api.DoctorReport{}, err // the report blames Docker for it
	}
	s.report, s.settings = report, cfg
	return report, nil
}

// Capacity estimates how many Androids the host runs under a workload, and counts those that run.
func (s *Service) Capacity(caller *auth.Caller, workload string) (api.Capacity, error) {
	if err := wholeFarm(caller); err != nil {
		return api.Capacity{}, err
	}
	cfg := s.config()
	capacity, err := doctor.Capacity(s.opts.Machine, cfg, workload)
	if err != nil {
		return api.Capacity{}, err
	}
	up, err := s.up(caller, api.RuntimeDocker)
	capacity.Running, capacity.Over = new(len(up)), doctor.Exceeded(capacity, cfg, len(up))
	return capacity, err
}

// CapacityWithCluster is Capacity, and also asks the farm's cluster if it has one.
func (s *Service) CapacityWithCluster(ctx context.Context, caller *auth.Caller, workload string) (api.Capacity, error) {
	capacity, err := s.Capacity(caller, workload)
	if err != nil {
		return capacity, err
	}
	pods, err := s.up(caller, api.RuntimeKubernetes)
	if capacity.Cluster = doctor.ClusterCapacity(ctx, s.config()); capacity.Cluster != nil {
		capacity.Cluster.Running = new(len(pods))
	}
	return capacity, err
}

// up returns those of the caller's Androids that are of a runtime and up.
func (s *Service) up(caller *auth.Caller, runtime string) ([]api.Instance, error) {
	all, err := s.opts.Farm.List(caller, "all")
	return slices.DeleteFunc(all, func(in api.Instance) bool {
		return in.Runtime != runtime || !in.State.Up()
	}), err
}

// GPUs lists the host's cards, with the caller's Androids on each.
func (s *Service) GPUs(caller *auth.Caller) (api.GPUList, error) {
	list := gpu.List(gpu.Cards(s.opts.Machine), s.config().GPU)
	up, err := s.up(caller, api.RuntimeDocker)
	for _, in := range up {
		if in.GPU == nil {
			continue
		}
		if in.GPU.Node == "" {
			list.Software = append(list.Software, in.ID)
		} else if i := slices.IndexFunc(list.GPUs, func(card api.GPUStatus) bool { return card.Node == in.GPU.Node }); i >= 0 {
			list.GPUs[i].Androids = append(list.GPUs[i].Androids, in.ID)
		}
	}
	return list, err
}

// Metrics says how busy the host is.
func (s *Service) Metrics(caller *auth.Caller) (metrics api.HostMetrics, err error) {
	if err := wholeFarm(caller); err != nil {
		return metrics, err
	}
	m := s.opts.Machine
	metrics.Threads, metrics.Load = m.Threads(), m.Load()
	metrics.SwapMB, metrics.SwapFreeMB = m.Swap()
	metrics.MemoryMB, metrics.AvailableMB, err = m.Memory()
	return metrics, err
}
