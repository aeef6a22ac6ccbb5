package device

import (
	"math"
	"net/url"
	"strings"
	"time"
	_ "time/tzdata" // zones are checked the same way on a host that has none
	"unicode"

	"golang.org/x/text/language"

	"github.com/superfarm/superfarm/api"
)

// Each method checks its own arguments. The checks are exported so that a caller
// can refuse a request before it reaches for any device.

const maxURL = 8 << 10

// CheckPackage refuses what cannot be a package's name, and so anything that a
// command could take for an option.
func CheckPackage(name string) error {
	if !isPackage(name) {
		return api.Errorf(api.CodeValidation, "%.80q is not a package name; one looks like com.example.app", name)
	}
	return nil
}

func isPackage(name string) bool {
	for part := range strings.SplitSeq(name, ".") {
		for i, c := range part {
			letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
			if !letter && (i == 0 || c != '_' && (c < '0' || c > '9')) {
				return false
			}
		}
		if part == "" {
			return false
		}
	}
	return len(name) <= 255
}

func isClass(name string) bool {
	return name != "" && len(name) <= 1000 && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._$", r)
	})
}

// CheckActivity takes a class's name, whole or relative, with or without "package/" before it.
func CheckActivity(activity string) error {
	if pkg, class, _ := strings.Cut(activity, "/"); !isClass(activity) && (!isPackage(pkg) || !isClass(class)) {
		return api.Errorf(api.CodeValidation, "%.80q is not an activity; one looks like .MainActivity", activity)
	}
	return nil
}

// CheckURL takes one line that starts with a scheme.
func CheckURL(link string) error {
	if len(link) > maxURL {
		return api.Errorf(api.CodeValidation, "the URL has %d bytes: the limit is %d", len(link), maxURL)
	}
	// Only the scheme is judged, since apps make up their own syntax for the rest.
	scheme, _, found := strings.Cut(link, ":")
	if u, err := url.Parse(scheme + ":"); !found || err != nil || u.Scheme == "" || printable(link) != link {
		return api.Errorf(api.CodeValidation, "%.80q is not a URL: it must be one line, and start with a scheme such as https://", link)
	}
	return nil
}

// CheckLocale takes a BCP 47 language tag, in any letter case and with - or _.
func CheckLocale(tag string) error {
	if parsed, err := language.Raw.Parse(tag); err != nil || parsed.IsRoot() {
		return api.Errorf(api.CodeValidation, "%.40q is not a language tag; one looks like en-US or zh-Hant-TW", tag)
	}
	return nil
}

// CheckTimezone takes the name of a zone in the tz database.
func CheckTimezone(zone string) error {
	// Some Androids take an unknown zone for GMT.
	if _, err := time.LoadLocation(zone); err != nil || zone == "" || zone == "Local" {
		return api.Errorf(api.CodeValidation, "there is no time zone %.60q; one looks like Europe/Berlin or UTC", zone)
	}
	return nil
}

// CheckProxy takes host:port, or nothing for no proxy. The error does not quote
// the value, which may hold a password.
func CheckProxy(proxy string) error {
	if proxy == "" {
		return nil
	}
	host, port, _ := strings.Cut(proxy, ":")
	odd := strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789.-_")
	if n := number(port); n < 1 || n > math.MaxUint16 || host == "" || host[0] == '-' || odd != "" || len(host) > 253 {
		return api.Errorf(api.CodeValidation, "the proxy must be HOST:PORT, such as 10.0.2.2:8080: Android takes no scheme, user, password or IPv6 address there")
	}
	return nil
}

// CheckFontScale takes 0.25 to 5.
func CheckFontScale(scale float64) error {
	if !within(scale, 0.25, 5) {
		return api.Errorf(api.CodeValidation, "the font scale cannot be %v: give 0.25 to 5, where 1 is normal", scale)
	}
	return nil
}

// CheckLocation takes a position in degrees and an accuracy in metres.
func CheckLocation(lat, lon, accuracy float64) error {
	if !within(lat, -90, 90) || !within(lon, -180, 180) || !within(accuracy, 0, 1e6) {
		return api.Errorf(api.CodeValidation, "there is no location %v,%v within %v m: latitude runs from -90 to 90, longitude from -180 to 180, accuracy from 0 to 1000000", lat, lon, accuracy)
	}
	return nil
}

// within is false for NaN.
func within(x, least, most float64) bool { return least <= x && x <= most }
