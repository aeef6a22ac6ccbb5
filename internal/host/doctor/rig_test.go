//go:build linux

package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	ht "github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/internal/platform/home"
)

const (
	modulesDir = "/lib/modules/6.8.0-51-generic"
	secureBoot = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	rootMount  = "28 1 259:2 / / rw,relatime shared:1 - ext4 /dev/nvme0n1p2 rw\n"
	routes     = "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n" +
		"eno1\t00000000\t0101A8C0\t0003\t0\t0\t100\t00000000\t0\t0\t0\n" +
		"tun0\t00000000\t0100080A\t0003\t0\t0\t0\t00000080\t0\t0\t0\n" + // 0.0.0.0/1
		"eno1\t0001A8C0\t00000000\t0001\t0\t0\t100\t00FFFFFF\t0\t0\t0\n" +
		"br-52a1\t0000D50A\t00000000\t0001\t0\t0\t0\t00FCFFFF\t0\t0\t0\n" // the farm's own
)

func sysctl(name, value string) ht.Files { return ht.Files{host.SysctlFile(name): value + "\n"} }

// listening is a /proc/net/tcp with sockets such as "0100007F:1E14", whose inodes count from 100.
func listening(sockets ...string) ht.Files {
	text := []byte("  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n")
	for i, socket := range sockets {
		text = fmt.Appendf(text, "%4d: %s 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 %d 1\n", i, socket, 100+i)
	}
	return ht.Files{"/proc/net/tcp": string(text)}
}

// installed is a modules.dep with all that the farm loads, but for some.
func installed(but ...string) ht.Files {
	text := []byte("kernel/drivers/block/zram/zram.ko.zst:\n")
	for _, name := range without(setup.Modules, but) {
		text = fmt.Appendf(text, "kernel/net/%s.ko.zst: kernel/lib/libcrc32c.ko.zst\n", name)
	}
	return ht.Files{modulesDir + "/modules.dep": string(text)}
}

// fit is an Ubuntu desktop that passes every check.
func fit() []ht.Files {
	sets := []ht.Files{ht.Size(65536, 50000, 32), ht.Intel(), ht.NVIDIA(), installed(), listening("3500007F:0035"), {
		"/etc/os-release":                   "PRETTY_NAME=\"Ubuntu 24.04.1 LTS\"\nID=ubuntu\nID_LIKE=debian\n",
		"/etc/group":                        "root:x:0:\ndocker:x:988:bob\n",
		"/proc/cpuinfo":                     "processor\t: 0\nflags\t\t: fpu sse2 ssse3 sse4_1 sse4_2 popcnt avx2\nvmx flags\t: vnmi\n",
		"/proc/filesystems":                 "nodev\tproc\n\text4\nnodev\tbinder\n",
		"/proc/modules":                     "binder_linux 217088 0 - Live 0x0\nv4l2loopback 49152 0 - Live 0x0 (OE)\n",
		"/proc/pressure/memory":             "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\n",
		"/proc/net/route":                   routes,
		"/proc/self/mountinfo":              rootMount,
		"/sys/fs/cgroup/cgroup.controllers": "cpuset cpu io memory hugetlb pids rdma misc\n",
		secureBoot:                          "\x06\x00\x00\x00\x01",

		"/dev/net/tun": "", "/sbin/modprobe": "", "/usr/bin/dockerd": "", "/usr/bin/adb": "", "/usr/bin/scrcpy": "", "/usr/bin/ffmpeg": "",
		"/tmp/.X11-unix/X0": "", "/run/systemd/system/.keep": "", "/usr/lib/systemd/systemd-timesyncd": "", setup.BootUnit: "",
		"/etc/systemd/system/multi-user.target.wants/superfarm-host.service": "",
	}, sysctl("kernel.osrelease", path.Base(modulesDir)), sysctl("kernel.modprobe", "/sbin/modprobe"), sysctl("net.ipv4.ip_forward", "1")}
	for _, limit := range setup.Limits {
		sets = append(sets, sysctl(limit.Name, fmt.Sprint(limit.Min)))
	}
	return sets
}

type object = map[string]any

func dockerNetwork(name, subnet, farm string) object {
	n := object{"Name": name, "IPAM": object{"Config": []object{{"Subnet": subnet}}}}
	if farm != "" {
		n["Labels"] = object{"io.superfarm.farm": farm}
	}
	return n
}

func published(name, address string, port int) object {
	return object{"Names": []string{"/" + name}, "Ports": []object{{"IP": address, "PrivatePort": port, "PublicPort": 15555, "Type": "tcp"}}}
}

// rig is a made-up machine, with a farm and a Docker, for a test to spoil.
type rig struct {
	t *testing.T
	system
	machine, supplied host.Machine
	home              home.Dir
	settings          []string
	env               map[string]string

	socket               string
	info                 object
	networks, containers []object
	handler              http.HandlerFunc // in place of Docker's answers
}

