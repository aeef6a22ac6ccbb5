package device

import (
	"bytes"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/textfile"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// reply is how a scripted device answers the lines that contain when.
type reply struct {
	when           string
	times          int // 0 is without end
	stdout, stderr string
	exit           int
	hang, drop     bool  // after the output, in place of an exit code
	refuse         error // in place of everything
}

// script is an Opener that gives the first reply that fits, and fails the test if none does.
type script struct {
	t       *testing.T
	mu      sync.Mutex
	replies []reply
	lines   []string
}

func scripted(t *testing.T, replies ...reply) (*Device, *script) {
	s := &script{t: t, replies: replies}
	return New(s).WithReader(uitree.ReaderDump), s
}

func (*script) Passive() bool { return false }

func (*script) Enter(ctx context.Context) (context.Context, func(), error) {
	return ctx, func() {}, nil
}

func (*script) Features() adb.Features { return adb.Features{"shell_v2"} }

func (s *script) Open(_ context.Context, service string) (adb.Stream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := strings.TrimPrefix(service, "shell,v2,raw:")
	s.lines = append(s.lines, line)
	for i, r := range s.replies {
		if r.times < 0 || !strings.Contains(line, r.when) {
			continue
		}
		if r.times == 1 {
			s.replies[i].times = -1
		} else if r.times > 1 {
			s.replies[i].times--
		}
		if r.refuse != nil {
			return nil, r.refuse
		}
		c := &canned{reply: r, closed: make(chan struct{})}
		if line == service {
			c.data.WriteString(r.stdout)
			return c, nil
		}
		_ = adb.WriteShellPacket(&c.data, adb.ShellStderr, []byte(r.stderr))
		_ = adb.WriteShellPacket(&c.data, adb.ShellStdout, []byte(r.stdout))
		if !r.hang && !r.drop {
			_ = adb.WriteShellPacket(&c.data, adb.ShellExit, []byte{byte(r.exit)})
		}
		return c, nil
	}
	s.t.Errorf("unexpected command: %s", line)
	return nil, adb.ErrRefused
}

// sent returns the lines so far that contain part.
func (s *script) sent(part string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lines []string
	for _, line := range s.lines {
		if strings.Contains(line, part) {
			lines = append(lines, line)
		}
	}
	return lines
}

type canned struct {
	reply
	data   bytes.Buffer
	once   sync.Once
	closed chan struct{}
}

func (c *canned) Read(p []byte) (int, error) {
	switch {
	case c.data.Len() > 0:
		return c.data.Read(p)
	case c.hang:
		<-c.closed
		return 0, adb.ErrClosed
	case c.drop:
		return 0, adb.ErrClosed
	}
	return 0, io.EOF
}

func (c *canned) Write(p []byte) (int, error) { return len(p), nil }

func (c *canned) Close() error {
	c.once.Do(func() { close(c.closed) })
	return nil
}

// capture returns the real output of a command, from a file such as "wm-size--emulator--1".
func capture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(lab.Corpus(t, "shell", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(textfile.Decode(data))
}

// wantError requires an error with a code, whose message has all of some parts.
func wantError(t *testing.T, err error, code api.Code, parts ...string) {
	t.Helper()
	if api.CodeOf(err) != code {
		t.Errorf("got %q (%v), want %s", api.CodeOf(err), err, code)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errOf[T any](_ T, err error) error { return err }

func probed(release, sdk string) reply {
	return reply{when: "boot_id", stdout: "android=1\nuid=2000\nsys.boot_completed=1\nro.build.version.release=" + release +
		"\nro.build.version.sdk=" + sdk + "\nro.product.cpu.abilist=x86_64,x86\n"}
}
