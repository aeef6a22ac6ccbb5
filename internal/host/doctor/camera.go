package doctor

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/config"
)

const applyHost = "sf host apply"

// cameraChecks are made only on a farm whose settings call for them.
func (e *exam) cameraChecks() group {
	g, camera := group{title: "Camera"}, e.cfg.Media.Camera
	if camera.Enabled && e.os == "linux" {
		g.checks = []check{
			{"camera_devices", "Video devices", api.NeedExtras, (*exam).cameraDevices},
			{"camera_access", "Video device access", api.NeedExtras, (*exam).cameraAccess},
			{"camera_overlay", "Camera HAL", api.NeedExtras, (*exam).cameraOverlay},
		}
	}
	if camera.Enabled || camera.RTMPAllowRemote {
		g.checks = append(g.checks, check{"rtmp_exposure", "RTMP exposure", api.NeedExtras, (*exam).rtmpExposure})
	}
	return g
}

func (e *exam) cameraModule() verdict {
	switch presence := e.kernel.Module(host.CameraModule, ""); {
	case presence == host.Present:
		return ok("v4l2loopback is loaded")
	case !e.cfg.Media.Camera.Enabled:
		return skip("no virtual camera is asked for")
	case e.os != "linux":
		return skip("only on Linux")
	case presence == host.Loadable:
		return warn(applyHost, "media.camera.enabled is on, and v4l2loopback is not loaded")
	}
	return warn(e.InstallCameraModule(), "media.camera.enabled is on, and v4l2loopback is not installed")
}

func (e *exam) cameraDevices() verdict {
	camera := e.cfg.Media.Camera
	numbers := camera.Devices()
	var missing []int
	for _, number := range numbers {
		switch exists, loopback := e.VideoDevice(number); {
		case !exists:
			missing = append(missing, number)
		case !loopback:
			return warn("sf config set media.camera.device_base "+strconv.Itoa(number), "%s is a real camera, which the farm will not write to", config.VideoDevice(number))
		}
	}
	switch {
	case len(numbers) < camera.Slots:
		return warn("sf config unset media.camera.device_base", "video devices end at %d, so only %d of the %d slots can have one", config.LastVideoDevice, len(numbers), camera.Slots)
	case len(missing) == 0:
		return ok("Androids 1 to %d have %s to %s", len(numbers), config.VideoDevice(numbers[0]), config.VideoDevice(numbers[len(numbers)-1]))
	case len(numbers)-len(missing) >= host.CameraDevicesAtLoad && e.CameraControl() == "":
		return warn("sf config set media.camera.slots 8", "Androids from %d on have no video device; more than 8 take v4l2loopback and v4l2loopback-ctl of version 0.13 or later",
			missing[0]-camera.DeviceBase)
	}
	return warn(applyHost, "%d of the %d slots have no video device, the first being %s", len(missing), len(numbers), config.VideoDevice(missing[0]))
}

func (e *exam) cameraAccess() verdict {
	v := skip("there is no video device yet")
	for _, number := range e.cfg.Media.Camera.Devices() {
		if _, loopback := e.VideoDevice(number); !loopback {
			continue
		}
		if node := config.VideoDevice(number); !e.mayWrite(e.Path(node)) {
			return warn(applyHost, "this user, and so the daemon, may not write to %s", node)
		}
		v = ok("this user may write to each")
	}
	return v
}

func (e *exam) cameraOverlay() verdict {
	version := e.cfg.Android.DefaultVersion
	dir := e.cfg.CameraOverlay(string(e.home), version)
	entries, _ := os.ReadDir(dir) // one that cannot be read is as good as empty
	if !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return !strings.HasPrefix(entry.Name(), ".") }) {
		return warn("sf camera install-hal SELECTOR", "stock redroid has no camera HAL and no microphone, and %s is empty; "+
			"before the fix, put your own build for Android %s there, as docs/camera.md describes", dir, version)
	}
	return ok("%s has an overlay for Android %s; `sf image ls` shows whether it is built in, and `sf selftest` whether Android lists a camera", dir, version)
}

func (e *exam) rtmpExposure() verdict {
	if bind := e.cfg.Media.Camera.RTMPBind; !isLoopback(bind) {
		return warn("sf config unset media.camera.rtmp_bind", "RTMP listens on %s while it plays; it asks for the stream key, but sends that and the stream unencrypted", bind)
	}
	return ok("only this machine reaches RTMP")
}
