package kube

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host/cluster"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

// glanceTimeout bounds a question that restoring a farm can do without.
const glanceTimeout = 5 * time.Second

// NameVolumes implements runtime.Keeper. The farm's own names have a part of the uid, so any is free.
func (*Runtime) NameVolumes(context.Context, []int) map[int]string { return nil }

// FindVolume implements runtime.Keeper.
func (r *Runtime) FindVolume(ctx context.Context, uid, last string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	l, _ := r.open(ctx)
	if l == nil { // a farm can be restored before it has a cluster
		return last, nil
	}
	claims, _ := l.Claims.List(ctx, labelUID+"="+uid, "")
	for _, claim := range claims {
		for _, pod := range l.pods.Mounting(claim.Name) {
			if err := r.checkOurs(l, pod); err != nil {
				return "", err
			}
		}
	}
	name := func(c corev1.PersistentVolumeClaim) string { return c.Name }
	byAge := func(a, b corev1.PersistentVolumeClaim) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	}
	return pair.ChooseVolume(claims, last, name, byAge), nil
}

// claimFor returns the claim that an Android may start on, which it makes at the first start.
func (r *Runtime) claimFor(ctx context.Context, l *link, plan runtime.Plan) (*corev1.PersistentVolumeClaim, error) {
	own := plan.Volume == plan.OwnVolume
	made, err := r.volumes.Get(ctx, plan.ID)
	if err != nil {
		return nil, err
	}
	claim, err := l.Claims.Get(ctx, plan.Volume)
	switch {
	case err != nil:
		return nil, err
	case claim == nil && !own:
		return nil, api.Errorf(api.CodeValidation, "data_volume: there is no claim %q to adopt; `%s` lists them", plan.Volume, l.Kubectl("get pvc"))
	case claim == nil && made != "":
		return nil, api.Errorf(api.CodeNotFound, "%s has no claim %s, which held Android %d's data; check kubernetes.context and "+
			"kubernetes.namespace, or if it was deleted, `sf backup restore ARCHIVE --over %[3]d` gives it a backup's, and `sf recreate %[3]d` boots it with none", placeOf(l.Client), plan.Volume, plan.ID)
	case claim == nil:
		if claim, err = r.makeClaim(ctx, l, runtime.Volume{Name: plan.Volume, Owner: plan.UID, Android: plan.ID}); err != nil {
			return nil, err
		}
	case own && claim.Labels[labelUID] != plan.UID:
		return nil, api.Errorf(api.CodeConflict, "a claim called %s exists that was not made for Android %d, so it is left alone; "+
			"remove this Android and create another, with `--data-volume %[1]s` if it is to have that data", claim.Name, plan.ID)
	}
	if own {
		err = r.volumes.Set(ctx, plan.ID, plan.Volume)
	}
	return claim, cmp.Or(err, r.checkIdle(ctx, l, claim.Name))
}

// makeClaim looks for the storage class first, since a claim's cannot be changed.
func (r *Runtime) makeClaim(ctx context.Context, l *link, v runtime.Volume) (*corev1.PersistentVolumeClaim, error) {
	settings := r.settings()
	if _, err := l.StorageClass(ctx, settings.StorageClass); err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	role := roleData
	if v.Android == 0 {
		role = roleSnapshot
	}
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: v.Name, Labels: labelsFor(role, v.Owner, v.Android)},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceStorage: *resource.NewQuantity(int64(settings.VolumeGB)<<30, resource.BinarySI),
			}},
		},
	}
	switch settings.StorageClass {
	case "":
	case cluster.NoClass:
		claim.Spec.StorageClassName = new("")
	default:
		claim.Spec.StorageClassName = &settings.StorageClass
	}
	return l.Claims.Create(context.WithoutCancel(ctx), claim)
}

// checkIdle refuses a claim that a pod has, once any tool that an earlier daemon
// left there is gone. Kubernetes itself lets two pods of one node share it.
func (r *Runtime) checkIdle(ctx context.Context, l *link, claim string) error {
	done, err := r.takeClaim(ctx, l, claim)
	if err == nil {
		done()
	}
	return err
}

// takeClaim is checkIdle, and keeps this daemon's other tools away until done is called.
func (r *Runtime) takeClaim(ctx context.Context, l *link, claim string) (done func(), err error) {
	turn := make(chan struct{})
	for {
		r.mu.Lock()
		other := r.tools[claim]
		if other == nil {
			r.tools[claim] = turn
		}
		r.mu.Unlock()
		if other == nil {
			break
		}
		select {
		case <-other:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	done = func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.tools, claim)
		close(turn)
	}
	err = r.remove(ctx, l, toolName(claim))
	for _, pod := range l.pods.Mounting(claim) {
		if err == nil && !ended(pod) {
			err = api.Errorf(api.CodeBusy, "the claim %s is in use by the pod %s, and two writers would ruin it; stop that, or wait until it has ended", claim, pod.Name)
		}
	}
	if err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// Drop implements runtime.Storer. It goes by the label, never by the name alone,
// and is the only code that deletes a claim.
func (r *Runtime) Drop(ctx context.Context, v runtime.Volume) error {
	l, err := r.open(ctx)
	if err != nil {
		return err
	}
	claim, err := l.Claims.Get(ctx, v.Name)
	if claim == nil || v.Owner == "" || claim.Labels[labelUID] != v.Owner {
		return err
	}
	if err := r.checkIdle(ctx, l, v.Name); err != nil {
		return err
	}
	return l.Claims.Delete(ctx, v.Name, claim.UID)
}
