// Package phone reaches devices that exist without the farm: an adbd by its
// address, or a USB phone or an emulator through an adb server.
package phone

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/runtime"
)

// Options configures the runtime.
type Options struct {
	// Server is the adb server's HOST:PORT.
	Server string
	// Program is the adb that starts that server if it is on this machine and
	// not running. If empty, it is looked for.
	Program string
	// Keys returns the keys to show to an adbd that asks for one.
	Keys func() ([]*adb.Key, error)
}

// Runtime is the runtime "phone".
type Runtime struct {
	opts     Options
	server   adb.Server
	starting sync.Mutex
}

// New returns the runtime. It does not touch the adb server until a device needs it.
func New(opts Options) *Runtime {
	return &Runtime{opts: opts, server: adb.Server{Address: opts.Server}}
}

// Info implements runtime.Runtime.
func (*Runtime) Info() runtime.Info {
	return runtime.Info{Name: api.RuntimePhone, Noun: "an attached device", Attached: true}
}

// Check implements runtime.Runtime: whatever the plan, the device is as it is.
func (*Runtime) Check(runtime.Plan) error { return nil }

// Ensure implements runtime.Runtime: the farm cannot switch a device on.
func (*Runtime) Ensure(context.Context, runtime.Plan, runtime.Start) error { return nil }

// Stop implements runtime.Runtime: the farm only lets go of the device.
func (*Runtime) Stop(context.Context, runtime.Plan) error { return nil }

// Remove implements runtime.Runtime: the farm made nothing for the device.
func (*Runtime) Remove(context.Context, runtime.Plan, bool) error { return nil }

// Connect implements runtime.Runtime.
func (r *Runtime) Connect(ctx context.Context, plan runtime.Plan) (conn adb.Conn, err error) {
	if serial, ok := serialOf(plan.Source); ok {
		err = r.withServer(ctx, func() (err error) {
			conn, err = r.server.Connect(ctx, serial)
			return err
		})
	} else {
		var keys []*adb.Key
		if keys, err = r.opts.Keys(); err != nil {
			return nil, err
		}
		conn, err = adb.Dial(ctx, plan.Source, adb.Options{Keys: keys})
	}
	if err != nil {
		return nil, runtime.ConnectError(plan.Source, err)
	}
	return conn, nil
}

// withServer calls use, and once more after starting the adb server if there was none.
func (r *Runtime) withServer(ctx context.Context, use func() error) error {
	err := use()
	if !errors.Is(err, adb.ErrNoServer) {
		return err
	}
	if host, _, _ := net.SplitHostPort(r.opts.Server); !isLocal(host) {
		return api.Errorf(api.CodeUnavailable, "%w; start it there, or correct the setting adb.server", err)
	}
	if err := r.startServer(ctx); err != nil {
		return api.Errorf(api.CodeUnavailable, "%w (phones and emulators are reached through one, at %s)", err, r.opts.Server)
	}
	return use()
}

func (r *Runtime) startServer(ctx context.Context) (err error) {
	r.starting.Lock()
	defer r.starting.Unlock()
	program := r.opts.Program
	if program == "" {
		if program, err = adb.FindProgram(); err != nil {
			return err
		}
	}
	return r.server.Start(ctx, program)
}
