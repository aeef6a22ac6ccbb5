//go:build unix

package runner

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/superfarm/superfarm/internal/platform/confine"
)

// Under these names this program stands between the bridge and an agent. The
// launcher confines itself and becomes the agent. The keeper is its parent, and
// ends all that it has started: once it ends, or the bridge lets go of a pipe.
const (
	keeperName   = "sf-agent-keeper"
	launcherName = "sf-agent"
	lifeline     = 3 // the pipe's descriptor
)

// Any program that links this package can be either, a test's too.
func init() {
	if len(os.Args) < 3 || os.Args[0] != keeperName && os.Args[0] != launcherName {
		return
	}
	run := launch
	if os.Args[0] == keeperName {
		run = keep
	}
	status, err := run(os.Args[1], os.Args[2:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "it could not be started:", err)
	}
	os.Exit(status)
}

// self returns the command that runs this program under a name, in a session of its own and so with no terminal.
func self(name, rules string, argv []string) *exec.Cmd {
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: append([]string{name, rules}, argv...), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if runtime.GOOS != "linux" {
		cmd.Path, cmd.Err = os.Executable()
	}
	return cmd
}

// kept returns the command that runs an agent until the other end of a pipe is closed. With nil rules it is not confined.
func kept(rules *confine.Rules, argv []string, pipe *os.File) (*exec.Cmd, error) {
	text, err := json.Marshal(rules)
	cmd := self(keeperName, string(text), argv)
	cmd.ExtraFiles = []*os.File{pipe}
	return cmd, err
}

func launch(rulesText string, argv []string) (int, error) {
	var rules *confine.Rules
	err := json.Unmarshal([]byte(rulesText), &rules)
	if rules != nil {
		err = confine.Self(*rules)
	}
	if err == nil {
		err = syscall.Exec(argv[0], argv, os.Environ())
	}
	return 1, err
}

// keep returns the agent's status as a shell would.
func keep(rules string, argv []string) (int, error) {
	syscall.CloseOnExec(lifeline)
	adoptOrphans()
	agent := self(launcherName, rules, argv)
	agent.Stdin, agent.Stdout, agent.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := agent.Start(); err != nil {
		return 1, err
	}
	os.Stdin.Close()
	os.Stdout.Close()
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifeline, "lifeline"))
		_ = agent.Process.Kill()
	}()
	_ = agent.Wait() // ProcessState has it
	_ = syscall.Kill(-agent.Process.Pid, syscall.SIGKILL)
	killOrphans()
	if state, _ := agent.ProcessState.Sys().(syscall.WaitStatus); state.Signaled() {
		return 128 + int(state.Signal()), nil
	}
	return agent.ProcessState.ExitCode(), nil
}
