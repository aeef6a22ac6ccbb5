package host

import (
	"os"
	"path"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// BinderNodes is how many nodes an Android needs to itself where there is no
// binderfs: binder, hwbinder and vndbinder.
const BinderNodes = 3

// Binder is how the kernel offers Android's calls between processes.
type Binder struct {
	// FS says that it has binderfs, with which each Android makes its own nodes.
	FS bool
	// Devices are the nodes under /dev otherwise, always in the same order.
	Devices []string
}

// Binder finds the kernel's binder. It fails if that is not enough for one
// Android, and is quick unless it does.
func (m Machine) Binder() (Binder, error) {
	if m.HasFilesystem("binder") {
		return Binder{FS: true}, nil
	}
	var b Binder
	for _, node := range m.List("/dev", "*binder*") {
		// Links lead into a binderfs, and the nodes called anbox are Waydroid's.
		info, err := os.Lstat(m.Path(node))
		if err == nil && info.Mode()&(os.ModeDir|os.ModeSymlink) == 0 && !strings.HasPrefix(path.Base(node), "anbox") {
			b.Devices = append(b.Devices, node)
		}
	}
	if len(b.Devices) >= BinderNodes {
		return b, nil
	}
	if m.Release() == "" {
		return b, unreadable("kernel", SysctlFile("kernel.osrelease"))
	}
	cause, fix := m.BinderFault(m.Kernel())
	return b, api.Errorf(api.CodeUnavailable, "Android cannot boot on this machine: %s (phones and `--runtime sim` need none). Fix: %s", cause, fix)
}

// BinderFault says why Binder failed, and gives a line for a shell that mends it.
func (m Machine) BinderFault(k Kernel) (cause, fix string) {
	switch module := k.Module("binder_linux", ""); {
	case module == Loadable:
		return "the kernel's binder module is not loaded", Apply
	case k.Config["ANDROID_BINDER_IPC"] == "y":
		return "the kernel has no binderfs, and needs a reboot with three nodes for each Android in its argument binder.devices",
			m.KernelArgument("binder.devices=binder1,binder2,binder3,binder4,binder5,binder6")
	case module == Present:
		return "the kernel has no binderfs, and its module was loaded with fewer than three nodes, which lasts until a reboot", Apply
	case m.KernelReplaced():
		return "the running kernel's modules are gone, as after an upgrade, and binder with them", "sudo reboot"
	}
	cause = "the kernel " + m.Release() + " has no binder"
	switch _, family := m.Distribution(); {
	case strings.Contains(strings.ToLower(m.Release()), "microsoft"): // WSL brings its own kernel
	case family == Ubuntu:
		return cause + " module", "sudo apt-get install linux-modules-extra-$(uname -r) && " + Apply
	case family == Debian:
		return cause + ", so boot Debian's standard one", "sudo apt-get install linux-image-$(dpkg --print-architecture)"
	case family == Arch:
		return cause + ", so boot linux-zen", "sudo pacman -S linux-zen"
	}
	return cause + ", so first boot one built with CONFIG_ANDROID_BINDER_IPC and CONFIG_ANDROID_BINDERFS", Apply
}
