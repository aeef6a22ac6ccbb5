package launch

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached gives the daemon no console, and none of the caller's Ctrl-C.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
