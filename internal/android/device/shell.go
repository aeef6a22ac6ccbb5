package device

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
)

const (
	// callTimeout leaves room for a command that starts a Java VM on a busy, old phone.
	callTimeout = 20 * time.Second
	outputLimit = 4 << 20

	exitNotFound = 127
	exitKilled   = 128 + 9
)

// Command is a program to run on the device.
type Command struct {
	// Argv arrives exactly as given: the device's shell expands nothing in it.
	Argv []string
	Root bool
	// Limit is how many bytes of each stream to keep; 0 means 4 MiB.
	Limit int
}

// Output is what a command left behind.
type Output struct {
	Stdout, Stderr []byte
	ExitCode       int
	Truncated      bool
}

// Run runs c until it exits or ctx ends. An exit code other than 0 is not an
// error. With an error, the output is what had arrived by then.
func (d *Device) Run(ctx context.Context, c Command) (Output, error) {
	if len(c.Argv) == 0 || c.Argv[0] == "" {
		return Output{}, api.Errorf(api.CodeValidation, "the command is empty: give a program and its arguments")
	}
	if i := slices.IndexFunc(c.Argv, hasNUL); i >= 0 {
		return Output{}, api.Errorf(api.CodeValidation, "word %d of the command holds a NUL byte, which no program can receive", i+1)
	}
	line := adb.Quote(c.Argv...)
	if c.Root {
		var err error
		if line, err = d.asRoot(ctx, "this command", line); err != nil {
			return Output{}, err
		}
	}
	out, err := d.capture(ctx, call{line: line, limit: max(c.Limit, 0)}, func() {})
	return out, lost(ctx, "run the command", err)
}

func hasNUL(s string) bool { return strings.ContainsRune(s, 0) }

// call is a shell line of our own.
type call struct {
	what    string // completes "could not ..."
	line    string
	stdin   io.Reader
	timeout time.Duration // callTimeout if 0
	limit   int           // outputLimit if 0
	buffer  []byte        // to be used for the output
	// aimed is set for input that is right only on the screen that it was meant for.
	aimed bool
}

// command returns the call that runs one program.
func command(what string, argv ...string) call { return call{what: what, line: adb.Quote(argv...)} }

// shell runs c within its limits. The exit code is the caller's to judge.
func (d *Device) shell(ctx context.Context, c call) (Output, error) {
	timeout := cmp.Or(c.timeout, callTimeout)
	ctx, stop := context.WithTimeoutCause(ctx, timeout, errHung)
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	out, err := d.capture(ctx, c, func() { abort(errBabbling) })
	switch err = lost(ctx, c.what, err); {
	case out.Truncated:
		return Output{}, api.Errorf(api.CodeCommandFailed, "could not %s: the Android sent more than %s, which is no proper answer; restart it",
			c.what, humanize.IBytes(uint64(cmp.Or(c.limit, outputLimit)))).With("reason", "too_much_output")
	case errors.Is(err, errHung):
		return Output{}, hung(c.what, timeout)
	}
	return out, err
}

func hung(what string, timeout time.Duration) error {
	return api.Errorf(api.CodeTimeout, "could not %s: the Android did not answer within %s; if it stays so, restart it", what, timeout)
}

var (
	errHung     = errors.New("no answer")
	errBabbling = errors.New("too much output")
)

// text runs c, which must exit with 0, and returns what it printed.
func (d *Device) text(ctx context.Context, c call) (string, error) {
	out, err := d.shell(ctx, c)
	if err != nil {
		return "", err
	}
	if out.ExitCode != 0 {
		return "", failed(c.what, out)
	}
	return string(out.Stdout), nil
}

// do is text for a command whose output does not matter.
func (d *Device) do(ctx context.Context, c call) error {
	_, err := d.text(ctx, c)
	return err
}

