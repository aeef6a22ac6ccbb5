// Package simdroid is a simulated Android that speaks the ADB wire protocol.
//
// It runs no Android code. It answers the commands that people and tools send
// to a device in Android's words, and with Android's faults. An Android that
// nobody talks to has no goroutine and no timer: whatever depends on time is
// worked out when someone looks.
package simdroid

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/pause"
	"github.com/superfarm/superfarm/internal/simdroid/loopback"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// The defaults and limits of Config.
const (
	DefaultVersion = "14"
	DefaultStorage = 2 << 30

	minSide, maxSide = 200, 4096
	minDPI, maxDPI   = 72, 1000
)

// ErrClosed is returned by ServeConn once the Android is shut down.
var ErrClosed = errors.New("the simulated Android is shut down")

// Config describes an Android. Only DataDir is required.
type Config struct {
	// DataDir is the device's /data: all that lasts from one Boot to the next.
	DataDir string
	// Storage is the size of /data in bytes.
	Storage int64
	// Serial and AndroidID are its own, whoever wrote the data: an AndroidID that
	// is given takes the place of a stored one, as the farm sees to on redroid.
	Serial, AndroidID string
	// Version is the release whose output is copied, from "9" to "16".
	Version string
	// The screen is 720x1280 at 320 dpi unless these say otherwise.
	Width, Height, DPI int
	Faults             Faults
	// Keys may connect. If there are none, anyone may.
	Keys []*adb.PublicKey
	// Seed decides when the faults that have a probability strike.
	Seed uint64

	// The rest is for an Android that has a machine to itself.

	// ReadKeys, if set, replaces Keys and is asked at each handshake. While it
	// returns none, nobody may connect.
	ReadKeys func() []*adb.PublicKey
	// Props are the properties given at boot, which count before the system's own.
	Props map[string]string
	// SystemPackages are more apps of the system image. They have no screen.
	SystemPackages []string
	// Dial, if set, is the network beyond the device's own sockets.
	Dial loopback.Dialer
	// Halt, if set, is called in place of a reboot or a power-off.
	Halt func(reboot bool)
}

// release is what differs between the versions of Android.
type release struct {
	sdk    int
	kernel string
}

var releases = map[string]release{
	"9": {28, "4.14.0"}, "10": {29, "4.19.0"}, "11": {30, "5.4.0"}, "12": {31, "5.10.0"},
	"13": {33, "5.15.0"}, "14": {34, "6.1.0"}, "15": {35, "6.6.0"}, "16": {36, "6.12.0"},
}

// complete fills in the defaults and checks the rest.
func (c *Config) complete() error {
	c.Version, c.Serial, c.Storage = cmp.Or(c.Version, DefaultVersion), cmp.Or(c.Serial, "SIMULATED"), cmp.Or(c.Storage, DefaultStorage)
	c.Width, c.Height, c.DPI = cmp.Or(c.Width, 720), cmp.Or(c.Height, 1280), cmp.Or(c.DPI, 320)
	c.AndroidID = cmp.Or(c.AndroidID, fmt.Sprintf("%.8x", sha256.Sum256([]byte(c.Serial))))
	switch {
	case c.DataDir == "":
		return errors.New("a simulated Android needs a folder for its data")
	case releases[c.Version] == release{}:
		return fmt.Errorf("cannot simulate Android %q; choose a version from 9 to 16", c.Version)
	case min(c.Width, c.Height) < minSide || max(c.Width, c.Height) > maxSide:
		return fmt.Errorf("cannot simulate a %dx%d screen; each side must be %d to %d pixels", c.Width, c.Height, minSide, maxSide)
	case c.DPI < minDPI || c.DPI > maxDPI:
		return fmt.Errorf("cannot simulate %d dpi; choose %d to %d", c.DPI, minDPI, maxDPI)
	case c.Storage < 0:
		return fmt.Errorf("cannot simulate %d bytes of storage", c.Storage)
	}
	return nil
}

