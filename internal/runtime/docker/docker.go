// Package docker runs each Android as a pair of containers on a Docker Engine of
// this machine: a network sidecar, and redroid in that sidecar's network
// namespace, with a named volume for its data.
//
// Docker holds the truth. What is kept here follows its events, and a new daemon
// learns it again from the containers' labels.
package docker

import (
	"cmp"
	"context"
	"database/sql"
	"log/slog"
	"os"
	"sync"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/engine"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// Options is what a Runtime needs.
type Options struct {
	Engine  *client.Client
	Images  *image.Store
	Exits   *exit.Planner
	Machine host.Machine
	Home    home.Dir
	DB      *sql.DB
	Config  func() *config.Config
	Log     *slog.Logger
	Events  *event.Hub
	// Prefix starts every name, and is the value of the label io.superfarm.farm.
	Prefix string
	// Key is the one that each Android's adbd accepts, and Authority the one that
	// each sidecar obeys. Neither is asked for until a container runs.
	Key       func() (*adb.Key, error)
	Authority func() (*sidecar.Authority, error)
}

// Runtime is the runtime "docker".
type Runtime struct {
	opts   Options
	engine *client.Client
	relays *gpu.Relays
	// cards has the render node that each Android last had, or api's word for
	// none. One that is not in it has never had a container.
	cards *choice.Book
	// volumes has the own volume of each Android, once that was made, and prefixes
	// the Prefix of each that has had a sidecar.
	volumes, prefixes *choice.Book
	// borrowers has those that were ever given another's data, and with it its Android id.
	borrowers *choice.Book

	life      context.Context
	stop      context.CancelFunc
	wg        sync.WaitGroup
	following sync.Once

	networking sync.Mutex // makes finding a free subnet and taking it one step
	placing    sync.Mutex // does the same for cards, cores and binder nodes

	mu       sync.Mutex
	units    map[string]*unit // by uid
	gateways map[string]*gateway
	tools    map[string]bool // the names of those that this daemon is using
}

var (
	_ runtime.Runtime   = (*Runtime)(nil)
	_ runtime.Keeper    = (*Runtime)(nil)
	_ runtime.Networker = (*Runtime)(nil)
	_ runtime.Meter     = (*Runtime)(nil)
	_ runtime.Storer    = (*Runtime)(nil)
)

// Prefix returns what Options.Prefix must be: the one that the farm's Androids
// were made with, which another would lose sight of, and else the setting.
func Prefix(ctx context.Context, db *sql.DB, setting string) (string, error) {
	used, err := choice.NewBook(db, "prefix").Any(ctx)
	return cmp.Or(used, setting), err
}

// New returns a Runtime. It leaves Docker alone until it has an Android or a gateway.
func New(opts Options) *Runtime {
	r := &Runtime{
		opts: opts, engine: opts.Engine, relays: gpu.NewRelays(opts.Home), cards: choice.NewBook(opts.DB, "gpu"),
		volumes: choice.NewBook(opts.DB, "volume"), prefixes: choice.NewBook(opts.DB, "prefix"), borrowers: choice.NewBook(opts.DB, "borrowed"),
		units: map[string]*unit{}, gateways: map[string]*gateway{}, tools: map[string]bool{},
	}
	_ = os.RemoveAll(r.pipeFolder()) // what a killed daemon left there holds no data
	r.life, r.stop = context.WithCancel(context.Background())
	return r
}

// Close lets go of every container without stopping it.
func (r *Runtime) Close() {
	r.stop()
	r.wg.Wait()
}

// Info implements runtime.Runtime.
func (*Runtime) Info() runtime.Info {
	return runtime.Info{
		Name:         api.RuntimeDocker,
		Noun:         "an Android in a container",
		Honours:      append(pair.Honoured(), "gpu_mode", "gpu_node", "camera", "resources.memory_swap_mb", "resources.cpuset", "network.gateway"),
		NetworkModes: []string{api.NetVPN, api.NetGateway, api.NetProxy, api.NetNone},
	}
}

// Check implements runtime.Runtime.
func (r *Runtime) Check(plan runtime.Plan) error {
	if err := wishFor(plan, r.opts.Config()).check(); err != nil {
		return err
	}
	if err := r.opts.Exits.Check(plan.Spec.Network); err != nil {
		return err
	}
	return r.checkAdopted(plan)
}

func (r *Runtime) explain(err error) error { return engine.Explain(r.engine, err) }
