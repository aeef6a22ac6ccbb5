package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/host"
)

func size[N int | int64](mb N) string { return humanize.IBytes(uint64(mb) << 20) }

func (e *exam) memory() verdict {
	const hostMB = 512 // the least that a host gets by with
	c, err := Capacity(e.Machine, e.cfg, Video)
	switch guard := e.cfg.Performance.MemoryGuardMB; {
	case err != nil:
		return skip("the kernel does not tell")
	case c.MemoryMB < androidMB+hostMB:
		return fail(simulate, "%s, too little for one Android", size(c.MemoryMB))
	case c.ByMemory == 0:
		return warn(fmt.Sprintf("sf config set performance.reserve_host_mb %d", hostMB), "%s, of which performance.reserve_host_mb leaves no Android its share", size(c.MemoryMB))
	case c.AvailableMB < guard:
		return warn("ps -eo rss,pid,comm --sort=-rss | head", "%s available, under the %d MiB of performance.memory_guard_mb; the fix shows what to stop", size(c.AvailableMB), guard)
	}
	return ok("%s, %s available: an estimated %d Androids", size(c.MemoryMB), size(c.AvailableMB), c.ByMemory)
}

func (e *exam) swap() verdict {
	if total, free := e.Swap(); total > 0 {
		return ok("%s, %s free", size(total), size(free))
	}
	fix := "sf config set performance.zram.enabled true && " + host.Apply
	if e.kernel.Module("zram", "ZRAM") == host.Absent {
		fix = "sudo dd if=/dev/zero of=/swap.sf bs=1M count=4096 && sudo chmod 600 /swap.sf && sudo mkswap /swap.sf && sudo swapon /swap.sf"
	}
	return warn(fix, "none, so an Android at its memory limit has processes killed")
}

func (e *exam) disk() verdict {
	const homeLeast, homeLow, dockerLeast, dockerLow = 100, 1 << 10, 3 << 10, 10 << 10
	dir := existing(string(e.home))
	free, known := e.freeMB(dir)
	if !known {
		return skip("the system does not tell")
	}
	v, biggest := ok("%s free for the farm home", size(free)), "du -xh -d1 "+adb.Quote(dir)+" | sort -h"
	switch {
	case free < homeLeast:
		return fail(biggest, "%s, too little for its database; the fix shows what takes the space", v.detail)
	case free < homeLow:
		v = warn(biggest, "%s", v.detail)
	}
	if e.docker.state != answering {
		return v
	}
	free, known = e.freeMB(existing(e.docker.info.DockerRootDir))
	whose := "Docker"
	if images := e.containerdRoot(); images != "" {
		if less, ok := e.freeMB(existing(images)); ok && (!known || less < free) {
			free, known, whose = less, true, "Docker's images in "+images
		}
	}
	switch {
	case !known:
	case free < dockerLeast:
		v = fail("docker system df", "%s free for %s, too little for an image of Android; the fix shows what takes the space", size(free), whose)
		v.needed = api.NeedContainers
	case free < dockerLow && v.fix == "":
		v = warn("docker system df", "%s free for %s, and each image and Android takes gigabytes", size(free), whose)
		v.needed = api.NeedContainers
	default:
		v.detail += fmt.Sprintf(", %s for %s", size(free), whose)
	}
	return v
}

var rootSetting = regexp.MustCompile(`(?m)^root *= *["'](/.*?)["']`)

// containerdRoot returns the folder of the system's containerd if Docker keeps its
// images there, as a new Docker 29 does whatever its "data-root" is; and otherwise "".
func (e *exam) containerdRoot() string {
	info := e.docker.info
	if !slices.Contains(info.DriverStatus, [2]string{"driver-type", "io.containerd.snapshotter.v1"}) ||
		info.Containerd == nil || info.Containerd.Address != "/run/containerd/containerd.sock" {
		return ""
	}
	if set := rootSetting.FindStringSubmatch(e.Text("/etc/containerd/config.toml")); set != nil {
		return set[1]
	}
	return "/var/lib/containerd"
}

func (e *exam) homeFilesystem() verdict {
	dir := string(e.home)
	// The user copies, as root may not read a home on NFS.
	move := fmt.Sprintf(`sudo mkdir -m 700 %[1]s && sudo chown "$USER": %[1]s && cp -R %[2]s %[1]s && export SUPERFARM_HOME=%[1]s`, "/var/lib/superfarm", adb.Quote(dir+"/."))
	info, err := os.Stat(dir)
	switch kind := e.Filesystem(resolved(dir)); {
	case err == nil && !info.IsDir():
		return fail("export SUPERFARM_HOME=~/superfarm", "%s is not a folder", dir)
	case lacksPermissions(kind):
		return fail(move, "%s is on %s, which has no Unix permissions to keep its secrets; stop the daemon before the fix", dir, kind)
	case e.os == "linux" && !e.mayWrite(existing(dir)) && err == nil:
		return fail(`sudo chown -R "$USER": `+adb.Quote(dir), "this user may not write to %s", dir)
	case e.os == "linux" && !e.mayWrite(existing(dir)):
		return fail(`sudo install -d -m 700 -o "$USER" `+adb.Quote(dir), "this user may not make %s", dir)
	case isRemote(kind):
		return warn(move, "%s is on %s, where SQLite's locks may not hold; stop the daemon before the fix", dir, kind)
	case isVolatile(kind):
		return warn(move, "%s is on %s, so the farm ends with the next reboot; stop the daemon before the fix", dir, kind)
	case err == nil && e.os != "windows" && info.Mode().Perm()&0o077 != 0:
		return warn("chmod 700 "+adb.Quote(dir), "other users may look into %s", dir)
	case kind == "":
		return ok("%s", dir)
	default:
		return ok("%s is on %s", dir, kind)
	}
}

func lacksPermissions(filesystem string) bool {
	return slices.Contains([]string{"vfat", "msdos", "exfat", "ntfs", "ntfs3", "fuseblk", "cifs", "smb3", "vboxsf", "drvfs"}, filesystem)
}

func isRemote(filesystem string) bool {
	return slices.Contains([]string{"nfs", "nfs4", "9p", "fuse.sshfs", "ceph", "fuse.glusterfs"}, filesystem)
}

func isVolatile(filesystem string) bool { return filesystem == "tmpfs" || filesystem == "ramfs" }

// existing returns a path, or the nearest folder above it that exists.
func existing(path string) string {
	for {
		if _, err := os.Stat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

// resolved returns a path without the links in the part of it that exists.
func resolved(path string) string {
	there := existing(path)
	target, errLinks := filepath.EvalSymlinks(there)
	rest, errRest := filepath.Rel(there, path)
	if errLinks != nil || errRest != nil {
		return path
	}
	return filepath.Join(target, rest)
}
