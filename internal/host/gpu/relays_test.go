//go:build linux

package gpu_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/gpu"
	ht "github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func TestMain(m *testing.M) {
	switch {
	case filepath.Base(os.Args[0]) == "virgl_test_server":
		fmt.Println(standIn())
		os.Exit(1)
	case len(os.Args) == 4 && os.Args[1] == "daemon":
		var cfg config.NVIDIA
		err := json.Unmarshal([]byte(os.Args[3]), &cfg)
		if err == nil {
			_, err = gpu.NewRelays(home.Dir(os.Args[2])).Attach(context.Background(), cfg, 1, &rtx)
		}
		fmt.Println(err)
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) // the process group that the test made for it
	}
	goleak.VerifyTestMain(m)
}

// greeting is what the stand-in tells each client.
type greeting struct {
	PID, Worker int
	Args, Env   []string
}

// standIn takes the options of virglrenderer's vtest server, and like it has a
// worker and replaces its socket. A file beside it names a fault.
func standIn() error {
	flags := flag.NewFlagSet("", flag.ExitOnError)
	flags.Bool("venus", false, "")
	flags.Bool("use-egl-surfaceless", false, "")
	flags.String("rendernode", "", "")
	socket := flags.String("socket-path", "", "")
	_ = flags.Parse(os.Args[1:])
	dir := filepath.Dir(os.Args[0])
	time.AfterFunc(3*time.Minute, func() { os.Exit(1) }) // if the test is killed
	_ = os.WriteFile(dir+"/pid", fmt.Append(nil, os.Getpid()), 0o600)
	switch host.This().Text(dir + "/fault") {
	case "exit":
		return errors.New("loading\nfailed to initialize venus renderer")
	case "mute":
		time.Sleep(time.Hour)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
	}
	os.Remove(*socket)
	l, err := net.Listen("unix", *socket)
	worker := exec.Command("sleep", "180")
	for err = errors.Join(err, worker.Start()); err == nil; {
		var conn net.Conn
		if conn, err = l.Accept(); err == nil {
			_ = json.NewEncoder(conn).Encode(greeting{os.Getpid(), worker.Process.Pid, os.Args[1:], os.Environ()})
			conn.Close()
		}
	}
	return err
}

var (
	rtx  = api.GPU{Node: "/dev/dri/renderD130", PCI: "0000:01:00.0", Name: "RTX", Vendor: "nvidia", Driver: "nvidia"}
	rtx2 = api.GPU{Node: "/dev/dri/renderD131", PCI: "0000:02:00.0", Name: "RTX", Vendor: "nvidia", Driver: "nvidia"}
)

type rig struct {
	*gpu.Relays
	t     *testing.T
	home  home.Dir
	files host.Machine
	cfg   config.NVIDIA
}

func newRig(t *testing.T, fault string) *rig {
	t.Helper()
	files, settings := ht.Supplied(t)
	r := &rig{t: t, files: files, home: home.Dir(t.TempDir()), cfg: ht.Settings(t, settings...).GPU.NVIDIA}
	r.Relays, r.cfg.SocketDir = gpu.NewRelays(r.home), ht.ShortDir(t)+"/venus"
	ht.Write(t, files, ht.Files{"/relay/bin/virgl_test_server": ht.Gone, "/relay/bin/fault": fault})
	self, err := os.Executable()
	r.must(errors.Join(err, r.home.Create(), os.Symlink(self, files.Path("/relay/bin/virgl_test_server"))))
	t.Cleanup(func() {
		for id := range 10 {
			r.must(r.Release(id))
		}
	})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// attach attaches an Android, and calls the relay as that would.
func (r *rig) attach(android int, card api.GPU) (g greeting) {
	r.t.Helper()
	a, err := r.Attach(r.t.Context(), r.cfg, android, &card)
	r.must(err)
	conn, err := net.Dial("unix", a.Mounts[len(a.Mounts)-1].Source+"/vtest.sock")
	r.must(err)
	defer conn.Close()
	r.must(json.NewDecoder(conn).Decode(&g))
	return g
}

func (r *rig) refused(ctx context.Context, words string) {
	r.t.Helper()
	if _, err := r.Attach(ctx, r.cfg, 9, &rtx); err == nil || !strings.Contains(err.Error(), words) {
		r.t.Errorf("%v, want %q", err, words)
	}
}

func (r *rig) socket() string { return r.cfg.SocketDir + "/renderD130/vtest.sock" }

func runs(pid int) bool {
	status := host.This().Fields(fmt.Sprintf("/proc/%d/status", pid), ":")
	return len(status) > 0 && (status["State"] != "Z (zombie)" || status["Threads"] != "1")
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("no %s", what)
		}
	}
}

