package simdroid

import (
	"context"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/toybox"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// program is a command of /system/bin that belongs to Android, not to toybox.
type program func(*system, context.Context, *shell.Proc) int

func androidPrograms() map[string]program {
	return map[string]program{
		"am":       serviceProgram("activity"),
		"appops":   serviceProgram("appops"),
		"pm":       serviceProgram("package"),
		"settings": serviceProgram("settings"),
		"wm":       serviceProgram("window"),

		"app_process": (*system).appProcess,
		"cmd":         (*system).cmd,
		"content":     (*system).content,
		"dumpsys":     (*system).dumpsys,
		"getprop":     (*system).getprop,
		"input":       (*system).inputProgram,
		"logcat":      func(s *system, ctx context.Context, p *shell.Proc) int { return s.log.Logcat(ctx, p, s.zone.Load()) },
		"monkey":      (*system).monkey,
		"reboot":      (*system).rebootProgram,
		"screencap":   (*system).screencap,
		"setprop":     (*system).setprop,
		"sh":          func(_ *system, ctx context.Context, p *shell.Proc) int { return shell.Sh(ctx, p) },
		"su":          (*system).su,
		"svc":         (*system).svc,
		"uiautomator": (*system).uiautomator,
	}
}

// programs maps the path of each program to it. All Androids share the table.
var programs = sync.OnceValue(func() map[string]program {
	all := map[string]program{}
	for name, run := range androidPrograms() {
		all["/system/bin/"+name] = run
	}
	all["/system/xbin/su"] = all["/system/bin/su"]
	delete(all, "/system/bin/su")
	for name, command := range toybox.Commands() {
		all["/system/bin/"+name] = func(s *system, ctx context.Context, p *shell.Proc) int { return command.On(s)(ctx, p) }
	}
	all["/system/bin/toybox"] = func(_ *system, ctx context.Context, p *shell.Proc) int {
		if len(p.Args) < 2 {
			return p.Fail(1, "usage: toybox COMMAND [ARGUMENT...]")
		}
		return execute(ctx, p, p.UID, p.Args[1:])
	}
	return all
})

func (s *system) program(file string) shell.Program {
	run := s.programs[file]
	if run == nil {
		return nil
	}
	return func(ctx context.Context, p *shell.Proc) int { return run(s, ctx, p) }
}

// plant adds a node and the folders above it.
func plant(tree vfs.Tree, name string, node vfs.Node) {
	tree[name] = node
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		tree[dir] = vfs.Node{Mode: fs.ModeDir | 0o755}
	}
}

func systemAPK(pkg string) string { return "/system/app/" + pkg + "/base.apk" }

// systemImage is the read-only tree that all Androids share.
var systemImage = sync.OnceValue(func() vfs.Tree {
	tree := vfs.Tree{"/bin": {Mode: fs.ModeSymlink | 0o644, Link: "/system/bin"}}
	for file := range programs() {
		plant(tree, file, vfs.Node{Mode: 0o755})
	}
	for _, app := range apps.Builtin() {
		plant(tree, systemAPK(app.Manifest().Package), vfs.Node{Mode: 0o644})
	}
	for _, apk := range uia2.APKs() {
		plant(tree, systemAPK(apk.Package), vfs.Node{Mode: 0o644})
	}
	return tree
})

// ownTree is what differs between Androids: their own system apps, and the part
// of /proc that scripts read.
func (a *Android) ownTree() vfs.Tree {
	tree := vfs.Tree{}
	for _, pkg := range a.config.SystemPackages {
		plant(tree, systemAPK(pkg), vfs.Node{Mode: 0o644})
	}
	file := func(name string, content func(*system) string) {
		plant(tree, name, vfs.Node{Mode: 0o444, Content: func() string {
			if s := a.current(); s != nil {
				return content(s) + "\n"
			}
			return ""
		}})
	}
	file("/proc/sys/kernel/random/boot_id", func(s *system) string { return s.bootID })
	file("/proc/uptime", func(s *system) string { return fmt.Sprintf("%.2f %.2[1]f", time.Since(s.booted).Seconds()) })
	file("/proc/version", func(s *system) string { return "Linux version " + s.Kernel() + " #1 SMP PREEMPT" })
	file("/proc/meminfo", func(*system) string {
		return "MemTotal:        2097152 kB\nMemFree:         1048576 kB\nMemAvailable:    1572864 kB"
	})
	plant(tree, "/proc/self/ns/pid", vfs.Node{Mode: fs.ModeSymlink | 0o777, Link: "pid:[4026531836]"})
	return tree
}

// hash stands in for the identity of a Java object, which dumps print.
func hash(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) >> 4 }
