// Package shell is the simulated Android's mksh, and the processes, pipes and
// descriptors that it works with.
//
// Whoever may use a device's shell runs code inside the farm's daemon. So the
// package takes only the parser from mvdan.cc/sh, whose interpreter uses the
// host's pipes, users and paths, and bounds neither memory nor recursion. This
// one reaches nothing but its System, and each System has a fixed allowance of
// processes, memory and depth.
package shell

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// The allowance of one device.
const (
	maxProcesses = 256
	maxMemory    = 64 << 20  // variables, expansions, scripts and programs' buffers
	maxScript    = 256 << 10 // bytes of one command line or script
	maxDepth     = 256       // statements, expansions and programs within each other
)

// Path is where the shell lives on Android.
const Path = "/system/bin/sh"

// A Program is a command in /system/bin. It returns its exit code, and must
// return soon after ctx ends; reading and writing through p fail by then.
type Program func(ctx context.Context, p *Proc) int

// System is what the shells of one device share.
type System struct {
	FS *vfs.FS
	// Program returns the program behind a file of the read-only tree, or nil.
	Program func(path string) Program
	// NotFound is what the shell says of an unknown command.
	NotFound string
	// Hostname appears in the prompt.
	Hostname string

	memory atomic.Int64
	steps  atomic.Int64

	mu        sync.Mutex
	busyUntil time.Time
	lastPID   int
	running   map[int]*Process
}

// Process is an entry of the process table.
type Process struct {
	PID, PPID, UID int
	Name           string

	kill context.CancelCauseFunc
}

// Signal is the cause with which a process's context is cancelled.
type Signal int //nolint:errname // named after syscall.Signal

// The signals that the simulator sends by itself.
const (
	SIGHUP  Signal = 1
	SIGINT  Signal = 2
	SIGPIPE Signal = 13
	SIGTERM Signal = 15
)

func (Signal) Error() string { return "Interrupted system call" }

// killedStatus is the exit code of a process whose context has ended.
func killedStatus(ctx context.Context) int {
	sig, _ := errors.AsType[Signal](context.Cause(ctx))
	return 128 + int(cmp.Or(sig, SIGHUP))
}

var errFork = errors.New("can't fork - try again")

// firstPID keeps clear of the system's own processes and of apps.
const firstPID, lastPID = 20000, 32767

// spawn enters a process in the table until reap is called.
func (s *System) spawn(ctx context.Context, name string, ppid, uid int) (context.Context, *Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.running) >= maxProcesses {
		return nil, nil, errFork
	}
	if s.running == nil {
		s.running = map[int]*Process{}
	}
	for ok := false; !ok; ok = s.running[s.lastPID] == nil {
		if s.lastPID++; s.lastPID < firstPID || s.lastPID > lastPID {
			s.lastPID = firstPID
		}
	}
	p := &Process{PID: s.lastPID, PPID: ppid, UID: uid, Name: name}
	ctx, p.kill = context.WithCancelCause(ctx)
	s.running[p.PID] = p
	return ctx, p, nil
}

func (s *System) reap(p *Process) {
	p.kill(SIGHUP)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, p.PID)
}

// Processes lists the running shells and programs in the order of their ids.
func (s *System) Processes() []*Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.running), func(a, b *Process) int { return a.PID - b.PID })
}

// Kill ends a process and its children on behalf of uid. Signal 0 only checks.
func (s *System) Kill(uid, pid int, sig Signal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := s.running[pid]; {
	case p == nil:
		return errors.New("No such process")
	case uid != vfs.Root && uid != p.UID:
		return vfs.ErrNotOwner
	case sig != 0:
		p.kill(sig)
	}
	return nil
}

// A step is a statement, an expansion, or a kilobyte read or written. A device
// may take one every stepTime, and a burst's worth at once.
const stepTime, burst = 2 * time.Microsecond, 100 * time.Millisecond

// pace holds back a device's processes, so that however many of them spin, they
// leave processor time for the rest of the farm.
func (s *System) pace(ctx context.Context, steps int64) {
	const batch = 1000
	if s.steps.Add(steps) < batch {
		return
	}
	s.mu.Lock()
	if earliest := time.Now().Add(-burst); s.busyUntil.Before(earliest) {
		s.busyUntil = earliest
	}
	s.busyUntil = s.busyUntil.Add(time.Duration(s.steps.Swap(0)) * stepTime)
	wait := time.Until(s.busyUntil)
	s.mu.Unlock()
	Sleep(ctx, wait)
}

// account is one holder's share of the device's memory.
type account struct {
	sys  *System
	held int64
}

// take charges n bytes, or refunds them if n is negative.
func (a *account) take(n int) error {
	if a.sys.memory.Add(int64(n)) > maxMemory && n > 0 {
		a.sys.memory.Add(-int64(n))
		return vfs.ErrNoMemory
	}
	a.held += int64(n)
	return nil
}

// shrink refunds all that is held beyond mark.
func (a *account) shrink(mark int64) {
	a.sys.memory.Add(mark - a.held)
	a.held = mark
}

// Sleep waits for d, and reports whether ctx lasted that long.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
