package simdroid

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"math/rand/v2"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	_ "time/tzdata" // zones must not depend on the host having them

	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/codec"
	"github.com/superfarm/superfarm/internal/simdroid/logd"
	"github.com/superfarm/superfarm/internal/simdroid/loopback"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

const (
	zygotePID, firstADBDPID, systemServerPID = 310, 420, 512

	maxAppFile = 8 << 20
)

// system is one boot of an Android: all that a reboot loses. It is the Host of
// the user interface and the Machine of toybox.
type system struct {
	*Android
	release
	ctx    context.Context
	stop   context.CancelFunc
	bootID string
	booted time.Time

	sh    shell.System
	ui    *ui.Manager
	media codec.Pool
	net   loopback.Net
	log   logd.Ring

	zone        atomic.Pointer[time.Location]
	resting     atomic.Pointer[int] // the rotation that auto-rotate keeps, for want of a sensor that says otherwise
	automating  atomic.Bool         // a UiAutomation client is connected
	capturing   sync.Mutex          // one screenshot at a time bounds their memory
	configuring sync.Mutex
	installing  sync.Mutex // guards sessions, and orders changes to packages
	sessions    map[int]*installSession
	scanned     map[string]bool // the files that the media store was told of

	launching    sync.Mutex
	instrumented map[string]*instrumentation // the last one of each target

	mu         sync.Mutex
	daemon     daemon
	started    time.Time         // of the framework, which can restart alone
	properties map[string]string // set since boot, and not persistent
	battery    map[string]int    // set with dumpsys
	providers  map[string]string // test location providers and their last fix
}

