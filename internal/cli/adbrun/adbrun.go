// Package adbrun runs a command whose adb sees some Androids of a farm, and
// nothing else. It starts an adb server for the command, and carries that
// server's connections through the API.
package adbrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// startTimeout is for the server to start and see every Android.
const startTimeout = time.Minute

// Options says what to run.
type Options struct {
	Farm     *client.Client
	Androids []int
	// Env is added to this process's environment, for the command alone.
	Argv, Env []string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Warn is told, by one goroutine at a time, of an Android that is out of reach.
	Warn func(format string, args ...any)
	// Grace is how long the command may take to end once it is asked to; 10 s if 0.
	Grace time.Duration
}

// Check says if adb or the command is missing.
func Check(argv []string) error {
	if len(argv) == 0 {
		return api.Errorf(api.CodeValidation, "give a command to run, after --")
	}
	if _, err := adb.FindProgram(); err != nil {
		return api.Errorf(api.CodeNotFound, "%w", err)
	}
	_, err := find(argv[0])
	return err
}

func find(name string) (string, error) {
	if name == "adb" { // which may be in the SDK and not on PATH
		return adb.FindProgram()
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", api.Errorf(api.CodeNotFound, "cannot run %q: %w", name, errors.Unwrap(err))
	}
	return path, nil
}

// Run returns when the command has ended, with an ExitError if it failed. If ctx
// ends first, the command is terminated and then killed, and Run returns the
// cause, unless that was a signal, which is the command's to answer.
func Run(ctx context.Context, o Options) error {
	if err := Check(o.Argv); err != nil {
		return err
	}
	// adb outlasts ctx, for a command that cleans up as it ends.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	defer running.Wait()
	defer end()
	starting, failed := context.WithCancelCause(ctx)
	defer failed(nil)
	starting, cancel := context.WithTimeoutCause(starting, startTimeout,
		api.Errorf(api.CodeTimeout, "adb did not see every Android within %s; check that `adb version` works", startTimeout))
	defer cancel()

	s, err := startServer(starting, life, &running)
	if err != nil {
		return err
	}
	var printing sync.Mutex
	warn := func(format string, args ...any) {
		printing.Lock()
		defer printing.Unlock()
		o.Warn(format, args...)
	}
	if _, direct := o.Stderr.(*os.File); !direct && o.Stderr != nil {
		o.Stderr = lockedWriter{&printing, o.Stderr}
	}
	var serials []string
	for _, id := range o.Androids {
		listener, err := listen()
		if err != nil {
			return err
		}
		l := &link{farm: o.Farm, id: id, server: s, listener: listener, serial: listener.Addr().String(), warn: warn}
		serials = append(serials, l.serial)
		running.Go(func() { failed(l.keep(life)) })
	}
	if err := s.await(starting, serials); err != nil {
		return err
	}
	return runCommand(ctx, o, environment(o.Env, s.Address, serials))
}

type lockedWriter struct {
	mu *sync.Mutex
	w  io.Writer
}

func (l lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// await returns once the server has every one of serials as a device.
func (s *server) await(ctx context.Context, serials []string) error {
	for {
		devices, err := s.Devices(ctx)
		ready := slices.DeleteFunc(devices, func(d adb.DeviceEntry) bool { return d.State != "device" || !slices.Contains(serials, d.Serial) })
		if err == nil && len(ready) == len(serials) {
			return nil
		}
		select {
		case <-s.exited:
			return api.Errorf(api.CodeUnavailable, "adb's server ended as it started: %s", s.lastWords())
		default:
		}
		if pause.For(ctx, 10*time.Millisecond) != nil {
			return context.Cause(ctx)
		}
	}
}

// ownEnvironment is this process's, without what points at another server or device.
func ownEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"ANDROID_SERIAL", "ANDROID_ADB_SERVER_ADDRESS", "ANDROID_ADB_SERVER_PORT", "ADB_SERVER_SOCKET"}, name)
	})
}

func environment(added []string, server string, serials []string) []string {
	_, port, _ := strings.Cut(server, ":")
	// adb takes a numeric address for another computer, and so never starts a server there itself.
	env := slices.Concat(ownEnvironment(), added, []string{
		"ANDROID_ADB_SERVER_PORT=" + port, "ADB_SERVER_SOCKET=tcp:" + server, "SUPERFARM_SERIALS=" + strings.Join(serials, " "),
	})
	if len(serials) == 1 {
		env = append(env, "ANDROID_SERIAL="+serials[0])
	}
	return env
}

// ExitError is the command's exit code, or 128 plus the signal that ended it.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("the command exited with %d", int(e)) }
