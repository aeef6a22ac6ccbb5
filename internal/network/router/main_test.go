//go:build linux

package router

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/wan"
)

// children returns the processes that any of the sidecar's threads is the parent of.
func (p *pair) children() (pids []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range stats {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), fmt.Sprintf("\nPPid:\t%d\n", p.pid)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// loader returns the dynamic loader of the test binary, if it has one, as with -race.
func loader(t *testing.T) []string {
	file, err := elf.Open("/proc/self/exe")
	lab.Check(t, err)
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			path, err := io.ReadAll(segment.Open())
			lab.Check(t, err)
			return []string{strings.TrimRight(string(path), "\x00"), "--inhibit-cache"}
		}
	}
	return nil
}

func TestOnlyTheMainThreadIsInAndroidsNamespace(t *testing.T) {
	f := newFarm(t)
	f.runner = loader(t) // as the image runs an sf that is linked dynamically
	p := f.pair()
	p.connect(through(f.OpenVPN(t, wan.VPNOptions{})))
	const where = "readlink /proc/self/ns/net"
	android, private, children := p.android.Sh(t, where), p.private.Sh(t, where), p.children()
	if android == private || len(children) != 1 {
		t.Fatalf("namespaces %s and %s, children %v", android, private, children)
	}
	for _, id := range append(p.threads(), children...) {
		want := private
		if id == p.pid {
			want = android
		}
		if got, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", id)); err == nil && got != want {
			t.Errorf("%d of process %d is in %s, want %s", id, p.pid, got, want)
		}
	}
	if got := p.android.Sh(t, "ip -o link | cut -d' ' -f2 | cut -d@ -f1; ip route"); got !=
		"lo:\neth0\ndefault via 198.19.0.1 dev eth0 \n198.19.0.0/30 dev eth0 proto kernel scope link src 198.19.0.2" {
		t.Errorf("Android finds:\n%s", got)
	}
	if sockets := p.android.Sh(t, "ss -Htuwa"); sockets != "" {
		t.Errorf("Android shares its namespace with:\n%s", sockets)
	}
}

func TestAsProcessOne(t *testing.T) {
	f := newFarm(t)
	p := f.pair()
	p.connect(through(f.OpenVPN(t, wan.VPNOptions{})))
	before := len(p.children())
	input, release, err := os.Pipe()
	lab.Check(t, err)
	defer input.Close()
	orphan := exec.Command("nsenter", "--pid", "--target", strconv.Itoa(p.pid), "sh", "-c", "cat <&3 &")
	orphan.ExtraFiles = []*os.File{input}
	lab.Check(t, orphan.Run())
	if got := len(p.children()); got != before+1 {
		t.Fatalf("control: it has %d children, and had %d before the orphan", got, before)
	}
	release.Close()
	p.process.Await(t, func() bool { return len(p.children()) == before })

	p.adb()
	p.process.Stop(syscall.SIGTERM)
	if !p.command.ProcessState.Success() {
		t.Errorf("after SIGTERM: %v", p.command.ProcessState)
	}
}

func TestAStrangeContainerIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		boot   sidecar.Boot
		want   string
	}{
		"two uplinks":       {script: "ip link add eth1 type bridge; ip addr add 10.1.0.2/24 dev eth1", want: "takes one uplink"},
		"no uplink":         {script: "ip link delete eth0", want: "no IPv4 uplink"},
		"no shared network": {boot: sidecar.Boot{Shared: sharedNet}, want: "no address on the gateway's network"},
		"Android's subnet":  {script: "ip addr flush eth0; ip addr add 198.19.0.9/24 dev eth0", want: "docker.subnet_pool"},
	} {
		t.Run(name, func(t *testing.T) {
			f, p := newFarm(t), &pair{t: t}
			p.android, _ = f.plug()
			p.android.Sh(t, c.script)
			before := p.android.Sh(t, "ip -br -4 addr | cut -d' ' -f1")
			f.launch(p, c.boot)
			p.process.Stop(syscall.Signal(0))
			if said := p.process.Output(); !strings.Contains(said, c.want) || p.android.Sh(t, "ip -br -4 addr | cut -d' ' -f1") != before {
				t.Errorf("got %q, want %q and no change", said, c.want)
			}
		})
	}
}

func TestMainOutsideAContainer(t *testing.T) {
	if err := Main(t.Context()); err == nil || !strings.Contains(err.Error(), "started by the daemon") {
		t.Errorf("got %v", err)
	}
}
