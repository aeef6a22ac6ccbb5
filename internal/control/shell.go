package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/control/denylist"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	kindShell = "shell"
	// maxCommand leaves room in ADB's longest service string for what wraps a command.
	maxCommand = 60_000
	maxTimeout = 24 * time.Hour
)

// Shell runs a command on the selected Androids, all at once.
func (s *Service) Shell(ctx context.Context, caller *auth.Caller, req api.ShellRequest) (api.Task, error) {
	limits := s.Config().Control
	if err := checkCommand(req); err != nil {
		return api.Task{}, err
	}
	use := farm.Shell
	if req.Root || denylist.WantsRoot(req.Argv) {
		use = farm.Root
	}
	if err := use.Permit(caller); err != nil {
		return api.Task{}, err
	}
	if limits.ShellDenylist && !req.Force {
		if err := denylist.Check(req.Argv); err != nil {
			return api.Task{}, err
		}
	}
	timeout := cmp.Or(time.Duration(req.Timeout*float64(time.Second)), limits.ShellTimeout.Duration())
	command := device.Command{Argv: req.Argv, Root: req.Root, Limit: limits.ShellOutputKB << 10}

	// Arguments can be secrets, so only the program is named, and the output is private.
	program, _, _ := strings.Cut(req.Argv[0], " ")
	program, _, _ = strings.Cut(program, "=")
	return s.start(ctx, caller, req.Selector, action{
		Spec: task.Spec{Kind: kindShell, Title: fmt.Sprintf("shell %.40s", path.Base(program)), Private: true},
		use:  use,
		do: func(ctx context.Context, h *farm.Handle, job *task.Job) (string, error) {
			job.Verbatim = !caller.IsLent() // a script needs what was printed
			return runCommand(ctx, h.Device(), command, timeout, job)
		},
	})
}

func checkCommand(req api.ShellRequest) error {
	switch {
	case len(req.Argv) == 0 || req.Argv[0] == "":
		return api.Errorf(api.CodeValidation, "argv: name a program to run")
	case slices.ContainsFunc(req.Argv, func(arg string) bool { return strings.ContainsRune(arg, 0) }):
		return api.Errorf(api.CodeValidation, "argv: no shell can pass on a NUL character; push a file instead")
	case len(adb.Quote(req.Argv...)) > maxCommand:
		return api.Errorf(api.CodeTooLarge, "argv: the limit on a command is %d bytes; push a script and run that", maxCommand)
	case req.Timeout < 0 || req.Timeout > maxTimeout.Seconds():
		return api.Errorf(api.CodeValidation, "timeout: %v is not from 0 to %.0f seconds", req.Timeout, maxTimeout.Seconds())
	}
	return nil
}

func runCommand(ctx context.Context, d *device.Device, command device.Command, timeout time.Duration, job *task.Job) (string, error) {
	if device.NeedsUIAutomation(strings.Join(command.Argv, " ")) {
		resume, err := d.Yield(ctx)
		if err != nil {
			return "", err
		}
		defer resume()
	}
	late := api.Errorf(api.CodeTimeout, "it had not ended after %s, so it was hung up on; --timeout gives it longer", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, late)
	defer cancel()
	out, err := d.Run(ctx, command)
	printed := &api.ShellOutput{ExitCode: out.ExitCode, Stdout: string(out.Stdout), Stderr: string(out.Stderr), Truncated: out.Truncated}
	if !utf8.Valid(out.Stdout) {
		printed.StdoutRaw = out.Stdout
	}
	job.Output = &api.Output{Shell: printed}
	switch {
	case err != nil:
		printed.ExitCode = -1
		if errors.Is(context.Cause(ctx), late) {
			return "", late
		}
		return "", err
	case out.ExitCode == 127 && strings.ContainsAny(command.Argv[0], " |;&<>"):
		return "", api.Errorf(api.CodeCommandFailed, "exit 127: the whole line was taken as a program's name; give separate arguments, or sh -c 'LINE'")
	case out.ExitCode != 0:
		return "", api.Errorf(api.CodeCommandFailed, "exit %d", out.ExitCode)
	}
	return "exit 0", nil
}

// ShellOutput returns what a shell task has printed on each Android that has finished.
func (s *Service) ShellOutput(ctx context.Context, caller *auth.Caller, id string) (api.ShellOutputs, error) {
	t, err := s.Tasks.Get(ctx, caller, id)
	switch {
	case err != nil:
		return api.ShellOutputs{}, err
	case t.Kind != kindShell:
		return api.ShellOutputs{}, api.Errorf(api.CodeNotFound, "task %s is no shell command, but %s", t.ID, t.Title)
	case t.Output == nil:
		return api.ShellOutputs{}, api.Errorf(api.CodeForbidden, "only %s, who ran it, and admins see what task %s printed", t.Owner, t.ID)
	}
	outputs := api.ShellOutputs{Output: map[int]api.ShellOutput{}}
	for android, output := range t.Output {
		outputs.Output[android] = *output.Shell
	}
	return outputs, nil
}
