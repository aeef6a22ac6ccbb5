package gpu

import "syscall"

// detached gives a process a session of its own, which the daemon's Ctrl-C does not reach.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func signalGroup(leader int, signal syscall.Signal) error { return syscall.Kill(-leader, signal) }
