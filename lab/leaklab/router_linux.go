package leaklab

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// Scripts that break a namespace.
const (
	FlushFirewall = "nft flush ruleset\n"
	FlushRouting  = "ip -4 rule flush; ip -6 rule flush; ip -4 route flush table main\n"
	// OpenRouting sends everything to the host, whose address and hardware address it takes.
	OpenRouting = `
		echo 1 >/proc/sys/net/ipv6/conf/all/forwarding; echo 0 >/proc/sys/net/ipv6/conf/all/disable_ipv6
		ip -6 neigh replace fe80::1 lladdr $2 dev uplink0
		ip -4 route replace default via $1 dev uplink0 onlink; ip -6 route replace default via fe80::1 dev uplink0
		ip -4 rule add pref 1 lookup main; ip -6 rule add pref 1 lookup main
	`
)

// Router is the private namespace of a sidecar.
type Router struct {
	*lab.Net
	PID int
}

// RouterOf returns that of the sidecar with a process id.
func RouterOf(t *testing.T, pid int) Router {
	t.Helper()
	outer := daemontest.Must(os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid)))(t)
	for _, task := range daemontest.Must(os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)))(t) {
		file := fmt.Sprintf("/proc/%d/task/%s/ns/net", pid, task.Name())
		if inner, err := os.Readlink(file); err == nil && inner != outer {
			// It is not held open, which would keep its links after the sidecar's death.
			return Router{Net: &lab.Net{Path: file}, PID: pid}
		}
	}
	t.Fatalf("process %d has no namespace of its own", pid)
	return Router{}
}

// Link returns one of its interfaces.
func (r Router) Link(t *testing.T, name string) (link *net.Interface) {
	t.Helper()
	lab.Check(t, r.Do(func() (err error) {
		link, err = net.InterfaceByName(name)
		return err
	}))
	return link
}

// Frozen stops sidecars while do runs, so that they cannot repair what it breaks.
func Frozen(t *testing.T, routers []Router, do func()) {
	t.Helper()
	for _, r := range routers {
		process := daemontest.Must(os.FindProcess(r.PID))(t)
		lab.Check(t, process.Signal(syscall.SIGSTOP))
		defer process.Signal(syscall.SIGCONT) //nolint:errcheck // the test will see if it has not
		daemontest.Eventually(t, "the sidecar is stopped", func() bool {
			tasks, _ := filepath.Glob("/proc/" + strconv.Itoa(r.PID) + "/task/*/stat")
			return !slices.ContainsFunc(tasks, func(file string) bool {
				stat, _ := os.ReadFile(file)
				return !strings.Contains(string(stat), ") T ")
			})
		})
	}
	do()
}
