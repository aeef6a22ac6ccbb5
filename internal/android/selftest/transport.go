package selftest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
)

func (t *trial) run(ctx context.Context, argv ...string) (device.Output, error) {
	return t.dev.Run(ctx, device.Command{Argv: argv, Limit: 64 << 10})
}

func (t *trial) shell(ctx context.Context) (_ finding, err error) {
	if t.probe, err = t.dev.Probe(ctx); t.probe.Root {
		return ok("as root"), err
	}
	return ok("not as root"), err
}

func (t *trial) shellV2(context.Context) (finding, error) {
	if !t.dev.Opener().Features().Has("shell_v2") {
		return fail("it is not among the connection's features"), nil
	}
	return ok(""), nil
}

func (t *trial) exitCode(ctx context.Context) (finding, error) {
	out, err := t.run(ctx, "sh", "-c", "echo out; echo err >&2; exit 7")
	switch {
	case out.ExitCode != 7:
		return fail("exit code 7 came back as %d", out.ExitCode), err
	case string(out.Stdout) != "out\n" || string(out.Stderr) != "err\n":
		return fail("stdout and stderr came back mixed or changed"), err
	}
	return ok(""), err
}

func (t *trial) quoting(ctx context.Context) (finding, error) {
	// None of these does harm if a shell expands it after all.
	samples := []string{"two  words", `'single' "double"`, "$(echo x) `echo y` $HOME", "#", "~", "*", `&;|\`, "two\nlines\t", "", "-n", "Zoë 東京 😀"}
	out, err := t.run(ctx, append([]string{"printf", `%s\n`}, samples...)...)
	if string(out.Stdout) != strings.Join(samples, "\n")+"\n" {
		return fail("the text came back changed (exit code %d)", out.ExitCode), err
	}
	return ok(""), err
}

// parallel holds one command open throughout, so a device that takes them in turn never answers.
func (t *trial) parallel(ctx context.Context) (finding, error) {
	const commands = 8
	held, err := adb.Exec(ctx, t.dev.Opener(), "cat")
	if err != nil {
		return finding{}, err
	}
	defer held.Close()
	group, ctx := errgroup.WithContext(ctx)
	for i := range commands {
		group.Go(func() error {
			out, err := t.run(ctx, "echo", strconv.Itoa(i))
			if err == nil && strings.TrimSpace(string(out.Stdout)) != strconv.Itoa(i) {
				return ownError("a command got an answer that was not its own")
			}
			return err
		})
	}
	return ok("%d at once", commands), group.Wait()
}

// sample spans several packets, and holds every byte and the line ends that a terminal would change.
func sample() []byte {
	data := make([]byte, 300<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return append(data, "\n\r\n\x00\x04"...)
}

func (t *trial) samplePath() string { return device.TempDir + "/sf-selftest-" + t.nonce }

// remove deletes the files whose paths start with prefix.
func (t *trial) remove(ctx context.Context, prefix string) error {
	out, err := t.run(ctx, "sh", "-c", "rm -f "+adb.Quote(prefix)+"*")
	if err == nil && out.ExitCode != 0 {
		return ownError("a temporary file could not be removed")
	}
	return err
}

func (t *trial) files(ctx context.Context) (finding, error) {
	if !t.probe.Android {
		if _, err := adb.Stat(ctx, t.dev.Opener(), device.TempDir); err != nil {
			return skip("the device has no /data/local/tmp"), ctx.Err()
		}
	}
	return t.roundTrip(ctx, t.samplePath())
}

// sdcard is a check of its own because, from Android 11, an app stands between
// that folder and the disk, and has a say in each rename.
func (t *trial) sdcard(ctx context.Context) (finding, error) {
	return t.roundTrip(ctx, "/sdcard/sf-selftest-"+t.nonce)
}

// folders tries both places, since adbd itself fails in one or the other, by version.
func (t *trial) folders(ctx context.Context) (finding, error) {
	for _, parent := range []string{device.TempDir, "/sdcard"} {
		dir := parent + "/sf-folder-" + t.nonce
		t.later(func(ctx context.Context) error {
			out, err := t.run(ctx, "rm", "-rf", dir)
			if err == nil && out.ExitCode != 0 {
				return ownError("a temporary folder could not be removed")
			}
			return err
		})
		if _, _, err := t.dev.Push(ctx, strings.NewReader(t.nonce), dir+"/inner/file", "", 0o600); err != nil {
			return finding{}, err
		}
	}
	return ok(""), nil
}

func (t *trial) roundTrip(ctx context.Context, path string) (finding, error) {
	t.later(func(ctx context.Context) error { return t.remove(ctx, path) })
	data := sample()
	// The second push takes the other road: it replaces a file.
	for _, content := range [][]byte{data[:1], data} {
		if _, _, err := t.dev.Push(ctx, bytes.NewReader(content), path, "", 0o600); err != nil {
			return finding{}, err
		}
	}
	rest := expected(data)
	if _, err := t.dev.Pull(ctx, path, &rest); err != nil || len(rest) == 0 {
		return ok("%d KiB", len(data)>>10), err
	}
	return fail("the last %d bytes did not come back", len(rest)), nil
}

func (t *trial) binary(ctx context.Context) (finding, error) {
	line := adb.Quote("cat", t.samplePath())
	viaShell, viaExec := expected(sample()), expected(sample())
	if _, err := adb.Shell(ctx, t.dev.Opener(), adb.Command{Line: line, Stdout: &viaShell}); err != nil {
		return finding{}, err
	}
	stream, err := adb.Exec(ctx, t.dev.Opener(), line)
	if err != nil {
		return finding{}, err
	}
	defer stream.Close()
	if _, err = io.Copy(&viaExec, stream); len(viaShell)+len(viaExec) > 0 {
		return fail("shell lost %d bytes and exec %d", len(viaShell), len(viaExec)), err
	}
	return ok(""), err
}

// expected is a writer that takes only the bytes that it still holds.
type expected []byte

func (e *expected) Write(p []byte) (int, error) {
	rest, same := bytes.CutPrefix(*e, p)
	if !same {
		return 0, ownError("the bytes came back changed")
	}
	*e = rest
	return len(p), nil
}

// sockets has the device listen for us, then connects to that port from the device's side.
func (t *trial) sockets(ctx context.Context) (finding, error) {
	if t.opts.Reverse == nil {
		return skip("this connection offers no reverse sockets"), nil
	}
	reversal, err := t.opts.Reverse(ctx, "tcp:0", func(s adb.Stream) { _, _ = io.Copy(s, s) })
	if errors.Is(err, adb.ErrRefused) {
		return fail("the device would not listen"), nil
	} else if err != nil {
		return finding{}, err
	}
	defer reversal.Close()
	stream, err := t.dev.Opener().Open(ctx, reversal.Spec())
	if err != nil {
		return fail("the device could not connect to its own port"), ctx.Err()
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	echo := expected(t.nonce)
	if _, err = io.WriteString(stream, t.nonce); err == nil {
		_, err = io.CopyN(&echo, stream, int64(len(echo)))
	}
	if err != nil {
		return fail("what was sent did not come back"), ctx.Err()
	}
	return ok(""), nil
}

func (t *trial) identity(ctx context.Context) (finding, error) {
	again, err := t.dev.Probe(ctx)
	switch {
	case again.Identity == "":
		return warn("the boot id cannot be read"), err
	case again.Identity != t.probe.Identity:
		return fail("it changed between two commands"), err
	}
	return ok(""), err
}
