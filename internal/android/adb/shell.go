package adb

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// Command is a command line for the device's shell.
type Command struct {
	Line string
	// Stdin is the command's input; nil is an empty one. Shell does not wait
	// for a Read that is still blocked when the command ends.
	Stdin io.Reader
	// Stdout and Stderr may be nil, or the same. A failed write ends the command.
	Stdout, Stderr io.Writer
}

// Shell runs a command without a terminal and returns its exit code, which is
// 128+N after signal N. Ending the context hangs up on the command.
//
// A device without shell_v2 (before Android 7) mixes stderr into stdout and
// cannot take Stdin.
func Shell(ctx context.Context, device Opener, cmd Command) (exitCode int, err error) {
	cmd.Stdout, cmd.Stderr = cmp.Or(cmd.Stdout, io.Discard), cmp.Or(cmd.Stderr, io.Discard)
	if !device.Features().Has("shell_v2") {
		return legacyShell(ctx, device, cmd)
	}
	s, err := openBound(ctx, device, "shell,v2,raw:"+cmd.Line)
	if err != nil {
		return 0, err
	}
	defer s.Close()

	inputErr := make(chan error, 1)
	if cmd.Stdin == nil {
		_ = WriteShellPacket(s, ShellCloseStdin, nil) // the command may be over already
	} else {
		go func() {
			// A command must not take half of its input for the whole.
			if err := sendInput(s, cmd.Stdin); err != nil {
				inputErr <- fmt.Errorf("read the command's input: %w", err)
				s.Close()
			}
		}()
	}
	exitCode, err = receiveOutput(s, cmd.Stdout, cmd.Stderr)
	if err != nil && len(inputErr) > 0 {
		err = <-inputErr
	}
	return exitCode, err
}

// shellChunk is the most of a command's input or output that is moved at once.
const shellChunk = 64 << 10

// sendInput fails only if the input does: a command need not read all of it.
// Its buffer grows with what the input gives, so that a quiet one holds little.
func sendInput(s io.Writer, input io.Reader) error {
	for open, size := true, minPayload; open; {
		b := newBuffer(size)
		n, err := input.Read(b.data[shellHeaderSize:])
		open = n == 0 || WriteShellPacket(s, ShellStdin, b.data[shellHeaderSize:][:n]) == nil
		size = min(max(4*n, minPayload), shellChunk)
		b.release()
		if err == io.EOF {
			_ = WriteShellPacket(s, ShellCloseStdin, nil)
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func receiveOutput(s io.Reader, stdout, stderr io.Writer) (exitCode int, err error) {
	packets := NewShellReader(s)
	// A buffer is borrowed for each packet, as a server's command is silent for days.
	pass := func(to io.Writer) error {
		b := newBuffer(shellChunk)
		defer b.release()
		_, err := io.CopyBuffer(to, packets, b.data)
		return err
	}
	for {
		id, err := packets.Next()
		switch {
		case errors.Is(err, io.EOF):
			return 0, errNoExitCode
		case err != nil:
		case id == ShellStdout:
			err = pass(stdout)
		case id == ShellStderr:
			err = pass(stderr)
		case id == ShellExit:
			var code [1]byte
			if _, err = io.ReadFull(packets, code[:]); err == nil {
				return int(code[0]), nil
			}
		}
		if err != nil {
			return 0, err
		}
	}
}

var errNoExitCode = errorf(ErrClosed, "the command's output ended without an exit code")

// legacyShell has the shell print the exit code after the output. It uses exec:
// because the old shell: service turns every \n into \r\n.
func legacyShell(ctx context.Context, device Opener, cmd Command) (exitCode int, err error) {
	if cmd.Stdin != nil {
		return 0, errorf(ErrRefused, "a device older than Android 7 cannot be told where a command's input ends")
	}
	mark := rand.Text()[:12] + ":"
	s, err := Exec(ctx, device, Quote("sh", "-c", cmd.Line)+" </dev/null 2>&1; echo "+mark+"$?")
	if err != nil {
		return 0, err
	}
	defer s.Close()
	output := &tailKeeper{w: cmd.Stdout, size: len(mark + "255\n")}
	if _, err := io.Copy(output, s); err != nil {
		return 0, err
	}
	rest, digits, _ := bytes.Cut(output.tail, []byte(mark))
	if _, err := cmd.Stdout.Write(rest); err != nil {
		return 0, err
	}
	digits, whole := bytes.CutSuffix(digits, []byte("\n"))
	if code, err := strconv.ParseUint(string(digits), 10, 8); whole && err == nil {
		return int(code), nil
	}
	return 0, errNoExitCode
}

// tailKeeper passes on all but the last size bytes.
type tailKeeper struct {
	w    io.Writer
	size int
	tail []byte
}

func (t *tailKeeper) Write(p []byte) (int, error) {
	t.tail = append(t.tail, p...)
	if extra := len(t.tail) - t.size; extra > 0 {
		if _, err := t.w.Write(t.tail[:extra]); err != nil {
			return 0, err
		}
		t.tail = append(t.tail[:0], t.tail[extra:]...)
	}
	return len(p), nil
}

// Exec runs a command line and returns its input and output as raw bytes, with
// stderr mixed in and no exit code. Ending the context closes the stream.
func Exec(ctx context.Context, device Opener, line string) (Stream, error) {
	s, err := openBound(ctx, device, "exec:"+line)
	if err != nil {
		return nil, err
	}
	return s, nil
}
