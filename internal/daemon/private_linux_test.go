package daemon_test

import (
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/lab"
)

func TestEverythingListensOnLoopback(t *testing.T) {
	t.Parallel()
	f := dt.New(t)
	// As the kernel has them, so that a listener which is added later is found too.
	listening := func() (addresses []string) {
		own := host.This().Sockets(dt.Must(f.Home.ReadDaemonInfo())(t).PID)
		for _, l := range host.This().Listeners() {
			if own[l.Inode] {
				addresses = append(addresses, l.At.Addr().String())
			}
		}
		// The kernel's list can repeat or miss a line while others open ports.
		return slices.Compact(slices.Sorted(slices.Values(addresses)))
	}
	f.Spawn()
	f.Boot(1)
	dt.Eventually(t, "it listens on 127.0.0.1 alone", func() bool { return slices.Equal(listening(), []string{"127.0.0.1"}) })

	f.Halt()
	f.Set("network.adb_bind=127.0.0.2")
	f.Spawn()
	dt.Eventually(t, "the control is found", func() bool { return slices.Equal(listening(), []string{"127.0.0.1", "127.0.0.2"}) })
}

func TestAHomeThatOthersMayEnterShowsThemNothing(t *testing.T) {
	t.Parallel()
	f, ctx := dt.New(t), t.Context()
	lab.Check(t, os.Chmod(string(f.Home), 0o755))
	f.Serve()
	f.Boot(1)
	dt.Must(f.AddToPool(ctx, "users", []string{"ada"}))(t)
	dt.Must(f.SaveFlow(ctx, "home", "steps: [home]"))(t)
	dt.Must(f.UploadForRuns(ctx, dt.File("f", "a build")))(t)
	f.Done(f.StartRun(ctx, api.RunRequest{Selector: "1", Name: "home"}))
	f.Done(f.BackUp(ctx, "1"))
	f.Done(f.SaveSnapshot(ctx, api.SnapshotSaveRequest{Selector: "1", Name: "base"}))
	f.AwaitState(1, api.StateBooted)
	dt.Must(f.AcquireLease(ctx, api.LeaseTerms{}, nil))(t)
	lab.Check(t, os.WriteFile(f.Home.Path("control"), nil, 0o600))
	lab.Check(t, os.Chmod(f.Home.Path("control"), 0o604))

	// A closed folder hides all below it. Only the settings are for the group too.
	var open []string
	for _, entry := range dt.Must(os.ReadDir(string(f.Home)))(t) {
		others := fs.FileMode(0o077)
		if entry.Name() == "config.yaml" {
			others = 0o037
		}
		if info, err := entry.Info(); err == nil && info.Mode()&others != 0 {
			open = append(open, entry.Name())
		}
	}
	if !slices.Equal(open, []string{"control"}) {
		t.Errorf("other users may open %q", open)
	}
}

func TestASocketIsNotServedWithoutAuthentication(t *testing.T) {
	t.Parallel()
	f := dt.New(t, "server.socket=run/s", "server.auth_required=false")
	refusesToStart(t, f, api.CodeRefused, "server.socket")
	f.Set("server.auth_required=true")
	f.Serve()
}
