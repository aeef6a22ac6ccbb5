package simdroid

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
)

// maxTransaction bounds the arguments of one command to a service, as Binder's
// buffer does on Android, and with them whatever a service keeps.
const maxTransaction = 128 << 10

// request is a command to one of the system's services. Reading its arguments
// keeps the first failure in err, which a service checks before it acts.
type request struct {
	*shell.Proc
	verb string
	args []string
	last string // the argument read last
	err  error
}

// exceptionError is a Java exception, by its class and message.
type exceptionError string

func (e exceptionError) Error() string { return string(e) }

func illegalArgument(format string, args ...any) error {
	return exceptionError("java.lang.IllegalArgumentException: " + fmt.Sprintf(format, args...))
}

// exitError ends a command that has said all that it has to say.
type exitError int

func (e exitError) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// fail prints a line on the standard error, and ends the command.
func (r *request) fail(code int, format string, args ...any) error {
	return exitError(r.Fail(code, format, args...))
}

var errUnknownCommand = errors.New("unknown command")

func (r *request) throw(err error) {
	if r.err == nil {
		r.err = err
	}
}

// optional returns the next argument, or "".
func (r *request) optional() string {
	if len(r.args) == 0 {
		return ""
	}
	r.last, r.args = r.args[0], r.args[1:]
	return r.last
}

func (r *request) required() string {
	if len(r.args) == 0 {
		r.throw(illegalArgument("Argument expected after \"%s\"", r.last))
	}
	return r.optional()
}

// option returns the next argument if it is an option, or else "".
func (r *request) option() string {
	if r.err != nil || len(r.args) == 0 || len(r.args[0]) < 2 || r.args[0][0] != '-' {
		return ""
	}
	return r.optional()
}

// options reads the leading options, passing over --user and its value.
func (r *request) options() []string {
	var list []string
	for option := r.option(); option != ""; option = r.option() {
		if option == "--user" {
			r.required()
		} else {
			list = append(list, option)
		}
	}
	return list
}

// number reads a decimal or 0x number.
func (r *request) number() int64 {
	text := r.required()
	n, err := strconv.ParseInt(text, 10, 64)
	if strings.HasPrefix(text, "0x") {
		n, err = strconv.ParseInt(text, 0, 64)
	}
	if err != nil {
		r.throw(exceptionError(fmt.Sprintf("java.lang.NumberFormatException: For input string: \"%s\"", text)))
	}
	return n
}

type service func(*system, context.Context, *request) error

func (s *system) services() map[string]service {
	all := map[string]service{
		"activity": (*system).activityService,
		"alarm":    (*system).alarmService,
		"appops":   (*system).appOpsService,
		"battery":  (*system).batteryService,
		"package":  (*system).packageService,
		"settings": (*system).settingsService,
		"uimode":   (*system).uiModeService,
		"window":   (*system).windowService,
	}
	all["connectivity"] = (*system).connectivityService
	if s.sdk >= 30 {
		all["location"] = (*system).locationService
	}
	if s.sdk >= 31 {
		all["input"] = (*system).inputService
	}
	return all
}

func (s *system) cmd(ctx context.Context, p *shell.Proc) int {
	if len(p.Args) < 2 {
		return p.Fail(20, "cmd: No service specified; use -l to list all running services. Use -w to start and wait for a service.")
	}
	if p.Args[1] == "-l" {
		p.Printf("Currently running services:\n  %s\n", strings.Join(slices.Sorted(maps.Keys(s.services())), "\n  "))
		return 0
	}
	return s.call(ctx, p, p.Args[1], p.Args[2:])
}

// serviceProgram is a script such as pm, which only calls cmd.
func serviceProgram(name string) program {
	return func(s *system, ctx context.Context, p *shell.Proc) int { return s.call(ctx, p, name, p.Args[1:]) }
}

// newRequest copies the arguments, because services keep them, and each may be a
// small part of a huge string of the shell's.
func newRequest(p *shell.Proc, args []string) *request {
	r := &request{Proc: p}
	for _, arg := range args {
		r.args = append(r.args, strings.Clone(arg))
	}
	r.verb = r.optional()
	return r
}

// call runs a service's command, and reports its end as ShellCommand does.
func (s *system) call(ctx context.Context, p *shell.Proc, name string, args []string) int {
	run := s.services()[name]
	if run == nil || !s.ready() {
		return p.Fail(20, "cmd: Can't find service: %s", name)
	}
	size := 0
	for _, arg := range args {
		size += len(arg) + 1
	}
	if size > maxTransaction {
		return p.Fail(2, "cmd: Failure calling service %s: Failed transaction (2147483646)", name)
	}
	r := newRequest(p, args)
	err := run(s, ctx, r)
	if code, ok := errors.AsType[exitError](err); ok || err == nil {
		return int(code)
	}
	if errors.Is(err, errUnknownCommand) {
		p.Printf("Unknown command: %s\n", r.verb)
		return 255
	}
	if _, ok := errors.AsType[exceptionError](err); !ok {
		err = fmt.Errorf("java.io.IOException: %w", err)
	}
	return p.Fail(255, "\nException occurred while executing%s:\n%v\n\tat android.os.ShellCommand.exec(ShellCommand.java)", since(s, 30, " '"+r.verb+"'", ""), err)
}

// crash ends a command that runs in a Java process of its own with an uncaught
// exception: the cause goes to the log, and the process kills itself.
func (s *system) crash(p *shell.Proc, cause error) int {
	s.Log('E', "AndroidRuntime", p.PID, fmt.Sprintf("FATAL EXCEPTION: main\nPID: %d\n%v\n\tat com.android.internal.os.RuntimeInit.main(RuntimeInit.java)", p.PID, cause))
	return p.Fail(137, "Killed ")
}

// errNoFramework is what such a command meets before the system has booted.
var errNoFramework = exceptionError("java.lang.NullPointerException: the system's services are not running")
