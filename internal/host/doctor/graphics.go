package doctor

import (
	"cmp"
	"errors"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/gpu"
)

func (e *exam) gpus() verdict {
	const software = "sf config set gpu.mode software"
	const slower = "so Androids render on the processor, at several times the cost; the fix says that this is meant"
	switch pool, err := gpu.Pool(e.cards, e.cfg.GPU, "", ""); {
	case err != nil && e.cfg.GPU.RenderNode != "":
		return fail("sf config unset gpu.render_node", "%v", err)
	case err != nil:
		return fail("sf config unset gpu.mode", "%v", err)
	case e.cfg.GPU.Mode == "software":
		return ok("gpu.mode is software")
	case len(e.cards) == 0:
		return warn(software, "none, %s", slower)
	case len(pool) == 0:
		return warn(software, "none that the mode %s takes (`sf host gpus` says why), %s", e.cfg.GPU.Mode, slower)
	default:
		var labels []string
		for _, card := range pool {
			labels = append(labels, gpu.Label(card))
		}
		return ok("%s", list(labels))
	}
}

func (e *exam) gpuAccess() verdict {
	pool, _ := gpu.Pool(e.cards, e.cfg.GPU, "", "")
	if len(pool) == 0 {
		return skip("no card is used")
	}
	for _, card := range pool {
		// Docker opens a card for an Android, but a relay runs as this user.
		switch relayed := gpu.Relayed(card); {
		case !e.Exists(card.Node):
			return fail("sudo udevadm trigger --action=add --subsystem-match=drm", "the kernel has %s, and /dev does not", card.Node)
		case relayed && !e.Exists("/dev/nvidiactl"):
			return fail("sudo nvidia-smi", "there is no /dev/nvidiactl, which the driver makes at its first use")
		case relayed && (!e.mayWrite(e.Path(card.Node)) || !e.mayWrite(e.Path("/dev/nvidiactl"))):
			return fail(`sudo usermod -aG render,video "$USER"`, "this user, and so the relay, may not open %s; after the fix, sign in again", gpu.Label(card))
		}
	}
	return ok("Androids can be given each card in use")
}

// nvidiaCards returns those of NVIDIA's cards that the settings could lead to.
func (e *exam) nvidiaCards() []api.GPU {
	pinned, err := gpu.Find(e.cards, e.cfg.GPU.RenderNode)
	return slices.DeleteFunc(slices.Clone(e.cards), func(card api.GPU) bool {
		return card.Vendor != "nvidia" || err == nil && card != pinned || !slices.Contains([]string{"auto", "balanced", "dgpu", "nvidia"}, e.cfg.GPU.Mode)
	})
}

// withNVIDIA makes a check of one that is about NVIDIA's cards. Its failure is
// a warning if Androids can start without them.
func withNVIDIA(judge func(*exam) verdict) func(*exam) verdict {
	return func(e *exam) verdict {
		if len(e.nvidiaCards()) == 0 {
			return skip("no NVIDIA card is to be used")
		}
		v := judge(e)
		pool, err := gpu.Pool(e.cards, e.cfg.GPU, "", "")
		if v.status == api.CheckFail && err == nil && !slices.ContainsFunc(pool, gpu.Relayed) {
			v.status = api.CheckWarn
		}
		return v
	}
}

func (e *exam) installNVIDIA() string {
	if _, family := e.Distribution(); family == host.Ubuntu {
		return "sudo ubuntu-drivers install"
	}
	return e.Install("nvidia-driver nvidia-vulkan-icd", names{
		host.Fedora: "akmod-nvidia", host.Arch: "nvidia-open-dkms nvidia-utils", host.SUSE: "nvidia-open-driver-G06-signed-kmp-default nvidia-gl-G06",
	})
}

func (e *exam) nvidiaDriver() verdict {
	for _, card := range e.nvidiaCards() {
		switch {
		case card.Driver == "vfio-pci": // it belongs to a virtual machine
		case !gpu.Relayed(card):
			return fail(e.installNVIDIA(), "the driver of %s is %s; the relay needs NVIDIA's own, and a reboot into it", gpu.Label(card), cmp.Or(card.Driver, "not loaded"))
		case card.Node == "":
			return fail("sudo modprobe nvidia-drm modeset=1", "%s has no render node", gpu.Label(card))
		}
	}
	// Some drivers let only root read this.
	if e.Text("/sys/module/nvidia_drm/parameters/modeset") == "N" {
		return warn(e.KernelArgument("nvidia-drm.modeset=1"), "nvidia-drm runs without modeset, and may not share buffers until the fix and a reboot")
	}
	return ok("version %s", cmp.Or(e.Text("/sys/module/nvidia/version"), "unknown"))
}

func (e *exam) nvidiaICD() verdict {
	err := gpu.CheckICD(e.cfg.GPU.NVIDIA)
	if err == nil {
		return ok("%s", e.cfg.GPU.NVIDIA.ICD)
	}
	for _, dir := range []string{"/usr/share/vulkan/icd.d", "/etc/vulkan/icd.d"} {
		for _, manifest := range slices.Backward(e.List(dir, "nvidia_icd*.json")) { // x86_64 before i686
			if manifest != e.cfg.GPU.NVIDIA.ICD {
				return fail("sf config set gpu.nvidia.icd "+adb.Quote(manifest), "%v", err)
			}
		}
	}
	return fail(e.installNVIDIA(), "%v", err)
}

func (e *exam) nvidiaRuntime() verdict {
	return supplied("runtime_dir", e.cfg.GPU.NVIDIA.RuntimeDir, gpu.CheckRuntime(e.cfg.GPU.NVIDIA))
}

// supplied judges a folder that the user fills, given what it lacks.
func supplied(setting, dir string, lacks error) verdict {
	switch {
	case lacks == nil:
		return ok("%s", dir)
	case errors.Is(lacks, gpu.ErrTooStrict):
		return fail("chmod -R a+rx "+adb.Quote(dir), "%v", lacks)
	}
	return fail("sf config set gpu.nvidia."+setting+" FOLDER", "%v", lacks)
}

func (e *exam) nvidiaRelay() verdict {
	cfg := e.cfg.GPU.NVIDIA
	switch v := supplied("relay_dir", cfg.RelayDir, gpu.CheckRelay(cfg)); {
	case v.fix != "":
		return v
	case !e.mayWrite(existing(cfg.SocketDir)):
		return fail(host.Apply, "this user may not make the relay's socket in %s", cfg.SocketDir)
	case cfg.IsolateCards && len(e.nvidiaCards()) > 1 && !e.Exists("/usr/share/vulkan/implicit_layer.d/VkLayer_MESA_device_select.json"):
		return warn(e.Install("mesa-vulkan-drivers", names{host.Arch: "vulkan-mesa-implicit-layers", host.SUSE: "Mesa-vulkan-device-select"}),
			"without Mesa's device-select layer, a relay may render on another card than its own")
	default:
		return v
	}
}
