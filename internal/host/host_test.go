//go:build linux

package host_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/host"
	ht "github.com/superfarm/superfarm/internal/host/hosttest"
)

// The files of this machine must say what its system calls do.
func TestThisMachine(t *testing.T) {
	m := host.This()
	var name unix.Utsname
	var info unix.Sysinfo_t
	if unix.Uname(&name) != nil || unix.Sysinfo(&info) != nil {
		t.Fatal("no uname or sysinfo")
	}
	if want := unix.ByteSliceToString(name.Release[:]); m.Release() != want {
		t.Errorf("release %q, want %q", m.Release(), want)
	}
	total, available, err := m.Memory()
	if want := int(uint64(info.Totalram) * uint64(info.Unit) >> 20); err != nil || total != want || available <= 0 || available > total { //nolint:unconvert // narrower on some processors
		t.Errorf("%d MiB, %d available, %v; want %d", total, available, err, want)
	}
	var allowed unix.CPUSet
	if cpus, err := m.CPUs(); err != nil || unix.SchedGetaffinity(0, &allowed) != nil || len(cpus) < allowed.Count() || len(cpus) != m.Threads() {
		t.Errorf("%v, %v; this process may use %d", cpus, err, allowed.Count())
	}
	if kind := m.Filesystem("/proc/not/there"); kind != "proc" || !m.HasFilesystem("proc") {
		t.Errorf("/proc is on %q", kind)
	}
	if !slices.Contains(m.Addresses(), netip.MustParsePrefix("127.0.0.1/8")) {
		t.Errorf("no loopback in %v", m.Addresses())
	}
	routes, err := netlink.RouteList(nil, netlink.FAMILY_V4)
	if err != nil || len(routes) != len(m.Routes()) {
		t.Fatalf("routes %v, want %v (%v)", m.Routes(), routes, err)
	}
	for _, want := range routes {
		if !slices.ContainsFunc(m.Routes(), func(r host.Route) bool { return r.To.String() == want.Dst.String() }) {
			t.Errorf("no route to %v in %v", want.Dst, m.Routes())
		}
	}
}

func TestListenersOfThisMachine(t *testing.T) {
	m := host.This()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listed := func() bool {
		return slices.ContainsFunc(m.Listeners(), func(found host.Listener) bool {
			return found.At.String() == l.Addr().String() && m.Sockets(os.Getpid())[found.Inode]
		})
	}
	// The kernel's list can skip an entry while others come and go.
	for tries := 0; !listed(); tries++ {
		if tries == 10 {
			t.Fatalf("%v is not among %v", l.Addr(), m.Listeners())
		}
	}
	if l.Close(); listed() {
		t.Error("it is listed when closed")
	}
}

func TestListeners(t *testing.T) {
	m := ht.New(t, ht.Files{"/proc/net/tcp6": `  sl  local_address                         remote_address                        st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 00000000000000000000000001000000:0277 00000000000000000000000000000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 21040 1
   1: 0000000000000000FFFF00000100007F:1E14 00000000000000000000000000000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 21041 1
   2: 00000000000000000000000001000000:C350 00000000000000000000000001000000:0277 01 00000000:00000000 00:00000000 00000000  1000        0 21042 1
`})
	if got := fmt.Sprint(m.Listeners()); got != "[{[::1]:631 21040} {127.0.0.1:7700 21041}]" {
		t.Error(got)
	}
}

func TestFilesystem(t *testing.T) {
	m := ht.New(t, ht.Files{"/proc/self/mountinfo": `28 1 259:2 / / rw,relatime shared:1 - ext4 /dev/nvme0n1p2 rw
36 28 8:17 / /media/My\040Disk rw,noatime master:1 shared:7 - ntfs3 /dev/sdb1 rw
40 28 0:40 / /home rw - autofs systemd-1 rw
41 40 0:41 / /home rw - nfs4 nas:/home rw
`})
	for path, want := range map[string]string{"/": "ext4", "/homework": "ext4", "/home": "nfs4", "/home/a/b": "nfs4", "/media/My Disk/farm": "ntfs3"} {
		if got := m.Filesystem(path); got != want {
			t.Errorf("%s is on %q, want %s", path, got, want)
		}
	}
}

func TestDistributionChoosesTheInstaller(t *testing.T) {
	for release, want := range map[string]string{
		"ID=debian\n": "sudo apt-get install adb",
		"ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n":               "sudo apt-get install adb-u",
		"ID=\"rocky\"\r\nID_LIKE=\"rhel centos fedora\"\r\n":      "sudo dnf install tools",
		"ID=manjaro\nID_LIKE=arch\n":                              "sudo pacman -S adb",
		"ID=\"opensuse-tumbleweed\"\nID_LIKE=\"opensuse suse\"\n": "sudo zypper install adb",
	} {
		m := ht.New(t, ht.Files{"/usr/lib/os-release": release})
		if got := m.Install("adb", map[host.Family]string{host.Ubuntu: "adb-u", host.Fedora: "tools"}); got != want {
			t.Errorf("%q: %s, want %s", release, got, want)
		}
	}
}

