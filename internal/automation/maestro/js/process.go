package js

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

const (
	// sandboxName is the name, in place of the program's own, that makes it a sandbox.
	sandboxName = "sf-script-sandbox"
	startLimit  = 30 * time.Second
	outOfMemory = "out of memory" // as Go's runtime says it too
)

// job is a script for the sandbox. Until it ends, each event with a Request is answered with a response.
type job struct {
	Source    string
	WantValue bool
	Env       map[string]string
	Copied    *string
}

// event is what the sandbox says. One with no Log and no Request ends a job, or says that it is ready.
type event struct {
	Log     *string  `json:",omitempty"`
	Request *request `json:",omitempty"`
	Value   string   `json:",omitempty"`
	Error   *Error   `json:",omitempty"`
	// Resting is set if it now waits for the parent, and holds little memory.
	Resting bool `json:",omitempty"`
}

// process is the parent's end of a sandbox.
type process struct {
	cmd       *exec.Cmd
	in        *json.Encoder
	out       *json.Decoder
	lastWords excerpt.Head
}

func start(ctx context.Context) (*process, error) {
	program, err := os.Executable()
	if runtime.GOOS == "linux" { // this very program, even if an upgrade has replaced its file
		program, err = "/proc/self/exe", nil
	}
	if err != nil {
		return nil, err
	}
	p := &process{lastWords: excerpt.Head{Limit: 1024}}
	p.cmd = &exec.Cmd{Path: program, Args: []string{sandboxName}, Env: []string{"GOMAXPROCS=2", "GOTRACEBACK=none"}, Stderr: &p.lastWords}
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, p.cmd.Start()); err != nil {
		return nil, err
	}
	p.in, p.out = json.NewEncoder(in), json.NewDecoder(out)
	if _, err := p.exchange(ctx, nil, startLimit); err != nil {
		p.stop()
		return nil, fmt.Errorf("%w %s", err, p.lastWords.String())
	}
	return p, nil
}

// exchange says something, unless that is nil, and waits for the next event. It
// kills a sandbox that takes longer than limit.
func (p *process) exchange(ctx context.Context, say any, limit time.Duration) (ev event, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	spare := context.AfterFunc(ctx, p.kill)
	if say != nil {
		err = p.in.Encode(say)
	}
	if err == nil {
		err = p.out.Decode(&ev)
	}
	if !spare() {
		return ev, ctx.Err()
	}
	return ev, err
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // it may have ended

func (p *process) stop() {
	p.kill()
	_ = p.cmd.Wait() // it says only that it was killed
}

// noMemory knows the ways in which Go's runtime says so, under the race detector too.
var noMemory = regexp.MustCompile(outOfMemory + `|(cannot|failed to) allocate|address space|(len|cap|size) out of range`)

// epitaph says why a sandbox ended by itself.
func (p *process) epitaph() error {
	p.stop()
	switch said := p.lastWords.String(); {
	case strings.Contains(said, "stack overflow"):
		return &Error{Message: "the script was stopped, as its text or its data is nested too deeply"}
	case noMemory.MatchString(said):
		return &Error{Message: "the script was stopped, as it needs more memory than the limit of " + humanize.IBytes(maxMemory)}
	default:
		first, _, _ := strings.Cut(said, "\n")
		return &Error{Message: strings.TrimSpace(fmt.Sprintf("the sandbox ended while the script ran (%s) %s", p.cmd.ProcessState, first))}
	}
}
