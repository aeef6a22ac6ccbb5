package kube

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host/cluster"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	pollPause = 20 * time.Millisecond
	// openTimeout bounds reading every pod of the namespace.
	openTimeout = time.Minute
	// openPause is between attempts to reach the cluster while no Android asks.
	openPause = 30 * time.Second
)

// link is the cluster, once it has answered, and its pods.
type link struct {
	*cluster.Client
	pods *cluster.PodCache
}

// open returns the link. Callers share an attempt to make it.
func (r *Runtime) open(ctx context.Context) (*link, error) {
	if l := r.linked.Load(); l != nil {
		return l, nil
	}
	select {
	case result := <-r.opening.DoChan("", func() (any, error) { return nil, r.connect() }):
		return r.linked.Load(), result.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *Runtime) connect() error {
	if r.linked.Load() != nil {
		return nil
	}
	if err := r.checkImage(); err != nil {
		return err
	}
	client, err := cluster.Open(r.settings())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(r.life, openTimeout,
		api.Errorf(api.CodeUnavailable, "the API server %s has not listed the pods within %s; `sf doctor` checks the cluster", client.Server, openTimeout))
	defer cancel()
	if err := r.checkPlace(ctx, client); err != nil {
		return err
	}
	if err := client.CanWatch(ctx); err != nil {
		return err
	}
	pods, err := client.NewPodCache(r.podChanged)
	if err != nil {
		return err
	}
	watching, stop := context.WithCancel(r.life)
	r.wg.Go(func() {
		defer stop()
		pods.Run(watching)
	})
	for !pods.Filled() {
		if err := pause.For(ctx, pollPause); err != nil {
			stop()
			return err
		}
	}
	r.linked.Store(&link{client, pods})
	for _, u := range r.allUnits() {
		u.changed("")
	}
	return nil
}

func placeOf(client *cluster.Client) string {
	return "the namespace " + client.Namespace + " of " + client.Server
}

// checkPlace keeps `kubectl config use-context` from moving the farm to a cluster
// where its pods would seem to be stopped, and its data to be gone.
func (r *Runtime) checkPlace(ctx context.Context, client *cluster.Client) error {
	was, err := r.places.Any(ctx)
	if err != nil || was == "" || was == placeOf(client) || client.Inside || r.settings().Context != "" {
		return err
	}
	return api.Errorf(api.CodeRefused, "the farm's pods are in %s, and the kubeconfig's current context now leads to %s. "+
		"Fix: sf config set kubernetes.context NAME", was, placeOf(client))
}

// enrol notes that an Android is about to have something in the cluster.
func (r *Runtime) enrol(ctx context.Context, l *link, android int) error {
	return cmp.Or(r.known.Set(ctx, android, "true"), r.places.Set(ctx, android, placeOf(l.Client)))
}

func (r *Runtime) checkImage() error {
	if r.settings().SidecarImage != "" {
		return nil
	}
	return api.Errorf(api.CodeRefused, "the farm has no cluster yet: install the chart in deploy/chart, or push the sidecar's image "+
		"from deploy/images and name it with `sf config set kubernetes.sidecar_image`")
}

// follow has the pods watched from when the cluster first answers.
func (r *Runtime) follow() {
	r.following.Do(func() {
		r.wg.Go(func() {
			for _, err := r.open(r.life); err != nil && pause.For(r.life, openPause) == nil; {
				_, err = r.open(r.life)
			}
		})
	})
}

// cached returns the pod with a name as it was last heard of, or nil.
func (r *Runtime) cached(name string) *corev1.Pod {
	if l := r.linked.Load(); l != nil {
		return l.pods.Get(name)
	}
	return nil
}

// watch is cached, with a channel that is closed when that changes.
func (r *Runtime) watch(name string) (*corev1.Pod, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changes[name] == nil {
		r.changes[name] = make(chan struct{})
	}
	return r.cached(name), r.changes[name]
}

// await waits until done is true of the pod with a name, which may be nil.
func (r *Runtime) await(ctx context.Context, name string, done func(*corev1.Pod) bool) error {
	for {
		pod, changed := r.watch(name)
		if done(pod) {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// wake has those who watch a pod look again.
func (r *Runtime) wake(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if changed := r.changes[name]; changed != nil {
		close(changed)
		delete(r.changes, name)
	}
}

func (r *Runtime) podChanged(name string) {
	r.wake(name)
	if u := r.unit(name); u != nil {
		r.judge(name)
		u.changed("")
	}
}
