package doctor

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/setup"
)

// install is Install for a tool that every system has.
func (e *exam) install(debian string, others names, brew, winget string) string {
	switch e.os {
	case "darwin":
		return "brew install " + brew
	case "windows":
		return "winget install " + winget
	}
	return e.Install(debian, others)
}

func (e *exam) adb() verdict {
	if named := e.cfg.ADB.Binary; named != "" {
		if _, err := e.lookPath(named); err != nil {
			return warn("sf config unset adb.binary", "adb.binary names %s, which is not a program, so no adb server can be started for phones", named)
		}
		return ok("%s", named)
	}
	if program, err := e.findADB(); err == nil {
		return ok("%s", program)
	}
	const tools = "android-tools"
	return warn(e.install("adb", names{host.Fedora: tools, host.Arch: tools, host.SUSE: tools}, "android-platform-tools", "Google.PlatformTools"),
		"not found; only phones on USB and emulators need it")
}

func (e *exam) scrcpy() verdict {
	if program, err := e.lookPath("scrcpy"); err == nil {
		return ok("%s", program)
	}
	if e.display() == "" {
		return skip("not found, and there is no desktop for it")
	}
	return warn(e.install("scrcpy", nil, "scrcpy", "Genymobile.scrcpy"), "not found; the farm needs none, but it shows an Android's screen in a window")
}

func (e *exam) ffmpeg() verdict {
	program, err := e.lookPath("ffmpeg")
	if _, unprobed := e.lookPath("ffprobe"); err == nil && unprobed != nil && e.cfg.Media.Camera.Enabled {
		return warn(e.install("ffmpeg", names{host.Fedora: "ffmpeg-free"}, "ffmpeg", "Gyan.FFmpeg"), "%s has no ffprobe beside it, which reads media files", program)
	}
	if err == nil {
		return ok("%s", program)
	}
	if !e.cfg.Media.Camera.Enabled {
		return skip("not found, and no virtual camera is asked for")
	}
	return warn(e.install("ffmpeg", names{host.Fedora: "ffmpeg-free"}, "ffmpeg", "Gyan.FFmpeg"), "not found, and media.camera.enabled is on")
}

func (e *exam) clock() verdict {
	synced, known := e.synced()
	switch {
	case !known:
		return skip("the system does not tell")
	case synced:
		return ok("synchronised")
	}
	fix := e.Install("chrony", nil)
	if e.Exists("/run/systemd/system") && (e.Exists("/usr/lib/systemd/systemd-timesyncd") || e.Exists("/lib/systemd/systemd-timesyncd") || e.Program("chronyd") != "") {
		fix = "sudo timedatectl set-ntp true"
	}
	return warn(fix, "not synchronised; when it drifts, certificates and VPN handshakes fail")
}

func (e *exam) display() string { return cmp.Or(e.getenv("WAYLAND_DISPLAY"), e.getenv("DISPLAY")) }

func (e *exam) desktop() verdict {
	display := e.display()
	number, isLocalX := strings.CutPrefix(display, ":")
	number, _, _ = strings.Cut(number, ".")
	switch {
	case e.os != "linux":
		return skip("only on Linux")
	case display == "":
		return skip("none, and the farm needs none")
	case isLocalX && !e.Exists("/tmp/.X11-unix/X"+number):
		return warn("unset DISPLAY", "$DISPLAY is %s, where no X server listens, so no window can open", display)
	}
	return ok("%s", display)
}

func (e *exam) user() verdict {
	switch {
	case e.uid != 0:
		return ok("not root")
	case e.getenv("SUDO_USER") != "":
		return warn("sf doctor", "root through sudo, which hides what your own user may not do; run it without")
	}
	fix := "useradd -m farm && su - farm"
	if _, exists := e.Fields("/etc/group", ":")["docker"]; exists {
		fix = "useradd -m -G docker farm && su - farm"
	}
	return warn(fix, "root; the daemon needs only an ordinary user in the group docker")
}

func (e *exam) hostSetup() verdict {
	var pending []string
	for _, step := range setup.Plan(e.Machine, setup.Wanted(e.cfg, e.uid), "").Steps {
		// The other steps have checks of their own.
		if step.Status == setup.Pending && slices.Contains([]string{"ksm", "swappiness", "zram"}, step.ID) {
			pending = append(pending, "performance."+step.ID)
		}
	}
	switch unit := path.Base(setup.BootUnit); {
	case !e.Exists("/run/systemd/system") && len(pending) > 0:
		return warn("sf host apply", "not applied yet: %s", list(pending))
	case !e.Exists("/run/systemd/system"):
		return skip("no systemd runs here, so run `sf host apply` after each boot")
	case !e.Exists(setup.BootUnit):
		return warn(host.Apply, "nothing loads the modules and raises the limits at boot")
	case len(pending) > 0:
		return warn(host.Apply, "not applied yet: %s", list(pending))
	case len(e.List("/etc/systemd/system/multi-user.target.wants", unit)) == 0:
		return warn("sudo systemctl enable --now "+unit, "%s is not enabled", unit)
	default:
		return ok("%s runs at boot", unit)
	}
}
