package config

import (
	"os"
	"path/filepath"
	"strconv"
)

// LastVideoDevice is the highest number that Linux gives a video device.
const LastVideoDevice = 255

// VideoDevice returns the path of a video device, on the host and in an Android.
func VideoDevice(number int) string { return "/dev/video" + strconv.Itoa(number) }

// Device returns the number of an Android's video device, if its id has a slot.
func (c Camera) Device(id int) (number int, ok bool) {
	number = c.DeviceBase + id
	return number, id >= 1 && id <= c.Slots && number <= LastVideoDevice
}

// Devices returns the numbers of all the slots, in order.
func (c Camera) Devices() (numbers []int) {
	for id := 1; id <= c.Slots; id++ {
		if number, ok := c.Device(id); ok {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// CameraOverlay returns the folder of the camera HAL for a version of Android,
// which need not exist. A HAL fits one version, so media.camera.hal_overlay
// counts for another than the default only through a folder of that name in it.
func (c *Config) CameraOverlay(home, version string) string {
	if dir := c.Media.Camera.HALOverlay; dir != "" {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(home, dir)
		}
		if _, err := os.Stat(filepath.Join(dir, version)); err == nil {
			return filepath.Join(dir, version)
		}
		if version == c.Android.DefaultVersion {
			return dir
		}
	}
	return filepath.Join(home, "overlays", "camera", version)
}
