package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/robfig/cron/v3"
	"golang.org/x/text/language"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

const maxLabel = 200

// Check says whether a typed value would do for a key, for values that follow a
// setting's rules but are kept elsewhere. Its error names the value, not the key.
func Check(key, value string) error {
	s, _, err := find(key)
	if err != nil {
		return err
	}
	r := &reading{partial: true}
	r.read(s, nil, nodeOf(value))
	return invalid("", r.problems)
}

// ownChecks are the checks that word their own errors.
var ownChecks = map[string]func(string) error{
	"label": checkLabel, "name": checkName, "cron": checkCron, "origin": checkOrigin, "url": checkURL,
	"labels": checkLabels, "taint": checkTaint, "object": CheckObject,
}

// checkText runs the check that a setting's check tag names.
func checkText(check, v string) error {
	if own, ok := ownChecks[check]; ok {
		return own(v)
	}
	must := func(ok bool, what string) error {
		if ok {
			return nil
		}
		return fmt.Errorf("%.60q is not %s", v, what)
	}
	switch check {
	case "selector":
		_, err := selector.Parse(v)
		return err
	case "glob":
		return must(matches(`^[\w.*?-]+$`, v), "a name or a pattern; give one such as com.example.*")
	case "regexp":
		_, err := regexp.Compile(v)
		return must(err == nil, fmt.Sprintf("a regular expression (%v)", err))
	case "word":
		return must(!strings.ContainsFunc(v, unicode.IsSpace) && v[0] != '-', "one word; give it with no spaces and no leading dash")
	case "ip":
		return must(isIP(v), "an IP address; give one such as 127.0.0.1 or ::1")
	case "host":
		return must(isHost(v), "an IP address or a host name; give one such as 127.0.0.1, ::1 or farm.example.com, with no port or brackets")
	case "domain":
		return must(isHost(v) && !isIP(v), "a host's exact name; give one such as builds.example.com, with no wildcard, port or address")
	case "hostport":
		return must(isHostPort(v), "HOST:PORT; give both, as in 127.0.0.1:5037")
	case "cidr":
		return must(isCIDR(v), "a CIDR range; give one such as 10.213.0.0/16")
	case "prefix":
		return must(isIP(v) || isCIDR(v), "an IP address or a CIDR range; give one such as 10.0.0.1 or 10.0.0.0/8")
	case "lan":
		return must(isIP(v) || isCIDR(v), "true, false or a range of addresses; give ranges such as 192.168.1.0/24,10.0.0.7")
	case "proxy":
		_, _, err := ParseProxy(v)
		return err
	case "size":
		return must(matches(`^(?i)\d+(\.\d+)?[kmg]?b?$`, v), "a size; give a number with k, m or g, as in 10m")
	case "locale":
		_, err := language.Parse(v)
		return must(err == nil, "a language tag; give one such as en-US")
	case "timezone":
		// Android has its own list of zones, so the host's cannot judge the name.
		return must(len(v) <= 64 && matches(`^[A-Za-z][\w+-]*(/[\w+-]+)*$`, v), "the name of a time zone; give one such as Europe/Berlin, of up to 64 characters")
	case "geo":
		lat, lon, _ := strings.Cut(v, ",")
		return must(isWithin(lat, 90) && isWithin(lon, 180), "a location; give latitude,longitude in degrees, as in 52.52,13.405")
	}
	panic("config: no check named " + check)
}

// matches compiles its pattern each time: settings are checked seldom, and a
// command that checks none should not pay for it.
func matches(pattern, v string) bool { return regexp.MustCompile(pattern).MatchString(v) }

func checkLabel(v string) error {
	if v == "" || !excerpt.IsPlain(v) || utf8.RuneCountInString(v) > maxLabel {
		return fmt.Errorf("%.60q cannot be a name; give one line of 1 to %d characters", v, maxLabel)
	}
	return nil
}

