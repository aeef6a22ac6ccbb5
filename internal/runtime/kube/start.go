package kube

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// Ensure implements runtime.Runtime. It asks for no turn: the nodes share the boots.
func (r *Runtime) Ensure(ctx context.Context, plan runtime.Plan, start runtime.Start) error {
	name := podName(plan)
	if s := r.stationOf(name); s != nil {
		return r.mourn(plan, s)
	}
	l, err := r.open(ctx)
	if err != nil {
		return err
	}
	u, pod := r.unit(name), l.pods.Get(name)
	if start.AdoptOnly && death(pod, false) != nil {
		return runtime.Down(plan)
	}
	// A pod whose sidecar has not started may lack its Secret, unless this daemon saw that made.
	if death(pod, false) != nil || !u.fresh && container(pod, roleNet).State.Running == nil {
		err = r.launch(ctx, l, plan, start.Report)
		u.fresh = err == nil
	} else {
		err = r.checkOurs(l, pod)
	}
	if err != nil {
		return err
	}
	if pod, err = r.awaitStart(ctx, l, name, roleAndroid, start.Report); errors.Is(err, runtime.ErrDied) {
		return wentDown(plan, err)
	} else if err != nil {
		return err
	}
	s, err := r.reach(ctx, l, pod)
	if err != nil {
		if dead := death(r.cached(name), false); dead != nil {
			return wentDown(plan, dead)
		}
		return err
	}
	if u.fresh {
		start.Report("connecting to its exit")
		if err := s.Verdict(ctx); err != nil {
			s.End(pair.ErrReleased)
			if ctx.Err() != nil { // the next daemon adopts it
				return err
			}
			return errors.Join(err, r.remove(ctx, l, name))
		}
	}
	u.fresh = false
	r.hold(name, s)
	return nil
}

func wentDown(plan runtime.Plan, death error) error {
	return api.Errorf(api.CodeDeviceUnavailable, "Android %d %w", plan.ID, death)
}

// launch makes an Android's pod, in place of any that is of no more use.
func (r *Runtime) launch(ctx context.Context, l *link, plan runtime.Plan, report func(string)) error {
	report("making its pod")
	if err := cmp.Or(r.remove(ctx, l, podName(plan)), r.Check(plan)); err != nil {
		return err
	}
	cfg := r.opts.Config()
	w := wishFor(plan, cfg)
	config, err := r.opts.Exits.Config(ctx, plan.ID, w.Net)
	if err != nil {
		return err
	}
	key, err := r.opts.Key()
	if err != nil {
		return err
	}
	if err := r.enrol(ctx, l, plan.ID); err != nil {
		return err
	}
	claim, err := r.claimFor(ctx, l, plan)
	if err != nil {
		return err
	}
	return r.create(ctx, l, androidPod(plan, w, claim, key.Public(), cfg.Kubernetes), &config)
}

// reach greets the sidecar of a pod that runs.
func (r *Runtime) reach(ctx context.Context, l *link, pod *corev1.Pod) (*station, error) {
	authority, err := r.opts.Authority()
	if err != nil {
		return nil, err
	}
	s, err := pair.Greet(ctx, r.life, authority.ClientVia(pod.Name, r.dialer(l, pod)))
	switch {
	case errors.Is(err, sidecar.ErrVersion):
		return nil, api.Errorf(api.CodeRefused, "the pod %s: %w; set kubernetes.sidecar_image to one of this sf, and restart it", pod.Name, err)
	case err != nil:
		return nil, cmp.Or(context.Cause(ctx), unreachable(pod, err))
	}
	return &station{s, pod.UID}, nil
}

// mourn returns nil while a station lasts, and after that says what happened. It
// deletes nothing: the next Ensure replaces a pod that is dead, and waits for one
// that is only out of reach.
func (r *Runtime) mourn(plan runtime.Plan, s *station) error {
	cause, name := context.Cause(s.Life), podName(plan)
	if cause == nil {
		return nil
	}
	r.release(name)
	switch pod := r.cached(name); {
	case errors.Is(cause, runtime.ErrDied):
		return wentDown(plan, cause)
	case lost(pod):
		return api.Errorf(api.CodeUnavailable, "%s", lostNode(pod))
	default:
		return api.Errorf(api.CodeUnavailable, "Android %d is out of reach (%w); its pod is left running, and `sf doctor` checks the cluster", plan.ID, cause)
	}
}

// Connect implements runtime.Runtime.
func (r *Runtime) Connect(ctx context.Context, plan runtime.Plan) (adb.Conn, error) {
	s, err := r.running(plan)
	if err != nil {
		return nil, err
	}
	key, err := r.opts.Key()
	if err != nil {
		return nil, err
	}
	conn, err := s.Connect(ctx, plan.ID, key)
	if err != nil {
		return nil, cmp.Or(r.mourn(plan, s), err)
	}
	return conn, nil
}

// Prepare implements runtime.Keeper.
func (r *Runtime) Prepare(ctx context.Context, plan runtime.Plan, d *device.Device) error {
	s, err := r.running(plan)
	if err != nil {
		return err
	}
	return s.Prepare(ctx, d, plan, r.opts.Config(), r.borrowers)
}

// Diagnose implements runtime.Keeper. The farm has no right to read a pod's log.
func (r *Runtime) Diagnose(_ context.Context, plan runtime.Plan) string {
	name := podName(plan)
	if pod := r.cached(name); pod != nil {
		return redroid.ExplainHang("") + ", on the node " + pod.Spec.NodeName + "; see also `" + r.linked.Load().Kubectl("logs "+name) + "`"
	}
	return ""
}

// CheckAddress implements runtime.Networker.
func (r *Runtime) CheckAddress(ctx context.Context, plan runtime.Plan) error {
	s, err := r.running(plan)
	if err != nil {
		return err
	}
	return s.CheckAddress(ctx, plan.ID, r.opts.Config().Network.VPN.PublicIPURL)
}

// Rotate implements runtime.Networker. The pod's Secret stays: no sidecar reads it twice.
func (r *Runtime) Rotate(ctx context.Context, plan runtime.Plan) error {
	s, err := r.running(plan)
	if err != nil {
		return err
	}
	return s.Rotate(ctx, plan, &r.opts.Exits)
}

// Drill implements runtime.Networker.
func (r *Runtime) Drill(ctx context.Context, plan runtime.Plan, send func() error) (sidecar.Drill, error) {
	s, err := r.running(plan)
	if err != nil {
		return sidecar.Drill{}, err
	}
	return s.Drill(ctx, plan.ID, send)
}
