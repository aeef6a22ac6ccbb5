//go:build linux

package doctor

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	ht "github.com/superfarm/superfarm/internal/host/hosttest"
)

func TestCapacity(t *testing.T) {
	_, supplied := ht.Supplied(t)
	nvidia := []ht.Files{ht.NVIDIA(), {"/usr/bin/nvidia-smi": "#!/bin/sh\necho 8188\n"}}
	intel := []ht.Files{ht.Intel()}
	// With 32000 MiB and 16 threads there are 28928 MiB and 1280% to share.
	for _, c := range []struct {
		cards    []ht.Files
		settings []string
		workload string
		want     string // renderer, by memory, by cpu, by gpu, the estimate and its limit
	}{
		{nil, nil, "", "software 34 8 - 8 cpu"},      // 830 MiB, 148%
		{nil, nil, Light, "software 34 16 - 16 cpu"}, // 78%
		{nil, []string{"resources.cpus=0.5", "performance.trim_packages=false"}, Video, "software 28 25 - 25 cpu"},
		{nil, []string{"resources.memory_mb=512", "resources.cpus=0"}, Video, "software 56 8 - 8 cpu"},
		{nil, []string{"performance.reserve_host_mb=64000"}, Video, "software 0 8 - 0 memory"},
		{nil, []string{"gpu.mode=amd"}, Video, "software 34 8 - 8 cpu"},
		{intel, nil, Video, "intel 34 23 - 23 cpu"},    // 55%
		{intel, nil, Light, "intel 34 98 - 34 memory"}, // 13%
		{intel, []string{"gpu.mode=software"}, Light, "software 34 16 - 16 cpu"},
		{intel, []string{"gpu.mode=balanced"}, Video, "intel+software 34 13 - 13 cpu"}, // 8 at 55%, then 148%
		{intel, []string{"gpu.mode=balanced", "gpu.balance.overflow=refuse"}, Video, "intel 34 23 8 8 gpu"},
		{nvidia, supplied, Video, "nvidia 25 19 18 18 gpu"}, // 1130 MiB, 66%, 360 of 6652 MiB
		{nvidia, supplied, Light, "nvidia 25 85 18 18 gpu"}, // 15%
		{nvidia[:1], supplied, Light, "nvidia 25 85 - 25 memory"},
	} {
		got, err := Capacity(ht.New(t, append(c.cards, ht.Size(32000, 20000, 16))...), ht.Settings(t, c.settings...), c.workload)
		byGPU := "-"
		if got.ByGPU != nil {
			byGPU = fmt.Sprint(*got.ByGPU)
		}
		if text := fmt.Sprintf("%s %d %d %s %d %s", got.Renderer, got.ByMemory, got.ByCPU, byGPU, got.Estimate, got.LimitedBy); err != nil || text != c.want {
			t.Errorf("%v %s: %s, %v; want %s", c.settings, c.workload, text, err, c.want)
		}
	}
	if _, err := Capacity(ht.New(t, ht.Size(1, 1, 1)), ht.Settings(t), "games"); err == nil || !strings.Contains(err.Error(), "video or light") {
		t.Error(err)
	}
}

func TestMoreOfAHostNeverRunsFewer(t *testing.T) {
	m, cfg := ht.New(t, ht.Intel(), ht.AMD()), ht.Settings(t)
	rapid.Check(t, func(rt *rapid.T) {
		cfg.GPU.Mode = rapid.SampledFrom([]string{"auto", "balanced", "software", "nvidia"}).Draw(rt, "mode")
		cfg.Resources.CPUs, cfg.Resources.MemoryMB = rapid.Float64Range(0, 8).Draw(rt, "cpus"), rapid.IntRange(0, 4096).Draw(rt, "limit")
		memory, threads, last := 0, 0, 0
		for range 2 {
			memory, threads = memory+rapid.IntRange(1, 1<<20).Draw(rt, "memory"), threads+rapid.IntRange(1, 256).Draw(rt, "threads")
			ht.Write(t, m, ht.Size(memory, memory, threads))
			c, err := Capacity(m, cfg, Video)
			if err != nil || c.Estimate < last {
				rt.Fatalf("%+v, %v; before, %d", c, err, last)
			}
			last = c.Estimate
		}
	})
}

func TestOver(t *testing.T) {
	cfg := ht.Settings(t)
	for _, c := range []struct {
		availableMB, running int
		want                 string
	}{
		{1500, 7, ""},
		{1500, 8, "enough for about 8 at once, with 8 running"},
		{1499, 0, "1499 MiB of memory available, under the 1500"},
	} {
		if got := Over(ht.New(t, ht.Size(32000, c.availableMB, 16)), cfg, c.running); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%+v: %q", c, got)
		}
	}
	for _, hidden := range []string{"/proc", "/sys"} {
		if got := Over(ht.New(t, ht.Size(32000, 20000, 16), ht.Files{hidden: ht.Gone}), cfg, 0); got != "" {
			t.Errorf("without %s: %s", hidden, got)
		}
	}
}
