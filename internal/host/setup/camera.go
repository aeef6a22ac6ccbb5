package setup

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// cameraBuffers is what Android's HAL asks for from 30 frames a second, and twice the module's default.
const cameraBuffers = "4"

// Cameras is the video devices that a farm wants. With no slots it wants none.
type Cameras struct {
	Slots int `json:"slots"`
	Base  int `json:"base"`
}

// camera makes the devices that are missing, and gives them to the daemon's user.
// It never unloads the module, which another program may be using.
func (p planner) camera(s *Step) {
	presence := p.kernel.Module(host.CameraModule, "")
	if presence < host.Loadable {
		s.block("%s is not installed. Fix: %s", host.CameraModule, p.InstallCameraModule())
		return
	}
	var missing []int
	var unowned []string
	for _, number := range (config.Camera{Slots: p.Cameras.Slots, DeviceBase: p.Cameras.Base}).Devices() {
		node := config.VideoDevice(number)
		switch exists, loopback := p.VideoDevice(number); {
		case !exists:
			missing = append(missing, number)
		case !loopback:
			s.block("%s is a real camera; change media.camera.device_base", node)
			return
		default:
			if info, err := os.Stat(p.Path(node)); err == nil && ownerOf(info) != p.Owner {
				unowned = append(unowned, node)
			}
		}
	}
	made := p.makeCameras(s, missing, presence == host.Loadable)
	if made > 0 && p.Program("udevadm") != "" { // or udev would take them back
		p.run(s, "udevadm", "settle")
	}
	for _, number := range missing[:made] {
		unowned = append(unowned, config.VideoDevice(number))
	}
	if len(unowned) > 0 {
		p.run(s, "chown", append([]string{strconv.Itoa(p.Owner)}, unowned...)...)
	}
	switch {
	case made == len(missing):
	case presence == host.Present && !p.hasCameras():
		s.block("%s is loaded without the farm's devices; close what uses it, run `sudo modprobe -r %[1]s`, and try again", host.CameraModule)
	default:
		s.Note = fmt.Sprintf("Androids from %d on get no camera: %s makes %d devices as it loads, and more take v4l2loopback-ctl of version 0.13 or later",
			missing[made]-p.Cameras.Base, host.CameraModule, host.CameraDevicesAtLoad)
	}
}

func (p planner) hasCameras() bool {
	exists, _ := p.VideoDevice(p.Cameras.Base + 1)
	return exists
}

// makeCameras returns how many of the first numbers its actions make.
func (p planner) makeCameras(s *Step, numbers []int, load bool) (made int) {
	if load && len(numbers) > 0 {
		made = min(len(numbers), host.CameraDevicesAtLoad)
		list := strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers[:made]), "[]"), " ", ",")
		// Some distributions turn exclusive_caps on, under which a device cannot be reopened while an app reads it.
		p.run(s, "modprobe", host.CameraModule, "devices="+strconv.Itoa(made), "video_nr="+list, "max_buffers="+cameraBuffers,
			"exclusive_caps=0"+strings.Repeat(",0", made-1))
	}
	if p.CameraControl() == "" {
		return made
	}
	for _, number := range numbers[made:] {
		p.run(s, "v4l2loopback-ctl", "add", "-b", cameraBuffers, "-x", "0", config.VideoDevice(number))
	}
	return len(numbers)
}
