//go:build unix

package adbrun

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// passed are the signals that go on to the command.
var passed = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// fromTerminal reports whether a signal is a key's, which has reached the command too.
func fromTerminal(sig os.Signal) bool {
	if sig != os.Interrupt && sig != syscall.SIGQUIT {
		return false
	}
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	front, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && front == syscall.Getpgrp()
}

// detach keeps a terminal's Ctrl-C from a process.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// tie has a shell kill p and remove dir if this process dies, which closes the shell's input.
func tie(p *os.Process, dir string) (untie func()) {
	watcher := exec.Command("/bin/sh", "-c", `read -r _ || { kill -9 "$1"; rm -rf -- "$2"; }`, "sf-adb-watcher", strconv.Itoa(p.Pid), dir)
	detach(watcher)
	input, err := watcher.StdinPipe()
	if err != nil || watcher.Start() != nil {
		return func() {} // the server still ends with every end but a kill
	}
	return func() {
		_, _ = io.WriteString(input, "\n") // it fails only if the shell has gone
		_ = watcher.Wait()
	}
}
