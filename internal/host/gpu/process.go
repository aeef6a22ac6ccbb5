package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/platform/config"
)

const (
	startPatience = 20 * time.Second
	stopPatience  = 3 * time.Second
	poll          = 10 * time.Millisecond
	// maxSocketPath is what fits in a sockaddr_un.
	maxSocketPath = 107
)

// process names a process for good: its id alone may come to mean another.
type process struct {
	PID   int    `json:"pid"`
	Birth string `json:"birth"`
}

// birth returns the boot and the tick in which a process started, or "" if it has ended.
func birth(pid int) string {
	m := host.This()
	stat := m.Text(fmt.Sprintf("/proc/%d/stat", pid))
	// The name, in brackets, may hold spaces. The state follows it.
	const state, threads, started = 0, 17, 19
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	// While a zombie has other threads, its socket still takes calls.
	if len(fields) <= started || fields[state] == "Z" && fields[threads] == "1" {
		return ""
	}
	return m.Text(host.SysctlFile("kernel.random.boot_id")) + " " + fields[started]
}

func (p process) alive() bool { return p.PID > 1 && p.Birth != "" && birth(p.PID) == p.Birth }

// stop ends a process that start began, and the workers that it forked.
func (p process) stop() error {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if !p.alive() {
			return nil
		}
		if err := signalGroup(p.PID, signal); err != nil && p.alive() {
			return fmt.Errorf("cannot stop the NVIDIA relay, process %d: %w", p.PID, err)
		}
		for end := time.Now().Add(stopPatience); p.alive() && time.Now().Before(end); {
			time.Sleep(poll)
		}
	}
	if p.alive() {
		return api.Errorf(api.CodeUnavailable, "the NVIDIA relay, process %d, does not end; `sudo dmesg` may show that the card hangs", p.PID)
	}
	return nil
}

// ready reports whether a relay listens at a socket, and opens that to all the
// user ids of an Android.
func ready(ctx context.Context, socket string) bool {
	conn, err := new(net.Dialer).DialContext(context.WithoutCancel(ctx), "unix", socket)
	if err == nil {
		conn.Close()
	} else if !errors.Is(err, syscall.EAGAIN) { // its queue is one client long
		return false
	}
	_ = os.Chmod(socket, 0o666) // of another user's relay, that is up to them
	return true
}

// start runs a card's relay and waits until it listens. It calls record first,
// so that the next daemon knows of it if this one is killed.
func start(ctx context.Context, cfg config.NVIDIA, card api.GPU, socket, log string, record func(process) error) error {
	if err := cmp.Or(CheckRelay(cfg), CheckICD(cfg)); err != nil {
		return err
	}
	if len(socket) > maxSocketPath {
		return api.Errorf(api.CodeUnavailable, "the path %s is longer than the %d bytes of a socket's; shorten gpu.nvidia.socket_dir", socket, maxSocketPath)
	}
	// The closed outer folder keeps the host's other users out; Androids are given the inner one.
	inner := filepath.Dir(socket)
	if err := cmp.Or(os.MkdirAll(inner, 0o700), os.Chmod(inner, 0o755)); err != nil {
		return api.Errorf(api.CodeUnavailable, "cannot make the folder of the NVIDIA relay's socket (%w); run `sf host apply --boot`, or set gpu.nvidia.socket_dir to a folder of yours", err)
	}
	output, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	argv, env := relayCommand(cfg, card, socket)
	cmd := exec.CommandContext(context.WithoutCancel(ctx), argv[0], argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = env, "/", output, output, detached()
	if err := cmd.Start(); err != nil {
		return api.Errorf(api.CodeUnavailable, "cannot run the NVIDIA relay (%w); build it for this host, as docs/gpu.md says", err)
	}
	p := process{PID: cmd.Process.Pid, Birth: birth(cmd.Process.Pid)}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state tells how
		close(ended)
	}()
	err = record(p)
	for patience := time.After(startPatience); err == nil && !ready(ctx, socket); {
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			err = ctx.Err()
		case <-patience:
			err = api.Errorf(api.CodeUnavailable, "the NVIDIA relay did not listen at %s within %v; see %s", socket, startPatience, log)
		case <-ended:
			err = api.Errorf(api.CodeUnavailable, "the NVIDIA relay ended at once (%v) with %.200q; see %s", cmd.ProcessState, lastLine(log), log)
		}
	}
	if err != nil {
		return cmp.Or(p.stop(), err)
	}
	return nil
}

func lastLine(file string) string {
	text := host.This().Text(file)
	return text[strings.LastIndexByte(text, '\n')+1:]
}
