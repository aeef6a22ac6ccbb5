package shell

import (
	"bytes"
	"context"
	"io"
	"sync"
	"unicode/utf8"
)

const (
	ctrlC, ctrlD, ctrlU, ctrlW, esc, del = 0x03, 0x04, 0x15, 0x17, 0x1b, 0x7f

	maxTerminalLine, maxHistory, maxEscape = 4096, 50, 16
)

// Terminal is a pty in its usual mode: it echoes, edits a line at a time, ends
// lines with CRLF, and turns Ctrl-C into a signal. Of mksh's own editor it has
// the history, on the keys Up and Down; other keys that send escapes do nothing.
type Terminal struct {
	screen  io.Writer
	line    []byte
	escape  []byte   // the sequence that is arriving
	history [][]byte // the latest last
	back    int      // how far into the history the line is from

	mu            sync.Mutex
	foreground    context.CancelCauseFunc
	rows, columns int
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
		if key == esc || t.escape != nil && key >= ' ' {
			if echo = t.escaped(echo, key); len(echo) > maxTerminalLine {
				_ = flush(nil) // a dead screen shows at the next write
			}
			continue
		}
		t.escape = nil
		var input []byte
		switch key {
		case '\r', '\n':
			if t.back = 0; len(t.line) > 0 {
				t.history = append(t.history[max(0, len(t.history)+1-maxHistory):], bytes.Clone(t.line))
			}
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
		case del, '\b':
			echo = t.erase(echo, len(t.line)-1)
		case ctrlU:
			echo = t.erase(echo, 0)
		case ctrlW:
			echo = t.erase(echo, bytes.LastIndexByte(bytes.TrimRight(t.line, " "), ' ')+1)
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

// erase rubs out characters until the line has at most keep bytes.
func (t *Terminal) erase(echo []byte, keep int) []byte {
	for len(t.line) > max(keep, 0) {
		_, size := utf8.DecodeLastRune(t.line)
		echo, t.line = append(echo, "\b \b"...), t.line[:len(t.line)-size]
	}
	return echo
}

// escaped takes a byte of an escape sequence, and acts on the last.
func (t *Terminal) escaped(echo []byte, key byte) []byte {
	if key == esc {
		t.escape = nil
	}
	t.escape = append(t.escape, key)
	if n := len(t.escape); n == 1 || n == 2 && (key == '[' || key == 'O') || n > 2 && n < maxEscape && key < '@' {
		return echo
	}
	step := map[string]int{"[A": 1, "OA": 1, "[B": -1, "OB": -1}[string(t.escape[1:])]
	t.escape = nil
	if back := t.back + step; step != 0 && back >= 0 && back <= len(t.history) {
		if echo, t.back = t.erase(echo, 0), back; back > 0 {
			t.line = bytes.Clone(t.history[len(t.history)-back])
		}
		echo = append(echo, t.line...)
	}
	return echo
}

// Resize sets the size of the window.
func (t *Terminal) Resize(rows, columns int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows, t.columns = rows, columns
}

// Size returns the size of the window, which is zero until the client has told it.
func (t *Terminal) Size() (rows, columns int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.rows, t.columns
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
