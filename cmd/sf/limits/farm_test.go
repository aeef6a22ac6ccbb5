//go:build linux

package limits_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

// The caps are on memory that is written to and on the processor's time, so a busy
// machine cannot fail them. A command has them for its life, and the daemon has
// the seconds anew for each trial.
const (
	capMiB     = 768
	capSeconds = 10
)

// farm is the built program's daemon, with the simulated Android 1 and the workdir w.
type farm struct {
	program, url, token string
	home                home.Dir
	workdir             string
	daemon              *lab.Process
	// receiver is the URL of a server that answers with so many bytes.
	receiver    string
	answerBytes atomic.Int64

	t    *testing.T // the trial's
	made int        // how many things the trial has made with fill
}

type object = map[string]any

func startFarm(t *testing.T) *farm {
	f := &farm{t: t, program: lab.BuildIn(t, t.TempDir(), lab.SF), home: home.Dir(t.TempDir()), workdir: t.TempDir()}
	lab.Check(t, f.home.Create())
	lab.Check(t, os.WriteFile(f.home.Config(), []byte(lab.Settings), 0o600))
	lab.Check(t, f.sf("workdir", "add", "w", f.workdir, "--write", "--binary"))
	f.serve()
	f.daemon = lab.StartHere(t, f.command("unlimited", "serve"))
	f.daemon.AwaitOutput(t, "Super Farm is serving")
	info, err := f.home.ReadDaemonInfo()
	lab.Check(t, err)
	f.url = info.URL
	f.token, err = f.home.ReadToken()
	lab.Check(t, err)
	lab.Check(t, f.sf("create", "--runtime", "sim"))
	lab.Check(t, f.sf("start", "1"))
	return f
}

func (f *farm) command(seconds string, args ...string) *exec.Cmd {
	script := fmt.Sprintf(`ulimit -d %d && ulimit -t %s && exec "$@"`, capMiB<<10, seconds)
	cmd := exec.Command("sh", append([]string{"-c", script, "sh", f.program}, args...)...)
	cmd.Env = []string{"SUPERFARM_HOME=" + string(f.home), "HOME=" + f.t.TempDir(), "PATH=", "GOMAXPROCS=2"} // each thread's stack counts
	return cmd
}

// begin gives the farm to a trial.
func (f *farm) begin(t *testing.T) {
	f.t, f.made = t, 0
	start := f.spent()
	t.Cleanup(func() {
		took := f.spent() - start
		t.Logf("the daemon worked for %v", took)
		if took > capSeconds*time.Second {
			t.Errorf("that is more than %d s", capSeconds)
		}
	})
}

// spent is the processor's time that the daemon has had.
func (f *farm) spent() (total time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", f.daemon.PID()))
	fields := strings.Fields(string(stat))
	if err != nil || fields[2] == "Z" {
		f.t.Fatalf("the daemon has died:\n%.2000s", f.daemon.Output())
	}
	for _, field := range fields[13:15] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

// sf runs a command, and returns all that it said if it fails.
func (f *farm) sf(args ...string) error {
	cmd := f.command(strconv.Itoa(capSeconds), args...)
	said, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if code := cmd.ProcessState.ExitCode(); code != 1 && code != 2 || bytes.Contains(said, []byte("goroutine ")) {
		f.t.Fatalf("sf %.100s: %v\n%.1000s", args, err, said)
	}
	return errors.New(string(said))
}

// ask sends a request such as "GET /tasks", with a body that is a text or else JSON.
func (f *farm) ask(line string, body any, headers ...string) ([]byte, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		data, err := json.Marshal(body)
		lab.Check(f.t, err)
		text = string(data)
	}
	method, path, _ := strings.Cut(line, " ")
	req, err := http.NewRequest(method, f.url+"/api"+path, strings.NewReader(text)) // it also serves cleanups, which have no context
	lab.Check(f.t, err)
	req.Header.Set("Authorization", "Bearer "+f.token)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	if len(text) > 64<<10 {
		req.Header.Set("Expect", "100-continue") // or an early refusal may be lost to a reset
	}
	resp, err := http.DefaultClient.Do(req)
	lab.Check(f.t, err)
	defer resp.Body.Close()
	return f.answer(resp)
}

