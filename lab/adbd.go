package lab

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
)

// adbdScript is process 1 of one device. Its arguments are the device's folder,
// its shell, and the command that starts adbd.
const adbdScript = `
mkdir -p "$1/data/local/tmp" "$1/sdcard"
mount --bind "$1/data" /data
mount --bind "$1/sdcard" /sdcard
[ -z "$2" ] || mount --bind "$2" /bin/sh
shift 2
cd /
"$@" &
read -r _
`

// Adbd is the real adbd, version 34, built for Linux: an unauthenticated root
// shell, which is why it runs only in a Namespace. It has its own processes,
// and its own /data/local/tmp and /sdcard in memory. Its programs are the machine's.
type Adbd struct {
	// Address reaches it from the test, through a relay on loopback.
	Address string
	// Inner is its own address, inside Namespace.
	Inner     string
	Namespace *Namespace

	t       testing.TB
	port    int
	stubs   string
	shell   string
	running *process
}

// An ADBDOption changes what ADBD starts.
type ADBDOption func(*Adbd)

// Stub puts a shell script first on the device's PATH, to play a program such as getprop.
func Stub(name, script string) ADBDOption { return func(d *Adbd) { d.Stub(name, script) } }

// Mksh makes Android's own shell the device's /bin/sh.
func Mksh(d *Adbd) { d.shell = Program(d.t, "mksh") }

// ADBD starts the real adbd in a Namespace of its own, for the length of the test.
func ADBD(t testing.TB, options ...ADBDOption) *Adbd {
	t.Helper()
	return NewNamespace(t).ADBD(t, options...)
}

// ADBD starts one more adbd in the namespace, which is quicker than making another.
func (n *Namespace) ADBD(t testing.TB, options ...ADBDOption) *Adbd {
	t.Helper()
	d := &Adbd{Namespace: n, t: t, port: n.freePort(t), stubs: t.TempDir()}
	d.Inner = loopback(d.port)
	for _, option := range options {
		option(d)
	}
	d.Address = relay(t, n, d.Inner)
	t.Cleanup(d.Stop)
	d.Start()
	return d
}

// Stub adds or replaces a program on the device's PATH.
func (d *Adbd) Stub(name, script string) {
	d.t.Helper()
	// A child forked while the file is open for writing would make it "busy"
	// to run, so another process writes it.
	cmd := here{}.Command("sh", "-ec", `printf '#!/bin/sh\n%s\n' "$2" >"$1~"; chmod 755 "$1~"; mv "$1~" "$1"`,
		"sh", filepath.Join(d.stubs, name), script)
	if output, err := cmd.CombinedOutput(); err != nil {
		d.t.Fatalf("write the stub %s: %v: %s", name, err, output)
	}
}

func (d *Adbd) folder() string { return "/.devices/" + strconv.Itoa(d.port) }

// Path returns where the test finds a file of the device's /data or /sdcard.
func (d *Adbd) Path(onDevice string) string {
	return filepath.Join("/proc", d.Namespace.pid, "root", d.folder(), onDevice)
}

// Start starts adbd again after Stop, with the same addresses and files.
func (d *Adbd) Start() {
	d.t.Helper()
	if d.running != nil {
		return
	}
	program, libraries := backport(d.t, "adbd")
	// As the script's background job, it and all its programs would ignore Ctrl-C.
	cmd := d.Namespace.Command("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
		"sh", "-ec", adbdScript, "sh", d.folder(), d.shell,
		"env", "-i", "--default-signal", "PATH="+d.stubs+":"+os.Getenv("PATH"), libraries, "ADBD_PORT="+strconv.Itoa(d.port), program)
	d.running = start(d.t, cmd)
	d.running.await(d.t, "adbd", func() bool { return answers(d.Namespace, d.Inner) })
}

// Stop kills adbd and all that it started. Address then hangs up on callers.
func (d *Adbd) Stop() {
	if d.running != nil {
		d.running.stop()
		d.running = nil
	}
}

// relay returns a loopback address that leads to an address in a namespace.
func relay(t testing.TB, n *Namespace, inner string) string {
	t.Helper()
	listener := listen(t)
	ctx, cancel := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		listener.Close()
		tasks.Wait()
	})
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either way, it is over
		to.Close()
	}
	tasks.Go(func() {
		for {
			outside, err := listener.Accept()
			if err != nil {
				return
			}
			inside, err := n.Dial(ctx, inner)
			if err != nil {
				outside.Close()
				continue
			}
			context.AfterFunc(ctx, func() { outside.Close(); inside.Close() })
			tasks.Go(func() { pass(inside, outside) })
			tasks.Go(func() { pass(outside, inside) })
		}
	})
	return listener.Addr().String()
}
