package ffmpeg

import (
	"os/exec"
	"syscall"
)

// tieToDaemon also keeps a terminal's Ctrl-C from the process, which the daemon ends itself.
func tieToDaemon(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
