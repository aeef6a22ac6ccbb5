package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/home"
)

const (
	startPatience = 2 * time.Minute
	startPoll     = 200 * time.Millisecond
)

// Service is the daemon as a unit of one user's systemd.
type Service struct {
	Machine host.Machine
	Run     Runner
	User    string
	// Unit is the path of the unit's file.
	Unit string
}

// ServiceStatus is what systemd and the daemon say of a Service.
type ServiceStatus struct {
	Unit      string `json:"unit"`
	Installed bool   `json:"installed"`
	Home      string `json:"home,omitempty"`
	Active    bool   `json:"active"`
	// State is systemd's, as in "active (running)".
	State   string `json:"state,omitempty"`
	Enabled bool   `json:"enabled"`
	// Linger says that it runs while its user is not signed in.
	Linger bool   `json:"linger"`
	PID    int    `json:"pid,omitempty"`
	URL    string `json:"url,omitempty"`
}

// UserService returns the service of the user who runs the program.
func UserService(user string) (Service, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return Service{}, fmt.Errorf("cannot find the folder of systemd's user units: %w", err)
	}
	// Unset after su, and then systemctl cannot find the user's manager.
	var env []string
	if os.Getenv("XDG_RUNTIME_DIR") == "" {
		env = []string{fmt.Sprint("XDG_RUNTIME_DIR=/run/user/", os.Getuid())}
	}
	return Service{
		Machine: host.This(),
		Run:     func(ctx context.Context, out io.Writer, argv ...string) error { return runIn(ctx, env, out, argv) },
		User:    user,
		Unit:    filepath.Join(dir, "systemd", "user", serviceName),
	}, nil
}

// farm returns the home that the unit in effect serves, and that unit's file: the
// user's own, or else the package's.
func (s Service) farm() (dir home.Dir, unit string, err error) {
	dir, err = s.ownFarm()
	if api.CodeOf(err) == api.CodeNotFound && s.Machine.Exists(packagedUnits+serviceName) {
		dir, err = home.Resolve(home.Default)
		return dir, packagedUnits + serviceName, err
	}
	return dir, s.Unit, err
}

// ownFarm returns the home of the unit that Install wrote.
func (s Service) ownFarm() (home.Dir, error) {
	text, err := os.ReadFile(s.Unit)
	if errors.Is(err, fs.ErrNotExist) {
		return "", api.Errorf(api.CodeNotFound, "the service is not installed; run `sf service install`")
	}
	if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(string(text), "\n"+homeKey+"=")
	quoted, _ := strconv.QuotedPrefix(rest)
	dir, err := strconv.Unquote(quoted)
	if err != nil {
		return "", api.Errorf(api.CodeConflict, "this sf did not write %s; move it away, and run `sf service install`", s.Unit)
	}
	return home.Dir(dir), nil
}

func (s Service) systemctl(ctx context.Context, out io.Writer, args ...string) error {
	err := s.Run(ctx, out, append([]string{"systemctl", "--user"}, args...)...)
	if err != nil && strings.Contains(err.Error(), "Failed to connect") {
		return api.Errorf(api.CodeUnavailable, "this user has no systemd of its own running; run `sudo loginctl enable-linger %s` and try again: %w", s.User, err)
	}
	return err
}

func (s Service) needSystemd() error {
	if !s.Machine.Exists("/run/systemd/system") {
		return api.Errorf(api.CodeUnavailable, "this machine does not run systemd; have its own service manager run `sf serve`")
	}
	return nil
}

// Install writes and enables the unit that runs program on a farm, with env added
// to its environment. It starts nothing.
func (s Service) Install(ctx context.Context, program string, farm home.Dir, env []string) (warnings []string, err error) {
	if err := s.needSystemd(); err != nil {
		return nil, err
	}
	switch before, err := s.ownFarm(); {
	case err == nil && before != farm:
		warnings = append(warnings, fmt.Sprintf("The service was that of %s. If it runs, it serves that farm until `sf service stop`.", before))
	case err != nil && api.CodeOf(err) != api.CodeNotFound:
		return nil, err
	}
	// First, since this starts the user's systemd if no session has.
	if !s.lingers() {
		if err := s.Run(ctx, nil, "loginctl", "--no-ask-password", "enable-linger", s.User); err != nil {
			warnings = append(warnings, fmt.Sprintf("The daemon will run only while you are signed in. Fix: sudo loginctl enable-linger %s", s.User))
		}
	}
	if err := os.MkdirAll(filepath.Dir(s.Unit), 0o700); err != nil {
		return warnings, err
	}
	if err := atomicfile.Write(s.Unit, []byte(serviceUnit(program, farm, env)), 0o644); err != nil {
		return warnings, err
	}
	if err := s.systemctl(ctx, nil, "daemon-reload"); err != nil {
		return warnings, err
	}
	return warnings, s.systemctl(ctx, nil, "enable", serviceName)
}

