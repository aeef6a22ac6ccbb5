package simdroid

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/scrcpyd"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
)

// ScrcpyServer returns a stand-in for scrcpy's server, which a simulated Android
// runs just as it does the real file.
var ScrcpyServer = sync.OnceValue(scrcpyd.Jar)

// appProcess starts a Java class from CLASSPATH. It knows only scrcpy's server.
func (s *system) appProcess(ctx context.Context, p *shell.Proc) int {
	class, args := "", p.Args[1:]
	for range 2 { // the runtime's options and a folder, and then its own options and the class
		args = args[max(0, slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })):]
		if len(args) == 0 {
			return p.Fail(134, "Error: no class name or --zygote supplied.\nAborted ")
		}
		class, args = args[0], args[1:]
	}
	jar, _, _ := strings.Cut(p.Env["CLASSPATH"], ":")
	if data, _ := s.fs.ReadFile(p.UID, p.Abs(jar), scrcpyd.MaxJar); class != scrcpyd.MainClass || !scrcpyd.InJar(data) {
		s.Log('E', "appproc", p.PID, fmt.Sprintf("ERROR: could not find class '%s'", class))
		s.Log('F', "app_process", p.PID, "No pending exception expected: java.lang.ClassNotFoundException: "+class)
		return p.Fail(134, "Aborted ")
	}
	if !s.ready() {
		return s.crash(p, errNoFramework)
	}

	life, kill := context.WithCancel(ctx)
	var killer sync.WaitGroup
	device := s.scrcpyDevice(p)
	device.Unlink = func() { _ = s.fs.Remove(p.UID, p.Abs(jar)) } // the server does not look either
	device.Connected = func() { killer.Go(func() { s.awaitScrcpyDeath(life); kill() }) }
	code := scrcpyd.Run(life, device, args)
	if life.Err() != nil && ctx.Err() == nil {
		code = p.Fail(137, "Killed ")
	}
	kill()
	killer.Wait()
	return code
}

// awaitScrcpyDeath returns when a server that begins to serve now is to be killed, or ctx ends.
func (s *system) awaitScrcpyDeath(ctx context.Context) {
	for began := time.Now(); s.await(ctx, func(f Faults) bool { return f.ScrcpyDies > 0 }); {
		span := s.Faults().ScrcpyDies
		life, cancel := context.WithDeadline(ctx, began.Add(span))
		changed := s.await(life, func(f Faults) bool { return f.ScrcpyDies != span })
		cancel()
		if !changed && span > 0 {
			return
		}
	}
}

func (s *system) scrcpyDevice(p *shell.Proc) scrcpyd.Device {
	return scrcpyd.Device{
		Settings: s, UI: s.ui, Net: &s.net, Media: &s.media, SDK: s.sdk, Booted: s.booted,
		Name: model, Description: fmt.Sprintf("[%s] %s %s (Android %s)", maker, s.props()["ro.product.brand"], model, s.config.Version),
		Stdout: p.Stdout, Stderr: p.Stderr, Inject: s.inject,
		Log: func(priority byte, tag, message string) { s.Log(priority, tag, p.PID, message) },
		Rotate: func(turns int) {
			s.resting.Store(&turns)
			s.logFailure("SettingsProvider", s.putSettings("system/user_rotation", strconv.Itoa(turns)))
		},
		Faults: func() scrcpyd.Faults {
			f := s.Faults()
			return scrcpyd.Faults{NoEncoder: f.NoEncoder, Tone: f.Tone, InputDenial: s.inputDenial()}
		},
	}
}
