package lab

import (
	"context"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
)

// outerScript runs in a network namespace that exists only to be the parent of
// the real one. vsock ignores namespaces unless their parent says otherwise,
// and the machine's own setting is not ours to change.
const outerScript = `
mode=/proc/sys/net/vsock/child_ns_mode
[ -e $mode ] || { echo "this kernel has no net.vsock.child_ns_mode, so vsock cannot be confined"; exit 1; }
echo local >$mode
[ "$(cat $mode)" = local ] || { echo "net.vsock.child_ns_mode did not become local"; exit 1; }
exec unshare --net --mount --pid --fork --kill-child sh -ec "$1" sh "$2"
`

// innerScript is process 1 of the namespace. It moves to a root in memory that
// shows the machine's folders, so that /data and /sdcard can be added to it.
const innerScript = `
[ "$(cat /proc/sys/net/vsock/ns_mode)" = local ] || { echo "vsock is not local to the namespace"; exit 1; }
read -r pid _ </proc/self/stat
ip link set lo up
mount -t tmpfs -o mode=755 lab "$1"
mount --make-unbindable "$1"
cd "$1"
mkdir proc data sdcard .devices .old
for path in /*; do
	if [ -e ".$path" ]; then continue
	elif [ -L "$path" ]; then cp -P "$path" .
	elif [ -d "$path" ]; then mkdir ".$path"; mount --rbind "$path" ".$path"
	fi
done
mount --make-private .
mount -t proc proc proc
pivot_root . .old
umount -l /.old
echo "ready $pid"
cat >/dev/null
`

// Namespace is a closed place for programs that must not be reachable: a
// network with only loopback, a vsock space of its own, and its own processes
// and mounts. All that runs in it dies with the test, even after kill -9.
//
// It guards against connections, not against its programs: they run as root
// and can write to the machine's folders.
type Namespace struct {
	pid   string // of its process 1, as the test sees it
	ports atomic.Int32
}

// NewNamespace makes a Namespace for the length of the test. If it cannot be
// closed off in every respect, the rig is Missing.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		Missing(t, "a closed namespace needs root on Linux")
	}
	handOver(t)
	for _, name := range []string{"unshare", "nsenter", "ip", "mount", "pivot_root"} {
		Program(t, name)
	}
	holder := start(t, exec.Command("unshare", "--net", "sh", "-ec", outerScript, "sh", innerScript, t.TempDir()))
	t.Cleanup(holder.stop)
	ready := regexp.MustCompile(`ready (\d+)\n`)
	if !holder.becomes(func() bool { return ready.MatchString(holder.output()) }) {
		Missing(t, "no closed namespace: %s", holder.output())
	}
	return &Namespace{pid: ready.FindStringSubmatch(holder.output())[1]}
}

// Command returns a command that runs inside the namespace. Killing its process
// kills only the nsenter in front of it; the rest ends with the test.
//
// It ignores no signal, even if the test does, as under nohup: adbd ends a
// command with SIGHUP.
func (n *Namespace) Command(name string, args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--target", n.pid, "--net", "--mount", "--pid", "--wd=.", "--", "env", "--default-signal", name}, args...)...)
}

// Dial connects to a numeric TCP address inside the namespace, with no relay.
func (n *Namespace) Dial(ctx context.Context, address string) (conn net.Conn, err error) {
	err = inNetwork("/proc/"+n.pid+"/ns/net", func() error {
		conn, err = here{}.Dial(ctx, address)
		return err
	})
	return conn, err
}

// ADBServer starts an adb server inside the namespace. It reaches an Adbd there
// at its Inner address.
func (n *Namespace) ADBServer(t testing.TB, options ...ADBOption) *ADB {
	t.Helper()
	return startADB(t, n, options)
}

// freePort counts up from above the ports of emulators and below ephemeral ones.
func (n *Namespace) freePort(testing.TB) int { return 20000 + int(n.ports.Add(1)) }

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
