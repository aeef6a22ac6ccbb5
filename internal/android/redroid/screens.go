package redroid

import (
	"slices"

	"github.com/superfarm/superfarm/api"
)

// presets has each phone's pixels, and a density that gives about its layout.
var presets = []api.DeviceProfile{
	{Name: "asus-zenfone-9", Width: 1080, Height: 2400, DPI: 440},
	{Name: "fairphone-4", Width: 1080, Height: 2340, DPI: 420},
	{Name: "honor-90", Width: 1200, Height: 2664, DPI: 520},
	{Name: "nothing-phone-1", Width: 1080, Height: 2400, DPI: 420},
	{Name: "nubia-redmagic-8-pro", Width: 1116, Height: 2480, DPI: 480},
	{Name: "oneplus-10-pro", Width: 1440, Height: 3216, DPI: 560},
	{Name: "oneplus-11", Width: 1440, Height: 3216, DPI: 560},
	{Name: "oneplus-9", Width: 1080, Height: 2400, DPI: 480},
	{Name: "oppo-find-x5-pro", Width: 1440, Height: 3216, DPI: 560},
	{Name: "poco-f5", Width: 1080, Height: 2400, DPI: 440},
	{Name: "poco-x5-pro", Width: 1080, Height: 2400, DPI: 440},
	{Name: "realme-gt", Width: 1080, Height: 2400, DPI: 480},
	{Name: "redmi-note-11", Width: 1080, Height: 2400, DPI: 440},
	{Name: "redmi-note-12", Width: 1080, Height: 2400, DPI: 440},
	{Name: "samsung-a14", Width: 1080, Height: 2408, DPI: 450},
	{Name: "samsung-a34", Width: 1080, Height: 2340, DPI: 450},
	{Name: "samsung-a53", Width: 1080, Height: 2400, DPI: 450},
	{Name: "samsung-a54", Width: 1080, Height: 2340, DPI: 450},
	{Name: "samsung-m33", Width: 1080, Height: 2408, DPI: 450},
	{Name: "samsung-s21-fe", Width: 1080, Height: 2340, DPI: 480},
	{Name: "samsung-s22", Width: 1080, Height: 2340, DPI: 480},
	{Name: "samsung-s23", Width: 1080, Height: 2340, DPI: 480},
	{Name: "samsung-s23-ultra", Width: 1440, Height: 3088, DPI: 600},
	{Name: "sony-xperia-1-iv", Width: 1644, Height: 3840, DPI: 630},
	{Name: "sony-xperia-5-iv", Width: 1080, Height: 2520, DPI: 420},
	{Name: "vivo-v27", Width: 1080, Height: 2400, DPI: 440},
	{Name: "vivo-y36", Width: 1080, Height: 2388, DPI: 440},
	{Name: "xiaomi-12", Width: 1080, Height: 2400, DPI: 440},
	{Name: "xiaomi-13", Width: 1080, Height: 2400, DPI: 440},
}

// Presets returns the phones whose screens are known, sorted by name.
func Presets() []api.DeviceProfile { return slices.Clone(presets) }

// ScreenOf returns the screen of the phone that a preset names. It reports false
// for "random", "none" and all else.
func ScreenOf(preset string) (api.ScreenSize, bool) {
	for _, p := range presets {
		if p.Name == preset {
			return api.ScreenSize{Width: p.Width, Height: p.Height, DPI: p.DPI}, true
		}
	}
	return api.ScreenSize{}, false
}
