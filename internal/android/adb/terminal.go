package adb

import (
	"context"
	"fmt"
	"io"
)

// Terminal is a program on a pty of the device. Its methods may be called concurrently.
type Terminal struct{ stream Stream }

// OpenTerminal runs a command line, or the shell if line is empty, on a terminal
// of the kind that term names. Ending the context hangs up on it.
func OpenTerminal(ctx context.Context, device Opener, term, line string) (*Terminal, error) {
	if !device.Features().Has("shell_v2") {
		return nil, errorf(ErrRefused, "a device older than Android 7 cannot be told a terminal's size")
	}
	s, err := openBound(ctx, device, "shell,v2,TERM="+term+",pty:"+line)
	if err != nil {
		return nil, err
	}
	return &Terminal{stream: s}, nil
}

// Write types keys.
func (t *Terminal) Write(keys []byte) (int, error) {
	return ShellWriter(t.stream, ShellStdin).Write(keys)
}

// Resize sets the terminal's size, which is 0 by 0 at first.
func (t *Terminal) Resize(cols, rows int) error {
	// adbd scans its buffer as a C string, and does not end it itself.
	return WriteShellPacket(t.stream, ShellResize, fmt.Appendf(nil, "%dx%d,0x0\x00", rows, cols))
}

// Show copies what the terminal prints to screen until the program ends.
func (t *Terminal) Show(screen io.Writer) (exitCode int, err error) {
	return receiveOutput(t.stream, screen, screen)
}

// Close hangs up on the program.
func (t *Terminal) Close() error { return t.stream.Close() }
