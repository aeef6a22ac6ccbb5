package selftest

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/loopback"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// phone is a simulated Android whose services a test can rewrite, to make it misbehave.
type phone struct {
	adb.Conn
	t        *testing.T
	android  *simdroid.Android
	features adb.Features

	mu      sync.Mutex
	current string // the id of the check under way
	rewrite func(check, service string) string
	onCheck func(id string)
	network *Network
	helper  func(ctx context.Context, file string) (io.ReadCloser, error)
}

// small keeps screenshots cheap.
func small(c *simdroid.Config) { c.Width, c.Height, c.DPI = 270, 480, 120 }

// asRedroid gives a phone redroid's properties, a spare app, and on its own
// port 5555 an adbd that asks for a key, or does not.
func asRedroid(t *testing.T, asksForKey bool) func(*simdroid.Config) {
	return func(c *simdroid.Config) {
		c.SystemPackages = spareApps[1:]
		c.Props = map[string]string{"ro.boot.hardware": "redroid", "ro.adb.secure": "1", "ro.boot.redroid_width": "270", "ro.boot.redroid_dpi": "120"}
		c.Props["ro.boot.redroid_net_dns1"] = "198.19.0.1"
		c.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
			if address == redroid.SidecarName+":53" {
				near, far := net.Pipe()
				return near, far.Close()
			}
			if address != "127.0.0.1:5555" {
				return nil, loopback.ErrRefused
			}
			var side adb.DeviceSide
			if asksForKey {
				side.Keys = func() []*adb.PublicKey { return nil }
			}
			near, far := net.Pipe()
			var serving sync.WaitGroup
			t.Cleanup(serving.Wait)
			serving.Go(func() {
				if host, err := adb.Accept(ctx, far, side); err == nil {
					_ = host.Serve(ctx, nil) // until the client leaves
				}
			})
			return near, nil
		}
	}
}

func boot(t *testing.T, options ...func(*simdroid.Config)) *phone {
	android, conn := simtest.Boot(t, append(options, small)...)
	return &phone{Conn: conn, t: t, android: android, features: conn.Features()}
}

func (p *phone) Features() adb.Features { return p.features }

func (p *phone) Open(ctx context.Context, service string) (adb.Stream, error) {
	p.mu.Lock()
	if p.rewrite != nil {
		service = p.rewrite(p.current, service)
	}
	p.mu.Unlock()
	return p.Conn.Open(ctx, service)
}

// sh runs a line on the phone as it really is.
func (p *phone) sh(line string) string {
	p.t.Helper()
	var out strings.Builder
	if code, err := adb.Shell(p.t.Context(), p.Conn, adb.Command{Line: line, Stdout: &out, Stderr: &out}); err != nil || code != 0 {
		p.t.Fatalf("%s: exit code %d, %v: %s", line, code, err, &out)
	}
	return out.String()
}

func (p *phone) fault(specs ...string) {
	faults, err := simdroid.ParseFaults(specs)
	if err != nil {
		p.t.Fatal(err)
	}
	p.android.SetFaults(faults)
}

func (p *phone) selftest(ctx context.Context) api.SelftestReport {
	all := append(checks(), restoration, check{})
	return Run(ctx, device.NewWith(p, device.Options{Helper: p.helper}), Options{Reverse: p.Reverse, Network: p.network, Progress: func(done, total int, title string) {
		if total != len(all)-1 || title != all[done].title {
			p.t.Errorf("progress %d of %d: %s", done, total, title)
		}
		p.mu.Lock()
		p.current = all[done].id
		p.mu.Unlock()
		if p.onCheck != nil {
			p.onCheck(all[done].id)
		}
	}})
}

// state is all that a selftest must leave as it was.
func (p *phone) state() string {
	return p.timelessState() + p.sh("screencap -p | md5sum")
}

// timelessState is state without the screen's picture, whose clock moves on in a test that runs in real time.
func (p *phone) timelessState() string {
	return p.sh(`ls -aR /data/local/tmp /sdcard/; getprop | grep -vF "[]"; pm list packages --user 0 -e; for n in global system secure; do settings list $n; done
		dumpsys power | grep mWakefulness=; dumpsys window policy | grep -i showing=; dumpsys input_method | grep mInputShown=
		dumpsys activity activities | grep 'Hist '; dumpsys window | grep mFocusedApp=`)
}

func result(report api.SelftestReport, id string) api.Check {
	for _, c := range report.Checks {
		if c.ID == id {
			return c
		}
	}
	return api.Check{}
}
