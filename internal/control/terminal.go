package control

import (
	"context"
	"io"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	maxTerminalSide = 1000
	// maxOpen is how many terminals, and how many followed logs, one Android has at once. Each is a process there.
	maxOpen = 32
)

// Keyboard is the way into a terminal.
type Keyboard interface {
	io.Writer
	Resize(cols, rows int) error
}

// TerminalOptions describes the caller's end of a terminal.
type TerminalOptions struct {
	Cols, Rows int
	Root       bool
	Screen     io.Writer
	// Opened is called before the shell prints anything, and must not block.
	Opened func(Keyboard)
}

// CheckTerminalSize refuses a size that no terminal has.
func CheckTerminalSize(cols, rows int) error {
	if min(cols, rows) < 1 || max(cols, rows) > maxTerminalSide {
		return api.Errorf(api.CodeValidation, "a terminal has from 1 to %d cols and rows, not %d and %d", maxTerminalSide, cols, rows)
	}
	return nil
}

// Terminal runs an interactive shell on an Android until it, ctx or the caller's access ends.
func (s *Service) Terminal(ctx context.Context, caller *auth.Caller, id int, opts TerminalOptions) (exitCode int, _ error) {
	if err := CheckTerminalSize(opts.Cols, opts.Rows); err != nil {
		return 0, err
	}
	use := farm.Shell
	if opts.Root {
		use = farm.Root
	}
	return ask(ctx, s, caller, id, use, func(ctx context.Context, h *farm.Handle) (int, error) {
		leave, err := s.hold(id, "terminals")
		if err != nil {
			return 0, err
		}
		defer leave()
		t, err := h.Device().Terminal(ctx, opts.Cols, opts.Rows, opts.Root)
		if err != nil {
			return 0, err
		}
		defer t.Close()
		opts.Opened(t)
		return t.Show(opts.Screen)
	})
}

// held is a kind of stream of one Android.
type held struct {
	id   int
	kind string
}

// hold counts one more stream against the limit of its kind.
func (s *Service) hold(id int, kind string) (leave func(), _ error) {
	key := held{id, kind}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[key] >= maxOpen {
		return nil, api.Errorf(api.CodeViewerLimit, "Android %d has %d %s open, which is the limit; close one", id, maxOpen, kind)
	}
	if s.open == nil {
		s.open = map[held]int{}
	}
	s.open[key]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open[key]--
	}, nil
}
