package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/home"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// isolate gives the test a home that does not exist yet, and no daemon.
func isolate(t *testing.T) home.Dir {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "farm")
	t.Setenv(home.EnvVar, dir)
	for _, name := range []string{envURL, envToken, envCACert} {
		t.Setenv(name, "")
	}
	return home.Dir(dir)
}

type outcome struct {
	exit           int
	stdout, stderr string
}

func run(ctx context.Context, terminal bool, args ...string) outcome {
	var stdout, stderr strings.Builder
	exit := Main(ctx, args, IOStreams{
		In:  strings.NewReader(""),
		Out: &term.Output{W: &stdout, Terminal: terminal},
		Err: &term.Output{W: &stderr, Terminal: terminal},
	}, nil)
	return outcome{exit, stdout.String(), stderr.String()}
}

// sf runs a command with pipes for streams, and checks its exit code and that
// its output holds each of want.
func sf(t *testing.T, exit int, line string, want ...string) outcome {
	t.Helper()
	got := run(t.Context(), false, strings.Fields(line)...)
	if got.exit != exit {
		t.Errorf("sf %s: got %+v, want exit %d", line, got, exit)
	}
	for _, w := range want {
		if !strings.Contains(got.stdout+got.stderr, w) {
			t.Errorf("sf %s: got %+v, want %q", line, got, w)
		}
	}
	return got
}

// stub stands in for a daemon that the real one cannot be made to be.
type stub struct {
	*httptest.Server
	mux    *http.ServeMux
	mu     sync.Mutex
	tokens []string
}

func newStub(t *testing.T, start func(http.Handler) *httptest.Server) *stub {
	s := &stub{mux: http.NewServeMux()}
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.tokens = append(s.tokens, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		s.mu.Unlock()
		s.mux.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func remoteStub(t *testing.T) *stub {
	isolate(t)
	s := newStub(t, httptest.NewServer)
	t.Setenv(envURL, s.URL)
	return s
}

func (s *stub) answer(pattern string, v any) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(v) // the test sees a missing answer
	})
}

// seen returns the token of each request since the last call.
func (s *stub) seen() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	tokens := s.tokens
	s.tokens = nil
	return fmt.Sprintf("%q", tokens)
}

func TestUsageErrors(t *testing.T) {
	isolate(t)
	for line, want := range map[string]string{
		"stert 1":                          `did you mean "start"?`,
		"stert 1 --force":                  `did you mean "start"?`,
		"tap 1 0 0":                        `did you mean "input tap"?`,
		"app instal 1 a.apk":               `did you mean "install"?`,
		"auto flows frobnicate":            "flows has ls, show, validate",
		"token craete x --scope read":      `did you mean "create"?`,
		"help stert":                       `did you mean "start"?`,
		"stert --help":                     `did you mean "start"?`,
		"-h stert":                         `did you mean "start"?`,
		"auto flows frobnicate -h":         "flows has ls, show, validate",
		"open dashbord":                    `did you mean "dashboard"?`,
		"open android/3?x=1":               "is not a page",
		"open android/three":               "android/3",
		"open control/1--2":                "1--2",
		"logs 1 --follow --package a.b":    "does not go with --package",
		"auto run flow examples/open-app":  "SELECTOR is missing",
		"input text 1 caf\xe9":             "must be UTF-8",
		"ls --wach":                        `did you mean "--watch"?`,
		"start":                            "SELECTOR is missing",
		"start 1 2":                        "joins its parts with commas",
		"start 1 --wait --no-wait":         "contradict",
		"version 2":                        `unexpected argument "2"`,
		"info all":                         "the number of one Android",
		"info -1":                          `not "-1"`,
		"create -n 0":                      "--count takes a whole number from 1",
		"create --width wide":              "--width takes a whole number",
		"create --vpn a --net direct":      "--vpn implies --net vpn",
		"--home= rm all -y":                "--home is empty",
		"rm 1":                             "add --yes",
		"shell 1 ls -la":                   "put -- before it",
		"shell 1 --timeout 0 -- true":      "above 0",
		"input tap 1 NaN 0":                "X is a number",
		"device dark-mode 1 of":            "one of on, off",
		"reverse 1 80":                     "HOST:PORT is missing",
		"reverse 1 70000 a:1":              "from 1 to 65535",
		"screen":                           "either the ID",
		"serve --port 70000":               "from 0 to 65535",
		"token create x":                   "--scope is missing",
		"auto run f.yaml 1 --var title":    "NAME=VALUE",
		"auto run f.yaml 1 --secret pin=1": "only a NAME",

		"token create x --scope read --androids=": "--androids is empty",
	} {
		if got := sf(t, exitUsage, line, want, "--help"); got.stdout != "" {
			t.Errorf("sf %s printed %q on stdout", line, got.stdout)
		}
		if strings.Contains(line, " -- ") {
			continue
		}
		var body api.ErrorBody
		got := sf(t, exitUsage, line+" --json")
		if err := json.Unmarshal([]byte(got.stdout), &body); err != nil || !strings.Contains(body.Error.Message, want) {
			t.Errorf("sf %s --json printed %q: %v", line, got.stdout, err)
		}
	}
}

