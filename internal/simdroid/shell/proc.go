package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// Session describes the program that adbd starts for one stream.
type Session struct {
	Args      []string
	UID, PPID int
	Env       map[string]string
	Stdin     *Pipe
	// Stdout and Stderr must be safe for concurrent use.
	Stdout, Stderr io.Writer
	// Terminal is set if the three are a pty.
	Terminal *Terminal
	// RawTerminal makes /dev/tty lead to Stdin and Stdout, byte for byte.
	RawTerminal bool
	// IgnoreHangUp, if not nil, is set by `trap '' HUP`.
	IgnoreHangUp *atomic.Bool
}

// session is what the processes of one stream share.
type session struct {
	ctx      context.Context
	terminal *Terminal
	tty      *file
	wg       sync.WaitGroup

	ignoreHangUp *atomic.Bool
}

// Run runs a session and returns its exit code. Like adbd, it also waits for
// background jobs that hold the output open; no job outlives it.
func (s *System) Run(ctx context.Context, c Session) int {
	ctx, hangUp := context.WithCancel(ctx)
	ses := &session{ctx: ctx, terminal: c.Terminal, ignoreHangUp: c.IgnoreHangUp}
	defer ses.wg.Wait()
	defer hangUp()

	tty := c.Terminal != nil
	closed := make(chan struct{}, 2)
	output := func(w io.Writer) *file {
		return &file{write: plain(w.Write), terminal: tty, close: func() { closed <- struct{}{} }}
	}
	adbd := &Proc{System: s, Process: &Process{PID: c.PPID, UID: c.UID, kill: func(error) {}}, Dir: "/", Env: c.Env, session: ses}
	adbd.fds = descriptors{{read: c.Stdin.Read, terminal: tty}, output(c.Stdout), output(c.Stderr)}
	if tty {
		adbd.fds[0].read = c.Terminal.reader(c.Stdin)
	}
	if tty || c.RawTerminal {
		ses.tty = &file{read: adbd.fds[0].read, write: plain(c.Stdout.Write), terminal: true}
	}
	code, err := adbd.Exec(ctx, c.UID, c.Args)
	if err != nil {
		fmt.Fprintf(c.Stderr, "%s: %v\n", c.Args[0], err)
	}
	adbd.fds.release()
	for i := 0; i < 2 && !tty; i++ {
		select {
		case <-closed:
		case <-ctx.Done():
		}
	}
	return code
}

// Proc is a running program's view of the device.
type Proc struct {
	*Process
	System *System
	Args   []string // Args[0] is the program's name
	Dir    string
	Env    map[string]string
	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer

	session *session
	fds     descriptors
	depth   int
	memory  account
}

// child returns a new process with copies of p's descriptors. Call its exit.
func (p *Proc) child(ctx context.Context, uid int, args []string) (context.Context, *Proc, error) {
	if p.depth >= maxDepth {
		return nil, nil, errTooDeep
	}
	const stepsToStart = 20
	p.System.pace(ctx, stepsToStart)
	ctx, process, err := p.System.spawn(ctx, path.Base(args[0]), p.PID, uid)
	if err != nil {
		return nil, nil, err
	}
	c := &Proc{
		Process: process, System: p.System, Args: args, Dir: p.Dir, Env: p.Env,
		session: p.session, fds: p.fds.dup(), depth: p.depth + 1, memory: account{sys: p.System},
	}
	c.Stdin, c.Stdout, c.Stderr = c.fd(ctx, 0), c.fd(ctx, 1), c.fd(ctx, 2)
	return ctx, c, nil
}

// run runs the body of a process and then releases all it holds. A panic costs
// only that process.
func (p *Proc) run(ctx context.Context, body Program) (code int) {
	defer func() {
		if v := recover(); v != nil {
			fmt.Fprintf(p.fd(ctx, 2), "Aborted (a fault in the simulator: %v)\n", v)
			code = 134
		}
		if ctx.Err() != nil {
			code = killedStatus(ctx)
		}
		p.memory.shrink(0)
		p.System.reap(p.Process)
		p.fds.release()
	}()
	return body(ctx, p) & 0xff
}

func (p *Proc) fd(ctx context.Context, n int) handle { return handle{ctx, p.fds[n], p} }

