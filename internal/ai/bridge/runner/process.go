package runner

import (
	"cmp"
	"encoding/json"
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
	// launcherName is the name under which this program confines itself, and then becomes an agent.
	launcherName = "sf-agent"
	// partingTime is how long an agent has to end by itself.
	partingTime = 2 * time.Second
	maxStderr   = 16 << 10
)

// system is what any program needs to read, and devices what it needs to write.
var (
	system  = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/proc", "/sys", "/nix/store", "/dev/urandom", "/dev/random"}
	devices = []string{"/dev/null", "/dev/zero"}
)

// Any program that links this package can be the launcher, a test's too.
func init() {
	if len(os.Args) > 2 && os.Args[0] == launcherName {
		var rules confine.Rules
		err := json.Unmarshal([]byte(os.Args[1]), &rules)
		if err == nil {
			err = confine.Self(rules)
		}
		if err == nil {
			err = become(os.Args[2:])
		}
		fmt.Fprintln(os.Stderr, "it could not be started:", err)
		os.Exit(1)
	}
}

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
	ended  chan struct{}
}

// start gives the agent nothing of the bridge's environment but its PATH and what bridge.yaml lists.
func (a *Agent) start(files *workCopy) (*process, error) {
	program, err := a.program()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: &exec.Cmd{Path: program, Args: append([]string{program}, a.Command[1:]...), Dir: files.work()}, ended: make(chan struct{})}
	if !a.Unconfined {
		rules := a.rules(program)
		rules.Write = append(rules.Write, files.work(), files.home(), files.temp())
		text, err := json.Marshal(rules)
		if err != nil {
			return nil, err
		}
		p.cmd.Path, p.cmd.Args = "/proc/self/exe", append([]string{launcherName, string(text)}, p.cmd.Args...)
	}
	p.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + files.home(), "TMPDIR=" + files.temp(), "LANG=C.UTF-8"}
	for _, given := range []map[string]string{a.Env, a.Keys} {
		for name, value := range given {
			p.cmd.Env = append(p.cmd.Env, name+"="+value)
		}
	}
	// Not StdoutPipe, which Wait would close under the last lines.
	out, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p.out, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr, p.cmd.WaitDelay = out, theirs, &p.stderr, ownGroup(), partingTime
	p.in, err = p.cmd.StdinPipe()
	if err = errors.Join(err, p.cmd.Start()); err != nil {
		out.Close()
		return nil, fmt.Errorf("the agent %s could not be started: %w", a.Name, err)
	}
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // ProcessState has it
		killGroup(p.cmd.Process)
		_ = out.SetReadDeadline(time.Now().Add(partingTime)) // one that left the group may hold the pipe
	}()
	return p, nil
}

// stop ends the agent and what it has started. It reports whether the agent ended by itself.
func (p *process) stop() (byItself bool) {
	defer p.out.Close()
	p.in.Close()
	select {
	case <-p.ended:
		return true
	case <-time.After(partingTime):
		killGroup(p.cmd.Process)
		<-p.ended
		return false
	}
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