// sections runs several lines in one round trip and returns what each printed,
// whether or not it failed, and the complaints of them all.
func (d *Device) sections(ctx context.Context, what string, lines ...string) (parts []string, stderr []byte, err error) {
	const mark = "::sf::"
	out, err := d.shell(ctx, call{what: what, line: strings.Join(lines, "; echo "+mark+"; ")})
	if err != nil {
		return nil, nil, err
	}
	parts = strings.SplitN(string(out.Stdout), mark, len(lines))
	if len(parts) != len(lines) {
		return nil, nil, unreadable(what, out)
	}
	return parts, out.Stderr, nil
}

func (d *Device) capture(ctx context.Context, c call, overflow func()) (Output, error) {
	stdout := &head{kept: c.buffer[:0], room: cmp.Or(c.limit, outputLimit), overflow: overflow}
	stderr := &head{room: stdout.room, overflow: overflow}
	code, err := adb.Shell(ctx, d.opener, adb.Command{Line: c.line, Stdin: c.stdin, Stdout: stdout, Stderr: stderr})
	return Output{Stdout: stdout.kept, Stderr: stderr.kept, ExitCode: code, Truncated: stdout.cut || stderr.cut}, err
}

// head keeps the start of a stream and discards the rest.
type head struct {
	kept     []byte
	room     int
	cut      bool
	overflow func()
}

func (h *head) Write(p []byte) (int, error) {
	n := min(len(p), h.room)
	h.kept, h.room = append(h.kept, p[:n]...), h.room-n
	if n < len(p) {
		h.cut = true
		h.overflow()
	}
	return len(p), nil
}

// lost explains an error from the transport. It returns nil for nil.
func lost(ctx context.Context, what string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case api.CodeOf(err) != "": // the opener's own verdict, such as revoked access
		return err
	case errors.Is(err, adb.ErrRefused):
		return api.Errorf(api.CodeCommandFailed, "could not %s: %w", what, err).With("reason", "service_refused")
	}
	return api.Errorf(api.CodeDeviceUnavailable, "could not %s: %w", what, err)
}

// failed is the error for a command that did not do its job.
func failed(what string, out Output) *api.Error {
	said := gist(out.all())
	switch {
	case out.ExitCode == exitNotFound:
		return api.Errorf(api.CodeCommandFailed, "could not %s: the device lacks one of Android's programs (%s)", what, said).With("reason", "no_program")
	case strings.Contains(said, "Can't find service"):
		return api.Errorf(api.CodeCommandFailed, "could not %s: Android is still starting, or lacks the service (%s)", what, said).With("reason", "no_service")
	case said == "":
		said = "the command failed without a word"
	}
	return api.Errorf(api.CodeCommandFailed, "could not %s: %s", what, said).With("exit_code", out.ExitCode)
}

// unreadable is the error for an answer that lacks what we asked for.
func unreadable(what string, out Output) *api.Error {
	if len(bytes.TrimSpace(out.Stderr)) > 0 {
		return failed(what, out)
	}
	return api.Errorf(api.CodeCommandFailed, "could not %s: the Android's answer is not in a known form; run `sf selftest` on it", what).With("reason", "unknown_format")
}

// all returns both streams: which one has the complaint varies with the Android.
func (o Output) all() string { return string(o.Stderr) + "\n" + string(o.Stdout) }

// gist makes one short, printable line of a device's complaint, without its Java stack.
func gist(s string) string {
	const most = 300
	var kept []rune
	for line := range strings.Lines(s) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "at ") || strings.HasPrefix(line, "Starting: ") {
			continue
		}
		for _, r := range line + " " {
			if len(kept) == most {
				return string(kept) + "…"
			}
			if !unicode.IsPrint(r) {
				r = ' '
			}
			kept = append(kept, r)
		}
	}
	return strings.TrimSpace(string(kept))
}

// field returns what follows key on the first line that starts with it.
func field(s, key string) (value string, ok bool) {
	for line := range strings.Lines(s) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), key); ok {
			return strings.TrimSpace(value), true
		}
	}
	return "", false
}