// IsTerminal reports whether descriptor n is a pty.
func (p *Proc) IsTerminal(n int) bool {
	return n >= 0 && n < len(p.fds) && p.fds[n] != nil && p.fds[n].terminal
}

// Terminal returns the pty that is the standard input, or nil.
func (p *Proc) Terminal() *Terminal {
	if !p.IsTerminal(0) {
		return nil
	}
	return p.session.terminal
}

// Input returns the standard input, to be read until ctx ends.
func (p *Proc) Input(ctx context.Context) io.Reader { return p.fd(ctx, 0) }

// Reserve charges memory that the program is about to hold to the device, until
// it exits.
func (p *Proc) Reserve(bytes int) error { return p.memory.take(bytes) }

// Printf writes to the standard output.
func (p *Proc) Printf(format string, args ...any) { fmt.Fprintf(p.Stdout, format, args...) }

// Fail writes a line to the standard error, and returns code.
func (p *Proc) Fail(code int, format string, args ...any) int {
	fmt.Fprintf(p.Stderr, format+"\n", args...)
	return code
}

// Abs returns the absolute form of a path.
func (p *Proc) Abs(name string) string {
	if name == "" {
		return "/\x00" // names no file, as the empty path does
	}
	if path.IsAbs(name) {
		return name
	}
	return p.Dir + "/" + name
}

// Stat describes a file, following links.
func (p *Proc) Stat(name string) (vfs.Info, error) { return p.System.FS.Stat(p.UID, p.Abs(name)) }

// Open opens a file with the flags of package vfs.
func (p *Proc) Open(ctx context.Context, name string, flag int) (io.ReadWriteCloser, error) {
	f, err := p.open(name, flag)
	if err != nil {
		return nil, err
	}
	return handle{ctx, f, p}, nil
}

var descriptorNames = map[string]int{
	"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2,
	"/dev/fd/0": 0, "/dev/fd/1": 1, "/dev/fd/2": 2,
	"/proc/self/fd/0": 0, "/proc/self/fd/1": 1, "/proc/self/fd/2": 2,
}

func (p *Proc) open(name string, flag int) (*file, error) {
	name = p.Abs(name)
	if name == "/dev/tty" && p.session.tty != nil {
		return p.session.tty.dup(), nil
	}
	if n, ok := descriptorNames[name]; ok {
		return p.fds[n].dup(), nil
	}
	f, err := p.System.FS.Open(p.UID, name, flag)
	if err != nil {
		return nil, err
	}
	return &file{read: plain(f.Read), write: plain(f.Write), close: func() { f.Close() }}, nil
}

// LookPath returns the file that a command's name stands for.
func (p *Proc) LookPath(name string) (string, error) {
	if !strings.Contains(name, "/") {
		for dir := range strings.SplitSeq(p.Env["PATH"], ":") {
			if file, err := p.LookPath(p.Abs(path.Clean(dir)) + "/" + name); err == nil {
				return file, nil
			}
		}
		return "", vfs.ErrNotExist
	}
	info, err := p.Stat(name)
	switch {
	case err != nil:
		return "", vfs.ErrNotExist
	case info.Mode.IsDir():
		return "", vfs.ErrIsDir
	case !info.Permits(p.UID, 1):
		return "", vfs.ErrPermission
	}
	return name, nil
}

// Exec runs a program or a script as uid and waits for it. With an error comes
// the code that a shell gives such a failure.
func (p *Proc) Exec(ctx context.Context, uid int, args []string) (int, error) {
	name, err := p.LookPath(args[0])
	if errors.Is(err, vfs.ErrNotExist) {
		return 127, err
	} else if err != nil {
		return 126, err
	}
	info, _ := p.Stat(name)
	program := p.System.Program(info.Path)
	if program == nil {
		program, args = Sh, append([]string{"sh", name}, args[1:]...)
	}
	ctx, c, err := p.child(ctx, uid, args)
	if err != nil {
		return 1, err
	}
	return c.run(ctx, program), nil
}

// Setenv changes the environment of p and of the programs that it starts.
func (p *Proc) Setenv(name, value string) {
	env := map[string]string{}
	maps.Copy(env, p.Env)
	env[name] = value
	p.Env = env
}
