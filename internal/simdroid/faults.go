package simdroid

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// Faults says how an Android misbehaves; FaultKinds describes each. The zero
// value is a healthy device.
type Faults struct {
	Slow, Jitter, Boot, Animate, ScrcpyDies time.Duration
	Drop, NullRoot, Popups                  float64

	Offline, Unauthorized, NeverBoots, Hang, Garbage, BadProtocol bool
	ScreencapWarning, EmojiCrash, NeverIdle                       bool
	Asleep, Locked, SecureLock, Rotated, NoResize                 bool
	StorageFull, NoRoot, InputDenied, WorkProfile                 bool
	NoServer, BrokenServer, NoEncoder, Tone                       bool

	// Unplugged puts the device on a battery that holds Battery percent.
	Unplugged bool
	Battery   int
}

// FaultKind describes a fault to the user.
type FaultKind struct{ Name, Example, Summary string }

// faultKind adds the field that the fault sets; its type gives the syntax.
type faultKind struct {
	example, summary string
	field            any
}

func (f *Faults) kinds() []faultKind {
	return []faultKind{
		{"slow=200ms", "Every command, and every request to the UiAutomator2 server, starts this late.", &f.Slow},
		{"jitter=50ms", "Each of them starts late by a random time up to this.", &f.Jitter},
		{"boot=30s", "Booting takes this long; until then only the shell answers.", &f.Boot},
		{"animate=300ms", "Screen changes and flings take this long.", &f.Animate},
		{"drop=0.05", "This share of commands lose the connection, half before and half after taking effect.", &f.Drop},
		{"popups=0.1", "After this share of inputs and launches, the app in front opens a dialog with the buttons \"Not now\" and \"Subscribe\".", &f.Popups},
		{"offline", "Connections are accepted, but the handshake never ends.", &f.Offline},
		{"unauthorized", "No key is accepted.", &f.Unauthorized},
		{"never-boots", "The shell answers, but booting never completes.", &f.NeverBoots},
		{"hang", "Commands are accepted and not answered until the fault is cleared.", &f.Hang},
		{"garbage", "Commands print random bytes and do nothing.", &f.Garbage},
		{"bad-protocol", "Connections are answered with bytes that are not ADB.", &f.BadProtocol},
		{"screencap-warning", "There is a second display, so screencap warns ahead of the image.", &f.ScreencapWarning},
		{"emoji-crash", "uiautomator crashes on a screen that shows an emoji, as it does when an app has cut one in half.", &f.EmojiCrash},
		{"null-root=0.3", "This share of screen dumps fail with \"null root node\" and leave the old file, and as many of the server's readings lack the active window.", &f.NullRoot},
		{"never-idle", "Screen dumps fail after 10 s with \"could not get idle state\", and the server waits as long as it may.", &f.NeverIdle},
		{"no-server", "The system's image lacks the UiAutomator2 server, as a real one does.", &f.NoServer},
		{"broken-server", "The UiAutomator2 server starts, and fails whenever it is asked about the screen.", &f.BrokenServer},
		{"no-encoder", "There is no video encoder, so scrcpy's server ends as soon as it is asked for video.", &f.NoEncoder},
		{"scrcpy-dies=2s", "scrcpy's server is killed when it has served for this long.", &f.ScrcpyDies},
		{"tone", "The device plays a steady tone of 440 Hz.", &f.Tone},
		{"asleep", "The screen turns off.", &f.Asleep},
		{"locked", "A lock screen appears that a swipe opens.", &f.Locked},
		{"secure-lock", "A lock screen appears that needs a PIN.", &f.SecureLock},
		{"rotated", "The device is turned on its side.", &f.Rotated},
		{"no-resize", "The keyboard lies over the app, whose window keeps its size.", &f.NoResize},
		{"battery=4", "The device is unplugged, with this percentage left.", &f.Battery},
		{"storage-full", "No file can grow, and no app can be installed.", &f.StorageFull},
		{"no-root", "There is no su and no adb root, as on a retail phone.", &f.NoRoot},
		{"input-denied", "Taps and keys are refused for want of INJECT_EVENTS, as on some makers' phones.", &f.InputDenied},
		{"work-profile", "There is a second user that the shell may not access, so from Android 13 on pm lists no apps unless it is told the user.", &f.WorkProfile},
	}
}

