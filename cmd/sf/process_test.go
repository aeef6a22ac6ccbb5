//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/lab"
)

// program returns a way to make sf commands that share a home and a folder for
// temporary files. Those that still run when the test ends get Ctrl-C.
func program(t *testing.T) (sf func(args ...string) *exec.Cmd, temporary string) {
	t.Helper()
	farm, temporary := t.TempDir(), t.TempDir()
	check(t, os.WriteFile(filepath.Join(farm, "config.yaml"), []byte(lab.Settings), 0o600))
	env := []string{"SUPERFARM_HOME=" + farm, "HOME=" + t.TempDir(), "TMPDIR=" + temporary, "GORACE=atexit_sleep_ms=0"}
	return func(args ...string) *exec.Cmd {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		cmd := exec.CommandContext(ctx, "sf", args...)
		cmd.Env = env
		cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
		t.Cleanup(func() {
			cancel()
			_ = cmd.Wait() // the test has done so if the outcome matters
		})
		return cmd
	}, temporary
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs cmd, and returns a function that reads its stdout up to some text.
func start(t *testing.T, cmd *exec.Cmd) (await func(text string)) {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	return func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("%v ended without printing %q", cmd.Args, text)
	}
}

func TestWatchOutlastsTheDaemon(t *testing.T) {
	sf, _ := program(t)
	daemon := sf("serve")
	start(t, daemon)("serving")
	await := start(t, sf("ls", "--watch", "--interval", "0.01"))
	await("NAME")

	check(t, daemon.Process.Kill())
	_ = daemon.Wait() // it was killed
	await("waiting for it")
	start(t, sf("serve"))("serving")
	check(t, sf("create", "--runtime", "sim", "--name", "newcomer").Run())
	await("newcomer")
}

func TestDemoTidiesUpAfterAClosedPipe(t *testing.T) {
	sf, temporary := program(t)
	// With a real farm in the home, the demo takes a temporary one.
	start(t, sf("serve"))("serving")
	r, w, err := os.Pipe()
	check(t, err)
	defer w.Close()
	r.Close()
	var stderr strings.Builder
	demo := sf("demo", "--count", "1", "--port", "0")
	demo.Stdout, demo.Stderr = w, &stderr
	if err := demo.Run(); demo.ProcessState.ExitCode() != 141 || !strings.Contains(stderr.String(), temporary) {
		t.Errorf("%v, with %q", err, &stderr)
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestInterruptedPushOfStdinLeavesNoFile(t *testing.T) {
	sf, _ := program(t)
	start(t, sf("serve"))("serving")
	check(t, sf("create", "--runtime", "sim").Run())
	check(t, sf("start", "1").Run())
	push := sf("push", "1", "-", "/sdcard/part")
	stdin, err := push.StdinPipe()
	check(t, err)
	check(t, push.Start())
	_, err = io.WriteString(stdin, strings.Repeat("x", 1<<20)) // more than a pipe holds, so sf is reading
	check(t, err)
	check(t, push.Process.Signal(os.Interrupt))
	if err := push.Wait(); push.ProcessState.ExitCode() != 130 {
		t.Errorf("push: %v", err)
	}
	if out, err := sf("files", "1", "-q").Output(); err != nil || string(out) != "Download/\n" {
		t.Errorf("files: %q, %v", out, err)
	}
}

func TestAnotherUsersFarmIsNotCalledStopped(t *testing.T) {
	sf, _ := program(t)
	farm := t.TempDir()
	for mode, want := range map[os.FileMode]string{0: "may not look into", 0o700: "no daemon is running"} {
		check(t, os.Chmod(farm, mode))
		cmd := sf("ls", "--home", farm)
		if os.Geteuid() == 0 { // root may look anywhere, unless it gives that right up
			cmd.Args = append([]string{"setpriv", "--bounding-set=-dac_override,-dac_read_search", cmd.Path}, cmd.Args[1:]...)
			cmd.Path = lab.Program(t, "setpriv")
		}
		out, _ := cmd.CombinedOutput()
		check(t, os.Chmod(farm, 0o700))
		if !strings.Contains(string(out), want) {
			t.Errorf("with mode %o: got %q, want %q", mode, out, want)
		}
	}
}
