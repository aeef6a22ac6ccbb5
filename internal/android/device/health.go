package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

const (
	wakefulnessLine = "dumpsys power | grep Wakefulness"
	keyguardLine    = "dumpsys window policy"
	batteryLine     = "dumpsys battery"
	storageLine     = "df -k /data"

	// Prepare refuses at the first figure of each pair and warns at the second.
	flatBattery, lowBattery = 5, 15 // per cent
	fullStorage, lowStorage = 50 << 20, 500 << 20

	wakePatience = 3 * time.Second
)

// Power says whether a person could use the screen now.
type Power struct {
	Awake bool
	// Locked says that the lock screen is up, and Secure that it wants a PIN,
	// pattern or password.
	Locked, Secure bool
}

// Battery is the state of the battery. Containers have none.
type Battery struct {
	Present  bool
	Level    int // per cent
	Charging bool
}

// Storage is the size of the data partition, in bytes.
type Storage struct{ Total, Free int64 }

// Power reads the state of the screen and its lock.
func (d *Device) Power(ctx context.Context) (Power, error) {
	const what = "read the state of the screen"
	parts, stderr, err := d.sections(ctx, what, wakefulnessLine, keyguardLine)
	if err != nil {
		return Power{}, err
	}
	power, ok := parsePower(parts[0], parts[1])
	if !ok {
		return Power{}, unreadable(what, Output{Stderr: stderr})
	}
	return power, nil
}

// Battery reads the battery.
func (d *Device) Battery(ctx context.Context) (Battery, error) {
	return read(ctx, d, call{what: "read the battery", line: batteryLine}, parseBattery)
}

// Storage reads how full the data partition is.
func (d *Device) Storage(ctx context.Context) (Storage, error) {
	return read(ctx, d, call{what: "read the free storage", line: storageLine}, parseStorage)
}

// read runs c and parses what it printed. The exit code says little, since
// dumpsys exits with 0 whatever happens.
func read[T any](ctx context.Context, d *Device, c call, parse func(string) (T, bool)) (T, error) {
	var zero T
	out, err := d.shell(ctx, c)
	if err != nil {
		return zero, err
	}
	value, ok := parse(string(out.Stdout))
	if !ok {
		return zero, unreadable(c.what, out)
	}
	return value, nil
}

// Wake turns the screen on and dismisses a lock screen that needs no secret. It
// sends no input to a device that is ready, or whose state it cannot read.
func (d *Device) Wake(ctx context.Context) error {
	power, err := d.Power(ctx)
	if err != nil {
		return err
	}
	return d.wake(ctx, power)
}

func (d *Device) wake(ctx context.Context, power Power) error {
	if power.Awake && !power.Locked {
		return nil
	}
	// WAKEUP, unlike POWER, never turns a screen off.
	if err := d.Key(ctx, KeyWakeup); err != nil {
		return err
	}
	ready, err := poll(ctx, wakePatience, func() (ready bool, err error) {
		if power, err = d.Power(ctx); err != nil || !power.Awake {
			return false, err
		}
		if !power.Locked {
			return true, nil
		}
		// A secure lock is asked too: it gives way while the phone is in a trusted place.
		return false, d.do(ctx, command("dismiss the lock screen", "wm", "dismiss-keyguard"))
	})
	switch {
	case ready || err != nil:
		return err
	case !power.Awake:
		return api.Errorf(api.CodeRefused, "the screen does not turn on; open the phone's cover or press its power button").With("reason", "asleep")
	case power.Secure:
		return api.Errorf(api.CodeRefused, "the Android is locked with a PIN, pattern or password; unlock it by hand, "+
			"then set its screen lock to None or turn on Stay awake in Developer options").With("reason", "locked")
	}
	return api.Errorf(api.CodeRefused, "the lock screen does not go away; unlock the Android by hand and set its screen lock to None").With("reason", "locked")
}

