package host

import (
	"compress/gzip"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

// Release returns the running kernel's release, as `uname -r` prints it.
func (m Machine) Release() string { return m.Text(SysctlFile("kernel.osrelease")) }

// KernelReplaced reports whether the machine has the modules of other kernels,
// and none of the one that runs.
func (m Machine) KernelReplaced() bool {
	return len(m.List("/lib/modules", "*")) > 0 && !m.Exists("/lib/modules/"+m.Release())
}

// HasFilesystem reports whether the running kernel can mount a kind of filesystem.
func (m Machine) HasFilesystem(kind string) bool {
	return slices.Contains(strings.Fields(m.Text("/proc/filesystems")), kind)
}

// Presence says how far a kernel has a feature.
type Presence int

// The degrees of presence, from least to most.
const (
	Absent   Presence = iota
	Unknown           // the machine shows neither its modules nor its configuration
	Loadable          // a module that is installed and not loaded
	Present           // loaded or built in
)

// Kernel is what the running kernel was built with and has loaded.
type Kernel struct {
	// Config holds the build options, without "CONFIG_". It is empty if the
	// machine does not show them.
	Config map[string]string

	modules map[string]Presence
	added   map[string]bool
	indexed bool
}

// Kernel reads the kernel's modules and configuration, which takes milliseconds.
func (m Machine) Kernel() Kernel {
	k := Kernel{Config: fields(strings.ReplaceAll(m.kernelConfig(), "CONFIG_", ""), "="), modules: map[string]Presence{}, added: map[string]bool{}}
	note := func(list string, presence Presence) {
		for line := range strings.Lines(list) {
			file, _, _ := strings.Cut(strings.TrimSpace(line), ":")
			name, _, _ := strings.Cut(path.Base(file), ".ko")
			name = strings.ReplaceAll(name, "-", "_")
			k.modules[name], k.added[name] = presence, !strings.HasPrefix(file, "kernel/")
			k.indexed = true
		}
	}
	dir := "/lib/modules/" + m.Release()
	note(m.Text(dir+"/modules.dep"), Loadable)
	note(m.Text(dir+"/modules.builtin"), Present)
	for line := range strings.Lines(m.Text("/proc/modules")) {
		name, _, _ := strings.Cut(line, " ")
		k.modules[name] = Present
	}
	return k
}

func (m Machine) kernelConfig() string {
	if file, err := os.Open(m.Path("/proc/config.gz")); err == nil {
		defer file.Close()
		if packed, err := gzip.NewReader(file); err == nil {
			if text, err := io.ReadAll(packed); err == nil {
				return string(text)
			}
		}
	}
	if text := m.Text("/boot/config-" + m.Release()); text != "" {
		return text
	}
	return m.Text("/lib/modules/" + m.Release() + "/config")
}

// Module says how far the kernel has a feature, given its module and the build
// option for it, which may be "".
func (k Kernel) Module(name, option string) Presence {
	switch presence, listed := k.modules[name]; {
	case k.Config[option] == "y":
		return Present
	case listed:
		return presence
	case k.indexed, len(k.Config) > 0:
		return Absent
	}
	return Unknown
}

// Added reports whether a module is installed that did not come with the kernel.
func (k Kernel) Added(name string) bool { return k.added[name] }
