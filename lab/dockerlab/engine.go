// Package dockerlab runs a real Docker Engine inside the enclosure (see
// [lab.Enclose]), with images made from this machine's own files.
package dockerlab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/lab"
)

// User is the id of a user who is not root, and of a group, that may use every Engine.
const User = 4242

// Engine is a running dockerd, and a client of it.
type Engine struct {
	*client.Client
	// Socket is the path of its socket, and Host the same as docker.host takes it.
	Socket, Host string
	// Net is its network: the host, as its containers see it.
	Net *lab.Net
	// Data is the folder of its images and volumes.
	Data string

	dir, cgroup string
	dockerd     *lab.Process
	mu          sync.Mutex
	stocked     map[string]bool
}

var shared struct {
	sync.Mutex
	engine *Engine
}

// Shared returns the one engine of the enclosure's own network, which lasts as
// long as the enclosure. A test must leave it running, and others' containers alone.
func Shared(t testing.TB) *Engine {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.engine == nil {
		shared.engine = start(lab.Lasting(t), lab.Here(t))
	}
	return shared.engine
}

// Private starts an engine for one test, with a network and a disk of its own.
func Private(t testing.TB) *Engine {
	t.Helper()
	e := start(t, lab.NewNet(t))
	t.Cleanup(func() {
		e.Stop()
		e.Net.Sh(t, "umount --lazy $1", e.Data)
	})
	return e
}

var engines atomic.Int32

func start(t testing.TB, where *lab.Net) *Engine {
	t.Helper()
	lab.Enclosed(t, "dockerd", "docker", "iptables")
	dir := lab.OpenDir(t)
	e := &Engine{
		Socket: filepath.Join(dir, "docker.sock"), Data: filepath.Join(dir, "data"), Net: where,
		dir: dir, cgroup: fmt.Sprint(lab.Cgroup(t), "/", engines.Add(1)), stocked: map[string]bool{},
	}
	e.Host = "unix://" + e.Socket
	where.Sh(t, "mkdir $1; mount -t tmpfs -o mode=710 docker $1", e.Data)
	var err error
	// The shared engine's idle connections would outlast the tests, as goroutines.
	e.Client, err = client.New(client.WithHost(e.Host), client.WithHTTPHeaders(map[string]string{"Connection": "close"}))
	lab.Check(t, err)
	e.Start(t)
	return e
}

// Start starts an engine that was stopped or killed, and waits until it answers.
func (e *Engine) Start(t testing.TB) {
	t.Helper()
	e.dockerd = lab.Start(lab.Lasting(t), e.Net.Command("dockerd",
		"--config-file", lab.WriteFile(t, e.dir, "daemon.json", "{}"), // not the machine's own
		"--host", e.Host, "--group", strconv.Itoa(User), "--pidfile", filepath.Join(e.dir, "pid"),
		"--data-root", e.Data, "--exec-root", filepath.Join(e.dir, "exec"),
		"--cgroup-parent", e.cgroup, "--exec-opt", "native.cgroupdriver=cgroupfs", "--shutdown-timeout", "1",
		"--bip", "172.17.0.1/24", "--default-address-pool", "base=172.18.0.0/16,size=24"))
	e.dockerd.AwaitOutput(t, "API listen on")
	_, err := e.Ping(context.Background(), client.PingOptions{NegotiateAPIVersion: true})
	lab.Check(t, err)
}

// Stop stops the engine as systemctl would, and its containers with it.
func (e *Engine) Stop() { e.dockerd.Stop(syscall.SIGTERM) }

// Kill ends dockerd as kill -9 does. Its containers run on until it starts again.
func (e *Engine) Kill() { e.dockerd.Kill() }

// Log returns what dockerd has printed since it last started.
func (e *Engine) Log() string { return e.dockerd.Output() }

// ShrinkDisk leaves a private engine's disk with so many bytes free, until the result is called.
func (e *Engine) ShrinkDisk(t testing.TB, free int) (undo func()) {
	t.Helper()
	e.Net.Sh(t, `mount -o remount,size=$(($(df -B1 --output=used $1 | tail -n 1) + $2)) $1`, e.Data, strconv.Itoa(free))
	return func() { e.Net.Sh(t, "mount -o remount,size=50% $1", e.Data) }
}

// Command returns a command of the real docker program.
func (e *Engine) Command(args ...string) *exec.Cmd {
	cmd := exec.Command("docker", args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.dir, "DOCKER_HOST=" + e.Host}
	return cmd
}

// Docker runs a Command that must succeed, and returns what it printed.
func (e *Engine) Docker(t testing.TB, args ...string) string {
	t.Helper()
	output, err := e.Command(args...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

// PID returns the id of a running container's first process.
func (e *Engine) PID(t testing.TB, container string) int {
	t.Helper()
	found, err := e.ContainerInspect(context.Background(), container, client.ContainerInspectOptions{})
	lab.Check(t, err)
	if found.Container.State.Pid == 0 {
		t.Fatalf("%s is %s", container, found.Container.State.Status)
	}
	return found.Container.State.Pid
}

// NetOf returns the network that `docker exec` would join in a running container.
func (e *Engine) NetOf(t testing.TB, container string) *lab.Net {
	t.Helper()
	return lab.NetOf(t, e.PID(t, container))
}
