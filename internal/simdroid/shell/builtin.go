package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// builtin returns the builtin of that name, or nil. A builtin sets the status.
func builtin(name string) func(*shell, context.Context, []string) error {
	switch name {
	case ":", "true", "false":
		return (*shell).constant
	case "echo", "print":
		return (*shell).echo
	case "cd":
		return (*shell).cd
	case "pwd":
		return (*shell).pwd
	case "exit", "return", "break", "continue":
		return (*shell).jump
	case "test", "[":
		return (*shell).testCommand
	case "set":
		return (*shell).set
	case "shift":
		return (*shell).shift
	case "unset":
		return (*shell).unset
	case "eval", ".", "source":
		return (*shell).source
	case "exec":
		return (*shell).exec
	case "command", "type", "whence":
		return (*shell).describe
	case "read":
		return (*shell).read
	case "wait":
		return (*shell).wait
	case "trap":
		return (*shell).trap
	}
	return nil
}

func (sh *shell) constant(_ context.Context, args []string) error {
	sh.status = status(args[0] != "false")
	return nil
}

// echo interprets backslashes unless told not to, as mksh's does.
func (sh *shell) echo(ctx context.Context, args []string) error {
	letters, end, escapes := "neE", "\n", true
	if args[0] == "print" {
		letters = "nr-"
	}
	for args = args[1:]; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], letters) == ""; args = args[1:] {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		escapes = strings.Contains(args[0], "e") || escapes && !strings.ContainsAny(args[0], "Er")
	}
	var b strings.Builder
	text := strings.Join(args, " ")
	for escapes {
		var done string
		if done, text, escapes = unbackslash(text); escapes {
			end = "" // all that \c does in mksh
		}
		b.WriteString(done)
	}
	_, err := io.WriteString(sh.fd(ctx, 1), b.String()+text+end)
	sh.status = status(err == nil)
	return context.Cause(ctx)
}

func (sh *shell) cd(ctx context.Context, args []string) error {
	dir := sh.vars["HOME"].value
	if last := args[len(args)-1]; last == "-" {
		dir = sh.vars["OLDPWD"].value
	} else if len(args) > 1 {
		dir = last
	}
	dir = path.Clean(sh.Abs(dir))
	info, err := sh.Stat(dir + "/.")
	if err != nil {
		sh.complain(ctx, 2, "cd: %s: %v", dir, err)
		return nil
	}
	if slices.Contains(args, "-P") {
		dir = info.Path
	}
	old := sh.Dir
	sh.Dir, sh.status = dir, 0
	return errors.Join(sh.assign("OLDPWD", old), sh.assign("PWD", dir))
}

func (sh *shell) pwd(ctx context.Context, args []string) error {
	dir := sh.Dir
	if info, err := sh.Stat(dir); err == nil && slices.Contains(args, "-P") {
		dir = info.Path
	}
	return sh.echo(ctx, []string{"echo", "-E", dir})
}

// count returns a builtin's numeric argument, or otherwise if it has none.
func (sh *shell) count(ctx context.Context, args []string, otherwise int) (int, error) {
	if len(args) < 2 {
		return otherwise, nil
	}
	n, err := sh.number(ctx, args[1])
	return int(n), err
}

func (sh *shell) jump(ctx context.Context, args []string) error {
	if args[0] == "break" || args[0] == "continue" {
		levels, err := sh.count(ctx, args, 1)
		if sh.status = 0; err != nil {
			return err
		}
		return loopError{levels, args[0] == "continue"}
	}
	code, err := sh.count(ctx, args, sh.status)
	if sh.status = code & 0xff; err != nil {
		return err
	}
	if args[0] == "return" {
		return errReturn
	}
	return errExit
}

var longOptions = map[string]string{"errexit": "e", "nounset": "u", "xtrace": "x", "noglob": "f", "allexport": "a", "pipefail": "pipefail"}

// setOptions applies the leading options in args, and returns the rest.
func (sh *shell) setOptions(args []string, extra string) ([]string, error) {
	for len(args) > 0 && len(args[0]) > 1 && (args[0][0] == '-' || args[0][0] == '+') {
		arg := args[0]
		if args = args[1:]; arg == "--" {
			break
		}
		for _, letter := range arg[1:] {
			name := string(letter)
			if name == "o" && len(args) > 0 {
				if name = longOptions[args[0]]; name == "" {
					return nil, fmt.Errorf("set: %s: bad option", args[0])
				}
				args = args[1:]
			} else if !strings.Contains("euxfa"+extra, name) {
				return nil, fmt.Errorf("set: -%s: unknown option", name)
			}
			sh.options[name] = arg[0] == '-'
		}
	}
	return args, nil
}

func (sh *shell) set(ctx context.Context, args []string) error {
	sh.status = 0
	if len(args) == 1 {
		for _, name := range slices.Sorted(maps.Keys(sh.vars)) {
			quoted, _ := syntax.Quote(sh.vars[name].value, syntax.LangMirBSDKorn)
			fmt.Fprintf(sh.fd(ctx, 1), "%s=%s\n", name, quoted)
		}
	}
	params, err := sh.setOptions(args[1:], "")
	if err != nil || len(params) == 0 && args[len(args)-1] != "--" {
		return err
	}
	// The parameters outlive this statement, so they are paid for as a variable.
	held := variable{set: true, value: strings.Join(params, strings.Repeat(" ", 16))}
	if err := sh.store(fmt.Sprint(" params ", sh.locals != nil, sh.depth), held); err != nil {
		return err
	}
	sh.params = params
	return nil
}

