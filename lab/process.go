package lab

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// place is where programs run: here, or in a Namespace.
type place interface {
	Command(name string, args ...string) *exec.Cmd
	Dial(ctx context.Context, address string) (net.Conn, error)
	freePort(testing.TB) int
}

type here struct{}

func (here) Command(name string, args ...string) *exec.Cmd { return exec.Command(name, args...) }

func (here) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (here) freePort(t testing.TB) int {
	t.Helper()
	listener := listen(t)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func answers(where place, address string) bool {
	conn, err := where.Dial(context.Background(), address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// process is a shell script that runs until its input ends. The kernel ends
// that input if the test dies, so even kill -9 leaves nothing behind.
type process struct {
	stop   func()
	exited chan struct{}
	log    string
}

func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p := &process{exited: make(chan struct{}), log: log.Name()}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // whoever waits for it to be ready reports its output
	}()
	p.stop = sync.OnceFunc(func() {
		input.Close()
		<-p.exited
	})
	return p
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// becomes polls until ready, or until the process exits or patience runs out.
func (p *process) becomes(ready func() bool) bool {
	for deadline := time.Now().Add(patience); !ready(); {
		select {
		case <-p.exited:
			return ready()
		case <-time.After(5 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (p *process) await(t testing.TB, name string, ready func() bool) {
	t.Helper()
	if !p.becomes(ready) {
		t.Fatalf("%s did not start:\n%s", name, p.output())
	}
}

// Process is a program that runs beside a test.
type Process struct {
	process *process
	cmd     *exec.Cmd
}

// Start starts a program in the enclosure. It is killed when the test ends.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	Enclosed(t)
	return StartHere(t, cmd)
}

// StartHere is Start for a program that needs no enclosure, since it reaches only what the test serves.
func StartHere(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{process: start(t, cmd), cmd: cmd}
	t.Cleanup(p.Kill)
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns all that it has printed.
func (p *Process) Output() string { return p.process.output() }

// Await waits until ready is true, and ends the test if the program exits first.
func (p *Process) Await(t testing.TB, ready func() bool) {
	t.Helper()
	p.process.await(t, p.cmd.String(), ready)
}

// AwaitOutput waits until it has printed some words.
func (p *Process) AwaitOutput(t testing.TB, words string) {
	t.Helper()
	p.Await(t, func() bool { return strings.Contains(p.Output(), words) })
}

// Signal sends a signal, if the program still runs.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop sends a signal, and waits until the program has exited.
func (p *Process) Stop(signal os.Signal) {
	p.Signal(signal)
	p.process.stop()
}

// Kill is Stop with SIGKILL.
func (p *Process) Kill() { p.Stop(os.Kill) }
