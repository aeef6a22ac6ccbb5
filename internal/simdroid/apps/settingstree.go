package apps

import (
	"cmp"
	"fmt"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// settingsTree returns all of Settings, in the order of Android 12.
func settingsTree(c *ui.Context) entry {
	page := func(icon, title, summary string, entries ...entry) entry {
		return entry{icon: icon, title: title, summary: summary, entries: entries}
	}
	fact := func(title, summary string) entry { return entry{title: title, summary: summary} }
	flag := func(title, namespace, key, unset string) entry {
		return entry{title: title, toggle: &toggle{namespace, key, "1", "0", unset}}
	}
	var apps []entry
	for _, m := range c.Apps() {
		apps = append(apps, fact(m.Label, m.Package))
	}
	screen := c.Screen()

	return page("", "Settings", "",
		page("wifi", "Network & internet", "Mobile, Wi‑Fi, hotspot",
			flag("Wi‑Fi", "global", "wifi_on", "1"),
			flag("Airplane mode", "global", "airplane_mode_on", "0")),
		page("devices", "Connected devices", "Bluetooth, pairing", flag("Use Bluetooth", "global", "bluetooth_on", "0")),
		page("apps", "Apps", "Recent apps, default apps", apps...),
		page("notifications", "Notifications", "Notification history, conversations",
			flag("Notification dot on app icon", "secure", "notification_badging", "1")),
		page("battery", "Battery", "Battery Saver, percentage",
			flag("Battery Saver", "global", "low_power", "0"),
			flag("Battery percentage", "system", "status_bar_show_battery_percent", "0")),
		page("storage", "Storage", "Storage manager", flag("Storage manager", "secure", "automatic_storage_manager_enabled", "0")),
		page("sound", "Sound & vibration", "Volume, haptics, Do Not Disturb",
			flag("Touch sounds", "system", "sound_effects_enabled", "1"),
			flag("Touch feedback", "system", "haptic_feedback_enabled", "1")),
		page("display", "Display", "Dark theme, font size, brightness",
			entry{title: "Dark theme", toggle: &toggle{"secure", "ui_night_mode", "2", "1", "1"}},
			entry{title: "Large text", toggle: &toggle{"system", "font_scale", "1.3", "1.0", "1.0"}},
			flag("Adaptive brightness", "system", "screen_brightness_mode", "0"),
			flag("Auto-rotate screen", "system", "accelerometer_rotation", "0")),
		page("accessibility", "Accessibility", "Display, interaction, audio", flag("Mono audio", "system", "master_mono", "0")),
		page("security", "Security", "Screen lock, app pinning", flag("App pinning", "system", "lock_to_app_enabled", "0")),
		page("privacy", "Privacy", "Permissions, personal data", flag("Show clipboard access", "secure", "clipboard_show_access_notifications", "1")),
		page("location", "Location", "Location services",
			entry{title: "Use location", toggle: &toggle{"secure", "location_mode", "3", "0", "3"}}),
		page("safety", "Safety & emergency", "Emergency SOS, alerts", flag("Use Emergency SOS", "secure", "emergency_gesture_enabled", "1")),
		page("accounts", "Passwords & accounts", "Saved passwords, synced accounts", fact("Accounts", "None")),
		page("system", "System", "Languages, gestures, time, backup",
			page("web", "Languages & input", "", fact("Languages", "English (United States)")),
			page("time", "Date & time", c.Now().Format("GMT-07:00"),
				flag("Set time automatically", "global", "auto_time", "1"),
				flag("Set time zone automatically", "global", "auto_time_zone", "1"),
				entry{title: "Use 24-hour format", toggle: &toggle{"system", "time_12_24", "24", "12", "24"}}),
			page("storage", "Backup", "", flag("Back up this device", "secure", "backup_enabled", "0"))),
		page("about", "About phone", "Simulated Android",
			fact("Device name", cmp.Or(c.Setting("global", "device_name"), "Simulated Android")),
			fact("Screen", fmt.Sprintf("%d × %d, %d dpi", screen.Dx(), screen.Dy(), c.Metrics().DPI)),
			fact("Simulated", "Super Farm imitates this device. No Android code runs on it.")),
	)
}