func (s Service) lingers() bool { return s.Machine.Exists("/var/lib/systemd/linger/" + s.User) }

// Status is no error for a service that is not installed.
func (s Service) Status(ctx context.Context) (ServiceStatus, error) {
	farm, unit, err := s.farm()
	status := ServiceStatus{Unit: unit, Linger: s.lingers()}
	if api.CodeOf(err) == api.CodeNotFound {
		return status, nil
	}
	if err != nil {
		return status, err
	}
	status.Installed, status.Home = true, string(farm)
	if err := s.needSystemd(); err != nil {
		return status, err
	}
	var shown strings.Builder
	if err := s.systemctl(ctx, &shown, "show", "--property=ActiveState,SubState,UnitFileState,MainPID", serviceName); err != nil {
		return status, err
	}
	property := map[string]string{}
	for line := range strings.FieldsSeq(shown.String()) {
		key, value, _ := strings.Cut(line, "=")
		property[key] = value
	}
	status.Active, status.Enabled = property["ActiveState"] == "active", property["UnitFileState"] == "enabled"
	status.State = fmt.Sprintf("%s (%s)", property["ActiveState"], property["SubState"])
	status.PID, _ = strconv.Atoi(property["MainPID"])
	if info, err := farm.ReadDaemonInfo(); err == nil && status.Active && info.PID == status.PID {
		status.URL = info.URL
	}
	return status, nil
}

// Start starts the daemon, and waits until it listens.
func (s Service) Start(ctx context.Context) (ServiceStatus, error) {
	farm, _, err := s.farm()
	if err != nil {
		return ServiceStatus{}, err
	}
	status, err := s.Status(ctx)
	if err != nil || status.URL != "" {
		return status, err
	}
	if !status.Active && farm.DaemonRunning() {
		return status, api.Errorf(api.CodeConflict, "a daemon that is not the service's is running for %s; stop it first, which leaves its Androids running", farm)
	}
	if err := s.systemctl(ctx, nil, "start", serviceName); err != nil {
		return status, err
	}
	for deadline := time.Now().Add(startPatience); time.Now().Before(deadline); time.Sleep(startPoll) {
		if status, err = s.Status(ctx); err != nil || status.URL != "" {
			return status, err
		}
		if !status.Active {
			return status, api.Errorf(api.CodeUnavailable, "the daemon ended as it started, and systemd keeps trying until `sf service stop`; `sf service logs` says why")
		}
	}
	return status, api.Errorf(api.CodeTimeout, "the daemon runs but does not listen yet; see `sf service logs`")
}

// Stop stops the daemon and nothing that it started.
func (s Service) Stop(ctx context.Context) (ServiceStatus, error) {
	if _, _, err := s.farm(); err != nil {
		return ServiceStatus{}, err
	}
	if err := s.needSystemd(); err != nil {
		return ServiceStatus{}, err
	}
	if err := s.systemctl(ctx, nil, "stop", serviceName); err != nil {
		return ServiceStatus{}, err
	}
	return s.Status(ctx)
}

// Logs writes the last lines of the unit's journal, and with follow all later ones.
func (s Service) Logs(ctx context.Context, out io.Writer, lines int, follow bool) error {
	if err := s.needSystemd(); err != nil {
		return err
	}
	argv := []string{"journalctl", "--user-unit", serviceName, "--no-pager", "--quiet", "--lines", strconv.Itoa(lines)}
	if follow {
		argv = append(argv, "--follow")
	}
	return s.Run(ctx, out, argv...)
}