func newRig(t *testing.T) *rig {
	r := &rig{
		t: t, machine: ht.New(t, fit()...), home: home.Dir(t.TempDir() + "/my farm"), socket: ht.ShortDir(t) + "/docker.sock",
		env: map[string]string{"USER": "ann", "DISPLAY": ":0"},
		info: object{
			"ServerVersion": "27.5.1", "Driver": "overlay2", "DockerRootDir": "/made/up/docker", "CgroupDriver": "systemd", "SecurityOptions": []string{"name=apparmor"},
			"MemoryLimit": true, "SwapLimit": true, "CpuCfsQuota": true, "CPUSet": true, "PidsLimit": true,
		},
		networks:   []object{dockerNetwork("bridge", "172.17.0.0/16", ""), dockerNetwork("sf-bridge", "10.213.0.0/22", "sf"), {"Name": "none"}},
		containers: []object{published("local", "127.0.0.1", 5555), published("web", "0.0.0.0", 80)},
	}
	r.supplied, r.settings = ht.Supplied(t)
	r.set("docker.host=" + r.socket)
	lookPath := func(name string) (string, error) {
		if found := r.machine.Program(name); found != "" {
			return found, nil
		}
		return "", exec.ErrNotFound
	}
	r.system = system{
		os: "linux", arch: "amd64", pageSize: 4096, uid: 1000, dial: dial, lookPath: lookPath,
		getenv:   func(name string) string { return r.env[name] },
		findADB:  func() (string, error) { return lookPath("adb") },
		mayWrite: func(string) bool { return true },
		freeMB:   func(string) (int64, bool) { return 200_000, true },
		synced:   func() (bool, bool) { return true, true },
	}
	l, err := net.Listen("unix", r.socket)
	r.must(err)
	r.must(r.home.Create())
	server := &http.Server{Handler: http.HandlerFunc(r.docker)}
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() { server.Close() })
	return r
}

func (r *rig) docker(w http.ResponseWriter, req *http.Request) {
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		r.t.Errorf("%s %s could change something", req.Method, req.URL)
	}
	if w.Header().Set("Api-Version", "1.47"); r.handler != nil {
		r.handler(w, req)
		return
	}
	_ = json.NewEncoder(w).Encode(object{"info": r.info, "networks": r.networks, "json": r.containers}[path.Base(req.URL.Path)])
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) set(settings ...string) { r.settings = append(r.settings, settings...) }

func (r *rig) write(sets ...ht.Files) { ht.Write(r.t, r.machine, sets...) }

// daemon makes the farm's daemon run at a URL, and own the first listening socket.
func (r *rig) daemon(url string) {
	release, err := r.home.Lock()
	r.must(err)
	r.t.Cleanup(release)
	r.must(r.home.WriteDaemonInfo(home.DaemonInfo{URL: url, PID: 4242}))
	r.write(ht.Files{"/proc/4242/fd/0": ""})
	r.must(os.Symlink("socket:[100]", r.machine.Path("/proc/4242/fd/7")))
}

func (r *rig) run(ctx context.Context) api.DoctorReport {
	return run(ctx, r.machine, r.system, r.home, ht.Settings(r.t, r.settings...))
}

func find(t *testing.T, report api.DoctorReport, id string) api.HostCheck {
	t.Helper()
	for _, check := range report.Checks {
		if check.ID == id {
			return check
		}
	}
	t.Fatalf("no check %s", id)
	return api.HostCheck{}
}

// A change spoils a rig.
type change func(*rig)

func files(sets ...ht.Files) change { return func(r *rig) { r.write(sets...) } }

func file(name, text string) change { return files(ht.Files{name: text}) }

func gone(name string) change { return file(name, ht.Gone) }

func set(settings ...string) change { return func(r *rig) { r.set(settings...) } }

func info(key string, value any) change { return func(r *rig) { r.info[key] = value } }

func distribution(id string) change { return file("/etc/os-release", "ID="+id+"\n") }

func unsupplied(name string) change {
	return func(r *rig) { ht.Write(r.t, r.supplied, ht.Files{name: ht.Gone}) }
}

func mounted(point, kind string) change {
	return file("/proc/self/mountinfo", rootMount+"90 28 8:17 / "+point+" rw - "+kind+" /dev/sdb1 rw\n")
}

func homeOn(kind string) change {
	return func(r *rig) { mounted(strings.ReplaceAll(resolved(string(r.home)), " ", `\040`), kind)(r) }
}

func free(homeMB, dockerMB int64) change {
	return func(r *rig) {
		r.freeMB = func(path string) (int64, bool) {
			if path == string(r.home) {
				return homeMB, true
			}
			return dockerMB, true
		}
	}
}

func readOnly(suffix string) change {
	return func(r *rig) { r.mayWrite = func(path string) bool { return !strings.HasSuffix(path, suffix) } }
}

func noSocket(r *rig) { r.must(os.Remove(r.socket)) }

func noPermission(r *rig) {
	r.dial = func(context.Context, string) error { return fs.ErrPermission }
}

func networks(more ...object) change {
	return func(r *rig) { r.networks = append(r.networks, more...) }
}
