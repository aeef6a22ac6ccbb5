//go:build unix

package browser

import (
	"os/exec"
	"syscall"
)

// detach keeps the Ctrl-C that ends a demo from closing the browser that it started.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
