package sim_test

import (
	"os"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/runtime/runtimetest"
)

func TestMain(m *testing.M) { dt.Main(m) }

func TestSuite(t *testing.T) {
	f := dt.Start(t)
	f.Boot(1)
	runtimetest.Run(t, runtimetest.Rig{
		Farm: f, Dial: "nc 127.0.0.1 %d", FileSize: 8 << 20,
		Untried: runtimetest.Untried{Skips: []string{"disable", "boot_args", "adb_key", "resolver", "shield", "killswitch", "wake"}, Warns: []string{"maestro"}},
		Cut:     func() { f.Done(f.Reboot(t.Context(), api.RebootRequest{Selection: api.Selection{Selector: "1"}})) },
	})
	if left := dt.Must(os.ReadDir(f.Home.Path("volumes")))(t); len(left) > 0 {
		t.Errorf("the deleted Android left %v", left)
	}
}

func TestClone(t *testing.T) {
	f := dt.Start(t)
	f.Boot(1)
	f.Sh(1, "echo kept >/data/local/tmp/note")
	dt.Refused(f.Clone(t.Context(), 1, api.CloneRequest{WithData: true}))(t, api.CodeConflict, "sf stop 1")
	f.Do(api.ActionStop, "1")
	f.Done(f.Clone(t.Context(), 1, api.CloneRequest{WithData: true}))
	f.Done(f.Clone(t.Context(), 1, api.CloneRequest{}))
	f.Do(api.ActionStart, "all")
	for id, want := range map[int]string{1: "kept\n", 2: "kept\n", 3: ""} {
		if got := f.Sh(id, "cat /data/local/tmp/note; true"); got != want {
			t.Errorf("Android %d has %q, want %q", id, got, want)
		}
	}
	if f.Sh(1, "getprop ro.serialno") == f.Sh(2, "getprop ro.serialno") {
		t.Error("the clone has its original's serial")
	}
}
