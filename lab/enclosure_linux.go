package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const cgroupPrefix = "sflab-"

// enclosureScript is process 1 of an enclosure, and stays to reap orphans. It
// takes the enclosure's name and a command, and reports on descriptor 3.
const enclosureScript = `
{
	mount --make-rprivate /
	mount -t proc proc /proc
	for path in /proc/sys/kernel /proc/sys/vm /proc/sys/fs; do mount -o bind,ro $path $path; done
	mount -t tmpfs -o mode=755 lab /run
	mount -t tmpfs lab /dev/shm
	mkdir -m 1777 /run/tmp
	for path in /etc /opt; do
		[ -d $path ] || continue
		mkdir -p /run/changes$path/upper /run/changes$path/work
		mount -t overlay -o lowerdir=$path,upperdir=/run/changes$path/upper,workdir=/run/changes$path/work lab $path
	done
	rm -f /etc/resolv.conf /etc/hosts
	echo "nameserver ` + Resolver + `" >/etc/resolv.conf
	echo "127.0.0.1 localhost $(uname -n)" >/etc/hosts
	ip link set lo up
	ip netns attach here 1
	echo "$1" >` + enclosureMark + `
	printf ready
} >&3 2>&3
exec 3>&-
shift
unset DOCKER_HOST http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY
TMPDIR=/run/tmp "$@" || exit
`

// enclose returns only if there can be no enclosure.
func enclose() error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	reports, reporter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reports.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	name := cgroupPrefix + strconv.Itoa(os.Getpid())
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-ec", enclosureScript, "sh", name, self}, os.Args[1:]...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{reporter}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS,
		Pdeathsig:  syscall.SIGKILL,
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	err = cmd.Start()
	reporter.Close()
	if err != nil {
		return err
	}
	report, _ := io.ReadAll(reports)
	err = cmd.Wait()
	if !strings.HasSuffix(string(report), "ready") {
		return fmt.Errorf("%s (%w)", strings.TrimSpace(string(report)), err)
	}
	removeCgroups(name)
	os.Exit(cmd.ProcessState.ExitCode()) //nolint:gocritic // what is deferred ends with the process
	return nil
}

// removeCgroups removes the groups of this enclosure, and of any that was killed.
func removeCgroups(own string) {
	unified, _ := filepath.Glob("/sys/fs/cgroup/" + cgroupPrefix + "*")
	split, _ := filepath.Glob("/sys/fs/cgroup/*/" + cgroupPrefix + "*")
	for _, group := range append(unified, split...) {
		if name := filepath.Base(group); name == own || !exists("/proc/"+strings.TrimPrefix(name, cgroupPrefix)) {
			removeCgroup(group)
		}
	}
}

func removeCgroup(group string) {
	entries, _ := os.ReadDir(group)
	for _, entry := range entries {
		if entry.IsDir() {
			removeCgroup(filepath.Join(group, entry.Name()))
		}
	}
	_ = syscall.Rmdir(group) // the kernel keeps one that is in use
}
