package shell

import (
	"bytes"
	"context"
	"io"
	"sync"
	"unicode/utf8"
)

const (
	ctrlC, ctrlD, ctrlU, del = 0x03, 0x04, 0x15, 0x7f

	maxTerminalLine = 4096
)

// Terminal is a pty in its usual mode: it echoes, edits a line at a time, ends
// lines with CRLF, and turns Ctrl-C into a signal.
type Terminal struct {
	screen io.Writer
	line   []byte

	mu         sync.Mutex
	foreground context.CancelCauseFunc
}

// NewTerminal returns a terminal that shows its output on screen. Ctrl-C calls
// interrupt, unless an interactive shell has taken charge.
func NewTerminal(screen io.Writer, interrupt context.CancelCauseFunc) *Terminal {
	return &Terminal{screen: screen, foreground: interrupt}
}

// Write shows a program's output.
func (t *Terminal) Write(b []byte) (int, error) {
	if _, err := t.screen.Write(bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(b), nil
}

// Type takes keys from the user, and passes finished lines to stdin.
func (t *Terminal) Type(ctx context.Context, stdin *Pipe, keys []byte) error {
	var echo []byte
	flush := func(input []byte) error {
		if len(echo) > 0 {
			if _, err := t.Write(echo); err != nil {
				return err
			}
		}
		echo = nil
		_, err := stdin.Write(ctx, input)
		return err
	}
	for _, key := range keys {
		var input []byte
		switch key {
		case '\r', '\n':
			echo, t.line = append(echo, '\n'), append(t.line, '\n')
			input, t.line = t.line, nil
		case ctrlD:
			if input, t.line = t.line, nil; len(input) == 0 {
				input = []byte{ctrlD}
			}
		case ctrlC:
			echo, t.line = append(echo, "^C"...), nil
			_ = flush(nil) // a dead screen shows at the next write
			t.mu.Lock()
			t.foreground(SIGINT)
			t.mu.Unlock()
		case del, '\b', ctrlU:
			for again := true; again && len(t.line) > 0; again = key == ctrlU {
				_, size := utf8.DecodeLastRune(t.line)
				echo, t.line = append(echo, "\b \b"...), t.line[:len(t.line)-size]
			}
		default:
			if len(t.line) < maxTerminalLine {
				echo, t.line = append(echo, key), append(t.line, key)
			}
		}
		if input != nil {
			if err := flush(input); err != nil {
				return err
			}
		}
	}
	return flush(nil)
}

// reader reads what Type passed on, where Ctrl-D stands for one end of file.
func (*Terminal) reader(stdin *Pipe) transfer {
	return func(ctx context.Context, b []byte) (int, error) {
		n, err := stdin.Read(ctx, b[:min(len(b), 1)])
		if n == 1 && b[0] == ctrlD {
			return 0, io.EOF
		}
		return n, err
	}
}

// setForeground directs Ctrl-C to interrupt, and returns where it went before.
func (t *Terminal) setForeground(interrupt context.CancelCauseFunc) context.CancelCauseFunc {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.foreground
	t.foreground = interrupt
	return before
}
