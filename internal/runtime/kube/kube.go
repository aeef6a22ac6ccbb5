// Package kube runs each Android as a pod in one namespace of a Kubernetes cluster:
// a network sidecar, then redroid, with a claim for its data.
//
// Kubernetes holds the truth, places the pods and keeps the volumes. It restarts
// no container of theirs, as neither can start twice in one pod: the sidecar takes
// the uplink, and Android the route. The farm makes a new pod instead, under the
// same name, so that there are never two.
package kube

import (
	"cmp"
	"context"
	"database/sql"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/network/exit"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// Options is what a Runtime needs.
type Options struct {
	// Exits is the farm's. What it knows of the daemon's machine is not used.
	Exits  exit.Planner
	DB     *sql.DB
	Config func() *config.Config
	// Key is the one that each Android's adbd accepts, and Authority the one that each sidecar obeys.
	Key       func() (*adb.Key, error)
	Authority func() (*sidecar.Authority, error)
}

// Runtime is the runtime "kubernetes".
type Runtime struct {
	opts Options
	// known has the Androids that may have anything in a cluster, places where each
	// last had, volumes the own claim of each once that was made, and borrowers those
	// that were ever given another's data, and with it its Android id.
	known, places, volumes, borrowers *choice.Book

	life      context.Context
	stop      context.CancelFunc
	wg        sync.WaitGroup
	opening   singleflight.Group
	following sync.Once
	linked    atomic.Pointer[link]

	mu      sync.Mutex
	units   map[string]*unit         // by the name of the pod
	changes map[string]chan struct{} // by the same; closed at its next change
	tools   map[string]chan struct{} // by the name of the claim; closed when its tool has gone
}

var (
	_ runtime.Runtime   = (*Runtime)(nil)
	_ runtime.Keeper    = (*Runtime)(nil)
	_ runtime.Networker = (*Runtime)(nil)
	_ runtime.Storer    = (*Runtime)(nil)
)

const noGateways = "a pod has one network, and a gateway's members need a second; give it a VPN of its own, or a proxy"

// New returns a Runtime. It leaves the cluster alone until it has an Android.
func New(opts Options) *Runtime {
	r := &Runtime{
		opts: opts, known: choice.NewBook(opts.DB, "pod"), places: choice.NewBook(opts.DB, "cluster"),
		volumes: choice.NewBook(opts.DB, "volume"), borrowers: choice.NewBook(opts.DB, "borrowed"),
		units: map[string]*unit{}, changes: map[string]chan struct{}{}, tools: map[string]chan struct{}{},
	}
	r.opts.Exits.HostMTU = func() int { return 0 } // the sidecar knows its own
	r.opts.Exits.HostNetworks = func() (ranges []netip.Prefix) {
		for _, text := range r.settings().ClosedRanges {
			ranges = append(ranges, netip.MustParsePrefix(text)) // the settings were checked
		}
		return ranges
	}
	r.life, r.stop = context.WithCancel(context.Background())
	return r
}

// Close lets go of every pod without stopping it.
func (r *Runtime) Close() {
	r.stop()
	r.wg.Wait()
}

func (r *Runtime) settings() config.Kubernetes { return r.opts.Config().Kubernetes }

// Info implements runtime.Runtime.
func (*Runtime) Info() runtime.Info {
	return runtime.Info{
		Name: api.RuntimeKubernetes, Noun: "an Android in a pod", Elsewhere: true,
		Honours:      append(pair.Honoured(), "gpu_mode", "gpu_node", "node_selector"),
		NetworkModes: []string{api.NetVPN, api.NetProxy, api.NetNone},
		LackedModes:  map[string]string{api.NetGateway: noGateways},
	}
}

// Check implements runtime.Runtime.
func (r *Runtime) Check(plan runtime.Plan) error {
	w := wishFor(plan, r.opts.Config())
	switch {
	case w.Net.Mode == api.NetGateway: // from the farm's settings
		return api.Errorf(api.CodeRefused, "network: an Android in a pod cannot have the mode gateway: %s", noGateways)
	case strings.Contains(w.Net.Proxy, sidecar.HostName):
		return api.Errorf(api.CodeValidation, "network.proxy: a pod cannot reach %s; give the proxy's own address", sidecar.HostName)
	}
	if err := config.CheckObject(plan.Volume); err != nil {
		return api.Errorf(api.CodeValidation, "data_volume: %w", err)
	}
	return cmp.Or(r.checkImage(), w.boot().Check(), r.opts.Exits.Check(plan.Spec.Network))
}
