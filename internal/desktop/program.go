package desktop

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	// quitPatience is how long a program that was asked to end may take before it is killed.
	quitPatience = 2 * time.Second
	// maxSaid is how much of the end of a program's output is kept.
	maxSaid = 4 << 10
)

// program is a child of the daemon, and the end of what it has printed.
type program struct {
	*exec.Cmd
	said []byte
	// heard, if not nil, is called with said after each write.
	heard func([]byte)
}

// newProgram prepares a program that ends with ctx.
func newProgram(ctx context.Context, path string, args ...string) *program {
	p := &program{Cmd: exec.CommandContext(ctx, path, args...)}
	p.Stdout, p.Stderr, p.WaitDelay = p, p, quitPatience
	p.Cancel = func() error {
		if p.Process.Signal(syscall.SIGTERM) != nil { // as on Windows
			return p.Process.Kill()
		}
		return nil
	}
	return p
}

func (p *program) Write(data []byte) (int, error) {
	p.said = append(p.said, data...)
	if p.heard != nil {
		p.heard(p.said)
	}
	p.said = p.said[max(0, len(p.said)-maxSaid):]
	return len(data), nil
}

// explain adds the program's own words to what Run or Wait returned.
func (p *program) explain(err error) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) { // a child of its own still has the pipe
		return nil
	}
	return api.Errorf(api.CodeCommandFailed, "%s failed: %.300q", filepath.Base(p.Path), cmp.Or(p.complaint(), err.Error()))
}

// complaint returns the first line that tells of an error, since the rest follow from it, or else the last.
func (p *program) complaint() string {
	lines := strings.Split(string(bytes.TrimSpace(p.said)), "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), "error") }); i >= 0 {
		return strings.TrimSpace(lines[i])
	}
	return strings.TrimSpace(lines[len(lines)-1])
}
