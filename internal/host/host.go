// Package host reads the facts of a Linux machine from /proc, /sys, /dev and
// /etc. It changes nothing.
package host

import (
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// Machine is a machine as its files show it.
type Machine struct {
	// Root is "/", or a tree that stands for it in a test.
	Root string
}

// This returns the machine that the program runs on.
func This() Machine { return Machine{Root: "/"} }

// Path returns where the program finds a file of the machine.
func (m Machine) Path(name string) string { return filepath.Join(m.Root, filepath.FromSlash(name)) }

// Exists reports whether the machine has a file or folder.
func (m Machine) Exists(name string) bool {
	_, err := os.Stat(m.Path(name))
	return err == nil
}

// Text returns a small file without the space around it, or "" if it cannot be read.
func (m Machine) Text(name string) string {
	text, _ := os.ReadFile(m.Path(name))
	return strings.TrimSpace(string(text))
}

// Number returns the whole number that a file holds, if it holds one.
func (m Machine) Number(name string) (int64, bool) {
	n, err := strconv.ParseInt(m.Text(name), 10, 64)
	return n, err == nil
}

// Fields returns a file's lines of a key, sep and a value. Of two with one key,
// the first counts.
func (m Machine) Fields(name, sep string) map[string]string { return fields(m.Text(name), sep) }

func fields(text, sep string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, ok := strings.Cut(line, sep)
		key = strings.TrimSpace(key)
		if _, seen := found[key]; ok && !seen {
			found[key] = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	return found
}

// List returns the paths in a folder whose last part matches pattern, shortest
// first, which puts binder2 before binder10.
func (m Machine) List(dir, pattern string) []string {
	entries, _ := os.ReadDir(m.Path(dir))
	var names []string
	for _, entry := range entries {
		if ok, _ := path.Match(pattern, entry.Name()); ok {
			names = append(names, path.Join(dir, entry.Name()))
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	return names
}

// SysctlFile returns the file of a kernel setting such as kernel.pid_max.
func SysctlFile(name string) string { return "/proc/sys/" + strings.ReplaceAll(name, ".", "/") }

// Program returns the path of a program in the system's own folders, or "".
func (m Machine) Program(name string) string {
	for _, dir := range []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/snap/bin"} {
		if m.Exists(dir + "/" + name) {
			return dir + "/" + name
		}
	}
	return ""
}

// Family is the distribution that a machine's own descends from, as far as the
// names of packages and the way to install them go.
type Family string

// The families that are told apart. Any other is "".
const (
	Ubuntu Family = "ubuntu"
	Debian Family = "debian"
	Fedora Family = "fedora"
	Arch   Family = "arch"
	SUSE   Family = "suse"
)

// Distribution returns the name and the family of the machine's Linux.
func (m Machine) Distribution() (name string, family Family) {
	release := m.Fields("/etc/os-release", "=")
	if len(release) == 0 {
		release = m.Fields("/usr/lib/os-release", "=")
	}
	for id := range strings.FieldsSeq(release["ID"] + " " + release["ID_LIKE"]) {
		if slices.Contains([]Family{Ubuntu, Debian, Fedora, Arch, SUSE}, Family(id)) {
			return release["PRETTY_NAME"], Family(id)
		}
	}
	return release["PRETTY_NAME"], ""
}

// unreadable is the error for a fact that every Linux tells.
func unreadable(what, file string) error {
	if runtime.GOOS != "linux" {
		return api.Errorf(api.CodeUnavailable, "Androids in containers need Linux, and this is %s; phones and `--runtime sim` work here", runtime.GOOS)
	}
	return api.Errorf(api.CodeUnavailable, "cannot read the host's %s from %s; check that /proc and /sys are mounted", what, file)
}
