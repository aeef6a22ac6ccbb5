// Package sim runs simulated Androids inside the daemon. They stop with it and
// keep their data, like phones whose battery was pulled.
package sim

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/simdroid"
)

// Runtime is the runtime "sim".
type Runtime struct {
	volumes string

	mu      sync.Mutex
	running map[int]*machine
}

// machine is a simulated Android and the connections that it serves.
type machine struct {
	android *simdroid.Android
	life    context.Context
	halt    context.CancelFunc
	serving sync.WaitGroup
}

// New returns a runtime that keeps each data volume as a folder of volumes.
func New(volumes string) *Runtime {
	return &Runtime{volumes: volumes, running: map[int]*machine{}}
}

// Info implements runtime.Runtime.
func (*Runtime) Info() runtime.Info {
	return runtime.Info{
		Name:      api.RuntimeSim,
		Noun:      "a simulated Android",
		Simulated: true,
		Honours: []string{
			"android_version", "width", "height", "dpi", "data_volume", "device.profile", "device.serial", "device.android_id", "sim.faults",
		},
		NetworkModes: []string{"none"},
		ScrcpyServer: simdroid.ScrcpyServer(),
	}
}

// Check implements runtime.Runtime.
func (r *Runtime) Check(plan runtime.Plan) error {
	if _, err := simdroid.ParseFaults(plan.Faults); err != nil {
		return api.Errorf(api.CodeValidation, "sim.faults: %w", err)
	}
	if plan.Volume != plan.OwnVolume {
		if _, err := os.Stat(filepath.Join(r.volumes, plan.Volume)); errors.Is(err, fs.ErrNotExist) {
			return api.Errorf(api.CodeValidation, "data_volume: there is no volume %q to adopt; the volumes are the folders of %s", plan.Volume, r.volumes).With("reason", "no_volume")
		}
	}
	return nil
}

// Ensure implements runtime.Runtime.
func (r *Runtime) Ensure(_ context.Context, plan runtime.Plan, _ runtime.Start) error {
	if r.machine(plan.ID) != nil {
		return nil
	}
	if err := r.Check(plan); err != nil {
		return err
	}
	faults, _ := simdroid.ParseFaults(plan.Faults)
	data := filepath.Join(r.volumes, plan.Volume)
	if err := os.MkdirAll(data, 0o700); err != nil {
		return fmt.Errorf("making its data volume: %w", err)
	}
	android, err := simdroid.Boot(simdroid.Config{
		DataDir: data, Serial: plan.Serial, AndroidID: plan.AndroidID, Version: plan.Version,
		Width: plan.Screen.Width, Height: plan.Screen.Height, DPI: plan.Screen.DPI,
		Faults: faults, Seed: uint64(plan.ID),
	})
	if err != nil {
		return fmt.Errorf("booting the simulator: %w", err)
	}
	m := &machine{android: android}
	m.life, m.halt = context.WithCancel(context.Background())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[plan.ID] = m
	return nil
}

// Connect implements runtime.Runtime. The connection is a pipe, so no other
// process can reach the simulator, but it carries the real wire protocol.
func (r *Runtime) Connect(ctx context.Context, plan runtime.Plan) (adb.Conn, error) {
	m := r.machine(plan.ID)
	if m == nil {
		return nil, api.Errorf(api.CodeDeviceUnavailable, "the simulator of Android %d is not running", plan.ID)
	}
	ours, its := net.Pipe()
	m.serving.Go(func() {
		defer its.Close()
		_ = m.android.ServeConn(m.life, its) // our end of the pipe reports the same
	})
	conn, err := adb.Connect(ctx, ours, adb.Options{})
	if err != nil {
		return nil, runtime.ConnectError("the simulated Android", err)
	}
	return conn, nil
}

// Tune implements runtime.Tuner.
func (r *Runtime) Tune(plan runtime.Plan) {
	faults, err := simdroid.ParseFaults(plan.Faults)
	if m := r.machine(plan.ID); m != nil && err == nil {
		m.android.SetFaults(faults)
	}
}

// Stop implements runtime.Runtime.
func (r *Runtime) Stop(_ context.Context, plan runtime.Plan) error {
	r.mu.Lock()
	m := r.running[plan.ID]
	delete(r.running, plan.ID)
	r.mu.Unlock()
	if m == nil {
		return nil
	}
	return m.close()
}

// Remove implements runtime.Runtime.
func (r *Runtime) Remove(ctx context.Context, plan runtime.Plan, keepData bool) error {
	if err := r.Stop(ctx, plan); err != nil || keepData {
		return err
	}
	return r.Drop(ctx, runtime.Volume{Name: plan.OwnVolume, Owner: plan.UID})
}

// Close stops every simulated Android.
func (r *Runtime) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for _, m := range r.running {
		errs = append(errs, m.close())
	}
	clear(r.running)
	return errors.Join(errs...)
}

func (r *Runtime) machine(id int) *machine {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running[id]
}

func (m *machine) close() error {
	m.halt()
	err := m.android.Close()
	m.serving.Wait()
	return err
}