func TestEmptySelectorIsNotAll(t *testing.T) {
	s := remoteStub(t)
	if got := run(t.Context(), false, "rm", "", "--yes"); got.exit == exitOK || s.seen() != "[]" {
		t.Errorf("got %+v", got)
	}
}

func TestHelpTouchesNoFile(t *testing.T) {
	dir := isolate(t)
	for _, line := range []string{"", "version", "--version", "--help", "help auto run", "--help start", "auto -h run", "start 1 -h", "app", "completion bash", "completion zsh",
		"completion fish", "__complete start tag", "config path", "config docs", "auto flows"} {
		if got := sf(t, exitOK, line); got.stdout == "" {
			t.Errorf("sf %s printed nothing", line)
		}
	}
	if _, err := os.Stat(string(dir)); err == nil {
		t.Error("the home was made")
	}
}

func TestNegativeNumbersAreArguments(t *testing.T) {
	s := remoteStub(t)
	s.mux.HandleFunc("POST /api/device/geo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = json.NewEncoder(w).Encode(api.TaskAnswer{Task: api.Task{ID: string(body)}})
	})
	sf(t, exitOK, "device geo 1 -33.9 -.5 --no-wait", `"lat":-33.9,"lon":-0.5`)
	sf(t, exitOK, "--no-wait device geo --accuracy -2 1 -q -1 -2", `"lat":-1,"lon":-2,"accuracy":-2`)
	sf(t, exitOK, "device geo --no-wait 1 -- -1 -2", `"lat":-1,"lon":-2`)
}