// The fix is run, up to the boot loader's own program, on a copy of its file.
func TestKernelArgumentEditsTheBootLoadersFile(t *testing.T) {
	for file, texts := range map[string][2]string{
		"/etc/default/grub":          {"GRUB_CMDLINE_LINUX_DEFAULT=\"quiet\"\nGRUB_CMDLINE_LINUX=\"ro\"\n", "GRUB_CMDLINE_LINUX_DEFAULT=\"quiet\"\nGRUB_CMDLINE_LINUX=\"a.b=c,d ro\""},
		"/boot/firmware/cmdline.txt": {"console=tty1 rootwait\n", "console=tty1 rootwait a.b=c,d"},
		"/etc/kernel/cmdline":        {"rw\n", "rw a.b=c,d"},
	} {
		m := ht.New(t, ht.Files{file: texts[0]})
		edit, _, _ := strings.Cut(m.KernelArgument("a.b=c,d"), " && ")
		edit, found := strings.CutSuffix(strings.TrimPrefix(edit, "sudo "), " "+file)
		if !found || !strings.HasPrefix(edit, "sed ") {
			t.Fatalf("%s: %s", file, edit)
		}
		if out, err := exec.CommandContext(t.Context(), "sh", "-c", edit+` "$0"`, m.Path(file)).CombinedOutput(); err != nil || m.Text(file) != texts[1] {
			t.Errorf("%s: %v %s\n%s", edit, err, out, m.Text(file))
		}
	}
}

const release = "/proc/sys/kernel/osrelease"

func TestModules(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, "CONFIG_TUN=y\n# CONFIG_VETH is not set\nCONFIG_ZRAM=m\n")
	w.Close()
	k := ht.New(t, ht.Files{
		release: "6.8.0\n", "/proc/config.gz": packed.String(),
		"/proc/modules":                      "nf_tables 376832 1 nft_ct, Live 0x0000000000000000\n",
		"/lib/modules/6.8.0/modules.builtin": "kernel/net/bridge/bridge.ko\n",
		"/lib/modules/6.8.0/modules.dep":     "kernel/net/netfilter/nf_tables.ko.zst: kernel/lib/libcrc32c.ko.zst\nupdates/dkms/nvidia-drm.ko.xz:\n",
	}).Kernel()
	for module, want := range map[[2]string]host.Presence{
		{"tun", "TUN"}: host.Present, {"veth", "VETH"}: host.Absent, {"zram", "ZRAM"}: host.Absent,
		{"nf_tables"}: host.Present, {"bridge"}: host.Present, {"nvidia_drm"}: host.Loadable,
	} {
		if got := k.Module(module[0], module[1]); got != want {
			t.Errorf("%s: %v, want %v", module[0], got, want)
		}
	}
	if !k.Added("nvidia_drm") || k.Added("nf_tables") {
		t.Error("only nvidia_drm was added")
	}
	if got := ht.New(t).Kernel().Module("tun", "TUN"); got != host.Unknown {
		t.Errorf("on a machine that shows nothing: %v", got)
	}
}

func TestBinder(t *testing.T) {
	base := ht.Files{release: "6.1.0\n", "/proc/filesystems": "nodev\tproc\n\text4\n", "/lib/modules/6.1.0/modules.dep": "kernel/fs/fuse/fuse.ko:\n"}
	nodes := func(names ...string) ht.Files {
		files := ht.Files{}
		for _, name := range names {
			files["/dev/"+name] = ""
		}
		return files
	}
	for _, c := range []struct {
		files ht.Files
		want  string
	}{
		{ht.Files{"/proc/filesystems": "nodev\tproc\nnodev\tbinder\n"}, "{true []} <nil>"},
		{nodes("binder10", "binder2", "binder1", "anbox-binder", "binderfs/binder-control"), "{false [/dev/binder1 /dev/binder2 /dev/binder10]} <nil>"},
		{ht.Files{"/lib/modules/6.1.0/modules.dep": "kernel/drivers/android/binder_linux.ko:\n"}, "is not loaded (phones and `--runtime sim` need none). Fix: sf host apply --boot"},
		{ht.Files{"/proc/modules": "binder_linux 1 0 - Live\n", "/dev/binder": ""}, "fewer than three nodes"},
		{ht.Files{"/boot/config-6.1.0": "CONFIG_ANDROID_BINDER_IPC=y\n"}, "binder.devices=binder1"},
		{ht.Files{release: "6.0.9\n"}, "Fix: sudo reboot"},
		{ht.Files{"/etc/os-release": "ID=ubuntu\nID_LIKE=debian\n"}, "linux-modules-extra-$(uname -r)"},
		{ht.Files{"/etc/os-release": "ID=fedora\n"}, "CONFIG_ANDROID_BINDERFS"},
		{ht.Files{release: ht.Gone}, "/proc and /sys are mounted"},
	} {
		if got := fmt.Sprint(ht.New(t, base, c.files).Binder()); !strings.Contains(got, c.want) {
			t.Errorf("%v: %s, want %s", c.files, got, c.want)
		}
	}
}

