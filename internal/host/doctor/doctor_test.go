//go:build linux

package doctor

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	ht "github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func TestAFitMachinePassesEveryCheck(t *testing.T) {
	report := newRig(t).run(t.Context())
	ids := map[string]bool{}
	for _, check := range report.Checks {
		if ids[check.ID] = true; check.Status != api.CheckOK || check.Detail == "" || check.Fix != "" {
			t.Errorf("%+v", check)
		}
	}
	if len(ids) != 46 || !report.Passed || report.Note != "" {
		t.Errorf("%d checks, passed %v, %q", len(ids), report.Passed, report.Note)
	}
}

// fault is a way to spoil a fit machine, and what a check then says.
type fault struct {
	want    string // the check's id and status
	words   string // in "detail => fix"
	changes []change
}

func faults() []fault {
	f := func(want, words string, changes ...change) fault { return fault{want, words, changes} }
	noBinder := files(ht.Files{"/proc/filesystems": "nodev\tproc\n", "/proc/modules": ""})
	blank := files(sysctl("kernel.modprobe", ""))
	camera := set("media.camera.enabled=true")
	fullVar := func(r *rig) {
		r.freeMB = func(path string) (int64, bool) {
			if strings.HasPrefix(path, "/var/lib") {
				return 2000, true
			}
			return 50_000, true
		}
	}
	containerdStore := func(r *rig) {
		r.info["DriverStatus"], r.info["Containerd"] = [][]string{{"driver-type", "io.containerd.snapshotter.v1"}}, object{"Address": "/run/containerd/containerd.sock"}
	}
	loopbacks := func(r *rig) {
		for _, digit := range "12345678" {
			r.write(ht.Files{"/sys/class/video4linux/video10" + string(digit) + "/max_openers": "10"})
		}
	}
	return []fault{
		f("cpu_arch fail", "riscv64", func(r *rig) { r.arch = "riscv64" }),
		f("cpu_arch fail", "kernel=kernel8.img", func(r *rig) { r.arch, r.pageSize = "arm64", 16384 }, file("/boot/firmware/kernel8.img", "")),
		f("cpu_flags fail", "lacks ssse3, sse4_1, sse4_2, popcnt; on the hypervisor", file("/proc/cpuinfo", "flags\t\t: fpu sse2 hypervisor\n")),
		f("cpu_flags ok", "asimd", func(r *rig) { r.arch = "arm64" }, file("/proc/cpuinfo", "Features\t: fp asimd evtstrm crc32\n")),
		f("cpu_count warn", "=> sf config set resources.cpus 1", files(ht.Size(8000, 6000, 1))),
		f("cpu_count warn", "=> sf config set android.fps 10", files(ht.Size(8000, 6000, 2))),

		f("kernel fail", "=> sudo apt-get install linux-generic", files(sysctl("kernel.osrelease", "4.15.0-213-generic"))),
		f("kernel ok", "5.10.0", files(sysctl("kernel.osrelease", "5.10.0"))),
		f("binder fail", "=> sudo apt-get install linux-modules-extra-$(uname -r) && sf host apply --boot", noBinder),
		f("binder fail", "=> sudo pacman -S linux-zen", noBinder, distribution("arch")),
		f("binder warn", "only one Android", file("/proc/filesystems", ""), files(ht.Files{"/dev/binder": "", "/dev/hwbinder": "", "/dev/vndbinder": ""})),
		f("tun fail", "=> sudo modprobe tun", gone("/dev/net/tun")),
		f("tun fail", "=> sudo dnf install kernel", files(installed("tun")), distribution("fedora")),
		f("tun skip", "shows neither", gone("/lib/modules")),
		f("veth fail", "=> sudo modprobe -a veth bridge", blank),
		f("veth fail", "=> sudo reboot", gone(modulesDir), file("/lib/modules/6.9.1/modules.dep", ""), file("/boot/config-6.8.0-51-generic", "CONFIG_VETH=m\n")),
		f("netfilter fail", "no nf_tables", files(installed("nf_tables"))),
		f("netfilter warn", "no iptable_raw", files(installed("iptable_raw"))),
		f("netfilter fail", "=> sudo grubby --update-kernel=ALL --args='ipv6.disable=0'", file("/proc/cmdline", "ro ipv6.disable=1 quiet\n"), file("/usr/sbin/grubby", "")),
		f("autoload warn", "is blank, as an unshielded Android leaves it, so no module loads by itself => sudo sysctl -w kernel.modprobe=/sbin/modprobe", blank),
		f("autoload warn", "=> sudo apt-get install kmod", gone("/sbin/modprobe")),
		f("autoload warn", "modules_disabled", files(sysctl("kernel.modules_disabled", "1"))),
		f("forwarding fail", "=> sudo systemctl restart docker", files(sysctl("net.ipv4.ip_forward", "0"))),
		f("forwarding fail", "=> echo net.ipv4.ip_forward=1", files(sysctl("net.ipv4.ip_forward", "0")), info("FirewallBackend", object{"Driver": "nftables+firewalld"})),
		f("forwarding fail", "nftables backend", files(sysctl("net.ipv4.ip_forward", "0")), noSocket, file("/etc/docker/daemon.json", `{"firewall-backend": "nftables"}`)),
		f("forwarding skip", "until Docker starts", files(sysctl("net.ipv4.ip_forward", "0")), noSocket),
		f("cgroup warn", "cgroup_enable=memory", file("/sys/fs/cgroup/cgroup.controllers", "cpuset cpu io pids\n")),
		f("cgroup warn", "psi=1", gone("/proc/pressure")),
		f("cgroup fail", "none are mounted", gone("/sys/fs/cgroup")),

		f("docker_installed fail", "=> sudo apt-get install docker.io &&", noSocket, gone("/usr/bin/dockerd")),
		f("docker_installed fail", "=> sudo dnf install moby-engine &&", noSocket, gone("/usr/bin/dockerd"), distribution("fedora")),
		f("docker_installed fail", "not the path of a socket", set("docker.host=tcp://127.0.0.1:1")),
		f("docker_installed fail", "did not say where its engine is", set("docker.host=", "docker.binary=/no/such/wrapper")),
		f("docker_installed ok", "yes", noSocket),
		f("docker_installed ok", "yes", noPermission, gone("/usr/bin/dockerd")),
		f("docker_running skip", "no Docker", noSocket, gone("/usr/bin/dockerd")),
		f("docker_running skip", "may not ask", noPermission),
		f("docker_running fail", "=> sudo systemctl start docker", noSocket),
		f("docker_running fail", "=> sudo snap start docker", noSocket, gone("/usr/bin/dockerd"), file("/snap/docker/current", "")),
		f("docker_running fail", "=> sf config set docker.host unix:///var/run/docker.sock", noSocket, file("/var/run/docker.sock", "")),
		f("docker_running fail", "layer store is broken", func(r *rig) {
			r.handler = func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "layer store is broken", http.StatusInternalServerError)
			}
		}),
		f("docker_access fail", `=> sudo usermod -aG docker "$USER"`, noPermission),
		f("docker_access fail", "=> newgrp docker", noPermission, file("/etc/group", "docker:x:988:bob,ann\n")),
		f("docker_access fail", "=> sudo groupadd", noPermission, file("/etc/group", "root:x:0:\n")),
		f("docker_access fail", "rootless", info("SecurityOptions", []string{"name=rootless"})),
		f("docker_access fail", "userns-remap", info("SecurityOptions", []string{"name=userns"})),
		f("docker_cgroup warn", "cannot limit memory", info("MemoryLimit", false)),
		f("docker_cgroup fail", "=> sf config set resources.cpus 0", info("CpuCfsQuota", false)),
		f("docker_storage warn", "vfs copies", info("Driver", "vfs")),
		f("docker_storage warn", "native copies", info("Driver", "native")),
		f("docker_filesystem fail", "/made/up/docker is on nfs4", mounted("/made", "nfs4")),
		f("docker_pools fail", "overlaps Docker's network shop (10.212.0.0/15) => sf config set docker.subnet_pool 10.215.0.0/16",
			networks(dockerNetwork("shop", "10.212.0.0/15", ""), dockerNetwork("blog", "10.214.7.0/24", ""))),
		f("docker_pools warn", "qa-bridge", networks(dockerNetwork("qa-bridge", "10.213.4.0/22", "qa"))),
		f("docker_pools warn", "the route through wg0 (10.0.0.0/8) => sf config set docker.subnet_pool 172.31.0.0/16",
			file("/proc/net/route", routes+"wg0\t0000000A\t00000000\t0001\t0\t0\t0\t000000FF\t0\t0\t0\n")),
		f("docker_pools warn", "default-address-pools", info("DefaultAddressPools", []object{{"Base": "10.208.0.0/12", "Size": 24}})),
		f("docker_pools ok", "is free", noPermission),

		f("inotify warn", "max_user_instances is 128, not 8192 => sf host apply --boot", files(sysctl("fs.inotify.max_user_instances", "128"))),
		f("pids warn", "=> sf host apply", files(sysctl("kernel.pid_max", "32768"))),
		f("pids warn", "13.0.0_64only", files(sysctl("kernel.pid_max", "65535"))),
		f("files warn", "fs.file-max is 100000", files(sysctl("fs.file-max", "100000"))),
		f("files ok", "", files(sysctl("fs.file-max", "9223372036854775807"))),
		f("neighbours warn", "gc_thresh3 is 1024", files(sysctl("net.ipv4.neigh.default.gc_thresh3", "1024"))),

		f("memory fail", "too little", files(ht.Size(1000, 800, 4))),
		f("memory warn", "=> sf config set performance.reserve_host_mb", files(ht.Size(3800, 3000, 4))),
		f("memory warn", "memory_guard_mb", files(ht.Size(16000, 1499, 4))),
		f("swap warn", "performance.zram.enabled true", file("/proc/meminfo", "MemTotal: 65000000 kB\nMemAvailable: 60000000 kB\nSwapTotal: 0 kB\n")),
		f("disk fail", "for the farm home", free(20, 50_000)),
		f("disk fail", "=> docker system df", free(50_000, 2000)),
		f("disk warn", "for Docker", free(50_000, 8000)),
		f("disk fail", "for Docker's images in /var/lib/containerd", fullVar, containerdStore),
		f("disk ok", "for Docker", fullVar),
		f("disk ok", "for Docker", fullVar, containerdStore, file("/etc/containerd/config.toml", "version = 3\nroot = '/made/up/containerd'\n")),
		f("home_filesystem fail", "no Unix permissions", homeOn("exfat")),
		f("home_filesystem warn", "SQLite", homeOn("nfs4")),
		f("home_filesystem warn", "/my farm'", func(r *rig) { r.must(os.Chmod(string(r.home), 0o755)) }),
		f("home_filesystem fail", "=> sudo chown", readOnly("my farm")),
		f("home_filesystem fail", "=> sudo install -d", readOnly("my farm"), func(r *rig) { r.home += "/new" }),

		f("secure_boot warn", "=> sudo mokutil --import /var/lib/shim-signed/mok/MOK.der", noBinder, file(modulesDir+"/modules.dep", "updates/dkms/binder_linux.ko:\n")),
		f("secure_boot ok", "on", noBinder, file(modulesDir+"/modules.dep", "kernel/drivers/android/binder_linux.ko:\n")),
		f("secure_boot ok", "off", noBinder, file(modulesDir+"/modules.dep", "updates/dkms/binder_linux.ko:\n"), file(secureBoot, "\x06\x00\x00\x00\x00")),
		f("camera_module warn", "v4l2loopback-dkms", file("/proc/modules", ""), camera),
		f("camera_devices warn", "32 of the 32 slots have no video device, the first being /dev/video101 => sf host apply", camera),
		f("camera_devices warn", "Androids from 9 on have no video device", camera, loopbacks),
		f("camera_devices warn", "/dev/video102 is a real camera", camera, file("/sys/class/video4linux/video102/name", "Webcam")),
		f("camera_devices warn", "only 5 of the 32", camera, set("media.camera.device_base=250")),
		f("camera_devices ok", "/dev/video101 to /dev/video108", camera, loopbacks, set("media.camera.slots=8")),
		f("camera_access ok", "", camera, loopbacks),
		f("camera_access warn", "/dev/video103 => sf host apply", camera, loopbacks, readOnly("video103")),
		f("camera_overlay warn", "stock redroid has no camera HAL", camera),
		f("camera_overlay ok", "overlay for Android 13", camera, func(r *rig) {
			r.write(ht.Files{"/hal/vendor/x": ""})
			r.set("media.camera.hal_overlay=" + r.machine.Path("/hal"))
		}),
		f("rtmp_exposure ok", "", camera),
		f("rtmp_exposure warn", "unencrypted", set("media.camera.rtmp_allow_remote=true", "media.camera.rtmp_bind=0.0.0.0")),
		f("ffmpeg warn", "no ffprobe", camera),
		f("camera_module skip", "", file("/proc/modules", "")),

		f("gpus warn", "none, so", gone("/sys/class/drm"), gone("/sys/bus")),
		f("gpus fail", "=> sf config unset gpu.mode", set("gpu.mode=amd")),
		f("gpus fail", "=> sf config unset gpu.render_node", set("gpu.render_node=renderD140")),
		f("gpu_access fail", "udevadm", gone("/dev/dri")),
		f("gpu_access fail", "render,video", readOnly("renderD130")),
		f("gpu_access ok", "", readOnly("renderD128"), set("gpu.mode=intel")),
		f("nvidia_driver warn", "is nouveau; the relay needs NVIDIA's own, and a reboot into it => sudo ubuntu-drivers install",
			files(ht.Card("renderD130", "0000:01:00.0", "10DE:2786", "nouveau", nil))),
		f("nvidia_driver fail", "=> sudo modprobe nvidia-drm", gone("/sys/class/drm/renderD130"), set("gpu.mode=nvidia")),
		f("nvidia_driver warn", "nvidia-drm.modeset=1", file("/sys/module/nvidia_drm/parameters/modeset", "N\n")),
		f("nvidia_icd warn", "=> sudo pacman -S nvidia-open-dkms nvidia-utils", unsupplied("/icd.json"), distribution("arch")),
		f("nvidia_icd warn", "=> sf config set gpu.nvidia.icd /usr/share/vulkan/icd.d/nvidia_icd.x86_64.json", unsupplied("/icd.json"),
			files(ht.Files{"/usr/share/vulkan/icd.d/nvidia_icd.i686.json": "", "/usr/share/vulkan/icd.d/nvidia_icd.x86_64.json": ""})),
		f("nvidia_runtime warn", "vulkan.virtio.so", unsupplied("/runtime/vulkan.virtio.so")),
		f("nvidia_runtime fail", "gpu_config.sh", unsupplied("/runtime"), set("gpu.mode=nvidia")),
		f("nvidia_runtime warn", "=> chmod -R a+rx", func(r *rig) { r.must(os.Chmod(r.supplied.Path("/runtime/vulkan.virtio.so"), 0o600)) }),
		f("nvidia_runtime skip", "", unsupplied("/runtime"), set("gpu.mode=igpu")),
		f("nvidia_relay warn", "virgl_test_server", unsupplied("/relay")),
		f("nvidia_relay fail", "=> sf host apply", readOnly("my farm"), set("gpu.nvidia.socket_dir=sockets")),
		f("nvidia_relay warn", "device-select", files(ht.Card("renderD131", "0000:02:00.0", "10DE:2786", "nvidia", nil))),

		f("adb warn", "=> sudo zypper install android-tools", gone("/usr/bin/adb"), distribution("suse")),
		f("adb warn", "=> brew install android-platform-tools", gone("/usr/bin/adb"), func(r *rig) { r.os = "darwin" }),
		f("adb warn", "=> sf config unset adb.binary", set("adb.binary=/no/such/adb")),
		f("scrcpy warn", "install scrcpy", gone("/usr/bin/scrcpy")),
		f("ffmpeg warn", "install ffmpeg", gone("/usr/bin/ffmpeg"), camera),
		f("lsm fail", "=> sudo setenforce 0", file("/sys/fs/selinux/enforce", "1")),
		f("lsm warn", "install apparmor", file("/sys/module/apparmor/parameters/enabled", "Y\n")),
		f("clock warn", "=> sudo timedatectl set-ntp true", func(r *rig) { r.synced = func() (bool, bool) { return false, true } }),

		f("ports fail", "=> sf config set server.port 7702", files(listening("00000000:1E14", "0100007F:1E15"))),
		f("ports ok", "", files(listening("0501A8C0:1E14"))),
		f("ports warn", "ADB: 5557", files(listening("0100007F:15B5"))),
		f("ports ok", "", files(listening("0100007F:15B5")), func(r *rig) { r.daemon("http://127.0.0.1:7700") }),
		f("adb_bind warn", "0.0.0.0", set("network.adb_bind=0.0.0.0")),
		f("published_adb warn", "=> docker stop redroid", func(r *rig) { r.containers = append(r.containers, published("redroid", "::", 5555)) }),
		f("panel_exposure warn", "without TLS", set("server.host=0.0.0.0")),
		f("panel_exposure warn", "`sf serve --host` or an earlier setting put it there => kill 4242 &&", files(listening("00000000:1E14")), func(r *rig) { r.daemon("http://127.0.0.1:7700") }),
		f("panel_exposure ok", "with TLS", files(listening("00000000:1E14")), func(r *rig) { r.daemon("https://127.0.0.1:7700") }),
		f("panel_exposure warn", "every user", set("server.auth_required=false")),

		f("desktop warn", "no X server", gone("/tmp/.X11-unix")),
		f("user warn", "=> useradd -m -G docker", func(r *rig) { r.uid = 0 }),
		f("user warn", "through sudo", func(r *rig) { r.uid, r.env["SUDO_USER"] = 0, "ann" }),
		f("host_setup warn", "=> sf host apply --boot", gone(setup.BootUnit)),
		f("host_setup warn", "=> sudo systemctl enable", gone("/etc/systemd/system/multi-user.target.wants")),
		f("host_setup warn", "performance.swappiness", set("performance.swappiness=10"), files(sysctl("vm.swappiness", "60"))),
	}
}