func (sh *shell) shift(ctx context.Context, args []string) error {
	n, err := sh.count(ctx, args, 1)
	if err != nil {
		return err
	}
	if n < 0 || n > len(sh.params) {
		return errors.New("shift: nothing to shift")
	}
	sh.params, sh.status = sh.params[n:], 0
	return nil
}

func (sh *shell) unset(ctx context.Context, args []string) error {
	sh.status = 0
	for _, name := range args[1:] {
		switch {
		case args[1] == "-f":
			delete(sh.functions, name)
		case sh.vars[name].readOnly:
			sh.complain(ctx, 1, "read-only: %s", name)
		case syntax.ValidName(name):
			_ = sh.store(name, variable{}) // freeing cannot fail
		}
	}
	return nil
}

func (sh *shell) source(ctx context.Context, args []string) error {
	if len(args) == 1 {
		sh.status = 0
		return nil
	}
	if args[0] == "eval" {
		return sh.eval(ctx, strings.Join(args[1:], " "))
	}
	script, err := sh.System.FS.ReadFile(sh.UID, sh.Abs(args[1]), maxScript)
	if err != nil {
		return fmt.Errorf("%s: %s: %w", args[0], args[1], err)
	}
	if err := sh.eval(ctx, string(script)); !errors.Is(err, errReturn) {
		return err
	}
	return nil
}

func (sh *shell) exec(ctx context.Context, args []string) error {
	if len(args) > 1 {
		if err := sh.command(ctx, args[1:]); err != nil {
			return err
		}
	}
	return errExit
}

// describe is command, type and whence.
func (sh *shell) describe(ctx context.Context, args []string) error {
	verbose, names := args[0] == "type", args[1:]
	if len(names) > 0 && strings.EqualFold(names[0], "-v") {
		verbose, names = names[0] == "-V" || args[0] != "command", names[1:]
	} else if len(names) > 0 && args[0] == "command" {
		return sh.command(ctx, names)
	}
	sh.export()
	sh.status = 0
	for _, name := range names {
		brief, long := name, name+" is a shell builtin"
		switch file, err := sh.LookPath(name); {
		case sh.functions[name] != nil:
			long = name + " is a function"
		case builtin(name) != nil:
		case err == nil:
			brief, long = file, name+" is a tracked alias for "+file
		default:
			brief, long, sh.status = "", name+" not found", 1
		}
		if verbose {
			brief = long
		}
		if brief != "" {
			fmt.Fprintln(sh.fd(ctx, 1), brief)
		}
	}
	return nil
}

func (sh *shell) read(ctx context.Context, args []string) error {
	raw := slices.Contains(args, "-r")
	names := slices.DeleteFunc(slices.Clone(args[1:]), func(name string) bool { return !syntax.ValidName(name) })
	if len(names) == 0 {
		names = []string{"REPLY"}
	}
	line, err := sh.readLine(ctx)
	if _, ok := errors.AsType[vfs.Errno](err); err != nil && !ok && !errors.Is(err, io.EOF) {
		return err
	}
	sh.status = status(err == nil)
	if line = strings.TrimSuffix(line, "\n"); !raw {
		line = unescape(line)
	}
	ifs := sh.separators()
	space := func(r rune) bool { return strings.ContainsRune(ifs, r) && strings.ContainsRune(" \t\n", r) }
	for i, name := range names {
		value := strings.TrimFunc(line, space)
		line = ""
		if end := strings.IndexAny(value, ifs); end >= 0 && i < len(names)-1 {
			value, line = value[:end], value[end+1:]
		}
		if err := sh.assign(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (sh *shell) wait(ctx context.Context, args []string) error {
	sh.status = 127 * status(len(args) == 1)
	sh.jobs = slices.DeleteFunc(sh.jobs, func(j *job) bool {
		named := slices.Contains(args[1:], strconv.Itoa(j.pid))
		if named {
			sh.status = j.wait(ctx)
		} else if len(args) == 1 {
			j.wait(ctx)
		}
		return named || len(args) == 1
	})
	return context.Cause(ctx)
}

// trap knows only EXIT, and that the whole session is to ignore a hang-up. Every
// other signal ends a simulated process.
func (sh *shell) trap(_ context.Context, args []string) error {
	sh.status = 0
	if ignore := sh.session.ignoreHangUp; len(args) > 2 && slices.Contains(args[2:], "HUP") && ignore != nil {
		ignore.Store(args[1] == "")
	}
	if len(args) > 2 && (slices.Contains(args[2:], "EXIT") || slices.Contains(args[2:], "0")) {
		if len(args[1]) > maxScript {
			return errTooLong
		}
		sh.exitTrap = strings.TrimPrefix(args[1], "-")
	}
	return nil
}