func awaitEnd(t *testing.T, g greeting) {
	t.Helper()
	await(t, "end of the relay and its worker", func() bool { return !runs(g.PID) && !runs(g.Worker) })
}

func TestTheContract(t *testing.T) {
	t.Setenv("SUPERFARM_TOKEN", "secret")
	r := newRig(t, "")
	r.cfg.Debug = true
	ht.Write(t, r.files, ht.Files{"/runtime/gralloc.venus.x86.so": ""})
	g := r.attach(1, rtx)
	if want := "--venus --use-egl-surfaceless --rendernode /dev/dri/renderD130 --socket-path " + r.socket(); strings.Join(g.Args, " ") != want {
		t.Errorf("arguments %v", g.Args)
	}
	for _, want := range []string{"VK_ICD_FILENAMES=" + r.cfg.ICD, "LD_LIBRARY_PATH=" + r.cfg.RelayDir + "/lib", "DRI_PRIME=pci-0000_01_00_0", "VIRGL_LOG_LEVEL=debug"} {
		if !slices.Contains(g.Env, want) || slices.Contains(g.Env, "SUPERFARM_TOKEN=secret") {
			t.Errorf("want %s and no token in %v", want, g.Env)
		}
	}
	a, err := r.Attach(t.Context(), r.cfg, 1, &rtx)
	got := strings.NewReplacer(r.cfg.RuntimeDir, "R", r.cfg.SocketDir, "S").Replace(fmt.Sprint(a, err))
	if want := "{venus  [androidboot.redroid_gpu_debug=1] [] [{R/gpu_config.sh /vendor/bin/gpu_config.sh} {R/vulkan.virtio.so /vendor/lib64/hw/vulkan.virtio.so} " +
		"{R/gralloc.venus.so /vendor/lib64/hw/gralloc.venus.so} {R/gralloc.venus.x86.so /vendor/lib/hw/gralloc.venus.so} {S/renderD130 /venus}]} <nil>"; got != want {
		t.Error(got)
	}
	for path, want := range map[string]os.FileMode{r.cfg.SocketDir: 0o700, filepath.Dir(r.socket()): 0o755, r.socket(): 0o666} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want %v", path, info, err, want)
		}
	}
}

func TestOneRelayForEachCardWhileItIsUsed(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	var starts sync.WaitGroup
	for id := 1; id <= 3; id++ {
		starts.Go(func() {
			if _, err := r.Attach(t.Context(), r.cfg, id, &rtx); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	first := r.attach(1, rtx)
	second := r.attach(2, rtx2) // it moves
	r.must(errors.Join(r.Release(1), r.Release(7)))
	if first.PID == second.PID || !runs(first.PID) || r.Fault(3) != "" {
		t.Fatalf("relays %d and %d; Android 3 still needs the first", first.PID, second.PID)
	}
	intel := api.GPU{Node: "/dev/dri/renderD128", Driver: "i915"}
	if got := fmt.Sprint(r.Attach(t.Context(), r.cfg, 3, &intel)); got != "{host /dev/dri/renderD128 [] [/dev/dri/renderD128] []} <nil>" {
		t.Error(got)
	}
	awaitEnd(t, first)
	if !runs(second.PID) || host.This().Exists(r.socket()) {
		t.Error("the other card's relay must stay, and this one's socket go")
	}
	if got := fmt.Sprint(r.Attach(t.Context(), r.cfg, 2, nil)); got != "{guest  [] [] []} <nil>" {
		t.Error(got)
	}
	awaitEnd(t, second)
}

func TestTheNextDaemonAdoptsARelay(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	self, _ := os.Executable()
	cfg, _ := json.Marshal(r.cfg)
	daemon := exec.CommandContext(t.Context(), self, "daemon", string(r.home), string(cfg))
	daemon.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if out, err := daemon.CombinedOutput(); string(out) != "<nil>\n" || !strings.Contains(fmt.Sprint(err), "killed") {
		t.Fatalf("%s%v", out, err)
	}
	started, _ := r.files.Number("/relay/bin/pid")
	r.cfg.SocketDir += "-moved"
	g := r.attach(2, rtx)
	if r.must(r.Release(2)); g.PID != int(started) || !runs(g.PID) {
		t.Fatalf("the relay is %d, and Android 1 needs %d", g.PID, started)
	}
	r.must(r.Release(1))
	awaitEnd(t, g)
}

func TestARelayThatDiesIsReportedAndReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	old := r.attach(1, rtx)
	r.must(syscall.Kill(-old.PID, syscall.SIGKILL))
	awaitEnd(t, old)
	if !strings.Contains(r.Fault(1), "relay-renderD130.log") || r.Fault(2) != "" {
		t.Errorf("faults %q and %q", r.Fault(1), r.Fault(2))
	}
	if g := r.attach(1, rtx); g.PID == old.PID || r.Fault(1) != "" {
		t.Errorf("relay %d, fault %q", g.PID, r.Fault(1))
	}
}

func TestARelayInUseIsNeverRestarted(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	g := r.attach(1, rtx)
	r.must(os.Remove(r.socket()))
	if r.refused(t.Context(), "runs but does not answer"); !runs(g.PID) {
		t.Error("it was stopped")
	}
}

func TestOnlyTheFarmsOwnProcessIsStopped(t *testing.T) {
	t.Parallel()
	owner := newRig(t, "")
	g := owner.attach(1, rtx)
	record := host.This().Text(owner.home.Path("run", "relays.json"))
	for name, text := range map[string]string{
		"no record":           "",
		"a damaged record":    record[:len(record)/2],
		"an empty entry":      `{"renderD130": null}`,
		"a process id reused": strings.Replace(record, `"birth":"`, `"birth":"0`, 1),
	} {
		other := newRig(t, "")
		other.cfg = owner.cfg
		other.must(os.WriteFile(other.home.Path("run", "relays.json"), []byte(text), 0o600))
		found := other.attach(1, rtx)
		if other.must(other.Release(1)); found.PID != g.PID || !runs(g.PID) || !host.This().Exists(owner.socket()) {
			t.Fatalf("%s: relay %d was not left to its owner", name, g.PID)
		}
	}
	owner.must(owner.Release(1))
	awaitEnd(t, g)
}

func TestARelayThatIgnoresTheSignalIsKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t, "stubborn")
	g := r.attach(1, rtx)
	r.must(r.Release(1))
	awaitEnd(t, g)
}

func TestAFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "exit")
	r.refused(t.Context(), `(exit status 1) with "failed to initialize venus renderer"`)

	ht.Write(t, r.files, ht.Files{"/relay/bin/fault": "mute", "/relay/bin/pid": ht.Gone})
	ctx, cancel := context.WithCancel(t.Context())
	var start sync.WaitGroup
	start.Go(func() { r.refused(ctx, "context canceled") })
	await(t, "relay", func() bool { return r.files.Text("/relay/bin/pid") != "" })
	cancel()
	start.Wait()
	if pid, _ := r.files.Number("/relay/bin/pid"); runs(int(pid)) {
		t.Error("the relay of a cancelled start runs")
	}

	ht.Write(t, r.files, ht.Files{"/relay/bin/virgl_test_server": ht.Gone}, ht.Files{"/relay/bin/virgl_test_server": "not a program"})
	r.refused(t.Context(), "build it for this host")
	ht.Write(t, host.Machine{Root: r.cfg.SocketDir}, ht.Files{"/file": ""})
	r.cfg.SocketDir += "/file"
	r.refused(t.Context(), "sf host apply")
	r.cfg.SocketDir += strings.Repeat("x", 100)
	r.refused(t.Context(), "shorten gpu.nvidia.socket_dir")
	if record := host.This().Text(r.home.Path("run", "relays.json")); record != "{}" {
		t.Errorf("the record is %s", record)
	}
}
