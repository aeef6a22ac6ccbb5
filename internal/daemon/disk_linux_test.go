package daemon_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	f := dt.New(t)
	settings := dt.Must(os.ReadFile(f.Home.Config()))(t)
	if err := unix.Mount("tmpfs", string(f.Home), "tmpfs", 0, "size=8m"); err != nil {
		lab.Missing(t, "a small disk takes root: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(string(f.Home), unix.MNT_DETACH) })
	if err := os.WriteFile(f.Home.Config(), settings, 0o600); err != nil {
		t.Fatal(err)
	}
	f.Serve()
	f.Boot(2)
	if err := os.WriteFile(f.Home.Path("filler"), make([]byte, 8<<20), 0o600); err == nil {
		t.Fatal("the disk is not full")
	}

	dt.Refused(f.Create(t.Context(), api.CreateRequest{Runtime: api.RuntimeSim}))(t, api.CodeDiskFull, "free some space")
	dt.Refused(f.Stop(t.Context(), 1))(t, api.CodeDiskFull, "free some space")
	dt.Refused(f.Push(t.Context(), "1,2", dt.File("f", strings.Repeat("x", 1<<20)), client.PushOptions{}))(t, api.CodeDiskFull, "free some space")
	dt.Refused(f.AddApp(t.Context(), dt.File("f", strings.Repeat("x", 1<<20))))(t, api.CodeDiskFull, "free some space")
	dt.Refused(f.PatchConfig(t.Context(), api.ConfigPatch{Patch: map[string]any{"farm_name": "x"}}))(t, api.CodeDiskFull, "free some space")
	// What needs no disk goes on.
	if all := dt.Must(f.Instances(t.Context(), "running"))(t).Instances; len(all) != 2 || len(dt.Must(f.Screenshot(t.Context(), 1))(t)) == 0 {
		t.Errorf("got %+v", all)
	}

	if err := os.Remove(f.Home.Path("filler")); err != nil {
		t.Fatal(err)
	}
	if id := f.Sims(1); id != "3" {
		t.Errorf("the next Android is %s", id)
	}
	f.Do(api.ActionStop, "1")
	if verdict := dt.Must(f.VerifyAudit(t.Context()))(t); !verdict.OK {
		t.Errorf("the audit log: %+v", verdict)
	}
}
