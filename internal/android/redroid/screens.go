package redroid

import "github.com/superfarm/superfarm/api"

// ScreenOf returns the screen of the phone that a preset names: its panel's
// pixels, and a density that gives about the phone's layout. It reports false
// for "random", "none" and all else.
func ScreenOf(preset string) (api.ScreenSize, bool) {
	screen := func(width, height, dpi int) (api.ScreenSize, bool) {
		return api.ScreenSize{Width: width, Height: height, DPI: dpi}, true
	}
	switch preset {
	case "samsung-s23-ultra":
		return screen(1440, 3088, 600)
	case "samsung-s23", "samsung-s22", "samsung-s21-fe":
		return screen(1080, 2340, 480)
	case "samsung-a54", "samsung-a34":
		return screen(1080, 2340, 450)
	case "samsung-a53":
		return screen(1080, 2400, 450)
	case "samsung-a14", "samsung-m33":
		return screen(1080, 2408, 450)
	case "xiaomi-13", "xiaomi-12", "redmi-note-12", "redmi-note-11", "poco-x5-pro", "poco-f5", "vivo-v27", "asus-zenfone-9":
		return screen(1080, 2400, 440)
	case "oneplus-11", "oneplus-10-pro", "oppo-find-x5-pro":
		return screen(1440, 3216, 560)
	case "oneplus-9", "realme-gt":
		return screen(1080, 2400, 480)
	case "vivo-y36":
		return screen(1080, 2388, 440)
	case "sony-xperia-1-iv":
		return screen(1644, 3840, 630)
	case "sony-xperia-5-iv":
		return screen(1080, 2520, 420)
	case "nothing-phone-1":
		return screen(1080, 2400, 420)
	case "honor-90":
		return screen(1200, 2664, 520)
	case "nubia-redmagic-8-pro":
		return screen(1116, 2480, 480)
	case "fairphone-4":
		return screen(1080, 2340, 420)
	}
	return api.ScreenSize{}, false
}