func TestInterruptCancelsTheTask(t *testing.T) {
	s := remoteStub(t)
	ctx, interrupt := context.WithCancel(t.Context())
	s.answer("POST /api/instances/bulk", api.TaskAnswer{Task: api.Task{ID: "t7"}})
	s.answer("POST /api/tasks/t7/cancel", api.TaskAnswer{Task: api.Task{ID: "t7", State: api.TaskCancelled}})
	s.mux.HandleFunc("GET /api/tasks/t7", func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	got := run(ctx, false, "start", "1", "--json")
	if got.exit != exitInterrupted || !strings.Contains(got.stderr, "cancelled task t7") || !strings.Contains(got.stdout, `"code": "cancelled"`) {
		t.Errorf("got %+v", got)
	}
}

func TestNoDeviceTextSteersTheTerminal(t *testing.T) {
	const evil = "\x1b]0;evil\a\u009b2J"
	s := remoteStub(t)
	in := api.Instance{ID: 1, Name: evil, State: evil, Runtime: evil, Tags: []string{evil}, LastError: evil, Warnings: []string{evil},
		Model: evil, Reverses: []api.Reverse{{To: evil}}, Spec: &api.Spec{Notes: evil}}
	screen := api.Screen{Package: evil, Activity: evil, Elements: []api.Element{{Class: evil, ID: evil, Text: evil, Desc: evil, Hint: evil}}}
	task := func(out api.Output) api.TaskAnswer {
		return api.TaskAnswer{Task: api.Task{ID: "t1", Title: evil, State: api.TaskDone, Targets: []int{1}, Failed: []int{1},
			Results: map[int]api.Result{1: {Detail: evil}}, Progress: map[int]api.Progress{1: {Message: evil}}, Output: map[int]api.Output{1: out}}}
	}
	s.answer("/api/instances", api.InstanceList{Instances: []api.Instance{in}})
	s.answer("/api/instances/1", in)
	s.answer("/api/instances/1/info", api.DeviceInfo{Maker: evil, ABIs: []string{evil}, Foreground: evil})
	s.answer("/api/instances/1/screen", screen)
	s.answer("/api/instances/1/logs", api.InstanceLog{Lines: []api.LogEvent{{Message: evil}}})
	s.answer("/api/instances/1/logcat", api.Logcat{Lines: []api.LogcatLine{{Time: evil, Priority: evil, Tag: evil, Message: evil}}})
	s.answer("/api/instances/1/files", api.FileList{Files: []api.File{{Name: evil, Mode: evil}}})
	s.answer("/api/instances/1/apps", api.AppList{Apps: []api.App{{Package: evil}}})
	s.answer("/api/audit", api.AuditList{Entries: []api.AuditEntry{{Actor: evil, Path: evil, Detail: evil}}})
	s.answer("/api/tasks/plain", task(api.Output{}))
	s.answer("/api/tasks/shell", task(api.Output{Shell: &api.ShellOutput{Stdout: evil, Stderr: evil}}))
	s.answer("/api/tasks/selftest", task(api.Output{Selftest: &api.SelftestReport{Checks: []api.Check{{Title: evil, Detail: evil, Fix: evil}}}}))
	s.answer("/api/tasks/run", task(api.Output{Run: &api.RunReport{Flow: evil, Warnings: []string{evil},
		Failure: &api.RunFailure{Step: 1, Summary: evil, Message: evil, Sought: evil, Nearest: screen.Elements, Screen: &screen}}}))
	s.mux.HandleFunc("/api/instances/1/files/pull", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, evil) })
	s.mux.HandleFunc("/api/tokens", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).Encode(api.ErrorBody{Error: api.Errorf(api.CodeForbidden, "%s", evil)})
	})
	for _, line := range []string{"ls", "ls --json", "info 1", "info 1 --device", "screen 1", "logs 1", "logs 1 --logcat", "files 1", "app ls 1",
		"reverse 1", "audit ls", "tasks plain", "tasks shell", "tasks selftest", "tasks run", "pull 1 /f -o -", "token ls", "__complete start t"} {
		got := run(t.Context(), true, strings.Fields(line)...)
		if all := got.stdout + got.stderr; strings.ContainsAny(all, "\x1b\a\u009b") || !strings.Contains(all, "evil") {
			t.Errorf("sf %s printed %q", line, all)
		}
	}
	// The control: into a pipe, a program's bytes do arrive as they are.
	sf(t, exitOK, "tasks shell", evil)
}

func TestFailedPullKeepsTheOldFile(t *testing.T) {
	s := remoteStub(t)
	t.Chdir(t.TempDir())
	s.mux.HandleFunc("/api/instances/1/files/pull", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL.Query().Get("path"))
		if strings.HasPrefix(r.URL.Query().Get("path"), "/cut") {
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}
	})
	sf(t, exitOK, "pull 1 /whole/f", "Saved f")
	sf(t, exitFailed, "pull 1 /cut/f", "the connection broke")
	sf(t, exitUsage, "pull 1 /sdcard/..", "name the file with -o")
	sf(t, exitUsage, "pull 1 /", "name the file with -o")
	entries, _ := os.ReadDir(".")
	if data, err := os.ReadFile("f"); err != nil || string(data) != "/whole/f" || len(entries) != 1 {
		t.Errorf("the folder has %v, and f holds %q: %v", entries, data, err)
	}
}
