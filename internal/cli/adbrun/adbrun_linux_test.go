package adbrun

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/adb"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

// session is a Run of a shell that takes its commands from the test.
type session struct {
	t      *testing.T
	input  *os.File
	output *bufio.Reader
	cancel context.CancelCauseFunc
	wait   func() error
}

func start(t *testing.T, farm *client.Client, androids ...int) *session {
	stdin, input, err := os.Pipe()
	lab.Check(t, err)
	output, stdout, err := os.Pipe()
	lab.Check(t, err)
	ctx, cancel := context.WithCancelCause(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer stdout.Close()
		err = Run(ctx, Options{
			Farm: farm, Androids: androids, Argv: []string{"sh"}, Env: []string{"ADDED=yes"}, Stdin: stdin, Stdout: stdout, Stderr: stdout,
			Warn: func(format string, args ...any) { fmt.Fprintf(stdout, format+"\n", args...) }, Grace: time.Millisecond,
		})
	}()
	s := &session{t, input, bufio.NewReader(output), cancel, func() error { <-done; return err }}
	t.Cleanup(func() {
		t.Log("the run ended with:", s.wait())
		stdin.Close()
		input.Close()
		output.Close()
	})
	return s
}

// until returns what is printed before a line that holds words.
func (s *session) until(words string) (before string) {
	s.t.Helper()
	for {
		line, err := s.output.ReadString('\n')
		if err != nil {
			s.t.Fatalf("no %q after %q: %v", words, before, err)
		}
		if strings.Contains(line, words) {
			return before
		}
		before += line
	}
}

func (s *session) sh(line string) string {
	s.t.Helper()
	fmt.Fprintf(s.input, "{ %s\n} </dev/null; echo; echo THE END\n", line)
	return strings.TrimSpace(s.until("THE END"))
}

func (s *session) expect(line, want string) {
	s.t.Helper()
	if got := s.sh(line); !strings.Contains(got, want) {
		s.t.Fatalf("%s: got %q, want %q", line, got, want)
	}
}

func isolate(t *testing.T) (temp string) {
	lab.Program(t, "adb")
	temp = t.TempDir()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("TMPDIR", temp)
	t.Setenv("ANDROID_SERIAL", "another")
	return temp
}

