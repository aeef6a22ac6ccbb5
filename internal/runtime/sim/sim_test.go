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
		Cut: func() { f.Done(f.Reboot(t.Context(), api.RebootRequest{Selection: api.Selection{Selector: "1"}})) },
	})
	if left := dt.Must(os.ReadDir(f.Home.Path("volumes")))(t); len(left) > 0 {
		t.Errorf("the deleted Android left %v", left)
	}
}
