// Package daemontest runs a whole daemon for a test, on loopback, in a home of its own.
package daemontest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/daemon"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// childEnv makes a test binary act as the daemon of the home that it names.
const childEnv = "SF_TEST_DAEMON"

// patience is how long Eventually waits. It only bounds a test that is failing.
const patience = 90 * time.Second

// Main is the TestMain of a package that starts daemons. It hides the user's
// own ADB key from them, and fails the run if a goroutine is left.
func Main(m *testing.M) {
	if dir := os.Getenv(childEnv); dir != "" {
		runChild(home.Dir(dir))
	}
	fake, err := os.MkdirTemp("", "sf-user")
	if err != nil {
		panic(err)
	}
	if cache, err := os.UserCacheDir(); err == nil {
		os.Setenv("XDG_CACHE_HOME", cache) // where the lab is
	}
	os.Setenv("HOME", fake)
	goleak.VerifyTestMain(m,
		// lumberjack never ends the goroutine that removes old log files.
		goleak.IgnoreAnyFunction("gopkg.in/natefinch/lumberjack%2ev2.(*Logger).millRun"),
		// It waits for a program that all tests share, such as dockerd.
		goleak.IgnoreAnyFunction("github.com/superfarm/superfarm/lab.start.func1"),
		// client-go keeps its connection to an API server for whoever asks next.
		goleak.IgnoreAnyFunction("golang.org/x/net/http2.(*ClientConn).readLoop"),
		goleak.Cleanup(func(code int) {
			os.RemoveAll(fake)
			os.Exit(code)
		}))
}

func runChild(dir home.Dir) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends if the test is killed
		os.Exit(1)
	}()
	err := daemon.Run(context.Background(), daemon.Options{Home: dir, Ready: func(url string) { fmt.Println(url) }})
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// Farm is a home, and the owner's client of the daemon that runs in it.
type Farm struct {
	*client.Client
	Home  home.Dir
	Token string
	// Halt ends the daemon: cleanly after Serve, and by SIGKILL after Spawn.
	Halt func()

	t     testing.TB // takes failures
	owner testing.TB // takes cleanups
}

// Use sends the farm's failures to a subtest, until the result is called.
func (f *Farm) Use(subtest testing.TB) (undo func()) {
	f.t = subtest
	return func() { f.t = f.owner }
}

// Restarted stops the daemon and serves again.
func (f *Farm) Restarted() {
	f.t.Helper()
	f.Halt()
	f.Serve()
}

// New makes a home with settings given as "key=value", and starts nothing. By
// default no port is fixed, and no Docker, adb server or desktop is reached or started.
func New(t testing.TB, settings ...string) *Farm {
	t.Helper()
	f := &Farm{Home: home.Dir(t.TempDir()), t: t, owner: t}
	if err := f.Home.Create(); err != nil {
		t.Fatal(err)
	}
	f.Set("server.port=0", "automation.fetch_helpers=false", "ai.notify=false", "network.adb_port_base=0", "adb.server=127.0.0.1:1", "adb.binary="+f.Home.Path("no-adb"), "docker.host=unix:///no/such/docker.sock")
	f.Set(settings...)
	return f
}

// Start is New and Serve.
func Start(t testing.TB, settings ...string) *Farm {
	t.Helper()
	f := New(t, settings...)
	f.Serve()
	return f
}

// Set edits config.yaml, as `sf config set` does.
func (f *Farm) Set(settings ...string) {
	f.t.Helper()
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if err := config.OpenAnyway(f.Home.Config()).Set(key, value); err != nil {
			f.t.Fatal(err)
		}
	}
}

// Serve runs the daemon in this process.
func (f *Farm) Serve() {
	f.t.Helper()
	if err := f.TryServe(); err != nil {
		f.t.Fatal(err)
	}
}

// TryServe is Serve for a daemon that may refuse to start.
func (f *Farm) TryServe() error {
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- daemon.Run(ctx, daemon.Options{Home: f.Home, Ready: func(url string) { ready <- url }})
	}()
	select {
	case err := <-ended:
		cancel()
		return err
	case url := <-ready:
		f.connect(url, func() {
			cancel()
			if err := <-ended; err != nil {
				f.t.Errorf("the daemon did not stop cleanly: %v", err)
			}
		})
		return nil
	}
}

// Spawn runs the daemon as a process of its own, so that Halt can kill it.
func (f *Farm) Spawn() {
	f.t.Helper()
	cmd := f.child()
	out := Must(cmd.StdoutPipe())(f.t)
	kill := f.launch(cmd)
	var url string
	if _, err := fmt.Fscanln(out, &url); err != nil {
		kill()
		f.t.Fatalf("the daemon did not start: %v", err)
	}
	f.connect(url, kill)
}

// KillAfter starts a daemon only to kill it so soon. It reports whether the API was answering by then.
func (f *Farm) KillAfter(delay time.Duration) (ready bool) {
	f.t.Helper()
	var out strings.Builder
	cmd := f.child()
	cmd.Stdout = &out
	kill := f.launch(cmd)
	time.Sleep(delay)
	if kill(); cmd.ProcessState.Exited() {
		f.t.Fatal("the daemon did not start")
	}
	return out.Len() > 0
}

func (f *Farm) child() *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childEnv+"="+string(f.Home)), os.Stderr
	Must(cmd.StdinPipe())(f.t)
	return cmd
}

func (f *Farm) launch(cmd *exec.Cmd) (kill func()) {
	f.t.Helper()
	if err := cmd.Start(); err != nil {
		f.t.Fatal(err)
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

func (f *Farm) connect(url string, stop func()) {
	f.Halt = sync.OnceFunc(stop)
	f.owner.Cleanup(f.Halt)
	f.Token = Must(f.Home.ReadToken())(f.t)
	f.Client = f.clientOf(url, f.Token)
}

func (f *Farm) clientOf(url, token string) *client.Client {
	// The client's patience is for people; a loaded test machine needs more.
	c := Must(client.New(url, token, client.WithPatience(patience)))(f.t)
	f.owner.Cleanup(c.Close)
	return c
}

// Answer is what the daemon said to a raw request.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Raw sends a request such as "GET /api/health" with headers given as
// "Name: value". It adds no token.
func (f *Farm) Raw(line, body string, headers ...string) Answer {
	f.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	req := Must(http.NewRequestWithContext(f.t.Context(), method, f.URL()+path, strings.NewReader(body)))(f.t)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if req.Header.Set(name, value); name == "Host" {
			req.Host = value
		}
	}
	transport := new(http.Transport)
	defer transport.CloseIdleConnections()
	resp, err := transport.RoundTrip(req)
	if err != nil {
		f.t.Fatalf("%s: %v", line, err)
	}
	defer resp.Body.Close()
	return Answer{Status: resp.StatusCode, Header: resp.Header, Body: string(Must(io.ReadAll(resp.Body))(f.t))}
}

// Bearer returns the header that carries a token.
func Bearer(token string) string { return "Authorization: Bearer " + token }
