package setup

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/host"
)

const binderModule = "binder_linux"

func (p planner) binder(s *Step) {
	var closed []string
	switch b, err := p.Binder(); {
	case err == nil && b.FS:
		return
	case err == nil:
		closed = slices.DeleteFunc(b.Devices, func(node string) bool {
			info, err := os.Stat(p.Path(node))
			return err == nil && info.Mode().Perm() == 0o666
		})
		s.Note = nodesNote(len(b.Devices))
	case p.kernel.Module(binderModule, "") == host.Loadable:
		p.run(s, "modprobe", binderModule, p.binderOption())
		if !p.hasBinderFS() {
			for _, name := range p.binderNames() {
				closed = append(closed, "/dev/"+name)
			}
			s.Note = nodesNote(len(closed))
		}
	default:
		cause, fix := p.BinderFault(p.kernel)
		s.block("%s. Fix: %s", cause, fix)
	}
	// Each app opens binder under a user id of its own.
	if len(closed) > 0 {
		p.run(s, "chmod", append([]string{"0666"}, closed...)...)
	}
}

func nodesNote(nodes int) string {
	return fmt.Sprintf("this kernel has no binderfs, and its %d binder nodes are enough for %d running at once", nodes, nodes/host.BinderNodes)
}

// hasBinderFS reports whether the kernel has binderfs once its module is loaded.
func (p planner) hasBinderFS() bool {
	return p.kernel.Config["ANDROID_BINDERFS"] != "" || p.HasFilesystem("binder")
}

func (p planner) binderOption() string { return "devices=" + strings.Join(p.binderNames(), ",") }

// binderNames returns the nodes to load the module with, which cannot be unloaded
// to add more. Each takes one of the 128 numbers, 64 before Linux 5.11, that all
// drivers of miscellaneous devices share, and the module fails if it runs out.
func (p planner) binderNames() []string {
	if p.hasBinderFS() {
		return []string{"binder", "hwbinder", "vndbinder"}
	}
	androids := 32
	var major, minor int
	if _, err := fmt.Sscanf(p.Release(), "%d.%d", &major, &minor); err != nil || major < 5 || major == 5 && minor < 11 {
		androids = 14
	}
	names := make([]string, androids*host.BinderNodes)
	for i := range names {
		names[i] = fmt.Sprint("binder", i+1)
	}
	return names
}

func (p planner) modules(s *Step) {
	unloaded := slices.DeleteFunc(slices.Clone(Modules), func(name string) bool { return p.kernel.Module(name, "") != host.Loadable })
	if len(unloaded) > 0 {
		p.run(s, "modprobe", append([]string{"-a"}, unloaded...)...)
	}
}

func (p planner) limits(s *Step) {
	s.independent = true
	for _, limit := range Limits {
		file := host.SysctlFile(limit.Name)
		switch now, ok := p.Number(file); {
		case !ok || now >= limit.Min:
		case limit.Name == "kernel.pid_max" && now == 65535:
			s.Note = "kernel.pid_max stays at 65535, which an Android with 32-bit programs has set and needs"
		default:
			p.set(s, file, limit.Min)
		}
	}
}
