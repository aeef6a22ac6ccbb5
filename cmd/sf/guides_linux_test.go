package main

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
	"github.com/superfarm/superfarm/lab"
)

// reader follows a page of docs in one shell, as a person does: it pastes each sh
// block, and goes on once it has seen the text block that follows. A command must
// succeed unless its line says "# exits with 1".
type reader struct {
	t     *testing.T
	dir   string // the shell's, which has the repository's examples
	shell *lab.Process
	keys  io.Writer
	marks int
	// edit is given each block before it is pasted.
	edit func(block string) string
}

var fenced = regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```$")

func newReader(t *testing.T, tools ...string) *reader {
	t.Parallel()
	r := &reader{t: t, dir: t.TempDir(), edit: func(block string) string { return block }}
	lab.Check(t, os.CopyFS(filepath.Join(r.dir, "examples"), os.DirFS("../../examples")))
	cmd := exec.Command(lab.Program(t, "bash"), "/dev/fd/3")
	path := strings.Join(append(tools, os.Getenv("PATH")), ":")
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + path, "HOME=" + r.machine("first"), "GORACE=atexit_sleep_ms=0"}
	script, keys, err := os.Pipe()
	lab.Check(t, err)
	defer script.Close()
	cmd.ExtraFiles = []*os.File{script}
	r.shell, r.keys = lab.StartHere(t, cmd), keys
	t.Cleanup(func() {
		r.shell.Stop(syscall.SIGTERM)
		keys.Close()
	})
	r.paste(`trap 'kill $(jobs -p); wait' EXIT; trap 'echo "@exit $?"' ERR`)
	return r
}

// machine returns a new $HOME, whose farm has only the settings that keep it from reaching anything.
func (r *reader) machine(name string) string {
	user := filepath.Join(r.dir, name)
	lab.Check(r.t, os.MkdirAll(string(farmOf(user)), 0o700))
	lab.Check(r.t, os.WriteFile(farmOf(user).Config(), []byte(lab.Settings), 0o600))
	return user
}

func farmOf(user string) home.Dir { return home.Dir(filepath.Join(user, ".local/share/superfarm")) }

// paste runs some lines, and returns what came of them.
func (r *reader) paste(lines string) string {
	r.t.Helper()
	from := len(r.shell.Output())
	r.marks++
	mark := "@done " + strconv.Itoa(r.marks) + "."
	fmt.Fprintf(r.keys, "%s\necho %s\n", lines, mark)
	r.shell.AwaitOutput(r.t, mark)
	return r.shell.Output()[from:]
}

func (r *reader) follow(page string) {
	text, err := os.ReadFile("../../docs/" + page)
	lab.Check(r.t, err)
	var from int
	for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
		if block[1] == "text" {
			r.see(block[2], from)
			continue
		}
		from = len(r.shell.Output())
		for line := range strings.Lines(r.edit(block[2])) {
			out := r.paste(line)
			if fails := strings.Contains(line, "# exits with 1"); fails != strings.Contains(out, "@exit") || fails && !strings.Contains(out, "@exit 1\n") {
				r.t.Fatalf("%s: $ %s%s", page, line, out)
			}
			if line == "sf serve &\n" {
				r.see("Super Farm is serving …", from)
			}
		}
	}
	if r.marks < 10 {
		r.t.Errorf("%s has hardly a command", page)
	}
}

// see waits for each line of a page's output, in which … is any text.
func (r *reader) see(lines string, from int) {
	r.t.Helper()
	for line := range strings.Lines(lines) {
		pattern := regexp.MustCompile("(?m)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), "…", ".*") + "$")
		r.t.Logf("waiting for %q", line)
		r.shell.Await(r.t, func() bool { return pattern.MatchString(r.shell.Output()[from:]) })
	}
}

func TestTheGuideForQA(t *testing.T) {
	r := newReader(t)
	job := t.TempDir()
	r.edit = func(block string) string {
		if !strings.Contains(block, "SUPERFARM_URL") {
			return block
		}
		daemon, err := farmOf(filepath.Join(r.dir, "first")).ReadDaemonInfo()
		lab.Check(t, err)
		return "export HOME=" + job + "\n" + strings.ReplaceAll(block, "http://127.0.0.1:7700", daemon.URL)
	}
	r.follow("start-qa.md")
	for file, want := range map[string]string{"report/junit.xml": `tests="4" failures="1"`, "again/report.html": "painted black"} {
		if text, err := os.ReadFile(filepath.Join(r.dir, file)); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v)", file, want, err)
		}
	}
	if left, _ := os.ReadDir(job); len(left) > 0 {
		t.Errorf("the job's home has %v", left)
	}
}

func TestTheGuideForAgents(t *testing.T) {
	r := newReader(t, filepath.Dir(lab.MCPPython(t)))
	model := llmtest.Start(t, llmtest.Say(`{"action": "tap New note"}`), llmtest.Say(`{"action": "type {title} into Title"}`), llmtest.Say(`{"action": "tap Save"}`))
	r.edit = strings.NewReplacer("http://127.0.0.1:8080", model.URL).Replace
	r.follow("start-agents.md")
	if n := len(model.Chats()); n != 3 {
		t.Errorf("the model was asked %d times, and the Pilot's run has 3 actions", n)
	}
}

// withoutAHost runs what needs neither root, systemd nor Docker. Of the rest it has only the flags checked.
const withoutAHost = `sf() {
	case "$*" in
	"service start") command sf serve & until command sf ls; do sleep 0.1; done ;;
	"service stop") kill $!; wait $! ;;
	host* | doctor | service* | start* | stop* | "backup create"*) command sf "$@" --help ;;
	"vpn credentials"*) command sf "$@" --password-stdin <<<sesame ;;
	*) command sf "$@" <<<"correct horse" ;;
	esac
}`

func TestTheGuideForOperators(t *testing.T) {
	r := newReader(t)
	const profile = "client\ndev tun\nremote 192.0.2.1\nauth-user-pass\npeer-fingerprint AD:B0:95:D8:09:C8:36:45:12:A9:89:C8:90:09:CB:13:72:A6:AD:B0:95:D8:09:C8:36:45:12:A9:89:C8:90:09\n"
	lab.WriteFile(t, r.dir, "provider.zip", lab.Zip(t, zip.Store, "oslo.ovpn", profile))
	r.paste(withoutAHost)
	r.edit = func(block string) string {
		if strings.Contains(block, "-xf backups.tar") {
			return "sf service stop\nexport HOME=" + r.machine("second") + "\n" + block
		}
		return block
	}
	r.follow("start-operator.md")
}
