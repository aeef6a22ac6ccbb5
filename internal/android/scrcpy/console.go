package scrcpy

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

const (
	maxLine       = 300
	maxComplaints = 3
)

// console keeps, of all that a server prints, what would explain its failure.
type console struct {
	// onError, if set, is told each line that the server marks as an error.
	onError func(line string)

	mu      sync.Mutex
	partial []byte
	errors  []string // the last few
	warning string
	other   string // the last line that is not the server's log, such as the shell's
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range p {
		if b == '\n' {
			c.endLine()
		} else if len(c.partial) < maxLine {
			c.partial = append(c.partial, b)
		}
	}
	return len(p), nil
}

func (c *console) endLine() {
	line := strings.TrimSpace(excerpt.Printable(string(c.partial)))
	c.partial = c.partial[:0]
	logged, isLog := strings.CutPrefix(line, "[server] ")
	switch level, text, _ := strings.Cut(logged, ": "); {
	case isLog && level == "ERROR":
		c.complain(text)
		if c.onError != nil {
			c.onError(text)
		}
	case isLog && level == "WARN":
		c.warning = text
	case isLog, line == "", strings.HasPrefix(line, "at "), strings.HasPrefix(line, "... "):
	case len(c.errors) > 0 && (strings.Contains(level, "Exception") || strings.HasSuffix(level, "Error") || level == "Caused by"):
		// The head of a stack trace, which is all there is to an error without a message.
		if !strings.HasSuffix(line, ": "+c.errors[len(c.errors)-1]) {
			c.complain(line)
		}
	default:
		c.other = line
	}
}

func (c *console) complain(text string) {
	if !slices.Contains(c.errors, text) {
		c.errors = append(c.errors[max(0, len(c.errors)+1-maxComplaints):], text)
	}
}

// cause returns the lines that best say what went wrong, or "".
func (c *console) cause() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endLine()
	return cmp.Or(strings.Join(c.errors, "; "), c.other, c.warning)
}
