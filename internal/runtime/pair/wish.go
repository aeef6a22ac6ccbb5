package pair

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
)

// Wish is what an Android's owner decides wherever it runs: its spec, filled in
// from the settings. Digests of it are stored, so a new field must be omitzero,
// or an upgrade would call every Android stale.
type Wish struct {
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

	Resources config.Resources `json:"resources"`
}

// Honoured returns the fields of api.Spec that a Wish and an exit.Want take up, but for swap and gateways.
func Honoured() []string {
	return []string{
		"android_version", "width", "height", "dpi", "fps", "image", "data_volume", "extra_boot_args", "extra_props",
		"resources.cpus", "resources.memory_mb", "network.vpn_profile", "network.proxy", "network.proxy_credentials", "network.killswitch",
		"device.profile", "device.android_id", "device.serial", "device.props", "device.locale", "device.timezone", "device.geo",
	}
}

// WishFor fills in a plan.
func WishFor(plan runtime.Plan, cfg *config.Config) Wish {
	spec := plan.Spec
	w := Wish{
		Version: plan.Version, Image: spec.Image, Source: cfg.Android.Images[plan.Version], Volume: plan.Volume,
		Screen: plan.Screen, Serial: plan.Serial, AndroidID: spec.Device.AndroidID,
		Locale:   cmp.Or(spec.Device.Locale, cfg.Device.Locale),
		Timezone: cmp.Or(spec.Device.Timezone, cfg.Device.Timezone),
		Geo:      cmp.Or(spec.Device.Geo, cfg.Device.Geo),
		Props:    Merged(cfg.Android.ExtraProps, cfg.Device.ExtraProps, spec.ExtraProps, spec.Device.Props),

		ExtraArgs: slices.Concat(cfg.Android.ExtraBootArgs, spec.ExtraBootArgs),
		Resources: resourcesFor(spec.Resources, cfg.Resources),
	}
	if cfg.Device.RandomizeAndroidID {
		w.AndroidID = plan.AndroidID
	}
	return w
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

// Merged returns all the entries of some maps. Of two with one key the later counts.
func Merged(all ...map[string]string) map[string]string {
	sum := map[string]string{}
	for _, m := range all {
		maps.Copy(sum, m)
	}
	return sum
}

// Boot returns the boot arguments, but for those of the image and the card.
func (w Wish) Boot() redroid.Boot {
	return redroid.Boot{
		Screen: w.Screen, FPSProperty: w.Source.FPSProperty, Serial: w.Serial, Locale: w.Locale, Props: w.Props, ExtraArgs: w.ExtraArgs,
	}
}

// Digest tells plain data from any other.
func Digest(v any) string {
	text, _ := json.Marshal(v)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
