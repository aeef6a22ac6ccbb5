//go:build linux

package leak

import (
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/leaklab"
)

// hostResolver is the host's own, on loopback as systemd-resolved is. Docker then
// asks it from the host on a container's behalf, past any firewall of the container's.
type hostResolver struct {
	mu    sync.Mutex
	names []string
}

func watchHost(t *testing.T) *hostResolver {
	h, conn := new(hostResolver), lab.Here(t).ListenPacket(t, "127.0.0.1:53")
	lab.Check(t, os.WriteFile("/etc/resolv.conf", []byte("nameserver 127.0.0.1\n"), 0o644))
	go func() {
		for buffer := make([]byte, 512); ; {
			n, _, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			h.mu.Lock()
			h.names = append(h.names, leaklab.Asked(string(buffer[:n])))
			h.mu.Unlock()
		}
	}()
	return h
}

func (h *hostResolver) heard() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.names)
}

// check shows with a plain container that a lookup would have been heard, and that no other was.
func (h *hostResolver) check(t *testing.T) {
	const control = "control" + leaklab.ProbeDomain + "."
	engine := dockerlab.Shared(t)
	engine.Docker(t, "network", "create", "plain")
	defer engine.Docker(t, "network", "rm", "plain")
	plain := engine.Docker(t, "run", "--detach", "--network=plain", engine.Busybox(t), "sleep", "600")
	defer engine.Docker(t, "rm", "--force", plain)
	inside := engine.NetOf(t, plain)
	daemontest.Eventually(t, "the host's resolver hears a plain container", func() bool {
		_ = inside.Do(func() error {
			leaklab.AskDocker("control")
			return nil
		})
		return slices.Contains(h.heard(), control)
	})
	if others := slices.DeleteFunc(h.heard(), func(name string) bool { return name == control }); len(others) > 0 {
		t.Errorf("the host's resolver was asked for %d names, such as %s", len(others), others[0])
	}
}
