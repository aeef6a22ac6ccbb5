//go:build unix

package launch

import "syscall"

// detached puts the daemon out of reach of the signals that end a client's children.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