func (f *farm) answer(resp *http.Response) ([]byte, error) {
	data, err := io.ReadAll(resp.Body)
	lab.Check(f.t, err)
	switch {
	case resp.StatusCode == http.StatusInternalServerError:
		f.t.Fatalf("%s: %.500s", resp.Status, data)
	case resp.StatusCode >= http.StatusBadRequest:
		return nil, errors.New(string(data))
	}
	return data, nil
}

// api is ask for the outcome alone, which for a task is how it ends.
func (f *farm) api(line string, body any, headers ...string) error {
	data, err := f.ask(line, body, headers...)
	var started struct{ Task struct{ ID string } }
	if _ = json.Unmarshal(data, &started); started.Task.ID == "" { // any other answer has none
		return err
	}
	for {
		data, err = f.ask("GET /tasks/"+started.Task.ID+"?wait=20", nil)
		lab.Check(f.t, err)
		var now struct {
			State string
			Task  struct{ State string }
		}
		lab.Check(f.t, json.Unmarshal(data, &now))
		switch now.State + now.Task.State {
		case "done":
			return nil
		case "running", "queued":
		default:
			return errors.New(string(data))
		}
	}
}

// states announces a body of n bytes, and sends none. It is taken if the daemon asks for it.
func (f *farm) states(line string, n int) error {
	host := strings.TrimPrefix(f.url, "http://")
	conn, err := net.Dial("tcp", host)
	lab.Check(f.t, err)
	defer conn.Close()
	method, path, _ := strings.Cut(line, " ")
	fmt.Fprintf(conn, "%s /api%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", method, path, host, f.token, n)
	in := bufio.NewReader(conn)
	resp, err := http.ReadResponse(in, nil)
	lab.Check(f.t, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusContinue {
		_, err = f.answer(resp)
		return err
	}
	lab.Check(f.t, conn.(*net.TCPConn).CloseWrite())
	_, _ = io.Copy(io.Discard, in) // until it has given up, and tidied
	return nil
}

func (f *farm) setting(key string) int {
	said, err := f.command("unlimited", "config", "get", key).Output()
	lab.Check(f.t, err)
	n, err := strconv.Atoi(strings.TrimSpace(string(said)))
	lab.Check(f.t, err)
	return n
}

// set changes a setting until the trial ends.
func (f *farm) set(key string, value int) {
	section, name, _ := strings.Cut(key, ".")
	patch := func(v any) { lab.Check(f.t, f.api("PATCH /config", object{"patch": object{section: object{name: v}}})) }
	patch(value)
	f.t.Cleanup(func() { patch(nil) })
}

// holdings describes what the farm keeps, which a refusal must leave as it was.
func (f *farm) holdings() string {
	var all strings.Builder
	for _, list := range []string{"automation/values", "automation/schedules", "instances"} {
		data, err := f.ask("GET /"+list, nil)
		lab.Check(f.t, err)
		var androids struct {
			Instances []struct{ UID, Name, Spec any }
		}
		if list == "instances" {
			lab.Check(f.t, json.Unmarshal(data, &androids))
			data = fmt.Append(nil, androids) // without what changes by itself
		}
		all.Write(data)
	}
	for _, root := range []string{f.home.Config(), f.home.Secrets(), f.home.Path("vpn"), f.home.Path("apps"), f.home.Path("media"), f.home.Path("automation"), f.workdir} {
		_ = filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error { // a folder is made when it is first needed
			switch {
			case path == f.home.Path("automation", "runs"), path == f.home.Path("automation", "uploads"):
				return fs.SkipDir // a run that fails keeps these too
			case err == nil && !e.IsDir():
				if info, err := e.Info(); err == nil {
					fmt.Fprintln(&all, path, info.Size(), info.ModTime())
				}
			}
			return nil
		})
	}
	return all.String()
}

