package doctor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// The workloads of a capacity estimate.
const (
	Video = "video"
	Light = "light"
)

// What an Android costs, as the original Super Farm reckoned it.
const (
	androidMB     = 1000
	trimmedMB     = 170 // less
	relayMB       = 300 // more, outside its container
	usablePercent = 80  // of each thread
)

// batch is some Androids that cost the same.
type batch struct {
	renderer string
	most     int
	mb       float64
	percent  float64 // of a thread
}

// newBatch reckons with up to most Androids on a card, or on none.
func newBatch(cfg *config.Config, workload string, card *api.GPU, most int) batch {
	b := batch{renderer: "software", most: most, mb: androidMB}
	if cfg.Performance.TrimPackages {
		b.mb -= trimmedMB
	}
	if limit := cfg.Resources.MemoryMB; limit > 0 {
		b.mb = min(b.mb, float64(limit))
	}
	light, video := 78.0, 148.0
	if card != nil {
		b.renderer, light, video = card.Vendor, 13, 55
		if gpu.Relayed(*card) {
			b.mb, light, video = b.mb+relayMB, 15, 66
		}
	}
	if b.percent = video; workload == Light {
		b.percent = light
	}
	if limit := cfg.Resources.CPUs; limit > 0 {
		b.percent = min(b.percent, max(limit*100, 1))
	}
	return b
}

// fill counts the Androids that a budget pays for, batch after batch. The last
// batch has no end.
func fill(batches []batch, budget float64, cost func(batch) float64) (n int) {
	for i, b := range batches {
		fit := int(max(budget, 0)/cost(b) + 1e-9)
		if fit < b.most || i == len(batches)-1 {
			return n + fit
		}
		n, budget = n+b.most, budget-float64(b.most)*cost(b)
	}
	return n
}

// plan returns the Androids that the farm's GPU mode leads to, and the limit
// that the cards set, if any.
func plan(pool []api.GPU, cfg *config.Config, workload string) (batches []batch, limit *int) {
	software := newBatch(cfg, workload, nil, math.MaxInt)
	total := 0
	switch {
	case cfg.GPU.Mode == "balanced":
		for _, card := range pool {
			share := gpu.Share(card, cfg.GPU)
			batches, total = append(batches, newBatch(cfg, workload, &card, share)), total+share
		}
		if cfg.GPU.Balance.Overflow == "refuse" {
			limit = &total
		}
		if limit == nil || len(pool) == 0 {
			batches = append(batches, software)
		}
		return batches, limit
	case len(pool) == 0:
		return []batch{software}, nil
	case cfg.GPU.Assignment == "first":
		pool = pool[:1]
	}
	batches = []batch{newBatch(cfg, workload, &pool[0], math.MaxInt)}
	for _, card := range pool {
		fit, known := gpu.Fit(card, cfg.GPU)
		if !gpu.Relayed(card) || !known {
			return batches, nil
		}
		total += fit
	}
	return batches, &total
}

// Capacity estimates how many Androids the machine runs at once under a
// workload, which is Video if it is "".
func Capacity(m host.Machine, cfg *config.Config, workload string) (api.Capacity, error) {
	c := api.Capacity{Workload: cmp.Or(workload, Video), Threads: m.Threads(), Enforced: cfg.Performance.EnforceCapacity}
	if c.Workload != Video && c.Workload != Light {
		return c, api.Errorf(api.CodeValidation, "the workload is %s or %s, not %.32q", Video, Light, workload)
	}
	var err error
	if c.MemoryMB, c.AvailableMB, err = m.Memory(); err != nil {
		return c, err
	}
	if c.Threads == 0 {
		_, err := m.CPUs() // which says why
		return c, err
	}
	pool, err := gpu.Pool(gpu.Cards(m), cfg.GPU, "", "")
	if err != nil {
		c.Note = "This reckons with software rendering, because " + err.Error()
	}
	var batches []batch
	batches, c.ByGPU = plan(pool, cfg, c.Workload)
	var renderers []string
	for _, b := range batches {
		if !slices.Contains(renderers, b.renderer) {
			renderers = append(renderers, b.renderer)
		}
	}
	c.Renderer = strings.Join(renderers, "+")
	c.ByMemory = fill(batches, float64(c.MemoryMB-cfg.Performance.ReserveHostMB), func(b batch) float64 { return b.mb })
	c.ByCPU = fill(batches, float64(c.Threads*usablePercent), func(b batch) float64 { return b.percent })
	c.Estimate, c.LimitedBy = c.ByMemory, "memory"
	if c.ByCPU < c.Estimate {
		c.Estimate, c.LimitedBy = c.ByCPU, "cpu"
	}
	if c.ByGPU != nil && *c.ByGPU < c.Estimate {
		c.Estimate, c.LimitedBy = *c.ByGPU, "gpu"
	}
	return c, nil
}

// Over says why one more Android does not fit beside those running, or returns
// "", as it does for a machine that cannot be read.
func Over(m host.Machine, cfg *config.Config, running int) (why string) {
	c, err := Capacity(m, cfg, Video)
	if err != nil {
		return ""
	}
	return Exceeded(c, cfg, running)
}

// Exceeded is Over for an estimate at hand.
func Exceeded(c api.Capacity, cfg *config.Config, running int) (why string) {
	if guard := cfg.Performance.MemoryGuardMB; c.AvailableMB < guard {
		return fmt.Sprintf("the host has %d MiB of memory available, under the %d of performance.memory_guard_mb", c.AvailableMB, guard)
	}
	if running >= c.Estimate {
		return fmt.Sprintf("the host's %s is enough for about %d at once, with %d running; see `sf host capacity`", c.LimitedBy, c.Estimate, running)
	}
	return ""
}
