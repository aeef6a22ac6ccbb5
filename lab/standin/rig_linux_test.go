package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/lab"
)

var (
	scratch string
	built   = sync.OnceValue(func() error {
		cmd := exec.Command("go", "build", "-o", filepath.Join(scratch, "init"), ".")
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	})
	farmKey = sync.OnceValues(adb.GenerateKey)
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "standin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// containerScript runs in a new network namespace, which it joins to the closed
// one around it by a veth, as Docker would.
const containerScript = `
root=$1 n=$2 before=$3
shift 3
echo $$ >"$root/pid"
ip link set lo up
ip link add eth0 type veth peer name lan$n netns 1
nsenter -t 1 -n sh -ec "ip addr add 192.0.2.$((4*n+1))/30 dev lan$n; ip link set lan$n up"
ip addr add 192.0.2.$((4*n+2))/30 dev eth0
ip link set eth0 up
ip route add default via 192.0.2.$((4*n+1))
run="unshare --pid --fork --kill-child --mount-proc --root=$root /init androidboot.hardware=redroid"
eval "$before"
exec $run "$@"
`

// host is a closed namespace in which stand-ins run.
type host struct {
	*lab.Namespace
	started int
}

func newHost(t *testing.T) *host {
	t.Helper()
	h := &host{Namespace: lab.NewNamespace(t)}
	if err := built(); err != nil {
		t.Fatal(err)
	}
	return h
}

// image is what a container starts from.
type image struct {
	root    string
	version string
	before  string // a script to run in its network namespace first
}

func newImage(t *testing.T) image {
	t.Helper()
	root := t.TempDir()
	must(t, exec.Command("sh", "-ec", `cd "$1"; mkdir proc data; ln "$2" init || cp "$2" init`, "sh", root, filepath.Join(scratch, "init")))
	return image{root: root}
}

type container struct {
	image
	host             *host
	address, gateway string
	cmd              *exec.Cmd
	exited           chan struct{}
}

func (h *host) start(t *testing.T, img image, args ...string) *container {
	t.Helper()
	n := h.started
	h.started++
	c := &container{image: img, host: h, exited: make(chan struct{}), gateway: fmt.Sprint("192.0.2.", 4*n+1), address: fmt.Sprintf("192.0.2.%d:5555", 4*n+2)}
	log, err := os.Create(filepath.Join(img.root, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	c.cmd = h.Command("unshare", append([]string{"--net", "sh", "-ec", containerScript, "sh", img.root, fmt.Sprint(n), img.before}, args...)...)
	c.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "STANDIN_ANDROID=" + cmp.Or(img.version, "13")}
	c.cmd.Stdout, c.cmd.Stderr = log, log
	if err := c.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(c.exited)
		_ = c.cmd.Wait() // exit reports the code
	}()
	return c
}

func (c *container) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(c.root, name))
	return strings.TrimSpace(string(text))
}

// inside runs a script of the machine's in the container's network, with $init its process 1.
func (c *container) inside(t *testing.T, script string) string {
	t.Helper()
	pid := c.read("pid")
	return must(t, c.host.Command("nsenter", "-t", pid, "-n", "sh", "-ec", `init=$(tr -d ' ' </proc/$1/task/$1/children); `+script, "sh", pid))
}

func (c *container) await(t *testing.T, what string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		over := !c.running() || time.Now().After(deadline)
		if ready() {
			return
		} else if over {
			t.Fatalf("never: %s\n%s", what, c.read("log"))
		}
	}
}

func (c *container) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

func (c *container) awaitLog(t *testing.T, text string) {
	t.Helper()
	c.await(t, text, func() bool { return strings.Contains(c.read("log"), text) })
}

func (c *container) exit(t *testing.T) int {
	t.Helper()
	c.await(t, "it exits", func() bool { return !c.running() })
	return c.cmd.ProcessState.ExitCode()
}

func (c *container) connect(ctx context.Context) (adb.Conn, error) {
	key, err := farmKey()
	if err != nil {
		return nil, err
	}
	socket, err := c.host.Dial(ctx, c.address)
	if err != nil {
		return nil, err
	}
	return adb.Connect(ctx, socket, adb.Options{Keys: []*adb.Key{key}})
}

// device returns the Android as soon as adbd answers.
func (c *container) device(t *testing.T) *device.Device {
	t.Helper()
	var d *device.Device
	c.await(t, "adbd answers", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		conn, err := c.connect(ctx)
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			d = device.New(conn)
		}
		return err == nil
	})
	return d
}

func (c *container) booted(t *testing.T) *device.Device {
	t.Helper()
	c.awaitLog(t, "has booted")
	return c.device(t)
}

// sh returns all that a line of the Android's shell printed.
func sh(t *testing.T, d *device.Device, line string) string {
	t.Helper()
	out, err := d.Run(t.Context(), device.Command{Argv: []string{"sh", "-c", line}})
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return strings.TrimSpace(string(out.Stdout) + string(out.Stderr))
}

func must(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return strings.TrimSpace(string(out))
}
