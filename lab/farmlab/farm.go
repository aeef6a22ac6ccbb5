// Package farmlab runs the built sf as a user would: `sf serve`, by a user who is
// not root, on a real Docker Engine whose only way out is into a closed WAN.
package farmlab

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/wan"
)

// Farm is a daemontest.Farm whose daemon is the built program. Farms on one
// engine have their own names, subnets and WAN, so their tests can be parallel.
type Farm struct {
	*daemontest.Farm
	Engine *dockerlab.Engine
	// WAN gets all that leaves the engine's network from Pool.
	WAN *wan.WAN
	// Prefix and Pool are the settings docker.name_prefix and docker.subnet_pool.
	Prefix string
	Pool   netip.Prefix
	// Dir is the user's own folder, where commands run.
	Dir string
	// Program is the sf that Serve and Command run.
	Program string
	// Daemon is the process that Serve last started.
	Daemon *lab.Process

	t, owner testing.TB // as in daemontest.Farm
}

var farms atomic.Int32

// Start is New on the shared engine, and Serve.
func Start(t testing.TB, settings ...string) *Farm {
	t.Helper()
	f := New(t, dockerlab.Shared(t), settings...)
	f.Serve()
	return f
}

// New makes a home with settings given as "key=value", gives the engine the
// stand-in and a sidecar's base, and starts nothing. When the test ends, all
// that the farm made in Docker is removed.
func New(t testing.TB, engine *dockerlab.Engine, settings ...string) *Farm {
	t.Helper()
	n := farms.Add(1)
	f := &Farm{
		Engine: engine, Prefix: fmt.Sprint("farm", n), Pool: netip.MustParsePrefix(fmt.Sprintf("10.%d.0.0/16", 20+n%200)),
		Dir: lab.OpenDir(t), Program: lab.Built(t, lab.SF), t: t, owner: t,
	}
	f.WAN = wan.Join(t, engine.Net, f.Pool)
	engine.Android(t, "13")
	f.Farm = daemontest.New(within{t, filepath.Join(f.Dir, "farm")},
		"docker.host="+engine.Host, "docker.privileged=false", "docker.sidecar_base="+engine.SidecarBase(t),
		"docker.name_prefix="+f.Prefix, "docker.subnet_pool="+f.Pool.String(),
		"network.dns="+wan.DNS, "network.vpn.public_ip_url="+wan.AddressURL,
		"gpu.mode=software", "resources.cpus=0", "performance.start_stagger_seconds=0", "performance.memory_guard_mb=0")
	f.Set(settings...)
	t.Cleanup(f.clear)
	return f
}

// within is a test whose temporary folder is given.
type within struct {
	testing.TB
	dir string
}

func (w within) TempDir() string { return w.dir }

// Use sends the farm's failures to a subtest, until the result is called.
func (f *Farm) Use(subtest testing.TB) (undo func()) {
	f.t = subtest
	inner := f.Farm.Use(subtest)
	return func() {
		f.t = f.owner
		inner()
	}
}

// Set edits config.yaml, as `sf config set` does. The file belongs to root for an
// instant, so change the settings of a running daemon with Run.
func (f *Farm) Set(settings ...string) {
	f.t.Helper()
	f.Farm.Set(settings...)
	f.Own()
}

// Own gives the user all that the test has put in Dir.
func (f *Farm) Own() {
	_ = filepath.WalkDir(f.Dir, func(path string, _ fs.DirEntry, _ error) error {
		_ = os.Lchown(path, dockerlab.User, dockerlab.User) // the daemon may have removed it
		return nil
	})
}

// WriteFile writes a file in Dir for the user, and returns its path.
func (f *Farm) WriteFile(name, text string) string {
	f.t.Helper()
	defer f.Own()
	return lab.WriteFile(f.t, f.Dir, name, text)
}

// Serve starts the daemon and connects the client. Halt then stops it with SIGTERM.
func (f *Farm) Serve() {
	f.t.Helper()
	daemon := lab.Start(lab.Lasting(f.t), f.Command("serve"))
	f.Daemon, f.Halt = daemon, func() { daemon.Stop(syscall.SIGTERM) }
	daemon.AwaitOutput(f.t, "Super Farm is serving")
	transport := client.NewTransport()
	transport.DialContext = f.Engine.Net.DialContext
	f.Token = daemontest.Must(f.Home.ReadToken())(f.t)
	f.Client = daemontest.Must(client.New(daemontest.Must(f.Home.ReadDaemonInfo())(f.t).URL, f.Token,
		client.WithHTTPClient(&http.Client{Transport: transport}), client.WithPatience(3*time.Minute)))(f.t)
	f.owner.Cleanup(f.Close)
}

