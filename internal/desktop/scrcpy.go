package desktop

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/config"
)

const (
	// adbPatience bounds each call of adb.
	adbPatience = 15 * time.Second
	// serverGreeting is what scrcpy's server prints when it has started. By then the client has found its display.
	serverGreeting = "INFO: Device:"
)

// native is the scrcpy of this machine, and the adb that it runs.
type native struct {
	scrcpy, adb string
	server      adb.Server
}

// findNative says what is missing if this machine cannot show a window.
func (s *Service) findNative() (n native, err error) {
	if n.scrcpy, err = exec.LookPath("scrcpy"); err != nil {
		return n, api.Errorf(api.CodeRefused, "scrcpy is not on the daemon's PATH; install scrcpy 2.0 or later on the farm's machine, or watch in the panel with `sf open`")
	}
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" && os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return n, api.Errorf(api.CodeRefused, "the daemon has no display, as neither DISPLAY nor WAYLAND_DISPLAY is set for it; run `sf serve` from a desktop, or watch in the panel with `sf open`")
	}
	n.server = adb.Server{Address: s.opts.ADBServer}
	if s.opts.ADBProgram == "" {
		n.adb, err = adb.FindProgram()
	} else if n.adb, err = exec.LookPath(s.opts.ADBProgram); err != nil {
		err = fmt.Errorf("%w; check the setting adb.binary", err)
	}
	if err != nil {
		return n, api.Errorf(api.CodeRefused, "scrcpy needs adb: %w", err)
	}
	return n, nil
}

func (n native) command(ctx context.Context, path string, args ...string) *program {
	p := newProgram(ctx, path, args...)
	p.Env = append(os.Environ(), "ADB="+n.adb, "ADB_SERVER_SOCKET=tcp:"+n.server.Address)
	return p
}

// callADB returns what an adb command printed.
func (n native) callADB(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, adbPatience)
	defer cancel()
	p := n.command(ctx, n.adb, args...)
	err := p.explain(p.Run())
	return strings.TrimSpace(string(p.said)), err
}

// connect has the adb server take an Android's ADB port. disconnect undoes that, unless it had the port before.
func (n native) connect(ctx context.Context, serial string) (disconnect func(), err error) {
	before, _ := n.callADB(ctx, "-s", serial, "get-state")
	if before == "device" {
		return func() {}, nil
	}
	disconnect = func() { _, _ = n.callADB(context.WithoutCancel(ctx), "disconnect", serial) }
	if !strings.Contains(before, "not found") {
		disconnect() // or adb would answer that it is connected already
	}
	// Its exit code is 0 also when it fails.
	said, err := n.callADB(ctx, "connect", serial)
	if err == nil && !strings.Contains(said, "connected to") {
		err = api.Errorf(api.CodeCommandFailed, "adb could not connect to the Android's port: %.300q; if its server runs as another user, `sf adb trust` that user's adbkey.pub", said)
	}
	if err != nil {
		disconnect()
		return nil, err
	}
	return disconnect, nil
}

// show runs scrcpy on an Android until it or ctx ends. It calls shown once scrcpy has got through.
func (n native) show(ctx context.Context, serial string, args []string, shown func()) error {
	disconnect, err := n.connect(ctx, serial)
	if err != nil {
		return err
	}
	defer disconnect()
	p := n.command(ctx, n.scrcpy, append([]string{"--serial=" + serial}, args...)...)
	p.heard = func(said []byte) {
		if bytes.Contains(said, []byte(serverGreeting)) {
			shown()
		}
	}
	// With --verbosity=warn there is no greeting.
	defer time.AfterFunc(silentStart, shown).Stop()
	return p.explain(p.Run())
}

// silentStart is how long a scrcpy that says nothing must last to be taken as shown.
const silentStart = 5 * time.Second

// windowArgs words the settings for scrcpy. An empty place is left to the desktop.
func windowArgs(android api.Instance, place image.Rectangle, settings config.Stream) []string {
	// Sound is for `sf listen`: scrcpy's default is Opus, which redroid cannot encode.
	args := []string{fmt.Sprintf("--window-title=%d: %s", android.ID, android.Name), "--no-audio"}
	if rate, err := humanize.ParseBytes(settings.ScrcpyBitrate); err == nil {
		args = append(args, fmt.Sprint("--video-bit-rate=", rate))
	}
	args = append(args, fmt.Sprint("--max-size=", settings.ScrcpyMaxSize), fmt.Sprint("--max-fps=", settings.ScrcpyMaxFPS))
	if !place.Empty() {
		args = append(args, fmt.Sprint("--window-x=", place.Min.X), fmt.Sprint("--window-y=", place.Min.Y),
			fmt.Sprint("--window-width=", place.Dx()), fmt.Sprint("--window-height=", place.Dy()))
	}
	return append(args, settings.ScrcpyExtraArgs...)
}
