//go:build unix

package setup

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/platform/config"
)

const (
	release    = "6.1.0-50-amd64"
	modulesDep = "/lib/modules/" + release + "/modules.dep"
	kernelConf = "/boot/config-" + release
)

// rig is a made-up machine, and a Runner that records commands and runs none.
type rig struct {
	host.Machine
	t        *testing.T
	commands []string
	failing  string // commands that hold this fail
}

// debian returns a machine like Debian 12 as installed, with changes.
func debian(t *testing.T, changes map[string]string) *rig {
	r := &rig{Machine: host.Machine{Root: t.TempDir()}, t: t}
	r.write(map[string]string{
		"/etc/os-release":                             "ID=debian",
		"/proc/meminfo":                               "MemTotal: 8388608 kB",
		"/proc/modules":                               "bridge 1 0",
		"/proc/sys/fs/file-max":                       "9223372036854775807",
		"/proc/sys/fs/inotify/max_user_instances":     "128",
		"/proc/sys/kernel/modprobe":                   "/sbin/modprobe",
		"/proc/sys/kernel/osrelease":                  release,
		"/proc/sys/kernel/pid_max":                    "32768",
		"/proc/sys/kernel/sysrq":                      "438",
		"/proc/sys/net/ipv4/neigh/default/gc_thresh3": "99999",
		"/proc/sys/vm/overcommit_memory":              "0",
		"/proc/sys/vm/swappiness":                     "60",
		"/run/systemd/system/x":                       "",
		"/sys/kernel/mm/ksm/run":                      "0",
		kernelConf:                                    "CONFIG_ANDROID_BINDER_IPC=m\n# CONFIG_ANDROID_BINDERFS is not set\nCONFIG_VETH=y",
		modulesDep:                                    "kernel/binder_linux.ko:\nkernel/tun.ko:\nkernel/bridge.ko:\nkernel/xt_bpf.ko:\nkernel/zram.ko:",
	})
	for _, program := range []string{"chmod", "install", "mkswap", "modprobe", "swapon", "systemctl"} {
		r.write(map[string]string{"/usr/bin/" + program: ""})
	}
	r.write(changes)
	return r
}

const gone = hosttest.Gone

func (r *rig) write(files map[string]string) {
	r.t.Helper()
	hosttest.Write(r.t, r.Machine, files)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) run(_ context.Context, _ io.Writer, argv ...string) error {
	line := strings.Join(argv, " ")
	r.commands = append(r.commands, line)
	if r.failing != "" && strings.Contains(line, r.failing) {
		return errors.New("it broke")
	}
	return nil
}

func defaults() Settings { return Wanted(config.Default(), os.Getuid()) }

func everything() Settings {
	s := defaults()
	s.KSM, s.Swappiness, s.ZRAM.Enabled = true, 100, true
	return s
}

func stepOf(r Report, id string) Step {
	if i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.ID == id }); i >= 0 {
		return r.Steps[i]
	}
	return Step{Status: "absent"}
}

// summary puts a step on one line: its status, its actions and its note.
func summary(s Step) string {
	parts := []string{string(s.Status)}
	for _, a := range s.Actions {
		if a.Command != nil {
			parts = append(parts, path.Base(strings.Fields(a.Command[0] + " ?")[0])+" "+strings.Join(a.Command[1:], " "))
		} else {
			parts = append(parts, a.File+"="+strings.TrimSpace(a.Text))
		}
	}
	if s.Note != "" {
		parts = append(parts, "# "+s.Note)
	}
	return strings.Join(parts, "; ")
}