func TestFaults(t *testing.T) {
	t.Setenv("DOCKER_HOST", "") // which would come before docker.binary
	for _, f := range faults() {
		t.Run(f.want, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			for _, change := range f.changes {
				change(r)
			}
			report := r.run(t.Context())
			id, status, _ := strings.Cut(f.want, " ")
			check := find(t, report, id)
			if got := check.Detail + " => " + check.Fix; string(check.Status) != status || !strings.Contains(got, f.words) || status == "fail" && report.Passed {
				t.Fatalf("%s: %s\nwant %q", check.Status, got, f.words)
			}
			wellFormed(t, report)
			if r.follow(check.Fix) {
				if again := find(t, r.run(t.Context()), id); again.Fix == check.Fix {
					t.Errorf("after %s: %+v", check.Fix, again)
				}
			}
		})
	}
}

// follow does what a fix says, if that is one change of a setting that can mend a check.
func (r *rig) follow(fix string) bool {
	words := strings.Fields(fix)
	if fix == simulate || fix == useSystemDocker || len(words) < 4 || len(words) > 5 || words[1] != "config" || strings.HasSuffix(fix, "FOLDER") {
		return false
	}
	key := words[3]
	r.settings = slices.DeleteFunc(r.settings, func(s string) bool { return strings.HasPrefix(s, key+"=") })
	if words[2] == "set" {
		r.set(key + "=" + words[4])
	}
	return !strings.HasPrefix(key, "android.images.") // which takes a reboot
}

