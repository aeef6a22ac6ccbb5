package redroid

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
)

// Setup is what an Android is given once it has booted. A field left zero
// changes nothing, except that what an earlier Setup trimmed or disabled comes back.
//
// The animations, language and time zone are applied when they differ from the
// last Setup's, so that a change made on the device outlasts a restart.
type Setup struct {
	// Trim disables the system apps that a farm does not need, and TrimExtra.
	Trim                bool
	TrimExtra, TrimKeep []string
	DisableAnimations   bool
	// AndroidID is 16 hexadecimal digits. It is the system's id: each app sees
	// one of its own, which Android draws from a random key in /data.
	AndroidID string
	// Locale is Boot.Locale. It is set here if a language chosen earlier hides that.
	Locale   string
	Timezone string
	// Geo is "latitude,longitude". Apps can see that it is a mock position.
	Geo string
	// Props is Boot.Props, of which those not named ro.* are set here.
	Props map[string]string
}

const prepareTimeout = time.Minute

// Prepare brings a booted Android to s. What the Android cannot or will not do
// is a warning; the error is for an Android that does not answer. It takes one
// command to look and one to change what differs, and a few more for Geo.
func Prepare(ctx context.Context, d *device.Device, s Setup) (warnings []string, err error) {
	ctx, stop := context.WithTimeoutCause(ctx, prepareTimeout,
		api.Errorf(api.CodeTimeout, "could not prepare the Android: it did not answer within %s", prepareTimeout))
	defer stop()
	now, err := look(ctx, d)
	if err != nil {
		return nil, err
	}
	if now.global == nil {
		return []string{"its settings cannot be read, so it keeps the apps, language and time zone that it has; run `sf selftest` on it"}, nil
	}
	p := &plan{state: now}
	p.trim(s)
	p.animations(s.DisableAnimations)
	p.androidID(s.AndroidID)
	p.timezone(s.Timezone)
	p.properties(s.Props)
	err = p.locale(ctx, d, s.Locale)
	if err == nil {
		err = p.run(ctx, d)
	}
	if err == nil {
		err = p.geo(ctx, d, s.Geo)
	}
	return p.warnings, err
}

// plan gathers what has to change, and what cannot.
type plan struct {
	state
	steps    []step
	warnings []string
}

func (p *plan) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// do adds a step whose lines run in turn, until one fails.
func (p *plan) do(what string, lines ...string) {
	p.steps = append(p.steps, step{what: what, line: strings.Join(lines, " && ")})
}

// excuse makes a warning of an Android's refusal, and passes on other errors.
func (p *plan) excuse(field string, err error) error {
	if !slices.Contains([]api.Code{api.CodeValidation, api.CodeRefused, api.CodeCommandFailed}, api.CodeOf(err)) {
		return err
	}
	p.warn("%s: %v", field, err)
	return nil
}

func (p *plan) animations(disable bool) {
	scale, note := "1", ""
	if disable {
		scale, note = "0", "off"
	}
	if p.recorded("animations") != note {
		p.do("set the animations", put("global", "window_animation_scale", scale), put("global", "transition_animation_scale", scale),
			put("global", "animator_duration_scale", scale), record("animations", note))
	}
}

func (p *plan) androidID(id string) {
	switch _, err := strconv.ParseUint(id, 16, 64); {
	case id == "" || strings.EqualFold(id, p.id):
	case err != nil || len(id) != 16:
		p.warn("device.android_id: %.40q is not 16 hexadecimal digits", id)
	default:
		p.do("set the Android id", put("secure", "android_id", strings.ToLower(id)))
	}
}

func (p *plan) timezone(zone string) {
	if zone == "" || zone == p.recorded("timezone") {
		return
	}
	if err := device.CheckTimezone(zone); err != nil {
		p.warn("device.timezone: %v", err)
		return
	}
	// Android passes over a zone that it does not know, without a word.
	taken := fmt.Sprintf(`{ [ "$(getprop persist.sys.timezone)" = %s ] || { echo this Android does not know that zone; false; }; }`, adb.Quote(zone))
	p.do("set the time zone to "+zone, put("global", "auto_time_zone", "0"), adb.Quote("cmd", "alarm", "set-timezone", zone), taken, record("timezone", zone))
}

func (p *plan) properties(props map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(props)) {
		if err := checkProp(name, props[name]); err != nil {
			p.warn("%v", err)
		} else if !atBoot(name) && p.props[name] != props[name] {
			// Redroid has no SELinux to keep the shell from it, but another image may.
			set := adb.Quote("setprop", name, props[name])
			p.do("set the property "+name, set+" 2>/dev/null || su 0 "+set)
		}
	}
}

func (p *plan) locale(ctx context.Context, d *device.Device, tag string) error {
	if tag == "" {
		return nil
	}
	if err := device.CheckLocale(tag); err != nil {
		return p.excuse("device.locale", err)
	}
	if tag = canonical(tag); tag == p.recorded("locale") {
		return nil
	}
	if cmp.Or(p.props["persist.sys.locale"], p.props["ro.product.locale"]) != tag {
		if err := d.SetLocale(ctx, tag, false); err != nil {
			return p.excuse("device.locale", err)
		}
		p.warn("device.locale: %s replaces a language chosen earlier, and may show only after the next restart", tag)
	}
	p.do("note the language", record("locale", tag))
	return nil
}

// geo is needed at each boot, since Android forgets a mock position.
func (p *plan) geo(ctx context.Context, d *device.Device, place string) error {
	if place == "" {
		return nil
	}
	first, second, _ := strings.Cut(place, ",")
	lat, badLat := strconv.ParseFloat(strings.TrimSpace(first), 64)
	lon, badLon := strconv.ParseFloat(strings.TrimSpace(second), 64)
	if badLat != nil || badLon != nil {
		return p.excuse("device.geo", invalid("%.60q is not latitude,longitude", place))
	}
	return p.excuse("device.geo", d.SetLocation(ctx, lat, lon, 0))
}
