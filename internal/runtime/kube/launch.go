package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
)

const (
	// cacheTimeout bounds the wait for the informer to show what the API server has said.
	cacheTimeout = time.Minute
	// goneTimeout bounds the wait for a node to stop a pod and let go of its volume.
	goneTimeout = 2 * time.Minute
	// startTimeout bounds a start of which Kubernetes does not complain, as while it pulls an image.
	startTimeout = 30 * time.Minute
)

// farmLabel tells this farm's pods from those of a copy of it, whose Androids have the same uids.
func (r *Runtime) farmLabel() (string, error) {
	authority, err := r.opts.Authority()
	if err != nil {
		return "", err
	}
	return authority.Fingerprint()[:16], nil
}

// checkOurs refuses a pod that this farm did not make.
func (r *Runtime) checkOurs(l *link, pod *corev1.Pod) error {
	if ours, err := r.farmLabel(); err != nil || pod.Labels[labelFarm] == ours {
		return err
	}
	return api.Errorf(api.CodeConflict, "the pod %s belongs to another farm, so it is left alone; if that farm is no longer used, run `%s`",
		pod.Name, l.Kubectl("delete pod "+pod.Name))
}

// create makes a pod, with a Secret for its identity and its Config, which may be
// nil. It returns once the cache has the pod.
func (r *Runtime) create(ctx context.Context, l *link, pod *corev1.Pod, config *sidecar.Config) error {
	authority, err := r.opts.Authority()
	if err != nil {
		return err
	}
	boot := sidecar.Boot{Pod: true}
	if boot.Identity, err = authority.Issue(pod.Name); err != nil {
		return err
	}
	if pod.Labels[labelFarm], err = r.farmLabel(); err != nil {
		return err
	}
	if err := cmp.Or(r.checkImage(), context.Cause(ctx)); err != nil {
		return err
	}
	if err := l.Admit(ctx, pod); err != nil {
		return err
	}
	// Never cancelled: the API server might make the pod later, after the farm had looked.
	changing := context.WithoutCancel(ctx)
	made, err := l.Pods.Create(changing, pod)
	if err != nil {
		return err
	}
	// The pod owns it, so Kubernetes removes it however that ends.
	secret := &corev1.Secret{Immutable: new(true), Data: map[string][]byte{}, ObjectMeta: metav1.ObjectMeta{
		Name: secretOf(pod), Labels: pod.Labels, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: made.Name, UID: made.UID}},
	}}
	secret.Data[keyBoot], _ = json.Marshal(boot) // plain data
	secret.Data[keyConfig], _ = json.Marshal(config)
	if _, err := l.Secrets.Create(changing, secret); err != nil {
		_ = l.Pods.Delete(changing, made.Name, made.UID) // or the next start replaces it
		return err
	}
	waiting, cancel := context.WithTimeoutCause(ctx, cacheTimeout, behind(l))
	defer cancel()
	return r.await(waiting, pod.Name, func(seen *corev1.Pod) bool { return seen != nil && seen.UID == made.UID })
}

func behind(l *link) error {
	return api.Errorf(api.CodeUnavailable, "the API server %s does not tell of its pods' changes; `sf doctor` checks the cluster", l.Server)
}

// remove ends the pod with a name, if there is one. It returns nil
// only once the pod's node has stopped it. The cache, which may lag, does not decide that.
func (r *Runtime) remove(ctx context.Context, l *link, name string) error {
	pod, err := l.Pods.Get(ctx, name)
	if err != nil {
		return err
	}
	if pod != nil {
		if err := r.checkOurs(l, pod); err != nil {
			return err
		}
		if err := l.Pods.Delete(ctx, name, pod.UID); err != nil {
			return err
		}
	}
	defer r.wake(name) // or its channel would stay for good
	waiting, cancel := context.WithTimeout(ctx, goneTimeout)
	defer cancel()
	for {
		seen, changed := r.watch(name)
		if pod != nil && (seen == nil || lost(seen)) {
			if pod, err = l.Pods.Get(ctx, name); err != nil {
				return err
			}
		}
		switch {
		case pod == nil && seen == nil:
			return nil
		case lost(pod):
			return api.Errorf(api.CodeUnavailable, "the pod %s cannot be stopped: %s", name, lostNode(pod))
		}
		select {
		case <-changed:
		case <-time.After(time.Second): // for a pod that came and went while the informer was away
		case <-waiting.Done():
			return cmp.Or(context.Cause(ctx), error(api.Errorf(api.CodeUnavailable, "the pod %s has not ended within %s, and is never forced to; `%s` shows why",
				name, goneTimeout, l.Kubectl("describe pod "+name))))
		}
	}
}

// awaitStart returns a pod once its main container runs, or runtime.ErrDied if that
// never will. One that is held up is left as it is: its node may yet come.
func (r *Runtime) awaitStart(ctx context.Context, l *link, name, main string, report func(string)) (*corev1.Pod, error) {
	patience := r.settings().PendingSeconds.Duration()
	overdue, began := time.NewTicker(patience), time.Now()
	defer overdue.Stop()
	for late, said := false, ""; ; {
		pod, changed := r.watch(name)
		if err := death(pod, false); err != nil && !lost(pod) {
			return nil, err
		}
		why, final := holdup(pod)
		switch {
		case lost(pod) && late:
			return nil, api.Errorf(api.CodeUnavailable, "%s", lostNode(pod))
		case lost(pod):
			why = "its node is lost"
		case container(pod, main).State.Running != nil && addressOf(pod).IsValid():
			return pod, nil
		case late && (why == "" || pod.Spec.NodeName == ""):
			if why = join(why, l.warnings(ctx, pod, began)); why == "" && time.Since(began) > startTimeout {
				why = "nothing has happened for " + startTimeout.String()
			}
		}
		if why != "" && (late || final) {
			return nil, api.Errorf(api.CodeUnavailable, "its pod is pending: %s; `%s` shows more", why, l.Kubectl("describe pod "+name))
		}
		if step := join("waiting for its pod", why); step != said {
			said = step
			report(step)
		}
		select {
		case <-changed:
			late = false
		case <-overdue.C:
			late = true
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}

// addressOf returns a pod's IPv4 address, which is the only kind that a sidecar's uplink has.
func addressOf(pod *corev1.Pod) netip.Addr {
	for _, ip := range pod.Status.PodIPs {
		if addr, _ := netip.ParseAddr(ip.IP); addr.Is4() {
			return addr
		}
	}
	return netip.Addr{}
}

// dialer returns the way to a pod's port.
func (r *Runtime) dialer(l *link, pod *corev1.Pod) sidecar.Dialer {
	if name := pod.Name; l.Relays(r.settings().Connect) {
		return func(ctx context.Context) (net.Conn, error) {
			return l.Relay(ctx, name, sidecar.Port, sidecar.RelayProtocol)
		}
	}
	return sidecar.Direct(netip.AddrPortFrom(addressOf(pod), sidecar.Port))
}

// unreachable words a failure of a dialer's.
func unreachable(pod *corev1.Pod, err error) error {
	if api.CodeOf(err) != "" {
		return err
	}
	return api.Errorf(api.CodeUnavailable, "the pod %s on the node %s does not answer at port %d (%w); "+
		"check that node, any NetworkPolicy, and the setting kubernetes.connect", pod.Name, pod.Spec.NodeName, sidecar.Port, err)
}
