package hosting

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/runtime"
)

const (
	sampleGap = 5 * time.Second
	history   = time.Hour
	// glance is how long the first of two readings lies back, where there is no earlier one.
	glance = 500 * time.Millisecond
	// The Androids' figures are given out again for keepAndroids, and compared with for staleAndroids.
	keepAndroids, staleAndroids = 2 * time.Second, 30 * time.Second
	measurePatience             = 3 * time.Second
)

// Usage keeps the host's last hour, in memory. Androids are measured only when
// somebody asks, because each takes a request to its runtime.
type Usage struct {
	Machine host.Machine
	Home    home.Dir
	Farm    interface {
		Lister
		Measure(context.Context, *auth.Caller) (map[int]runtime.Reading, error)
	}
	Tasks interface {
		List(context.Context, *auth.Caller, task.Filter) ([]api.Task, error)
	}
	Events *event.Hub

	mu      sync.Mutex
	samples []api.UsageSample

	measuring sync.Mutex // held while Androids are measured, so that callers share that
	measured  time.Time
	readings  map[int]runtime.Reading
	androids  []api.AndroidUsage
}

// Sample takes samples of the host until ctx ends.
func (u *Usage) Sample(ctx context.Context) {
	busy, all := u.Machine.Ticks()
	for gap := glance; pause.For(ctx, gap) == nil; gap = sampleGap {
		sample := u.look(ctx)
		busyBefore, allBefore := busy, all
		if busy, all = u.Machine.Ticks(); allBefore > 0 && all > allBefore && busy >= busyBefore {
			// The count of idle time can step back.
			sample.CPU = percent(min(1, float64(busy-busyBefore)/float64(all-allBefore)))
		}
		u.mu.Lock()
		u.samples = append(slices.DeleteFunc(u.samples, func(old api.UsageSample) bool { return sample.Time.Sub(old.Time) >= history }), sample)
		u.mu.Unlock()
		u.Events.Changed(api.TopicUsage)
	}
}

func percent(share float64) *float64 { return new(math.Round(share*1000) / 10) }

// look returns all of a sample that needs no earlier one.
func (u *Usage) look(ctx context.Context) api.UsageSample {
	sample := api.UsageSample{Time: time.Now().UTC().Truncate(time.Millisecond)}
	if totalMB, availableMB, err := u.Machine.Memory(); err == nil {
		sample.MemoryTotal, sample.MemoryUsed = new(int64(totalMB)<<20), new(int64(totalMB-availableMB)<<20)
	}
	if free, known := host.FreeBytes(string(u.Home)); known {
		sample.DiskFree = &free
	}
	// Both are in memory, and the daemon is refused neither.
	instances, _ := u.Farm.List(auth.Daemon(), "all")
	tasks, _ := u.Tasks.List(ctx, auth.Daemon(), task.Filter{Active: true})
	for _, in := range instances {
		if in.State == api.StateBooted {
			sample.Booted++
		}
	}
	sample.Tasks = len(tasks)
	return sample
}

// Read returns the last samples, or all with 0, and what the Androids use now.
func (u *Usage) Read(ctx context.Context, caller *auth.Caller, last int) (usage api.Usage, err error) {
	if err := caller.Require(api.ScopeRead, "see what the farm uses"); err != nil {
		return usage, err
	}
	if err := wholeFarm(caller); err != nil {
		return usage, err
	}
	if usage.Androids, err = u.measure(ctx); err != nil {
		return usage, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if last <= 0 || last > len(u.samples) {
		last = len(u.samples)
	}
	usage.IntervalSeconds, usage.Samples = sampleGap.Seconds(), append([]api.UsageSample{}, u.samples[len(u.samples)-last:]...)
	return usage, nil
}

func (u *Usage) measure(ctx context.Context) ([]api.AndroidUsage, error) {
	u.measuring.Lock()
	defer u.measuring.Unlock()
	if time.Since(u.measured) < keepAndroids {
		return u.androids, nil
	}
	read := func() map[int]runtime.Reading {
		ctx, cancel := context.WithTimeout(ctx, measurePatience)
		defer cancel()
		readings, _ := u.Farm.Measure(ctx, auth.Daemon()) // who is not refused
		return readings
	}
	before := u.readings
	if time.Since(u.measured) > staleAndroids {
		if before = read(); len(before) > 0 {
			_ = pause.For(ctx, glance)
		}
	}
	now := read()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	u.measured, u.readings, u.androids = time.Now(), now, []api.AndroidUsage{}
	for _, id := range slices.Sorted(maps.Keys(now)) {
		use, a, b := api.AndroidUsage{ID: id}, before[id], now[id]
		if a.CPU > 0 && b.CPU >= a.CPU && b.At.After(a.At) {
			use.CPU = percent(float64(b.CPU-a.CPU) / float64(b.At.Sub(a.At)))
		}
		if b.Memory > 0 {
			use.Memory = &b.Memory
		}
		u.androids = append(u.androids, use)
	}
	return u.androids, nil
}