// Android is a simulated device. It is safe for concurrent use.
type Android struct {
	config   Config
	programs map[string]program
	store    *store
	fs       *vfs.FS
	conns    sync.WaitGroup

	// power is held to replace or stop the system, and to change faults.
	power sync.Mutex

	mu            sync.Mutex
	system        *system // nil once closed
	faults        Faults
	faultsChanged chan struct{}
	dice          *rand.Rand
	counts        Counts
}

// Counts says what an Android has been through since Boot.
type Counts struct {
	// Commands are shell lines, abb calls and file transfers.
	Commands int
	// Requests are those to the UiAutomator2 server.
	Requests int
	// Popups were opened by the fault of that name, and Subscribed is how often
	// their button "Subscribe" was pressed.
	Popups, Subscribed int
}

// Counts returns the counts so far.
func (a *Android) Counts() Counts {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.counts
}

// count adds one to a field of a.counts.
func (a *Android) count(field *int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	*field++
}

// Boot starts an Android from what its DataDir holds.
func Boot(config Config) (*Android, error) {
	givenID := config.AndroidID != ""
	if err := config.complete(); err != nil {
		return nil, err
	}
	a := &Android{config: config, programs: programs(), faults: config.Faults, faultsChanged: make(chan struct{}), dice: rand.New(rand.NewPCG(config.Seed, 0))}
	var err error
	if a.store, err = openStore(config.DataDir); err != nil {
		return nil, err
	}
	if _, stored := a.store.get().Settings[androidIDSetting]; stored && givenID {
		if err := a.store.update(func(st *state) { delete(st.Settings, androidIDSetting) }); err != nil {
			return nil, fmt.Errorf("cannot give the simulated Android its id: %w", err)
		}
	}
	if a.fs, err = vfs.New(config.DataDir, config.Storage, systemImage(), a.ownTree()); err != nil {
		return nil, fmt.Errorf("cannot open the simulated Android's data: %w", err)
	}
	a.system = a.newSystem()
	return a, nil
}

// Close drops the connections, waits for all that they started, and releases
// the DataDir. Everything was saved when it changed.
func (a *Android) Close() error {
	a.power.Lock()
	old := a.swap(nil)
	a.power.Unlock()
	a.conns.Wait()
	if old == nil {
		return nil
	}
	return a.fs.Close()
}

// reboot replaces a running system with a new one. The request is what init
// reads in sys.powerctl; with nobody to press its button, even a system that
// is shut down comes back.
func (a *Android) reboot(old *system, request string) {
	if a.config.Halt != nil {
		a.config.Halt(!strings.HasPrefix(request, "shutdown"))
		return
	}
	a.power.Lock()
	defer a.power.Unlock()
	if a.current() == old {
		a.swap(a.newSystem())
	}
}

// swap stops the running system, if any, and returns it.
func (a *Android) swap(next *system) *system {
	a.mu.Lock()
	old := a.system
	a.system = next
	a.mu.Unlock()
	if old != nil {
		old.stop()
	}
	return old
}

func (a *Android) current() *system {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.system
}

// SetFaults replaces the faults, at once.
func (a *Android) SetFaults(faults Faults) {
	a.power.Lock()
	defer a.power.Unlock()
	a.mu.Lock()
	s, before := a.system, a.faults
	a.faults = faults
	close(a.faultsChanged)
	a.faultsChanged = make(chan struct{})
	a.mu.Unlock()
	if s != nil {
		s.applyFaults(before, faults)
	}
}

// Faults returns the faults in force.
func (a *Android) Faults() Faults {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.faults
}

// await waits until the faults satisfy ok, and reports whether ctx lasted.
func (a *Android) await(ctx context.Context, ok func(Faults) bool) bool {
	return pause.Until(ctx, &a.mu, &a.faultsChanged, func() bool { return ok(a.faults) }) == nil
}

// delay returns how late the next command starts.
func (a *Android) delay() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.faults.Jitter == 0 {
		return a.faults.Slow
	}
	return a.faults.Slow + time.Duration(a.dice.Int64N(int64(a.faults.Jitter)))
}

// chance is true with probability p, in an order that the seed fixes.
func (a *Android) chance(p float64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return p > 0 && a.dice.Float64() < p
}
