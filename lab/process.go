package lab

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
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
			return false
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
