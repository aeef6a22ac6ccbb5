package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// shell is one shell or subshell. Only its own goroutine touches it.
type shell struct {
	*Proc
	name        string // $0
	params      []string
	pid         int // $$, which subshells inherit
	vars        map[string]variable
	functions   map[string]*syntax.Stmt
	locals      map[string]variable // what `local` has hidden; nil outside functions
	options     map[string]bool
	trees       []*file // the memory of the scripts in use
	definitions int     // of functions, so far
	exitTrap    string
	jobs        []*job
	lastJob     int

	status      int
	substituted bool    // the current command ran a $(...)
	newJob      bool    // it is a background job, about to apply its redirections
	tested      int     // above 0 where `set -e` does not apply
	scratch     account // memory held until the current statement ends
}

// Sh is the program /system/bin/sh.
func Sh(ctx context.Context, p *Proc) int {
	sh := &shell{
		Proc: p, name: p.Args[0], pid: p.PID, scratch: account{sys: p.System},
		vars: map[string]variable{}, functions: map[string]*syntax.Stmt{}, options: map[string]bool{},
	}
	return sh.main(ctx, func() error {
		for name, value := range p.Env {
			if err := sh.store(name, variable{value: value, set: true, exported: true}); err != nil {
				return err
			}
		}
		for name, value := range map[string]string{"IFS": " \t\n", "PWD": p.Dir, "PPID": strconv.Itoa(p.PPID), "USER_ID": strconv.Itoa(p.UID)} {
			if err := sh.assign(name, value); err != nil {
				return err
			}
		}
		return sh.start(ctx, p.Args[1:])
	})
}

// start obeys the shell's command line.
func (sh *shell) start(ctx context.Context, args []string) error {
	args, err := sh.setOptions(args, "cils")
	switch {
	case err != nil:
		return err
	case sh.options["c"] && len(args) == 0:
		return errors.New("-c: requires an argument")
	case sh.options["c"]:
		if len(args) > 1 {
			sh.name, sh.params = args[1], args[2:]
		}
		return sh.eval(ctx, args[0])
	case len(args) == 0 || sh.options["s"]:
		sh.params = args
		return sh.converse(ctx)
	}
	script, err := sh.System.FS.ReadFile(sh.UID, sh.Abs(args[0]), maxScript)
	if err != nil {
		sh.complain(ctx, 127, "%s: %v", args[0], err)
		return nil
	}
	if strings.HasPrefix(string(script), "\x7fELF") {
		sh.complain(ctx, 1, "%s: not executable: 64-bit ELF file", args[0])
		return nil
	}
	sh.name, sh.params = args[0], args[1:]
	return sh.eval(ctx, string(script))
}

// main runs the body of a shell or subshell, and returns its exit code.
func (sh *shell) main(ctx context.Context, body func() error) int {
	defer func() {
		sh.scratch.shrink(0)
		for _, tree := range sh.trees {
			tree.release()
		}
	}()
	sh.settle(ctx, body())
	if trap := sh.exitTrap; trap != "" {
		status := sh.status
		sh.exitTrap = ""
		if err := sh.eval(ctx, trap); !errors.Is(err, errExit) {
			sh.settle(ctx, err)
			return status
		}
	}
	return sh.status
}

// settle reports the error, if it is one, that ended a script.
func (sh *shell) settle(ctx context.Context, err error) {
	if _, jump := errors.AsType[loopError](err); err != nil && !jump && !errors.Is(err, errExit) && !errors.Is(err, errReturn) {
		sh.complain(ctx, 1+status(!errors.Is(err, errReadOnly)), "%v", err)
	}
}

// complain prints a diagnostic and sets the status.
func (sh *shell) complain(ctx context.Context, status int, format string, args ...any) {
	fmt.Fprintf(sh.fd(ctx, 2), "%s: %s\n", sh.name, fmt.Sprintf(format, args...))
	sh.status = status
}

// converse runs commands from the standard input, with a prompt on a terminal.
func (sh *shell) converse(ctx context.Context) error {
	terminal := sh.Terminal()
	if terminal != nil {
		// Between two commands, too, Ctrl-C must not reach whatever started this shell.
		defer terminal.setForeground(terminal.setForeground(func(error) {}))
	}
	for {
		ctx, interrupt := context.WithCancelCause(ctx)
		if terminal != nil {
			terminal.setForeground(interrupt)
		}
		err := sh.readAndRun(ctx, terminal != nil)
		interrupted := errors.Is(context.Cause(ctx), SIGINT)
		interrupt(nil)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
		case terminal == nil || errors.Is(err, errExit) || sh.killed():
			return err
		case interrupted:
			sh.status = 130
			fmt.Fprintln(sh.Stderr)
		default:
			sh.settle(context.WithoutCancel(ctx), err)
		}
	}
}