// FaultKinds lists the faults that ParseFaults knows.
func FaultKinds() []FaultKind {
	var list []FaultKind
	for _, k := range new(Faults).kinds() {
		name, _, _ := strings.Cut(k.example, "=")
		list = append(list, FaultKind{name, k.example, k.summary})
	}
	return list
}

const maxFaultTime = time.Hour

// ParseFaults reads faults such as "slow=200ms" and "hang". An element may hold
// several, with commas between them.
func ParseFaults(specs []string) (Faults, error) {
	var f Faults
	var names []string
	for _, k := range FaultKinds() {
		names = append(names, k.Name)
	}
	for spec := range strings.SplitSeq(strings.Join(specs, ","), ",") {
		name, value, _ := strings.Cut(strings.ToLower(spec), "=")
		name, value = strings.ReplaceAll(strings.TrimSpace(name), "_", "-"), strings.TrimSpace(value)
		if name == "" && value == "" {
			continue
		}
		i := slices.Index(names, name)
		if i < 0 {
			hint := suggest.Hint(name, names)
			if hint == "" {
				hint = "; the faults are " + strings.Join(names, ", ")
			}
			return Faults{}, fmt.Errorf("unknown fault %.64q%s", name, hint)
		}
		kind := f.kinds()[i]
		if err := setFault(kind.field, value); err != nil {
			return Faults{}, fmt.Errorf("fault %.64q %w, as in %s", strings.TrimSpace(spec), err, kind.example)
		}
		f.Unplugged = f.Unplugged || name == "battery"
	}
	return f, nil
}

func setFault(field any, value string) error {
	var err error
	switch field := field.(type) {
	case *bool:
		if *field = true; value != "" {
			return errors.New("takes no value")
		}
	case *time.Duration:
		if *field, err = time.ParseDuration(value); err != nil || *field < 0 || *field > maxFaultTime {
			return errors.New("needs a time with its unit, of at most 1h")
		}
	case *float64:
		if *field, err = strconv.ParseFloat(value, 64); err != nil || !(*field >= 0 && *field <= 1) {
			return errors.New("needs a share from 0 to 1")
		}
	case *int:
		if *field, err = strconv.Atoi(strings.TrimSuffix(value, "%")); err != nil || *field < 0 || *field > 100 {
			return errors.New("needs a percentage from 0 to 100")
		}
	}
	return nil
}

func (f Faults) keyguard() ui.Keyguard {
	switch {
	case f.SecureLock:
		return ui.KeyguardSecure
	case f.Locked:
		return ui.KeyguardSwipe
	}
	return ui.KeyguardNone
}

// inject sends input, after which a pop-up may appear, unless the input met one.
func (s *system) inject(input func()) {
	met := s.ui.PopupShown()
	if input(); !met {
		s.maybePopup()
	}
}

func (s *system) maybePopup() {
	if s.chance(s.Faults().Popups) && s.ui.ShowPopup(func() { s.count(&s.counts.Subscribed) }) {
		s.count(&s.counts.Popups)
	}
}

// applyFaults brings about the faults that are states. The others are looked up
// as commands run. A screen that a fault turned off can be woken like any other.
func (s *system) applyFaults(before, now Faults) {
	s.fs.SetFull(now.StorageFull)
	if now.keyguard() != before.keyguard() {
		s.ui.SetKeyguard(now.keyguard())
	}
	if now.Asleep != before.Asleep {
		s.ui.SetPower(!now.Asleep)
	}
	if now.Rotated != before.Rotated {
		s.resting.Store(nil)
	}
	if now.NoResize != before.NoResize {
		s.ui.SetOverlaid(now.NoResize)
	}
	if now.NoServer != before.NoServer {
		s.shipServer(uia2.ServerPackage)
		s.shipServer(uia2.TestPackage)
	}
	s.configure()
	if now.Offline != before.Offline || now.Unauthorized != before.Unauthorized || now.BadProtocol != before.BadProtocol {
		s.restartADBD(s.adbd().uid)
	}
}
