// Package cli is the sf command. Commands parse, call the daemon through package
// client, and print; what they do to the farm is the daemon's to decide.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli/adbrun"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitInactive    = 3
	exitInterrupted = 130
	exitClosedPipe  = 141 // what a shell reports for SIGPIPE
)

// IOStreams are the input and outputs of a command.
type IOStreams = term.Streams

// System returns the streams of this process.
func System() IOStreams { return term.System() }

// ServeOptions says how to run a daemon.
type ServeOptions struct {
	Home  home.Dir
	Host  string    // "" for the setting
	Port  *int      // nil for the setting
	Log   io.Writer // gets warnings and worse; may be nil
	Ready func(url string)
}

// ServeFunc runs a daemon until ctx ends, and returns nil after a clean stop.
type ServeFunc func(context.Context, ServeOptions) error

// app is what the commands of one invocation share.
type app struct {
	IOStreams
	serve ServeFunc

	homeFlag                  string
	json, quiet, wait, noWait bool

	farm     *client.Client // set for commands that are online
	answered bool           // the one JSON value has been printed
}

// Main runs the command in args, which do not include the program's name, and
// returns its exit code. Ending ctx stands for Ctrl-C.
func Main(ctx context.Context, args []string, streams IOStreams, serve ServeFunc) int {
	a := &app{IOStreams: streams, serve: serve}
	root := a.root()
	root.SetArgs(shieldNegatives(root, args))
	cmd, err := execute(ctx, root)
	if a.farm != nil {
		a.farm.Close()
	}
	if err = cmp.Or(err, a.Out.Err()); err == nil {
		return exitOK
	}
	// A mistake may have stopped the parser before it came to --json.
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	a.json = a.json || errors.As(err, new(usageError)) && slices.Contains(args, "--json")
	return a.fail(ctx, cmd, err)
}

// Commands returns the tree of commands, for its help and not to be run.
func Commands() *cobra.Command {
	discard := &term.Output{W: io.Discard}
	return (&app{IOStreams: IOStreams{Out: discard, Err: discard}}).root()
}

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("failed")

// usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{api.Errorf(api.CodeBadRequest, format, args...)}
}

func (e usageError) Unwrap() error { return e.error }

// fail reports err and returns the exit code that goes with it.
func (a *app) fail(ctx context.Context, cmd *cobra.Command, err error) int {
	if status, ok := errors.AsType[adbrun.ExitError](err); ok {
		return int(status)
	}
	exit := exitFailed
	switch {
	case errors.Is(err, errReported):
		return exit
	case errors.Is(err, errInactive):
		return exitInactive
	case errors.Is(err, syscall.EPIPE) && errors.Is(err, a.Out.Err()):
		return exitClosedPipe
	case errors.As(err, new(usageError)):
		exit = exitUsage
	case ctx.Err() != nil || errors.Is(err, term.ErrInterrupted):
		exit = exitInterrupted
		if errors.Is(err, term.ErrInterrupted) || errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx)) {
			err = api.Errorf(api.CodeCancelled, "interrupted")
		}
	}
	failure := describe(err)
	if a.json && !a.answered {
		_ = a.Out.JSON(api.ErrorBody{Error: failure}) // the message below still gets out
	}
	a.Err.Linef("%s %s", a.Err.Paint(term.Red, "sf:"), hanging(failure.Message, 4))
	if exit == exitUsage {
		a.Err.Linef("Usage: %s\nRun `%s --help` for more.", usageLine(cmd), cmd.CommandPath())
	}
	return exit
}

// describe gives any error the shape of the API's.
func describe(err error) *api.Error {
	failure := &api.Error{Code: api.CodeBadRequest, Message: err.Error() + connectionHint(err)}
	switch e, ok := errors.AsType[*api.Error](err); {
	case ok:
		failure.Code, failure.Detail = e.Code, e.Detail
	case errors.Is(err, client.ErrNoDaemon), errors.Is(err, client.ErrNoAnswer):
		failure.Code = api.CodeUnavailable
	case errors.Is(err, fs.ErrNotExist):
		failure.Code = api.CodeNotFound
	case errors.Is(err, fs.ErrPermission):
		failure.Code = api.CodeForbidden
	case errors.Is(err, textfile.ErrTooLarge):
		failure.Code = api.CodeTooLarge
	case errors.Is(err, syscall.ENOSPC):
		failure.Code = api.CodeDiskFull
	}
	return failure
}

// hanging cleans text and indents its later lines, so that none of them can pass
// for a line of sf's own.
func hanging(text string, indent int) term.Styled {
	return term.Lines(strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n"+strings.Repeat(" ", indent)))
}

// answer prints v with --json, and otherwise calls show.
func (a *app) answer(v any, show func()) error {
	if !a.json {
		show()
		return nil
	}
	a.answered = true
	return a.Out.JSON(v)
}

// chatty reports whether remarks and progress are wanted.
func (a *app) chatty() bool { return !a.quiet && !a.json }

// donef says on stdout that something succeeded.
func (a *app) donef(format string, args ...any) {
	if a.chatty() {
		a.Out.Linef("%s %s", a.Out.Paint(term.Green, "✓"), term.Sprintf(format, args...))
	}
}

// notef makes a remark on stderr.
func (a *app) notef(format string, args ...any) {
	if a.chatty() {
		a.Err.Print(term.Sprintf(format, args...))
	}
}

// warnf says on stderr what must not go unseen.
func (a *app) warnf(format string, args ...any) {
	a.Err.Linef("%s %s", a.Err.Paint(term.Yellow, "!"), term.Sprintf(format, args...))
}

func (a *app) home() (home.Dir, error) { return home.Resolve(a.homeFlag) }

// homeFiles is home for a command that works on its files with no daemon.
func (a *app) homeFiles() (home.Dir, error) {
	dir, err := a.home()
	if err != nil {
		return "", err
	}
	return dir, dir.CheckVersion()
}
