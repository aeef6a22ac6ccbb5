// Package term is how commands talk to a person: streams that know whether they
// are terminals, tables, live progress and prompts.
//
// Text is cleaned on its way out unless it is [Styled], so nothing that a device
// or a user wrote can reach a terminal as an escape sequence.
package term

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	xterm "golang.org/x/term"
)

// ErrInterrupted is the error of a prompt that was answered with Ctrl-C or Ctrl-D.
var ErrInterrupted = errors.New("interrupted")

// Streams are a command's input and outputs.
type Streams struct {
	In       io.Reader
	Out, Err *Output
}

// System returns the streams of this process.
func System() Streams {
	return Streams{In: os.Stdin, Out: fileOutput(os.Stdout), Err: fileOutput(os.Stderr)}
}

func fileOutput(f *os.File) *Output {
	o := &Output{W: f}
	if fd := int(f.Fd()); xterm.IsTerminal(fd) {
		o.Terminal = true
		o.Redraws = os.Getenv("TERM") != "dumb" && enableEscapes(f)
		o.Color = o.Redraws && os.Getenv("NO_COLOR") == ""
		o.Measure = func() (int, int) {
			width, height, _ := xterm.GetSize(fd) // 0 by 0 if it fails
			return width, height
		}
	}
	return o
}

// CanPrompt reports whether there is a person to ask.
func (s Streams) CanPrompt() bool {
	f, ok := s.In.(*os.File)
	return ok && s.Err.Terminal && xterm.IsTerminal(int(f.Fd()))
}

// Confirm asks a question whose answer is no unless it is yes.
func (s Streams) Confirm(question string) (bool, error) {
	answer, err := s.prompt(s.In, func(t *xterm.Terminal) (string, error) {
		t.SetPrompt(Clean(question) + " [y/N] ")
		return t.ReadLine()
	})
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

// Secret asks for a line without showing what is typed.
func (s Streams) Secret(label string) (string, error) {
	return s.prompt(s.In, func(t *xterm.Terminal) (string, error) { return t.ReadPassword(Clean(label) + ": ") })
}

// prompt reads in raw mode, where Ctrl-C is a key and not a signal, so the
// terminal is restored however the person answers.
func (s Streams) prompt(in io.Reader, read func(*xterm.Terminal) (string, error)) (string, error) {
	f, ok := s.In.(*os.File)
	if !ok {
		return "", errors.New("cannot ask without a terminal")
	}
	before, err := xterm.MakeRaw(int(f.Fd()))
	if err != nil {
		return "", fmt.Errorf("cannot ask on this terminal: %w", err)
	}
	defer xterm.Restore(int(f.Fd()), before) //nolint:errcheck // it fails only if the terminal is gone
	t := xterm.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, s.Err.W}, "")
	if err := t.SetSize(s.Err.Size()); err != nil {
		return "", err
	}
	line, err := read(t)
	if errors.Is(err, io.EOF) {
		fmt.Fprint(s.Err.W, "\r\n")
		return "", ErrInterrupted
	}
	return line, err
}
