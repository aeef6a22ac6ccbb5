package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/confine"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

const (
	// partingTime is how long an agent has to end by itself.
	partingTime = 2 * time.Second
	maxStderr   = 16 << 10
)

// system is what any program needs to read, and devices what it needs to write.
var (
	system  = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/proc", "/sys", "/nix/store", "/dev/urandom", "/dev/random"}
	devices = []string{"/dev/null", "/dev/zero"}
)

func (a *Agent) rules(program string) confine.Rules {
	return confine.Rules{Read: slices.Concat(system, confine.Resolver, []string{program}, a.Read), Write: slices.Concat(devices, a.Write)}
}

// check sees that an agent can be started, and that it would reach none of some paths.
func (a *Agent) check(private []string) error {
	program, err := a.program()
	if err != nil || a.Unconfined {
		return err
	}
	if err := confine.Check(); err != nil {
		return fmt.Errorf("%w; to run the agent %s with all the rights of this user, give it `confine: false`", err, a.Name)
	}
	rules := a.rules(program)
	for _, open := range slices.Concat(rules.Read, rules.Write) {
		for _, path := range private {
			if x, y := resolved(path), resolved(open); tree.Within(x, y) || tree.Within(y, x) {
				return api.Errorf(api.CodeRefused, "the agent %s may use %s, and so could reach %s; give it only the folders that it needs, or keep that elsewhere", a.Name, open, path)
			}
		}
	}
	return nil
}

// resolved returns a path without links, as far as it exists.
func resolved(path string) string {
	if whole, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return cmp.Or(whole, path)
	}
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// process is an agent that runs.
type process struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *os.File
	stderr tail
	// To close lifeline kills it.
	lifeline *os.File
	ended    chan struct{}
}

// environment has nothing of the bridge's own but its PATH and what bridge.yaml lists.
func (a *Agent) environment(files *workCopy) []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + files.home(), "TMPDIR=" + files.temp(), "LANG=C.UTF-8"}
	for _, given := range []map[string]string{a.Env, a.Keys} {
		for name, value := range given {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (a *Agent) start(files *workCopy) (*process, error) {
	program, err := a.program()
	if err != nil {
		return nil, err
	}
	var rules *confine.Rules
	if !a.Unconfined {
		rules = new(a.rules(program))
		rules.Write = append(rules.Write, files.work(), files.home(), files.temp())
	}
	held, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	out, written, err := os.Pipe() // not StdoutPipe, which Wait would close under the last lines
	if err != nil {
		lifeline.Close()
		return nil, err
	}
	defer written.Close()
	p := &process{out: out, lifeline: lifeline, ended: make(chan struct{})}
	if p.cmd, err = kept(rules, append([]string{program}, a.Command[1:]...), held); err == nil {
		p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = files.work(), a.environment(files), written, &p.stderr, partingTime
		p.in, err = p.cmd.StdinPipe()
		err = errors.Join(err, p.cmd.Start())
	}
	if err != nil {
		out.Close()
		lifeline.Close()
		return nil, fmt.Errorf("the agent %s could not be started: %w", a.Name, err)
	}
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait()                                     // ProcessState has it
		_ = out.SetReadDeadline(time.Now().Add(partingTime)) // in case a process is left that holds the pipe
	}()
	return p, nil
}

// stop ends the agent and what it has started. It reports whether the agent ended by itself.
func (p *process) stop() (byItself bool) {
	p.in.Close()
	select {
	case <-p.ended:
		byItself = true
	case <-time.After(partingTime):
	}
	p.lifeline.Close()
	<-p.ended
	p.out.Close()
	return byItself
}

// tail keeps the end of what is written.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, p...); len(t.text) > maxStderr {
		t.text, t.cut = t.text[len(t.text)-maxStderr:], true
	}
	return len(p), nil
}

// String leaves out a first line that was cut, and so may start with part of a key.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.text)
	if t.cut {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}