// wellFormed checks that exactly the warnings and failures have a fix, and that a shell reads each as commands.
func wellFormed(t *testing.T, report api.DoctorReport) {
	t.Helper()
	for _, check := range report.Checks {
		if bad := check.Status == api.CheckWarn || check.Status == api.CheckFail; bad != (check.Fix != "") || strings.Contains(check.Detail+check.Fix, "%!") {
			t.Errorf("%+v", check)
		}
		if !pastes(check.Fix) {
			t.Errorf("cannot be pasted: %s", check.Fix)
		}
	}
}

// pastes reports whether a fix is one line of commands, with no comment.
func pastes(fix string) bool {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX), syntax.KeepComments(true)).Parse(strings.NewReader(fix), "")
	if err != nil || strings.Contains(fix, "\n") {
		return false
	}
	return len(file.Last) == 0 && !slices.ContainsFunc(file.Stmts, func(s *syntax.Stmt) bool { return len(s.Comments) > 0 })
}

func TestWhatCannotBePastedIsNoticed(t *testing.T) {
	for fix, want := range map[string]bool{"chmod 700 'a #1'": true, "reboot # later": false, "a && b # c": false, "# no": false, "echo 'a": false, "a\nb": false} {
		if pastes(fix) != want {
			t.Errorf("%q: want %v", fix, want)
		}
	}
}

