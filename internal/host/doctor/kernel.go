package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/setup"
)

func (e *exam) architecture() verdict {
	const androidPage = 4096
	switch {
	case e.arch != "amd64" && e.arch != "arm64":
		return fail(simulate, "redroid has images for amd64 and arm64, and this is %s", e.arch)
	case e.pageSize == androidPage:
		return ok("%s", e.arch)
	}
	fix := simulate
	if e.Exists("/boot/firmware/kernel8.img") {
		fix = `printf '\n[all]\nkernel=kernel8.img\n' | sudo tee -a /boot/firmware/config.txt`
	}
	return fail(fix, "the kernel has pages of %d KiB; redroid needs one with pages of 4 KiB to be booted", e.pageSize>>10)
}

func (e *exam) instructions() verdict {
	info := e.Fields("/proc/cpuinfo", ":")
	has := strings.Fields(info["flags"] + " " + info["Features"])
	// Android's ABIs take these for granted.
	wanted := map[string][]string{"amd64": {"ssse3", "sse4_1", "sse4_2", "popcnt"}, "arm64": {"fp", "asimd"}}[e.arch]
	lacks := without(wanted, has)
	switch {
	case len(has) == 0 || len(wanted) == 0:
		return skip("the processor does not list it")
	case len(lacks) == 0:
		return ok("%s", list(wanted))
	case slices.Contains(has, "hypervisor"):
		return fail(`virt-xml VM_NAME --edit --cpu host-passthrough`,
			"the virtual processor lacks %s; on the hypervisor, give this machine the host's own kind (the fix is for libvirt)", list(lacks))
	}
	return fail(simulate, "the processor lacks %s, which Android needs", list(lacks))
}

func (e *exam) threads() verdict {
	switch n := e.Threads(); {
	case n == 0:
		return skip("the kernel does not list them")
	case float64(n) < e.cfg.Resources.CPUs:
		return warn(fmt.Sprintf("sf config set resources.cpus %d", n), "%d, fewer than the %g that resources.cpus gives one Android", n, e.cfg.Resources.CPUs)
	case n < 4 && e.cfg.Android.FPS > 10:
		return warn("sf config set android.fps 10", "%d, enough for an Android or two; fewer frames cost less", n)
	default:
		return ok("%d", n)
	}
}

func (e *exam) kernelVersion() verdict {
	if e.os != "linux" {
		return fail(simulate, "Androids in containers need Linux, and this is %s", e.os)
	}
	version := make([]int, 2)
	if _, err := fmt.Sscanf(e.Release(), "%d.%d", &version[0], &version[1]); err != nil {
		return fail("sudo mount -t proc proc /proc", "/proc does not tell it")
	}
	// The sidecar refuses packets before routing, which came with 5.9.
	if slices.Compare(version, []int{5, 9}) < 0 {
		return fail(e.installKernel(), "%s; install and boot 5.9 or later, which may take a newer release of the distribution", e.Release())
	}
	if name, _ := e.Distribution(); name != "" {
		return ok("%s, %s", e.Release(), name)
	}
	return ok("%s", e.Release())
}

func (e *exam) installKernel() string {
	return e.Install("linux-image-$(dpkg --print-architecture)", names{host.Ubuntu: "linux-generic", host.Fedora: "kernel", host.Arch: "linux-zen", host.SUSE: "kernel-default"})
}

// names are those of a package in the families that differ from Debian.
type names = map[host.Family]string

func (e *exam) binder() verdict {
	switch binder, err := e.Binder(); {
	case err != nil:
		cause, fix := e.BinderFault(e.kernel)
		return fail(fix, "%s", cause)
	case binder.FS:
		return ok("binderfs")
	case len(binder.Devices) < 2*host.BinderNodes:
		_, fix := e.BinderFault(e.kernel)
		return warn(fix, "no binderfs, and nodes for only one Android at a time; more come with the fix and a reboot")
	default:
		return ok("no binderfs, and nodes for %d Androids", len(binder.Devices)/host.BinderNodes)
	}
}

// module is one of setup.Modules that no Android runs without.
type module struct {
	name   string
	option string // in the kernel's configuration
	// netd says that Android's network service uses it, and not the sidecar.
	netd bool
}