// fill makes things, numbered from 0, until there are n. undo, if any, is a request
// with %d that removes each when the trial ends.
func (f *farm) fill(n int, undo string, one func(i int) error) error {
	for ; f.made < n; f.made++ {
		i := f.made
		if err := one(i); err != nil {
			return err
		}
		if undo != "" {
			f.t.Cleanup(func() { lab.Check(f.t, f.api(fmt.Sprintf(undo, i), nil)) })
		}
	}
	return nil
}

// stock puts files in the home by hand, which is quicker than the API, until the
// trial lacks only the last of n. Each %d of the path and of the text is its number.
func (f *farm) stock(n int, path, text string) {
	if f.made > 0 {
		return
	}
	number := func(s string, i int) string { return strings.ReplaceAll(s, "%d", strconv.Itoa(i)) }
	for ; f.made < n-1; f.made++ {
		lab.WriteFile(f.t, string(f.home), number(path, f.made), number(text, f.made))
	}
	f.t.Cleanup(func() {
		for i := range n {
			lab.Check(f.t, os.Remove(f.home.Path(number(path, i))))
		}
	})
}

// file writes a file in a new folder, and returns its path.
func (f *farm) file(name, text string) string { return lab.WriteFile(f.t, f.t.TempDir(), name, text) }

// sparse is file for a text that zeros make n bytes long.
func (f *farm) sparse(name, text string, n int) string {
	path := f.file(name, text)
	lab.Check(f.t, os.Truncate(path, int64(n)))
	return path
}

// folder writes a file, and beside it n more, named by a format with %d.
func (f *farm) folder(text string, n int, name string, content func(i int) string) (first string) {
	first = f.file("flow.yaml", text)
	for i := range n {
		lab.WriteFile(f.t, filepath.Dir(first), fmt.Sprintf(name, i), content(i))
	}
	return first
}

func (f *farm) validate(path string) error { return f.sf("auto", "flows", "validate", path) }
func (f *farm) flow(text string) error     { return f.validate(f.file("flow.yaml", text)) }
func (f *farm) maestro(text string) error  { return f.flow(header + text) }
func (f *farm) vpn(name, text string) error {
	return f.sf("vpn", "import", f.file(name, text), "--replace")
}
func (f *farm) dump(text string) error {
	return f.sf("screen", "--file", f.file("dump.xml", text), "--find", "id:last")
}

func (f *farm) profile(text string) error {
	return f.sf("auto", "profiles", "validate", f.file("profile.yaml", text))
}

func (f *farm) patch(fields object) error {
	return f.api("PATCH /instances/1", object{"patch": fields})
}

// call has the gate run the tool that some fields of a request name.
func (f *farm) call(fields, arguments string) error {
	data, err := f.ask("POST /ai/calls", fmt.Sprintf(`{%s, "arguments": %s}`, fields, arguments))
	var result struct{ State string }
	if _ = json.Unmarshal(data, &result); err == nil && result.State != "done" {
		return errors.New(string(data))
	}
	return err
}

// word is for no secret, which the farm would then mask in the other trials.
func word(n int) string { return strings.Repeat("x", n) }

// padded ends a text with a comment, to make it n bytes.
func padded(text string, n int) string { return text + "\n#" + word(n-len(text)-2) }

// nested puts middle inside n pairs.
func nested(open, middle, end string, n int) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(end, n)
}

// numbered fills in a format's %d for 0 to n-1.
func numbered(format string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return all
}

func lines(format string, n int) string { return strings.Join(numbered(format, n), "\n") + "\n" }

func keyed(format string, n int) object {
	all := object{}
	for _, key := range numbered(format, n) {
		all[key] = "x"
	}
	return all
}