func TestEveryCheckHasAFault(t *testing.T) {
	for _, g := range groups() {
		for _, c := range g.checks {
			if !slices.ContainsFunc(faults(), func(f fault) bool { return f.want == c.id+" warn" || f.want == c.id+" fail" }) {
				t.Errorf("nothing makes %s warn or fail", c.id)
			}
		}
	}
}

func TestApplyLoadsWhatIsChecked(t *testing.T) {
	for _, m := range firewallModules {
		if !slices.Contains(setup.Modules, m.name) {
			t.Errorf("`sf host apply` does not load %s", m.name)
		}
	}
}

func TestANameStaysTextInAFix(t *testing.T) {
	r := newRig(t)
	r.home += `/it's $(a) "b"; c`
	r.must(os.Mkdir(string(r.home), 0o700))
	r.must(os.Chmod(string(r.home), 0o755))
	fix := find(t, r.run(t.Context()), "home_filesystem").Fix
	file, err := syntax.NewParser().Parse(strings.NewReader(fix), "")
	r.must(err)
	argv, err := expand.Fields(nil, file.Stmts[0].Cmd.(*syntax.CallExpr).Args...)
	if err != nil || len(file.Stmts) != 1 || !slices.Equal(argv, []string{"chmod", "700", string(r.home)}) {
		t.Errorf("%s is %q, %v", fix, argv, err)
	}
}

