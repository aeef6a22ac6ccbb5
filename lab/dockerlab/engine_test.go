package dockerlab_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/wan"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	m.Run()
}

func TestContainerReachesOnlyTheWAN(t *testing.T) {
	t.Parallel()
	e := dockerlab.Shared(t)
	name := e.Docker(t, "run", "--detach", "--rm", e.Busybox(t), "sleep", "600")
	defer e.Docker(t, "kill", name)
	if got, err := wan.Exit(t.Context(), e.NetOf(t, name), wan.Site); err == nil {
		t.Errorf("with no WAN, the container went out as %v", got)
	}
	w := wan.Join(t, e.Net, netip.MustParsePrefix("172.17.0.0/24"))
	if got, err := wan.Exit(t.Context(), e.NetOf(t, name), wan.Site); got != w.Direct {
		t.Errorf("the container went out as %v (%v), want %v", got, err, w.Direct)
	}
	if got := e.Docker(t, "run", "--rm", "--network=none", e.SidecarBase(t), "openvpn", "--version"); !strings.HasPrefix(got, "OpenVPN 2.") {
		t.Errorf("openvpn --version: %s", got)
	}
}

func TestPrivateEngine(t *testing.T) {
	t.Parallel()
	e := dockerlab.Private(t)
	write := []string{"run", "--rm", "--network=none", e.Busybox(t), "busybox", "dd", "if=/dev/zero", "of=/file", "bs=1M", "count=8"}
	undo := e.ShrinkDisk(t, 4<<20)
	if output, _ := e.Command(write...).CombinedOutput(); !strings.Contains(string(output), "No space left") {
		t.Errorf("on a small disk: %s", output)
	}
	undo()
	for _, end := range []func(){e.Stop, e.Kill} {
		if end(); e.Command("version").Run() == nil {
			t.Error("the engine still answers")
		}
		e.Start(t)
	}
	e.Docker(t, write...)
}
