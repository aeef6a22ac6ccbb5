package denylist

import (
	"path"
	"slices"
	"strings"
)

// vitalFolders are those whose loss is the loss of the Android, or of all its
// apps or files.
var vitalFolders = []string{
	"/", "/system", "/vendor", "/data", "/data/data", "/data/app", "/data/system", "/data/user", "/data/user/0",
	"/data/media", "/data/media/0", "/sdcard", "/mnt/sdcard", "/storage", "/storage/emulated", "/storage/emulated/0", "/storage/self/primary",
}

// fileHarm judges a command by the files that it removes or overwrites.
func (c call) fileHarm() string {
	var written []string
	switch files := operands(c.args); c.name {
	case "rm":
		recursive := hasOption(c.args, "rR") || slices.Contains(c.args, "--recursive")
		return when(recursive && slices.ContainsFunc(files, c.isVital), wipes)
	case "find":
		return when(c.deletesAll(), wipes)
	case redirect, "tee", "shred":
		written = files
	case "cp":
		written = files[max(len(files)-1, 0):]
	case "dd":
		for _, arg := range c.args {
			if file, ok := strings.CutPrefix(arg, "of="); ok {
				written = append(written, file)
			}
		}
	}
	for _, file := range written {
		switch file = resolve(c.dir, file); {
		case file == "/proc/sysrq-trigger":
			return power
		case slices.ContainsFunc([]string{"/dev/block/", "/dev/mmcblk", "/dev/sd", "/dev/vd", "/dev/nvme", "/dev/loop", "/dev/dm-"},
			func(prefix string) bool { return strings.HasPrefix(file, prefix) }):
			return "overwrites a block device"
		}
	}
	return ""
}

// deletesAll reports whether find deletes a vital folder with no test to narrow it.
func (c call) deletesAll() bool {
	narrowed := slices.ContainsFunc(c.args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !slices.Contains([]string{"-delete", "-depth", "-mindepth", "-xdev", "-type", "-print"}, arg)
	})
	return !narrowed && slices.Contains(c.args, "-delete") && slices.ContainsFunc(c.args, c.isVital)
}

// isVital reports whether a name or a pattern stands for a vital folder, or for
// all that is in one.
func (c call) isVital(pattern string) bool {
	if pattern == "" {
		return false
	}
	before, rest, _ := strings.Cut(pattern, "{")
	choices, after, _ := strings.Cut(rest, "}")
	for choice := range strings.SplitSeq(choices, ",") {
		if len(before)+len(after) > maxPath {
			break
		}
		name := resolve(c.dir, before+choice+after)
		if path.Base(name) == "*" {
			name = path.Dir(name)
		}
		for _, folder := range vitalFolders {
			if ok, _ := path.Match(name, folder); ok {
				return true
			}
		}
	}
	return false
}

func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}
