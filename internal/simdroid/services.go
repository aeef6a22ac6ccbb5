package simdroid

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

func (s *system) alarmService(_ context.Context, r *request) error {
	if r.verb != "set-timezone" {
		return errUnknownCommand
	}
	// Android passes over a zone that it does not know, without a word.
	if zone := r.required(); findZone(zone) != nil {
		return s.setProperty("persist.sys.timezone", zone)
	}
	return r.err
}

func (s *system) uiModeService(_ context.Context, r *request) error {
	if r.verb != "night" {
		return errUnknownCommand
	}
	modes := []string{"auto", "no", "yes"}
	if mode := r.optional(); mode != "" {
		if !slices.Contains(modes, mode) {
			return r.fail(255, "Error: mode must be 'yes', 'no', or 'auto'")
		}
		if err := s.putSettings("secure/ui_night_mode", strconv.Itoa(slices.Index(modes, mode))); err != nil {
			return err
		}
	}
	r.Printf("Night mode: %s\n", cmp.Or(map[string]string{"0": "auto", "2": "yes"}[s.Setting("secure", "ui_night_mode")], "no"))
	return nil
}

// appOp returns the key under which an operation is kept among the grants.
func appOp(who, op string) (holder, name string) {
	if who == "com.android.shell" {
		who = strconv.Itoa(vfs.Shell)
	}
	return who, "op:" + strings.ToUpper(strings.TrimPrefix(op, "android:"))
}

func (s *system) appOpsService(_ context.Context, r *request) error {
	if r.verb != "set" && r.verb != "get" {
		return errUnknownCommand
	}
	r.options()
	holder, op := appOp(r.required(), r.required())
	_, isApp := s.app(holder)
	switch _, err := strconv.Atoi(holder); {
	case r.err != nil:
		return r.err
	case err != nil && !isApp:
		return r.fail(255, "Error: No UID for %s in user 0", holder)
	case r.verb == "set":
		mode := r.optional()
		if !slices.Contains([]string{"allow", "ignore", "deny", "default", "foreground"}, mode) {
			return r.fail(255, "Error: Mode %s is not valid", mode)
		}
		return s.setGrant(holder, op, mode == "allow")
	case s.Granted(holder, op):
		r.Printf("%s: allow\n", strings.TrimPrefix(op, "op:"))
	default:
		r.Printf("No operations.\n")
	}
	return nil
}

