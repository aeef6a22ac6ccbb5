package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

var (
	ownEnv = os.Environ() // with the HOME that has Go's modules
	built  = sync.OnceValues(func() (string, error) {
		program := filepath.Join(os.TempDir(), "init") // ends with the enclosure
		cmd := exec.Command("go", "build", "-buildvcs=false", "-o", program, ".")
		cmd.Env = append(ownEnv, "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, out)
		}
		return program, nil
	})
	farmKey = sync.OnceValues(adb.GenerateKey)
	subnets atomic.Int32
)

func TestMain(m *testing.M) {
	lab.Enclose()
	dt.Main(m)
}

// container is a root folder and a network, which a veth joins to the enclosure's.
type container struct {
	t                *testing.T
	root, version    string
	wrapper          []string // runs in front of it
	net              *lab.Net
	link             string // the enclosure's end
	address, gateway string

	cmd    *exec.Cmd
	exited chan struct{}
}

func create(t *testing.T) *container {
	t.Helper()
	lab.Enclosed(t, "go", "unshare", "ip")
	c := &container{t: t, root: t.TempDir()}
	lab.Check(t, os.Link(dt.Must(built())(t), c.path("init")))
	lab.Check(t, os.Mkdir(c.path("proc"), 0o755))
	c.plugIn()
	return c
}

// plugIn gives it a new network.
func (c *container) plugIn() {
	n := subnets.Add(1)
	c.net, c.link = lab.NewNet(c.t), fmt.Sprint("lan", n)
	c.gateway, c.address = fmt.Sprintf("198.18.%d.1", n), fmt.Sprintf("198.18.%d.2", n)
	lab.Here(c.t).Sh(c.t, `ip link add $1 type veth peer name eth0 netns $2; ip addr add $3/24 dev $1; ip link set $1 up`, c.link, c.net.Path, c.gateway)
	c.net.Sh(c.t, `ip addr add $1/24 dev eth0; ip link set eth0 up; ip route add default via $2`, c.address, c.gateway)
}

func (c *container) path(name string) string { return filepath.Join(c.root, name) }

func (c *container) adbd() string { return net.JoinHostPort(c.address, "5555") }

func (c *container) start(args ...string) *container {
	c.t.Helper()
	log := dt.Must(os.Create(c.path("log")))(c.t)
	defer log.Close()
	argv := slices.Concat(c.wrapper, []string{"unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--root=" + c.root, "/init", "androidboot.hardware=redroid"}, args)
	cmd, exited := c.net.Command(argv[0], argv[1:]...), make(chan struct{})
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "STANDIN_ANDROID=" + cmp.Or(c.version, "13")}
	cmd.Stdout, cmd.Stderr = log, log
	lab.Check(c.t, cmd.Start())
	go func() {
		defer close(exited)
		_ = cmd.Wait() // exit reports the code
	}()
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		<-exited
	})
	c.cmd, c.exited = cmd, exited
	return c
}

// init returns the stand-in's own process.
func (c *container) init() *os.Process {
	var pid int
	dt.Must(fmt.Sscan(string(dt.Must(os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", c.cmd.Process.Pid)))(c.t)), &pid))(c.t)
	return dt.Must(os.FindProcess(pid))(c.t)
}

func (c *container) log() string { return string(dt.Must(os.ReadFile(c.path("log")))(c.t)) }

func (c *container) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

func (c *container) await(what string, ready func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if over := !c.running() || time.Now().After(deadline); ready() {
			return
		} else if over {
			c.t.Fatalf("never: %s\n%s", what, c.log())
		}
	}
}

func (c *container) awaitBoot() *container {
	c.t.Helper()
	c.await("it boots", func() bool { return strings.Contains(c.log(), "has booted") })
	return c
}

func (c *container) exit() int {
	c.t.Helper()
	c.await("it exits", func() bool { return !c.running() })
	return c.cmd.ProcessState.ExitCode()
}

// device returns the Android as soon as adbd lets the farm's key in.
func (c *container) device() (d *device.Device) {
	c.t.Helper()
	c.await("adbd answers", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
		defer cancel()
		conn, err := adb.Dial(ctx, c.adbd(), adb.Options{Keys: []*adb.Key{dt.Must(farmKey())(c.t)}})
		if err == nil {
			c.t.Cleanup(func() { conn.Close() })
			d = device.New(conn)
		}
		return err == nil
	})
	return d
}

// expect runs a line in the Android's shell, and compares all that it printed.
func expect(t *testing.T, d *device.Device, line, want string) {
	t.Helper()
	out := dt.Must(d.Run(t.Context(), device.Command{Argv: []string{"sh", "-c", line}}))(t)
	if got := strings.TrimSpace(string(out.Stdout) + string(out.Stderr)); got != want {
		t.Errorf("%s\n got: %q\nwant: %q", line, got, want)
	}
}
