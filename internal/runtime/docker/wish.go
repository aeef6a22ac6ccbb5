package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
)

// wish is all that an Android's owner decides about its containers: its spec,
// filled in from the settings. Its digest is their label io.superfarm.plan.
//
// A new field must be omitzero, or an upgrade would call every Android stale.
type wish struct {
	Version string       `json:"version"`
	Image   string       `json:"image,omitzero"`
	Source  config.Image `json:"source"`
	Volume  string       `json:"volume"`

	Screen    api.ScreenSize    `json:"screen"`
	Serial    string            `json:"serial"`
	AndroidID string            `json:"android_id,omitzero"`
	Locale    string            `json:"locale,omitzero"`
	Timezone  string            `json:"timezone,omitzero"`
	Geo       string            `json:"geo,omitzero"`
	Props     map[string]string `json:"props,omitempty"`
	ExtraArgs []string          `json:"extra_args,omitempty"`

	Resources  config.Resources `json:"resources"`
	CPUSet     string           `json:"cpuset,omitzero"`
	GPUMode    string           `json:"gpu_mode"`
	GPUNode    string           `json:"gpu_node,omitzero"`
	Privileged bool             `json:"privileged"`
	Log        logLimit         `json:"log"`
	Net        exit.Want        `json:"net"`
	Camera     cameraWish       `json:"camera,omitzero"`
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
	w := wish{
		Version: plan.Version, Image: spec.Image, Source: cfg.Android.Images[plan.Version], Volume: plan.Volume,
		Screen: screenFor(plan, cfg), Serial: plan.Serial, AndroidID: spec.Device.AndroidID,
		Locale:   cmp.Or(spec.Device.Locale, cfg.Device.Locale),
		Timezone: cmp.Or(spec.Device.Timezone, cfg.Device.Timezone),
		Geo:      cmp.Or(spec.Device.Geo, cfg.Device.Geo),
		Props:    merged(cfg.Android.ExtraProps, cfg.Device.ExtraProps, spec.ExtraProps, spec.Device.Props),

		ExtraArgs: slices.Concat(cfg.Android.ExtraBootArgs, spec.ExtraBootArgs),
		Resources: resourcesFor(spec.Resources, cfg.Resources), CPUSet: spec.Resources.CPUSet,
		GPUMode: cmp.Or(spec.GPUMode, cfg.GPU.Mode), GPUNode: spec.GPUNode,
		Privileged: cfg.Docker.Privileged, Log: logLimitOf(cfg), Net: exit.Wanted(spec.Network, cfg.Network),
		Camera: cameraFor(plan, cfg.Media.Camera),
	}
	if cfg.Device.RandomizeAndroidID {
		w.AndroidID = plan.AndroidID
	}
	return w
}

// screenFor lets a preset decide what the spec leaves open.
func screenFor(plan runtime.Plan, cfg *config.Config) api.ScreenSize {
	spec, screen := plan.Spec, plan.Screen
	if preset, ok := redroid.ScreenOf(cmp.Or(spec.Device.Profile, cfg.Device.Profile)); ok {
		screen.Width, screen.Height, screen.DPI = *cmp.Or(spec.Width, &preset.Width), *cmp.Or(spec.Height, &preset.Height), *cmp.Or(spec.DPI, &preset.DPI)
	}
	return screen
}

func resourcesFor(own api.ResourceSpec, farm config.Resources) config.Resources {
	r := farm
	r.CPUs, r.MemoryMB = *cmp.Or(own.CPUs, &farm.CPUs), *cmp.Or(own.MemoryMB, &farm.MemoryMB)
	switch {
	case own.MemorySwapMB != nil:
		r.MemorySwapMB = cmp.Or(*own.MemorySwapMB, r.MemoryMB)
	case r.MemoryMB == 0:
		r.MemorySwapMB = 0
	case farm.MemorySwapMB >= 0:
		// The figure is memory and swap together, so more memory keeps its swap.
		r.MemorySwapMB = r.MemoryMB + max(0, farm.MemorySwapMB-cmp.Or(farm.MemoryMB, r.MemoryMB))
	}
	if r.MemoryMB > 0 {
		r.MemoryReservationMB = min(r.MemoryReservationMB, r.MemoryMB)
	}
	return r
}

// merged returns all the entries of some maps. Of two with one key the later counts.
func merged(all ...map[string]string) map[string]string {
	sum := map[string]string{}
	for _, m := range all {
		maps.Copy(sum, m)
	}
	return sum
}

func (w wish) check() error {
	switch r := w.Resources; {
	case r.MemorySwapMB > 0 && r.MemoryMB == 0:
		return api.Errorf(api.CodeValidation, "resources.memory_swap_mb: it counts memory and swap together, so set resources.memory_mb too")
	case r.MemorySwapMB > 0 && r.MemorySwapMB < r.MemoryMB:
		return api.Errorf(api.CodeValidation, "resources.memory_swap_mb: it counts memory and swap together, so %d is too little; give at least %d, or 0 for no swap", r.MemorySwapMB, r.MemoryMB)
	}
	return w.boot().Check()
}

// boot returns the boot arguments, but for those of the image and the card.
func (w wish) boot() redroid.Boot {
	return redroid.Boot{
		Screen: w.Screen, FPSProperty: w.Source.FPSProperty, Serial: w.Serial, Locale: w.Locale, Props: w.Props, ExtraArgs: w.ExtraArgs,
	}
}

func digestOf(v any) string {
	text, _ := json.Marshal(v) // plain data
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
