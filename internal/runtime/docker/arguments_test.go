package docker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/lab"
)

// engineIn returns a client of an engine that tells only where its data is.
func engineIn(t *testing.T, root string) *client.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"DockerRootDir": %q}`, root) }))
	t.Cleanup(server.Close)
	c, err := client.New(client.WithHost("tcp://" + server.Listener.Addr().String()))
	lab.Check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func TestASidecarHasFourCapabilitiesAndNoMore(t *testing.T) {
	text, err := sidecar.NewAuthorityPEM()
	lab.Check(t, err)
	// The snap is installed beside the engine that the farm uses.
	machine := hosttest.New(t, hosttest.Files{"/snap/docker/current": ""})
	r := &Runtime{engine: engineIn(t, "/var/lib/docker"), opts: Options{Machine: machine, Authority: func() (*sidecar.Authority, error) { return sidecar.ParseAuthority(text) }}}
	for ipv6, options := range map[bool]string{false: "[no-new-privileges]", true: "[no-new-privileges apparmor=unconfined]"} {
		made, err := r.sidecarArguments(t.Context(), sidecarSpec{name: "sf-net-1", ipv6: ipv6})
		lab.Check(t, err)
		h := made.HostConfig
		if got := fmt.Sprint(h.CapDrop, slices.Sorted(slices.Values(h.CapAdd)), h.SecurityOpt); got != "[ALL] [NET_ADMIN NET_BIND_SERVICE NET_RAW SYS_ADMIN] "+options {
			t.Errorf("with IPv6 %v it has %s", ipv6, got)
		}
		if h.Privileged || !h.ReadonlyRootfs || len(h.Devices) != 1 || h.Devices[0].PathOnHost != "/dev/net/tun" || len(h.Mounts)+len(h.Binds)+len(h.PortBindings) > 0 {
			t.Errorf("with IPv6 %v it is %+v", ipv6, h)
		}
	}
	r.engine = engineIn(t, "/var/snap/docker/common/var-lib-docker")
	made, err := r.sidecarArguments(t.Context(), sidecarSpec{name: "sf-net-1"})
	if lab.Check(t, err); len(made.HostConfig.SecurityOpt) > 0 {
		t.Errorf("under the snap it has %v, and cannot start", made.HostConfig.SecurityOpt)
	}
}
