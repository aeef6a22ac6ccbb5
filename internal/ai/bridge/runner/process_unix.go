//go:build unix

package runner

import (
	"os"
	"syscall"
)

func become(argv []string) error { return syscall.Exec(argv[0], argv, os.Environ()) }

// ownGroup also takes the bridge's terminal from the agent.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