func TestCPUsAndPinning(t *testing.T) {
	const dir = "/sys/devices/system/cpu/"
	// Two large cores with two threads each, numbered apart, and two small cores.
	topology := ht.Files{dir + "online": "0-5\n"}
	speeds := ht.Files{}
	for id, siblings := range []string{"0,2", "1,3", "0,2", "1,3", "4", "5"} {
		topology[fmt.Sprintf("%scpu%d/topology/thread_siblings_list", dir, id)] = siblings + "\n"
		speeds[fmt.Sprintf("%scpu%d/cpufreq/cpuinfo_max_freq", dir, id)] = []string{"5100000", "4900000", "5100000", "4900000", "3300000", "3300000"}[id]
	}
	for _, kinds := range []ht.Files{{"/sys/devices/cpu_atom/cpus": "4-5\n"}, speeds} {
		cpus, err := ht.New(t, topology, kinds).CPUs()
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range []struct {
			policy string
			count  float64
			taken  []string
			want   string
		}{
			{"none", 2, nil, ""},
			{"spread", 0, nil, ""},
			{"spread", 2, nil, "0,2"},
			{"spread", 1.5, []string{"0,2"}, "1,3"},
			{"spread", 2, []string{"0-3", "nonsense"}, "4,5"},
			{"performance", 2, []string{"0,2", "1,3", "0,2"}, "1,3"},
			{"performance", 0, nil, "0,1,2,3"},
			{"efficiency", 64, nil, "4,5"},
		} {
			if got := host.Pin(cpus, c.policy, c.count, c.taken); got != c.want {
				t.Errorf("%+v: %q", c, got)
			}
		}
	}
	alike, _ := ht.New(t, topology).CPUs()
	if got := host.Pin(alike, "efficiency", 2, nil); got != "0,2" {
		t.Errorf("with one kind of core: %q", got)
	}
}

func TestSpreadingLoadsThreadsEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cpus := make([]host.CPU, rapid.IntRange(1, 24).Draw(t, "threads"))
		for id := range cpus {
			cpus[id] = host.CPU{ID: id, Core: id &^ 1}
		}
		var taken []string
		uses := make([]int, len(cpus))
		for _, count := range rapid.SliceOfN(rapid.IntRange(1, 6), 1, 12).Draw(t, "counts") {
			set := host.Pin(cpus, "spread", float64(count), taken)
			ids := strings.Split(set, ",")
			for id := range uses {
				if slices.Contains(ids, fmt.Sprint(id)) {
					uses[id]++
				}
			}
			if taken = append(taken, set); len(ids) != min(count, len(cpus)) || slices.Max(uses)-slices.Min(uses) > 1 {
				t.Fatalf("%v uses the threads %v times", taken, uses)
			}
		}
	})
}

func FuzzFiles(f *testing.F) {
	f.Add("0-3,8")
	f.Add("eth0\t00000A0A\t00000000\t0001\t0\t0\t0\tFFFFFFFF")
	f.Add("0: 0100007F:1E14 0:0 0A 0 0 0 0 0 9")
	f.Add("1 1 1 / /a\\040 rw - ext4")
	m := ht.New(f)
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{"/sys/devices/system/cpu/online", "/proc/net/route", "/proc/net/tcp", "/proc/self/mountinfo", "/proc/meminfo", "/proc/config.gz", "/proc/modules"} {
			ht.Write(t, m, ht.Files{file: text})
		}
		for _, route := range m.Routes() {
			if !route.To.IsValid() {
				t.Errorf("route %v", route)
			}
		}
		for _, l := range m.Listeners() {
			if !l.At.IsValid() {
				t.Errorf("listener %v", l)
			}
		}
		m.Threads()
		m.Swap()
		m.Kernel()
		m.Filesystem("/a")
	})
}

func TestMTU(t *testing.T) {
	m := ht.New(t, ht.Files{"/sys/class/net/eth0/mtu": "1460\n", "/sys/class/net/wg0/mtu": "1380\n", "/sys/class/net/lab0/mtu": "576\n"})
	const wired, near, half = "eth0 00000000 0100A8C0 0003 0 0 0 00000000\n", "lab0 0000A8C0 00000000 0001 0 0 0 00FFFFFF\n", "wg0 00000080 00000000 0001 0 0 0 00000080\n"
	for routes, want := range map[string]int{near: 0, wired + near: 1460, wired + half: 1380} {
		if ht.Write(t, m, ht.Files{"/proc/net/route": routes}); m.MTU() != want {
			t.Errorf("with %q: got %d, want %d", routes, m.MTU(), want)
		}
	}
}
