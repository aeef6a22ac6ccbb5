package vault

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
)

var (
	namePattern    = regexp.MustCompile(`^[A-Za-z0-9]([\w.-]{0,62}[\w-])?$`)
	packagePattern = regexp.MustCompile(`^[A-Za-z]\w*(\.[A-Za-z]\w*)*$`)
)

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, format, args...)
}

// CheckName says why a secret cannot have a name.
func CheckName(name string) error {
	if !namePattern.MatchString(name) {
		return invalid("%.70q cannot name a secret; give up to 64 letters, digits, dots, dashes or underscores, starting with a letter or digit and not ending with a dot", name)
	}
	if isFarmsOwn(name) {
		return invalid("%s is one of the farm's own keys, which nothing else may use; choose another name", name)
	}
	return nil
}

// isFarmsOwn reports whether a file of the secrets folder is one that the farm keeps for itself.
func isFarmsOwn(name string) bool {
	name = strings.ToLower(name)
	return isLogin(name) || home.IsAgentToken(name) || slices.Contains([]string{"api-token", "farm-key", "rtmp-key", "totp-seed", "adbkey", "sidecar-authority", File, KeyFile}, name)
}

// isLogin reports whether a file has a VPN's user name and password.
func isLogin(name string) bool {
	return strings.HasPrefix(name, "vpn-") && strings.HasSuffix(name, ".auth")
}

func checkValue(value string) error {
	switch {
	case len(value) > api.MaxSecretBytes:
		return api.Errorf(api.CodeTooLarge, "the value is too long: the limit is %d bytes", api.MaxSecretBytes)
	case strings.TrimSpace(value) == "":
		return invalid("the value is empty")
	case !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
		return invalid("the value is not plain text; store binary data as base64")
	case utf8.RuneCountInString(strings.TrimSpace(value)) < api.MinSecretLength:
		return invalid("the value is shorter than %d characters, so it could not be masked; give it to a run with --secret instead", api.MinSecretLength)
	}
	return nil
}

// CheckBindings returns bindings as the vault keeps them, or says which it would refuse.
func CheckBindings(b api.SecretBindings) (api.SecretBindings, error) {
	if max(len(b.Hosts), len(b.Packages)) > api.MaxSecretBindings {
		return b, api.Errorf(api.CodeTooLarge, "a secret can be bound to %d hosts and %[1]d packages at most", api.MaxSecretBindings)
	}
	hosts := []string{}
	for _, text := range b.Hosts {
		h, err := parseHost(text)
		if err != nil {
			return b, err
		}
		hosts = append(hosts, h.String())
	}
	for _, pkg := range b.Packages {
		if len(pkg) > 255 || !packagePattern.MatchString(pkg) {
			return b, invalid("%.80q is not a package's name; give one in full, as in com.example.app", pkg)
		}
	}
	b.Hosts, b.Packages = sortedSet(hosts), sortedSet(b.Packages)
	return b, nil
}

func sortedSet(items []string) []string {
	set := append([]string{}, items...)
	slices.Sort(set)
	return slices.Compact(set)
}

// widens reports whether t lets a value go anywhere that old does not.
func (t *terms) widens(old *entry) bool {
	beyond := func(now, before []string) bool {
		return slices.ContainsFunc(now, func(s string) bool { return !slices.Contains(before, s) })
	}
	return beyond(t.Hosts, old.Hosts) || beyond(t.Packages, old.Packages) || t.Resolvable && !old.Resolvable
}
