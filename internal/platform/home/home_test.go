package home

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
)

// TestMain doubles as a daemon for a test to kill.
func TestMain(m *testing.M) {
	if d := Dir(os.Getenv("HOME_TEST_DAEMON")); d != "" {
		release, err := d.Lock()
		fmt.Println(errors.Join(err, d.WriteDaemonInfo(DaemonInfo{URL: "http://127.0.0.1:1", PID: os.Getpid()})))
		_, _ = io.Copy(io.Discard, os.Stdin)
		release()
		return
	}
	goleak.VerifyTestMain(m)
}

func newHome(t *testing.T) Dir { return Dir(filepath.Join(t.TempDir(), "farm")) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResolve(t *testing.T) {
	user, work := t.TempDir(), t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("USERPROFILE", user)
	t.Chdir(work)
	for _, c := range []struct{ flag, env, want string }{
		{"", "", filepath.Join(user, ".local", "share", "superfarm")},
		{"", "e", filepath.Join(work, "e")},
		{"f/", "e", filepath.Join(work, "f")},
		{"~/f", "", filepath.Join(user, "f")},
		{"~f", "", filepath.Join(work, "~f")},
	} {
		t.Setenv(EnvVar, c.env)
		if got, err := Resolve(c.flag); err != nil || string(got) != c.want {
			t.Errorf("Resolve(%q) with %q = %q, %v", c.flag, c.env, got, err)
		}
	}
}

func TestOneDaemonUntilItIsKilled(t *testing.T) {
	d := newHome(t)
	if _, err := os.Stat(string(d)); d.DaemonRunning() || err == nil {
		t.Fatal("a home that does not exist has a daemon")
	}
	daemon := exec.CommandContext(t.Context(), os.Args[0])
	daemon.Env = append(os.Environ(), "HOME_TEST_DAEMON="+string(d))
	stdin, err := daemon.StdinPipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := daemon.StdoutPipe()
	must(t, err)
	must(t, daemon.Start())
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "<nil>\n" {
		t.Errorf("the daemon said %q", line)
	}
	_, err = d.Lock()
	if want := fmt.Sprintf("pid %d, at http://127.0.0.1:1", daemon.Process.Pid); api.CodeOf(err) != api.CodeConflict || !strings.Contains(err.Error(), want) || !d.DaemonRunning() {
		t.Errorf("a second Lock: %v", err)
	}

	must(t, daemon.Process.Kill())
	if daemon.Wait() == nil || d.DaemonRunning() {
		t.Fatal("the killed daemon still runs")
	}
	release, err := d.Lock()
	must(t, err)
	if _, err := d.ReadDaemonInfo(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the dead daemon's record is left: %v", err)
	}
	if release(); d.DaemonRunning() {
		t.Error("a daemon runs after release")
	}
}

func TestAskingDoesNotKeepADaemonFromStarting(t *testing.T) {
	d := newHome(t)
	must(t, d.Create())
	// This is DaemonRunning, caught in the act.
	asker := flock.New(d.lockFile())
	must(t, asker.RLock())
	if d.DaemonRunning() {
		t.Error("one asker took another for a daemon")
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		time.Sleep(50 * time.Millisecond)
		asker.Close()
	})
	release, err := d.Lock()
	must(t, err)
	release()
}

func TestTokenIsMadeOnceAndRotates(t *testing.T) {
	d := newHome(t)
	if _, err := d.ReadToken(); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("ReadToken in a new home: %v", err)
	}
	first, err := d.Token()
	must(t, err)
	again, err := d.Token()
	must(t, err)
	rotated, err := d.RotateToken()
	must(t, err)
	read, err := d.ReadToken()
	must(t, err)
	if len(first) != 64 || again != first || rotated == first || read != rotated {
		t.Errorf("tokens: %q %q %q %q", first, again, rotated, read)
	}
}

func TestTokenFileVariants(t *testing.T) {
	d := newHome(t)
	must(t, d.Create())
	token := strings.Repeat("s", 43)
	for content, problem := range map[string]string{
		token: "", token + "\r\n": "", "\uFEFF " + token + "\n\n": "",
		"": "is empty", "\n": "is empty", token[1:]: "too short", token + "\n" + token: "one word",
	} {
		must(t, os.WriteFile(d.Path("secrets", "api-token"), []byte(content), 0o600))
		got, err := d.Token()
		if problem == "" && got != token {
			t.Errorf("%q: read %q, %v", content, got, err)
		}
		if message := fmt.Sprint(err); problem != "" && (!strings.Contains(message, problem) || !strings.Contains(message, "sf token --rotate") || strings.Contains(message, "sssss")) {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestSecretsArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	d := newHome(t)
	key := d.Path("secrets", "farm-key")
	for range 2 {
		_, err := d.FarmKey()
		must(t, err)
		for path, want := range map[string]fs.FileMode{string(d): 0o700, d.Secrets(): 0o700, key: 0o600} {
			info, err := os.Stat(path)
			must(t, err)
			if info.Mode().Perm() != want {
				t.Errorf("%s has mode %v", path, info.Mode())
			}
		}
		must(t, errors.Join(os.Chmod(d.Secrets(), 0o755), os.Chmod(key, 0o644)))
	}
}

func TestSecretIsCreatedOnce(t *testing.T) {
	d := newHome(t)
	var made atomic.Int32
	create := func() ([]byte, error) { return json.Marshal(made.Add(1)) }
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			if got, err := d.Secret("key", create); err != nil || string(got) != "1" {
				t.Errorf("Secret = %q, %v", got, err)
			}
		})
	}
	wg.Wait()
	for _, name := range []string{"", ".", "..", "../key", "a/b"} {
		if _, err := d.Secret(name, create); err == nil {
			t.Errorf("Secret(%q) was allowed", name)
		}
	}
}
