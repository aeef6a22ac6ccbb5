//go:build linux

package hosting_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	ht "github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/hosting"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func TestMain(m *testing.M) { dt.Main(m) }

type androids []api.Instance

func (list androids) List(*auth.Caller, string) ([]api.Instance, error) {
	return slices.Clone(list), nil
}

func service(t *testing.T) *hosting.Service {
	cfg := ht.Settings(t, "docker.host=/no/such/docker.sock")
	on := func(id int, state api.State, node string) api.Instance {
		return api.Instance{ID: id, Runtime: api.RuntimeDocker, State: state, GPU: &api.GPUUse{Node: node}}
	}
	return hosting.New(hosting.Options{
		Machine: ht.New(t, ht.Size(32000, 20000, 2), ht.Intel(), ht.AMD(), ht.Files{"/proc/loadavg": "0.50 1.25 2.00 2/811 4242\n"}),
		Home:    home.Dir(t.TempDir()), Config: func() *config.Config { return cfg },
		Farm: androids{
			on(1, api.StateBooted, "/dev/dri/renderD129"), on(2, api.StateStarting, ""), on(3, api.StateStopped, "/dev/dri/renderD128"),
			{ID: 4, Runtime: api.RuntimeSim, State: api.StateBooted},
		},
	})
}

func TestOnlyContainersThatAreUpCount(t *testing.T) {
	s, owner := service(t), auth.Admin("owner")
	if c := dt.Must(s.Capacity(owner, ""))(t); *c.Running != 2 || !strings.Contains(c.Over, "about 2 at once") {
		t.Errorf("%d running: %+v", *c.Running, c)
	}
	if c := dt.Must(s.Capacity(owner, "light"))(t); c.Over != "" {
		t.Errorf("%+v", c)
	}
	list := dt.Must(s.GPUs(owner))(t)
	if got := fmt.Sprint(list.GPUs[0].Androids, list.GPUs[1].Androids, list.Software); got != "[] [1] [2]" {
		t.Error(got)
	}
	if got := fmt.Sprint(s.Metrics(owner)); got != "{2 [0.5 1.25 2] 32000 20000 8191 4096} <nil>" {
		t.Error(got)
	}
}

func TestAReportIsKeptUnlessItWasInterrupted(t *testing.T) {
	s, owner := service(t), auth.Admin("owner")
	first := dt.Must(s.Doctor(t.Context(), owner, false))(t)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Doctor(gone, owner, true); err == nil {
		t.Error("an interrupted run gave a report")
	}
	if again := dt.Must(s.Doctor(t.Context(), owner, false))(t); !again.Checked.Equal(first.Checked) {
		t.Error("it ran again")
	}
	if fresh := dt.Must(s.Doctor(t.Context(), owner, true))(t); !fresh.Checked.After(first.Checked) {
		t.Error("it did not run again")
	}
}

func TestThroughTheDaemon(t *testing.T) {
	f, ctx := dt.Start(t), t.Context()
	f.Boot(1)
	status := func(id string) api.CheckStatus {
		checks := dt.Must(f.Doctor(ctx, false))(t).Checks
		return checks[slices.IndexFunc(checks, func(c api.HostCheck) bool { return c.ID == id })].Status
	}
	if ports, panel := status("ports"), status("panel_exposure"); ports != api.CheckOK || panel != api.CheckOK {
		t.Errorf("ports %s, panel %s", ports, panel)
	}
	if f.Set("network.adb_bind=0.0.0.0"); status("adb_bind") != api.CheckWarn {
		t.Error("a report outlasted its settings")
	}
	if c := dt.Must(f.Capacity(ctx, "light"))(t); c.Workload != "light" || *c.Running != 0 || c.MemoryMB != dt.Must(f.HostMetrics(ctx))(t).MemoryMB {
		t.Errorf("%+v", c)
	}
	dt.Refused(f.Capacity(ctx, "games"))(t, api.CodeValidation, "video")

	_, held := f.As(api.ScopeRead, "1")
	dt.Refused(held.Doctor(ctx, false))(t, api.CodeForbidden, "whole host")
	dt.Refused(held.Capacity(ctx, ""))(t, api.CodeForbidden, "whole host")
	dt.Refused(held.HostMetrics(ctx))(t, api.CodeForbidden, "whole host")
	if list := dt.Must(held.GPUs(ctx))(t); list.Mode != "auto" || list.GPUs == nil {
		t.Errorf("%+v", list)
	}
}