func (a *Android) newSystem() *system {
	s := &system{
		Android: a, release: releases[a.config.Version], booted: time.Now(), started: time.Now(),
		sessions: map[int]*installSession{}, properties: map[string]string{}, battery: map[string]int{}, providers: map[string]string{},
		instrumented: map[string]*instrumentation{},
		bootID:       fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", rand.Uint32(), rand.N(1<<16), rand.N(1<<12), rand.N(1<<12), rand.Uint64()>>16),
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.sh = shell.System{FS: a.fs, Program: s.program, Hostname: deviceName, NotFound: since(s, 29, "inaccessible or not found", "not found")}
	s.net.Beyond = a.config.Dial
	s.restartADBD(vfs.Shell)
	s.loadZone()
	s.Log('I', "SystemServer", systemServerPID, "Entered the Android system server!")
	s.ui = ui.NewManager(s, s.display())
	for _, app := range apps.Builtin() {
		s.ui.Install(app)
	}
	for _, pkg := range a.config.SystemPackages {
		s.ui.Install(apps.Placeholder(ui.Manifest{Package: pkg, VersionName: a.config.Version, VersionCode: int64(s.sdk), System: true}))
	}
	s.shipServer(uia2.ServerPackage)
	s.shipServer(uia2.TestPackage)
	s.loadPackages()
	for pkg := range s.store.get().Disabled {
		s.ui.SetDisabled(pkg, true)
	}
	faults := a.Faults()
	s.applyFaults(Faults{}, faults)
	return s
}

// since chooses between what Android does from an API level on, and before it.
func since[T any](s *system, sdk int, newer, older T) T {
	if s.sdk >= sdk {
		return newer
	}
	return older
}

// ready reports whether the framework has finished booting.
func (s *system) ready() bool {
	faults := s.Faults()
	s.mu.Lock()
	defer s.mu.Unlock()
	return !faults.NeverBoots && time.Since(s.started) >= faults.Boot
}

// restartFramework ends every app and boots again, under a running adbd.
func (s *system) restartFramework() {
	for _, app := range s.ui.Apps() {
		s.ui.ForceStop(app.Package)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = time.Now()
	delete(s.properties, "sys.boot_completed")
}

// display works out the screen from the configuration and the settings.
func (s *system) display() ui.Display {
	d := ui.Display{Width: s.config.Width, Height: s.config.Height, DPI: s.config.DPI}
	var size image.Point
	if _, err := fmt.Sscanf(s.Setting("global", "display_size_forced"), "%d,%d", &size.X, &size.Y); err == nil {
		d.Width, d.Height = min(max(size.X, minSide), 2*d.Width, maxSide), min(max(size.Y, minSide), 2*d.Height, maxSide)
	}
	if dpi, err := strconv.Atoi(s.Setting("secure", "display_density_forced")); err == nil {
		d.DPI = min(max(dpi, minDPI), maxDPI)
	}
	if turns, err := strconv.Atoi(s.Setting("system", "user_rotation")); err == nil && s.Setting("system", "accelerometer_rotation") == "0" {
		d.Rotation = turns & 3
		s.resting.Store(nil)
	} else if turns := s.resting.Load(); turns != nil {
		d.Rotation = *turns
	} else if s.Faults().Rotated {
		d.Rotation = 1
	}
	return d
}

// configure makes the user interface follow the settings and the faults.
func (s *system) configure() {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	if d := s.display(); d != s.ui.Display() {
		s.ui.SetDisplay(d)
	}
	scale, err := strconv.ParseFloat(s.Setting("global", "transition_animation_scale"), 64)
	if err != nil || !(scale >= 0 && scale <= 20) {
		scale = 1
	}
	s.ui.SetAnimation(time.Duration(scale * float64(s.Faults().Animate)))
}

// findZone returns the time zone of that name, or nil.
func findZone(name string) *time.Location {
	// The name reaches the host's zone folder, so it must look like a zone's.
	if name == "" || name == "Local" || name[0] < 'A' || name[0] > 'Z' || strings.ContainsAny(name, `.\:`) {
		return nil
	}
	zone, _ := time.LoadLocation(name)
	return zone
}

func (s *system) loadZone() {
	zone := findZone(s.store.get().Properties["persist.sys.timezone"])
	if zone == nil {
		zone = time.FixedZone("GMT", 0)
	}
	s.zone.Store(zone)
}

func (s *system) Now() time.Time     { return time.Now().In(s.zone.Load()) }
func (s *system) Kernel() string     { return s.kernel + "-simulated" }
func (s *system) Net() *loopback.Net { return &s.net }

func (s *system) Services() []*shell.Process {
	adbd := s.adbd()
	list := []*shell.Process{
		{PID: 1, Name: "init"},
		{PID: zygotePID, PPID: 1, Name: "zygote64"},
		{PID: adbd.pid, PPID: 1, UID: adbd.uid, Name: "adbd"},
		{PID: systemServerPID, PPID: zygotePID, UID: vfs.System, Name: "system_server"},
	}
	for _, app := range s.ui.Apps() {
		if pid := s.ui.PID(app.Package); pid != 0 {
			list = append(list, &shell.Process{PID: pid, PPID: zygotePID, UID: s.appUID(app.Package), Name: app.Package})
		}
	}
	return list
}

func (s *system) Log(priority byte, tag string, pid int, message string) {
	buffer := logd.Main
	if tag == "AndroidRuntime" && priority == 'E' {
		buffer = logd.Crash
	} else if pid == systemServerPID {
		buffer = logd.System
	}
	s.log.Add(logd.Entry{Time: time.Now(), Buffer: buffer, Priority: priority, PID: pid, Tag: tag, Message: message})
}

func dataDir(pkg string) string { return "/data/data/" + pkg }

func appFile(pkg, name string) string { return dataDir(pkg) + "/files/" + url.PathEscape(name) }

func (s *system) Load(pkg, name string) []byte {
	data, _ := s.fs.ReadFile(vfs.Root, appFile(pkg, name), maxAppFile)
	return data
}

// Save replaces an app's file whole or not at all.
func (s *system) Save(pkg, name string, data []byte) error {
	file := appFile(pkg, name)
	if len(data) > maxAppFile {
		return vfs.ErrNoSpace
	}
	if err := s.fs.MkdirAll(vfs.Root, path.Dir(file)); err != nil {
		return err
	}
	if _, err := s.fs.WriteFile(vfs.Root, file+".new", bytes.NewReader(data)); err != nil {
		_ = s.fs.Remove(vfs.Root, file+".new") // the first failure is the one to report
		return err
	}
	return s.fs.Rename(vfs.Root, file+".new", file)
}

func (s *system) Granted(pkg, permission string) bool {
	return s.store.get().Grants[pkg+"/"+permission]
}

func (s *system) Grant(pkg, permission string) {
	s.logFailure("PackageManager", s.setGrant(pkg, permission, true))
}

func (s *system) setGrant(pkg, permission string, granted bool) error {
	return s.store.update(func(st *state) {
		if st.Grants[pkg+"/"+permission] = true; !granted {
			delete(st.Grants, pkg+"/"+permission)
		}
	})
}

// logFailure is for what has no caller to tell.
func (s *system) logFailure(tag string, err error) {
	if err != nil {
		s.Log('E', tag, systemServerPID, "Failed to write: "+err.Error())
	}
}
