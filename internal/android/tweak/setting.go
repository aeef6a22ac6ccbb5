package tweak

import (
	"context"
	"io"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/device"
)

// Rotate stops the sensor from turning the screen, and turns it by 0 to 3
// quarters. An app that fixes its own orientation stays as it is.
func Rotate(ctx context.Context, d *device.Device, turns int) error {
	const what = "turn the screen"
	_, err := run(ctx, d, what, "settings", "put", "system", "accelerometer_rotation", "0")
	if err == nil {
		_, err = run(ctx, d, what, "settings", "put", "system", "user_rotation", strconv.Itoa(turns))
	}
	return err
}

// SetMediaVolume sets the volume of music and video, in the Android's own steps: 15 on most. It takes Android 11.
func SetMediaVolume(ctx context.Context, d *device.Device, step int) error {
	_, err := run(ctx, d, "set the volume", "cmd", "media_session", "volume", "--stream", "3", "--set", strconv.Itoa(step))
	return err
}

// AirplaneMode reports whether airplane mode is on.
func AirplaneMode(ctx context.Context, d *device.Device) (bool, error) {
	said, err := run(ctx, d, "read airplane mode", "settings", "get", "global", "airplane_mode_on")
	return said == "1", err
}

// SetAirplaneMode turns airplane mode on or off. That cuts off a phone that is reached over Wi-Fi.
func SetAirplaneMode(ctx context.Context, d *device.Device, on bool) error {
	const what = "set airplane mode"
	said, err := run(ctx, d, what, "cmd", "connectivity", "airplane-mode", map[bool]string{true: "enable", false: "disable"}[on])
	if err != nil {
		return err
	}
	// A service without the command may say so and exit with 0.
	is, err := AirplaneMode(ctx, d)
	if err == nil && is != on {
		return failed(what, said)
	}
	return err
}

// DarkMode reports whether the dark theme is on.
func DarkMode(ctx context.Context, d *device.Device) (bool, error) {
	const what = "tell whether the dark theme is on"
	said, err := run(ctx, d, what, "cmd", "uimode", "night")
	if err == nil && said != "Night mode: yes" && said != "Night mode: no" {
		return false, failed(what, said)
	}
	return said == "Night mode: yes", err
}

// AddMedia puts a picture, or an .mp4 video, in the gallery under the last part of name.
func AddMedia(ctx context.Context, d *device.Device, content io.Reader, name string) error {
	folder := "/sdcard/Pictures/"
	if strings.EqualFold(path.Ext(name), ".mp4") {
		folder = "/sdcard/Movies/"
	}
	file, _, err := d.Push(ctx, content, folder, path.Base(name), 0o644)
	if err == nil {
		link := url.URL{Scheme: "file", Path: file}
		_, err = run(ctx, d, "add the file to the gallery", "am", "broadcast", "-a", "android.intent.action.MEDIA_SCANNER_SCAN_FILE", "-d", link.String())
	}
	return err
}