// killed reports whether the shell itself, not just a command, was ended.
func (sh *shell) killed() bool {
	_, err := sh.Stderr.Write(nil)
	return err != nil
}

// readAndRun reads lines until they make whole commands, and runs those.
func (sh *shell) readAndRun(ctx context.Context, prompts bool) error {
	prompt, script := sh.prompt(), ""
	for {
		if prompts {
			fmt.Fprint(sh.fd(ctx, 2), prompt)
		}
		line, readErr := sh.readLine(ctx)
		if script += line; script == "" || readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if readErr != nil || !sh.incomplete(script) {
			if prompts {
				sh.measure()
			}
			return sh.eval(ctx, script)
		}
		sh.System.pace(ctx, int64(len(script)>>4)) // each line parses it all again
		prompt = "> "
	}
}

// measure keeps LINES and COLUMNS at the size of the terminal, as mksh does.
func (sh *shell) measure() {
	if terminal := sh.Terminal(); terminal != nil {
		rows, columns := terminal.Size()
		// They may have been made read-only.
		_ = sh.assign("LINES", strconv.Itoa(cmp.Or(rows, 24)))
		_ = sh.assign("COLUMNS", strconv.Itoa(cmp.Or(columns, 80)))
	}
}

// prompt is the PS1 of Android's /system/etc/mkshrc.
func (sh *shell) prompt() string {
	status, sign := "", "$"
	if sh.status != 0 {
		status = strconv.Itoa(sh.status) + "|"
	}
	if sh.UID == vfs.Root {
		sign = "#"
	}
	return fmt.Sprintf("%s%s:%s %s ", status, sh.System.Hostname, sh.Dir, sign)
}

// readLine reads a byte at a time, to leave the rest for the next reader.
func (sh *shell) readLine(ctx context.Context) (string, error) {
	var line []byte
	for in, b := sh.fd(ctx, 0), make([]byte, 1); len(line) <= maxScript; {
		if _, err := io.ReadFull(in, b); err != nil {
			return string(line), err
		}
		if line = append(line, b[0]); b[0] == '\n' {
			return string(line), nil
		}
	}
	return "", errTooLong
}

// job is a subshell that runs beside its parent.
type job struct {
	pid    int
	done   chan struct{}
	status int
}

func (j *job) wait(ctx context.Context) int {
	select {
	case <-j.done:
		return j.status
	case <-ctx.Done():
		return killedStatus(ctx)
	}
}

// fork starts a subshell. It takes over stdin and stdout, where they are not nil.
func (sh *shell) fork(ctx context.Context, stdin, stdout *file, body func(context.Context, *shell) error) (*job, error) {
	ctx, p, err := sh.child(ctx, sh.UID, []string{"sh"})
	if err != nil {
		stdin.release()
		stdout.release()
		return nil, err
	}
	for fd, f := range []*file{stdin, stdout} {
		if f != nil {
			p.fds.set(fd, f)
		}
	}
	sub := &shell{
		Proc: p, name: sh.name, params: sh.params, pid: sh.pid, status: sh.status, tested: sh.tested, lastJob: sh.lastJob,
		scratch: account{sys: sh.System},
	}
	for _, tree := range sh.trees {
		sub.trees = append(sub.trees, tree.dup())
	}
	// A subshell may outlive its parent, so it pays for the variables that it inherits.
	if err = p.Reserve(int(sh.memory.held)); err == nil {
		sub.vars, sub.functions, sub.options = maps.Clone(sh.vars), maps.Clone(sh.functions), maps.Clone(sh.options)
	}
	j := &job{pid: p.PID, done: make(chan struct{})}
	sh.session.wg.Go(func() {
		defer close(j.done)
		j.status = p.run(ctx, func(ctx context.Context, _ *Proc) int {
			return sub.main(ctx, func() error {
				if err != nil {
					return err
				}
				return body(ctx, sub)
			})
		})
	})
	return j, nil
}