func TestTheReportSaysWhatStillWorks(t *testing.T) {
	const note = "Phones and simulated Androids work"
	for name, c := range map[string]struct {
		changes []change
		noted   bool
	}{
		"no Docker":            {[]change{noSocket}, true},
		"Docker's disk full":   {[]change{free(50_000, 0)}, true},
		"not Linux":            {[]change{gone("/proc"), gone("/sys"), func(r *rig) { r.os = "darwin" }}, true},
		"the farm's disk full": {[]change{noSocket, free(0, 0)}, false},
	} {
		r := newRig(t)
		for _, change := range c.changes {
			change(r)
		}
		if report := r.run(t.Context()); report.Passed || strings.Contains(report.Note, note) != c.noted {
			t.Errorf("%s: passed %v, %q", name, report.Passed, report.Note)
		}
	}
}

func TestADockerThatHangs(t *testing.T) {
	r := newRig(t)
	r.dial = func(context.Context, string) error { return nil }
	r.handler = func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if check := find(t, r.run(ctx), "docker_running"); check.Status != api.CheckFail || !strings.Contains(check.Detail, "in time") {
		t.Errorf("%+v", check)
	}
}

func TestAMachineThatShowsNothing(t *testing.T) {
	r := newRig(t)
	r.machine = ht.New(t)
	wellFormed(t, r.run(t.Context()))
}

func TestThisMachine(t *testing.T) {
	dir := home.Dir(t.TempDir() + "/sf")
	report := Run(t.Context(), host.This(), dir, ht.Settings(t, "docker.host="+dir.Path("no.sock")))
	wellFormed(t, report)
	for _, id := range []string{"cpu_arch", "cpu_flags", "kernel", "adb_bind", "panel_exposure"} {
		if check := find(t, report, id); check.Status != api.CheckOK {
			t.Errorf("%+v", check)
		}
	}
	for _, id := range []string{"cpu_count", "memory", "disk", "inotify", "ports"} {
		if check := find(t, report, id); check.Status == api.CheckSkip {
			t.Errorf("%+v", check)
		}
	}
	if _, err := os.Stat(string(dir)); err == nil || report.Passed {
		t.Errorf("the home was made (%v), or a farm without Docker passed", err)
	}
}
