package vault

import (
	"net/url"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// Secret is an ordinary secret as it was when it was asked for. It gives its
// value only to someone who says where that is going.
type Secret struct{ entry *entry }

// String returns its name, so that printing one shows no more.
func (s *Secret) String() string { return s.entry.Name }

// ForPackage returns the value, to be typed into an app that it is bound to.
func (s *Secret) ForPackage(pkg string) (string, error) {
	e := s.entry
	if !slices.Contains(e.Packages, pkg) {
		return "", api.Errorf(api.CodeForbidden, "the secret %s may not be typed into %.100q: it is bound to %s; an admin can set it again with --package", e.Name, pkg, listed(e.Packages, "no app"))
	}
	return e.value, nil
}

// ForURL returns the value, to be sent to a host that it is bound to. Ask again for each redirect.
func (s *Secret) ForURL(u *url.URL) (string, error) {
	e := s.entry
	if !e.reaches(u) {
		return "", api.Errorf(api.CodeForbidden, "the secret %s may not be sent to %s: it is bound to %s; an admin can set it again with --host", e.Name, origin(u), listed(e.Hosts, "no host"))
	}
	return e.value, nil
}

// Resolve returns the value of a secret that may be read back.
func (s *Secret) Resolve() (string, error) {
	e := s.entry
	if !e.Resolvable {
		return "", api.Errorf(api.CodeForbidden, "the secret %s cannot be read back; only one that was set with --resolvable can", e.Name)
	}
	return e.value, nil
}

func listed(items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	return strings.Join(items, ", ")
}
