//go:build unix

package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

var oddNames = []string{"plain", "a b", "100%h", `say "hi"`, "it's", `back\slash\`, "$HOME ${x}", "a=b'c", "é 東京", "x ; y", "st*r", "two\nlines"}

// verify has the real systemd load a unit, and returns the command that it read.
func verify(t *testing.T, name, unit string) (argv []string, err error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(unit), 0o644); err != nil {
		t.Fatal(err)
	}
	analyze := func(level string) (string, error) {
		cmd := exec.CommandContext(t.Context(), lab.Program(t, "systemd-analyze"), "verify", "--man=no", "--generators=no", "--recursive-errors=no", file)
		cmd.Env = append(os.Environ(), "SYSTEMD_LOG_LEVEL="+level)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := analyze("info"); err != nil || strings.Contains(out, name) {
		return nil, errors.Join(errors.New(out), err)
	}
	dump, _ := analyze("debug")
	_, line, _ := strings.Cut(dump, "Command Line: ")
	line, _, _ = strings.Cut(line, "\n")
	if argv, err = shell.Fields(line, nil); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	for i, arg := range argv {
		argv[i] = strings.NewReplacer("$$", "$", `\n`, "\n").Replace(arg) // the first is undone only as it runs
	}
	return argv, nil
}

func TestSystemdReadsPathsAsText(t *testing.T) {
	for _, name := range oddNames {
		dir := filepath.Join(t.TempDir(), name)
		program := filepath.Join(dir, "sf")
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(program, nil, 0o755)); err != nil {
			t.Fatal(err)
		}
		argv, err := verify(t, serviceName, serviceUnit(program, home.Dir(dir), []string{"PATH=" + dir}))
		if want := []string{program, "serve", "--home", dir}; err != nil || !slices.Equal(argv[max(0, len(argv)-4):], want) {
			t.Errorf("%q: got %q, %v", name, argv, err)
		}
	}
	if _, err := verify(t, serviceName, serviceUnit("/bin/true", "/srv/sf", nil)+"Wanted=typo\n"); err == nil {
		t.Error("systemd takes any unit")
	}
}

func TestSystemdReadsTheBootUnit(t *testing.T) {
	settings := everything()
	settings.SocketDir = `/run/100%h $HOME "x"`
	argv, err := verify(t, filepath.Base(BootUnit), strings.Replace(bootUnit(settings), bootProgram, "/bin/true", 1))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := ParseSettings(argv[len(argv)-1]); got != settings || err != nil {
		t.Errorf("%q gave %v, %v", argv, got, err)
	}
}

// service returns one whose systemd shows each of the states in turn.
func (r *rig) service(states ...string) Service {
	return Service{Machine: r.Machine, User: "ann", Unit: r.Path("/home/ann/" + serviceName), Run: func(ctx context.Context, out io.Writer, argv ...string) error {
		if !slices.Contains(argv, "show") {
			return r.run(ctx, out, argv...)
		}
		fmt.Fprintf(out, "MainPID=42\nActiveState=%s\nUnitFileState=enabled\n", states[0])
		states = states[min(1, len(states)-1):]
		return nil
	}}
}

func TestInstall(t *testing.T) {
	r := debian(t, nil)
	s := r.service("inactive")
	if status, err := s.Status(t.Context()); status.Installed || err != nil {
		t.Errorf("before: %+v, %v", status, err)
	}
	for i, name := range oddNames {
		warnings, err := s.Install(t.Context(), "/bin/sf", home.Dir("/"+name), nil)
		r.must(err)
		if status, err := s.Status(t.Context()); status.Home != "/"+name || err != nil {
			t.Errorf("got %+v, %v", status, err)
		}
		if replaced := len(warnings) == 1 && strings.Contains(warnings[0], "was that of"); replaced != (i > 0) {
			t.Errorf("%s: warned %q", name, warnings)
		}
	}
	want := []string{"loginctl --no-ask-password enable-linger ann", "systemctl --user daemon-reload", "systemctl --user enable superfarm.service"}
	if !slices.Equal(r.commands[:3], want) {
		t.Errorf("ran %q", r.commands[:3])
	}
}

func TestThePackagesUnitServesUntilOneIsInstalled(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	t.Setenv(home.EnvVar, "/not/what/systemd/has")
	s := debian(t, PackagedUnits()).service("active")
	if status, err := s.Stop(t.Context()); !status.Installed || status.Home != "/home/ann/.local/share/superfarm" || status.Unit != "/usr/lib/systemd/user/superfarm.service" || err != nil {
		t.Errorf("got %+v, %v", status, err)
	}
	_, err := s.Install(t.Context(), "/bin/sf", "/srv/sf", nil)
	lab.Check(t, err)
	if status, err := s.Status(t.Context()); status.Home != "/srv/sf" || status.Unit != s.Unit || err != nil {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestInstallSaysHowToLinger(t *testing.T) {
	r := debian(t, nil)
	r.failing = "loginctl"
	warnings, err := r.service().Install(t.Context(), "/bin/sf", "/srv/sf", nil)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "sudo loginctl enable-linger ann") {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestInstallRefuses(t *testing.T) {
	for code, files := range map[api.Code]map[string]string{
		api.CodeConflict:    {"/home/ann/" + serviceName: "[Service]\nExecStart=/bin/mine"},
		api.CodeUnavailable: {"/run/systemd": gone},
	} {
		r := debian(t, files)
		_, err := r.service().Install(t.Context(), "/bin/sf", "/srv/sf", nil)
		if api.CodeOf(err) != code || r.commands != nil || strings.Contains(r.Text("/home/ann/"+serviceName), "/srv/sf") {
			t.Errorf("want %s, got %v after %q", code, err, r.commands)
		}
	}
}

func TestStart(t *testing.T) {
	r := debian(t, nil)
	farm := home.Dir(r.Path("/srv/sf"))
	start := func(want api.Code, states ...string) ServiceStatus {
		t.Helper()
		status, err := r.service(states...).Start(t.Context())
		if (err == nil) != (want == "") || err != nil && api.CodeOf(err) != want {
			t.Errorf("through %q: got %v, want %q", states, err, want)
		}
		return status
	}
	start(api.CodeNotFound)
	_, err := r.service().Install(t.Context(), "/bin/sf", farm, nil)
	r.must(err)

	r.must(farm.WriteDaemonInfo(home.DaemonInfo{URL: "http://killed", PID: 7}))
	start(api.CodeUnavailable, "inactive", "active", "activating")

	r.must(farm.WriteDaemonInfo(home.DaemonInfo{URL: "http://new", PID: 42}))
	if status := start("", "inactive", "active"); status.URL != "http://new" {
		t.Errorf("got %+v", status)
	}

	release, err := farm.Lock()
	r.must(err)
	defer release()
	start(api.CodeConflict, "inactive")
}

func TestRunPassesWordsAndReportsComplaints(t *testing.T) {
	var out strings.Builder
	if err := Run(t.Context(), &out, "echo", "$HOME;", "*"); err != nil || out.String() != "$HOME; *\n" {
		t.Errorf("got %q, %v", &out, err)
	}
	if err := Run(t.Context(), nil, "ls", "/no/such/file"); err == nil || !strings.Contains(err.Error(), "/no/such/file") {
		t.Errorf("got %v", err)
	}
}