func TestRun(t *testing.T) {
	f, files := dt.Start(t), t.TempDir()
	f.Set("server.port=" + dt.Must(url.Parse(f.URL()))(t).Port())
	f.Boot(2)
	temp := isolate(t)

	t.Run("stock adb works, and comes back", func(t *testing.T) {
		defer f.Use(t)()
		token, operator := f.As(api.ScopeOperate, "1")
		s := start(t, operator, 1)
		s.expect(`adb devices | grep -c 'device$'; [ "$SUPERFARM_SERIALS" = "$ANDROID_SERIAL" ] && echo $ADDED`, "1\nyes")
		s.expect("(unset ADB_SERVER_SOCKET; adb -H 127.0.0.1 -P $ANDROID_ADB_SERVER_PORT shell 'id -u; exit 7'; echo $?)", "2000\n7")
		content := make([]byte, 3<<20)
		rand.Read(content)
		lab.WriteFile(t, files, "a", string(content))
		s.expect("cd "+files+"; adb push a /sdcard/a && adb pull /sdcard/a b && cmp a b && echo same", "same")
		_, port, _ := net.SplitHostPort(dt.Greeter(t, "from the client's side"))
		s.expect("adb reverse tcp:7000 tcp:"+port+"; adb shell nc 127.0.0.1 7000", "from the client's side")
		s.expect("adb shell su 0 id PLANTED", "admin")
		if log := fmt.Sprint(dt.Must(f.Audit(t.Context(), 50, false))(t)); !strings.Contains(log, "ADB connect 200") || !strings.Contains(log, "ADB shell 403") ||
			!strings.Contains(log, token.Name) || strings.Contains(log, "PLANTED") {
			t.Errorf("the audit log: %s", log)
		}

		const back = "until adb shell echo back 2>/dev/null; do sleep 0.05; done"
		s.expect("adb kill-server; adb shell echo still", "still")
		s.expect("adb shell 'reboot; sleep 600'; "+back, "back")
		f.Restarted()
		f.Do(api.ActionStart, "all")
		s.expect(back, "back")

		fmt.Fprintln(s.input, "adb shell 'echo inside; sleep 600' </dev/null; echo CUT")
		s.until("inside")
		dt.Must(f.RevokeToken(t.Context(), token.Name))(t)
		if before := s.until("CUT"); !strings.Contains(before, "has lost") {
			s.until("adb has lost Android 1")
		}
		s.expect("adb shell true || echo refused", "refused")
		fmt.Fprintln(s.input, "exit 9")
		if err := s.wait(); !errors.Is(err, ExitError(9)) {
			t.Errorf("got %v", err)
		}
	})

	t.Run("nobody else gets in", func(t *testing.T) {
		defer f.Use(t)()
		newer := &lab.ADB{}
		lab.ADB34(t, newer)
		dir := t.TempDir()
		lab.Check(t, os.WriteFile(filepath.Join(dir, "adb"), fmt.Appendf(nil, "#!/bin/sh\n%s exec %s \"$@\"\n", newer.Env[0], newer.Program), 0o700))
		t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
		s := start(t, f.Client, 1, 2)
		s.expect(`echo ${ANDROID_SERIAL-unset}; for s in $SUPERFARM_SERIALS; do adb -s $s shell echo in; done`, "unset\nin\nin")
		serial, server := strings.Fields(s.sh("echo $SUPERFARM_SERIALS"))[0], "127.0.0.1:"+s.sh("echo $ANDROID_ADB_SERVER_PORT")
		s.expect("adb -s "+serial+" shell 'reboot; sleep 600'; until adb -s "+serial+" shell echo back 2>/dev/null; do sleep 0.05; done", "back")
		if _, err := adb.Dial(t.Context(), serial, adb.Options{}); !errors.Is(err, adb.ErrUnauthorized) {
			t.Errorf("without the key: %v", err)
		}
		// A socket is the user's under whose file system id it was made, which only root can choose.
		for uid, want := range map[int]bool{os.Geteuid(): true, 54321: os.Geteuid() != 0} {
			if got := answersUser(server, uid); got != want {
				t.Errorf("the server answers user %d: %v", uid, got)
			}
		}

		s.sh("trap '' TERM")
		over := errors.New("over")
		s.cancel(over)
		if err := s.wait(); !errors.Is(err, over) {
			t.Errorf("got %v", err)
		}
		if left := dt.Must(filepath.Glob(temp + "/sf-adb-*"))(t); left != nil || answersUser(server, os.Geteuid()) {
			t.Errorf("the server is still there, or %v is", left)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		defer f.Use(t)()
		_, reader := f.As(api.ScopeRead, "")
		_, operator := f.As(api.ScopeOperate, "1")
		dt.Refused(reader.ADB(t.Context(), 1))(t, api.CodeForbidden, "operate")
		if err := start(t, operator, 1, 2).wait(); api.CodeOf(err) != api.CodeForbidden && api.CodeOf(err) != api.CodeNotFound {
			t.Errorf("another's Android: %v", err)
		}
		dt.Refused(0, Check([]string{"./no-such"}))(t, api.CodeNotFound, "no-such")

		junk := dt.Must(operator.ADB(t.Context(), 1))(t)
		defer junk.Close()
		dt.Must(io.WriteString(junk, strings.Repeat("not ADB ", 10)))(t)
		dt.Refused(io.ReadAll(junk))(t, api.CodeBadRequest, "protocol")

		s := start(t, f.Client, 1)
		s.expect(`adb root; until [ "$(adb shell id -u 2>/dev/null)" = 0 ]; do sleep 0.05; done; echo is root`, "is root")
		dt.Refused(operator.ADB(t.Context(), 1))(t, api.CodeForbidden, "runs as root")
	})
}

func answersUser(server string, uid int) bool {
	answered := make(chan bool)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with its borrowed id
		_ = syscall.Setfsuid(uid)
		conn, err := net.Dial("tcp4", server)
		if err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "000chost:version")
			_, err = conn.Read(make([]byte, 4))
		}
		answered <- err == nil
	}()
	return <-answered
}

func TestAWatcherEndsWhatSFLeaves(t *testing.T) {
	if dir := os.Getenv("SF_TEST_TIE"); dir != "" {
		cmd := exec.Command("sleep", "600")
		cmd.Stdout = os.Stdout
		lab.Check(t, cmd.Start())
		untie := tie(cmd.Process, dir)
		lab.Check(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
		untie()
	}
	dir := filepath.Join(t.TempDir(), "run")
	lab.Check(t, os.Mkdir(dir, 0o700))
	cmd := exec.Command(os.Args[0], "-test.run", t.Name())
	cmd.Env = append(os.Environ(), "SF_TEST_TIE="+dir)
	if _, err := cmd.Output(); !errors.Is(exitOf(err), ExitError(137)) { // it returns once sleep has let go of the pipe
		t.Fatal(err)
	}
	dt.Eventually(t, "the folder is gone", func() bool {
		_, err := os.Stat(dir)
		return err != nil
	})
}

func TestASignalIsPassedOnOnce(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGTERM)
	defer stop()
	var out strings.Builder
	script := `trap 'echo got; left=1' TERM; kill -TERM ` + strconv.Itoa(os.Getpid()) + `; until [ "$left" ]; do sleep 0.01; done; exit 5`
	err := runCommand(ctx, Options{Argv: []string{"sh", "-c", script}, Stdout: &out, Grace: time.Hour}, os.Environ())
	if !errors.Is(err, ExitError(5)) || out.String() != "got\n" {
		t.Errorf("got %v and %q", err, &out)
	}
}
