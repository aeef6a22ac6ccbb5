//go:build unix

package launch

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// detach puts the daemon out of reach of the signals that end a client's children,
// and gives it none of the client's files: it would hold a pipe or a lock for good.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	open, _ := os.ReadDir("/dev/fd") // without that list there is nothing to go by
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	cmd.Env = withRuntimeDir(cmd.Env, "/run/user/"+strconv.Itoa(os.Getuid()))
}

// withRuntimeDir names the user's runtime folder if the environment does not. Many
// clients pass on only a few variables, and a desktop notification needs the bus in there.
func withRuntimeDir(env []string, usual string) []string {
	if info, err := os.Stat(usual); err != nil || !info.IsDir() {
		return env
	}
	return append([]string{"XDG_RUNTIME_DIR=" + usual}, env...) // of two values, exec takes the last
}
