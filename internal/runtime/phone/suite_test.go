package phone_test

import (
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/runtime/runtimetest"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

// handset starts a simulated Android that stands for a phone on the network.
func handset(t *testing.T) (*simdroid.Android, string) {
	t.Helper()
	android, conn := simtest.Boot(t)
	conn.Close()
	return android, simtest.Listen(t, android)
}

func attach(t *testing.T, f *dt.Farm, target string) api.Instance {
	t.Helper()
	got := dt.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{target}}))(t)
	if len(got.Instances) != 1 || got.Instances[0].State != api.StateBooted {
		t.Fatalf("attaching %s: %+v", target, got)
	}
	return got.Instances[0]
}

var onAHandset = runtimetest.Untried{Skips: []string{"disable", "boot_args", "adb_key", "resolver", "shield", "killswitch", "wake"}, Warns: []string{"maestro"}}

func TestSuiteByAddress(t *testing.T) {
	t.Parallel()
	_, address := handset(t)
	f := dt.Start(t)
	attach(t, f, address)
	runtimetest.Run(t, runtimetest.Rig{
		Farm: f, Dial: "nc 127.0.0.1 %d", FileSize: 8 << 20, Untried: onAHandset,
		Cut: func() { f.Done(f.Reboot(t.Context(), api.RebootRequest{Selection: api.Selection{Selector: "1"}})) },
	})
}

func TestSuiteThroughAServer(t *testing.T) {
	t.Parallel()
	_, address := handset(t)
	server := lab.ADBServer(t)
	server.Connect(t, address)
	f := dt.Start(t, "adb.server="+server.Address)
	attach(t, f, "serial:"+address)
	runtimetest.Run(t, runtimetest.Rig{
		Farm: f, Dial: "nc 127.0.0.1 %d", FileSize: 8 << 20, Untried: onAHandset,
		Cut: func() {
			server.Run(t, "disconnect", address)
			f.AwaitState(1, api.StateError)
			server.Connect(t, address)
		},
	})
}