// Prepare makes the device ready for use, or says why it is not fit: a secure
// lock, a nearly flat battery that is not charging, or full storage. What it
// cannot read it takes to be well. A device that is ready costs one shell call.
func (d *Device) Prepare(ctx context.Context) (warnings []string, err error) {
	// It is a run's first call, and as proof against a lost connection as the rest.
	const tries = 5
	for range tries {
		if warnings, err = d.prepare(ctx); !errors.Is(err, adb.ErrClosed) {
			break
		}
	}
	return warnings, err
}

func (d *Device) prepare(ctx context.Context) (warnings []string, err error) {
	parts, _, err := d.sections(ctx, "check the Android", wakefulnessLine, keyguardLine, batteryLine, storageLine)
	if err != nil {
		return nil, err
	}
	if b, ok := parseBattery(parts[2]); ok && b.Present && !b.Charging {
		state := fmt.Sprintf("the battery is at %d%% and not charging", b.Level)
		if b.Level <= flatBattery {
			return nil, api.Errorf(api.CodeRefused, "%s; charge the phone first", state).With("reason", "battery")
		}
		if b.Level <= lowBattery {
			warnings = append(warnings, state)
		}
	}
	if s, ok := parseStorage(parts[3]); ok && s.Free < lowStorage {
		state := fmt.Sprintf("only %s of storage is free", humanize.IBytes(uint64(s.Free)))
		if s.Free < fullStorage {
			return nil, api.Errorf(api.CodeRefused, "%s; remove apps or files from the Android", state).With("reason", "storage")
		}
		warnings = append(warnings, state)
	}
	if power, ok := parsePower(parts[0], parts[1]); ok {
		err = d.wake(ctx, power)
	}
	return warnings, err
}

// parseWakefulness returns Asleep, Awake, Dreaming or Dozing.
func parseWakefulness(power string) (string, bool) {
	wakefulness, ok := field(power, "mWakefulness=")
	if !ok { // Samsung's Android 11
		wakefulness, ok = field(power, "getWakefulnessLocked()=")
	}
	return cmp.Or(map[string]string{"0": "Asleep", "1": "Awake", "2": "Dreaming", "3": "Dozing"}[wakefulness], wakefulness), ok
}

// parsePower goes by wakefulness, because an always-on display is on while the phone sleeps.
func parsePower(power, policy string) (Power, bool) {
	wakefulness, ok := parseWakefulness(power)
	_, keyguard, _ := strings.Cut(policy, "KeyguardServiceDelegate")
	// The monitor's value is live; the delegate's is from when it was last asked.
	showing, live := field(keyguard, "mIsShowing=")
	if !live {
		showing, _ = field(keyguard, "showing=")
	}
	secure, _ := field(keyguard, "secure=")
	return Power{Awake: wakefulness == "Awake", Locked: showing == "true", Secure: secure == "true"}, ok
}

func parseBattery(s string) (Battery, bool) {
	// Some makers print a block of their own ahead of Android's.
	if _, standard, ok := strings.Cut(s, "Current Battery Service state:"); ok {
		s = standard
	}
	level, ok := field(s, "level:")
	present, _ := field(s, "present:")
	scale, _ := field(s, "scale:")
	status, _ := field(s, "status:")
	b := Battery{Present: present == "true", Level: number(level)}
	if scale := number(scale); scale > 0 {
		b.Level = b.Level * 100 / scale
	}
	b.Level = min(max(b.Level, 0), 100)
	// A weak port can power a phone that still drains, so the status comes first.
	const unknown, charging, full = "1", "2", "5"
	b.Charging = status == charging || status == full || status == unknown && strings.Contains(s, "powered: true")
	return b, ok
}

// parseStorage counts back from the Use% column, as a long device name can wrap the line.
func parseStorage(s string) (Storage, bool) {
	words := strings.Fields(s)
	for i := 3; i < len(words); i++ {
		total, errTotal := strconv.ParseUint(words[i-3], 10, 52)
		free, errFree := strconv.ParseUint(words[i-1], 10, 52)
		if strings.HasSuffix(words[i], "%") && errTotal == nil && errFree == nil && total > 0 {
			return Storage{Total: int64(total) << 10, Free: int64(free) << 10}, true
		}
	}
	return Storage{}, false
}