func checkName(v string) error {
	if !matches(`^[A-Za-z0-9][\w.-]*$`, v) || len(v) > 64 {
		return fmt.Errorf("%.60q cannot be a name; give up to 64 letters, digits, dots, dashes or underscores, starting with a letter or digit", v)
	}
	return nil
}

func isIP(v string) bool {
	_, err := netip.ParseAddr(v)
	return err == nil
}

func isCIDR(v string) bool {
	_, err := netip.ParsePrefix(v)
	return err == nil
}

// isHost refuses a name that ends in a number, which is a mistyped address.
func isHost(v string) bool {
	return isIP(v) || len(v) <= 253 && matches(`^(\w([\w-]*\w)?\.)*\w([\w-]*\w)?\.?$`, v) && !matches(`(^|\.)\d+\.?$`, v)
}

func isHostPort(v string) bool {
	host, port, err := net.SplitHostPort(v)
	return err == nil && isHost(host) && isPort(port)
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func isPort(v string) bool {
	port, err := strconv.ParseUint(v, 10, 16)
	return err == nil && port > 0
}

func isWithin(v string, limit float64) bool {
	f, err := strconv.ParseFloat(strings.TrimSpace(v), 64)
	return err == nil && math.Abs(f) <= limit
}

func checkCron(v string) error {
	const fix = `give minute, hour, day, month and weekday, as in "30 3 * * *"`
	fields := strings.Fields(v)
	if len(fields) != 5 || strings.Contains(v, "=") {
		return fmt.Errorf("%.60q is not a cron line of five fields; %s", v, fix)
	}
	// Every cron takes 7 for Sunday, but this parser.
	fields[4] = strings.ReplaceAll(fields[4], "7", "6")
	if _, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(strings.Join(fields, " ")); err != nil {
		return fmt.Errorf("%.60q is not a cron line (%.100s); %s", v, err.Error(), fix)
	}
	return nil
}

func checkURL(v string) error {
	u, err := url.Parse(v)
	switch {
	case err == nil && u.User != nil:
		return errors.New("the address holds a user name or password, and config.yaml is no place for one; remove it")
	case err != nil, u.Scheme != "http" && u.Scheme != "https", !isHost(u.Hostname()), u.Port() != "" && !isPort(u.Port()):
		return fmt.Errorf("%.60q is not a web address; give a scheme and one host, as in https://farm.example.com", v)
	}
	return nil
}

func checkOrigin(v string) error {
	if err := checkURL(v); err != nil {
		return err
	}
	if origin := originOf(v); strings.ContainsAny(v, "?#") || strings.Count(strings.TrimSuffix(v, "/"), "/") > 2 {
		return fmt.Errorf("%.60q is more than an origin, which has no path; did you mean %q?", v, origin)
	}
	return nil
}

// originOf returns a checked address as a browser writes it in an Origin header.
func originOf(v string) string {
	u, _ := url.Parse(v)
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return u.Scheme + "://" + strings.TrimSuffix(host, ":")
}

// CheckTLS refuses a certificate without its key, or a key without its
// certificate. A file may have just one, since they are set one at a time; a
// daemon may not start so.
func (s Server) CheckTLS() error {
	have, lack := "server.tls_cert", "server.tls_key"
	if (s.TLSCert == "") == (s.TLSKey == "") {
		return nil
	}
	if s.TLSCert == "" {
		have, lack = lack, have
	}
	return api.Errorf(api.CodeValidation, "%s is set and %s is not, so the daemon cannot start; set both, or neither", have, lack)
}

// Proxies returns TrustedProxies as ranges.
func (s Server) Proxies() []netip.Prefix { return prefixes(s.TrustedProxies) }

// prefixes reads checked addresses and ranges.
func prefixes(texts []string) []netip.Prefix {
	var ranges []netip.Prefix
	for _, v := range texts {
		if prefix, err := netip.ParsePrefix(v); err == nil {
			ranges = append(ranges, prefix.Masked())
		} else if addr, err := netip.ParseAddr(v); err == nil {
			ranges = append(ranges, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		}
	}
	return ranges
}
