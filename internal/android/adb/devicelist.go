package adb

import (
	"slices"
	"strconv"
	"strings"
)

// DeviceEntry is one line of `adb devices -l`.
type DeviceEntry struct {
	Serial string
	// State is "device" when it is usable. Others are "offline", "unauthorized",
	// "authorizing", "connecting", "no permissions", and modes such as "recovery".
	State                  string
	Product, Model, Device string
	// USB is the device's place on the bus, if it is plugged in.
	USB string
	// TransportID numbers the server's connection to the device. It is 0 if
	// the server does not say.
	TransportID uint64
}

var deviceStates = []string{
	"device", "offline", "unauthorized", "authorizing", "connecting", "detached",
	"bootloader", "recovery", "rescue", "sideload", "host", "unknown",
}

// parseDevices reads a device list, skipping lines that describe no device.
func parseDevices(list string) []DeviceEntry {
	var devices []DeviceEntry
	for line := range strings.Lines(list) {
		if entry, ok := parseDevice(line); ok {
			devices = append(devices, entry)
		}
	}
	return devices
}

// parseDevice finds the state and keeps all that precedes it, since a serial
// may hold spaces. So may a product's name, but a state never follows a key.
func parseDevice(line string) (entry DeviceEntry, ok bool) {
	line = strings.TrimSpace(strings.ReplaceAll(line, "\t", " "))
	cutLast := func(key string) string {
		i := strings.LastIndex(line, " "+key+":")
		if i < 0 {
			return ""
		}
		value := line[i+len(key)+2:]
		line = line[:i]
		return printable(value)
	}
	entry.TransportID, _ = strconv.ParseUint(cutLast("transport_id"), 10, 64)
	entry.Device, entry.Model, entry.Product, entry.USB = cutLast("device"), cutLast("model"), cutLast("product"), cutLast("usb")

	// This state is followed by advice, in words of any kind.
	if serial, _, found := strings.Cut(line, " no permissions"); found {
		entry.Serial, entry.State = strings.TrimSpace(serial), "no permissions"
		return entry, true
	}
	// Some servers put a bare bus address after the state.
	words := strings.Split(line, " ")
	for i := len(words) - 1; i >= max(1, len(words)-2); i-- {
		if slices.Contains(deviceStates, words[i]) {
			entry.Serial, entry.State = strings.TrimSpace(strings.Join(words[:i], " ")), words[i]
			return entry, true
		}
	}
	return entry, false
}

// Err says why the device cannot be used and what to do, or is nil if it can.
func (d DeviceEntry) Err() error {
	serial := printable(d.Serial)
	switch d.State {
	case "device":
		return nil
	case "unauthorized", "authorizing":
		return errorf(ErrUnauthorized, "unlock %s and allow USB debugging for this computer", serial)
	case "no permissions":
		return errorf(ErrUnauthorized, "this user may not open the USB device %s: add a udev rule for it, or join the plugdev group", serial)
	case "offline", "connecting":
		return errorf(ErrOffline, "%s does not answer the adb server: check its cable or network, or run `adb reconnect offline`", serial)
	}
	return errorf(ErrOffline, "%s is in %q mode, not running Android", serial, d.State)
}
