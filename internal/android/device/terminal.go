package device

import (
	"context"
	"io"

	"github.com/superfarm/superfarm/internal/android/adb"
)

// Terminal is an interactive shell. Its methods may be called concurrently.
type Terminal struct {
	*adb.Terminal
	ctx context.Context
}

// Terminal starts a shell for an xterm of the given size, which lasts until Close or the end of ctx.
func (d *Device) Terminal(ctx context.Context, cols, rows int, root bool) (*Terminal, error) {
	line := ""
	if root {
		wrapped, err := d.asRoot(ctx, "a root terminal", "")
		if err != nil {
			return nil, err
		}
		if wrapped != "" {
			line = "su" // with no command, each kind of su starts a shell that has the terminal
		}
	}
	t, err := adb.OpenTerminal(ctx, d.opener, "xterm-256color", line)
	if err != nil {
		return nil, lost(ctx, "open a terminal", err)
	}
	_ = t.Resize(cols, rows) // Show tells of a shell that has ended already
	return &Terminal{Terminal: t, ctx: ctx}, nil
}

// Show copies what the shell prints to screen until it ends.
func (t *Terminal) Show(screen io.Writer) (exitCode int, err error) {
	exitCode, err = t.Terminal.Show(screen)
	return exitCode, lost(t.ctx, "keep the terminal open", err)
}
