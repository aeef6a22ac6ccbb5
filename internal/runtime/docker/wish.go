package docker

import (
	"cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// wish is all that an Android's owner decides about its containers: its spec,
// filled in from the settings. Its digest is their label io.superfarm.plan.
//
// A new field must be omitzero, or an upgrade would call every Android stale.
type wish struct {
	pair.Wish
	CPUSet     string     `json:"cpuset,omitzero"`
	GPUMode    string     `json:"gpu_mode"`
	GPUNode    string     `json:"gpu_node,omitzero"`
	Privileged bool       `json:"privileged"`
	Log        logLimit   `json:"log"`
	Net        exit.Want  `json:"net"`
	Camera     cameraWish `json:"camera,omitzero"`
}

type logLimit struct {
	Size  string `json:"size"`
	Files int    `json:"files"`
}

func logLimitOf(cfg *config.Config) logLimit {
	return logLimit{cfg.Docker.LogMaxSize, cfg.Docker.LogMaxFiles}
}

func wishFor(plan runtime.Plan, cfg *config.Config) wish {
	spec := plan.Spec
	return wish{
		Wish: pair.WishFor(plan, cfg), CPUSet: spec.Resources.CPUSet, GPUMode: cmp.Or(spec.GPUMode, cfg.GPU.Mode), GPUNode: spec.GPUNode,
		Privileged: cfg.Docker.Privileged, Log: logLimitOf(cfg), Net: exit.Wanted(spec.Network, cfg.Network),
		Camera: cameraFor(plan, cfg.Media.Camera),
	}
}

func (w wish) check() error {
	switch r := w.Resources; {
	case r.MemorySwapMB > 0 && r.MemoryMB == 0:
		return api.Errorf(api.CodeValidation, "resources.memory_swap_mb: it counts memory and swap together, so set resources.memory_mb too")
	case r.MemorySwapMB > 0 && r.MemorySwapMB < r.MemoryMB:
		return api.Errorf(api.CodeValidation, "resources.memory_swap_mb: it counts memory and swap together, so %d is too little; give at least %d, or 0 for no swap", r.MemorySwapMB, r.MemoryMB)
	}
	return w.Boot().Check()
}
