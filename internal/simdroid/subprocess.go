package simdroid

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// subprocess is a program that adbd runs for a stream.
type subprocess struct {
	*connection
	args   []string
	term   string
	framed bool // shell v2
	pty    bool
	rawPTY bool // adbd's stand-in for pipes, where the protocol has no framing

	ignoreHangUp atomic.Bool
}

func (c *connection) shellService(options []string, line string) *subprocess {
	p := &subprocess{connection: c, args: []string{shell.Path}, term: "dumb", framed: slices.Contains(options, "v2"), pty: line == ""}
	for _, option := range options {
		if term, ok := strings.CutPrefix(option, "TERM="); ok {
			p.term = term
		} else if option == "pty" || option == "raw" {
			p.pty = option == "pty"
		}
	}
	if p.rawPTY = !p.pty && !p.framed; line != "" {
		p.args = append(p.args, "-c", "--", line)
	}
	return p
}

// serve runs the program until it ends or the client hangs up. One that ignores
// the hang-up runs on, at most as long as adbd.
func (p *subprocess) serve(ctx context.Context, stream adb.Stream) {
	life, end := context.WithCancel(p.daemon.ctx)
	done := make(chan struct{})
	p.conns.Go(func() {
		defer close(done)
		defer end()
		p.run(life, stream)
	})
	select {
	case <-done:
	case <-ctx.Done():
		if !p.ignoreHangUp.Load() {
			end()
			<-done
		}
	}
}

func (p *subprocess) run(ctx context.Context, stream adb.Stream) {
	ctx, signal := context.WithCancelCause(ctx)
	session := shell.Session{
		IgnoreHangUp: &p.ignoreHangUp,
		Args:         p.args, UID: p.daemon.uid, PPID: p.daemon.pid,
		Stdin: new(shell.Pipe), Stdout: stream, Stderr: stream, RawTerminal: p.rawPTY,
		Env: map[string]string{
			"PATH": "/system/bin:/system/xbin", "HOME": "/", "SHELL": "/bin/sh", "TMPDIR": "/data/local/tmp", "TERM": p.term,
			"USER": vfs.UserName(p.daemon.uid), "HOSTNAME": deviceName,
			"ANDROID_ROOT": "/system", "ANDROID_DATA": "/data", "EXTERNAL_STORAGE": "/sdcard",
		},
	}
	if p.framed {
		session.Stdout, session.Stderr = adb.ShellWriter(stream, adb.ShellStdout), adb.ShellWriter(stream, adb.ShellStderr)
	}
	input := writerFunc(func(b []byte) (int, error) { return session.Stdin.Write(ctx, b) })
	if p.pty {
		terminal := shell.NewTerminal(session.Stdout, signal)
		session.Terminal, session.Stdout, session.Stderr = terminal, terminal, terminal
		input = func(b []byte) (int, error) { return len(b), terminal.Type(ctx, session.Stdin, b) }
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stream.Close()
	defer signal(nil)
	wg.Go(func() {
		p.feed(input, session.Terminal, stream)
		session.Stdin.CloseWrite()
	})

	code := 0
	if p.Faults().Garbage {
		_, _ = io.CopyN(session.Stdout, rand.Reader, 4096) // whether it arrives is of no concern
	} else {
		code = p.sh.Run(ctx, session)
	}
	// A shell that dies with its adbd has nobody to report to.
	if p.framed && p.daemon.ctx.Err() == nil {
		_ = adb.WriteShellPacket(stream, adb.ShellExit, []byte{byte(code)}) // the client may have left
	}
	if p.daemon.ctx.Err() != nil {
		p.host.Close()
	}
}

// feed passes on the client's input until it ends. A pty has no end of input.
func (p *subprocess) feed(input io.Writer, terminal *shell.Terminal, stream adb.Stream) {
	if !p.framed {
		_ = relay(input, stream) // any failure is the end of the input
		return
	}
	for packets := adb.NewShellReader(stream); ; {
		id, err := packets.Next()
		if err != nil || id == adb.ShellCloseStdin && !p.pty || id == adb.ShellStdin && relay(input, packets) != nil {
			return
		}
		if id == adb.ShellResize && terminal != nil {
			var rows, columns, width, height uint16
			if _, err := fmt.Fscanf(io.LimitReader(packets, 64), "%dx%d,%dx%d", &rows, &columns, &width, &height); err == nil {
				terminal.Resize(int(rows), int(columns))
			}
		}
	}
}

// relay is io.Copy that takes no large buffer until there is input to fill it.
func relay(w io.Writer, r io.Reader) error {
	if _, err := io.CopyN(w, r, 256); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	_, err := io.Copy(w, r)
	return err
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }
