//go:build linux

package router

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/internal/network/sidecar"
)

// containerEnv holds the descriptor of the container's network namespace, once
// the program has left it.
const containerEnv = "SF_SIDECAR_NETNS"

const (
	ownNamespace = "/proc/thread-self/ns/net"
	maxThreads   = 4
)

// Only init can keep the main goroutine on the main thread.
func init() {
	if os.Getenv(containerEnv) != "" {
		runtime.LockOSThread()
	}
}

// Main runs the sidecar until ctx ends. It must be called from the main
// goroutine, and starts the program over with the same arguments.
//
// Whoever joins a container gets the namespace of its main thread. So the
// program starts over in a new namespace, which all its threads and children
// inherit, and the main thread alone goes back. Go makes no thread from a locked one.
func Main(ctx context.Context) error {
	var boot sidecar.Boot
	if json.Unmarshal([]byte(os.Getenv(sidecar.BootEnv)), &boot) != nil || boot.Identity.Key == "" {
		return fmt.Errorf("a sidecar is started by the daemon, in a container of its own: %s does not hold its identity", sidecar.BootEnv)
	}
	fd, err := strconv.Atoi(os.Getenv(containerEnv))
	if err != nil {
		return startOver()
	}
	if unix.Gettid() != os.Getpid() {
		return errors.New("the sidecar is not on the main thread")
	}
	unix.CloseOnExec(fd)
	if err := os.Unsetenv(sidecar.BootEnv); err != nil { // children need no key
		return err
	}
	outer := container{namespace: netns.NsHandle(fd)}
	if err := netns.Set(outer.namespace); err != nil {
		return fmt.Errorf("going back to the container's network namespace: %w", err)
	}
	if outer.Handle, err = netlink.NewHandle(unix.NETLINK_ROUTE); err != nil {
		return err
	}
	defer outer.Close()

	done := make(chan error, 1)
	go func() { done <- serve(ctx, boot, outer) }()
	return reapUntil(done)
}

// startOver returns only if it fails.
func startOver() error {
	runtime.LockOSThread() // for good: the thread is about to be unlike the rest
	fd, err := unix.Open(ownNamespace, unix.O_RDONLY, 0)
	if err != nil {
		return fmt.Errorf("opening the container's network namespace: %w", err)
	}
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("making a network namespace, which takes the capability SYS_ADMIN: %w", err)
	}
	// Go's memory grows with its processors, and a large host runs the most sidecars.
	threads := min(runtime.GOMAXPROCS(0), maxThreads)
	if err := errors.Join(os.Setenv(containerEnv, strconv.Itoa(fd)), os.Setenv("GOMAXPROCS", strconv.Itoa(threads))); err != nil {
		return err
	}
	// Unlike os.Args, these are right for a program that was run through its loader.
	program, err := os.Executable()
	if err != nil {
		return err
	}
	line, err := os.ReadFile("/proc/self/cmdline")
	if err != nil {
		return err
	}
	args := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
	return fmt.Errorf("starting over: %w", unix.Exec(program, args, os.Environ()))
}

// reapUntil is the main thread's job as process 1. Orphans become children of
// this thread, and WNOTHREAD leaves the other threads' to os/exec.
func reapUntil(done <-chan error) error {
	exited := make(chan os.Signal, 1)
	signal.Notify(exited, unix.SIGCHLD)
	defer signal.Stop(exited)
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG|unix.WNOTHREAD, nil); pid > 0 {
			continue
		}
		select {
		case err := <-done:
			return err
		case <-exited:
		}
	}
}

// serve opens the control port last, so that a sidecar that answers is ready.
func serve(ctx context.Context, boot sidecar.Boot, outer container) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	s, err := outer.survey(boot)
	if err != nil {
		return err
	}
	events, err := watch(ctx, group)
	if err != nil {
		return err
	}
	k := &kernel{outer: outer}
	if _, err := k.firewall.hold(rulesFor(plan{site: s})); err != nil {
		return err
	}
	if err := outer.surrender(s); err != nil {
		return err
	}
	r, err := newRouter(ctx, k, s)
	if err != nil {
		return err
	}
	if err := r.serveDNS(ctx, group); err != nil {
		return err
	}
	config := net.ListenConfig{Control: bound(uplinkDevice).Control}
	control, err := config.Listen(ctx, "tcp4", netip.AddrPortFrom(s.uplink.addr.Addr(), sidecar.Port).String())
	if err != nil {
		return err
	}
	if boot.Pod {
		control = sidecar.Relayed(control)
		if err := r.openPod(); err != nil {
			return err
		}
	}
	group.Go(func() error { return sidecar.Serve(ctx, control, boot.Identity, r) })
	r.guard(ctx, events)

	r.configuring.Lock()
	defer r.configuring.Unlock()
	r.endSession()
	return group.Wait()
}