func (e *exam) modules(modules ...module) verdict {
	found, vital := map[host.Presence][]string{}, false
	for _, m := range modules {
		presence := e.kernel.Module(m.name, m.option)
		found[presence] = append(found[presence], m.name)
		vital = vital || presence == host.Absent && !m.netd
	}
	switch absent, loadable := list(found[host.Absent]), found[host.Loadable]; {
	case absent != "" && e.KernelReplaced():
		return fail("sudo reboot", "the running kernel's modules are gone, as after an upgrade, and %s with them", absent)
	case vital:
		return fail(e.installKernel(), "the kernel has no %s; boot the distribution's own", absent)
	case absent != "":
		return warn(e.Install("linux-image-$(dpkg --print-architecture)", names{
			host.Ubuntu: "linux-modules-extra-$(uname -r)", host.Fedora: "kernel-modules-extra", host.Arch: "linux-zen", host.SUSE: "kernel-default",
		}), "the kernel has no %s, without which Android's network service may not start", absent)
	case len(found[host.Unknown]) > 0:
		return skip("the kernel shows neither its modules nor its configuration")
	case len(loadable) > 0 && e.autoload().fix != "":
		return fail("sudo modprobe -a "+strings.Join(loadable, " "), "not loaded, and the kernel cannot load them itself: %s", list(loadable))
	case len(loadable) > 0:
		return ok("installed, and loaded when needed")
	}
	return ok("present")
}

func (e *exam) tun() verdict {
	v := e.modules(module{name: "tun", option: "TUN"})
	if v.fix == "" && !e.Exists("/dev/net/tun") {
		return fail("sudo modprobe tun", "there is no /dev/net/tun, which each Android's sidecar is given")
	}
	return v
}

func (e *exam) veth() verdict {
	return e.modules(module{name: "veth", option: "VETH"}, module{name: "bridge", option: "BRIDGE"})
}

var firewallModules = []module{
	{"nf_tables", "NF_TABLES", false},
	{"nf_conntrack", "NF_CONNTRACK", false},
	{"nf_nat", "NF_NAT", false},
	{"nft_ct", "NFT_CT", false},
	{"nft_chain_nat", "NFT_NAT", false},
	{"nft_masq", "NFT_MASQ", false},
	{"nft_redir", "NFT_REDIR", false},
	{"nft_reject_inet", "NFT_REJECT_INET", false},
	{"iptable_filter", "IP_NF_FILTER", true},
	{"iptable_nat", "IP_NF_NAT", true},
	{"iptable_mangle", "IP_NF_MANGLE", true},
	{"iptable_raw", "IP_NF_RAW", true},
	{"ip6table_filter", "IP6_NF_FILTER", true},
	{"ip6table_mangle", "IP6_NF_MANGLE", true},
	{"ip6table_raw", "IP6_NF_RAW", true},
}

func (e *exam) netfilter() verdict {
	v := e.modules(firewallModules...)
	if v.fix == "" && slices.Contains(strings.Fields(e.Text("/proc/cmdline")), "ipv6.disable=1") {
		return fail(e.KernelArgument("ipv6.disable=0"), "the kernel was booted with ipv6.disable=1, and Android needs IPv6 even where no network has it; take that argument out, and reboot")
	}
	return v
}

func (e *exam) autoload() verdict {
	file := host.SysctlFile("kernel.modprobe")
	restore := "sudo sysctl -w kernel.modprobe=" + cmp.Or(e.Program("modprobe"), "/sbin/modprobe")
	switch program := e.Text(file); {
	case !e.Exists(file):
		return skip("the kernel has no modules")
	case e.Text(host.SysctlFile("kernel.modules_disabled")) == "1":
		return warn(host.Apply, "kernel.modules_disabled is set, so the farm's modules must be loaded early in the next boot")
	case program == "":
		return warn(restore, "kernel.modprobe is blank, as an unshielded Android leaves it, so no module loads by itself")
	case !e.Exists(program) && e.Program("modprobe") == "":
		return warn(e.Install("kmod", nil), "kernel.modprobe names %s, which is not installed", program)
	case !e.Exists(program):
		return warn(restore, "kernel.modprobe names %s, which does not exist", program)
	default:
		return ok("%s", program)
	}
}

func (e *exam) forwarding() verdict {
	// Left to Docker, which closes the FORWARD chain only if it turns this on itself.
	switch value := e.Text(host.SysctlFile("net.ipv4.ip_forward")); {
	case value == "":
		return skip("the kernel does not tell")
	case value != "0":
		return ok("on")
	case e.dockerUsesNftables():
		return fail("echo net.ipv4.ip_forward=1 | sudo tee /etc/sysctl.d/99-forward.conf && sudo sysctl --system && "+e.dockerService("restart"),
			"off, and with its nftables backend Docker neither turns it on nor makes a network without it; the fix makes this machine a router, so have its firewall drop what it should not forward")
	case e.docker.state == answering:
		return fail(e.dockerService("restart"), `off, so no Android reaches the network; Docker turns it on as it starts, unless its "ip-forward" is false`)
	}
	return skip("off until Docker starts")
}