// Spawn is Serve: the daemon is always a process of its own.
func (f *Farm) Spawn() { f.Serve() }

// Kill ends the daemon as kill -9 does.
func (f *Farm) Kill() { f.Daemon.Kill() }

// Restarted stops the daemon, if it runs, and serves again.
func (f *Farm) Restarted() {
	f.t.Helper()
	f.Halt()
	f.Serve()
}

// AsUser returns a command that the farm's user runs in Dir, with sf on PATH.
func (f *Farm) AsUser(name string, args ...string) *exec.Cmd {
	user := strconv.Itoa(dockerlab.User)
	cmd := f.Engine.Net.Command("setpriv", append([]string{"--reuid", user, "--regid", user, "--clear-groups", name}, args...)...)
	cmd.Dir = f.Dir
	cmd.Env = []string{
		"PATH=" + filepath.Dir(f.Program) + ":/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + f.Dir, "TMPDIR=" + os.TempDir(),
		"SUPERFARM_HOME=" + string(f.Home), "DOCKER_HOST=" + f.Engine.Host,
	}
	return cmd
}

// Command returns an sf command of the farm's user.
func (f *Farm) Command(args ...string) *exec.Cmd { return f.AsUser(f.Program, args...) }

// Try runs a Command, and returns what it printed on both outputs and its exit code.
func (f *Farm) Try(args ...string) (output string, code int) {
	cmd := f.Command(args...)
	printed, _ := cmd.CombinedOutput()
	return string(printed), cmd.ProcessState.ExitCode()
}

// Run runs a Command that must succeed, and returns its standard output.
func (f *Farm) Run(args ...string) string {
	f.t.Helper()
	cmd, problems := f.Command(args...), new(bytes.Buffer)
	cmd.Stderr = problems
	output, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("sf %s: %v\n%s%s", strings.Join(args, " "), err, output, problems)
	}
	return string(output)
}

// AddProfile imports a VPN profile, such as a wan.VPN's, under a name.
func (f *Farm) AddProfile(name, profile string) {
	f.t.Helper()
	suffix := ".ovpn"
	if strings.HasPrefix(profile, "[Interface]") {
		suffix = ".conf"
	}
	daemontest.Must(f.ImportProfiles(context.Background(), daemontest.File(name+suffix, profile), true))(f.t)
}

// List returns the names of the farm's things of a kind in Docker: "container", "volume" or "network".
func (f *Farm) List(kind string) []string {
	f.t.Helper()
	args := []string{kind, "ls", "--filter", "label=io.superfarm.farm=" + f.Prefix, "--format"}
	if kind == "container" {
		return strings.Fields(f.Engine.Docker(f.t, append(args, "{{.Names}}", "--all")...))
	}
	return strings.Fields(f.Engine.Docker(f.t, append(args, "{{.Name}}")...))
}

func (f *Farm) clear() {
	f.t = f.owner
	if f.Daemon == nil {
		return
	}
	f.Kill()
	if f.t.Failed() {
		log, _ := os.ReadFile(filepath.Join(f.Home.Logs(), "daemon.log"))
		f.t.Logf("the daemon's output:\n%s\nits log:\n%s", tail([]byte(f.Daemon.Output())), tail(log))
	}
	if f.Engine.Command("version").Run() != nil {
		return // the test stopped it
	}
	for _, name := range f.List("container") {
		if f.t.Failed() {
			log, _ := f.Engine.Command("logs", name).CombinedOutput()
			f.t.Logf("the log of %s:\n%s", name, tail(log))
		}
	}
	for _, remove := range [][]string{{"container", "rm", "--force"}, {"volume", "rm"}, {"network", "rm"}} {
		for names := range slices.Chunk(f.List(remove[0]), removedAtOnce) {
			if !returns(f.Engine.Command(append(remove, names...)...)) {
				f.t.Logf("docker %s did not return", remove)
				return
			}
		}
	}
}

// Docker 20.10 may never answer when it is told to remove dozens of running containers at once.
const (
	removedAtOnce  = 8
	removePatience = 30 * time.Second
)

// returns reports whether a removal ended by itself, well or not. What stays ends with the enclosure.
func returns(cmd *exec.Cmd) bool {
	if cmd.Start() != nil {
		return false
	}
	impatience := time.AfterFunc(removePatience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait()
	return impatience.Stop()
}

func tail(log []byte) []byte { return log[max(0, len(log)-6<<10):] }