func (s *system) locationService(_ context.Context, r *request) error {
	switch {
	case r.verb == "set-location-enabled":
		return s.putSettings("secure/location_mode", cmp.Or(map[string]string{"true": "3"}[r.optional()], "0"))
	case r.verb == "is-location-enabled":
		r.Printf("%t\n", s.Setting("secure", "location_mode") != "0")
		return nil
	case r.verb != "providers" || s.sdk < 31:
		return errUnknownCommand
	}
	verb, provider := r.required(), r.required()
	if r.err != nil {
		return r.err
	}
	if !s.Granted(appOp(strconv.Itoa(r.UID), "mock_location")) {
		return exceptionError(fmt.Sprintf("java.lang.SecurityException: android from uid %d not allowed to perform MOCK_LOCATION", r.UID))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch _, added := s.providers[provider]; {
	case verb == "add-test-provider" && len(s.providers) < 64:
		s.providers[provider] = ""
	case verb == "remove-test-provider":
		delete(s.providers, provider)
	case !strings.HasPrefix(verb, "set-test-provider-"):
		return errUnknownCommand
	case !added:
		return illegalArgument("%s provider is not a test provider", provider)
	case verb == "set-test-provider-location":
		if fix := r.fix(provider); r.err == nil {
			s.providers[provider] = fix
		}
	}
	return r.err
}

// fix reads a location, and returns it as Location.toString does.
func (r *request) fix(provider string) string {
	values := map[string]string{"--accuracy": "100"}
	for option := r.option(); option != ""; option = r.option() {
		values[option] = r.required()
	}
	var lat, lon, accuracy float64
	if _, err := fmt.Sscanf(values["--location"]+" "+values["--accuracy"], "%f,%f %f", &lat, &lon, &accuracy); err != nil {
		r.throw(illegalArgument("Location argument must be in the form of \"<LATITUDE>,<LONGITUDE>\", not %s", values["--location"]))
	}
	return fmt.Sprintf("Location[%s %.6f,%.6f hAcc=%.1f mock]", provider, lat, lon, accuracy)
}

func (s *system) dumpLocation(b *strings.Builder, _ []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b.WriteString("Location Manager State:\n  Location Providers:\n")
	for _, name := range slices.Sorted(maps.Keys(s.providers)) {
		fmt.Fprintf(b, "    %s provider [mock]:\n      last location=%s\n      last mock location=%[2]s\n", name, orNull(s.providers[name]))
	}
}

func (s *system) batteryService(_ context.Context, r *request) error {
	changes := map[string]int{}
	switch r.options(); r.verb {
	case "set":
		key, value := r.required(), int(r.number())
		if r.err != nil {
			return r.fail(255, "Bad value: %s", r.last)
		}
		if _, known := s.batteryState()[key]; !known {
			r.Printf("Unknown set option: %s\n", key)
			return nil
		}
		changes[key] = value
	case "unplug":
		changes = map[string]int{"ac": 0, "usb": 0, "wireless": 0}
	case "reset":
	default:
		return errUnknownCommand
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if maps.Copy(s.battery, changes); r.verb == "reset" {
		clear(s.battery)
	}
	return nil
}

func (s *system) batteryState() map[string]int {
	const discharging, full = 3, 5
	state := map[string]int{"ac": 1, "usb": 0, "wireless": 0, "status": full, "level": 100, "present": 1, "temp": 250}
	if faults := s.Faults(); faults.Unplugged {
		state["ac"], state["status"], state["level"] = 0, discharging, faults.Battery
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if maps.Copy(state, s.battery); len(s.battery) > 0 {
		state["stopped"] = 1
	}
	return state
}

func (s *system) dumpBattery(b *strings.Builder, _ []string) {
	state := s.batteryState()
	b.WriteString("Current Battery Service state:\n")
	if state["stopped"] != 0 {
		b.WriteString("  (UPDATES STOPPED -- use 'reset' to restart)\n")
	}
	fmt.Fprintf(b, "  AC powered: %t\n  USB powered: %t\n  Wireless powered: %t\n%s", state["ac"] != 0, state["usb"] != 0, state["wireless"] != 0,
		since(s, 34, "  Dock powered: false\n", ""))
	fmt.Fprintf(b, "  Max charging current: 0\n  Max charging voltage: 0\n  Charge counter: 0\n  status: %d\n  health: 2\n  present: %t\n", state["status"], state["present"] != 0)
	fmt.Fprintf(b, "  level: %d\n  scale: 100\n  voltage: 4200\n  temperature: %d\n  technology: Li-ion\n", state["level"], state["temp"])
}

func (s *system) svc(ctx context.Context, p *shell.Proc) int {
	if !s.ready() {
		return s.crash(p, errNoFramework)
	}
	const stayOn = "global/stay_on_while_plugged_in"
	line := strings.Join(p.Args[1:], " ")
	setting, ok := map[string][]string{
		"power stayon true": {stayOn, since(s, 34, "15", "7")}, "power stayon false": {stayOn, "0"},
		"power stayon ac": {stayOn, "1"}, "power stayon usb": {stayOn, "2"}, "power stayon wireless": {stayOn, "4"},
		"wifi enable": {"global/wifi_on", "1"}, "wifi disable": {"global/wifi_on", "0"},
	}[line]
	switch {
	case strings.HasPrefix(line, "power reboot"):
		return s.rebootProgram(ctx, p)
	case !ok:
		return p.Fail(0, "usage: svc power stayon [true|false|usb|ac|wireless]\n       svc power reboot [reason]\n       svc wifi [enable|disable]")
	case setting[0] == stayOn && setting[1] != "0":
		s.ui.SetPower(true)
	}
	if err := s.putSettings(setting...); err != nil {
		return s.crash(p, err)
	}
	return 0
}
