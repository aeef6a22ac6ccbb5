package inpod

import "golang.org/x/sys/unix"

// openSysfs makes the pod's /sys writable, as a privileged container's is on Docker.
// Some versions of containerd first mount it read-only, which then holds for the
// whole pod, and Android 15 cannot boot so. Others can, so a failure is no error.
func openSysfs() {
	_ = unix.Mount("", "/sys", "", unix.MS_REMOUNT|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}