func (e *exam) cgroups() verdict {
	version, enabled := 2, strings.Fields(e.Text("/sys/fs/cgroup/cgroup.controllers"))
	wanted := []string{"cpu", "cpuset", "memory", "pids"}
	if !e.Exists("/sys/fs/cgroup/cgroup.controllers") {
		version, enabled = 1, slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return !e.Exists("/sys/fs/cgroup/" + name + "/tasks") })
	}
	switch lacks := without(wanted, enabled); {
	case version == 1 && len(enabled) == 0:
		return fail("sudo mount -t cgroup2 none /sys/fs/cgroup", "none are mounted, and Docker needs them")
	case len(lacks) > 0:
		return warn(e.KernelArgument("cgroup_enable="+strings.Join(lacks, " cgroup_enable=")), "version %d without %s, so those limits do not hold until the fix and a reboot", version, list(lacks))
	case version == 2 && !e.Exists("/proc/pressure/memory"):
		// Version 1 has pressure events of its own, which lmkd falls back to.
		return warn(e.KernelArgument("psi=1"), "version 2 without pressure stall information, so Android's lmkd exits and booting may stall; "+
			"the fix needs a reboot, and a kernel built with CONFIG_PSI")
	}
	return ok("version %d", version)
}

// limits judges those of setup.Limits that have part in their names.
func (e *exam) limits(part string) verdict {
	var low []string
	seen := 0
	for _, limit := range setup.Limits {
		switch value, known := e.Number(host.SysctlFile(limit.Name)); {
		case !strings.Contains(limit.Name, part) || !known:
		case value < limit.Min:
			low = append(low, fmt.Sprintf("%s is %d, not %d", limit.Name, value, limit.Min))
		default:
			seen++
		}
	}
	switch {
	case len(low) > 2:
		return warn(host.Apply, "low for tens of Androids: %s; and %d more", low[0], len(low)-1)
	case len(low) > 0:
		return warn(host.Apply, "low for tens of Androids: %s", strings.Join(low, "; "))
	case seen == 0:
		return skip("the kernel does not tell")
	}
	return ok("high enough")
}

func (e *exam) pids() verdict {
	// Before Linux 6.14 a container has no limit of its own.
	const androids = 65535
	if value, _ := e.Number(host.SysctlFile("kernel.pid_max")); value != androids {
		return e.limits("kernel.")
	}
	version := e.cfg.Android.DefaultVersion
	fix := fmt.Sprintf("sf config set android.images.%s.base redroid/redroid:%[1]s.0.0_64only-latest", version)
	if slices.Contains([]string{"9", "10", "11"}, version) {
		fix = "sf config set android.default_version 13 && sf config set android.images.13.base redroid/redroid:13.0.0_64only-latest"
	}
	return warn(fix, "an Android that runs 32-bit apps has set kernel.pid_max to %d for the whole host; a 64-bit image does not", androids)
}

func (e *exam) secureBoot() verdict {
	// Four bytes of attributes come before the value.
	if !strings.HasSuffix(e.Text("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"), "\x01") {
		return ok("off")
	}
	var unloaded []string
	for _, name := range []string{"binder_linux", "v4l2loopback", "nvidia"} {
		if e.kernel.Module(name, "") == host.Loadable && e.kernel.Added(name) {
			unloaded = append(unloaded, name)
		}
	}
	if len(unloaded) == 0 {
		return ok("on, and in no module's way")
	}
	key := "/var/lib/dkms/mok.pub"
	switch _, family := e.Distribution(); family {
	case host.Ubuntu:
		key = "/var/lib/shim-signed/mok/MOK.der"
	case host.Fedora:
		key = "/etc/pki/akmods/certs/public_key.der"
	}
	return warn("sudo mokutil --import "+key, "on, so %s, built on this machine, may not load until the fix and a reboot have enrolled the signing key", list(unloaded))
}

func (e *exam) securityModules() verdict {
	switch apparmor := e.Text("/sys/module/apparmor/parameters/enabled") == "Y"; {
	case e.Text("/sys/fs/selinux/enforce") == "1":
		return fail("sudo setenforce 0 && sudo sed -i 's/^SELINUX=enforcing/SELINUX=permissive/' /etc/selinux/config",
			"SELinux is enforcing, under which redroid does not boot; the fix ends its protection of the whole machine")
	case apparmor && e.Program("apparmor_parser") == "":
		return warn(e.Install("apparmor", names{host.SUSE: "apparmor-parser"}), "AppArmor is on without apparmor_parser, so Docker may start no sidecar")
	case apparmor:
		return ok("AppArmor")
	case e.Exists("/sys/fs/selinux/enforce"):
		return ok("SELinux is permissive")
	}
	return ok("neither SELinux nor AppArmor")
}

func list(words []string) string { return strings.Join(words, ", ") }

func without(words, these []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(these, word) })
}
